//! The commit: every way in which a step changes its lane and its job.

use std::time::Duration;

use super::{Handled, Step};
use crate::counts::Counts;
use crate::job::{Budget, Registration};
use crate::lane::{Crawled, Parcel, StepState};
use crate::message::BeeKind;
use crate::ports::MAX_DELAY;
use crate::results::Progress;
use crate::webhook::{Call, Fate, News};
use crate::{
    Job, Lane, LogEntry, Outcome, Phase, Reason, Result, Section, Task, Timestamp, Versioned,
};

/// What a step did. None of it counts until it is committed.
#[derive(Debug)]
pub enum Commit {
    /// These options name the run's own copy of its schedule's secrets.
    Inherited {
        spec: Section,
    },
    /// Part of the list has been read.
    Checkpoint {
        checkpoint: Section,
        rows: u64,
    },
    /// All of it has, and all of it becomes visible now.
    Registered {
        registration: Registration,
        listed: u64,
        invalid: u64,
    },
    Refused {
        error: String,
    },
    Started,
    Crawled {
        manifest: Section,
        memory: Option<Section>,
        /// For the lane's next batch.
        bee: BeeKind,
    },
    /// The batch is for another function, and nothing of it was requested.
    Moved(BeeKind),
    /// Nothing of the batch could be fetched yet. It stays out, and keeps its count of deaths.
    Postponed {
        until: Timestamp,
    },
    Processed(Box<Processed>),
    /// More of `--results` is written. The job ends in a later step.
    WroteResults(Progress),
    Finished(Option<News>),
    /// What came of an attempt at the webhook, if one was made.
    Notified(Option<Fate>),
    /// Some of the job is gone, and there is more.
    Deleting,
    /// Only this lane and the job's item are left.
    Deleted,
}

#[derive(Debug)]
pub struct Processed {
    pub state: Section,
    /// The parcels of the inbox that `state` now accounts for.
    pub taken: Vec<Parcel>,
    pub records: Vec<Section>,
    /// The [`extractor`](crate::Manifest::extractor) of the manifest that the records are from.
    pub extractor: u32,
    pub counts: Counts,
    /// The selectors that matched something.
    pub matched: Vec<String>,
    /// How much of its allowance the last batch used.
    pub charged: u64,
    pub stopped_by: Option<Reason>,
    pub plan: Plan,
}

/// What a lane is to do next.
#[derive(Debug)]
pub enum Plan {
    /// Fetch a batch with `fresh` URLs that are new to `--max-pages`, and up to `spare` more that
    /// the Bee finds.
    Crawl {
        batch: Section,
        fresh: u64,
        spare: u64,
    },
    /// There is more to take in.
    Again,
    Wait {
        until: Timestamp,
    },
    Idle,
}

impl Step {
    /// One transaction, conditional on the token. Returns the lane as it left it.
    pub(super) async fn commit(
        &self,
        commit: &Commit,
        keeps_lease: bool,
    ) -> Result<(Lane, Handled)> {
        let (hive, step, usage) = (&self.hive, *self.tenure.step.lock(), self.bill(commit));
        hive.transact(|| async {
            let mut handled = Handled { acknowledge: true, ..Handled::default() };
            // The job first: if the lane is still ours afterwards, the job still counts this step.
            let job = match commit {
                Commit::Crawled { .. } => None,
                _ => hive.job(&self.job.id).await?,
            };
            let mut lane = hive.lane(&self.job.id, self.lane_id).await?;
            if lane.step != step {
                // An earlier try of ours landed, or a successor has done the step.
                return Ok((vec![], (lane.value, handled)));
            }
            if !lane.is_held_by(self.token) {
                return Err(crate::Error::LeaseLost);
            }
            lane.usage += usage;
            let lease = lane.step_state.lease;
            let pass_lease_on = |lane: &mut Lane| {
                if keeps_lease {
                    lane.step_state = StepState { lease, claims: 1, ..StepState::default() };
                }
            };

            // The Bee's commit leaves the job's item alone, which halves the writers to it.
            if let (Commit::Crawled { manifest, memory, bee }, &Task::Crawl { allowance, .. }) =
                (commit, &lane.task)
            {
                (lane.memory, lane.bee) = (memory.clone(), *bee);
                let crawled = Some(Crawled { manifest: manifest.clone(), allowance });
                lane.advance(Task::PostProcess { crawled });
                pass_lease_on(&mut lane);
                return Ok((vec![lane.put(hive)], (lane.value, handled)));
            }

            let mut job = job.ok_or(crate::Error::LeaseLost)?;
            if let Commit::Deleted = commit {
                return Ok((vec![lane.delete(), job.delete()], (Lane::default(), handled)));
            }
            apply(commit, &mut job, &mut lane, hive.now());
            pass_lease_on(&mut lane);
            if let Commit::Finished(_) = commit {
                job.clock_lead = hive.now().since(hive.wall());
            }
            let mut writes = Vec::new();
            if let Commit::Processed(processed) = commit {
                handled.counts = Some(processed.counts.clone());
                handled.logged = self.log_entry(processed, &job);
            }
            if let Some(entry) = &handled.logged {
                writes.push(Versioned::new(LogEntry::key(&job.id, job.log_len), entry).put(hive));
                job.log_len += 1;
            }
            writes.extend([lane.put(hive), job.put(hive)]);
            Ok((writes, (lane.value, handled)))
        })
        .await
    }

    fn log_entry(&self, processed: &Processed, job: &Job) -> Option<LogEntry> {
        let manifest = match &self.lane.task {
            Task::PostProcess { crawled: Some(crawled) } => Some(crawled.manifest.clone()),
            _ => None,
        };
        (!processed.records.is_empty()).then(|| LogEntry {
            lane: self.lane_id,
            round: self.job.round,
            records: processed.records.clone(),
            manifest,
            extractor: processed.extractor,
            at: self.hive.now(),
            recorded: job.counts.recorded(),
            skipped: job.counts.of(Outcome::Skipped),
            queued: job.counts.queued(),
        })
    }
}

fn apply(commit: &Commit, job: &mut Job, lane: &mut Lane, now: Timestamp) {
    job.usage += std::mem::take(&mut lane.usage);
    if let Commit::Finished(_) = commit {
        job.time_before_retry = Duration::ZERO;
    }
    match commit {
        Commit::Inherited { spec } => {
            job.spec = spec.clone();
            lane.advance(Task::Prepare { checkpoint: None });
        }
        Commit::Checkpoint { checkpoint, rows } => {
            job.phase = Phase::Registering { rows: *rows };
            lane.advance(Task::Prepare { checkpoint: Some(checkpoint.clone()) });
        }
        Commit::Registered { registration, listed, invalid } => {
            job.phase = Phase::Running;
            job.registration = Some(registration.clone());
            job.counts.listed = *listed;
            job.counts.invalid = *invalid;
            lane.advance(Task::Start);
        }
        Commit::Refused { error } => {
            job.phase = Phase::Refused { error: error.clone() };
            rest(job, lane);
        }
        // A lane of URLs that began a round has its own part in it.
        Commit::Started if lane.state.is_some() => {
            lane.advance(Task::PostProcess { crawled: None })
        }
        Commit::Started => rest(job, lane),
        Commit::Postponed { until } => {
            let deaths = lane.step_state.deaths;
            lane.advance(lane.task.clone());
            lane.step_state.deaths = deaths;
            lane.step_state.due = Some(due(job, *until, now));
        }
        Commit::Moved(bee) => {
            lane.bee = *bee;
            lane.advance(lane.task.clone());
        }
        Commit::Processed(processed) => apply_processed(processed, job, lane, now),
        Commit::WroteResults(progress) => {
            job.results = Some(progress.clone());
            lane.advance(Task::Finish);
        }
        Commit::Finished(_) | Commit::Deleting if job.deleting => lane.advance(Task::Delete),
        Commit::Finished(_) if job.may_go_on(now) => {
            job.go_on(now);
            lane.advance(Task::Start);
        }
        Commit::Finished(news) => {
            job.unpause(now);
            if !job.has_ended() {
                job.phase = Phase::Ended { at: now };
            }
            job.active_lanes -= 1;
            job.news = *news;
            job.call = (job.has_webhook && *news != Some(News::Nothing)).then(|| Call::new(now));
            call_or_idle(job, lane);
        }
        Commit::Notified(fate) => {
            if let (Some(call), Some(fate)) = (&mut job.call, fate) {
                call.attempts += 1;
                call.fate = fate.clone();
            }
            call_or_idle(job, lane);
        }
        Commit::Crawled { .. } | Commit::Deleting | Commit::Deleted => {
            unreachable!("{commit:?} does not follow from {:?}", lane.task)
        }
    }
}

fn apply_processed(processed: &Processed, job: &mut Job, lane: &mut Lane, now: Timestamp) {
    if let Task::PostProcess { crawled: Some(crawled) } = &lane.task {
        job.settle(crawled.allowance, processed.charged);
    }
    job.keeps_skipped |= !job.counts.has_limit_skips();
    job.counts += &processed.counts;
    job.unmatched.retain(|selector| !processed.matched.contains(selector));
    job.stopped_by = job.stopped_by.or(processed.stopped_by);
    lane.state = Some(processed.state.clone());
    lane.inbox.retain(|parcel| !processed.taken.contains(parcel));

    let again = Task::PostProcess { crawled: None };
    match &processed.plan {
        Plan::Crawl { batch, fresh, spare } => {
            let allowance = allowance(job, *fresh, *spare);
            job.pages_reserved += allowance;
            lane.advance(Task::Crawl { batch: batch.clone(), allowance });
        }
        // A parcel that came while we worked found the lane awake, so no one else will wake it.
        _ if !lane.inbox.is_empty() => lane.advance(again),
        Plan::Wait { until } if job.halt(now).is_none() => {
            lane.advance(again);
            lane.step_state.due = Some(due(job, *until, now));
        }
        Plan::Wait { .. } | Plan::Again => lane.advance(again),
        Plan::Idle => rest(job, lane),
    }
}

/// The call is owed by the very commit that ends the job, so it is neither lost nor early.
fn call_or_idle(job: &Job, lane: &mut Lane) {
    let due = job.call_due();
    lane.advance(if due.is_some() { Task::Notify } else { Task::Idle });
    lane.step_state.due = due;
}

/// No later than a message can be delayed, or than the job's time limit.
fn due(job: &Job, until: Timestamp, now: Timestamp) -> Timestamp {
    until.min(now + MAX_DELAY).min(job.deadline().unwrap_or(until))
}

/// URLs in hand come first; what the Bee might find gets a fair share of the rest.
fn allowance(job: &Job, fresh: u64, spare: u64) -> u64 {
    let Budget::Open(left) = job.budget() else { return 0 };
    let fresh = fresh.min(left);
    fresh + spare.min((left - fresh) / u64::from(job.active_lanes))
}

/// Only a lane that is awake can wake another, so the last one knows that the job is over.
fn rest(job: &mut Job, lane: &mut Lane) {
    if job.active_lanes == 1 {
        lane.advance(Task::Finish);
    } else {
        job.active_lanes -= 1;
        lane.advance(Task::Idle);
    }
}
