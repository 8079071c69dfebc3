//! `get`, `register`, `work` and `run`: lists in, files out.

use std::collections::BTreeSet;
use std::fs::File;

use serde_json::json;

use crate::support::{Process, Reply, Sandbox, Site, sha256};

fn echo() -> Site {
    Site::new(|hit| Reply::text(format!("{}{}", hit.header("host").unwrap(), hit.path)))
}

#[test]
fn workers_share_a_list_request_each_url_once_and_lose_no_file_to_a_clash() {
    let sites: Vec<Site> = (0..16).map(|_| echo()).collect();
    let paths =
        |site: &Site| (0..75).map(|n| site.url(format!("/{n}/f{}.txt", n % 5))).collect::<Vec<_>>();
    let urls: Vec<String> = sites.iter().flat_map(paths).collect();
    let sandbox = Sandbox::new();
    sandbox.write("urls.txt", urls.join("\n"));
    let mut register = sandbox.command("register -o out");
    let id = Process::start(register.stdin(File::open(sandbox.path("urls.txt")).unwrap()))
        .exits(0)
        .stdout;
    assert_eq!(sandbox.status()["id"], id.trim_end());
    assert_eq!(sandbox.status()["counts"]["queued"], 1200);
    assert!(sites.iter().all(|site| site.hits().is_empty()));

    let workers = [(); 3].map(|()| sandbox.spawn("work --idle-exit 2"));
    let printed = workers.map(|worker| worker.exits(0).stdout);
    assert!(printed.iter().filter(|lines| !lines.is_empty()).count() > 1);
    assert_eq!(printed.concat().matches("downloaded : ").count(), 1200);
    assert!(sites.iter().all(|site| site.hits().len() == 75));

    let records = sandbox.records();
    for (seq, url) in urls.iter().enumerate() {
        assert_eq!(records[url]["seq"], seq);
        let body = std::fs::read_to_string(records[url]["path"].as_str().unwrap()).unwrap();
        assert_eq!(&format!("http://{body}"), url);
    }
    assert_eq!(sandbox.files("out").len(), 1200);
    assert_eq!(records[&urls[0]]["path"], sandbox.path("out/f0.txt").to_str().unwrap());
    assert_eq!(sandbox.status()["state"], "finished");
}

#[test]
fn one_line_that_is_no_url_queues_nothing() {
    let (site, sandbox) = (echo(), Sandbox::new());
    sandbox.write("urls.txt", format!("{}\n\nnot a url\n{}\n", site.url("/a"), site.url("/b")));
    let refused =
        sandbox.run("register -i urls.txt", 2).says("urls.txt, line 3").says("--skip-invalid");
    assert_eq!(refused.stdout, "");
    assert_eq!(sandbox.run("jobs --json", 0).stdout.trim(), "[]");

    sandbox.run("get -i urls.txt --skip-invalid", 0).says("1 of the list's lines");
    assert_eq!(site.paths(), ["/a", "/b"]);
    assert_eq!(sandbox.records()[&site.url("/b")]["seq"], 1);
}

#[test]
fn nothing_is_overwritten_and_a_second_get_skips_what_it_has() {
    let (site, sandbox) = (echo(), Sandbox::new());
    sandbox.write("out/mine.txt", "my own");
    let urls = ["/mine.txt", "/a/x.txt", "/b/X.txt"].map(|path| site.url(path));
    sandbox.run(&format!("get -o out {}", urls.join(" ")), 0);
    let files = sandbox.files("out");
    assert_eq!(files["mine.txt"], b"my own");
    assert_eq!(files.keys().map(|name| name.to_lowercase()).collect::<BTreeSet<_>>().len(), 4);

    let again = sandbox.run(&format!("get -o out {} {} {}", urls[2], urls[1], urls[0]), 0);
    assert_eq!(sandbox.files("out"), files);
    if rustix::fs::listxattr(sandbox.path("out/x.txt"), &mut [0u8; 256]).unwrap_or(0) > 0 {
        assert_eq!(again.stdout.matches("skipped: ").count(), 3);
        assert_eq!(site.hits().len(), 3);
    }
}

#[test]
fn a_url_listed_twice_has_one_record_with_its_first_seq_and_columns() {
    let (site, sandbox) = (echo(), Sandbox::new());
    let (a, b) = (site.url("/a.jpg?x=1&y=2"), site.url("/a.jpg?y=2&x=1"));
    sandbox.write("list.csv", format!("Label;URL\r\ncat;{a}\r\n../dog;{b}\r\nagain;{a}#top\r\n"));
    sandbox.run("get -i list.csv -o out --filename {label}/{seq}.{ext}", 0);
    let records = sandbox.records();
    assert_eq!(
        (records.len(), &records[&a]["seq"], &records[&a]["meta"]),
        (2, &json!(0), &json!({"Label": "cat"}))
    );
    assert_eq!(sandbox.files("out").into_keys().collect::<Vec<_>>(), ["_._dog/1.jpg", "cat/0.jpg"]);
    sandbox.run("get -i list.csv --filename {lable}", 2).says("{lable}").says("Label");
}

#[test]
fn a_checksum_of_any_kind_is_checked() {
    let (site, sandbox) = (Site::new(|_| Reply::text("abc")), Sandbox::new());
    let sums = [
        "900150983CD24FB0D6963F7D28E17F72",
        "a9993e364706816aba3e25717850c26c9cd0d89d",
        &sha256("abc"),
        "",
        &sha256("x"),
    ];
    let rows =
        sums.iter().enumerate().map(|(n, sum)| format!("{},{sum}\n", site.url(format!("/{n}"))));
    sandbox.write("list.csv", format!("url,sum\n{}", rows.collect::<String>()));
    let output = sandbox.run("get -i list.csv -o out --checksum-column SUM", 1);
    assert!(output.stdout.contains(&format!("failed: {}, checksum", site.url("/4"))));
    assert_eq!(sandbox.files("out").into_keys().collect::<Vec<_>>(), ["0", "1", "2", "3"]);
    sandbox.run("get -i list.csv --checksum-column md5", 2).says("\"sum\"");
}

#[test]
fn the_exit_status_follows_max_failures() {
    let site =
        Site::new(|hit| if hit.number() < 2 { Reply::status(404) } else { Reply::text("ok") });
    let sandbox = Sandbox::new();
    sandbox.write("urls.txt", crate::list(&site, 10));
    for (tolerance, code) in [("1", 1), ("2", 0), ("19%", 1), ("20%", 0)] {
        sandbox.run(
            &format!("get -i urls.txt --store none --rate 0 --max-failures {tolerance}"),
            code,
        );
        sandbox.run("status --wait", code);
    }
}

#[test]
fn a_job_file_is_the_same_job_however_it_was_saved() {
    let site = Site::tree(30);
    let toml = format!(
        "kind = \"crawl\" # café\nurls = [\"{}\"]\nrate = 0\ndepth = 1\ntimeout = 5\nfield = {{ link = \"a@href\" }}\n",
        site.url("/0")
    );
    let utf16 = format!("\u{feff}{toml}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let latin1 = toml.replace('\n', "\r").chars().map(|c| c as u8).collect();
    for saved in [toml.clone().into_bytes(), utf16, latin1] {
        let sandbox = Sandbox::new();
        sandbox.write("job.toml", saved);
        sandbox.run("run job.toml", 0);
        let records = sandbox.records();
        assert_eq!(records.len(), 9);
        assert_eq!(records[&site.url("/0")]["fields"], json!({"link": site.url("/1")}));
    }
}

#[test]
fn bad_input_is_refused_with_its_cause() {
    let sandbox = Sandbox::new();
    sandbox.write("empty.txt", "# nothing\n");
    sandbox.write("image.png", b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0");
    sandbox.write("typo.toml", "per-host = 2");
    sandbox.write("typed.toml", "rate = \"fast\"");
    sandbox.write("curly.toml", "\nheader = “X-Key: hunter2”");
    let url = "http://127.0.0.1:9/";
    for (line, cause) in [
        ("get".to_owned(), "no URLs"),
        ("get -i empty.txt".into(), "empty.txt"),
        ("get -i image.png".into(), "image.png"),
        ("get -i .".into(), "is a folder"),
        ("get -i absent.txt".into(), "absent.txt"),
        ("get empty.txt".into(), "put -i before it"),
        ("run typo.toml".into(), "Did you mean \"per_host\""),
        ("run typed.toml".into(), "rate: invalid type"),
        ("run curly.toml".into(), "line 2"),
        (format!("get {url} --depth 1"), "use crawl"),
        (format!("get {url} --rate -1"), "--rate"),
        (format!("get {url} --per-host 0"), "--per-host"),
        (format!("get {url} --timeout soon"), "--timeout"),
        (format!("get {url} -o empty.txt/x"), "-o"),
        (format!("get {url} --filename ../x"), "inside the folder"),
        (format!("crawl {url} --include ("), "--include"),
        (format!("crawl {url} --field a=b["), "--field"),
        ("status nope".into(), "no job"),
    ] {
        assert!(!sandbox.run(&line, 2).says(cause).stderr.contains("hunter2"));
    }
    assert_eq!(sandbox.run("jobs --json", 0).stdout.trim(), "[]");
}

#[test]
fn the_summary_counts_the_rows_that_were_dropped() {
    let (site, sandbox) = (Site::tree(0), Sandbox::new());
    let [a, b, c] = ["/a|1", "/b", "/c"].map(|path| site.url(path));
    let rows = format!("{b}\t\"Dawn over\n{a}\tfirst\n{c}\tsize 12\"\n{a}\tsecond\n");
    sandbox.write("list.tsv", format!("url\tcaption\n{rows}"));
    sandbox.run("get -i list.tsv", 2).says("line 2").says("opens a quote");
    let summary = sandbox.run("get -i list.tsv --skip-invalid -o out", 0);
    summary.says("1 of the list's lines").says("1 row repeated");
    let records = sandbox.records();
    assert_eq!(records[&site.url("/a%7C1")]["meta"]["caption"], "first");
    assert_eq!((records.len(), site.hits().len()), (2, 2));
}
