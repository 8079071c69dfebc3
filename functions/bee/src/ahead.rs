//! Fetches a lane's next batch while its last one is synced, committed and post-processed.
//!
//! The worker does those steps itself, and keeps its lease through each commit. So it is still the
//! lane's only writer, and its leases on hosts stay valid.

use std::sync::Arc;

use futures::FutureExt;
use honeybee_core::{Batch, Commit, Result, Stage, Step, Task};
use tokio::task::JoinSet;
use tracing::Instrument;

use crate::batch::Fetched;
use crate::download::Resources;
use crate::task::outcome;

/// After so many batches the lane goes back to the queue, where others may be waiting.
const MAX_BATCHES: usize = 16;

/// Fetches one reserve after another for as long as all goes well. Returns the last batch's commit.
pub async fn fetch_on(
    resources: &Resources,
    post_process: Option<&Arc<dyn Stage>>,
    mut step: Step,
    mut fetched: Fetched,
    mut reserve: Batch,
) -> Result<Commit> {
    for _ in 0..MAX_BATCHES {
        let may_go_on = !reserve.entries.is_empty() && is_going_well(&step, &fetched);
        let Some(post_process) = post_process.filter(|_| may_go_on) else { break };
        let (next_step, start) = (step.next_crawl(), fetched.start_of_next(&step));
        fetched.manifest.ahead = reserve.entries.len();
        fetched.manifest.unfinished.splice(..0, reserve.entries.iter().cloned());

        // On a task of its own, since post-process computes while the scheduler must stay awake.
        let mut committing = JoinSet::new();
        committing.spawn(commit(step, fetched, post_process.clone()).in_current_span());
        let committed = async { outcome(committing.join_next().await.expect("it has a task")) };
        // An error in the next batch must not cost the one that is whole.
        let next = Fetched::fetch(resources, &next_step, start, reserve).map(Ok);
        let (moved_on, next) = futures::try_join!(committed, next)?;
        ((step, reserve), fetched) = (moved_on, next?);
    }
    fetched.manifest.unfinished.extend(reserve.entries);
    Ok(fetched.sync(&step).await?.0)
}

/// After a death, a second batch would hide which of the two was its cause.
fn is_going_well(step: &Step, Fetched { manifest, .. }: &Fetched) -> bool {
    step.lane.step_state.deaths == 0
        && step.deadline.is_none()
        && !step.wind_down.is_cancelled()
        && step.job.pause.is_none()
        && step.job.halt(step.hive.now()).is_none()
        && manifest.holds.is_empty()
        && manifest.wait.is_none()
}

/// Takes the lane on to its next Bee step. Returns that step, and its batch's reserve.
async fn commit(
    step: Step,
    fetched: Fetched,
    post_process: Arc<dyn Stage>,
) -> Result<(Step, Batch)> {
    let (crawled, manifest) = fetched.sync(&step).await?;
    let step = step.commit_and_go_on(&crawled).await?;
    step.hand_over(manifest);
    let step = step.commit_and_go_on(&post_process.work(&step).await?).await?;
    let Task::Crawl { batch, .. } = &step.lane.task else { return Err(step.misrouted()) };
    let reserve = batch.read::<Batch>(&step.hive).await?.take_reserve();
    Ok((step, reserve))
}
