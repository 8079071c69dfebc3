//! What happened in a run, as the table, the queue and the web saw it.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use honeybee_core::ids::{JobId, LaneId, Token};
use honeybee_core::job::Job;
use honeybee_core::lane::{Lane, Task};
use honeybee_core::message::{Args, Message};
use honeybee_core::time::Timestamp;
use url::Url;

use crate::scenario::Act;
use crate::weather::Fault;

#[derive(Clone, Default)]
pub struct History {
    pub processes: Vec<Life>,
    pub exchanges: Vec<Exchange>,
    pub calls: Vec<Call>,
    pub sends: Vec<(ProcessId, Args)>,
    /// The table as it is now.
    pub jobs: BTreeMap<JobId, Job>,
    pub lanes: BTreeMap<(JobId, LaneId), Lane>,
    /// Every step that a lane has been at, and when its message was known to have been sent.
    pub steps: BTreeMap<(JobId, LaneId, u64), Option<Timestamp>>,
    /// Since when each job has been paused or cancelled, if it is.
    pub stops: BTreeMap<JobId, Timestamp>,
    /// The number of each job's plan, also of jobs that are gone.
    pub plans: BTreeMap<JobId, usize>,
    pub has_had_tickets: bool,
    /// The numbers of the port calls that workers made while they were ending a job.
    pub ending_calls: Vec<u64>,
    /// The plans whose users have done all that they meant to.
    pub finished_plans: BTreeSet<usize>,
    /// For a plan that ran `--since` another: the digests that the earlier job had.
    pub baselines: BTreeMap<usize, BTreeMap<String, String>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct ProcessId(pub usize);

impl fmt::Display for ProcessId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "#{}", self.0)
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Actor {
    Worker,
    Submitter,
    User(Act),
}

#[derive(Clone)]
pub struct Life {
    pub actor: Actor,
    pub started: Timestamp,
    pub faults: Vec<Fault>,
    pub died: Option<Timestamp>,
    pub claim: Option<Claim>,
    pub committed: bool,
    /// When the lane came to its present batch, with this worker holding it.
    pub batch_began: Timestamp,
    /// If it was fetching ahead at its last commit, its requests from this time on may be lost.
    pub unsettled_from: Option<Timestamp>,
    pub has_fetched_ahead: bool,
    pub lost_its_bee: bool,
}

impl Life {
    /// Whether it may have stopped requests that its portable Bee went on to finish.
    pub fn gave_up_on_a_bee(&self) -> bool {
        self.lost_its_bee
            || (!self.faults.is_empty() && self.claim.as_ref().is_some_and(|it| it.job.uses_bees))
    }
}

/// A call to a webhook.
#[derive(Clone)]
pub struct Call {
    pub worker: ProcessId,
    /// The round whose end it reports.
    pub round: u32,
    pub is_taken: bool,
}

#[derive(Clone)]
pub struct Claim {
    /// The job as it was then.
    pub job: Job,
    pub lane: LaneId,
    pub step: u64,
    pub task: Task,
    pub token: Token,
    pub at: Timestamp,
    /// Whether it took the place of another worker's.
    pub is_takeover: bool,
    /// Whether the job was paused or cancelled before the worker started, and still was.
    pub is_after_stop: bool,
}

/// One request and its response.
#[derive(Clone)]
pub struct Exchange {
    pub worker: ProcessId,
    pub url: Url,
    pub started: Timestamp,
    /// When the connection was closed, or its process froze and stopped reading from it.
    pub ended: Option<Timestamp>,
    /// It was on its way out when its process froze, or the process did not know the time.
    pub is_stale: bool,
    /// When it was answered with a 429.
    pub refused: Option<Timestamp>,
    /// Whether it was answered with the rest of a file.
    pub is_resumed: bool,
    /// Whether a successful response was read to its end.
    pub delivered: bool,
    pub is_unmodified: bool,
    /// The portable Bee that made it.
    pub bee: Option<usize>,
}

impl History {
    pub fn start(&mut self, actor: Actor, now: Timestamp) -> ProcessId {
        self.processes.push(Life {
            actor,
            started: now,
            faults: Vec::new(),
            died: None,
            claim: None,
            committed: false,
            batch_began: now,
            unsettled_from: None,
            has_fetched_ahead: false,
            lost_its_bee: false,
        });
        ProcessId(self.processes.len() - 1)
    }

    pub fn life(&self, process: ProcessId) -> &Life {
        &self.processes[process.0]
    }

    /// The job that this worker has claimed the end of.
    pub fn job_ended_by(&self, worker: ProcessId) -> Option<&Job> {
        let claim = self.life(worker).claim.as_ref().filter(|claim| claim.task == Task::Finish)?;
        self.jobs.get(&claim.job.id)
    }

    pub fn claim(&self, exchange: &Exchange) -> &Claim {
        self.life(exchange.worker).claim.as_ref().expect("a worker fetched without a claim")
    }

    pub fn is_committed(&self, exchange: &Exchange) -> bool {
        let life = self.life(exchange.worker);
        life.committed && life.unsettled_from.is_none_or(|from| exchange.started < from)
    }

    pub fn exchanges_of(&self, job: &JobId) -> impl Iterator<Item = &Exchange> {
        self.exchanges.iter().filter(move |exchange| self.claim(exchange).job.id == *job)
    }

    /// Each call to a job's webhook, after the job as it was when the caller made its claim.
    pub fn calls_of(&self, job: &JobId) -> impl Iterator<Item = (&Job, &Call)> {
        let calls = self.calls.iter().map(|call| {
            (&self.life(call.worker).claim.as_ref().expect("a caller has a claim").job, call)
        });
        calls.filter(move |(then, _)| then.id == *job)
    }

    /// How many processes have met a fault.
    pub fn casualties(&self) -> usize {
        self.processes.iter().filter(|life| !life.faults.is_empty()).count()
    }

    pub fn send(&mut self, sender: ProcessId, message: &Message) {
        self.sends.push((sender, message.args.clone()));
    }

    pub fn freeze(&mut self, process: ProcessId, now: Timestamp) {
        for exchange in self.exchanges.iter_mut().filter(|exchange| exchange.worker == process) {
            exchange.ended.get_or_insert(now);
        }
    }

    /// Returns the exchange's number, and how often its job has asked for the URL before.
    pub fn request(
        &mut self,
        worker: ProcessId,
        url: &Url,
        is_stale: bool,
        now: Timestamp,
    ) -> (usize, usize) {
        let exchange = Exchange {
            worker,
            url: url.clone(),
            started: now,
            ended: None,
            is_stale,
            refused: None,
            is_resumed: false,
            delivered: false,
            is_unmodified: false,
            bee: None,
        };
        let job = &self.claim(&exchange).job.id;
        let earlier = self.exchanges_of(job).filter(|other| other.url == *url).count();
        self.exchanges.push(exchange);
        (self.exchanges.len() - 1, earlier)
    }
}
