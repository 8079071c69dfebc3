//! Every job ends, keeps to its limits, and leaves nothing behind that it should not.

use std::collections::BTreeSet;

use honeybee_core::ids::JobId;
use honeybee_core::job::Job;
use honeybee_core::webhook::Fate;

use crate::breach::{Verdict, ensure};
use crate::history::History;
use crate::results;
use crate::scenario::{Act, Plan};
use crate::weather::Fault;
use crate::world::World;

pub fn check(world: &World, history: &History) -> Verdict {
    for (id, &number) in &history.plans {
        let plan = &world.scenario.plans[number];
        match history.jobs.get(id) {
            Some(job) => {
                let has_ended = job.has_ended() && !job.deleting;
                ensure!(has_ended, "job {id} has stalled with no message, at {:?}", job.phase);
                ensure!(!plan.has(Act::Delete), "job {id} outlived its deletion");
                told_its_webhook(history, job, plan.webhook_refusals.is_some())?;
            }
            None => {
                let was_a_baseline =
                    number == 0 && world.scenario.plans.iter().any(Plan::deletes_its_baseline);
                ensure!(plan.has(Act::Delete) || was_a_baseline, "job {id} vanished");
                left_no_items(world, id)?;
            }
        }
        if !history.processes.iter().flat_map(|life| &life.faults).any(can_write_late) {
            left_no_objects(world, id, history.jobs.contains_key(id))?;
        }

        // Only committed work is counted against a limit, or a crash would use the limit up.
        let counted = history.exchanges_of(id).filter(|e| history.is_committed(e));
        let pages: BTreeSet<_> = counted
            .map(|e| &e.url)
            .filter(|url| world.scenario.site.is_reached_directly(url))
            .collect();
        let given = plan.max_pages.map(|pages| pages as u64);
        let max_pages = if plan.has(Act::Raise) { plan.raised_limits().pages } else { given };
        let is_within = max_pages.is_none_or(|max| pages.len() as u64 <= max);
        ensure!(is_within, "job {id} asked for {} pages, which is over its limit", pages.len());
    }
    for exchange in history.exchanges.iter().filter(|exchange| !exchange.is_stale) {
        let (claim, url) = (history.claim(exchange), &exchange.url);
        ensure!(!claim.is_after_stop, "a stopped job began a batch with {url}");
        ensure!(
            exchange.bee.is_some() == claim.job.uses_bees,
            "{url} was fetched from the wrong place"
        );
        let is_in_time = claim.job.deadline().is_none_or(|deadline| exchange.started <= deadline);
        ensure!(is_in_time, "{url} was requested after the time limit");
    }
    Ok(())
}

/// The last round's end reaches the receiver, and no call is made for a round that is still running.
fn told_its_webhook(history: &History, job: &Job, has_one: bool) -> Verdict {
    let id = &job.id;
    let was_told = history.calls_of(id).any(|(_, call)| call.is_taken && call.round == job.round);
    let says_so = job.call.as_ref().is_some_and(|call| call.fate == Fate::Delivered);
    ensure!(was_told == has_one && says_so == has_one, "job {id} owes a call: {:?}", job.call);
    for (then, call) in history.calls_of(id) {
        // A `retry` can begin the next round between a caller's reading the job and its claim.
        let had_ended = call.round < then.round || call.round == then.round && then.has_ended();
        ensure!(had_ended, "job {id} called too early");
    }
    Ok(())
}

/// The store has no fence, so a write that is held up can land after the job has tidied up.
fn can_write_late(fault: &Fault) -> bool {
    use Fault::*;
    matches!(fault, FreezeBefore | FreezeAfter | Suspend | Stall | FailThenLand | Repeat | Outage)
}

fn left_no_items(world: &World, job: &JobId) -> Verdict {
    let left = world.table.keys().into_iter().find(|key| key.partition.contains(job.as_str()));
    ensure!(left.is_none(), "the deleted job {job} left {left:?}");
    Ok(())
}

fn left_no_objects(world: &World, job: &JobId, exists: bool) -> Verdict {
    let (objects, drafts) = world.store.contents();
    let objects = objects.into_iter().filter(|name| !exists && !name.starts_with(results::PLACE));
    let left = objects.chain(drafts).find(|name| name.contains(job.as_str()));
    ensure!(left.is_none(), "job {job} left {left:?}");
    Ok(())
}
