//! Register: the way in. It has the HTTP API, the operations behind it, and the steps that belong
//! to a job as a whole rather than to a lane of URLs.

pub mod api;
pub mod control;
mod error;
mod prepare;
mod request;
pub mod schedules;
mod submit;
mod tidy;

use async_trait::async_trait;
pub use error::Error;
use futures::{StreamExt, TryStreamExt, stream};
use honeybee_core::ids::LaneId;
use honeybee_core::job::Seeds;
use honeybee_core::lane::Task;
pub use honeybee_core::status::{State, Status};
use honeybee_core::step::{Commit, Stage, Step};
pub use request::{JobRequest, authorities};
pub use submit::{Attachments, List, submit};

const PARALLEL_WAKES: usize = 4;

pub struct Register;

#[async_trait]
impl Stage for Register {
    async fn work(&self, step: &Step) -> honeybee_core::Result<Commit> {
        match &step.lane.task {
            Task::Prepare { checkpoint } => prepare::prepare(step, checkpoint.as_ref()).await,
            Task::Start => start(step).await,
            Task::Finish => tidy::finish(step).await,
            Task::Delete => tidy::delete(step).await,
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
        tidy::remove_lists(step).await?;
        let seeds: Seeds = step.registration()?.seeds.read(&step.hive).await?;
        seeds.into_keys().collect()
    } else {
        let lanes = step.hive.lanes(&step.job.id).await?.into_iter();
        lanes.map(|(id, _)| id).filter(|&id| id != LaneId::CONTROL).collect()
    };
    let wakes = stream::iter(lanes).map(|lane| step.post(lane, None));
    wakes.buffer_unordered(PARALLEL_WAKES).try_collect::<()>().await?;
    Ok(Commit::Started)
}
