//! The PostgreSQL manual, with wget and warcio as witnesses. `tests/run` installs all three.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::process::Command;

use crate::support::{Reply, Sandbox, Site, sha256};

fn manual() -> PathBuf {
    let installed = "/usr/share/doc/postgresql-doc-15/html".into();
    std::env::var_os("HONEYBEE_TEST_MANUAL").map_or(installed, PathBuf::from)
}

#[test]
#[ignore = "needs the PostgreSQL manual, wget and warcio"]
fn a_crawl_finds_what_wget_finds_and_warcio_checks_every_pack() {
    assert!(manual().is_dir(), "set HONEYBEE_TEST_MANUAL to the folder of the manual's HTML");
    let site = Site::new(|hit| match std::fs::read(manual().join(&hit.path[1..])) {
        // Half of the pages come compressed, and are packed as they came.
        Ok(page) if page.len() % 2 == 0 && hit.header("accept-encoding") == Some("gzip") => {
            Reply::html(crate::gzip(&page)).with("Content-Encoding", "gzip")
        }
        Ok(page) => Reply::html(page),
        Err(_) => Reply::status(404),
    });
    let sandbox = Sandbox::new();
    let start = site.url("/index.html");
    sandbox.run(&format!("crawl {start} --rate 0"), 0);
    let records = sandbox.records();
    assert!(site.hits().iter().all(|hit| hit.nth == 1));

    let wget =
        ["-q", "-r", "-l", "0", "-nH", "-P", "wget", "--no-proxy", "--follow-tags=a", &start];
    Command::new("wget").args(wget).current_dir(sandbox.path("")).status().unwrap();
    let expected: BTreeSet<_> = sandbox
        .files("wget")
        .iter()
        .map(|(name, page)| (site.url(format!("/{name}")), sha256(page)))
        .collect();
    let fetched = records
        .iter()
        .filter_map(|(url, record)| Some((url.clone(), record["sha256"].as_str()?.to_owned())));
    assert!(expected.len() > 1000);
    assert_eq!(fetched.collect::<BTreeSet<_>>(), expected);

    let packs = sandbox.files(".honeybee/packs");
    let packs = packs.keys().map(|name| sandbox.path(".honeybee/packs").join(name));
    let check = Command::new("warcio").args(["check", "-v"]).args(packs.clone()).output().unwrap();
    let report = String::from_utf8(check.stdout).unwrap();
    assert!(check.status.success(), "{report}");
    assert_eq!(report.matches("digest pass").count(), expected.len() + packs.count());

    for (url, record) in records.iter().step_by(200) {
        let pack = sandbox.path(".honeybee").join(record["warc"]["key"].as_str().unwrap());
        let mut extract = Command::new("warcio");
        extract.args(["extract", "--payload"]).arg(pack).arg(record["warc"]["offset"].to_string());
        assert_eq!(sha256(extract.output().unwrap().stdout), record["sha256"]);
        assert_eq!(sha256(sandbox.run(&format!("cat {url}"), 0).bytes), record["sha256"]);
    }
}
