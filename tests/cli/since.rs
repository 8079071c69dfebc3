//! `--since`: a re-crawl downloads only what has changed, and depends on no earlier job.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use serde_json::json;

use crate::support::{Reply, Sandbox, Site};

/// A site, and the switch that makes it the next day's.
fn site() -> (Site, Arc<AtomicBool>) {
    let later = Arc::new(AtomicBool::new(false));
    let is_later = later.clone();
    let site = Site::new(move |hit| {
        let is_later = is_later.load(SeqCst);
        let (tag, body) = match hit.path.as_str() {
            "/" => (
                "a",
                "<a href=/same>.</a><a href=/edited>.</a><a href=/removed>.</a><a href=/bare>.</a><a href=/moved>.</a>",
            ),
            "/same" => ("b", "<title>Same</title><h1>Kept</h1><a href=/deep>.</a>"),
            "/deep" if hit.header("if-modified-since").is_some() => return Reply::status(304),
            "/deep" => {
                return Reply::html("deep").with("Last-Modified", "Mon, 01 Jan 2024 00:00:00 GMT");
            }
            "/bare" => return Reply::html("no validator"),
            "/moved" => return Reply::redirect("/target"),
            "/target" => ("t", "target"),
            "/edited" if is_later => ("d", "<a href=/new>.</a>"),
            "/edited" => ("c", "first"),
            "/removed" if is_later => return Reply::status(404),
            _ => ("e", "other"),
        };
        let is_known = hit.header("if-none-match") == Some(tag);
        if is_known { Reply::status(304) } else { Reply::html(body) }.with("ETag", tag)
    });
    (site, later)
}

/// The newest job's `outcome status change` by path.
fn story(sandbox: &Sandbox, site: &Site) -> BTreeMap<String, String> {
    let line = |(url, record): (String, serde_json::Value)| {
        let line = format!("{} {} {}", record["outcome"], record["status"], record["change"]);
        (url.replace(&site.url(""), ""), line.replace('"', "").replace(" null", ""))
    };
    sandbox.records().into_iter().map(line).collect()
}

#[test]
fn an_unchanged_page_keeps_its_links_fields_and_body_whatever_is_deleted() {
    for store in ["--store warc", "-o out", "--store none"] {
        let ((site, later), sandbox) = (site(), Sandbox::new());
        let crawl = format!("crawl {} --rate 0 --field head=h1 --name docs {store}", site.url("/"));
        sandbox.run(&crawl, 0);
        later.store(true, SeqCst);
        sandbox.run(&format!("{crawl} --since docs"), 0).says("1 added, 1 changed, 1 gone");

        let expected = [
            ("/", "unchanged 304"),
            ("/bare", "unchanged 200"),
            ("/deep", "unchanged 304"),
            ("/edited", "fetched 200 changed"),
            ("/moved", "unchanged 304"),
            ("/new", "fetched 200 added"),
            ("/removed", "failed 404 gone"),
            ("/same", "unchanged 304"),
        ];
        assert_eq!(
            story(&sandbox, &site),
            expected.map(|(path, line)| (path.into(), line.into())).into()
        );

        // A third run has only the second to go by.
        sandbox.run("delete docs~1", 0);
        sandbox.run(&format!("{crawl} --since docs"), 0);
        sandbox.run("delete docs~1", 0);
        let same = &sandbox.records()[&site.url("/same")];
        assert_eq!(
            [&same["status"], &same["title"], &same["fields"]],
            [&json!(304), &json!("Same"), &json!({"head": "Kept"})]
        );
        assert_eq!(sandbox.status()["counts"]["unchanged"], 7);
        if store != "--store none" {
            assert_eq!(sandbox.run(&format!("cat {}", site.url("/deep")), 0).stdout, "deep");
        }
    }
}

#[test]
fn a_page_whose_earlier_body_has_gone_is_downloaded_again() {
    for (store, bodies) in [("--store warc", ".honeybee/packs"), ("-o out", "out")] {
        let ((site, _), sandbox) = (site(), Sandbox::new());
        let get = format!("get {} --name one {store}", site.url("/target"));
        sandbox.run(&get, 0);
        std::fs::remove_dir_all(sandbox.path(bodies)).unwrap();
        sandbox.run(&format!("{get} --since one"), 0);
        assert_eq!(story(&sandbox, &site)["/target"], "unchanged 200");
        assert_eq!(sandbox.run(&format!("cat {}", site.url("/target")), 0).stdout, "target");
    }
}

#[test]
fn files_are_copied_to_a_new_folder_and_new_selectors_need_the_page() {
    let ((site, _), sandbox) = (site(), Sandbox::new());
    let get = format!("get {} --name one", site.url("/same"));
    sandbox.run(&format!("{get} -o first"), 0);
    sandbox.run(&format!("{get} -o second --since one"), 0);
    assert_eq!(story(&sandbox, &site)["/same"], "unchanged 304");
    assert_eq!(sandbox.files("first"), sandbox.files("second"));

    sandbox.run(&format!("{get} -o second --since one --field head=h1"), 0);
    assert_eq!(story(&sandbox, &site)["/same"], "unchanged 200");
    assert_eq!(sandbox.records()[&site.url("/same")]["fields"], json!({"head": "Kept"}));
}

#[test]
fn the_earlier_job_must_have_ended_and_may_be_deleted_once_the_later_is_queued() {
    let ((site, later), sandbox) = (site(), Sandbox::new());
    let crawl = format!("crawl {} --rate 0 --name docs", site.url("/"));
    sandbox.run(&format!("{crawl} --since other"), 2).says("no job");
    sandbox.run(&format!("{crawl} --since docs --detach"), 0);
    sandbox.run(&format!("crawl {} --since docs", site.url("/")), 2).says("has not run to an end");
    sandbox.run("resume", 0);

    later.store(true, SeqCst);
    sandbox.run(&format!("{crawl} --since docs --detach"), 0);
    sandbox.run("delete docs~1", 0);
    sandbox.run("resume", 0);
    let counts = &sandbox.status()["counts"];
    assert_eq!(counts["changes"], json!({"added": 1, "changed": 1, "gone": 1}));
    assert_eq!(counts["unchanged"], 5);
}

#[test]
fn a_watch_passes_over_a_run_that_was_left_unfinished() {
    let ((site, _), sandbox) = (site(), Sandbox::new());
    let get = format!("get {} --store none --name one --since one", site.url("/same"));
    for flags in ["", "--detach", ""] {
        sandbox.run(&format!("{get} {flags}"), 0);
    }
    assert_eq!(story(&sandbox, &site)["/same"], "unchanged 304");
}

#[test]
fn another_language_needs_the_page_and_another_token_does_not() {
    let ((site, _), sandbox) = (site(), Sandbox::new());
    let get = format!("get {} --store none --name one --since one", site.url("/same"));
    for (language, token, expected) in
        [("en", 1, "fetched 200"), ("en", 2, "unchanged 304"), ("de", 2, "unchanged 200")]
    {
        sandbox.run(&format!("{get} -H 'Accept-Language: {language}' -H 'X-Key: {token}'"), 0);
        assert_eq!(story(&sandbox, &site)["/same"], expected);
    }
}

#[test]
fn a_new_login_of_any_kind_needs_a_page_that_varies() {
    let site = Site::new(|hit| match hit.header("if-none-match") {
        Some(_) => Reply::status(304),
        None => Reply::text(hit.nth.to_string()).with("ETag", "\"1\"").with("Vary", "Cookie"),
    });
    for login in ["URL -H Cookie:s=N", "URL -H X-Key:N", "URL --cookies N", "http://me:N@HOST/"] {
        let sandbox = Sandbox::new();
        for (number, expected) in
            [("1", "fetched 200"), ("1", "unchanged 304"), ("2", "fetched 200")]
        {
            sandbox.write(number, format!("127.0.0.1\tFALSE\t/\tFALSE\t0\ts\t{number}"));
            let get = login
                .replace('N', number)
                .replace("URL", "http://HOST/")
                .replace("HOST", &site.host());
            sandbox.run(&format!("get {get} --store none --name one --since one"), 0);
            assert!(story(&sandbox, &site)["/"].starts_with(expected), "{login}: {expected}");
        }
    }
}

#[test]
fn apache_knows_its_tag_without_the_coding_that_it_added() {
    let site = Site::new(|hit| match hit.header("if-none-match") {
        Some(tags) if tags.split(", ").any(|tag| tag == "\"7\"") => Reply::status(304),
        _ => Reply::text("page").with("ETag", "\"7-gzip\""),
    });
    let sandbox = Sandbox::new();
    for expected in ["fetched 200", "unchanged 304", "unchanged 304"] {
        sandbox.run(&format!("get {} --store none --name one --since one", site.url("/")), 0);
        assert_eq!(story(&sandbox, &site)["/"], expected);
    }
}

/// Makes the hive's logs what the first release wrote, which named no extractor.
fn forget_extractors(sandbox: &Sandbox) {
    let db = rusqlite::Connection::open(sandbox.path(".honeybee/hive.db")).unwrap();
    let forget = r#"UPDATE items SET body = replace(body, '"extractor":', '"unknown":')
                    WHERE body LIKE '%"extractor":%'"#;
    assert_ne!(db.execute(forget, []).unwrap(), 0);
}

#[test]
fn an_older_extractors_markdown_is_made_anew_and_is_no_change() {
    for (flags, after_upgrade) in [("--markdown", "unchanged 200"), ("", "unchanged 304")] {
        let ((site, _), sandbox) = (site(), Sandbox::new());
        let crawl = format!("crawl {} --rate 0 --name n --since n {flags}", site.url("/"));
        sandbox.run(&crawl, 0);
        forget_extractors(&sandbox);
        for expected in [after_upgrade, "unchanged 304"] {
            let asked = site.hits().len();
            sandbox.run(&crawl, 0);
            assert_eq!(story(&sandbox, &site)["/same"], expected, "{flags}");
            assert_eq!(site.hits()[asked..].iter().filter(|hit| hit.path == "/same").count(), 1);
            assert_eq!(sandbox.run("diff n~1 n", 0).stdout, "");
        }
    }
}

#[test]
fn a_page_that_the_first_run_after_an_upgrade_missed_is_still_read_anew() {
    let ((site, _), sandbox) = (site(), Sandbox::new());
    let crawl = format!("crawl {} --rate 0 --name n --since n --markdown", site.url("/"));
    sandbox.run(&crawl, 0);
    forget_extractors(&sandbox);
    sandbox.run(&format!("{crawl} --max-pages 1"), 0);
    sandbox.run(&crawl, 0);
    let story = story(&sandbox, &site);
    assert_eq!([&story["/"], &story["/same"]], ["unchanged 304", "unchanged 200"]);
}
