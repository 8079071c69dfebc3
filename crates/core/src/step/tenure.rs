//! A worker's hold on a lane, which a commit can carry over to the lane's next step.

use std::sync::Arc;

use parking_lot::Mutex;

use super::{Commit, Invocation, OnCommit, Step};
use crate::meter::Meter;
use crate::{Error, Job, Lane, Manifest, Result, Task, Timestamp};

/// What all the steps under one token share.
pub(super) struct Tenure {
    pub lease_until: Mutex<Timestamp>,
    /// The step that the worker has got to.
    pub step: Mutex<u64>,
    /// What has been used since `billed_at`.
    pub meter: Meter,
    pub billed_at: Mutex<Timestamp>,
    /// What the Bee has just committed, so that post-process need not read it back.
    manifest: Mutex<Option<Manifest>>,
    on_commit: Option<OnCommit>,
}

impl Tenure {
    pub fn new(step: u64, meter: Meter, now: Timestamp, invocation: &Invocation) -> Arc<Self> {
        Arc::new(Self {
            lease_until: Mutex::new(now),
            step: Mutex::new(step),
            meter,
            billed_at: Mutex::new(now),
            manifest: Mutex::default(),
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

    /// For the post-process step that this worker has gone on to.
    pub fn hand_over(&self, manifest: Manifest) {
        *self.tenure.manifest.lock() = Some(manifest);
    }

    /// The manifest that this step is to take in. It is empty if there is none.
    pub async fn manifest(&self) -> Result<Manifest> {
        let handed_over = self.tenure.manifest.lock().take();
        match (handed_over, &self.lane.task) {
            (Some(manifest), _) => Ok(manifest),
            (None, Task::PostProcess { crawled: Some(it) }) => it.manifest.read(&self.hive).await,
            (None, _) => Ok(Manifest::default()),
        }
    }
}
