//! One step of a lane: claim, work, commit, send. Every stage runs inside [`handle`].
//!
//! Any worker may die at any point, any message may come twice, and any write may land and then
//! report a failure. `docs/guarantees.md` lists the rules that make that harmless.

mod bill;
mod claim;
mod commit;
mod heartbeat;
mod post;
mod tenure;

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
pub use commit::{Commit, Plan, Processed};
use tokio::runtime::Handle;
use tokio_util::sync::CancellationToken;
use tracing::Instrument;

use self::tenure::Tenure;
use crate::ids::Token;
use crate::message::BeeKind;
use crate::meter::Meter;
use crate::ports::Delivery;
use crate::{
    Error, Hive, Job, JobId, Lane, LaneId, Layout, LogEntry, Result, Segment, Spec, Timestamp, keys,
};

/// The work of a step. It may write objects named by [`Step::name`], and nothing else that a
/// second try could not write again.
#[async_trait]
pub trait Stage: Send + Sync {
    async fn work(&self, step: &Step) -> Result<Commit>;
}

/// What the process that runs a step asks of it.
#[derive(Clone)]
pub struct Invocation {
    /// When the process will be ended.
    pub deadline: Option<Timestamp>,
    /// Cancelled to have the step commit what it has, soon.
    pub shutdown: CancellationToken,
    /// Is told of each commit after which the worker [goes on](Step::commit_and_go_on).
    pub on_commit: Option<OnCommit>,
    /// Where the step's heartbeat runs. A simulation has it share its own clock.
    pub heartbeats: Handle,
}

impl Default for Invocation {
    fn default() -> Self {
        let (shutdown, heartbeats) = (CancellationToken::new(), heartbeat::own_thread());
        Self { deadline: None, shutdown, on_commit: None, heartbeats }
    }
}

pub type OnCommit = Arc<dyn Fn(Handled) + Send + Sync>;

/// What became of a message.
#[derive(Debug, Default)]
pub struct Handled {
    /// Whether to delete it. If not, it has been hidden until it is worth another look.
    pub acknowledge: bool,
    /// Whether it was for a step that had passed, or for a job that is paused or gone.
    pub was_stale: bool,
    /// What this worker added to the job's log.
    pub logged: Option<LogEntry>,
    /// The tallies of the step that it committed.
    pub counts: Option<crate::counts::Counts>,
}

/// A claimed step, with the job and the lane as they were at the claim.
#[derive(Clone)]
pub struct Step {
    pub hive: Hive,
    pub job: Job,
    pub lane_id: LaneId,
    pub lane: Lane,
    pub token: Token,
    pub deadline: Option<Timestamp>,
    /// Cancelled when the process shuts down, or the job is paused or halted.
    pub wind_down: CancellationToken,
    tenure: Arc<Tenure>,
}

impl Step {
    /// A name that no other step, and no other try at this one, has.
    pub fn name(&self) -> String {
        format!("{}-{:08}-{}", self.lane_id, self.lane.step, self.token)
    }

    pub fn segment(&self) -> Segment {
        Segment::new(&self.hive, &self.job.id, keys::work(&self.job.id) + &self.name())
    }

    pub async fn spec(&self) -> Result<Spec> {
        self.job.spec.read(&self.hive).await
    }

    pub fn registration(&self) -> Result<&crate::job::Registration> {
        let unregistered = || self.damaged("a lane is at work before the list has been read");
        self.job.registration.as_ref().ok_or_else(unregistered)
    }

    pub fn layout(&self) -> Result<Layout> {
        Ok(self.registration()?.layout)
    }

    pub fn slice(&self) -> Duration {
        if self.lane.bee == BeeKind::Small {
            return self.hive.settings.long_slice();
        }
        self.hive.settings.slice(self.hive.now().since(self.job.clock_started))
    }

    /// Until when no other worker can have taken this step over.
    pub fn lease_until(&self) -> Timestamp {
        *self.tenure.lease_until.lock()
    }

    /// This lane's first entry in the job's log from `position` on. A step does not know the
    /// number of its own entry before its commit, but it knows the length that the log had.
    pub async fn own_log_entry(&self, mut position: u64) -> Result<LogEntry> {
        loop {
            let entries = self.hive.log(&self.job.id, position).await?;
            if entries.is_empty() {
                return Err(self.damaged("a step that an index names is not in the log"));
            }
            position += entries.len() as u64;
            if let Some(entry) = entries.into_iter().find(|entry| entry.lane == self.lane_id) {
                return Ok(entry);
            }
        }
    }

    pub fn damaged(&self, cause: impl Into<crate::BoxError>) -> Error {
        Error::damaged(format!("job {}", self.job.id), cause)
    }

    /// For a stage that finds a task of another stage.
    pub fn misrouted(&self) -> Error {
        self.damaged("a message went to the wrong stage")
    }
}

/// Does whatever a message calls for. After an error, the message must come again.
pub async fn handle(
    hive: &Hive,
    stage: &dyn Stage,
    delivery: &Delivery,
    invocation: &Invocation,
) -> Result<Handled> {
    let args = &delivery.message.args;
    let span = tracing::info_span!("step", job = %args.job, lane = args.lane.0, step = args.step);
    run(hive, stage, delivery, invocation).instrument(span).await
}

async fn run(
    hive: &Hive,
    stage: &dyn Stage,
    delivery: &Delivery,
    invocation: &Invocation,
) -> Result<Handled> {
    let (args, meter) = (&delivery.message.args, Meter::default());
    let hive = &meter.attach(hive);
    let tenure = Tenure::new(args.step, meter, hive.now(), invocation);
    let done = Handled { acknowledge: true, was_stale: true, ..Handled::default() };

    // First of all, so that a death from here on brings the message back when the lease ends.
    hive.queue.hide(delivery, hive.settings.lease).await?;
    let step = match claim::claim(hive, args, invocation, tenure).await? {
        claim::ClaimResult::Won(step) => step,
        claim::ClaimResult::Needless => return Ok(done),
        claim::ClaimResult::Passed(lane) => {
            hive.send_unless_sent(&args.job, args.lane, &lane).await?;
            return Ok(done);
        }
        claim::ClaimResult::Busy { until } => {
            hive.queue.hide(delivery, until.since(hive.now())).await?;
            return Ok(Handled::default());
        }
    };

    tracing::debug!(claims = step.lane.step_state.claims, "a step begins");
    let committed = match step.work_under_lease(stage, delivery, &invocation.heartbeats).await {
        Ok(commit) => step.commit(&commit, false).await,
        Err(error) => Err(error),
    };
    match committed {
        Ok((lane, handled)) => {
            hive.send_unless_sent(&args.job, args.lane, &lane).await?;
            Ok(handled)
        }
        // The message is the new holder's too, and must outlive it should it die.
        Err(Error::LeaseLost) => step.deny_death().await.map(|()| Handled::default()),
        Err(error) => step.give_up(delivery, error).await,
    }
}

impl Hive {
    /// Sends the message for a lane's current step, unless that is known to be done already.
    pub async fn send_unless_sent(&self, job: &JobId, id: LaneId, lane: &Lane) -> Result<()> {
        let Some(message) = lane.message(job, id).filter(|_| !lane.step_state.sent) else {
            return Ok(());
        };
        let delay = lane.step_state.due.map_or(Duration::ZERO, |due| due.since(self.now()));
        self.queue.send(&message, delay).await?;
        self.coordinate(|| async {
            let mut current = self.lane(job, id).await?;
            if current.step != lane.step || current.step_state.sent {
                return Ok((vec![], ()));
            }
            current.step_state.sent = true;
            Ok((vec![current.put(self)], ()))
        })
        .await
    }
}
