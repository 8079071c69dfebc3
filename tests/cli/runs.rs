//! `--keep-runs`, for a name.

use serde_json::Value;

use crate::support::{Reply, Sandbox, Site};

/// The jobs' ids, newest first.
fn ids(sandbox: &Sandbox) -> Vec<String> {
    let jobs: Vec<Value> = serde_json::from_str(&sandbox.run("jobs --json", 0).stdout).unwrap();
    jobs.iter().map(|job| job["id"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn old_runs_go_but_not_another_name_nor_one_that_is_under_way_or_needed() {
    let (site, sandbox) = (Site::tree(1), Sandbox::new());
    let crawl = |flags: &str| {
        sandbox.run(&format!("crawl {} {flags}", site.url("/0")), 0);
        ids(&sandbox).remove(0)
    };
    sandbox.run(&format!("crawl {} --keep-runs 2", site.url("/0")), 2).says("needs --name");
    let needed = crawl("--name it");
    let other = crawl("--name other --since it --detach");
    let under_way = crawl("--name it --detach");
    let [old, kept, last] = [(); 3].map(|()| crawl("--name it --since it --keep-runs 2"));
    assert_eq!(ids(&sandbox), [last, kept, under_way, other, needed]);
    assert!(!sandbox.files(".honeybee").keys().any(|name| name.contains(&old)));
}

#[test]
fn an_outage_does_not_cost_the_last_good_run() {
    let site = Site::new(|hit| match (hit.number(), hit.nth) {
        (0, 2 | 3) => Reply::status(500),
        _ => Reply::tree(hit, 3),
    });
    let sandbox = Sandbox::new();
    let flags = "--rate 0 --retries 0 --name it --since it --keep-runs 1";
    for (code, runs) in [(0, 1), (1, 2), (1, 3), (0, 1)] {
        sandbox.run(&format!("crawl {} {flags}", site.url("/0")), code);
        assert_eq!(ids(&sandbox).len(), runs);
    }
    assert_eq!(sandbox.status()["counts"]["unchanged"], 3);
}
