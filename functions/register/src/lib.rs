//! Register is the way in. It defines a job's options ([`JobRequest`]), what a user can do to a
//! hive ([`service`]) and the HTTP API over that. It also runs the steps that belong to a job as a
//! whole rather than to a lane of URLs.
//!
//! It may depend on `core`, `lists` and `extract`, and on `export` for `diff` and Parquet. Only its `main.rs` knows of AWS.

pub mod api;
mod body;
mod cleanup;
mod error;
mod jobs;
mod list_checks;
mod news;
mod prepare;
mod receipts;
mod request;
mod results;
mod retention;
mod schedules;
pub mod service;
mod tick;

use async_trait::async_trait;
pub use error::Error;
use futures::{StreamExt, TryStreamExt, stream};
use honeybee_core::job::Seeds;
pub use honeybee_core::status::{State, Status};
use honeybee_core::{Commit, LaneId, Stage, Step, Task};
pub use request::{Body, JobRequest, NewLimits, Reopened, Submission, authorities, reopen};
pub use tick::{run_clock, tick};

const PARALLEL_WAKES: usize = 4;

pub struct Register;

#[async_trait]
impl Stage for Register {
    async fn work(&self, step: &Step) -> honeybee_core::Result<Commit> {
        match &step.lane.task {
            Task::Prepare { checkpoint } => prepare::prepare(step, checkpoint.as_ref()).await,
            Task::Start => start(step).await,
            Task::Finish => cleanup::finish(step).await,
            Task::Delete => cleanup::delete(step).await,
            Task::Idle
            | Task::Inherit
            | Task::Crawl { .. }
            | Task::PostProcess { .. }
            | Task::Notify => Err(step.misrouted()),
        }
    }
}

/// Wakes the lanes that the list gave URLs or, in a later round, all that have had any. This lane
/// counts as active meanwhile, so the job cannot end when the first of them does.
async fn start(step: &Step) -> honeybee_core::Result<Commit> {
    let lanes: Vec<LaneId> = if step.job.round == 0 {
        cleanup::remove_lists(step).await?;
        let seeds: Seeds = step.registration()?.seeds.read(&step.hive).await?;
        seeds.into_keys().collect()
    } else {
        let lanes = step.hive.lanes(&step.job.id).await?.into_iter();
        lanes.map(|(id, _)| id).filter(|&id| id != LaneId::CONTROL && id != step.lane_id).collect()
    };
    let wakes = stream::iter(lanes).map(|lane| step.post(lane, None));
    wakes.buffer_unordered(PARALLEL_WAKES).try_collect::<()>().await?;
    Ok(Commit::Started)
}
