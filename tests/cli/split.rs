//! `--split`.

use std::io::{self, Write};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Barrier, LazyLock};
use std::time::Duration;

use rustix::process::Signal;

use crate::support::{Hit, Reply, Sandbox, Site, eventually, sha256};

const MIB: usize = 1 << 20;
/// Only a second's worth of ranges is asked for at once.
const IN_ROUNDS: &str = "--split 4 --limit-rate 4MiB";

static VERSIONS: LazyLock<[Vec<u8>; 2]> = LazyLock::new(|| {
    [0, 1].map(|version| (0..12 * MIB + 5).map(|at| (at % 251 + version) as u8).collect())
});

/// The head of the reply that a file server would give, and its body.
fn ranged(hit: &Hit, version: usize) -> (Reply, &'static [u8]) {
    let (body, tag) = (&VERSIONS[version][..], format!("\"v{version}\""));
    let range = hit.header("range").filter(|_| hit.header("if-range") == Some(&tag));
    let (reply, part) = match range.and_then(|range| range["bytes=".len()..].split_once('-')) {
        Some((first, last)) => {
            let (first, last) = (first.parse().unwrap(), last.parse().unwrap_or(body.len() - 1));
            let range = format!("bytes {first}-{last}/{}", body.len());
            (Reply::status(206).with("Content-Range", range), &body[first..=last])
        }
        None => (Reply::status(200), body),
    };
    (
        reply.with("ETag", tag).with("Accept-Ranges", "bytes").with("Content-Length", part.len()),
        part,
    )
}

fn file(hit: &Hit, version: usize) -> Reply {
    let (reply, body) = ranged(hit, version);
    reply.streaming(move |socket| socket.write_all(body))
}

#[track_caller]
fn download(site: &Site, flags: &str, version: usize) {
    let sandbox = Sandbox::new();
    sandbox.run(&format!("get {} -o out {flags}", site.url("/big")), 0);
    assert_is_version(&sandbox, version);
}

#[track_caller]
fn assert_is_version(sandbox: &Sandbox, version: usize) {
    let digests = Vec::from_iter(sandbox.files("out").into_values().map(sha256));
    assert_eq!(digests, [sha256(&VERSIONS[version])]);
}

#[test]
fn a_file_takes_as_many_connections_as_its_host_is_allowed() {
    for (flags, connections) in [("--split 8", 8), ("--split 8 --per-host 3", 3)] {
        // No body starts until all have been asked for.
        let all = Arc::new(Barrier::new(connections));
        let site = Site::new(move |hit| {
            let ((reply, body), all) =
                (ranged(hit, 0), (hit.nth <= connections).then(|| all.clone()));
            reply.streaming(move |socket| {
                all.inspect(|all| _ = all.wait());
                socket.write_all(body)
            })
        });
        download(&site, &format!("{flags} --timeout 300s"), 0);
        let hits = site.hits();
        assert_eq!(hits.len(), connections, "{flags}");
        let span = hits[connections - 1].at - hits[0].at;
        assert!(
            span >= Duration::from_millis(100) * (connections as u32 - 1),
            "the rate was not kept"
        );
    }
}

#[test]
fn two_versions_are_never_joined() {
    download(&Site::new(|hit| file(hit, usize::from(hit.nth > 2))), "--split 4", 0);
    download(&Site::new(|hit| file(hit, usize::from(hit.nth > 4))), IN_ROUNDS, 1);
}

#[test]
fn a_later_range_that_is_turned_away_is_asked_for_again() {
    let site = Site::new(|hit| if hit.nth == 6 { Reply::status(503) } else { file(hit, 0) });
    download(&site, &format!("{IN_ROUNDS} --retries 0"), 0);
}

#[test]
fn a_server_that_refuses_ranges_still_gives_the_file() {
    let refusal =
        |hit: &Hit| hit.header("range").map_or_else(|| file(hit, 0), |_| Reply::status(403));
    download(&Site::new(refusal), "--split 4 --retries 0", 0);
}

#[test]
fn no_more_ranges_are_asked_for_once_one_is_turned_away() {
    for status in [429, 403] {
        let refusal = move || Reply::status(status).with("Retry-After", 600);
        let site = Site::new(move |hit| if hit.nth >= 3 { refusal() } else { file(hit, 0) });
        download(&site, "--split 8 --retries 0 --rate 1", 0);
        assert!(site.hits().len() < 8, "{status}");
    }
}

#[test]
fn a_killed_download_goes_on_from_what_it_had_committed() {
    let is_slow = Arc::new(AtomicBool::new(true));
    let site = Site::new({
        let is_slow = is_slow.clone();
        move |hit| {
            let ((reply, body), is_slow) = (ranged(hit, 0), is_slow.load(Ordering::SeqCst));
            reply.streaming(move |socket| {
                if !is_slow {
                    return socket.write_all(body);
                }
                for piece in body[..body.len() - 1].chunks(MIB / 32) {
                    socket.write_all(piece)?;
                    std::thread::sleep(Duration::from_millis(100));
                }
                io::copy(socket, &mut io::sink()).map(drop)
            })
        }
    });
    let sandbox = Sandbox::new();
    let get = sandbox.spawn(&format!("get {} -o out --split 2 --timeout 300s", site.url("/big")));
    let has_a_part = |file: std::fs::DirEntry| file.metadata().is_ok_and(|it| it.len() > 0);
    let files = || std::fs::read_dir(sandbox.path("out")).into_iter().flatten().flatten();
    eventually("a part is written", || site.hits().len() >= 2 && files().any(has_a_part));
    // That commits, at a moment which the test can know.
    get.signal(Signal::INT);
    get.exits(130);
    let (asked, resumed) = (site.hits().len(), sandbox.spawn("resume"));
    eventually("it is split again", || site.hits().len() >= asked + 2);
    resumed.signal(Signal::KILL);
    resumed.wait();
    is_slow.store(false, Ordering::SeqCst);
    sandbox.run("resume", 0);
    assert_is_version(&sandbox, 0);
    assert!(site.hits()[asked..].iter().all(|hit| hit.header("range").is_some()));
}
