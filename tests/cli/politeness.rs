//! What a host sees.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use serde_json::json;

use crate::list;
use crate::support::{Hit, Reply, Sandbox, Site, eventually};

/// No `count` requests in a row came faster than `interval` allows. A busy machine can deliver a
/// request late and the next on time, so the host's connections are allowed for.
#[track_caller]
fn assert_paced(hits: &[Hit], interval: Duration, connections: usize) {
    for count in [connections + 2, hits.len()] {
        for run in hits.windows(count) {
            let least = interval * (count - 1 - connections) as u32;
            assert!(run[count - 1].at - run[0].at >= least, "{count} from {}", run[0].path);
        }
    }
}

#[test]
fn two_processes_together_keep_to_one_hosts_limits() {
    let site = Site::new(|_| {
        std::thread::sleep(Duration::from_millis(120));
        Reply::text("ok")
    });
    let sandbox = Sandbox::new();
    sandbox.write("urls.txt", list(&site, 30));
    let gets =
        [(); 2].map(|()| sandbox.spawn("get -i urls.txt --store none --rate 10 --per-host 2"));
    for get in gets {
        get.exits(0);
    }
    let hits = site.hits();
    assert_eq!(hits.len(), 60);
    assert_eq!(hits.iter().map(|hit| hit.beside + 1).max(), Some(2));
    assert_paced(&hits, Duration::from_millis(100), 2);
}

#[test]
fn redirects_from_many_hosts_keep_to_their_targets_limits() {
    let target = Site::new(|_| Reply::text("ok"));
    let to = target.url("");
    let sites = [(); 4].map(|()| {
        let to = to.clone();
        Site::new(move |hit| Reply::redirect(format!("{to}{}", hit.path)))
    });
    let sandbox = Sandbox::new();
    sandbox.write("urls.txt", sites.iter().map(|site| list(site, 8)).collect::<String>());
    sandbox.run("get -i urls.txt --store none --per-host 1", 0);
    assert!(sites.iter().all(|site| site.hits().len() == 8));
    assert_eq!(target.hits().len(), 32);
    assert_paced(&target.hits(), Duration::from_millis(100), 1);
}

#[test]
fn crawl_delay_is_obeyed_from_robots_txt_on() {
    let site = Site::bare(|hit| match hit.path.as_str() {
        "/robots.txt" => Reply::text("User-agent: *\nCrawl-delay: 1.5"),
        _ => Reply::links(["/a", "/b", "/c"]),
    });
    Sandbox::new().run(&format!("crawl {} --rate 0 --per-host 1", site.url("/")), 0);
    assert_eq!(site.all_hits().len(), 5);
    assert_paced(&site.all_hits(), Duration::from_millis(1500), 1);
}

#[test]
fn retry_after_holds_the_whole_host() {
    let site = Site::new(|hit| match (hit.number(), hit.nth) {
        (0, 1) => Reply::status(429).with("Retry-After", 2),
        _ => Reply::text("ok"),
    });
    let sandbox = Sandbox::new();
    sandbox.write("urls.txt", list(&site, 5));
    sandbox.run("get -i urls.txt --store none --rate 0 --per-host 1", 0);
    let hits = site.hits();
    assert_eq!(hits.len(), 6);
    assert!(hits[1].at - hits[0].at >= Duration::from_secs(2));
}

#[test]
fn a_long_wait_is_rescheduled_and_holds_up_no_other_host_of_the_lane() {
    let limited = Site::new(|_| Reply::status(503).with("Retry-After", 3600));
    let (other, sandbox) = (Site::new(|_| Reply::text("ok")), Sandbox::new());
    sandbox.write("urls.txt", list(&limited, 400) + &list(&other, 30));
    let get = sandbox.spawn("get -i urls.txt --store none --per-host 1 --lanes 1 --name slow");
    sandbox.await_fetched(30);
    sandbox.run("cancel slow", 0);
    get.exits(130);
    assert_eq!(limited.hits().len(), 1);
    assert_eq!(sandbox.status()["counts"]["reasons"], json!({"cancelled": 400}));
}

#[test]
fn a_host_that_asks_for_a_day_is_left_alone_and_stalls_no_job() {
    let (site, sandbox) =
        (Site::new(|_| Reply::status(429).with("Retry-After", 86_400)), Sandbox::new());
    sandbox.write("urls.txt", list(&site, 5));
    for line in ["get -i urls.txt --per-host 1", "retry"] {
        assert!(sandbox.run(line, 1).stdout.contains("asked to be left alone until"));
    }
    assert_eq!(site.hits().len(), 1);
}

#[test]
fn a_silent_host_fails_fast_and_retry_asks_afresh() {
    let is_up = Arc::new(AtomicBool::new(false));
    let state = is_up.clone();
    let site =
        Site::new(
            move |_| {
                if state.load(Ordering::SeqCst) { Reply::text("ok") } else { Reply::silence() }
            },
        );
    let sandbox = Sandbox::new();
    sandbox.write("urls.txt", list(&site, 200));
    sandbox.run("get -i urls.txt --store none --rate 0 --timeout 2s", 1);
    assert_eq!(sandbox.status()["counts"]["reasons"], json!({"timeout": 200}));
    assert!(site.hits().len() < 30, "{} requests", site.hits().len());

    is_up.store(true, Ordering::SeqCst);
    sandbox.run("retry", 0);
    assert_eq!(sandbox.status()["counts"]["fetched"], 200);
}

#[test]
fn a_hanging_request_holds_up_no_other_host_of_the_lane() {
    let (stuck, other) = (Site::new(|_| Reply::silence()), Site::new(|_| Reply::text("ok")));
    let sandbox = Sandbox::new();
    sandbox.write("urls.txt", list(&stuck, 1) + &list(&other, 50));
    let _get = sandbox.spawn("get -i urls.txt --store none --lanes 1 --timeout 10m");
    eventually("the other host is done", || other.hits().len() == 50);
    assert_eq!(stuck.hits().len(), 1);
}

#[test]
fn a_host_that_never_answers_gets_four_rounds() {
    let cases = [("", 1), ("", 3), ("--robots obey", 3)].map(|(flags, urls)| {
        let (site, sandbox) = (Site::bare(|_| Reply::silence()), Sandbox::new());
        sandbox.write("urls.txt", list(&site, urls));
        let get =
            format!("get -i urls.txt --store none --per-host 1 --retries 9 --timeout 1s {flags}");
        (sandbox.spawn(&get), site, sandbox, urls)
    });
    for (get, site, sandbox, urls) in cases {
        get.exits(1);
        assert_eq!(sandbox.status()["counts"]["reasons"], json!({"timeout": urls}));
        // A URL that those rounds did not reach still gets its one try.
        let hits = site.all_hits();
        assert!(hits.iter().skip(4).all(|hit| hit.nth == 1), "{hits:?}");
    }
}
