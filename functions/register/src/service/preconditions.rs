//! What a new job needs of the hive, checked before it exists.

use honeybee_core::{Hive, Job, JobId, Spec};

use super::control;
use crate::Error;
use crate::prepare::baseline;

/// The job that `--since` names. A job that names itself means the last of its runs that ended, so
/// that a first run or an interrupted one does not stop a script.
pub async fn baseline_job(
    hive: &Hive,
    since: Option<&str>,
    own_name: Option<&str>,
) -> Result<Option<JobId>, Error> {
    let Some(since) = since else { return Ok(None) };
    let job = if own_name == Some(since) {
        hive.newest_job(|job| job.name.as_deref() == own_name && job.has_run()).await?
    } else {
        Some(ended_job(hive, since).await?)
    };
    let Some(job) = job else { return Ok(None) };
    baseline::check_size(&job)?;
    Ok(Some(job.id))
}

async fn ended_job(hive: &Hive, since: &str) -> Result<Job, Error> {
    let error = match control::find(hive, Some(since)).await {
        Ok(job) if job.has_run() => return Ok(job),
        Ok(job) => format!("job {} has not run to an end. Resume it, or name another", job.id),
        Err(Error::NoSuchJob(_)) => format!("there is no job {since:?}. See `honeybee jobs`"),
        Err(error) => return Err(error),
    };
    Err(Error::Invalid(format!("--since: {error}")))
}

/// Refuses an `-o` that the stack would never open, which is its own bucket.
pub async fn output(hive: &Hive, spec: &Spec) -> Result<(), Error> {
    let Some(place) = spec.output.as_ref().filter(|_| !hive.settings.is_local) else {
        return Ok(());
    };
    match hive.outside.open(place).await {
        Err(error) if !error.is_transient() => Err(Error::Invalid(format!("output: {error}"))),
        _ => Ok(()),
    }
}

/// Sees that something can fetch the job's pages. Returns whether portable Bees will.
pub async fn workers(hive: &Hive, spec: &Spec) -> Result<bool, Error> {
    let roster = hive.roster().await?;
    let uses_bees = !roster.bees.is_empty();
    let renders_elsewhere =
        spec.render && (uses_bees || !(hive.settings.is_local || hive.settings.has_render_bee));
    match roster.lacks_a_browser(hive.now()).filter(|_| renders_elsewhere) {
        Some(why) => Err(Error::Invalid(format!("--render: {why}"))),
        None => Ok(uses_bees),
    }
}
