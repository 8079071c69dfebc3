//! A job's item: its state, its limits and its tallies.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::compare::Compare;
use crate::counts::Counts;
use crate::login::Login;
use crate::outcome::Change;
use crate::ports::{Key, Order};
use crate::results::Progress;
use crate::spec::Kind;
use crate::usage::Usage;
use crate::webhook::{Call, News};
use crate::{
    Hive, JobId, Layout, Limits, Reason, Result, ScheduleId, Section, Timestamp, Versioned,
    is_default,
};

const PARTITION: &str = "jobs";

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Job {
    pub id: JobId,
    pub name: Option<String>,
    pub kind: Kind,
    /// Where its [`Spec`](crate::spec::Spec) is.
    pub spec: Section,
    /// Where the bodies go, for users to read.
    pub location: Option<String>,
    pub created_at: Timestamp,
    /// The job that it is compared with.
    pub since: Option<JobId>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub compare: Compare,
    /// Whether the hive had portable Bees when it began. It then fetches through no other.
    #[serde(default)]
    pub uses_bees: bool,
    /// The schedule that it is a run of.
    pub schedule: Option<ScheduleId>,
    #[serde(default)]
    pub has_webhook: bool,
    /// Whether it takes any certificate, which its summary must say.
    #[serde(default)]
    pub insecure: bool,
    /// Whether it may send any request twice, so that its summary need not advise that.
    #[serde(default, skip_serializing_if = "is_default")]
    pub idempotent: bool,
    /// How many runs of its name or schedule are to be left when it ends.
    pub keep_runs: Option<u32>,
    /// The digest of the `Idempotency-Key` that made it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub receipt: Option<String>,
    /// Whether it is the [job of `doctor`](crate::probe).
    #[serde(default, skip_serializing_if = "is_default")]
    pub is_probe: bool,

    pub phase: Phase,
    pub pause: Option<Pause>,
    /// Whether this round is cancelled, and whether an earlier one was.
    pub cancelled: bool,
    #[serde(default)]
    pub was_cancelled: bool,
    pub deleting: bool,
    /// Raised by `retry`, and by going on under a higher limit.
    pub round: u32,
    #[serde(default)]
    pub rounds_since_retry: u32,
    /// The last round that went on under a higher limit, or zero.
    #[serde(default)]
    pub resumed_round: u32,
    /// Whether its lanes have kept each URL that a limit skipped. The first release kept none.
    #[serde(default)]
    pub keeps_skipped: bool,
    /// How many lanes are [at work](crate::lane::Task::is_work). It changes in one transaction with the lane.
    pub active_lanes: u32,
    /// Set when the whole list has been read.
    pub registration: Option<Registration>,
    /// Set when a job with a webhook ends, and cleared by a new round.
    pub call: Option<Call>,
    #[serde(default, skip_serializing_if = "crate::is_default")]
    pub login: Login,
    /// Likewise, under `--webhook-on change`. If it is nothing, there is no call.
    #[serde(default, skip_serializing_if = "is_default")]
    pub news: Option<News>,
    /// Under `--results`, once the writing has begun.
    #[serde(default, skip_serializing_if = "is_default")]
    pub results: Option<Progress>,

    /// The limits that the user set, and those that the hive sets in their absence.
    pub limits: Limits,
    pub default_limits: Limits,
    pub max_failures: Tolerance,
    /// When it began, moved on by the time that it has spent paused or ended.
    pub clock_started: Timestamp,
    /// While a `retry` runs: how long the job had run before, which its time limit leaves out.
    #[serde(default)]
    pub time_before_retry: Duration,
    /// How far the hive's clock was ahead of the wall clock when the job ended.
    #[serde(default, skip_serializing_if = "Duration::is_zero")]
    pub clock_lead: Duration,
    pub pages_charged: u64,
    /// The sum of the allowances of the batches that are out.
    pub pages_reserved: u64,
    /// What first made a URL be skipped for a limit or a cancel.
    pub stopped_by: Option<Reason>,

    pub counts: Counts,
    pub usage: Usage,
    /// Those of its [selectors](crate::spec::Spec::selectors) that have matched nothing yet.
    #[serde(default)]
    pub unmatched: Vec<String>,
    /// How many entries its [log](crate::log) has.
    pub log_len: u64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Phase {
    Registering { rows: u64 },
    Refused { error: String },
    Running,
    Ended { at: Timestamp },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Pause {
    pub since: Timestamp,
    /// Why the engine paused the job; `None` if the user did.
    pub fault: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Registration {
    pub layout: Layout,
    /// Where the [`Seeds`] are.
    pub seeds: Section,
    /// For a local job's estimate of its cost: how many lanes a stack would have given it.
    pub lanes_on_a_stack: Option<u16>,
    /// Where the [`Baselines`](crate::baseline::Baselines) are, under `--since`.
    pub baselines: Option<Section>,
    /// How many pages those know.
    #[serde(default)]
    pub baseline_pages: u64,
    /// The columns and sheets of its lists that were left out.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unread: Vec<String>,
    /// The start of the first URL that was given, by which people tell jobs apart.
    pub first_url: Option<String>,
}

/// For each lane, the sections that hold its entries of the list, in the list's order.
pub type Seeds = std::collections::BTreeMap<crate::ids::LaneId, Vec<Section>>;

/// How many of the URLs that the user gave may fail.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Tolerance {
    Count(u64),
    Percent(f64),
}

/// What `--max-pages` leaves for the next batch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Budget {
    Open(u64),
    /// Batches that are out hold the rest, and may give some of it back.
    Reserved,
    Spent,
}

impl Job {
    /// A job whose list is still to be read, with no name and no limits.
    pub fn new(id: JobId, kind: Kind, spec: Section, now: Timestamp) -> Self {
        Self {
            id,
            name: None,
            kind,
            spec,
            location: None,
            created_at: now,
            since: None,
            compare: Compare::Body,
            uses_bees: false,
            schedule: None,
            has_webhook: false,
            insecure: false,
            idempotent: false,
            keep_runs: None,
            receipt: None,
            is_probe: false,
            phase: Phase::Registering { rows: 0 },
            pause: None,
            cancelled: false,
            was_cancelled: false,
            deleting: false,
            round: 0,
            rounds_since_retry: 0,
            resumed_round: 0,
            keeps_skipped: true,
            active_lanes: 1,
            registration: None,
            call: None,
            login: Login::default(),
            news: None,
            results: None,
            limits: Limits::default(),
            default_limits: Limits::default(),
            max_failures: Tolerance::Count(0),
            clock_started: now,
            time_before_retry: Duration::ZERO,
            clock_lead: Duration::ZERO,
            pages_charged: 0,
            pages_reserved: 0,
            stopped_by: None,
            counts: Counts::default(),
            usage: Usage::default(),
            unmatched: Vec::new(),
            log_len: 0,
        }
    }

    pub fn key(id: &JobId) -> Key {
        Key { partition: PARTITION.to_owned(), sort: id.to_string() }
    }

    pub fn has_ended(&self) -> bool {
        matches!(self.phase, Phase::Ended { .. } | Phase::Refused { .. })
    }

    /// Whether it has ended with a record for each of its URLs, which a refused job has not.
    pub fn has_run(&self) -> bool {
        matches!(self.phase, Phase::Ended { .. })
    }

    /// The folder of its `--results`, while that holds all its records.
    pub fn results_folder(&self) -> Option<&str> {
        let results = self.results.as_ref().filter(|results| results.entry == self.log_len);
        Some(&results.filter(|_| self.has_run())?.folder)
    }

    pub fn first_url(&self) -> Option<&str> {
        self.registration.as_ref()?.first_url.as_deref()
    }

    /// When its webhook is next to be called, if it is.
    pub fn call_due(&self) -> Option<Timestamp> {
        self.call.as_ref().filter(|_| !self.deleting)?.due()
    }

    /// Whether it was cancelled, in any round.
    pub fn is_cancelled(&self) -> bool {
        self.cancelled || self.was_cancelled
    }

    /// When it stopped running, if it is paused or has run to an end.
    pub fn clock_stopped(&self) -> Option<Timestamp> {
        match self.phase {
            Phase::Ended { at } => Some(at),
            _ => self.pause.as_ref().map(|pause| pause.since),
        }
    }

    /// How long it has run, in all its rounds.
    pub fn run_time(&self, now: Timestamp) -> Duration {
        self.clock_stopped().unwrap_or(now).since(self.clock_started)
    }

    /// Lifts a pause, which then does not count as time spent running.
    pub fn unpause(&mut self, now: Timestamp) {
        if let Some(pause) = self.pause.take().filter(|_| !self.has_ended()) {
            self.clock_started = self.clock_started + now.since(pause.since);
        }
    }

    /// The limits that hold: the user's, or else the hive's.
    pub fn effective_limits(&self) -> Limits {
        self.limits.or(self.default_limits)
    }

    /// When `--max-time` ends it.
    pub fn deadline(&self) -> Option<Timestamp> {
        Some(self.clock_started + self.time_before_retry + self.effective_limits().time?)
    }

    /// Why nothing more is to be fetched, if that is so.
    pub fn halt(&self, now: Timestamp) -> Option<Reason> {
        self.cancelled.then_some(Reason::Cancelled).or_else(|| self.time_or_cost_reached(now))
    }

    /// Unlike the page limit, these two also rule out another try at a URL.
    pub fn time_or_cost_reached(&self, now: Timestamp) -> Option<Reason> {
        let time = self.effective_limits().time;
        if time.is_some_and(|max| self.run_time(now) >= self.time_before_retry + max) {
            Some(Reason::MaxTime)
        } else {
            self.cost_reached()
        }
    }

    /// The only limit that rules out a `retry`.
    pub fn cost_reached(&self) -> Option<Reason> {
        let usd = self.effective_limits().usd;
        usd.is_some_and(|max| self.usage.usd() >= max).then_some(Reason::MaxCost)
    }

    /// A limit that rules out any new URL.
    pub fn limit_reached(&self, now: Timestamp) -> Option<Reason> {
        let pages = (self.budget() == Budget::Spent).then_some(Reason::MaxPages);
        self.time_or_cost_reached(now).or(pages)
    }

    pub fn budget(&self) -> Budget {
        let max = self.effective_limits().pages.unwrap_or(u64::MAX);
        match max.saturating_sub(self.pages_charged) {
            0 => Budget::Spent,
            left if left <= self.pages_reserved => Budget::Reserved,
            left => Budget::Open(left - self.pages_reserved),
        }
    }

    /// Takes back a batch's allowance, of which `charged` was used.
    pub fn settle(&mut self, allowance: u64, charged: u64) {
        self.pages_reserved -= allowance;
        self.pages_charged += charged;
    }

    /// The pages that `--since` knew, and that it has found neither the same, nor changed, nor gone.
    pub fn uncompared_pages(&self) -> u64 {
        let known = self.registration.as_ref().map_or(0, |it| it.baseline_pages);
        let changes = |change| self.counts.changes.get(&change).copied().unwrap_or(0);
        known.saturating_sub(
            self.counts.unchanged + changes(Change::Changed) + changes(Change::Gone),
        )
    }

    /// Whether a limit or a failure may have kept it from pages that the run before it knew.
    pub fn has_gaps(&self) -> bool {
        let statuses = self.counts.statuses.ranked().into_iter();
        let gone = statuses.filter(|(status, _)| matches!(*status, "404" | "410"));
        let gone: u64 = gone.map(|(_, tally)| tally.count).sum();
        self.uncompared_pages() > 0 && (self.stopped_by.is_some() || self.counts.failures() > gone)
    }

    /// Whether it has fallen so far short that finding no change says nothing of the site.
    pub fn has_failed(&self) -> bool {
        !self.has_run()
            || self.is_cancelled()
            || self.login.failure.is_some()
            || self.counts.succeeded() == 0
            || self.failed_too_often()
            || self.stopped_by_default()
            || (self.counts.failed_next_pages > 0 && self.has_gaps())
    }

    /// Whether a limit that the user did not set cut the job short.
    pub fn stopped_by_default(&self) -> bool {
        match self.stopped_by {
            Some(Reason::MaxPages) => self.limits.pages.is_none(),
            Some(Reason::MaxTime) => self.limits.time.is_none(),
            Some(Reason::MaxCost) => self.limits.usd.is_none(),
            _ => false,
        }
    }

    /// Whether more of the user's own URLs failed than `--max-failures` allows.
    pub fn failed_too_often(&self) -> bool {
        let Counts { given, given_failures, .. } = self.counts;
        match self.max_failures {
            Tolerance::Count(max) => given_failures > max,
            Tolerance::Percent(max) => given_failures as f64 * 100.0 > max * given as f64,
        }
    }
}

impl Hive {
    pub async fn job(&self, id: &JobId) -> Result<Option<Versioned<Job>>> {
        self.item(&Job::key(id)).await
    }

    /// The newest jobs that are older than `before`. Fewer than `limit` means all.
    pub async fn jobs(&self, before: Option<&JobId>, limit: usize) -> Result<Vec<Job>> {
        let jobs = self.items(PARTITION, Order::Descending, before.map(JobId::as_str), limit);
        Ok(jobs.await?.into_iter().map(|job| job.value).collect())
    }

    /// The newest job that is wanted and is not being deleted.
    pub async fn newest_job(&self, mut is_wanted: impl FnMut(&Job) -> bool) -> Result<Option<Job>> {
        const JOBS_PER_READ: usize = 100;
        let mut before = None;
        loop {
            let jobs = self.jobs(before.as_ref(), JOBS_PER_READ).await?;
            before = jobs.get(JOBS_PER_READ - 1).map(|job| job.id.clone());
            let found = jobs.into_iter().find(|job| !job.deleting && is_wanted(job));
            if found.is_some() || before.is_none() {
                return Ok(found);
            }
        }
    }
}
