//! `--check-links`, and selectors that match nothing.

use serde_json::json;

use crate::support::{Reply, Sandbox, Site};

#[test]
fn links_that_leave_the_scope_are_tested_once_and_not_followed() {
    let other = Site::new(|hit| match hit.path.as_str() {
        "/dead" => Reply::status(404),
        "/endless" => Reply::text("")
            .streaming(|socket| std::io::copy(&mut std::io::repeat(0), socket).map(drop)),
        _ => Reply::links(["/beyond"]),
    });
    let outside = ["/alive", "/dead", "/endless", "/ignored"].map(|path| other.url(path));
    let site = Site::new(move |hit| match hit.path.as_str() {
        "/docs/" => Reply::links(outside.iter().map(String::as_str).chain(["page", "/blog"])),
        "/docs/page" => Reply::html(format!("<img src=logo.png><a href={}>.</a>", outside[0])),
        _ => Reply::links(["/beyond"]),
    });
    let sandbox = Sandbox::new();
    sandbox
        .run(&format!("crawl {} --check-links --exclude ignored --rate 0", site.url("/docs/")), 0);

    assert_eq!(other.paths(), ["/alive", "/dead", "/endless"]);
    assert_eq!(site.paths(), ["/blog", "/docs/", "/docs/logo.png", "/docs/page"]);
    let records = sandbox.records();
    for url in [other.url("/alive"), other.url("/endless"), site.url("/docs/logo.png")] {
        let record = &records[&url];
        assert_eq!(
            [&record["outcome"], &record["checked"], &record["warc"]],
            [&json!("fetched"), &json!(true), &json!(null)]
        );
    }
    assert_eq!(records[&other.url("/dead")]["status"], 404);
}

#[test]
fn a_link_into_another_start_urls_scope_is_followed() {
    let second = Site::new(|hit| match hit.path.as_str() {
        "/orphan" => Reply::links(["/beyond"]),
        _ => Reply::html(""),
    });
    let orphan = second.url("/orphan");
    let first = Site::new(move |_| Reply::links([&orphan]));
    let command = format!("crawl {} {} --check-links --rate 0", first.url("/"), second.url("/"));
    Sandbox::new().run(&command, 0);
    assert_eq!(second.paths(), ["/", "/beyond", "/orphan"]);
}

#[test]
fn the_summary_names_the_selectors_that_matched_on_no_page() {
    let site = Site::new(|hit| match hit.path.as_str() {
        "/" => Reply::html("<a class=item href=/1>.</a>"),
        _ => Reply::html("<h1>One</h1>"),
    });
    let sandbox = Sandbox::new();
    let selectors =
        "--follow .item --next .more --field name=h1 --field price=.price --field tags[]=.tag";
    let output = sandbox.run(&format!("crawl {} {selectors}", site.url("/")), 0);
    output.says("matched nothing: --next, --field price, --field tags.");
    assert_eq!(sandbox.status()["unmatched"], json!(["--next", "--field price", "--field tags"]));
}
