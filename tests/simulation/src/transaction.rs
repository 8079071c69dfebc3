//! What must be true of every transaction, and the upkeep of the history's copy of the table.

use honeybee_core::ids::{JobId, LaneId};
use honeybee_core::job::Job;
use honeybee_core::lane::{Lane, Lease, Task};
use honeybee_core::ports::Write;
use honeybee_core::time::Timestamp;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::breach::{Breach, Verdict, ensure};
use crate::history::{Actor, Claim, History, ProcessId};
use crate::scenario::Act;

pub fn check(
    history: &mut History,
    writer: ProcessId,
    writes: &[Write],
    now: Timestamp,
) -> Verdict {
    let mut touched: Vec<JobId> = Vec::new();
    for write in writes {
        let (key, body) = match write {
            Write::Put { item, .. } => (&item.key, Some(item.body.as_str())),
            Write::Delete { key } => (key, None),
            Write::Check { .. } => continue,
        };
        history.has_had_tickets |= key.partition.starts_with("tickets/");
        if key.partition == "jobs" {
            touched.push(key.sort.parse().unwrap());
            change_job(history, writer, key.sort.parse().unwrap(), body.map(decode), now)?;
        } else if let Some(job) = key.partition.strip_prefix("lanes/") {
            touched.push(job.parse().unwrap());
            let place = (job.parse().unwrap(), LaneId(key.sort.parse().unwrap()));
            change_lane(history, writer, place, body.map(decode), now)?;
        }
    }
    let mut jobs = touched.iter().filter_map(|id| history.jobs.get(id));
    jobs.try_for_each(|job| agrees_with_its_lanes(job, history))
}

fn decode<T: DeserializeOwned>(body: &str) -> T {
    #[derive(Deserialize)]
    struct Envelope<T> {
        value: T,
    }
    serde_json::from_str::<Envelope<T>>(body).unwrap().value
}

fn change_job(
    history: &mut History,
    writer: ProcessId,
    id: JobId,
    new: Option<Job>,
    now: Timestamp,
) -> Verdict {
    let old = history.jobs.remove(&id);
    let Some(new) = new else { return Ok(()) };
    let actor = history.life(writer).actor;
    if let Some(old) = old {
        let lifts_pause = old.pause.is_some() && new.pause.is_none() && !new.has_ended();
        ensure!(!lifts_pause || actor != Actor::Worker, "worker {writer} lifted a pause of {id}");
        let revives = old.has_ended() && !new.has_ended();
        ensure!(
            !revives || matches!(actor, Actor::User(Act::Retry | Act::RetryCheaply | Act::Raise)),
            "{writer} revived the ended job {id}"
        );
    }
    if new.pause.is_some() || new.cancelled {
        history.stops.entry(id.clone()).or_insert(now);
    } else {
        history.stops.remove(&id);
    }
    let plan = new.name.as_ref().and_then(|name| name.strip_prefix("plan")?.parse().ok());
    history.plans.insert(id.clone(), plan.expect("a job is named after its plan"));
    history.jobs.insert(id, new);
    Ok(())
}

fn change_lane(
    history: &mut History,
    writer: ProcessId,
    place: (JobId, LaneId),
    new: Option<Lane>,
    now: Timestamp,
) -> Verdict {
    let old = history.lanes.remove(&place).unwrap_or_default();
    let (job, lane) = place.clone();
    let life = &mut history.processes[writer.0];
    let is_its_step = life.claim.as_ref().is_some_and(|c| (c.lane, c.step) == (lane, old.step));
    life.committed |= is_its_step && new.as_ref().is_none_or(|new| new.step > old.step);
    let Some(new) = new else { return Ok(()) };

    let (before, after) = (old.step_state.lease, new.step_state.lease);
    if let Some(lease) = before.filter(|_| new.step > old.step && old.task.is_work()) {
        let is_holder = life.claim.as_ref().is_some_and(|claim| claim.token == lease.token);
        ensure!(is_holder, "{writer} ended a step of lane {lane} that another worker held");
        let goes_on = after.is_some();
        life.has_fetched_ahead |= goes_on;
        match old.task {
            Task::Crawl { .. } => life.unsettled_from = goes_on.then_some(life.batch_began),
            _ => life.batch_began = now,
        }
    }
    if let Some(Lease { token, .. }) = after.filter(|lease| !old.is_held_by(lease.token)) {
        let is_free = before.is_none_or(|lease| lease.until <= now);
        ensure!(is_free, "{writer} claimed lane {lane} of {job} during another worker's lease");
        let Some(job) = history.jobs.get(&job).cloned() else {
            return Err(Breach::new(format!("{writer} claimed a lane of a deleted job")));
        };
        let is_after_stop = history.stops.get(&job.id).is_some_and(|&since| since < life.started);
        life.claim = Some(Claim {
            job,
            lane,
            step: new.step,
            task: new.task.clone(),
            token,
            at: now,
            is_takeover: before.is_some(),
            is_after_stop,
        });
    }
    let sent = history.steps.entry((job, lane, new.step)).or_default();
    *sent = new.step_state.sent.then(|| sent.unwrap_or(now));
    history.lanes.insert(place, new);
    Ok(())
}

fn agrees_with_its_lanes(job: &Job, history: &History) -> Verdict {
    if job.deleting {
        return Ok(());
    }
    let lanes = history.lanes.iter().filter(|((id, _), _)| *id == job.id);
    let tasks: Vec<_> = lanes.map(|(_, lane)| &lane.task).filter(|task| task.is_work()).collect();
    let (id, counted, awake) = (&job.id, job.active_lanes as usize, tasks.len());
    ensure!(counted == awake, "job {id} counts {counted} lanes at work, and has {awake}");
    let is_ending = job.has_ended() || tasks.contains(&&Task::Finish);
    let has_work = tasks.iter().any(|task| **task != Task::Finish);
    ensure!(!(is_ending && has_work), "job {id} ends while a lane has work");

    let allowance = |task: &&Task| match task {
        Task::Crawl { allowance, .. } => *allowance,
        Task::PostProcess { crawled: Some(crawled) } => crawled.allowance,
        _ => 0,
    };
    let out: u64 = tasks.iter().map(allowance).sum();
    ensure!(job.pages_reserved == out, "job {id} has reserved pages that no batch holds");
    Ok(())
}
