//! A step's lease: taking it, and giving it up.

use std::sync::Arc;
use std::time::Duration;

use super::{Handled, Invocation, Step, Tenure};
use crate::ids::Token;
use crate::job::Pause;
use crate::lane::Lease;
use crate::message::Args;
use crate::ports::Delivery;
use crate::{Error, Hive, Job, Lane, LaneId, Result, Task, Timestamp, Versioned};

/// After this many deaths or errors in a row, a step pauses its job. A batch that kills its
/// workers is split before it gets this far.
const MAX_DEATHS: u32 = 8;
const MAX_ERRORS: u32 = 8;
/// Workers that outlive their leases are not counted as dead, and yet every job must end.
const MAX_CLAIMS: u32 = 100;

pub enum ClaimResult {
    Won(Box<Step>),
    /// The lane has moved on from the message's step.
    Passed(Box<Lane>),
    Busy {
        until: Timestamp,
    },
    /// The job is gone, or is paused and will have its messages sent again.
    Needless,
}

pub async fn claim(
    hive: &Hive,
    args: &Args,
    invocation: &Invocation,
    tenure: Arc<Tenure>,
) -> Result<ClaimResult> {
    let token = Token(hive.entropy.next());
    hive.coordinate(|| async {
        let (job, mut lane) =
            futures::try_join!(hive.job(&args.job), hive.lane(&args.job, args.lane))?;
        let Some(mut job) = job else { return Ok((vec![], ClaimResult::Needless)) };
        let now = hive.now();
        if lane.step != args.step || lane.task == Task::Idle {
            return Ok((vec![], ClaimResult::Passed(Box::new(lane.value))));
        }
        // A lease with our own token is from a write of ours that landed and reported failure.
        if !lane.is_held_by(token) {
            match lane.step_state.lease {
                Some(Lease { until, .. }) if until > now => {
                    return Ok((vec![], ClaimResult::Busy { until }));
                }
                _ if is_parked(&job, &lane.task) => return Ok((vec![], ClaimResult::Needless)),
                Some(_) => lane.step_state.deaths += 1,
                None => {}
            }
            lane.step_state.claims += 1;
        }
        if let Some(fault) = hopeless(&lane, args.lane) {
            pause(&mut job, &mut lane, fault, now);
            return Ok((vec![lane.put(hive), job.put(hive)], ClaimResult::Needless));
        }
        let until = now + hive.settings.lease;
        lane.step_state.lease = Some(Lease { token, until });
        lane.step_state.sent = true;
        lane.step_state.due = None;
        let write = lane.put(hive);
        *tenure.lease_until.lock() = until;
        let step = Step {
            hive: hive.clone(),
            job: job.value,
            lane_id: args.lane,
            lane: lane.value,
            token,
            deadline: invocation.deadline,
            wind_down: invocation.shutdown.child_token(),
            tenure: tenure.clone(),
        };
        Ok((vec![write], ClaimResult::Won(Box::new(step))))
    })
    .await
}

fn hopeless(lane: &Lane, LaneId(number): LaneId) -> Option<String> {
    if lane.step_state.deaths >= MAX_DEATHS {
        return Some(format!(
            "the workers of lane {number} died {MAX_DEATHS} times at one step. See their logs; they \
             may need more memory"
        ));
    }
    (lane.step_state.claims > MAX_CLAIMS).then(|| {
        format!(
            "the workers of lane {number} lost their lease {MAX_CLAIMS} times at one step. Their \
             machine keeps sleeping, or is too busy to keep a heartbeat"
        )
    })
}

/// A user's pause lets what has been fetched get its records, and lets a finished job end.
fn is_parked(job: &Job, task: &Task) -> bool {
    let fetches_nothing = matches!(task, Task::PostProcess { crawled: Some(_) } | Task::Finish);
    job.pause.as_ref().is_some_and(|pause| pause.fault.is_some() || !fetches_nothing)
}

/// Pauses the job, and leaves the step as ready for `resume` as if it had never failed.
fn pause(job: &mut Job, lane: &mut Lane, fault: String, now: Timestamp) {
    job.pause.get_or_insert(Pause { since: now, fault: None }).fault = Some(fault);
    lane.step_state.lease = None;
    lane.step_state.claims = lane.step_state.claims.min(1);
    lane.step_state.deaths = 0;
    lane.step_state.errors = 0;
}

impl Step {
    /// The lane as it is now, if this worker still holds it.
    pub(super) async fn held_lane(&self) -> Result<Versioned<Lane>> {
        let lane = self.hive.lane(&self.job.id, self.lane_id).await?;
        if lane.is_held_by(self.token) { Ok(lane) } else { Err(Error::LeaseLost) }
    }

    /// Makes the claim outlast a power cut, for work that must never be done twice.
    pub async fn sync_claim(&self) -> Result<()> {
        self.hive
            .transact(|| async { Ok((vec![self.held_lane().await?.put(&self.hive)], ())) })
            .await
    }

    /// Takes the claim out of the count, for a try that is certain to have requested nothing.
    pub async fn discount_claim(&self) -> Result<()> {
        self.hive
            .coordinate(|| async {
                let mut lane = self.held_lane().await?;
                lane.step_state.claims = self.lane.step_state.claims.saturating_sub(1);
                Ok((vec![lane.put(&self.hive)], ()))
            })
            .await
    }

    /// The job as it is now. It outlives its lanes, so if it is gone, so is our lease.
    pub async fn current_job(&self) -> Result<Versioned<Job>> {
        self.hive.job(&self.job.id).await?.ok_or(Error::LeaseLost)
    }

    /// For a worker that has outlived its lease, as on a laptop that slept. Its successor takes it
    /// for dead, and five such deaths would fail a URL as poison.
    pub(super) async fn deny_death(&self) -> Result<()> {
        let hive = &self.hive;
        hive.coordinate(|| async {
            let mut lane = hive.lane(&self.job.id, self.lane_id).await?;
            if lane.step != *self.tenure.step.lock() {
                return Ok((vec![], ()));
            }
            if lane.is_held_by(self.token) {
                lane.step_state.lease = None;
            } else {
                lane.step_state.deaths = lane.step_state.deaths.saturating_sub(1);
            }
            Ok((vec![lane.put(hive)], ()))
        })
        .await
    }

    /// Frees the step after an error: for another try soon, or for `resume` if none could help.
    pub(super) async fn give_up(&self, delivery: &Delivery, error: Error) -> Result<Handled> {
        let hive = &self.hive;
        let errors = self.lane.step_state.errors + 1;
        let hopeless = !error.is_transient() || errors >= MAX_ERRORS;
        let released = hive.transact(|| async {
            let mut lane = self.held_lane().await?;
            if !hopeless {
                lane.step_state.lease = None;
                lane.step_state.errors = errors;
                return Ok((vec![lane.put(hive)], ()));
            }
            let mut job = self.current_job().await?;
            pause(&mut job, &mut lane, error.to_string(), hive.now());
            Ok((vec![lane.put(hive), job.put(hive)], ()))
        });
        match released.await {
            Ok(()) => tracing::warn!(%error, paused = hopeless, "a step failed"),
            Err(Error::LeaseLost) => {}
            // The first error is the one to tell: a full disk fails both.
            Err(_) => return Err(error),
        }
        let wait = if hopeless { Duration::ZERO } else { Duration::from_millis(250 << errors) };
        hive.queue.hide(delivery, hive.jitter(wait)).await?;
        Ok(Handled::default())
    }
}
