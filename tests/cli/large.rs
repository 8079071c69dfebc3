//! Files that outlast a step, a connection or a worker.

use std::io::{self, Write};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use rustix::process::Signal;

use crate::support::{Hit, Reply, Sandbox, Site, eventually, sha256};

const MIB: usize = 1 << 20;

/// Two versions of a file, which differ in every byte.
static VERSIONS: LazyLock<[Vec<u8>; 2]> = LazyLock::new(|| {
    [0, 1].map(|version| (0..12 * MIB + 5).map(|at| (at % 251 + version) as u8).collect())
});

/// Where the range that is asked for starts, if it is of this version.
fn range_start(hit: &Hit, version: usize) -> Option<usize> {
    let range = hit.header("range").filter(|_| hit.header("if-range") == Some(&tag(version)))?;
    Some(range["bytes=".len()..range.len() - 1].parse().unwrap())
}

fn tag(version: usize) -> String {
    format!("\"v{version}\"")
}

/// Honours `Range` as a file server would, pauses after each piece, and breaks off after `cut`.
fn file(hit: &Hit, version: usize, pause: Duration, cut: usize) -> Reply {
    let (body, range) = (&VERSIONS[version], range_start(hit, version));
    let start = range.unwrap_or(0);
    let reply = match range {
        Some(_) => Reply::status(206)
            .with("Content-Range", format!("bytes {start}-{}/{}", body.len() - 1, body.len())),
        None => Reply::status(200),
    };
    let reply = reply.with("ETag", tag(version)).with("Accept-Ranges", "bytes");
    reply.with("Content-Length", body.len() - start).streaming(move |socket| {
        for piece in body[start..].chunks(MIB / 8).take(cut / (MIB / 8)) {
            socket.write_all(piece)?;
            std::thread::sleep(pause);
        }
        Ok(())
    })
}

/// The first version but for its last byte, so that the download cannot end before a test acts.
fn unending_file(hit: &Hit, pause: Duration) -> Reply {
    let rest = &VERSIONS[0][range_start(hit, 0).unwrap_or(0)..VERSIONS[0].len() - 1];
    file(hit, 0, pause, usize::MAX).streaming(move |socket| {
        for piece in rest.chunks(MIB / 8) {
            socket.write_all(piece)?;
            std::thread::sleep(pause);
        }
        io::copy(socket, &mut io::sink()).map(drop)
    })
}

#[track_caller]
fn assert_only_file(sandbox: &Sandbox, site: &Site, version: usize) {
    let digests: Vec<_> =
        sandbox.files("out").iter().map(|(name, body)| (name.clone(), sha256(body))).collect();
    assert_eq!(digests, [("big".to_owned(), sha256(&VERSIONS[version]))]);
    assert_eq!(sandbox.records()[&site.url("/big")]["sha256"], digests[0].1);
}

#[test]
fn a_download_that_keeps_breaking_goes_on_from_where_it_was() {
    let (site, sandbox) =
        (Site::new(|hit| file(hit, 0, Duration::ZERO, 7 * MIB / 2)), Sandbox::new());
    sandbox.write("list.csv", format!("url,sha256\n{},{}", site.url("/big"), sha256(&VERSIONS[0])));
    sandbox.run("get -i list.csv -o out --retries 1 --checksum-column sha256", 0);
    assert_only_file(&sandbox, &site, 0);
    assert_eq!(site.hits()[1].header("range"), Some(format!("bytes={}-", 3 * MIB).as_str()));
}

#[test]
fn a_file_that_changes_meanwhile_is_never_spliced() {
    for ignores_if_range in [false, true] {
        let site = Site::new(move |hit| match hit.nth {
            1 => file(hit, 0, Duration::ZERO, 6 * MIB),
            2 if ignores_if_range => {
                let range = format!("bytes {}-{}/{}", 5 * MIB, 12 * MIB + 4, 12 * MIB + 5);
                let reply = Reply::status(206).with("Content-Range", range).with("ETag", "\"v1\"");
                reply.streaming(|socket| socket.write_all(&VERSIONS[1][5 * MIB..]))
            }
            _ => file(hit, 1, Duration::ZERO, usize::MAX),
        });
        let sandbox = Sandbox::new();
        sandbox.run(&format!("get {} -o out", site.url("/big")), 0);
        assert_eq!(site.hits()[1].header("range"), Some(format!("bytes={}-", 5 * MIB).as_str()));
        assert_only_file(&sandbox, &site, 1);
    }
}

#[test]
fn a_download_outlives_ctrl_c_and_a_kill_and_never_shows_half_done() {
    let (may_end, sandbox) = (Arc::new(AtomicBool::new(false)), Sandbox::new());
    let gate = may_end.clone();
    let site = Site::new(move |hit| match gate.load(Ordering::SeqCst) {
        true => file(hit, 0, Duration::ZERO, usize::MAX),
        false => unending_file(hit, Duration::from_millis(100)),
    });
    let get = sandbox.spawn(&format!("get {} -o out", site.url("/big")));
    eventually("two parts are written", || {
        sandbox.path("out").is_dir()
            && sandbox.files("out").values().any(|draft| draft.len() >= 2 * MIB)
    });
    get.signal(Signal::INT);
    get.exits(130);
    let resume = sandbox.spawn("resume");
    eventually("it is asked for again", || site.hits().len() >= 2);
    resume.signal(Signal::KILL);
    assert_eq!(resume.wait().code, None);
    assert!(!sandbox.path("out/big").exists());

    may_end.store(true, Ordering::SeqCst);
    sandbox.run("resume", 0);
    assert_only_file(&sandbox, &site, 0);
    assert!(site.hits()[1..].iter().all(|hit| hit.header("range").is_some()));
}

#[test]
fn a_healthy_download_keeps_its_connection_across_steps() {
    let site = Site::new(|hit| file(hit, 0, Duration::from_millis(40), usize::MAX));
    let sandbox = Sandbox::new();
    sandbox.run(&format!("get {} -o out", site.url("/big")), 0);
    assert_only_file(&sandbox, &site, 0);
    assert_eq!(site.hits().len(), 1);
}

#[test]
fn a_large_file_does_not_hold_up_the_records_of_small_ones() {
    let site = Site::new(|hit| match hit.path.as_str() {
        "/big" => unending_file(hit, Duration::from_millis(300)),
        _ => Reply::text("small"),
    });
    let sandbox = Sandbox::new();
    sandbox.write("urls.txt", site.url("/big\n") + &crate::list(&site, 20));
    let get = sandbox.spawn("get -i urls.txt -o out --name both");
    sandbox.await_fetched(20);
    sandbox.run("cancel both", 0);
    get.exits(130);
    assert_eq!(sandbox.records()[&site.url("/big")]["reason"], "cancelled");
    assert_eq!(sandbox.files("out").len(), 20, "the draft was left");
}

#[test]
fn a_slow_file_that_cannot_be_resumed_is_requested_once() {
    let site = Site::new(|_| {
        Reply::status(200).streaming(|socket| {
            VERSIONS[0].chunks(MIB).try_for_each(|piece| {
                std::thread::sleep(Duration::from_millis(400));
                socket.write_all(piece)
            })
        })
    });
    let sandbox = Sandbox::new();
    sandbox.run(&format!("get {} -o out", site.url("/big")), 0);
    assert_only_file(&sandbox, &site, 0);
    assert_eq!(site.hits().len(), 1);
}

#[test]
fn a_server_that_sends_other_ranges_than_were_asked_for_is_asked_for_the_rest() {
    let site = Site::new(|hit| {
        let Some(asked) = range_start(hit, 0) else { return file(hit, 0, Duration::ZERO, 9 * MIB) };
        // Less than a part at a time, and from the start of a block.
        let (body, start) = (&VERSIONS[0], asked - asked % 1000);
        let end = body.len().min(start + 700_001);
        let range = format!("bytes {start}-{}/{}", end - 1, body.len());
        let reply = Reply::status(206).with("Content-Range", range).with("ETag", tag(0));
        reply.streaming(move |socket| socket.write_all(&body[start..end]))
    });
    let sandbox = Sandbox::new();
    sandbox.run(&format!("get {} -o out --retries 1", site.url("/big")), 0);
    assert_only_file(&sandbox, &site, 0);
    assert!(site.hits()[1..].iter().all(|hit| hit.header("range").is_some()));
}

#[test]
fn a_date_as_new_as_its_response_does_not_join_two_versions() {
    const DATE: &str = "Mon, 01 Jan 2024 00:00:00 GMT";
    let site = Site::new(|hit| {
        let body = if hit.nth == 1 { &VERSIONS[0][..3 * MIB] } else { &VERSIONS[1] };
        let reply = Reply::status(200).with("Date", DATE).with("Last-Modified", DATE);
        reply.with("Content-Length", VERSIONS[0].len()).streaming(|socket| socket.write_all(body))
    });
    let sandbox = Sandbox::new();
    sandbox.run(&format!("get {} -o out", site.url("/big")), 0);
    assert_only_file(&sandbox, &site, 1);
    assert_eq!(site.hits()[1].header("range"), None);
}
