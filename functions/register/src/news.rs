//! `--webhook-on change`: whether a job that ends has anything to tell.
//!
//! It is `diff` that decides, so the two cannot disagree. Counts spare it where they settle the matter.

use std::time::Duration;

use honeybee_core::webhook::{News, WebhookOn};
use honeybee_core::{Hive, Job, Phase, Result, Spec, Step};
use tokio::runtime::Handle;
use tokio_util::sync::CancellationToken;

/// A third of the time that a Lambda function has.
const MAX_DIFF_TIME: Duration = Duration::from_mins(5);

/// `None` for a job whose webhook, if it has one, is called whatever happened.
pub async fn of(step: &Step, spec: &Spec) -> Result<Option<News>> {
    let (hive, now) = (&step.hive, step.hive.now());
    if spec.webhook_on != WebhookOn::Change || step.job.deleting || step.job.may_go_on(now) {
        return Ok(None);
    }
    let mut job = step.job.clone();
    if !job.has_ended() {
        job.phase = Phase::Ended { at: now };
    }
    let (has_changes, is_by_key) = (!job.counts.changes.is_empty(), spec.diff_key().is_some());
    Ok(Some(match &job.since {
        _ if job.has_failed() => News::Failure,
        None => News::Nothing,
        Some(_) if !is_by_key && has_changes => News::Change,
        Some(_) if !is_by_key && job.uncompared_pages() == 0 => News::Nothing,
        Some(since) => match hive.job(since).await?.filter(|old| !old.deleting) {
            Some(old) => diff(hive.clone(), old.value, job).await?,
            None => News::Unknown,
        },
    }))
}

/// A report does not yield, so it gets a thread and leaves this one to other steps.
async fn diff(hive: Hive, old: Job, new: Job) -> Result<News> {
    let abandoned = CancellationToken::new();
    let _abandon_on_drop = abandoned.clone().drop_guard();
    let found = tokio::task::spawn_blocking(move || {
        let found = async { honeybee_export::diff(&hive, &old, &new).await.map(|it| it.found) };
        Handle::current().block_on(abandoned.run_until_cancelled(found))
    });
    match tokio::time::timeout(MAX_DIFF_TIME, found).await {
        Ok(Ok(Some(Ok(0)))) => Ok(News::Nothing),
        Ok(Ok(Some(Ok(_)))) => Ok(News::Change),
        Ok(Ok(Some(Err(honeybee_export::Error::Hive(error))))) if error.is_transient() => {
            Err(error)
        }
        undecided => {
            tracing::warn!(?undecided, "the job could not be compared, so its webhook is called");
            Ok(News::Unknown)
        }
    }
}
