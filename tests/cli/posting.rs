//! Requests with a method and a body.

use std::collections::HashSet;
use std::path::PathBuf;

use http::Method;
use rustix::process::Signal;
use serde_json::{Value, json};

use crate::support::{Hit, Reply, Sandbox, Site, eventually};
use crate::unattended::{call, serve};

pub fn text(hit: &Hit) -> String {
    format!("{} {} {}", hit.method, hit.path, String::from_utf8_lossy(&hit.body))
}

pub fn echo() -> Site {
    Site::new(|hit| Reply::text(text(hit)))
}

/// The requests that the site got, sorted.
pub fn sent(site: &Site) -> Vec<String> {
    let mut sent: Vec<String> = site.hits().iter().map(text).collect();
    sent.sort();
    sent
}

pub fn rows(sandbox: &Sandbox, command: &str) -> Vec<Value> {
    sandbox.run(command, 0).stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[test]
fn each_body_is_a_request_of_its_own_with_its_own_record_and_file() {
    let (site, sandbox) = (echo(), Sandbox::new());
    let url = site.url("/search");
    sandbox.write("words", "a&b=c\né \"x\"\na&b=c\n");
    let get = format!("get {url} --form q={{q}} --form 'n=1 {{n}}' --var q=@words --rate 0 -o out");
    sandbox.run(&get, 0);
    let bodies = ["q=%C3%A9+%22x%22&n=1+%7Bn%7D", "q=a%26b%3Dc&n=1+%7Bn%7D"];
    let requests = bodies.map(|body| format!("POST /search {body}"));
    assert_eq!(sent(&site), requests);
    let form = "application/x-www-form-urlencoded";
    assert_eq!(site.hits()[0].header("content-type"), Some(form));

    let records = rows(&sandbox, "results");
    assert_eq!((records.len(), sandbox.files("out").len()), (2, 2));
    for record in records {
        let body = record["request"]["body"].as_str().unwrap();
        assert_eq!(
            record["request"],
            json!({"method": "POST", "content_type": form, "body": body})
        );
        let answer = format!("POST /search {body}");
        assert_eq!(std::fs::read_to_string(record["path"].as_str().unwrap()).unwrap(), answer);
        assert_eq!(sandbox.run(&format!("cat {url} --body {body}"), 0).stdout, answer);
    }
    sandbox.run(&format!("cat {url}"), 2).says("sent 2 requests to that URL");
    sandbox.run("export --format files -o mirror", 0);
    assert_eq!(sandbox.files("mirror").keys().filter(|name| name.ends_with(".txt")).count(), 2);

    // The folder has these two answers, and not that to a GET.
    sandbox.run(&get, 0);
    sandbox.run(&format!("get {url} -o out"), 0);
    assert_eq!((site.hits().len(), sandbox.files("out").len()), (3, 3));
}

#[test]
fn json_is_sent_as_json_from_a_file_however_saved_or_from_a_table() {
    let (site, sandbox) = (echo(), Sandbox::new());
    let url = site.url("/");
    let saved = "\u{feff}{\"q\": \"{q}\", \"page\": {page}}\r\n".encode_utf16();
    sandbox.write("jobs/body.json", saved.flat_map(u16::to_le_bytes).collect::<Vec<u8>>());
    let job = format!("urls = '{url}'\nstore = 'none'\nvar = {{ q = ['a\"é'], page = '2' }}\n");
    sandbox.write("jobs/file.toml", format!("{job}body = '@body.json'\nmethod = 'put'"));
    sandbox.write("jobs/table.toml", format!("{job}body = {{ q = '{{q}}', page = '{{page}}' }}"));
    sandbox.run("run jobs/file.toml", 0);
    sandbox.run("run jobs/table.toml", 0);
    let hits = site.hits().into_iter().map(|hit| {
        assert_eq!(hit.header("content-type"), Some("application/json"));
        json!([hit.method, serde_json::from_slice::<Value>(&hit.body).unwrap()])
    });
    assert_eq!(
        hits.collect::<Value>(),
        json!([["PUT", {"q": "a\"é", "page": 2}], ["POST", {"q": "a\"é", "page": "2"}]])
    );
}

#[test]
fn a_multipart_body_has_crlf_however_it_was_saved() {
    let body = "--x\r\nContent-Disposition: form-data; name=q\r\n\r\noak\r\n--x--\r\n";
    for saved in [body.to_owned(), body.replace('\r', "")] {
        let (site, sandbox) = (echo(), Sandbox::new());
        sandbox.write("form", saved);
        let flags = "--body @form -H 'Content-Type: multipart/form-data; boundary=x'";
        sandbox.run(&format!("get {} {flags}", site.url("/")), 0);
        assert_eq!(sent(&site), [format!("POST / {body}")]);
    }
}

#[test]
fn the_web_page_can_open_each_request_to_a_url() {
    let (site, sandbox) =
        (Site::new(|hit| Reply::text(json!(text(hit)).to_string())), Sandbox::new());
    let url = site.url("/");
    sandbox.run(&format!("get {url} --form q={{q}} --var q=a,b,c --rate 0 --name it"), 0);
    let server = serve(&sandbox);
    let get = |path: String| call(&server, Method::GET, &path, String::new()).1;
    let listed = get("/jobs/it/records".into());
    let opened = listed["records"].as_array().unwrap().iter().map(|listed| {
        let query = format!("url={url}&request_id={}", listed["request_id"].as_str().unwrap());
        let record = &get(format!("/jobs/it/lookup?{query}"))["record"];
        json!([listed["request"], record["request"]["body"], get(format!("/jobs/it/body?{query}"))])
    });
    let expected = ["q=a", "q=b", "q=c"]
        .map(|body| json!([format!("POST {body}"), body, format!("POST / {body}")]));
    assert_eq!(HashSet::<Value>::from_iter(opened), HashSet::from(expected));
}

#[test]
fn each_run_of_a_schedule_sends_its_bodies() {
    let (site, sandbox) = (echo(), Sandbox::new());
    let flags = "--form q={q} --var q=a,b --rate 0 --store none --every 1s";
    sandbox.run(&format!("get {} {flags}", site.url("/")), 0);
    let _server = serve(&sandbox);
    eventually("a second run ends", || site.hits().len() >= 4);
    let mut second: Vec<String> = site.hits()[2..4].iter().map(text).collect();
    second.sort();
    assert_eq!(second, ["POST / q=a", "POST / q=b"]);
}

#[test]
fn a_crawl_posts_to_its_start_and_gets_the_links() {
    let site = Site::new(|_| Reply::links(["/", "/item"]));
    let sandbox = Sandbox::new();
    let flags = "--body <q/> -H 'Content-Type: text/xml' --rate 0";
    sandbox.run(&format!("crawl {} {flags}", site.url("/")), 0);
    assert_eq!(sent(&site), ["GET / ", "GET /item ", "POST / <q/>"]);
    for hit in site.all_hits() {
        assert_eq!(hit.header("content-type"), (hit.method == "POST").then_some("text/xml"));
    }
    assert_eq!(site.all_hits()[0].method, "GET", "for robots.txt");
}

#[test]
fn head_gives_a_record_and_no_file() {
    let head = "HTTP/1.1 200 OK\r\nContent-Length: 99\r\nContent-Encoding: gzip\r\n\r\n";
    let (site, sandbox) = (Site::new(move |_| Reply::raw(head)), Sandbox::new());
    let flags = "--method HEAD --field size=header:Content-Length -o out";
    sandbox.run(&format!("get {} {flags}", site.url("/a")), 0);
    let record = &rows(&sandbox, "results")[0];
    assert_eq!((&record["status"], &record["fields"]["size"]), (&json!(200), &json!("99")));
    assert_eq!((sent(&site), sandbox.files("out").len()), (vec!["HEAD /a ".to_owned()], 0));
}

#[test]
fn a_request_that_cannot_be_what_was_meant_is_refused() {
    let (site, sandbox) = (echo(), Sandbox::new());
    sandbox.write("urls", site.url("/"));
    sandbox.write("large", "a".repeat(257 << 10));
    sandbox.write("half", "a".repeat(129 << 10));
    for (flags, complaint) in [
        ("--body a=1 --form b=2", "Give one of them"),
        ("--form a", "NAME=VALUE"),
        ("--body {a:1}", "not valid JSON: key must be a string at line 1 column 2"),
        ("--body @missing", "could not read missing"),
        ("--body @large", "over 256 KiB"),
        ("--body a={v}{v} --var v=@half", "over 256 KiB"),
        ("--method 'PO ST'", "one word"),
        ("--method trace", "fetch nothing"),
        ("--method GET --form a=1", "in the URL"),
        ("--form a=1 --delivery at-least-once", "add --idempotent"),
        ("--form a={v} --var v=1 -i urls", "the URLs of a list do not get"),
        ("--form a={w} --var v=1", "nor has the body"),
        ("--cursor c=json:$.c", "use crawl"),
    ] {
        sandbox.run(&format!("get {} {flags}", site.url("/")), 2).says(complaint);
    }
    assert!(site.all_hits().is_empty());
}

#[test]
fn redirects_go_as_in_a_browser_but_take_no_body_elsewhere() {
    let (elsewhere, sandbox) = (echo(), Sandbox::new());
    let away = elsewhere.url("/");
    let site = Site::new(move |hit| match hit.path.split_once("/to") {
        Some((status, "")) => Reply::status(status[1..].parse().unwrap()).with("Location", "/end"),
        Some((status, _)) => Reply::status(status[1..].parse().unwrap()).with("Location", &away),
        None => Reply::text(text(hit)),
    });
    let paths = ["/302/to", "/303/to", "/307/to", "/308/to", "/303/to-away", "/307/to-away"];
    let urls = paths.map(|path| site.url(path));
    sandbox.run(&format!("crawl {} --form q=1 --rate 0", urls.join(" ")), 1);
    let cat = |url: &String| sandbox.run(&format!("cat {url}"), 0).stdout;
    let ends = ["GET /end ", "GET /end ", "POST /end q=1", "POST /end q=1", "GET / "];
    assert_eq!(urls[..5].iter().map(cat).collect::<Vec<_>>(), ends);
    assert_eq!(sent(&elsewhere), ["GET / "]);
    // Each asks for itself: a site may keep the answer to a POST in the visitor's session.
    assert_eq!(site.paths().iter().filter(|path| *path == "/end").count(), 4);

    let records = sandbox.records();
    let methods = urls[1..3].iter().map(|url| records[url]["final_method"].clone());
    assert_eq!(methods.collect::<Value>(), json!(["GET", null]));
    assert!(records[&urls[5]]["error"].as_str().unwrap().contains("to another origin"));
}

#[test]
fn a_post_that_may_have_arrived_is_sent_again_only_if_it_is_idempotent() {
    let flaky = || {
        Site::new(|hit| match (hit.path.as_str(), hit.nth) {
            ("/moved", _) => Reply::status(303).with("Location", "/result"),
            ("/busy" | "/result", 1) => Reply::status(500),
            ("/cut", 1) => Reply::raw(""),
            _ => Reply::text("done"),
        })
    };
    let run = |site: &Site, flags: &str, code| {
        let urls = ["/busy", "/cut", "/moved"].map(|path| site.url(path)).join(" ");
        let sandbox = Sandbox::new();
        sandbox.run(&format!("get {urls} --store none --rate 0 {flags}"), code);
        sandbox
    };
    let site = flaky();
    let sandbox = run(&site, "--form q=1", 1);
    assert_eq!(site.paths(), ["/busy", "/cut", "/moved", "/result", "/result"]);
    let failed = rows(&sandbox, "results --failed");
    let names_the_cure = |record: &Value| record["error"].to_string().contains("--idempotent");
    assert!(failed.len() == 2 && failed.iter().all(names_the_cure), "{failed:?}");
    assert!(sandbox.run("status", 0).stdout.contains("2 requests may have arrived"));
    assert!(!sandbox.run("retry", 0).stderr.contains("may have arrived"));
    assert_eq!(sent(&site).iter().filter(|it| *it == "POST /busy q=1").count(), 2);

    for flags in ["--form q=1 --idempotent", "--method PUT --body q=1"] {
        run(&flaky(), flags, 0);
    }
}

#[test]
fn a_post_that_found_no_server_is_tried_again() {
    // The port is taken, so no other test gets it, but nothing listens on it.
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let (address, sandbox) = (socket.local_addr().unwrap(), Sandbox::new());
    sandbox.run(&format!("get http://{address}/ --form q=1 --retries 1"), 1);
    let record = &rows(&sandbox, "results")[0];
    assert_eq!((&record["reason"], &record["attempts"]), (&json!("connect"), &json!(2)));
}

#[test]
fn a_download_that_a_post_began_is_not_resumed_by_range() {
    const SIZE: usize = 20 << 20;
    let site = Site::new(|hit| {
        let length = if hit.nth == 1 { SIZE - 1 } else { SIZE };
        let head = Reply::status(200).with("ETag", "\"1\"").with("Accept-Ranges", "bytes");
        head.with("Content-Length", SIZE)
            .streaming(move |socket| std::io::Write::write_all(socket, &vec![0; length]))
    });
    let sandbox = Sandbox::new();
    sandbox.run(&format!("get {} --form q=1 --idempotent -o out", site.url("/a.bin")), 0);
    assert_eq!(site.hits().iter().map(|hit| hit.header("range")).collect::<Vec<_>>(), [None, None]);
    assert_eq!(sandbox.files("out")["a.bin"].len(), SIZE);
}

#[test]
fn a_crash_or_a_stop_loses_a_post_rather_than_send_it_twice() {
    for (signal, flags, code, requests) in
        [(Signal::KILL, "", 1, 1), (Signal::INT, "", 1, 1), (Signal::KILL, "--idempotent", 0, 2)]
    {
        let site = Site::new(|hit| if hit.nth == 1 { Reply::silence() } else { Reply::text("") });
        let sandbox = Sandbox::new();
        let get = sandbox.spawn(&format!("get {} --form q=1 --timeout 10m {flags}", site.url("/")));
        eventually("the request has arrived", || site.hits().len() == 1);
        get.signal(signal);
        get.wait();
        let summary = sandbox.run("resume", code).stderr;
        let cures = ["See --idempotent", "See --delivery"].map(|cure| summary.contains(cure));
        assert_eq!(cures, [code == 1, false], "{summary}");
        let lost = sandbox.status()["counts"]["lost"].clone();
        assert_eq!((site.hits().len(), lost), (requests, json!(code)), "{signal:?} {flags}");
    }
}

#[test]
fn a_crash_loses_only_the_posts_of_its_batch() {
    let site = Site::new(|hit| match (hit.path.as_str(), hit.nth) {
        ("/", 1) => Reply::links(["/item"]).with("X-Next", 2),
        ("/item", 2) => Reply::text(""),
        _ => Reply::silence(),
    });
    let sandbox = Sandbox::new();
    let flags = "--form q=1 --cursor p=header:X-Next --follow a --rate 0 --timeout 10m";
    let crawl = sandbox.spawn(&format!("crawl {} {flags}", site.url("/")));
    eventually("the second batch is in flight", || site.hits().len() == 3);
    crawl.signal(Signal::KILL);
    sandbox.spawn("resume").wait();
    assert_eq!(sent(&site), ["GET /item ", "GET /item ", "POST / q=1", "POST / q=1&p=2"]);
    let failed = rows(&sandbox, "results --failed");
    assert_eq!((failed.len(), &failed[0]["request"]["body"]), (1, &json!("q=1&p=2")));
}

#[test]
fn since_and_diff_compare_each_body_with_its_own_earlier_answer() {
    let site = Site::new(|hit| {
        let answer = if hit.body == b"q=b" { hit.nth } else { 0 };
        Reply::text(format!("{} {answer}", text(hit))).with("ETag", "\"same\"")
    });
    let sandbox = Sandbox::new();
    let get = format!("get {} --store warc --rate 0 --form q={{q}} --name w", site.url("/"));
    sandbox.run(&format!("{get} --var q=a,b,c"), 0);
    let changes = |command: &str| {
        let rows = rows(&sandbox, command).into_iter();
        let lines = rows.map(|row| format!("{} {}", row["request"]["body"], row["change"]));
        let mut lines: Vec<_> = lines.map(|line| line.replace('"', "")).collect();
        lines.sort();
        lines
    };
    sandbox.run(&format!("{get} --var q=a,b,d --since w"), 0);
    assert_eq!(changes("results --changed"), ["q=b changed", "q=d added"]);
    assert_eq!(changes("diff w~1 w"), ["q=b changed", "q=c gone", "q=d added"]);
    assert_eq!(changes("diff w w~1"), ["q=b changed", "q=c added", "q=d gone"]);
    assert!(site.hits().iter().all(|hit| hit.header("if-none-match").is_none()));
}

#[test]
fn only_a_job_that_the_first_release_could_not_run_is_stored_as_format_2() {
    let (site, sandbox) = (echo(), Sandbox::new());
    for (flags, format) in [
        ("--field a=h1 --each li --next 'a[rel=next]@href' --markdown --method GET", 1),
        ("--method POST", 2),
        ("--cursor c=json:$.c", 2),
        ("--next header:Link", 2),
        ("--field 'a=h1 | number'", 2),
    ] {
        let id = sandbox.run(&format!("crawl {} --detach {flags}", site.url("/")), 0).stdout;
        let spec = PathBuf::from_iter([".honeybee/work", id.trim(), "spec"]);
        assert_eq!(std::fs::read(sandbox.path("").join(spec)).unwrap()[0], format, "{flags}");
    }
}
