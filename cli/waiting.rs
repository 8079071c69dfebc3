//! Why a job has not finished, in sentences for `status` and for the web page.

use std::time::Duration;

use anyhow::Result;
use honeybee_core::{Hive, Job, Lane, LaneId, Phase, Spec, Task, Timestamp};
use honeybee_post_process::backlog::Backlog;

use crate::print::counted;
use crate::summary::time;

const NAMED_HOSTS: usize = 3;
/// A rate limit that costs less time than this is not worth a line.
const NOTABLE_WAIT: Duration = Duration::from_secs(5);

/// There are none for a job that has ended.
pub async fn lines(hive: &Hive, job: &Job) -> Result<Vec<String>> {
    if job.has_ended() {
        return Ok(Vec::new());
    }
    if job.pause.is_some() {
        return Ok(vec!["The job is paused, and fetches nothing until it is resumed.".into()]);
    }
    let lanes = hive.lanes(&job.id).await?;
    let mut lines = Vec::from_iter(workers(hive, job, &lanes).await?);
    if let Phase::Registering { rows } = job.phase {
        lines.push(format!("The list is not read to its end: {} so far.", counted(rows, "URL")));
    } else if job.results.is_some() && lanes.iter().any(|(_, lane)| lane.task == Task::Finish) {
        lines.push("Every URL has its record, and the job is writing its `--results`.".into());
    } else if job.halt(hive.now()).is_some() {
        let queued = counted(job.counts.queued(), "URL");
        lines.push(format!("The job has stopped, with {queued} still to record as skipped."));
    } else {
        let (backlog, spec) = futures::try_join!(Backlog::of(hive, &lanes), job.spec.read(hive))?;
        lines.extend(bees(hive, job).await?);
        lines.extend(holds(&backlog, hive.now()));
        lines.extend(retries(&backlog, hive.now()));
        lines.extend(pace(&backlog, &spec));
    }
    if lines.is_empty() {
        lines.push("The job is between batches.".into());
    }
    Ok(lines)
}

async fn workers(hive: &Hive, job: &Job, lanes: &[(LaneId, Lane)]) -> Result<Option<String>> {
    let now = hive.now();
    let awake = || lanes.iter().map(|(_, lane)| lane).filter(|lane| lane.task.is_work());
    let held =
        || awake().filter(|lane| lane.step_state.lease.is_some_and(|lease| lease.until > now));
    if held().next().is_some() {
        let fetching = held().filter(|lane| matches!(lane.task, Task::Crawl { .. })).count() as u64;
        let line = format!("The job is fetching in {}.", counted(fetching, "lane"));
        return Ok((fetching > 0).then_some(line));
    }
    // Between two steps no lane is held either, so only a long silence means that no one works.
    let last = hive.log(&job.id, job.log_len.saturating_sub(1)).await?.pop();
    let moved = last.map_or(job.clock_started, |entry| entry.at.max(job.clock_started));
    let is_overdue =
        |lane: &Lane| now.since(lane.step_state.due.unwrap_or(moved)) > hive.settings.lease;
    let cure = if hive.settings.is_local {
        "`honeybee resume`, `work` and `serve` each run it"
    } else {
        "If its messages were lost, `honeybee resume` sends them again"
    };
    Ok(awake().any(is_overdue).then(|| format!("No worker has taken the job up. {cure}.")))
}

async fn bees(hive: &Hive, job: &Job) -> Result<Option<String>> {
    let roster = hive.live_roster().await?;
    let down = roster.bees.iter().filter(|bee| bee.down.is_some()).count();
    let waits = roster.line.iter().any(|waiter| waiter.job == job.id && waiter.until > hive.now());
    let renders = || async { job.spec.read::<Spec>(hive).await.map(|spec| spec.render) };
    let needs_another_machine = job.uses_bees || !hive.settings.is_local;

    Ok(if job.uses_bees && roster.bees.is_empty() {
        Some("The job fetches only through portable Bees, and the hive has none left.".into())
    } else if let Some(why) = roster.lacks_a_browser(hive.now())
        && needs_another_machine
        && renders().await?
    {
        Some(format!("The job waits for a browser: {why}."))
    } else if job.uses_bees && (waits || down == roster.bees.len()) {
        let all = counted(roster.bees.len() as u64, "Bee");
        Some(format!(
            "The job waits for a portable Bee to be free. The hive has {all}, {down} down."
        ))
    } else {
        None
    })
}

fn holds(backlog: &Backlog, now: Timestamp) -> Vec<String> {
    let hosts = backlog.hosts.iter().filter(|(_, queue)| queue.queued > 0);
    let mut held: Vec<_> =
        hosts.filter_map(|(host, queue)| Some((queue.held_until?, host, queue.queued))).collect();
    held.sort_by(|one, other| other.cmp(one));
    let named = held.iter().take(NAMED_HOSTS).map(|(until, host, queued)| {
        format!(
            "{host} is left alone for another {}, with {} queued: it has asked for time, is \
             failing, or is busy with another job.",
            time(until.since(now)),
            counted(*queued, "URL")
        )
    });
    let others = held.len().checked_sub(NAMED_HOSTS).filter(|&others| others > 0);
    let others = others.map(|n| format!("The same goes for {}.", counted(n as u64, "other host")));
    named.chain(others).collect()
}

fn retries(backlog: &Backlog, now: Timestamp) -> Option<String> {
    let (urls, wait) = (counted(backlog.retries, "URL"), time(backlog.next_retry?.since(now)));
    Some(format!("{urls} failed and will be tried again. The next try is in {wait}."))
}

/// The longest queue at one host bounds how soon the job can end.
fn pace(backlog: &Backlog, spec: &Spec) -> Option<String> {
    let (host, queue) = backlog.hosts.iter().max_by_key(|(_, queue)| queue.queued)?;
    let wait =
        spec.host_limits.interval.saturating_mul(queue.queued.try_into().unwrap_or(u32::MAX));
    (wait >= NOTABLE_WAIT).then(|| {
        let (urls, wait) = (counted(queue.queued, "URL"), time(wait));
        format!("{host} has {urls} queued, which takes at least {wait} at the job's `--rate`.")
    })
}
