//! One URL's or job's trouble is its own.

use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::Duration;

use rustix::process::Signal;

use crate::support::{Process, Reply, Sandbox, Site, eventually};

#[test]
fn a_new_job_starts_while_slow_hosts_hold_every_shared_socket() {
    let (sandbox, idle) = (Sandbox::new(), Site::new(|_| Reply::text("at once")));
    let slow: Vec<Site> = (0..5).map(|_| Site::new(|_| Reply::silence())).collect();
    for site in &slow {
        sandbox.write("list", crate::list(site, 100));
        sandbox.run("register -i list --per-host 100 --rate 0 --timeout 1h --store none", 0);
    }
    let _work = sandbox.spawn("work");
    let open = || slow.iter().map(|site| site.hits().len()).sum::<usize>();
    eventually("the sockets are taken", || open() >= 440);
    sandbox.run(&format!("register {} --store none", idle.url("/")), 0);
    sandbox.await_fetched(1);
    assert!(open() < 500, "the slow hosts had all the sockets that they wanted");
}

#[test]
fn a_shortage_of_descriptors_costs_no_url_an_attempt() {
    // Its parent has left the command some 30 descriptors, and its limit suggests ten times that.
    const SHORT: &str =
        r#"ulimit -n 400; for n in {10..359}; do eval "exec $n</dev/null"; done; exec "$@""#;
    static IS_SHORT: AtomicBool = AtomicBool::new(false);
    let site = Site::new(|_| {
        eventually("the site may answer", || IS_SHORT.load(SeqCst));
        Reply::text("whole")
    });
    let sandbox = Sandbox::new();
    sandbox.write("list", crate::list(&site, 63));
    let get = sandbox.command("get -i list --per-host 63 --rate 0 --retries 0 --store none");
    let mut short = Command::new("bash");
    short.args(["-c", SHORT, "bash"]).arg(get.get_program()).args(get.get_args());
    short.current_dir(sandbox.path("")).env("HONEYBEE_LOG", "warn");
    let get = Process::start(&mut short);
    eventually("it runs out", || get.stderr().contains("no file descriptor left"));
    IS_SHORT.store(true, SeqCst);
    get.exits(0);

    let records = sandbox.records();
    assert_eq!(records.len(), 63);
    assert!(records.values().all(|it| it["outcome"] == "fetched" && it["attempts"] == 1));
}

#[test]
fn a_crowd_of_jobs_for_one_host_all_get_their_turns() {
    let (sandbox, site) = (Sandbox::new(), Site::new(|_| Reply::text("one")));
    for job in 0..30 {
        sandbox.run(&format!("register {} --store none", site.url(format!("/{job}"))), 0);
    }
    sandbox.run("work --idle-exit 0", 0);
    let hits = site.hits();
    assert_eq!(hits.len(), 30);
    assert!(hits.iter().all(|hit| hit.beside == 0));
}

#[test]
fn pages_of_very_long_links_are_taken_a_few_at_a_time_and_lose_none() {
    const PAGES: usize = 12;
    // Each has 8 MB of links, and a process sets 32 MiB aside for such.
    let site = Site::new(|hit| {
        let links: String = (0..1000).map(|link| format!("<a href={link}></a>")).collect();
        Reply::html(format!("<base href='/{}{}/'>{links}", "x".repeat(8000), hit.number()))
    });
    let sandbox = Sandbox::new();
    sandbox.write("list", crate::list(&site, PAGES));
    sandbox.run("get -i list --rate 0 --per-host 12 --store none", 0);
    assert!(site.hits().iter().all(|hit| hit.nth <= 2));
    assert_eq!(sandbox.run("links", 0).stdout.lines().count(), PAGES * 1000);
}

#[test]
fn a_laptop_that_keeps_sleeping_does_not_poison_its_download() {
    let is_awake = Arc::new(AtomicBool::new(false));
    let answers = is_awake.clone();
    let site =
        Site::new(
            move |_| if answers.load(SeqCst) { Reply::text("whole") } else { Reply::silence() },
        );
    let sandbox = Sandbox::new();
    // A worker that is stopped just as it renews its lease keeps it, and its request has to time out.
    let get = sandbox.spawn(&format!("get {} -o out --timeout 30s", site.url("/file")));
    for sleeps in 1..=5 {
        eventually("the download starts again", || site.hits().len() >= sleeps);
        get.stop();
        std::thread::sleep(Duration::from_millis(6200));
        is_awake.store(sleeps == 5, SeqCst);
        get.signal(Signal::CONT);
    }
    get.exits(0);
    assert_eq!(sandbox.files("out")["file"], b"whole");
}
