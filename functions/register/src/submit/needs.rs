//! What a new job needs of the hive, checked before it exists.

use honeybee_hive::Hive;
use honeybee_hive::ids::JobId;
use honeybee_hive::job::Phase;
use honeybee_hive::spec::Spec;

use crate::prepare::baseline;
use crate::{Error, control};

/// The job that `--since` names. A job that names itself has none on its first run.
pub async fn baseline_job(
    hive: &Hive,
    since: Option<&str>,
    own_name: Option<&str>,
) -> Result<Option<JobId>, Error> {
    let Some(since) = since else { return Ok(None) };
    let job = match control::find(hive, Some(since)).await {
        Err(Error::NoSuchJob(_)) if own_name == Some(since) => return Ok(None),
        Err(Error::NoSuchJob(_)) => {
            Err(Error::Invalid(format!("--since: there is no job {since:?}. See `honeybee jobs`")))
        }
        found => found,
    }?;
    if !matches!(job.phase, Phase::Ended { .. }) {
        let error = format!("--since: job {} has not run to an end. Name one that has", job.id);
        return Err(Error::Invalid(error));
    }
    baseline::check_size(&job)?;
    Ok(Some(job.id))
}

/// Sees that something can fetch the job's pages. Returns whether portable Bees will.
pub async fn workers(hive: &Hive, spec: &Spec) -> Result<bool, Error> {
    let roster = hive.roster().await?;
    let uses_bees = !roster.bees.is_empty();
    let renders_elsewhere = spec.render && (uses_bees || !hive.settings.is_local);
    match roster.lacks_a_browser(hive.now()).filter(|_| renders_elsewhere) {
        Some(why) => Err(Error::Invalid(format!("--render: {why}"))),
        None => Ok(uses_bees),
    }
}
