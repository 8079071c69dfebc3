//! Has a function tell `doctor` which version it runs.

use async_trait::async_trait;
use honeybee_core::ports::{Label, Placed};
use honeybee_core::{Commit, PRODUCT, Result, Stage, Step, probe};

/// A stage that leaves its version with each probe that it works on.
pub struct TellingVersion<'a>(pub &'a dyn Stage);

#[async_trait]
impl Stage for TellingVersion<'_> {
    async fn work(&self, step: &Step) -> Result<Commit> {
        let is_wanted = step.job.is_probe && !step.job.deleting;
        if let Some(event) = step.lane.task.event().filter(|_| is_wanted) {
            let key = probe::version_key(&step.job.id, event);
            let (Placed::Created | Placed::Taken) =
                step.hive.store.put(&key, PRODUCT.into(), &Label::default()).await?;
        }
        self.0.work(step).await
    }
}
