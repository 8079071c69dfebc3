//! Has a job that is paused or has ended run on, under limits that may be higher.
//!
//! A request is judged by the job as it was first read. The transaction may then be made twice, or
//! find that a twin request came first, and begins no second round for it.

use std::fmt::Display;
use std::time::Duration;

use honeybee_core::webhook::Fate;
use honeybee_core::{Hive, Job, JobId, Limits, Reason, Task, Timestamp};
use humantime::format_duration;

use super::control::{change, wake};
use crate::Error;

/// Lifts a pause, and goes on with the URLs that were skipped for a limit that `higher` raises. It
/// also revives a job whose messages were dead-lettered or purged, and has a webhook that was not
/// delivered tried again at once.
pub async fn resume(hive: &Hive, id: &JobId, higher: Limits) -> Result<Job, Error> {
    if higher != Limits::default() {
        judge(hive, id, |job| check_resume(job, higher, hive.now())).await?;
    }
    change(hive, id, |job| {
        let now = hive.now();
        job.unpause(now);
        job.limits = higher.or(job.limits);
        // A job that has not ended does this when its last lane rests.
        if job.has_run() && job.may_go_on(now) {
            job.go_on(now);
            return Some(Task::Start);
        }
        call_again(job, now)
    })
    .await?;
    wake(hive, id).await
}

/// Runs the failed and lost URLs of an ended job again, as a new round.
pub async fn retry(hive: &Hive, id: &JobId, higher: Limits) -> Result<Job, Error> {
    let before = judge(hive, id, |job| check_retry(job, higher, hive.now())).await?;
    change(hive, id, |job| {
        job.limits = higher.or(job.limits);
        (job.round == before.round && job.counts.failures() > 0 && !job.deleting).then(|| {
            job.begin_retry(hive.now());
            Task::Start
        })
    })
    .await?;
    wake(hive, id).await
}

/// The job, if it passes `check`. One that does not is woken all the same, since the request may
/// repeat one that was carried out and could not send its messages.
async fn judge(
    hive: &Hive,
    id: &JobId,
    check: impl FnOnce(&Job) -> Result<(), String>,
) -> Result<Job, Error> {
    let job = hive.job(id).await?.ok_or_else(|| Error::NoSuchJob(id.to_string()))?.value;
    if let Err(why) = check(&job) {
        wake(hive, id).await?;
        return Err(Error::Conflict(format!("job {id} {why}")));
    }
    Ok(job)
}

fn check_resume(job: &Job, higher: Limits, now: Timestamp) -> Result<(), String> {
    if job.is_cancelled() {
        return Err("was cancelled, so no limit can make it go on. Start it anew".to_owned());
    }
    let raised = raised(job, higher)?;
    if !job.counts.has_limit_skips() {
        return Ok(());
    }
    if !job.keeps_skipped {
        let why = "was stopped by an earlier release, which kept nothing to go on with";
        return Err(format!("{why}. Start it anew with the higher limit"));
    }
    raised.limit_reached(now).map_or(Ok(()), |limit| Err(at_limit(&raised, limit, now)))
}

fn check_retry(job: &Job, higher: Limits, now: Timestamp) -> Result<(), String> {
    if !job.has_ended() {
        return Err("has not ended. Resume or cancel it first".to_owned());
    }
    let raised = raised(job, higher)?;
    match raised.cost_reached().filter(|_| job.counts.failures() > 0) {
        Some(limit) => Err(at_limit(&raised, limit, now)),
        None => Ok(()),
    }
}

/// The job as it would be under the higher limits.
fn raised(job: &Job, higher: Limits) -> Result<Job, String> {
    if job.has_ended() && !job.has_run() {
        return Err("was refused. Mend its list and start it anew".to_owned());
    }
    let old = job.effective_limits();
    check_higher("--max-pages", old.pages, higher.pages, |pages| pages)?;
    check_higher("--max-time", old.time, higher.time, format_duration)?;
    check_higher("--max-cost", old.usd, higher.usd, |usd| usd)?;
    Ok(Job { limits: higher.or(job.limits), ..job.clone() })
}

fn check_higher<T: PartialOrd, Shown: Display>(
    flag: &str,
    old: Option<T>,
    new: Option<T>,
    show: fn(T) -> Shown,
) -> Result<(), String> {
    match (old, new) {
        (None, Some(_)) => Err(format!("has no {flag} to raise. Leave it out")),
        (Some(old), Some(new)) if new <= old => {
            Err(format!("has {flag} {} already. Give a higher limit, for the whole job", show(old)))
        }
        _ => Ok(()),
    }
}

fn at_limit(job: &Job, limit: Reason, now: Timestamp) -> String {
    let (used, flag) = match limit {
        Reason::MaxTime => {
            let time = Duration::from_secs(job.run_time(now).as_secs_f64().ceil() as u64);
            (format!("has run for about {}", format_duration(time)), "--max-time")
        }
        Reason::MaxCost => (format!("has cost about ${:.6}", job.usage.usd()), "--max-cost"),
        _ => (format!("has requested {} pages", job.pages_charged), "--max-pages"),
    };
    format!("{used}, so its {flag} lets it try nothing more. Give a {flag} above that")
}

fn call_again(job: &mut Job, now: Timestamp) -> Option<Task> {
    let call = job.call.as_mut().filter(|_| !job.deleting)?;
    match &mut call.fate {
        Fate::Delivered => None,
        Fate::Pending { due, .. } => {
            *due = now;
            None
        }
        Fate::Failed { error } => {
            call.fate = Fate::Pending { due: now, error: Some(error.clone()) };
            Some(Task::Notify)
        }
    }
}
