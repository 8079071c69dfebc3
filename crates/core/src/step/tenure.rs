//! A worker's hold on a lane, which a commit can carry over to the lane's next step.

use std::any::Any;
use std::sync::Arc;

use parking_lot::Mutex;

use super::{Commit, Invocation, OnCommit, Step};
use crate::meter::Meter;
use crate::{Error, Job, Lane, Result, Timestamp};

/// What all the steps under one token share.
pub(super) struct Tenure {
    pub lease_until: Mutex<Timestamp>,
    /// The step that the worker has got to.
    pub step: Mutex<u64>,
    /// What has been used since `billed_at`.
    pub meter: Meter,
    pub billed_at: Mutex<Timestamp>,
    handed_over: Mutex<Option<Box<dyn Any + Send>>>,
    on_commit: Option<OnCommit>,
}

impl Tenure {
    pub fn new(step: u64, meter: Meter, now: Timestamp, invocation: &Invocation) -> Arc<Self> {
        Arc::new(Self {
            lease_until: Mutex::new(now),
            step: Mutex::new(step),
            meter,
            billed_at: Mutex::new(now),
            handed_over: Mutex::default(),
            on_commit: invocation.on_commit.clone(),
        })
    }
}

impl Step {
    /// Commits, and goes on to the lane's next step under the same lease. That step gets no message
    /// unless this worker dies: the first step's message then comes again, and has it sent.
    pub async fn commit_and_go_on(&self, commit: &Commit) -> Result<Step> {
        // First, as in a claim: if the commit then holds, no successor had changed the job.
        let job = self.current_job().await?.value;
        let (lane, handled) = self.commit(commit, true).await?;
        if !lane.is_held_by(self.token) {
            return Err(Error::LeaseLost);
        }
        *self.tenure.step.lock() = lane.step;
        if let Some(on_commit) = &self.tenure.on_commit {
            on_commit(handled);
        }
        Ok(self.with(job, lane))
    }

    /// Stands for the lane's next Bee step, whose batch can be fetched before that step begins.
    pub fn next_crawl(&self) -> Step {
        self.with(self.job.clone(), Lane { step: self.lane.step + 2, ..self.lane.clone() })
    }

    fn with(&self, job: Job, lane: Lane) -> Step {
        Step { job, lane, ..self.clone() }
    }

    /// Leaves a value for the step that this worker has gone on to, which need not read it back.
    pub fn hand_over(&self, value: impl Any + Send) {
        *self.tenure.handed_over.lock() = Some(Box::new(value));
    }

    pub(crate) fn take_handed_over<T: Any>(&self) -> Option<T> {
        self.tenure.handed_over.lock().take()?.downcast().ok().map(|value| *value)
    }
}
