//! What a user can do to a job. Each operation is one transaction, and then sends the messages
//! that it makes necessary; if it fails between the two, repeating it is the cure.

use std::time::Duration;

use futures::{StreamExt, TryStreamExt, stream};
use honeybee_core::job::Pause;
use honeybee_core::{Hive, Job, JobId, Lane, LaneId, Reason, Task, Timestamp, keys};

use crate::Error;

const PARALLEL_SENDS: usize = 16;

/// Newest first, with those that are being deleted.
pub async fn all_jobs(hive: &Hive) -> honeybee_core::Result<Vec<Job>> {
    const PAGE: usize = 500;
    let mut jobs: Vec<Job> = Vec::new();
    loop {
        let page = hive.jobs(jobs.last().map(|job| &job.id), PAGE).await?;
        let is_all = page.len() < PAGE;
        jobs.extend(page);
        if is_all {
            return Ok(jobs);
        }
    }
}

/// The job with this id, or with this name (`NAME~1` is the run before), or else the newest.
pub async fn find(hive: &Hive, reference: Option<&str>) -> Result<Job, Error> {
    if let Some(id) = reference.and_then(|text| text.parse().ok())
        && let Some(job) = hive.job(&id).await?.filter(|job| !job.deleting)
    {
        return Ok(job.value);
    }
    let runs_back = reference.and_then(|text| text.split_once('~'));
    let (name, mut skip) = match runs_back.and_then(|(name, n)| Some((name, n.parse().ok()?))) {
        Some((name, skip)) => (Some(name), skip),
        None => (reference, 0_usize),
    };
    let found = hive.newest_job(|job| {
        let is_match = name.is_none() || job.name.as_deref() == name;
        let is_it = is_match && skip == 0;
        skip = skip.saturating_sub(is_match.into());
        is_it
    });
    found.await?.ok_or_else(|| match reference {
        Some(reference) => Error::NoSuchJob(reference.to_owned()),
        None => Error::Invalid("there are no jobs yet. Start one with get or crawl".into()),
    })
}

/// As [`find`], but a job that is half deleted is still found by its id, to finish the work.
pub async fn find_to_delete(hive: &Hive, reference: &str) -> Result<JobId, Error> {
    match reference.parse() {
        Ok(id) if hive.job(&id).await?.is_some() => Ok(id),
        _ => Ok(find(hive, Some(reference)).await?.id),
    }
}

/// Workers stop at their next heartbeat, and keep what they have fetched.
pub async fn pause(hive: &Hive, id: &JobId) -> Result<Job, Error> {
    let job = change(hive, id, |job| {
        if !job.has_ended() && !job.cancelled {
            job.pause.get_or_insert(Pause { since: hive.now(), fault: None });
        }
        None
    });
    match job.await? {
        job if job.pause.is_some() => Ok(job),
        _ => Err(Error::Conflict(format!("job {id} is over, so there is nothing to pause"))),
    }
}

/// What is still queued is recorded as skipped.
pub async fn cancel(hive: &Hive, id: &JobId) -> Result<Job, Error> {
    change(hive, id, |job| {
        stop(job, hive.now());
        None
    })
    .await?;
    wake(hive, id).await
}

/// Cancels the job if need be, and has all of it removed but the files that `-o` named.
pub async fn delete(hive: &Hive, id: &JobId) -> Result<(), Error> {
    if hive.settings.is_local {
        hive.store.delete(&[keys::RESERVE.to_owned()]).await?;
    }
    let marked = change(hive, id, |job| {
        stop(job, hive.now());
        job.deleting = true;
        job.pause = None;
        // Otherwise, the last lane to rest takes it on.
        (job.active_lanes == 0).then_some(Task::Delete)
    });
    match async { wake(hive, &marked.await?.id).await }.await {
        Ok(_) | Err(Error::NoSuchJob(_)) => Ok(()),
        Err(error) => Err(error),
    }
}

/// As [`delete`], unless the job is under way or still owes its webhook a call.
pub(crate) async fn delete_if_idle(hive: &Hive, id: &JobId) -> honeybee_core::Result<()> {
    let marked = change(hive, id, |job| {
        let is_idle = job.active_lanes == 0 && job.call_due().is_none();
        job.deleting |= is_idle;
        is_idle.then_some(Task::Delete)
    });
    match marked.await {
        Ok(job) if job.deleting => send_again(hive, id, |_| true).await,
        Err(Error::Hive(error)) => Err(error),
        Ok(_) | Err(_) => Ok(()),
    }
}

fn stop(job: &mut Job, now: Timestamp) {
    if !job.has_ended() {
        job.cancelled = true;
        job.unpause(now);
        job.stopped_by.get_or_insert(Reason::Cancelled);
    }
}

/// Changes the job and, if `decide` returns a task, wakes its idle control lane for that.
pub(super) async fn change(
    hive: &Hive,
    id: &JobId,
    decide: impl Fn(&mut Job) -> Option<Task>,
) -> Result<Job, Error> {
    let changed = hive.transact(|| async {
        let Some(mut job) = hive.job(id).await? else { return Ok((vec![], None)) };
        let mut writes = Vec::new();
        if let Some(task) = decide(&mut job) {
            let mut control = hive.lane(id, LaneId::CONTROL).await?;
            job.active_lanes += u32::from(task.is_work());
            control.advance(task);
            writes.push(control.put(hive));
        }
        writes.push(job.put(hive));
        Ok((writes, Some(job.value)))
    });
    changed.await?.ok_or_else(|| Error::NoSuchJob(id.to_string()))
}

/// Sends the message of every lane that has work, whether or not it was sent before.
pub(super) async fn wake(hive: &Hive, id: &JobId) -> Result<Job, Error> {
    let job = hive.job(id).await?.ok_or_else(|| Error::NoSuchJob(id.to_string()))?;
    send_again(hive, id, |_| true).await?;
    Ok(job.value)
}

/// Sends again the messages that should have come by now, so that a lost one is not awaited for
/// ever. A twin of one that is only late does no harm.
pub async fn send_overdue(hive: &Hive, id: &JobId) -> honeybee_core::Result<()> {
    let is_overdue = |lane: &Lane| {
        let expected =
            lane.step_state.lease.as_ref().map(|lease| lease.until).or(lane.step_state.due);
        expected.is_none_or(|time| time + hive.settings.lease <= hive.now())
    };
    send_again(hive, id, is_overdue).await
}

async fn send_again(
    hive: &Hive,
    id: &JobId,
    is_wanted: impl Fn(&Lane) -> bool,
) -> honeybee_core::Result<()> {
    let mut lanes = hive.lanes(id).await?;
    lanes.retain(|(_, lane)| is_wanted(lane));
    let messages: Vec<_> =
        lanes.iter().filter_map(|(number, lane)| lane.message(id, *number)).collect();
    let sends = stream::iter(messages)
        .map(|message| async move { hive.queue.send(&message, Duration::ZERO).await });
    sends.buffer_unordered(PARALLEL_SENDS).try_collect().await
}
