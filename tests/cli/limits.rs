//! Raising a job's limits, and `retry` on a job that a limit or a cancel has stopped.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use serde_json::json;

use crate::list;
use crate::support::{Reply, Sandbox, Site, eventually};

/// Changes the stored job, as SQLite's `json_set` or `json_remove` would with these arguments.
fn edit_job(sandbox: &Sandbox, function: &str, arguments: &str) {
    let database = rusqlite::Connection::open(sandbox.path(".honeybee/hive.db")).unwrap();
    let sql = format!("UPDATE items SET body = {function}(body, {arguments}) WHERE part = 'jobs'");
    assert_eq!(database.execute(&sql, []).unwrap(), 1);
}

#[test]
fn a_higher_page_limit_goes_on_with_what_was_skipped_and_leaves_failures_alone() {
    let site = Site::new(|hit| match (hit.number(), hit.nth) {
        (4, 1) => Reply::status(500),
        _ => Reply::tree(hit, 30),
    });
    let sandbox = Sandbox::new();
    let crawl = format!("crawl {} --rate 0 --retries 0 --max-pages 3", site.url("/0"));
    sandbox.run(&crawl, 0).says("--max-pages N");
    sandbox.run("resume --max-pages 3", 2).says("higher");
    sandbox.run("resume --max-time 1h", 2).says("no --max-time");
    sandbox.run("resume --max-pages 12", 0);
    assert_eq!((site.hits().len(), sandbox.records().len()), (12, 30));
    sandbox.run("resume --max-pages 20", 0);
    assert_eq!(sandbox.records()[&site.url("/4")]["outcome"], "failed");
    sandbox.run("retry", 0);
    assert_eq!((site.hits().len(), sandbox.records().len()), (21, 30));
    sandbox.run("resume --max-pages 99", 0);

    let (records, status) = (sandbox.records(), sandbox.status());
    assert!(records.values().all(|record| record["outcome"] == "fetched"));
    assert_eq!((records.len(), site.hits().len()), (30, 31));
    assert_eq!([&status["stopped_by"], &status["caveats"]], [&json!(null), &json!([])]);
}

#[test]
fn a_job_that_has_begun_to_skip_and_has_not_ended_goes_on_too() {
    let is_up = Arc::new(AtomicBool::new(false));
    let gate = is_up.clone();
    let site = Site::new(move |hit| match hit.number() {
        0 if !gate.load(Ordering::SeqCst) => Reply::status(500),
        _ => Reply::text("page"),
    });
    let sandbox = Sandbox::new();
    sandbox.write("urls.txt", list(&site, 10));
    let get = sandbox.spawn("get -i urls.txt --rate 0 --max-pages 3 --retries 100");
    sandbox.await_fetched(2);
    eventually("the rest is skipped", || sandbox.status()["counts"]["skipped"] == 7);
    sandbox.run("pause", 0);
    get.exits(130);
    is_up.store(true, Ordering::SeqCst);
    sandbox.run("resume --max-pages 10", 0);
    assert_eq!((sandbox.records().len(), &sandbox.status()["counts"]["fetched"]), (10, &json!(10)));
}

#[test]
fn higher_limits_of_time_and_cost_go_on() {
    for (flag, low, too_low, high) in
        [("--max-time", "1us", "2us", "1h"), ("--max-cost", "0.000000001", "0.000000002", "1")]
    {
        let (site, sandbox) = (Site::tree(5), Sandbox::new());
        sandbox.run(&format!("crawl {} --rate 0 {flag} {low}", site.url("/0")), 0);
        sandbox.run(&format!("resume {flag} {too_low}"), 2).says(&format!("{flag} above that"));
        sandbox.run(&format!("resume {flag} {high}"), 0);
        assert_eq!((sandbox.records().len(), site.hits().len()), (5, 5));
    }
}

#[test]
fn a_job_whose_skipped_urls_were_not_kept_says_so() {
    let (site, sandbox) = (Site::tree(3), Sandbox::new());
    sandbox.run(&format!("crawl {} --max-pages 1", site.url("/0")), 0);
    edit_job(&sandbox, "json_remove", "'$.value.keeps_skipped'");
    sandbox.run("resume --max-pages 9", 2).says("kept nothing");
    assert_eq!(sandbox.records().len(), 3);
}

#[test]
fn what_a_retry_cannot_pay_for_stays_failed() {
    let site = Site::new(|hit| match (hit.number(), hit.nth) {
        (1.., 1) => Reply::status(500),
        _ => Reply::tree(hit, 4),
    });
    let sandbox = Sandbox::new();
    sandbox.run(&format!("crawl {} --rate 0 --retries 0 --max-cost 1", site.url("/0")), 0);
    let before = sandbox.records();
    let cost = sandbox.status()["cost"]["estimated_usd"].as_f64().unwrap();

    edit_job(&sandbox, "json_set", &format!("'$.value.limits.usd', {}", cost / 2.0));
    sandbox.run("retry", 2).says("--max-cost");
    // The round's own first step costs more than this leaves.
    let retry = format!("retry --max-cost {}", cost + 1e-9);
    sandbox.run(&retry, 1).says("3 failed URLs were not tried again").says("--max-cost USD");
    assert_eq!((sandbox.records(), site.hits().len()), (before, 4));

    sandbox.run("retry --max-cost 1", 0);
    let status = sandbox.status();
    assert_eq!([&status["counts"]["fetched"], &status["stopped_by"]], [&json!(4), &json!(null)]);
}

#[test]
fn a_cancelled_job_stays_so_and_only_its_running_time_counts() {
    let site = Site::new(|hit| Reply::status(if hit.nth == 1 { 500 } else { 200 }));
    let sandbox = Sandbox::new();
    sandbox.run(&format!("get {} --retries 0 --name it --max-time 1h", site.url("/a")), 1);
    let before = sandbox.records();
    sandbox.run("retry --detach", 0);
    sandbox.run("cancel it", 0).says("not tried again");
    assert_eq!(sandbox.records(), before);
    sandbox.run("resume --max-time 2h", 2).says("was cancelled");

    let ran = sandbox.status()["run_seconds"].as_f64().unwrap();
    let a_day_back = |key| format!("'$.value.{key}', (body ->> '$.value.{key}') - 86400000000");
    let times = ["clock_started", "created_at", "phase.ended.at"].map(a_day_back);
    edit_job(&sandbox, "json_set", &times.join(", "));
    sandbox.run("retry", 0).says("was cancelled");
    let status = sandbox.status();
    assert_eq!([&status["state"], &status["counts"]["fetched"]], [&json!("cancelled"), &json!(1)]);
    assert!((ran..3600.0).contains(&status["run_seconds"].as_f64().unwrap()));
}

#[test]
fn a_retry_gets_the_time_limit_again() {
    let site = Site::new(|hit| Reply::status(if hit.nth == 1 { 500 } else { 200 }));
    let sandbox = Sandbox::new();
    sandbox.run(&format!("get {} --retries 0 --max-time 1h", site.url("/a")), 1);
    let two_hours_back = "'$.value.clock_started', (body ->> '$.value.clock_started') - 7200000000";
    edit_job(&sandbox, "json_set", two_hours_back);
    let id = sandbox.status()["id"].take();
    let summary = sandbox.run("status", 0);
    let advice = format!("honeybee retry {}\n", id.as_str().unwrap());
    assert!((summary.stdout + &summary.stderr).contains(&advice));
    sandbox.run("retry", 0);
    assert_eq!(sandbox.status()["counts"]["fetched"], 1);
}
