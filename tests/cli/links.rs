//! `links`.

use std::process::Stdio;

use serde_json::json;

use crate::support::{Process, Reply, Sandbox, Site, json_lines};

#[test]
fn offsite_links_are_distinct_counted_and_pipe_into_get() {
    let results = Site::new(|hit| Reply::text(hit.path.clone()));
    let base = results.url("");
    let engine = Site::new(move |hit| {
        let own = format!("{base}/{}", hit.number());
        let shared = [format!("{base}/all?a=1&b=2"), format!("{base}/all?b=2&a=1&utm_source=s")];
        Reply::links(["/help".to_owned(), own].into_iter().chain(shared))
    });
    let sandbox = Sandbox::new();
    sandbox.write("searches", crate::list(&engine, 3));
    sandbox.run("get -i searches --store none --rate 0 --per-host 1 --name search", 0);

    let found = json_lines(&sandbox.run("links --offsite --format jsonl", 0).stdout);
    let expected = [("/0", 1, "/0"), ("/all?a=1&b=2", 3, "/0"), ("/1", 1, "/1"), ("/2", 1, "/2")];
    let link = |(path, count, page)| json!({"url": results.url(path), "count": count, "first_page": engine.url(page)});
    assert_eq!(found, expected.map(link));
    let all = sandbox.run("links", 0).stdout;
    assert_eq!((all.lines().count(), all.lines().next()), (5, Some(&*engine.url("/help"))));

    let mut links =
        sandbox.command("links search --offsite").stdout(Stdio::piped()).spawn().unwrap();
    let mut get = sandbox.command("get -i - --rate 0 --store none");
    Process::start(get.stdin(links.stdout.take().unwrap())).exits(0);
    assert!(links.wait().unwrap().success());
    assert_eq!(results.paths(), ["/0", "/1", "/2", "/all?a=1&b=2"]);
}

#[test]
fn a_pages_site_is_where_its_redirects_ended_with_all_its_subdomains() {
    // The site answers as a proxy, so that its pages can have real names.
    let web = Site::new(|hit| match hit.path.as_str() {
        "http://old.former.test/" => Reply::redirect("http://www.present.test/"),
        _ => Reply::links(["/a", "http://shop.present.test/", "http://old.former.test/b"]),
    });
    let sandbox = Sandbox::new();
    sandbox.run(&format!("get http://old.former.test/ --store none --proxy {}", web.url("")), 0);
    assert_eq!(sandbox.run("links --offsite", 0).stdout, "http://old.former.test/b\n");
}

#[test]
fn assets_and_guessed_sitemaps_are_no_links_and_a_retry_counts_each_page_once() {
    let site = Site::new(|hit| match (hit.path.as_str(), hit.nth) {
        ("/", _) => Reply::html("<img src=/logo><a href=/late>x</a><a href=/end>x</a>"),
        ("/late", 1) => Reply::status(500),
        ("/late", _) => Reply::links(["/end"]),
        _ => Reply::status(404),
    });
    let sandbox = Sandbox::new();
    sandbox.run(&format!("crawl {} --assets --sitemaps --retries 0 --rate 0", site.url("/")), 0);
    sandbox.run("retry", 0);
    sandbox.run("links -o links.csv", 0);
    let [home, late, end] = ["/", "/late", "/end"].map(|path| site.url(path));
    assert_eq!(
        std::fs::read_to_string(sandbox.path("links.csv")).unwrap(),
        format!("\u{feff}url,count,first_page\r\n{late},1,{home}\r\n{end},2,{home}\r\n")
    );
}

#[test]
fn a_get_that_stores_its_pages_has_the_same_links_and_says_which_pages_are_gone() {
    let site = Site::new(|hit| match hit.path.as_str() {
        "/0" => Reply::redirect("/deep/0"),
        _ => Reply::links(["next", "/help", "http://other.test/#top"]).with("refresh", "9; /later"),
    });
    let sandbox = Sandbox::new();
    sandbox.write("pages", crate::list(&site, 3));
    let [unstored, packed, filed] = ["--store none", "--store warc", "-o pages.d"].map(|store| {
        sandbox.run(&format!("get -i pages --rate 0 {store}"), 0);
        sandbox.run("links --format jsonl", 0).stdout
    });
    assert!(unstored.contains("/deep/next") && unstored.lines().count() == 5, "{unstored}");
    assert_eq!([&packed, &filed], [&unstored; 2]);

    std::fs::remove_file(sandbox.path("pages.d/0")).unwrap();
    let partial = sandbox.run("links", 1);
    assert!(partial.stdout.contains("/help") && !partial.stdout.contains("/deep/next"));
    assert!(partial.stderr.contains("The links of 1 page are missing"), "{}", partial.stderr);
}

#[test]
fn two_gets_differ_in_the_same_way_wherever_their_files_have_gone() {
    let (site, sandbox) = (Site::new(|_| Reply::links(["/1"])), Sandbox::new());
    sandbox.run(&format!("get {} {} -o old --name old", site.url("/0"), site.url("/1")), 0);
    sandbox.run(&format!("get {} -o new --name new", site.url("/0")), 0);
    let gone = [json!({"url": site.url("/1"), "change": "gone"})];
    assert_eq!(json_lines(&sandbox.run("diff old new", 0).stdout), gone);
    std::fs::remove_dir_all(sandbox.path("new")).unwrap();
    assert_eq!(json_lines(&sandbox.run("diff old new", 0).stdout), gone);
}
