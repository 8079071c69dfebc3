//! `--render=auto`, on real builds of React, Vue and docsify apps.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::render::{Desk, PATIENT, script};
use crate::support::{Reply, Sandbox, Site};

const TEXT: &str = "Enough words to show that this page has a content of its own.";

/// Its pages are /0 to /4, or routes of those names.
fn app(name: &str) -> Site {
    let folder = std::env::var("HONEYBEE_TEST_APPS").expect("tests/apps/build prints it");
    let bundle = std::fs::read(format!("{folder}/{name}.js")).unwrap();
    Site::new(move |hit| {
        let links = |page: usize| (2 * page + 1..5).take(2).map(|child| format!("/{child}"));
        match hit.path.as_str() {
            "/app.js" => {
                Reply::ok("text/javascript", bundle.clone()).with("Cache-Control", "max-age=3600")
            }
            path if path.starts_with("/api/") => {
                let (title, links) = (format!("Page {}", hit.number()), links(hit.number()));
                let page = json!({"title": title, "text": TEXT, "links": Vec::from_iter(links)});
                Reply::ok("application/json", page.to_string())
            }
            path if path.ends_with(".md") => {
                let page = path[1..2].parse().unwrap_or(0);
                let links = String::from_iter(links(page).map(|link| format!("[on]({link}) ")));
                Reply::text(format!("# Page {page}\n\n{TEXT}\n\n{links}"))
            }
            _ => Reply::html("<!doctype html><div id=app></div><script src=/app.js></script>"),
        }
    })
}

fn crawls_whole(name: &str, start: &str, flags: &str) {
    let (site, desk) = (app(name), Desk::new());
    let crawl = format!("crawl '{}' --field 'head=main h1' --rate 0 {PATIENT}", site.url(start));
    let output = desk.spawn(&format!("{crawl} --render=auto {flags}")).exits(0);
    let records = desk.0.records();
    let heads = records.values().map(|it| it["fields"]["head"].as_str().unwrap().to_owned());
    let expected = BTreeSet::from_iter((0..5).map(|page| format!("Page {page}")));
    assert_eq!(BTreeSet::from_iter(heads), expected);
    assert!(records.values().all(|record| record["rendered"] == true));
    output.says(&format!("{} rendered", records.len()));
    assert_eq!(site.paths().iter().filter(|path| *path == "/app.js").count(), 1);
}

#[test]
#[ignore = "needs Chromium and tests/apps/build"]
fn a_react_app_is_crawled_whole() {
    crawls_whole("react", "/0", "--scope host");
}

#[test]
#[ignore = "needs Chromium and tests/apps/build"]
fn a_vue_apps_routes_are_pages() {
    crawls_whole("vue", "/#!/0", "");
}

#[test]
#[ignore = "needs Chromium and tests/apps/build"]
fn a_docsify_manual_is_crawled_whole() {
    crawls_whole("docsify", "/", "");
}

#[test]
#[ignore = "needs tests/apps/build"]
fn without_the_flag_a_shell_is_pointed_out() {
    let (site, sandbox) = (app("react"), Sandbox::new());
    sandbox.run(&format!("try {}", site.url("/0")), 0).says("--render");
    sandbox.run(&format!("crawl {}", site.url("/0")), 0).says("--render");
    assert_eq!(sandbox.records()[&site.url("/0")]["shell"], true);
    let route = sandbox.run(&format!("crawl '{}'", site.url("/#/setup")), 0);
    route.says("--render");
}

#[test]
#[ignore = "needs Chromium"]
fn only_the_page_whose_selector_needs_scripts_is_rendered() {
    let site = Site::new(|hit| match hit.path.as_str() {
        "/plain" => Reply::html(format!("<p>{TEXT}<b>1</b><script>track()</script>")),
        _ => script(&format!("document.write('<b>' + 2 + '</b>')</script><p>{TEXT}<script>")),
    });
    let (desk, urls) = (Desk::new(), ["/late", "/plain"].map(|path| site.url(path)));
    desk.spawn(&format!("get {} --render=auto --field n=b {PATIENT}", urls.join(" "))).exits(0);
    let found = |it: Value| json!([it["fields"]["n"], it["rendered"]]);
    let found = Vec::from_iter(desk.0.records().into_values().map(found));
    assert_eq!(found, [json!(["2", true]), json!(["1", null])]);
}

#[test]
#[ignore = "needs Chromium and the PostgreSQL manual"]
fn a_plain_manual_needs_no_browser() {
    let folder = std::env::var("HONEYBEE_TEST_MANUAL").unwrap();
    let site = Site::new(move |hit| {
        std::fs::read(format!("{folder}{}", hit.path)).map_or(Reply::status(404), Reply::html)
    });
    let desk = Desk::new();
    let start = site.url("/index.html");
    desk.spawn(&format!("crawl {start} --render=auto --rate 0 --store none")).exits(0);
    let records = desk.0.records();
    assert!(records.len() > 1000 && records.values().all(|it| it.get("rendered").is_none()));
}
