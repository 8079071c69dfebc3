//! A crawl fetches a page once, however many URLs lead to it.

use crate::support::{Reply, Sandbox, Site};

fn requests_for(site: &Site, path: &str) -> usize {
    site.paths().iter().filter(|other| *other == path).count()
}

#[test]
fn many_redirects_to_one_page_fetch_it_once_and_each_has_its_record() {
    for (status, outcome) in [(200, "fetched"), (403, "failed")] {
        let site = Site::new(move |hit| match hit.path.as_str() {
            "/" => Reply::links((0..200).map(|page| format!("/{page}"))),
            "/login" if status == 200 => Reply::html("<title>Log in</title>"),
            "/login" => Reply::status(status),
            _ => Reply::redirect("/login"),
        });
        let sandbox = Sandbox::new();
        // At this rate the links take several steps.
        sandbox.run(&format!("crawl {} --rate 80", site.url("/")), 0);
        assert_eq!(requests_for(&site, "/login"), 1);
        let records = sandbox.records();
        for page in 0..200 {
            let record = &records[&site.url(format!("/{page}"))];
            assert_eq!(record["final_url"], site.url("/login"));
            assert_eq!((&record["status"], &record["outcome"]), (&status.into(), &outcome.into()));
        }
    }
}

/// `--depth` keeps each page's links for a later step.
#[test]
fn a_folder_with_and_without_its_slash_is_one_page_in_any_order() {
    let orders: [(&[&str], &[&str]); 3] = [
        (&["/docs", "/docs/"], &[]),
        (&["/docs", "/later"], &["/docs/"]),
        (&["/docs/", "/later"], &["/docs"]),
    ];
    for (first, later) in orders {
        let site = Site::new(move |hit| match hit.path.as_str() {
            "/" => Reply::links(first),
            "/later" => Reply::links(later),
            "/docs" => Reply::redirect("/docs/"),
            _ => Reply::html("<h1>Manual</h1>"),
        });
        let sandbox = Sandbox::new();
        sandbox.run(&format!("crawl {} --rate 0 --depth 5 --field h=h1 -o out", site.url("/")), 0);
        assert_eq!(requests_for(&site, "/docs/"), 1, "{first:?}");
        let files = sandbox.files("out");
        assert_eq!(files.values().filter(|body| body.starts_with(b"<h1>")).count(), 1);
        assert_eq!(sandbox.run("results --items", 0).stdout.lines().count(), 1);
        for path in ["/docs", "/docs/"] {
            assert_eq!(
                sandbox.run(&format!("cat {}", site.url(path)), 0).stdout,
                "<h1>Manual</h1>"
            );
        }
    }
}

#[test]
fn an_archive_has_such_a_page_once_and_a_later_run_finds_no_change() {
    let site = Site::new(|hit| match hit.path.as_str() {
        "/" => Reply::links(["/a", "/b", "/page"]),
        "/page" if hit.header("if-none-match").is_some() => Reply::status(304),
        "/page" => Reply::html("<h1>Only once</h1><a href=/end>.</a>").with("ETag", "\"1\""),
        "/end" => Reply::text("end"),
        _ => Reply::redirect("/page"),
    });
    let (sandbox, crawl) = (Sandbox::new(), format!("crawl {} --rate 0 --name n", site.url("/")));
    sandbox.run(&crawl, 0);
    sandbox.run("export --format warc -o site.warc", 0);
    let archive = std::fs::read_to_string(sandbox.path("site.warc")).unwrap();
    assert_eq!(archive.matches("Only once").count(), 1);
    assert_eq!(archive.matches("HTTP/1.1 302").count(), 2);

    sandbox.run(&format!("{crawl} --since n"), 0);
    assert_eq!(sandbox.status()["counts"]["unchanged"], 5);
}

#[test]
fn retry_asks_again_for_a_page_that_refused_its_redirects() {
    let site = Site::new(|hit| match hit.path.as_str() {
        "/" => Reply::links(["/a", "/b"]),
        "/page" if hit.nth == 1 => Reply::status(403),
        "/page" => Reply::text("now"),
        _ => Reply::redirect("/page"),
    });
    let sandbox = Sandbox::new();
    sandbox.run(&format!("crawl {} --rate 0", site.url("/")), 0);
    assert_eq!(sandbox.status()["counts"]["failed"], 2);
    sandbox.run("retry", 0);
    assert_eq!(sandbox.status()["counts"]["fetched"], 3);
}

#[test]
fn start_urls_with_different_passwords_do_not_share_a_page() {
    let site = Site::new(|hit| match hit.path.as_str() {
        "/me" => Reply::html(format!("<title>{}</title>", hit.header("authorization").unwrap())),
        _ => Reply::redirect("/me"),
    });
    let (sandbox, host) = (Sandbox::new(), site.host());
    sandbox.run(&format!("crawl http://a:1@{host}/a http://b:2@{host}/b --rate 0"), 0);
    let records = sandbox.records();
    assert_eq!(records[&site.url("/a")]["title"], "Basic YTox");
    assert_eq!(records[&site.url("/b")]["title"], "Basic Yjoy");
}
