//! URLs that `--var` generates.

use std::time::Duration;

use serde_json::{Value, json};

use crate::api::Server;
use crate::support::{Process, Reply, Sandbox, Site};

fn echo() -> Site {
    Site::new(|hit| Reply::text(hit.path.clone()))
}

/// The path and `meta` of each URL that the newest job was given, in the order of `seq`.
fn given(sandbox: &Sandbox, site: &Site) -> Value {
    let mut records: Vec<_> = sandbox.records().into_iter().collect();
    records.retain(|(_, record)| record["seq"].is_u64());
    records.sort_by_key(|(_, record)| record["seq"].as_u64());
    let path = |url: &str| url.replace(&site.url(""), "");
    records.iter().map(|(url, record)| json!([path(url), record["meta"]])).collect()
}

#[test]
fn every_combination_is_fetched_and_its_values_name_the_file() {
    let (site, sandbox) = (echo(), Sandbox::new());
    sandbox.write("words", b"caf\xe9 & tea\r\n\r\n../up\r\n");
    let url = site.url("/{q}?p={p}");
    sandbox.run(
        &format!(
            "get {url} --var p=10..0:10 --var q=@words -o out --filename {{q}}/{{p}}.txt --rate 0"
        ),
        0,
    );
    assert_eq!(
        given(&sandbox, &site),
        json!([
            ["/caf%C3%A9%20%26%20tea?p=10", {"q": "café & tea", "p": 10}],
            ["/caf%C3%A9%20%26%20tea?p=0", {"q": "café & tea", "p": 0}],
            ["/..%2Fup?p=10", {"q": "../up", "p": 10}],
            ["/..%2Fup?p=0", {"q": "../up", "p": 0}],
        ])
    );
    let files = sandbox.files("out");
    assert_eq!((files.len(), site.hits().len()), (4, 4));
    assert_eq!(files["café & tea/10.txt"], b"/caf%C3%A9%20%26%20tea?p=10");
}

#[test]
fn a_crawl_starts_from_each_combination_at_one_request_a_second() {
    let site = Site::new(|_| Reply::links(["more"]));
    let sandbox = Sandbox::new();
    sandbox.write("values", "a\nb\n");
    let mut crawl = sandbox.command(&format!("crawl {} --var x=@-", site.url("/{x}/")));
    Process::start(crawl.stdin(std::fs::File::open(sandbox.path("values")).unwrap())).exits(0);
    let paths = ["/a/", "/a/more", "/b/", "/b/more"].map(|path| site.url(path));
    assert_eq!(sandbox.records().into_keys().collect::<Vec<_>>(), paths);
    // A page's request may arrive late, but none starts before that for robots.txt has arrived.
    let hits = site.all_hits();
    assert!(hits[4].at - hits[0].at >= Duration::from_secs(3));
}

#[test]
fn a_job_file_has_a_list_or_a_table_and_its_value_files_beside_it() {
    let (site, sandbox) = (echo(), Sandbox::new());
    sandbox.write("jobs/words", "a,b\n@c\n");
    for var in [r#"["q=@words", "n=07..07"]"#, r#"{ q = ["a,b", "@c"], n = "07..07" }"#] {
        let url = site.url("/{q}/{n}");
        sandbox.write(
            "jobs/job.toml",
            format!("urls = '{url}'\nrate = 0\nstore = 'none'\nvar = {var}"),
        );
        sandbox.run("run jobs/job.toml", 0);
        assert_eq!(
            given(&sandbox, &site),
            json!([["/a%2Cb/07", {"q": "a,b", "n": "07"}], ["/%40c/07", {"q": "@c", "n": "07"}]])
        );
    }
}

#[test]
fn the_api_fills_urls_and_reads_no_file() {
    let (site, sandbox) = (echo(), Sandbox::new());
    sandbox.write("words", "private\n");
    let mut server = Server::start(&sandbox, "");
    let job = |var| json!({"urls": [site.url("/{q}")], "var": var, "store": "none", "rate": 0});
    for var in [json!("q=@words"), json!(["q=@words"]), json!({"q": "@words"})] {
        let problem = server.create(job(var), 400);
        assert!(problem["detail"].as_str().unwrap().contains("the API reads none"), "{problem}");
    }
    let created = server.create(job(json!({"q": ["@words", 7]})), 201);
    server.await_state(created["id"].as_str().unwrap(), "finished");
    assert_eq!(given(&sandbox, &site), json!([["/%40words", {"q": "@words"}], ["/7", {"q": 7}]]));
}

#[test]
fn a_mistake_is_refused_before_there_is_a_job() {
    let (site, sandbox) = (echo(), Sandbox::new());
    sandbox.write("blank", "\n");
    let url = site.url("/{a}/{b}");
    for (options, complaint) in [
        ("", "URL 1 has {a}, which has no values"),
        ("--var a=1 --var B=2", "URL 1 has {b}, which has no values (the job has B, a)"),
        ("--var a=1 --var b=2 --var c=3", "no URL has {c}"),
        ("--var a=1..100000 --var b=1..100000", "come to 10000000000 URLs"),
        ("--var a=1..5000 --var b=1..5000 --filename {c}", r#"variables, ["a", "b"]"#),
        ("--var a=1 --var b", "write it as NAME=a,b,c"),
        ("--var a=1 --var b=1..x", "is not a range"),
        ("--var a=1 --var b=@blank", "blank: it has no values"),
        ("--var a=1 --var b=@missing", "could not read missing"),
        ("--var a=1 --var b=x,..", "another folder"),
    ] {
        sandbox.run(&format!("get {url} {options}"), 2).says(complaint);
    }
    assert_eq!(sandbox.run("jobs --json", 0).stdout.trim(), "[]");
    assert!(site.all_hits().is_empty());
}

#[test]
fn a_bad_value_far_down_a_product_queues_nothing_unless_it_is_skipped() {
    let (site, sandbox) = (echo(), Sandbox::new());
    let get = format!("get {} --var a=x,.. --var b=1..10001 --detach", site.url("/{a}/{b}"));
    sandbox.run(&get, 2).says("another folder");
    assert_eq!(sandbox.status()["state"], "refused");
    sandbox.run(&format!("{get} --skip-invalid"), 0);
    let counts = &sandbox.status()["counts"];
    assert_eq!((&counts["queued"], &counts["invalid_lines"]), (&json!(10_001), &json!(10_001)));
}

#[test]
fn braces_in_a_list_or_around_no_name_are_part_of_the_url() {
    let (site, sandbox) = (echo(), Sandbox::new());
    sandbox.write("list", site.url("/?q={q}"));
    let json = site.url("/?f={a:1}");
    sandbox.run(&format!("get {json} --store none"), 0);
    sandbox.run(&format!("get {} --var q=x -i list --store none --rate 0", site.url("/{q}")), 0);
    assert_eq!(given(&sandbox, &site), json!([["/x", {"q": "x"}], ["/?q={q}", null]]));
    assert_eq!(site.hits()[0].path, "/?f={a:1}");
}

#[test]
fn try_fetches_the_first_combination() {
    let (site, sandbox) = (echo(), Sandbox::new());
    sandbox.write("words", "ant\nbee\n");
    let url = site.url("/{q}/{p}");
    sandbox.run(&format!("try {url} --var q=@words --var p=1..1000000"), 0);
    assert_eq!(site.paths(), ["/ant/1"]);
}
