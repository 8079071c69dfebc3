//! Workers that are killed, and workers that wake up late.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use rustix::process::Signal;
use serde_json::json;

use crate::list;
use crate::support::{Reply, Sandbox, Site, eventually, sha256};

/// The page that is withheld, so that the job cannot end before its kills.
const LAST: usize = 2999;

/// Kills a command once the job has `pages` records and the site has been asked for more.
fn kill_during(sandbox: &Sandbox, site: &Site, line: &str, pages: u64) {
    let at_start = site.hits().len();
    let process = sandbox.spawn(line);
    sandbox.await_fetched(pages);
    let hits = site.hits().len();
    eventually("a batch is in flight", || {
        let now = site.hits();
        now.len() > hits + 5 || now[at_start..].iter().any(|hit| hit.number() == LAST)
    });
    process.signal(Signal::KILL);
    assert_eq!(process.wait().code, None);
}

#[test]
fn three_kills_lose_no_page_and_repeat_only_the_batches_in_flight() {
    let (may_end, sandbox) = (Arc::new(AtomicBool::new(false)), Sandbox::new());
    let gate = may_end.clone();
    let site = Site::new(move |hit| match hit.number() {
        LAST if !gate.load(Ordering::SeqCst) => Reply::silence(),
        _ => Reply::tree(hit, 3000),
    });
    let crawl = format!("crawl {} --rate 250", site.url("/0"));
    let mut recorded_at_kill = Vec::new();
    for (line, pages) in [(crawl.as_str(), 300), ("resume", 1000), ("resume", 1700)] {
        kill_during(&sandbox, &site, line, pages);
        recorded_at_kill.push((site.hits().len(), sandbox.records()));
    }
    may_end.store(true, Ordering::SeqCst);
    sandbox.run("resume", 0);

    let (records, hits) = (sandbox.records(), site.hits());
    assert_eq!((records.len(), &sandbox.status()["counts"]["fetched"]), (3000, &json!(3000)));
    for (killed_at, recorded) in recorded_at_kill {
        assert!(hits[killed_at..].iter().all(|hit| !recorded.contains_key(&site.url(&hit.path))));
    }
    // A step lasts about a second, or two where a request is slow.
    assert!(hits.len() <= 3000 + 3 * 600, "{} requests", hits.len());
    for (url, record) in records.iter().step_by(300) {
        assert_eq!(sha256(sandbox.run(&format!("cat {url}"), 0).bytes), record["sha256"]);
    }
}

#[test]
fn a_page_and_a_redirect_to_it_share_a_request_though_one_is_fetched_while_the_other_commits() {
    // Batches hold 2,000 URLs, so these redirects are in the batch after their targets'.
    let site = Site::new(|hit| match hit.number() {
        number @ 2000..2100 => Reply::redirect(format!("/{}", number - 2000)),
        number => Reply::html(format!("<h1>{number}</h1>")),
    });
    let sandbox = Sandbox::new();
    sandbox.write("urls", list(&site, 4100));
    sandbox.run("crawl -i urls --rate 0 --per-host 16 --robots ignore --field n=h1", 0);
    let records = sandbox.records();
    let rows = records.values().filter(|record| record.get("fields").is_some()).count();
    assert_eq!((records.len(), rows, site.hits().len()), (4100, 4000, 4100));
}

#[test]
fn at_most_once_requests_nothing_twice_and_retry_completes_the_job() {
    let site = Site::new(|hit| match (hit.number(), hit.nth) {
        (400, 1) => Reply::silence(),
        _ => Reply::text(hit.path.clone()),
    });
    let sandbox = Sandbox::new();
    sandbox.write("urls.txt", list(&site, 900));
    let get =
        sandbox.spawn("get -i urls.txt -o out --rate 0 --timeout 10m --delivery at-most-once");
    eventually("a batch is in flight", || site.paths().contains(&"/400".to_owned()));
    get.signal(Signal::KILL);
    sandbox.run("resume", 1).says("worker_died");
    let lost = sandbox.status()["counts"]["lost"].as_u64().unwrap();
    assert!((1..=125).contains(&lost), "{lost}");
    assert!(site.hits().iter().all(|hit| hit.nth == 1));
    assert_eq!(sandbox.status()["counts"]["fetched"], 900 - lost);

    sandbox.run("retry", 0);
    assert!(sandbox.records().values().all(|record| record["outcome"] == "fetched"));
    assert_eq!((sandbox.records().len(), sandbox.files("out").len()), (900, 900));
}

#[test]
fn a_worker_that_wakes_late_changes_nothing() {
    // Each response differs, so a file that the sleeper replaced would not match its record.
    let site = Site::new(|hit| Reply::text(format!("{} {}", hit.path, hit.nth)));
    let sandbox = Sandbox::new();
    sandbox.write("urls.txt", list(&site, 60));
    sandbox.run("register -i urls.txt -o out --rate 20", 0);
    let sleeper = sandbox.spawn("work --idle-exit 1");
    eventually("a batch is in flight", || site.hits().len() >= 5);
    // A process that is stopped inside a write keeps SQLite's lock, so look for a moment outside.
    eventually("the sleeper holds no lock", || {
        sleeper.stop();
        let database = rusqlite::Connection::open(sandbox.path(".honeybee/hive.db")).unwrap();
        database.busy_timeout(std::time::Duration::from_millis(200)).unwrap();
        let is_free = database.execute_batch("BEGIN IMMEDIATE; ROLLBACK").is_ok();
        if !is_free {
            sleeper.signal(Signal::CONT);
        }
        is_free
    });
    sandbox.run("resume", 0);
    let records = sandbox.records();

    sleeper.signal(Signal::CONT);
    sleeper.exits(0);
    assert_eq!(sandbox.records(), records);
    let digests: BTreeSet<String> = sandbox.files("out").values().map(sha256).collect();
    let recorded = records.values().map(|record| record["sha256"].as_str().unwrap().to_owned());
    assert_eq!((digests.len(), digests), (60, recorded.collect()));
}
