//! A hive or a folder that is in trouble, and a hive from another version.

use std::fs;
use std::path::Path;
use std::process::Command;

use rusqlite::config::DbConfig;
use serde_json::json;

use crate::list;
use crate::support::{Process, Reply, Sandbox, Site, eventually, sha256};

#[test]
fn a_folder_that_cannot_be_written_pauses_the_job_until_it_is_mended() {
    let (site, sandbox) = (Site::tree(0), Sandbox::new());
    sandbox.write("urls.txt", list(&site, 20));
    sandbox.run("register -i urls.txt -o disk/out --rate 0", 0);
    fs::remove_dir_all(sandbox.path("disk")).unwrap();
    sandbox.write("disk", "a file where the folder was");
    sandbox.run("resume", 1).says("disk/out").says("honeybee resume");
    assert_eq!(sandbox.status()["state"], "paused");

    fs::remove_file(sandbox.path("disk")).unwrap();
    sandbox.run("resume", 0);
    assert_eq!(
        (sandbox.files("disk").len(), &sandbox.status()["counts"]["fetched"]),
        (20, &json!(20))
    );
}

#[test]
fn a_disk_that_takes_no_more_loses_nothing() {
    let (site, sandbox) =
        (Site::new(|hit| Reply::text(vec![hit.number() as u8; 3 << 20])), Sandbox::new());
    sandbox.write("urls.txt", list(&site, 3));
    // The limit on a file's size stands in for a full disk, which only root could arrange.
    let mut limited = Command::new("bash");
    limited.args(["-c", "trap '' XFSZ; ulimit -f 2048; exec \"$0\" get -i urls.txt -o out"]);
    limited.arg(env!("CARGO_BIN_EXE_honeybee")).current_dir(sandbox.path(""));
    Process::start(&mut limited).exits(1).says("could not write").says("honeybee resume");
    assert_eq!(sandbox.records().len(), 0);

    sandbox.run("resume", 0);
    let sizes: Vec<usize> = sandbox.files("out").values().map(Vec::len).collect();
    assert_eq!(sizes, [3 << 20; 3]);
}

#[test]
fn a_hive_that_takes_no_writes_can_be_read() {
    let (site, sandbox) = (Site::tree(9), Sandbox::new());
    sandbox.run(&format!("crawl {} --rate 0", site.url("/0")), 0);
    let database = rusqlite::Connection::open(sandbox.path(".honeybee/hive.db")).unwrap();
    // The name is at first only in SQLite's log, as after a crash.
    database.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true).unwrap();
    let rename =
        "UPDATE items SET body = json_set(body, '$.value.name', 'kept') WHERE part = 'jobs'";
    database.execute_batch(rename).unwrap();
    drop(database);
    // No file can grow, so SQLite cannot make its shared memory. Pipes are not limited.
    let limited = |line: &str| {
        let mut bash = Command::new("bash");
        bash.args(["-c", &format!("trap '' XFSZ; ulimit -f 0; exec \"$0\" {line} 2>&1")]);
        let ran = bash.arg(env!("CARGO_BIN_EXE_honeybee")).current_dir(sandbox.path("")).output();
        ran.map(|ran| (ran.status.code(), String::from_utf8(ran.stdout).unwrap())).unwrap()
    };
    for _ in ["with a log", "without"] {
        let (code, records) = limited("results kept");
        assert_eq!((code, records.lines().count()), (Some(0), 9), "{records}");
        let (code, refusal) = limited(&format!("get {}", site.url("/0")));
        assert!(code == Some(2) && refusal.contains("free space"), "{refusal}");
        let database = rusqlite::Connection::open(sandbox.path(".honeybee/hive.db")).unwrap();
        database.execute_batch("PRAGMA wal_checkpoint(TRUNCATE)").unwrap();
    }
}

#[test]
fn a_command_names_the_writer_that_it_waits_for() {
    let (site, sandbox) = (Site::tree(1), Sandbox::new());
    sandbox.run(&format!("register {}", site.url("/0")), 0);
    let database = rusqlite::Connection::open(sandbox.path(".honeybee/hive.db")).unwrap();
    database.execute_batch("BEGIN IMMEDIATE").unwrap();
    let waiting = sandbox.spawn("resume");
    eventually("it says so", || waiting.stderr().contains("waiting for"));
    database.execute_batch("COMMIT").unwrap();
    waiting.exits(0).says(&format!("process {}, which is writing to", std::process::id()));
}

#[test]
fn the_next_command_finishes_a_deletion_that_was_cut_off() {
    let (site, sandbox) = (Site::tree(3), Sandbox::new());
    for next in ["status", "delete daily"] {
        sandbox.run(&format!("crawl {} --rate 0 --name daily", site.url("/0")), 0);
        let kept = sandbox.status()["id"].clone();
        sandbox.run(&format!("crawl {} --name daily --detach", site.url("/0")), 0);
        let id = sandbox.status()["id"].as_str().unwrap().to_owned();
        // What `delete` writes first.
        let mark = "UPDATE items SET body = json_set(body, '$.value.deleting', json('true'),
            '$.value.cancelled', json('true')) WHERE part = 'jobs' AND sort = ?1";
        let database = rusqlite::Connection::open(sandbox.path(".honeybee/hive.db")).unwrap();
        database.execute(mark, [&id]).unwrap();
        drop(database);

        sandbox.run(next, 0).says(&id);
        assert!(sandbox.files(".honeybee").keys().all(|name| !name.contains(&id)));
        assert_eq!(sandbox.status()["id"], kept);
    }
}

#[test]
fn damage_is_named_and_the_job_goes_on_once_it_is_undone() {
    let (site, sandbox) = (Site::tree(9), Sandbox::new());
    let spoil = |folder: &str| {
        let files = sandbox.files(folder);
        files.iter().for_each(|(name, file)| {
            sandbox.write(&format!("{folder}/{name}"), &file[..file.len() / 8])
        });
        files
    };
    sandbox.run(&format!("crawl {} --rate 0 --detach", site.url("/0")), 0);
    let sound = spoil(".honeybee/work");
    sandbox.run("resume", 1).says("is damaged").says(".honeybee/work/");
    sound.iter().for_each(|(name, file)| sandbox.write(&format!(".honeybee/work/{name}"), file));
    sandbox.run("resume", 0);

    spoil(".honeybee/packs");
    let cat = sandbox.run(&format!("cat {}", site.url("/8")), 1).says(".warc.gz is damaged");
    assert_eq!((cat.stdout.as_str(), sandbox.records().len()), ("", 9));
}

#[test]
fn what_a_newer_version_wrote_is_refused_and_left_as_it_is() {
    let (site, sandbox) = (Site::tree(9), Sandbox::new());
    sandbox.run(&format!("crawl {} --rate 0 --detach", site.url("/0")), 0);
    let database = rusqlite::Connection::open(sandbox.path(".honeybee/hive.db")).unwrap();
    let items = "UPDATE items SET body = replace(body, '\"format\":OLD', '\"format\":NEW')";
    for (change, code) in [("PRAGMA user_version = NEW", 2), (items, 1)] {
        database.execute_batch(&change.replace("OLD", "1").replace("NEW", "99")).unwrap();
        sandbox.run("resume", code).says("format 99").says("Upgrade Honeybee");
        database.execute_batch(&change.replace("OLD", "99").replace("NEW", "1")).unwrap();
    }
    sandbox.run("resume", 0);
    assert_eq!(sandbox.records().len(), 9);
}

/// `tests/fixtures/README.md` says how each hive was made, and what must hold for it.
#[test]
fn a_hive_of_format_1_opens_and_resumes() {
    const ADDRESS: &str = "127.0.0.1:18731";
    let sandbox = Sandbox::new();
    let archive = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/hive-format-1.tar.gz");
    assert!(
        Command::new("tar")
            .arg("xzf")
            .arg(archive)
            .current_dir(sandbox.path(""))
            .status()
            .unwrap()
            .success()
    );
    let before = sandbox.records();
    let pages = before.values().filter(|record| record["outcome"] == "fetched");
    assert!(
        (10..100).contains(&pages.count())
            && before.values().any(|record| record["outcome"] == "failed")
    );

    let site = Site::at(ADDRESS, |hit| {
        assert_eq!(hit.header("x-key"), Some("fixture"));
        Reply::tree(hit, 200)
    });
    sandbox.run("resume", 0);
    assert!(
        site.all_hits()
            .iter()
            .all(|hit| hit.path != "/0" && !before.contains_key(&site.url(&hit.path)))
    );
    sandbox.run("retry", 0);
    let records = sandbox.records();
    assert_eq!((records.len(), &sandbox.status()["counts"]["fetched"]), (200, &json!(200)));
    for path in ["/0", "/9", "/199"] {
        assert_eq!(
            sha256(sandbox.run(&format!("cat {}", site.url(path)), 0).bytes),
            records[&site.url(path)]["sha256"]
        );
    }
}
