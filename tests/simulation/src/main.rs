//! A deterministic simulation: the three real stages, on ports in memory and a virtual clock.
//!
//! A seed decides a [`scenario`] and all its [`weather`]. [`run()`] plays it, while [`transaction`]
//! and [`check`] hold it to the guarantees. `docs/guarantees.md` tells how to run and replay it.
//! This crate may depend on any other.

mod bees;
mod breach;
mod check;
mod clock;
mod coverage;
mod dice;
mod faulty;
mod history;
mod memory;
mod process;
mod results;
mod run;
mod scale;
mod scenario;
mod site;
mod transaction;
mod user;
mod weather;
mod web;
mod wide;
mod worker;
mod world;

use std::ops::Range;
use std::time::Duration;

use crate::coverage::Coverage;
use crate::run::run;
use crate::scenario::{Act, Plan, Scenario};
use crate::site::{Resource, Site};
use crate::weather::{Fault, Weather};

const QUICK_SEEDS: Range<u64> = 0..400;

/// `SEEDS` is one seed, which is then traced, or a range such as `0..100000`.
fn seeds() -> Range<u64> {
    let Ok(seeds) = std::env::var("SEEDS") else { return QUICK_SEEDS };
    let number = |text: &str| text.parse().expect("SEEDS is a number, or two with `..` between");
    match seeds.split_once("..") {
        Some((first, end)) => number(first)..number(end),
        None => number(&seeds)..number(&seeds) + 1,
    }
}

#[test]
fn the_guarantees_hold_in_every_schedule() {
    let seeds = seeds();
    let traced = seeds.end - seeds.start == 1;
    let (mut coverage, mut failures) = (Coverage::default(), Vec::new());
    for seed in seeds.clone() {
        let scenario = Scenario::generate(seed);
        if traced {
            println!("{scenario}");
        }
        let run = run(scenario, traced);
        run.trace.iter().for_each(|line| println!("{line}"));
        coverage.add(&run);
        failures.extend(run.verdict.err().map(|breach| format!("SEEDS={seed}: {breach}")));
    }
    println!("seeds {seeds:?}: {coverage}");
    assert!(
        failures.is_empty(),
        "{} schedules failed. Run this test with one's SEEDS to replay it.\n{}",
        failures.len(),
        failures.join("\n")
    );
    if seeds == QUICK_SEEDS {
        assert_eq!(coverage.missed(), [""; 0], "no schedule reached these");
    }
}

#[test]
fn a_seed_replays_identically() {
    for seed in 0..20 {
        let [first, second] = [(); 2].map(|()| run(Scenario::generate(seed), true).trace);
        assert!(!first.is_empty());
        assert_eq!(first.iter().zip(&second).find(|(a, b)| a != b), None, "seed {seed}");
        assert_eq!(first.len(), second.len(), "seed {seed}");
    }
}

#[test]
fn a_crash_or_a_freeze_at_any_port_call_is_harmless() {
    let mut calm = Scenario::plain(Site::ring(3, 2));
    calm.settings.batch_urls = 1;
    calm.plans[0].webhook_refusals = Some(1);
    let calls = run(calm.clone(), false).calls;
    for call in 1..=calls {
        for fault in [Fault::CrashAfter, Fault::Suspend] {
            let scenario = Scenario { weather: Weather::Once { call, fault }, ..calm.clone() };
            assert_eq!(run(scenario, false).verdict, Ok(()), "{fault:?} at call {call}");
        }
    }
}

#[test]
fn a_crash_or_a_freeze_at_any_port_call_is_harmless_while_a_batch_is_fetched_ahead() {
    let mut calm = Scenario::plain(Site::ring(6, 1));
    calm.settings.batch_urls = 2;
    (calm.plans[0].urls, calm.plans[0].rate) = (calm.site.linked.clone(), 0);
    let undisturbed = run(calm.clone(), false);
    assert!(undisturbed.history.processes.iter().any(|life| life.has_fetched_ahead));
    for call in 1..=undisturbed.calls {
        for fault in [Fault::CrashAfter, Fault::Suspend, Fault::LandThenFail] {
            let scenario = Scenario { weather: Weather::Once { call, fault }, ..calm.clone() };
            assert_eq!(run(scenario, false).verdict, Ok(()), "{fault:?} at call {call}");
        }
    }
}

#[test]
fn results_hold_each_record_once_whatever_befalls_the_steps_that_write_them() {
    let mut calm = Scenario::plain(Site::ring(2, 1));
    (calm.settings.batch_urls, calm.settings.results_part_bytes) = (1, 1);
    let missing = calm.site.linked[0].join("/missing").unwrap();
    calm.site.resources.insert(missing.clone(), Resource::NotFound);
    let plan = &mut calm.plans[0];
    plan.urls.insert(0, missing);
    (plan.has_results, plan.max_pages, plan.rate) = (true, Some(2), 0);
    // Each comes after a frozen worker's step has been taken over, and before that worker wakes.
    plan.acts = [Act::Retry, Act::Raise].map(|act| (Duration::from_secs(12), act)).into();

    let undisturbed = run(calm.clone(), true);
    assert_eq!(undisturbed.verdict, Ok(()));
    for replaced in ["put failed-0-", "put limited-0-"] {
        let puts = undisturbed.trace.iter().filter(|line| line.contains(replaced));
        assert!(puts.count() >= 2, "no file was written and emptied by {replaced:?}");
    }
    for call in undisturbed.history.ending_calls {
        for fault in [Fault::CrashAfter, Fault::Suspend] {
            let scenario = Scenario { weather: Weather::Once { call, fault }, ..calm.clone() };
            assert_eq!(run(scenario, false).verdict, Ok(()), "{fault:?} at call {call}");
        }
    }
}

#[test]
fn cost_follows_batches_and_not_pages() {
    let [few, many] = [10, 150].map(|pages| {
        let mut scenario = Scenario::plain(Site::ring(pages, 1));
        scenario.plans[0].rate = 0;
        let run = run(scenario, false);
        assert_eq!(run.verdict, Ok(()));
        run.calls
    });
    assert!(many < 2 * few, "15 times the pages took {many} port calls, against {few}");
}

#[test]
fn a_crowd_of_jobs_gets_its_hosts_full_rate_at_a_cost_in_proportion() {
    let [few, many] = [50, 300].map(|jobs| {
        let mut scenario = Scenario::plain(Site::ring(1, 1));
        scenario.longest_call_ms = 2;
        let plan = Plan { is_crawl: false, obeys_robots: false, ..scenario.plans[0].clone() };
        scenario.plans = vec![plan.clone(); jobs];
        let run = run(scenario, false);
        assert_eq!(run.verdict, Ok(()));
        let [first, .., last] = &run.history.exchanges[..] else { panic!("nothing was fetched") };
        let took = last.started.since(first.started);
        assert!(took < plan.interval() * jobs as u32 * 5 / 4, "{jobs} jobs took {took:?}");
        run.calls / jobs as u64
    });
    assert!(many < few * 3 / 2, "a job took {many} port calls in a crowd, against {few}");
}
