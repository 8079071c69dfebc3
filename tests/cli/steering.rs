//! Ctrl-C, `pause`, `resume`, `cancel`, `retry` and `delete`.

use rustix::process::Signal;
use serde_json::json;

use crate::list;
use crate::support::{Reply, Sandbox, Site, eventually};

#[test]
fn ctrl_c_and_pause_keep_all_that_was_fetched() {
    let (site, sandbox) = (Site::tree(800), Sandbox::new());
    let crawl = sandbox.spawn(&format!("crawl {} --rate 50 --name tree", site.url("/0")));
    sandbox.await_fetched(1);
    crawl.signal(Signal::INT);
    crawl.exits(130).says("honeybee resume");
    let status = sandbox.status();
    assert_eq!(
        (&status["state"], &status["counts"]["fetched"]),
        (&json!("paused"), &json!(site.hits().len()))
    );

    let resume = sandbox.spawn("resume tree");
    sandbox.await_fetched(status["counts"]["fetched"].as_u64().unwrap() + 1);
    sandbox.run("pause", 0);
    resume.exits(130).says("is paused");
    let hits = site.hits().len();
    sandbox.run("work --idle-exit 1", 0);
    assert_eq!(site.hits().len(), hits);

    sandbox.run("resume", 0);
    assert_eq!((sandbox.records().len(), site.hits().len()), (800, 800));
}

#[test]
fn cancel_needs_no_worker_and_accounts_for_every_url() {
    let (site, sandbox) = (Site::tree(0), Sandbox::new());
    sandbox.write("urls.txt", list(&site, 5000));
    let id = sandbox.run("register -i urls.txt", 0).stdout;
    sandbox.run("cancel", 2);
    sandbox.run("retry", 2).says("has not ended");
    sandbox.run(&format!("cancel {id}"), 0);
    let status = sandbox.status();
    assert_eq!(
        (&status["state"], &status["counts"]["skipped"]),
        (&json!("cancelled"), &json!(5000))
    );
    assert_eq!((sandbox.records().len(), site.hits().len()), (5000, 0));
    sandbox.run("pause", 2).says("is over");
}

#[test]
fn a_command_whose_job_is_cancelled_under_it_does_not_report_success() {
    let (site, sandbox) = (Site::new(|_| Reply::silence()), Sandbox::new());
    let get = sandbox.spawn(&format!("get {} --name one --timeout 10m", site.url("/")));
    eventually("it has asked", || !site.hits().is_empty());
    sandbox.run("cancel one", 0);
    get.exits(130).says("was cancelled");
}

#[test]
fn retry_runs_only_the_failures_and_follows_their_links() {
    let site = Site::new(|hit| match (hit.path.as_str(), hit.nth) {
        ("/", _) => Reply::links(["/fine", "/flaky", "/gone"]),
        ("/flaky", 1) | ("/gone", _) => Reply::status(404),
        _ => Reply::links(["/fine", &format!("/after{}", &hit.path[..3])]),
    });
    let sandbox = Sandbox::new();
    sandbox
        .run(&format!("crawl {} --rate 0 --exclude after/[ia]", site.url("/")), 0)
        .says("2 URLs got 404");
    sandbox.run("retry", 0);
    assert_eq!(site.paths().join(" "), "/ /after/fi /after/fl /fine /flaky /flaky /gone /gone");
    let records = sandbox.records();
    assert_eq!(records[&site.url("/flaky")]["outcome"], "fetched");
    let counts = &sandbox.status()["counts"];
    assert_eq!((records.len(), &counts["fetched"], &counts["failed"]), (6, &json!(5), &json!(1)));
}

/// Runs `command` on a job whose queued messages have had `mishap` done to them.
fn finishes_after(mishap: &str, command: &str) {
    let (site, sandbox) = (Site::tree(20), Sandbox::new());
    sandbox.run(&format!("crawl {} --rate 0 --detach", site.url("/0")), 0);
    let database = rusqlite::Connection::open(sandbox.path(".honeybee/hive.db")).unwrap();
    assert!(database.execute(mishap, []).unwrap() > 0);
    sandbox.run(command, 0);
    assert_eq!((sandbox.records().len(), site.hits().len()), (20, 20));
}

#[test]
fn resume_revives_a_job_whose_messages_are_gone() {
    finishes_after("DELETE FROM messages", "resume");
}

#[test]
fn work_revives_a_job_whose_messages_are_gone() {
    finishes_after("DELETE FROM messages", "work --idle-exit 0.5");
}

#[test]
fn work_waits_for_a_message_that_an_ended_process_left_hidden() {
    finishes_after(
        "UPDATE messages SET visible_ms = (unixepoch() + 3) * 1000",
        "work --idle-exit 0",
    );
}

#[test]
fn delete_removes_one_job_and_nothing_under_its_output() {
    let (site, sandbox) = (Site::tree(9), Sandbox::new());
    let crawl = format!("crawl {} --rate 0 --name docs", site.url("/0"));
    for flags in ["-o out", "", "--detach"] {
        sandbox.run(&format!("{crawl} {flags}"), 0);
    }
    let (files, hits) = (sandbox.files("out"), site.hits().len());
    sandbox.run("delete docs~2", 0);
    sandbox.run("delete docs", 0);
    assert_eq!(sandbox.records().len(), 9);
    sandbox.run(&format!("cat {}", site.url("/0")), 0);
    sandbox.run("delete docs", 0);

    sandbox.run("delete docs", 2);
    assert_eq!((sandbox.files("out"), site.hits().len()), (files, hits));
    let left = sandbox.files(".honeybee").into_keys().filter(|name| name.contains('/'));
    assert_eq!(left.collect::<Vec<_>>(), [""; 0]);
}
