//! What a set of schedules reached, since a check proves nothing about a path that no run takes.

use std::collections::BTreeMap;
use std::fmt;

use honeybee_core::crawl::LeftOut;
use honeybee_core::job::Job;
use honeybee_core::lane::Task;
use honeybee_core::outcome::{Change, Reason};

use crate::history::{Claim, History};
use crate::run::Run;

/// Something that a run may come to, and how to tell.
type Landmark = (&'static str, fn(&History) -> bool);

const LANDMARKS: &[Landmark] = &[
    ("a list read in steps", |h| {
        claimed(h, |claim| matches!(claim.task, Task::Prepare { checkpoint: Some(_) }))
    }),
    ("a batch taken over", |h| {
        claimed(h, |claim| claim.is_takeover && matches!(claim.task, Task::Crawl { .. }))
    }),
    ("a batch fetched ahead", |h| h.processes.iter().any(|life| life.has_fetched_ahead)),
    ("a death while fetching ahead", |h| {
        h.processes.iter().any(|life| life.unsettled_from.is_some() && life.died.is_some())
    }),
    ("an end taken over", |h| claimed(h, |claim| claim.is_takeover && claim.task == Task::Finish)),
    ("results taken over", |h| {
        claimed(h, |claim| {
            claim.is_takeover && claim.task == Task::Finish && claim.job.results.is_some()
        })
    }),
    ("results of a second round", |h| ended(h, |job| job.round > 0 && job.results.is_some())),
    ("results of a cancelled job", |h| ended(h, |job| job.cancelled && job.results.is_some())),
    ("a call taken over", |h| claimed(h, |claim| claim.is_takeover && claim.task == Task::Notify)),
    ("a call overtaken by a retry", |h| {
        ended(h, |job| {
            job.round > 0
                && !h.calls_of(&job.id).any(|(_, call)| call.round == 0 && call.is_taken)
                && h.calls_of(&job.id).any(|(then, _)| then.round == 0)
        })
    }),
    ("a deletion", |h| claimed(h, |claim| claim.task == Task::Delete)),
    ("a second round", |h| ended(h, |job| job.round > 0)),
    ("a split host", |h| {
        ended(h, |job| job.registration.as_ref().is_some_and(|r| r.layout.split > 1))
    }),
    ("two jobs", |h| h.plans.len() > 1),
    ("a redirect", |h| h.exchanges.iter().any(|e| e.url.path().starts_with("/moved/"))),
    ("a 429", |h| h.exchanges.iter().any(|exchange| exchange.refused.is_some())),
    ("a resumed download", |h| h.exchanges.iter().any(|e| e.is_resumed && e.delivered)),
    ("a poison URL", |h| recorded(h, Reason::Poison)),
    ("a lost URL", |h| recorded(h, Reason::WorkerDied)),
    ("a robots.txt rule", |h| recorded(h, Reason::Robots)),
    ("a page limit", |h| recorded(h, Reason::MaxPages)),
    ("a time limit", |h| recorded(h, Reason::MaxTime)),
    ("a cost limit", |h| recorded(h, Reason::MaxCost)),
    ("a retry that was stopped", |h| ended(h, |job| !job.counts.untried.is_empty())),
    ("a raised limit", |h| ended(h, |job| job.resumed_round > 0)),
    ("a depth limit", |h| ended(h, |job| job.counts.left_out.contains_key(&LeftOut::Depth))),
    ("a page not modified", |h| h.exchanges.iter().any(|exchange| exchange.is_unmodified)),
    ("a changed page", |h| ended(h, |job| job.counts.changes.contains_key(&Change::Changed))),
    ("a portable Bee", |h| h.exchanges.iter().any(|exchange| exchange.bee.is_some())),
    ("a Bee that failed", |h| h.processes.iter().any(|life| life.lost_its_bee)),
    ("a ticket", |h| h.has_had_tickets),
    ("a cancel", |h| recorded(h, Reason::Cancelled)),
];

fn claimed(history: &History, is_it: impl Fn(&Claim) -> bool) -> bool {
    history.processes.iter().filter_map(|life| life.claim.as_ref()).any(is_it)
}

fn ended(history: &History, is_it: impl Fn(&Job) -> bool) -> bool {
    history.jobs.values().any(is_it)
}

fn recorded(history: &History, reason: Reason) -> bool {
    ended(history, |job| job.counts.reasons.contains_key(&reason))
}

#[derive(Default)]
pub struct Coverage {
    calls: u64,
    faults: usize,
    requests: usize,
    /// How many runs reached each landmark.
    runs: BTreeMap<&'static str, u64>,
}

impl Coverage {
    pub fn add(&mut self, Run { calls, history, .. }: &Run) {
        self.calls += calls;
        self.faults += history.processes.iter().map(|life| life.faults.len()).sum::<usize>();
        self.requests += history.exchanges.len();
        for &(name, is_reached) in LANDMARKS {
            *self.runs.entry(name).or_default() += u64::from(is_reached(history));
        }
    }

    pub fn missed(&self) -> Vec<&'static str> {
        self.runs.iter().filter(|(_, runs)| **runs == 0).map(|(name, _)| *name).collect()
    }
}

impl fmt::Display for Coverage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { calls, faults, requests, runs } = self;
        write!(f, "{calls} port calls, {faults} faults, {requests} requests; runs with {runs:?}")
    }
}
