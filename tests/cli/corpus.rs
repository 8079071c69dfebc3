//! `export` of a corpus: `--sync`, `--links none`, chunks, `llms.txt`, and what is left out.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use serde_json::{Value, json};

use crate::support::{Reply, Sandbox, Site};

const LEDGER: &str = "out/.honeybee-export.jsonl";

/// A site that is crawled, edited and crawled again. `between` runs after the first crawl.
fn edited(between: impl FnOnce(&Sandbox, &str)) -> (Sandbox, String) {
    let is_edited = Arc::new(AtomicBool::new(false));
    let site = Site::new({
        let is_edited = is_edited.clone();
        move |hit| match (hit.path.as_str(), is_edited.load(Ordering::SeqCst)) {
            ("/", false) => Reply::links(["/same", "/changed", "/old/gone", "/noted"]),
            ("/", true) => Reply::links(["/same", "/changed", "/new"]),
            ("/changed", true) => Reply::html("<p>Second"),
            (path, _) => Reply::html(format!("<p>First {path}")),
        }
    });
    let (sandbox, host) = (Sandbox::new(), site.host().replace(':', "_"));
    let crawl = format!("crawl {} --rate 0", site.url("/"));
    sandbox.run(&crawl, 0);
    between(&sandbox, &host);
    is_edited.store(true, Ordering::SeqCst);
    sandbox.run(&crawl, 0);
    (sandbox, host)
}

#[test]
fn sync_makes_a_folder_match_the_job_and_touches_only_its_own_files() {
    for (format, extension) in [("markdown", "md"), ("files", "html")] {
        let export = format!("export --format {format} -o");
        let (sandbox, host) = edited(|sandbox, host| {
            sandbox.run(&format!("{export} out"), 0);
            sandbox.write(&format!("out/{host}/mine.{extension}"), "mine");
            sandbox.write(&format!("out/{host}/noted.{extension}"), "with my notes");
        });
        sandbox.run(&format!("{export} fresh"), 0);
        let mut expected = sandbox.files(&format!("fresh/{host}"));
        expected.insert(format!("mine.{extension}"), "mine".into());
        expected.insert(format!("noted.{extension}"), "with my notes".into());

        sandbox.run(&format!("{export} out"), 0).says("though stale. Add --sync");
        assert!(sandbox.path(&format!("out/{host}/old/gone.{extension}")).exists());
        sandbox
            .run(&format!("{export} out --sync"), 0)
            .says("1 file of an earlier export stayed, having been edited");
        assert_eq!(sandbox.files(&format!("out/{host}")), expected, "{format}");
        assert!(!sandbox.path(&format!("out/{host}/old")).exists());
        sandbox
            .run(&format!("{export} out --sync"), 0)
            .says("Files: 0 written, ")
            .says(" 0 removed");
    }
}

#[test]
fn sync_knows_a_copied_folder_and_one_of_the_first_release() {
    // A copy has no marks on its files. The first release wrote marks, and no ledger.
    let copy = |sandbox: &Sandbox| {
        for (name, bytes) in sandbox.files("out") {
            std::fs::remove_file(sandbox.path(&format!("out/{name}"))).unwrap();
            sandbox.write(&format!("out/{name}"), bytes);
        }
    };
    let unlist = |sandbox: &Sandbox| std::fs::remove_file(sandbox.path(LEDGER)).unwrap();
    for change in [copy, unlist] {
        let (sandbox, _) = edited(|sandbox, _| {
            sandbox.run("export --format markdown -o out", 0);
            change(sandbox);
        });
        sandbox.run("export --format markdown -o out --sync", 0);
        sandbox.run("export --format markdown -o fresh", 0);
        let names =
            |folder| sandbox.files(folder).into_iter().filter(|(name, _)| name.ends_with(".md"));
        assert_eq!(names("out").collect::<Vec<_>>(), names("fresh").collect::<Vec<_>>());
    }
}

#[test]
fn sync_spares_downloads_other_formats_and_all_if_the_job_has_nothing() {
    let (site, sandbox) =
        (Site::new(|hit| Reply::html(format!("<p>{}", hit.path))), Sandbox::new());
    sandbox.run(&format!("crawl {} -o out", site.url("/a")), 0);
    sandbox.run("export --format files -o out", 0);
    sandbox.run("export --format markdown -o out", 0);
    sandbox.run(&format!("crawl {}", site.url("/b")), 0);
    sandbox.run("export --format files -o out --sync", 0).says("0 removed");
    let before = sandbox.files("out");
    assert_eq!(before.len(), 4, "{:?}", before.keys());

    let dead = Site::new(|_| Reply::status(404));
    sandbox.run(&format!("crawl {}", dead.url("/")), 1);
    sandbox.run("export --format markdown -o out --sync", 1).says("1 failed (http_status)");
    sandbox.run(&format!("crawl {} --detach", dead.url("/")), 0);
    sandbox.run("export --format markdown -o out --sync", 2).says("has not ended");
    assert_eq!(sandbox.files("out"), before);
}

fn manual() -> (Site, Sandbox) {
    let site = Site::new(|hit| match hit.path.as_str() {
        "/docs/" | "/docs/index.html" => Reply::html(
            "<meta name=description content='# 1 manual'>\
             <title>The [manual]</title><main><h1 id=top>Manual</h1><p>Read <a href=api/os>this</a>.\
             <a href=index.html></a><a href=logo.png></a><a href=missing></a><a href=blank></a>",
        ),
        "/docs/api/os" => Reply::html(
            "<meta name=description content='Files & <paths>'>\
             <title>os | The manual</title><main><section id=module><h1>os</h1><p>About.\
             <dl><dt class=sig id=os.cwd>cwd()<dd><p>Gives a <a href=../>folder</a>.</dl>",
        ),
        "/docs/logo.png" => Reply::ok("image/png", &b"\x89PNG\r\n\x1a\n\0"[..]),
        "/docs/blank" => Reply::html(""),
        _ => Reply::status(404),
    });
    let sandbox = Sandbox::new();
    sandbox.run(&format!("crawl {} --rate 0", site.url("/docs/")), 0);
    (site, sandbox)
}

#[test]
fn chunks_have_their_headings_and_anchors_however_the_job_kept_its_pages() {
    let (site, sandbox) = manual();
    let export = "export --format chunks --links none";
    let output = sandbox.run(export, 0).says("Exported 2 pages to standard output, as 3 chunks");
    let chunks = output.stdout.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    let chunks: Vec<_> = chunks.map(|it| json!([it["url"], it["headings"], it["text"]])).collect();
    let expected = [
        json!([site.url("/docs/#top"), ["Manual"], "# Manual\n\nRead this."]),
        json!([site.url("/docs/api/os#module"), ["os"], "# os\n\nAbout."]),
        json!([site.url("/docs/api/os#os.cwd"), ["os", "cwd()"], "## `cwd()`\n\nGives a folder."]),
    ];
    assert_eq!(chunks, expected);
    assert!(output.stdout.ends_with(",\"title\":\"os\"}\n"), "{}", output.stdout);

    sandbox.run(&format!("crawl {} --rate 0 --markdown --store none", site.url("/docs/")), 0);
    sandbox.write("out/chunks.jsonl", "of an older run");
    sandbox.run(&format!("{export} -o out/chunks.jsonl"), 0);
    assert_eq!(sandbox.files("out")["chunks.jsonl"], output.bytes);
}

#[test]
fn llms_txt_lists_the_pages_and_its_twin_holds_them() {
    let (site, sandbox) = manual();
    sandbox.run("export --format llms --links none -o out", 0).says("Exported 2 pages to out");
    let text = |name: &str| String::from_utf8(sandbox.files("out")[name].clone()).unwrap();
    let (home, os) = (site.url("/docs/"), site.url("/docs/api/os"));
    let title = r"The \[manual\]";
    let index = format!(
        "# {title}\n\n> \\# 1 manual\n\n## Pages\n\n- [{title}]({home})\n\n## api\n\n\
         - [os]({os}): Files & \\<paths>\n"
    );
    assert_eq!(text("llms.txt"), index);
    let full = text("llms-full.txt");
    assert!(full.starts_with(&format!(
        "# {title}\n\nSource: <{home}>\n\n# Manual\n\nRead this.\n\n# os\n"
    )));
    assert!(full.ends_with("Gives a folder.\n\n"), "{full}");
}

#[test]
fn every_export_counts_what_it_left_out() {
    let (_site, sandbox) = manual();
    for format in ["markdown", "chunks", "llms"] {
        sandbox.run(&format!("export --format {format} -o {format}"), 0).says(
            "Left out 4 URLs: 1 failed (http_status), 1 neither a page nor a document, 1 with no \
             content, 1 with the same body as another.",
        );
    }
    for format in ["files", "warc", "wacz"] {
        let export = format!("export --format {format} -o {format}");
        sandbox.run(&export, 0).says("Left out 1 URL: 1 failed (http_status).");
    }
}

#[test]
fn an_option_of_another_format_is_refused() {
    let sandbox = Sandbox::new();
    for (options, why) in [
        ("-o a.wacz --sync", "--sync is only for a folder"),
        ("-o a --format files --links none", "--links is only for"),
        ("-o a --format llms --chunk-size 500", "--chunk-size is only for"),
        ("--format chunks --chunk-size 5", "100..=100000"),
        ("--format chunks -o a.csv", "chunks are JSON Lines"),
        ("--format llms -o llms.txt", "two files in a folder"),
        ("--format markdown", "with -o PATH"),
    ] {
        sandbox.run(&format!("export {options}"), 2).says(why);
    }
}
