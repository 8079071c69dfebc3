//! Starts a schedule's runs.
//!
//! A tick, like a message, is only a hint. The table says whether a run is due, so a tick may come
//! twice, late, or for a schedule that is gone.

use std::time::Duration;

use honeybee_core::login::Login;
use honeybee_core::{
    Hive, Job, JobId, LaneId, Result, ScheduleId, Spec, Task, Timestamp, Versioned, keys,
};

use crate::jobs;
use crate::prepare::baseline;
use crate::schedules::{Schedule, all, read, tear_down};

/// How soon the clock notices a schedule that another process has made.
const CLOCK_PERIOD: Duration = Duration::from_secs(1);

/// Starts a local hive's runs when they are due. It never returns.
pub async fn run_clock(hive: Hive) {
    loop {
        if let Err(error) = tick_all(&hive).await {
            tracing::error!(%error, "the schedules could not be read");
        }
        tokio::time::sleep(CLOCK_PERIOD).await;
    }
}

async fn tick_all(hive: &Hive) -> Result<()> {
    for schedule in all(hive).await? {
        let (id, now) = (&schedule.id, hive.wall());
        if schedule.is_due(now)
            && let Err(error) = tick(hive, id, now).await
        {
            tracing::error!(%error, schedule = %id, "a run could not be started");
        }
    }
    Ok(())
}

/// Starts a run if one is due, unless the last is still under way. However many were missed, one is
/// made up for. `time` is when the tick was meant for, which counts if our own clock is behind.
pub async fn tick(hive: &Hive, id: &ScheduleId, time: Timestamp) -> Result<()> {
    let now = time.max(hive.wall());
    let Some(mut schedule) = read(hive, id).await?.filter(|schedule| !schedule.stopped) else {
        return tear_down(hive, id).await;
    };
    if schedule.is_due(now) {
        let run = next_run(hive, &schedule).await?;
        advance(hive, &schedule, run.as_ref(), now).await?;
        // If a twin tick or a stop came first, the run's options are all that there is of it.
        if let Some((job, _)) = run
            && hive.job(&job.id).await?.is_none()
        {
            jobs::remove_objects(hive, &keys::work(&job.id)).await?;
        }
        let Some(advanced) = read(hive, id).await? else { return Ok(()) };
        schedule = advanced;
    }
    // Every tick does these, so the next one makes up for one that died before them.
    let control = hive.lane(&schedule.last_job, LaneId::CONTROL).await?;
    hive.send_unless_sent(&schedule.last_job, LaneId::CONTROL, &control).await?;
    match &hive.timers {
        Some(timers) => timers.reset(id, schedule.next_at).await,
        None => Ok(()),
    }
}

/// The job that would be the next run, and its first task; `None` while the last is under way.
async fn next_run(hive: &Hive, schedule: &Schedule) -> Result<Option<(Job, Task)>> {
    let last = hive.job(&schedule.last_job).await?.map(|job| job.value);
    if last.as_ref().is_some_and(is_under_way) {
        tracing::info!(schedule = %schedule.id, "a run is skipped, since the last is under way");
        return Ok(None);
    }
    let mut spec: Spec = schedule.spec.read(hive).await?;
    let login = if spec.login.is_some() { Login::after(last.as_ref()) } else { Login::default() };
    spec.since = match last.filter(can_be_compared_with) {
        Some(last) => Some(last.id),
        // It was refused, or has been deleted.
        None => {
            let is_run = |job: &Job| job.schedule.as_ref() == Some(&schedule.id);
            let newest = hive.newest_job(|job| is_run(job) && can_be_compared_with(job));
            newest.await?.map(|job| job.id)
        }
    };
    let task =
        if spec.secrets.is_some() { Task::Inherit } else { Task::Prepare { checkpoint: None } };

    let id = JobId::new(hive.now(), hive.entropy.next());
    let job = Job {
        schedule: Some(schedule.id.clone()),
        uses_bees: !hive.roster().await?.bees.is_empty(),
        login,
        ..jobs::new_job(hive, id, &spec, schedule.settings.clone()).await?
    };
    Ok(Some((job, task)))
}

/// Moves the schedule on from where `seen` has it, and creates the run, in one transaction.
async fn advance(
    hive: &Hive,
    seen: &Schedule,
    run: Option<&(Job, Task)>,
    now: Timestamp,
) -> Result<()> {
    hive.transact(|| async {
        // It has moved if a twin tick got here first, or an earlier try of ours landed.
        let is_as_seen = |now: &Versioned<Schedule>| !now.stopped && now.next_at == seen.next_at;
        let Some(mut schedule) = read(hive, &seen.id).await?.filter(is_as_seen) else {
            return Ok((vec![], ()));
        };
        let mut writes = Vec::new();
        let last = hive.job(&schedule.last_job).await?;
        if let Some((job, task)) = run.filter(|_| !last.as_deref().is_some_and(is_under_way)) {
            // `retry` could otherwise start the last run again at this very moment.
            writes.extend(last.and_then(|last| last.unchanged()));
            writes.extend(jobs::first_writes(hive, job, task.clone()));
            schedule.last_job = job.id.clone();
            schedule.runs += 1;
        }
        schedule.next_at = schedule.next_after(now)?;
        writes.push(schedule.put(hive));
        Ok((writes, ()))
    })
    .await
}

/// A refused run has one more step to take, which may stop its schedule.
fn is_under_way(job: &Job) -> bool {
    !job.has_ended() || (job.active_lanes > 0 && !job.deleting)
}

fn can_be_compared_with(job: &Job) -> bool {
    job.has_run() && !job.deleting && baseline::check_size(job).is_ok()
}
