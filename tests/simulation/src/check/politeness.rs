//! A host's limits hold across all workers and all jobs.

use std::collections::BTreeMap;
use std::time::Duration;

use crate::breach::{Verdict, ensure};
use crate::history::{Exchange, History};
use crate::scenario::{Plan, Scenario};
use crate::site::Resource;
use crate::web::BACK_OFF;

/// A request may make up for a timer that fired late.
const TIMER_SLACK: Duration = Duration::from_millis(2);

struct Request<'a> {
    exchange: &'a Exchange,
    plan: &'a Plan,
    /// How many lanes share the host's limits.
    split: usize,
    /// Whether its worker heard what the host said, and lived to tell the hive.
    is_reported: bool,
}

pub fn check(scenario: &Scenario, history: &History) -> Verdict {
    let mut hosts: BTreeMap<_, Vec<Request>> = BTreeMap::new();
    for exchange in &history.exchanges {
        let (job, url) = (&history.claim(exchange).job, &exchange.url);
        let plan = &scenario.plans[history.plans[&job.id]];
        let is_private = scenario.site.resources.get(url) == Some(&Resource::Private);
        ensure!(!(is_private && plan.obeys_robots), "{url} was requested against robots.txt");
        if !exchange.is_stale {
            let split = job.registration.as_ref().map_or(1, |r| r.layout.split.into());
            let life = history.life(exchange.worker);
            let is_reported = life.committed && life.faults.is_empty() && !life.lost_its_bee;
            let request = Request { exchange, plan, split, is_reported };
            hosts.entry(url.host_str()).or_default().push(request);
        }
    }
    let mut open_at_each_bee = BTreeMap::new();
    for exchange in history.exchanges.iter().filter(|exchange| !exchange.is_stale) {
        let (Some(bee), Exchange { worker, started, .. }) = (exchange.bee, exchange) else {
            continue;
        };
        let earlier: &mut Vec<&Exchange> = open_at_each_bee.entry(bee).or_default();
        earlier.retain(|other| other.ended.is_none_or(|end| end > *started));
        ensure!(earlier.iter().all(|other| other.worker == *worker), "{worker} shared Bee {bee}");
        earlier.push(exchange);
    }
    for requests in hosts.values() {
        for (place, request) in requests.iter().enumerate() {
            is_polite(request, &requests[..place])?;
        }
    }
    Ok(())
}

fn is_polite(request: &Request, earlier: &[Request]) -> Verdict {
    let Exchange { worker, url, started, .. } = request.exchange;
    let open = earlier.iter().filter(|other| other.exchange.ended.is_none_or(|end| end > *started));
    let open = open.count();
    ensure!(open < request.plan.per_host as usize, "{worker} asked for {url} beside {open} others");

    // The lanes of a split host each keep their share of the rate, so their requests may bunch.
    let split = earlier.iter().map(|other| other.split).fold(request.split, usize::max);
    if let Some(window) = earlier.len().checked_sub(split).map(|start| &earlier[start..]) {
        let interval =
            window.iter().map(|r| r.plan.interval()).fold(request.plan.interval(), Duration::min);
        let gap = started.since(window[0].exchange.started);
        ensure!(
            gap + TIMER_SLACK >= interval,
            "{worker} asked for {url} only {gap:?} after another"
        );
    }

    // Only the lane that was refused hears of it before its step ends.
    for other in earlier.iter().filter(|other| other.is_reported && split == 1) {
        let is_early =
            other.exchange.refused.is_some_and(|at| at < *started && *started < at + BACK_OFF);
        ensure!(!is_early, "{worker} asked for {url} before the end of a Retry-After");
    }
    Ok(())
}
