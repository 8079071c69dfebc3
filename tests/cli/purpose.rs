//! `usage` and `--purpose`. How each signal is read is tested in `crates/extract`.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use serde_json::{Value, json};

use crate::support::{Reply, Sandbox, Site};

const TDMREP: &str = "/.well-known/tdmrep.json";
const REFUSED: [&str; 6] = ["/by-robots", "/by-tdmrep", "/large", "/meta", "/signal", "/usage"];

/// A site that refuses training for each of [`REFUSED`], in another way.
pub fn site() -> Site {
    Site::bare(|hit| {
        let page = |head| Reply::html(format!("{head}<title>Secret</title><h1>Secret</h1>"));
        match hit.path.as_str() {
            "/robots.txt" => Reply::text("User-agent: *\nContent-Signal: /by-robots ai-train=no"),
            TDMREP => Reply::text(r#"[{"location": "/by-tdmrep", "tdm-reservation": 1}]"#),
            "/" => Reply::links(REFUSED.iter().chain(&["/by-tdmrep/lifted"])),
            "/by-tdmrep/lifted" => Reply::html("<meta name=tdm-reservation content=0>Open"),
            "/large" => Reply::ok("video/mp4", "Secret".repeat(2 << 20)).with("tdm-reservation", 1),
            "/meta" => page("<meta name=robots content=noai>"),
            "/signal" => page("").with("Content-Signal", "search=yes, ai-train=no"),
            "/usage" => page("").with("Content-Usage", "train-ai=n"),
            _ => page(""),
        }
    })
}

/// The paths that the newest job has as `opted_out`, whose records hold nothing of their bodies.
fn opted_out(sandbox: &Sandbox, site: &Site) -> Vec<String> {
    let records = sandbox.records().into_iter().filter(|(_, it)| it["reason"] == "opted_out");
    let path = |(url, record): (String, Value)| {
        assert_eq!(record["outcome"], "skipped");
        assert!(!record.to_string().contains("Secret"), "{record}");
        for key in ["path", "warc", "sha256", "etag", "markdown", "fields"] {
            assert_eq!(record.get(key), None, "{record}");
        }
        url.replace(&site.url(""), "")
    };
    records.map(path).collect()
}

/// Whether any file or pack in the sandbox holds the word.
fn holds(sandbox: &Sandbox, word: &str) -> bool {
    sandbox.files("").into_values().any(|bytes| {
        let mut unpacked = Vec::new();
        let mut pack = flate2::read::MultiGzDecoder::new(&bytes[..]);
        let is_pack = std::io::copy(&mut pack, &mut unpacked).is_ok();
        String::from_utf8_lossy(if is_pack { &unpacked } else { &bytes }).contains(word)
    })
}

fn times_asked(site: &Site, path: &str) -> usize {
    site.all_hits().iter().filter(|hit| hit.path == path).count()
}

#[test]
fn refused_content_is_kept_nowhere() {
    for store in ["--store warc", "-o out --robots ignore"] {
        let (site, sandbox) = (site(), Sandbox::new());
        let flags = format!("--rate 0 --markdown --field head=h1 --purpose ai-train {store}");
        sandbox.run(&format!("crawl {} {flags}", site.url("/")), 0).says("6 URLs were opted out");
        assert_eq!(opted_out(&sandbox, &site), REFUSED);
        assert!(holds(&sandbox, "Open") && !holds(&sandbox, "Secret"));
        assert_eq!(
            ["/robots.txt", TDMREP, "/by-robots"].map(|it| times_asked(&site, it)),
            [1, 1, 0]
        );

        let record = &sandbox.records()[&site.url("/by-robots")];
        assert_eq!(record["error"], "robots.txt refuses ai-train");
        assert_eq!(record["usage"], json!({"ai-train": false}));
    }
}

#[test]
fn each_purpose_has_its_own_refusals() {
    let site = site();
    let urls = REFUSED.map(|path| site.url(path)).join(" ");
    for (purpose, expected) in [
        ("ai-train", &REFUSED[..]),
        ("ai-input", &["/by-tdmrep", "/large", "/meta"]),
        ("search", &[]),
    ] {
        let sandbox = Sandbox::new();
        sandbox.run(&format!("get {urls} --rate 0 --store none --purpose {purpose}"), 0);
        assert_eq!(opted_out(&sandbox, &site), expected, "{purpose}");
    }
}

#[test]
fn without_a_purpose_records_say_what_was_heard_and_nothing_more_is_asked() {
    let (site, sandbox) = (site(), Sandbox::new());
    sandbox.run(&format!("get {} {} --store none", site.url("/signal"), site.url("/by-robots")), 0);
    assert_eq!(site.all_hits().len(), 2);
    assert_eq!(sandbox.records()[&site.url("/by-robots")].get("usage"), None);

    sandbox.run(&format!("crawl {} --rate 0 --store none", site.url("/")), 0);
    assert_eq!(times_asked(&site, TDMREP), 0);
    let usage = |(url, record): (String, Value)| {
        assert_eq!(record["outcome"], "fetched");
        Some((url.replace(&site.url(""), ""), record.get("usage")?.clone()))
    };
    let usages: BTreeMap<_, _> = sandbox.records().into_iter().filter_map(usage).collect();
    let expected = json!({
        "/by-robots": {"ai-train": false},
        "/by-tdmrep/lifted": {"ai-train": true, "ai-input": true},
        "/large": {"ai-train": false, "ai-input": false},
        "/meta": {"ai-train": false, "ai-input": false, "ai-images": false},
        "/signal": {"ai-train": false, "search": true},
        "/usage": {"ai-train": false},
    });
    assert_eq!(json!(usages), expected);
}

#[test]
fn try_shows_a_refusal_and_none_of_the_page() {
    let (site, sandbox) = (site(), Sandbox::new());
    for path in ["/by-robots", "/by-tdmrep"] {
        let line = format!("try {} --markdown --purpose ai-train", site.url(path));
        let shown = sandbox.spawn(&line).wait().stdout;
        assert!(shown.contains("opted_out") && !shown.contains("Secret"), "{shown}");
    }
}

#[test]
fn not_even_a_field_of_a_header_is_kept() {
    let site = site();
    for method in ["GET", "HEAD"] {
        let sandbox = Sandbox::new();
        let flags = format!("--store none --method {method} --field type=header:content-type");
        sandbox.run(&format!("get {} {flags} --purpose ai-train", site.url("/signal")), 0);
        assert_eq!(opted_out(&sandbox, &site), ["/signal"]);
    }
}

#[test]
fn a_crawl_passes_through_refused_pages_and_leaves_their_images() {
    let site = Site::bare(|hit| match hit.path.as_str() {
        "/robots.txt" => Reply::text("User-agent: *\nContent-Usage: /$ train-ai=n"),
        "/" => Reply::links(["/1"]),
        "/1" | "/2" | "/3" => {
            Reply::links([format!("/{}", hit.number() + 1)]).with("Content-Usage", "train-ai=n")
        }
        "/4" => Reply::html("<meta name=robots content=noimageai><img src=a><a href=b>b</a>"),
        "/b" => Reply::html("<img src=c><img src=d>"),
        "/a" | "/c" => Reply::ok("image/png", hit.path.clone()),
        "/d" => Reply::ok("image/png", "d").with("X-Robots-Tag", "noimageai"),
        _ => Reply::status(404),
    });
    let sandbox = Sandbox::new();
    sandbox.run(&format!("crawl {} --rate 0 --assets --purpose ai-train", site.url("/")), 0);
    assert_eq!(opted_out(&sandbox, &site), ["/", "/1", "/2", "/3", "/a", "/d"]);
    assert_eq!(sandbox.status()["counts"]["fetched"], 3);
}

#[test]
fn nothing_is_kept_of_a_site_whose_word_cannot_be_read() {
    let endless = format!("[{}", r#"{"location": "/x", "tdm-reservation": 1},"#.repeat(20_000));
    for broken in ["/robots.txt", TDMREP, "too long"] {
        let endless = endless.clone();
        let site = Site::bare(move |hit| match hit.path.as_str() {
            path if path == broken => Reply::status(501),
            TDMREP => Reply::text(endless.clone()),
            _ => Reply::html("Secret"),
        });
        let sandbox = Sandbox::new();
        sandbox.run(&format!("get {} --purpose search", site.url("/a")), 1);
        assert_eq!(sandbox.records()[&site.url("/a")]["reason"], "robots_unavailable");
        assert_eq!(times_asked(&site, "/a"), 0);
    }
}

#[test]
fn a_page_too_large_to_scrape_is_judged_by_its_head() {
    let site = Site::new(|hit| match hit.path.as_str() {
        TDMREP => Reply::status(404),
        _ => Reply::html(format!("<meta name=robots content=noai>{}", " ".repeat(51 << 20))),
    });
    let sandbox = Sandbox::new();
    sandbox.run(&format!("get {} -o out --purpose ai-input", site.url("/a")), 0);
    assert_eq!(opted_out(&sandbox, &site), ["/a"]);
}

#[test]
fn an_unmodified_page_is_not_copied_once_its_owner_has_opted_out() {
    let later = Arc::new(AtomicBool::new(false));
    let is_later = later.clone();
    let site = Site::bare(move |hit| {
        let is_later = is_later.load(SeqCst);
        let page = |body| match hit.header("if-none-match") {
            Some(_) => Reply::status(304),
            None => Reply::html(body).with("ETag", "1"),
        };
        match hit.path.as_str() {
            "/robots.txt" if is_later => Reply::text("User-agent: *\nContent-Usage: /a bots=n"),
            TDMREP if is_later => Reply::text(r#"[{"location": "/b", "tdm-reservation": 1}]"#),
            "/robots.txt" | TDMREP => Reply::status(404),
            "/c" if is_later => page("Secret").with("Content-Signal", "ai-train=no"),
            "/d" => page("<meta name=robots content=noimageai>Open"),
            _ => page("Secret"),
        }
    });
    let sandbox = Sandbox::new();
    let urls = ["/a", "/b", "/c", "/d"].map(|path| site.url(path)).join(" ");
    let get = format!("get {urls} --store warc --rate 0 --purpose ai-train --name n --since n");
    sandbox.run(&get, 0);
    assert!(holds(&sandbox, "Secret"));
    later.store(true, SeqCst);
    sandbox.run(&get, 0).says("could not be compared: the site's opt-out");
    sandbox.run("delete n~1", 0);

    assert_eq!(opted_out(&sandbox, &site), ["/a", "/b", "/c"]);
    assert!(holds(&sandbox, "Open") && !holds(&sandbox, "Secret"));
    let kept = &sandbox.records()[&site.url("/d")];
    assert_eq!([&kept["status"], &kept["usage"]], [&json!(304), &json!({"ai-images": false})]);
}

#[test]
fn a_file_that_an_earlier_get_left_is_not_taken_on_trust() {
    let (site, sandbox) = (site(), Sandbox::new());
    let get = format!("get {} -o out --filename {{name}}.html", site.url("/meta"));
    sandbox.run(&get, 0);
    sandbox.run(&format!("{get} --purpose ai-train"), 0);
    assert_eq!(opted_out(&sandbox, &site), ["/meta"]);
}
