//! `broken`, as a gate in CI.

use serde_json::{Value, json};

use crate::support::{Reply, Sandbox, Site, json_lines};
use crate::tables::{python, run_example};

/// The URL, status and pages of each broken link.
fn found(stdout: &str) -> Vec<Value> {
    json_lines(stdout)
        .iter()
        .map(|link| json!([link["url"], link["status"], link["pages"]]))
        .collect()
}

#[test]
#[ignore = "needs a Python with duckdb and pyarrow"]
fn each_broken_link_comes_with_every_page_that_holds_it() {
    let other = Site::new(|hit| Reply::status(if hit.path == "/fine" { 200 } else { 410 }));
    let (fine, gone) = (other.url("/fine"), other.url("/gone"));
    let site = Site::new(move |hit| match hit.path.as_str() {
        "/" => Reply::links(["/a", "/b", "/missing?x=1&y=2", &fine]),
        "/a" => Reply::links(["/missing?y=2&x=1#top", "/missing?x=1&y=2", &gone]),
        "/b" => Reply::html(format!("<img src=/logo.png><a href={gone}>x</a>")),
        _ => Reply::status(404),
    });
    let sandbox = Sandbox::new();
    run_example(&sandbox, "check-links.toml", &site);

    let [home, a, b] = ["/", "/a", "/b"].map(|path| site.url(path));
    let mut expected = vec![
        json!([site.url("/logo.png"), 404, [b]]),
        json!([site.url("/missing?x=1&y=2"), 404, [home, a]]),
        json!([other.url("/gone"), 410, [a, b]]),
    ];
    expected.sort_by_key(|link| link[0].to_string());
    assert_eq!(found(&sandbox.run("broken", 1).says("3 broken links").stdout), expected);
    assert_eq!(sandbox.run("broken --format table", 1).stdout.lines().count(), 1 + 5);

    let (_, closed) = std::io::pipe().map(|(reader, writer)| (drop(reader), writer)).unwrap();
    assert_eq!(sandbox.command("broken").stdout(closed).output().unwrap().status.code(), Some(1));

    sandbox.run("broken -o broken.parquet", 1);
    let query = "duckdb.sql('select url, status, pages from \"broken.parquet\"').fetchall()";
    let read = python(&sandbox, query);
    assert_eq!(read, json!(expected));
}

#[test]
fn a_host_that_only_limited_our_rate_is_not_broken() {
    let limited = Site::new(|hit| Reply::status(hit.number() as u16));
    let busy = Site::new(|_| Reply::status(503).with("Retry-After", 24 * 3600));
    let sandbox = Sandbox::new();
    let urls = [limited.url("/429"), limited.url("/999"), busy.url("/asked"), busy.url("/unasked")];
    sandbox.run(&format!("get {} --store none --retries 0 --per-host 1", urls.join(" ")), 1);
    assert_eq!(busy.paths(), ["/asked"]);
    assert_eq!(sandbox.run("broken", 0).says("4 URLs could not be judged").stdout, "");
}

#[test]
fn a_url_that_was_given_is_broken_with_no_page_and_one_that_was_guessed_or_skipped_is_not() {
    let site = Site::bare(|hit| match hit.path.as_str() {
        "/robots.txt" => Reply::text("User-agent: *\nDisallow: /private"),
        "/" => Reply::links(["/private", "/large"]),
        "/large" => Reply::text("x".repeat(2000)),
        _ => Reply::status(404),
    });
    let sandbox = Sandbox::new();
    let mute = Site::new(|_| Reply::raw(""));
    let start = format!("{} {}", site.url("/"), mute.url("/"));
    sandbox.run(&format!("crawl {start} --sitemaps --max-size 1000 --retries 0 --rate 0"), 1);
    assert!(site.paths().contains(&"/sitemap.xml".to_owned()));
    let output = sandbox.run("broken", 1).says("1 URL could not be judged").says("--check-links");
    assert_eq!(found(&output.stdout), [json!([mute.url("/"), null, []])]);
    assert_eq!(json_lines(&output.stdout)[0]["reason"], "network");
}

#[test]
fn a_link_that_a_retry_mended_is_no_longer_broken() {
    let site = Site::new(|hit| match (hit.path.as_str(), hit.nth) {
        ("/", _) => Reply::links(["/flaky"]),
        (_, 1) => Reply::status(500),
        _ => Reply::text("back"),
    });
    let sandbox = Sandbox::new();
    sandbox.run(&format!("crawl {} --retries 0 --rate 0", site.url("/")), 0);
    let stdout = sandbox.run("broken", 1).stdout;
    assert_eq!(found(&stdout), [json!([site.url("/flaky"), 500, [site.url("/")]])]);
    sandbox.run("retry", 0);
    assert_eq!(sandbox.run("broken", 0).stdout, "");
}

#[test]
fn the_gate_does_not_pass_a_job_that_has_not_run_its_course() {
    let site = Site::tree(2);
    let sandbox = Sandbox::new();
    sandbox.run(&format!("crawl {} --name cut --detach", site.url("/0")), 0);
    sandbox.run("broken", 2).says("has not ended");
    sandbox.run("cancel cut", 0);
    sandbox.run("work --idle-exit 0", 0);
    sandbox.run("broken", 2);
}

#[test]
fn the_gate_says_what_it_was_not_allowed_to_test() {
    let closed = Site::bare(|_| Reply::text("User-agent: *\nDisallow: /"));
    let preview = Site::new(|_| Reply::links(["/missing"]).with("X-Robots-Tag", "none"));
    for (site, code, text) in [(closed, 2, "No page was read"), (preview, 0, "Not tested: 1 link")]
    {
        let sandbox = Sandbox::new();
        sandbox.run(&format!("crawl {} --check-links", site.url("/")), 0);
        sandbox.run("broken", code).says(text);
    }
}
