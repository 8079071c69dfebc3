//! How a lane keeps its sockets busy when it has many hosts.

use std::collections::BTreeSet;

use honeybee_core::settings::FEW_HOSTS;

use crate::history::History;
use crate::run::run;
use crate::scenario::Scenario;
use crate::site::Site;

const HOSTS: usize = FEW_HOSTS + 1;

/// One lane, which starts from every page of the site.
fn one_lane(site: Site, batch_urls: usize) -> Scenario {
    let mut scenario = Scenario::plain(site);
    let settings = &mut scenario.settings;
    (settings.lanes, settings.fewest_lanes, settings.batch_urls) = (1, 1, batch_urls);
    scenario.plans[0].urls = scenario.site.linked.clone();
    (scenario.plans[0].rate, scenario.plans[0].obeys_robots) = (0, false);
    scenario
}

fn history(scenario: Scenario) -> History {
    let run = run(scenario, false);
    assert_eq!(run.verdict, Ok(()));
    run.history
}

#[test]
fn a_wide_batch_follows_enough_links_to_use_its_connections_again() {
    let mut scenario = one_lane(Site::ring(4 * HOSTS, HOSTS), HOSTS);
    scenario.plans[0].urls = scenario.site.linked.iter().step_by(4).cloned().collect();
    let exchanges = history(scenario).exchanges;
    assert_eq!(exchanges.len(), 4 * HOSTS);
    assert_eq!(BTreeSet::from_iter(exchanges.iter().map(|it| it.worker)).len(), 1);
}

#[test]
fn only_a_narrow_batch_has_a_reserve() {
    let has_fetched_ahead = [FEW_HOSTS, HOSTS].map(|hosts| {
        let history = history(one_lane(Site::ring(2 * hosts, 2 * hosts), hosts));
        history.processes.iter().any(|life| life.has_fetched_ahead)
    });
    assert_eq!(has_fetched_ahead, [true, false]);
}

#[test]
fn no_host_gets_a_second_connection_while_others_wait_for_their_first() {
    let mut scenario = one_lane(Site::ring(2 * HOSTS, HOSTS), 2 * HOSTS);
    scenario.settings.sockets = 40;
    let exchanges = history(scenario).exchanges;
    let at_once = Vec::from_iter(exchanges.iter().filter(|it| it.started == exchanges[0].started));
    assert!(at_once.len() >= 20);
    assert_eq!(BTreeSet::from_iter(at_once.iter().map(|it| it.url.host())).len(), at_once.len());
}
