//! Bodies that would fill a crawler's memory, disk or time. The rest of the batch is unharmed.

use std::io::Write;
use std::time::Duration;

use serde_json::json;

use crate::gzip;
use crate::support::{Reply, Sandbox, Site};

fn endless(reply: Reply, piece: Vec<u8>, pause: Duration) -> Reply {
    reply.streaming(move |socket| {
        loop {
            socket.write_all(&piece)?;
            std::thread::sleep(pause);
        }
    })
}

#[test]
fn bombs_floods_and_drips_end_with_their_reasons() {
    let bomb = gzip(&vec![0; 16 << 20]).repeat(64);
    let site = Site::new(move |hit| match hit.path.as_str() {
        "/" => Reply::links(["/bomb", "/image.jpg", "/drip", "/promise", "/headers", "/fine"]),
        "/bomb" => Reply::html(bomb.clone()).with("Content-Encoding", "gzip"),
        "/image.jpg" => Reply::redirect("/live"),
        "/live" => endless(Reply::ok("video/mp2t", ""), vec![1; 1 << 16], Duration::ZERO),
        "/drip" => endless(Reply::html(""), vec![b'x'], Duration::from_millis(500)),
        "/promise" => Reply::raw("HTTP/1.1 200 OK\r\nContent-Length: 99999999999\r\n\r\n"),
        "/headers" => Reply::text("x").with("X-Big", "y".repeat(4 << 20)),
        _ => Reply::text("fine"),
    });
    // The drip lasts a whole timeout, which no honest reply may come near, so both wait at once.
    let crawls = ["warc", "files -o out"].map(|store| {
        let sandbox = Sandbox::new();
        let line = format!("crawl {} --timeout 20s --retries 0 --store {store}", site.url("/"));
        (sandbox.spawn(&line), sandbox)
    });
    for (crawl, sandbox) in crawls {
        crawl.exits(0);
        let records = sandbox.records();
        let paths = ["/bomb", "/image.jpg", "/drip", "/promise", "/headers", "/fine"];
        let reasons = paths.map(|path| &records[&site.url(path)]["reason"]);
        assert_eq!(
            json!(reasons),
            json!(["too_large", "too_large", "timeout", "too_large", "network", null])
        );
        assert!(
            sandbox.files("").values().map(Vec::len).sum::<usize>() < 8 << 20,
            "a draft was left"
        );
    }
}

#[test]
fn a_live_stream_ends_even_a_get_that_has_no_size_limit() {
    let camera = || Reply::ok("multipart/x-mixed-replace; boundary=f", "");
    let site = Site::new(move |_| endless(camera(), vec![1; 1 << 16], Duration::ZERO));
    let sandbox = Sandbox::new();
    assert!(
        sandbox.run(&format!("get {} -o out", site.url("/cam")), 1).stdout.contains("too_large")
    );
    assert!(sandbox.files("out").is_empty());
}

#[test]
fn deep_nesting_and_a_flood_of_links_stay_bounded() {
    let site = Site::new(|hit| match hit.path.as_str() {
        "/d/" => Reply::html(format!("<h1>top</h1>{}<a href=links>.</a>", "<div>".repeat(200_000))),
        _ => Reply::html((0..120_000).map(|n| format!("<a href=/{n}></a>")).collect::<String>()),
    });
    let sandbox = Sandbox::new();
    sandbox.run(&format!("crawl {} --field head=h1", site.url("/d/")), 0);
    assert_eq!(sandbox.records()[&site.url("/d/")]["fields"], json!({"head": "top"}));
    let left_out = &sandbox.status()["counts"]["links_left_out"];
    assert_eq!(left_out, &json!({"outside_path": 100_000, "too_many_links": 20_000}));
}
