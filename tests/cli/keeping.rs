//! `--keep`.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use crate::support::{Reply, Sandbox, Site, json_lines};

/// The paths of the rows that the command prints, sorted.
fn paths(sandbox: &Sandbox, site: &Site, command: &str) -> Vec<String> {
    let rows = json_lines(&sandbox.run(command, 0).stdout);
    let mut paths: Vec<String> =
        rows.iter().map(|row| row["url"].as_str().unwrap().replace(&site.url(""), "")).collect();
    paths.sort();
    paths
}

#[test]
fn all_is_crawled_and_only_what_matches_is_stored_and_scraped() {
    let site = Site::new(|hit| match hit.path.as_str() {
        "/" => {
            Reply::html("<h1>Home</h1><a href=/pens>x</a><a href=/twin>x</a><a href=/video>x</a>")
        }
        "/pens" => Reply::html("<h1>Pens</h1><a href=/product/1>x</a><a href=/short>x</a>"),
        "/twin" | "/product/1" => Reply::html("<h1>Pen</h1>"),
        "/short" => Reply::redirect("/product/2"),
        // It never ends, so the job could not if it read it.
        "/video" => Reply::ok("video/mp4", "")
            .streaming(|socket| io::copy(&mut io::repeat(0), socket).map(drop)),
        _ => Reply::html("<h1>Ink</h1>"),
    });
    let sandbox = Sandbox::new();
    let crawl =
        format!("crawl {} --rate 0 --keep /product/ --field name=h1 --markdown", site.url("/"));
    sandbox.run(&crawl, 0).says("4 URLs were only searched for links");
    assert_eq!((sandbox.records().len(), &sandbox.status()["counts"]["not_kept"]), (6, &4.into()));
    let home = &sandbox.records()[&site.url("/")];
    assert_eq!(
        (&home["not_kept"], home.get("warc"), home.get("markdown")),
        (&true.into(), None, None)
    );
    for command in ["results --items", "results --unique"] {
        assert_eq!(paths(&sandbox, &site, command), ["/product/1", "/short"], "{command}");
    }
    assert_eq!(sandbox.records()[&site.url("/product/1")].get("duplicate_of"), None);

    assert_eq!(sandbox.run(&format!("cat {}", site.url("/product/2")), 0).stdout, "<h1>Ink</h1>");
    sandbox.run(&format!("cat {}", site.url("/pens")), 1).says("--keep");
    for format in ["files", "markdown", "warc"] {
        sandbox.run(&format!("export --format {format} -o {format}"), 0).says("Exported 2 ");
    }
    sandbox.run(&format!("{crawl} -o site"), 0);
    assert_eq!(sandbox.files("site").len(), 2);
}

#[test]
fn a_url_that_matches_is_kept_though_it_leads_to_a_page_that_was_not() {
    let site = Site::new(|hit| match hit.path.as_str() {
        "/" => Reply::links(["/blob"]),
        "/blob" => Reply::links(["/manual.pdf"]),
        _ => Reply::redirect("/blob"),
    });
    let sandbox = Sandbox::new();
    sandbox.run(&format!("crawl {} --rate 0 --keep pdf$", site.url("/")), 0);
    assert!(sandbox.run(&format!("cat {}", site.url("/manual.pdf")), 0).stdout.contains("<a "));
}

#[test]
fn a_pattern_that_is_wrong_or_matches_nothing_is_named() {
    let (site, sandbox) = (Site::tree(3), Sandbox::new());
    let start = site.url("/0");
    sandbox.run(&format!("crawl {start} --keep ("), 2).says("regular expression");
    sandbox.run(&format!("get {start} --keep a"), 2).says("use crawl");
    let output = sandbox.run(&format!("crawl {start} --rate 0 --keep /nothing"), 0);
    assert!(!output.says("No URL matched").says("See --keep").stderr.contains("bodies "));
}

#[test]
fn only_the_pages_that_are_kept_are_watched() {
    let day = Arc::new(AtomicUsize::new(0));
    let today = day.clone();
    let site = Site::new(move |hit| {
        let day = today.load(Ordering::SeqCst);
        match (hit.path.as_str(), day) {
            ("/", _) => Reply::links(["/pens", "/sale", &format!("/news/{day}")]),
            ("/sale", 1..) => Reply::status(404),
            ("/product/2", _) => Reply::text(format!("{day}")),
            _ if hit.header("if-none-match").is_some() => Reply::status(304),
            _ => Reply::links(["/product/1", "/product/2"]).with("ETag", "\"1\""),
        }
    });
    let sandbox = Sandbox::new();
    for flags in ["", "--since shop", "", "--since shop --keep /pens"] {
        let start = site.url("/");
        sandbox.run(&format!("crawl {start} --rate 0 --name shop --keep /product/ {flags}"), 0);
        if day.fetch_add(1, Ordering::SeqCst) > 0 {
            assert_eq!(paths(&sandbox, &site, "diff shop~1 shop"), ["/product/2"], "{flags}");
        }
        let has_body = |path| sandbox.records()[&site.url(path)].get("warc").is_some();
        assert_eq!([has_body("/product/1"), has_body("/pens")], [true, flags.ends_with("pens")]);
    }
    assert_eq!(site.hits().iter().filter(|hit| hit.header("if-none-match").is_some()).count(), 3);
}
