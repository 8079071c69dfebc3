//! `--keep-runs`: which earlier runs a job deletes when it ends.

use std::collections::HashSet;

use honeybee_core::baseline::MAX_RUNS;
use honeybee_core::{Hive, Job, JobId, Result};

use crate::service;

pub async fn delete_old_runs(hive: &Hive, run: &Job) -> Result<()> {
    let Some(keep) = run.keep_runs else { return Ok(()) };
    // A run that is cancelled deletes nothing, and one that goes on is not ending yet.
    if run.cancelled || run.may_go_on(hive.now()) {
        return Ok(());
    }
    let jobs = service::all_jobs(hive).await?;
    let is_run = |job: &&Job| {
        (run.name.is_some() && job.name == run.name)
            || (run.schedule.is_some() && job.schedule == run.schedule)
    };
    // An earlier try at this step may have marked some, and died before it sent their messages.
    let (marked, runs): (Vec<&Job>, Vec<&Job>) =
        jobs.iter().filter(is_run).partition(|job| job.deleting);

    let under_way = jobs.iter().filter(|job| !job.has_ended() && job.id != run.id);
    let mut needed: HashSet<&JobId> = under_way.filter_map(|job| job.since.as_ref()).collect();
    needed.insert(&run.id);
    // A run that was refused or cancelled takes the place of none that was not.
    let whole = runs.iter().filter(|job| job.registration.is_some() && !job.is_cancelled());
    needed.extend(whole.take(keep as usize).map(|job| &job.id));
    needed.extend(next_baselines(&runs, run).map(|job| &job.id));
    for old in
        runs.iter().skip(keep as usize).chain(&marked).filter(|old| !needed.contains(&old.id))
    {
        service::delete_if_idle(hive, &old.id).await?;
    }
    Ok(())
}

/// The runs that the next will be compared with: the newest that ran, and while one has gaps, the
/// one that it ran since.
fn next_baselines<'a>(runs: &'a [&'a Job], ending: &Job) -> impl Iterator<Item = &'a Job> {
    let has_run = |job: &&Job| job.has_run() || (job.id == ending.id && job.registration.is_some());
    let earlier = |run: &&Job| {
        let since = run.since.as_ref().filter(|_| run.has_gaps())?;
        runs.iter().copied().find(|job| job.id == *since)
    };
    std::iter::successors(runs.iter().copied().find(has_run), earlier).take(MAX_RUNS)
}
