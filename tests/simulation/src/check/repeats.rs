//! A crash costs one batch, or two if the second was fetched ahead. Under at-most-once it costs no
//! second request.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use crate::breach::{Verdict, ensure};
use crate::history::{Actor, History, ProcessId};
use crate::scenario::Scenario;
use crate::site::Resource;
use crate::weather::Weather;

/// A successor's time to receive the message and claim the step.
const HANDOVER: Duration = Duration::from_secs(1);

pub fn check(scenario: &Scenario, history: &History) -> Verdict {
    committed_work_is_not_repeated(scenario, history)?;
    only_a_fault_wastes_work_and_only_a_batch(scenario, history)?;
    nothing_is_requested_twice_at_most_once(scenario, history)?;
    if matches!(scenario.weather, Weather::Calm | Weather::Once { .. }) {
        a_dead_worker_is_replaced_within_its_lease(scenario, history)?;
    }
    Ok(())
}

fn committed_work_is_not_repeated(scenario: &Scenario, history: &History) -> Verdict {
    let mut delivered = BTreeSet::new();
    for exchange in history.exchanges.iter().filter(|exchange| exchange.delivered) {
        let (job, url) = (&history.claim(exchange).job.id, &exchange.url);
        // A large file's draft may have gone with a zombie, and robots.txt is read by each lane.
        let is_page =
            !matches!(scenario.site.resources.get(url), None | Some(Resource::Large { .. }));
        let (life, claim) = (history.life(exchange.worker), history.claim(exchange));
        // Only a crawl knows where its redirects have been, and only within a lane.
        let is_shared = scenario.site.shared.as_ref() == Some(url);
        let is_known = !is_shared || scenario.plans[history.plans[job]].is_crawl;
        if is_page && is_known && history.is_committed(exchange) && !life.gave_up_on_a_bee() {
            ensure!(
                delivered.insert((job, url, is_shared.then_some(claim.lane))),
                "committed steps fetched {url} twice"
            );
        }
    }
    Ok(())
}

fn only_a_fault_wastes_work_and_only_a_batch(scenario: &Scenario, history: &History) -> Verdict {
    let mut wasted: BTreeMap<ProcessId, BTreeSet<_>> = BTreeMap::new();
    for exchange in history.exchanges.iter().filter(|e| scenario.site.is_reached_directly(&e.url)) {
        let job = &history.claim(exchange).job;
        // Of a worker that went on after a commit, only a second request shows what was lost.
        let is_repeated = || {
            history.exchanges_of(&job.id).any(|other| {
                other.url == exchange.url && other.started > exchange.started && exchange.delivered
            })
        };
        let life = history.life(exchange.worker);
        if !history.is_committed(exchange) && (!life.committed || is_repeated()) {
            wasted.entry(exchange.worker).or_default().insert(&exchange.url);
        }
    }
    for (worker, urls) in wasted {
        let life = history.life(worker);
        let is_deleted = life.claim.as_ref().is_some_and(|c| !history.jobs.contains_key(&c.job.id));
        let has_excuse = !life.faults.is_empty() || life.died.is_some() || is_deleted;
        ensure!(has_excuse, "{worker} met no fault, and yet its work was thrown away");
        let claim = life.claim.as_ref().expect("a worker fetched without a claim");
        let plan = &scenario.plans[history.plans[&claim.job.id]];
        let batches = if plan.at_most_once || plan.max_pages.is_some() { 1 } else { 2 };
        let is_within = urls.len() <= batches * scenario.settings.batch_urls;
        ensure!(is_within, "{worker} lost more than {batches} batches");
    }
    Ok(())
}

fn nothing_is_requested_twice_at_most_once(scenario: &Scenario, history: &History) -> Verdict {
    let mut requested = BTreeSet::new();
    for exchange in history.exchanges.iter().filter(|e| scenario.site.is_reached_directly(&e.url)) {
        let (job, url) = (&history.claim(exchange).job, &exchange.url);
        if scenario.plans[history.plans[&job.id]].at_most_once {
            let has_fetched_ahead = history.life(exchange.worker).has_fetched_ahead;
            ensure!(!has_fetched_ahead, "a batch was fetched ahead under at-most-once");
            let is_first = requested.insert((&job.id, job.round, url));
            ensure!(is_first, "{url} was requested twice under at-most-once");
        }
    }
    Ok(())
}

/// In a storm the successor may meet a fault of its own, so this is asked only of calmer runs.
fn a_dead_worker_is_replaced_within_its_lease(scenario: &Scenario, history: &History) -> Verdict {
    let workers = || history.processes.iter().filter(|life| life.actor == Actor::Worker);
    let is_disturbed = workers().any(|life| life.died.is_none() && !life.faults.is_empty())
        || workers().any(|life| life.died.is_some() && life.claim.is_none());
    for life in workers().filter(|life| !life.committed && !is_disturbed) {
        let (Some(died), Some(claim)) = (life.died, &life.claim) else { continue };
        if !scenario.plans[history.plans[&claim.job.id]].acts.is_empty() {
            continue;
        }
        let in_time = claim.at..=died + scenario.settings.lease + HANDOVER;
        let is_replaced = workers().filter_map(|life| life.claim.as_ref()).any(|next| {
            (&next.job.id, next.lane, next.step) == (&claim.job.id, claim.lane, claim.step)
                && next.at != claim.at
                && in_time.contains(&next.at)
        });
        ensure!(is_replaced, "the dead worker of lane {} was not replaced in time", claim.lane);
    }
    Ok(())
}
