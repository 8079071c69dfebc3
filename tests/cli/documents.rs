//! Documents under `--markdown`. `tests/support/make_documents.py` makes them.

use std::collections::BTreeMap;
use std::process::Command;
use std::sync::{Barrier, LazyLock};
use std::time::Duration;

use honeybee_core::Settings;
use honeybee_core::unconverted::{MarkdownReason, Unconverted};
use honeybee_documents::{Converter, Kind, Limits};
use honeybee_extract::Document;
use serde_json::{Value, json};

use crate::list;
use crate::support::{Process, Reply, Sandbox, Site, eventually, sha256};

const PROSE: &str = "A colony keeps its brood warm through the winter by shivering.";

type Files = BTreeMap<String, Vec<u8>>;

pub static HONEST: LazyLock<Files> = LazyLock::new(|| make("honest"));
static HOSTILE: LazyLock<Files> = LazyLock::new(|| make("hostile"));

fn make(which: &str) -> Files {
    let python = std::env::var_os("HONEYBEE_TEST_PYTHON").expect("set HONEYBEE_TEST_PYTHON");
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/support/make_documents.py");
    let sandbox = Sandbox::new();
    Process::start(Command::new(python).args([script, which]).arg(sandbox.path(""))).exits(0);
    sandbox.files("")
}

/// Its first page links to the files that are named. Like many a server, it knows no file's type.
fn library(files: &'static Files, names: &[&'static str]) -> Site {
    let names = names.to_vec();
    Site::new(move |hit| match files.get(&hit.path[1..]) {
        Some(file) => Reply::ok("application/octet-stream", file.clone()),
        None => Reply::links(&names),
    })
}

/// The records of a crawl, by their paths less the first slash.
fn crawl(sandbox: &Sandbox, site: &Site, options: &str) -> (BTreeMap<String, Value>, String) {
    let summary = sandbox.run(&format!("crawl {} --rate 0 {options}", site.url("/")), 0).stderr;
    let records = sandbox.records().into_iter();
    (records.map(|(url, record)| (url[site.url("/").len()..].into(), record)).collect(), summary)
}

#[track_caller]
fn assert_has(record: &Value, field: &str, text: &str) {
    assert!(record[field].as_str().is_some_and(|it| it.contains(text)), "no {text:?} in {record}");
}

fn unconverted(sandbox: &Sandbox) -> Value {
    let status = sandbox.status();
    let caveats = status["caveats"].as_array().unwrap().iter();
    let ours = caveats.filter(|caveat| caveat["kind"] == "unconverted");
    ours.map(|caveat| (caveat["reason"].as_str().unwrap(), caveat["count"].clone())).collect()
}

#[test]
#[ignore = "needs Python's document libraries"]
fn each_format_gives_its_text_and_its_title() {
    let expected = [
        ("guide.pdf", json!("Bienen im Winter, für alle"), format!("# Wintering\n\n{PROSE}")),
        ("no-copying.pdf", json!("Bienen im Winter, für alle"), r"Write \<name> on".into()),
        ("letter.pdf", Value::Null, "Closed today.".into()),
        ("recognised.pdf", json!("Wintering"), "autumn.\n\nThis sentence was read from".into()),
        ("tight.pdf", Value::Null, PROSE.into()),
        ("cover.pdf", json!("Bees"), PROSE.into()),
        ("report.docx", json!("Hives & frames"), format!("# Frames\n\n{PROSE}\n\n- Größe \\<")),
        ("slides.pptx", json!("Swarms"), "# Where they go\n".into()),
        ("harvest.xlsx", json!("Harvest"), "| north | 12.5 |".into()),
        ("book.epub", json!("The Life of the Bee"), format!("## The swarm\n\n{PROSE}")),
    ];
    let (site, sandbox) = (library(&HONEST, &expected.each_ref().map(|it| it.0)), Sandbox::new());
    let (records, _) = crawl(&sandbox, &site, "--markdown");
    for (name, title, text) in expected {
        assert_has(&records[name], "markdown", &text);
        assert_eq!(records[name]["title"], title, "{name}");
        assert_eq!(records[name].get("markdown_error"), None, "{name}");
    }
    for name in ["guide.pdf", "report.docx", "book.epub"] {
        let record = &records[name];
        assert_eq!([&record["author"], &record["date"]], ["Ann Lee", "2024-03-15"], "{name}");
    }
    // Its program calls the author `anonymous`.
    assert_eq!(records["letter.pdf"].get("author"), None);
}

#[test]
#[ignore = "needs Python's document libraries"]
fn what_cannot_be_read_is_said_and_counted_and_its_download_stays_good() {
    let expected = [
        ("scan.pdf", "scanned", "every page", None),
        ("part-scan.pdf", "scanned", "3 of its 22 pages: 10-11, 21", Some(PROSE)),
        ("locked.pdf", "encrypted", "password", None),
        ("locked.docx", "encrypted", "password", None),
        ("half.pdf", "damaged", "could not be read", None),
        ("half.docx", "damaged", "cut short", None),
        ("glyphs.pdf", "damaged", "which letters they draw on every page", None),
        ("drm.epub", "encrypted", "DRM", None),
        ("lost-slide.pptx", "damaged", "slide2.xml", Some("Why they leave")),
    ];
    let (site, sandbox) = (library(&HONEST, &expected.map(|it| it.0)), Sandbox::new());
    let (records, summary) = crawl(&sandbox, &site, "--markdown");
    for (name, reason, error, text) in expected {
        let record = &records[name];
        assert_eq!(record["markdown_reason"], reason, "{record}");
        assert_has(record, "markdown_error", error);
        match text {
            Some(text) => assert_has(record, "markdown", text),
            None => assert_eq!(record.get("markdown"), None, "{name}"),
        }
        assert_eq!(record["outcome"], "fetched");
        assert_eq!(record["sha256"], sha256(&HONEST[name]));
    }
    assert_eq!(unconverted(&sandbox), json!({"scanned": 2, "encrypted": 3, "damaged": 4}));
    assert!(summary.contains("3 documents were encrypted"), "{summary}");
}

#[test]
#[ignore = "needs Python's document libraries"]
fn a_document_is_known_by_its_bytes() {
    let site = Site::new(|hit| match &hit.path[1..] {
        "page" => Reply::html(HONEST["guide.pdf"].clone()),
        "download" => Reply::ok("application/octet-stream", HONEST["report.docx"].clone()),
        "wrong.pdf" => Reply::ok("application/pdf", HONEST["report.docx"].clone()),
        "gone.pdf" => Reply::ok("application/pdf", "<html><p>Please log in"),
        "login.pdf" => Reply::html("<p>Please log in"),
        _ => Reply::links(["page", "download", "wrong.pdf", "gone.pdf", "login.pdf"]),
    });
    let (records, _) = crawl(&Sandbox::new(), &site, "--markdown");
    for name in ["page", "download", "wrong.pdf"] {
        assert_has(&records[name], "markdown", PROSE);
    }
    assert_has(&records["gone.pdf"], "markdown_error", "perhaps an error page");
    assert_eq!(records["gone.pdf"].get("markdown"), None);
    assert_eq!(records["login.pdf"]["markdown"], "Please log in\n");
}

#[test]
fn text_is_read_in_any_charset() {
    const TEXT: &str = "Die Bienen überwintern in einer großen Traube.\n";
    let site = Site::new(|hit| {
        let latin = Vec::from_iter(TEXT.chars().map(|it| it as u8));
        let wide = Vec::from_iter(TEXT.encode_utf16().flat_map(u16::to_le_bytes));
        match &hit.path[1..] {
            "labelled" => Reply::ok("text/plain; charset=latin1", latin),
            "guessed" => Reply::text(latin),
            "wide.txt" => Reply::ok("application/octet-stream", [&[0xff, 0xfe], &*wide].concat()),
            "windows" => Reply::text(format!("\u{feff}{}", TEXT.replace('\n', "\r\n"))),
            "README.md" => Reply::text("# Read *me*\n\n<b>Now</b>"),
            "notes" => Reply::text("# Read *me*"),
            _ => Reply::links(["labelled", "guessed", "wide.txt", "windows", "README.md", "notes"]),
        }
    });
    let (records, _) = crawl(&Sandbox::new(), &site, "--markdown");
    for name in ["labelled", "guessed", "wide.txt", "windows"] {
        assert_eq!(records[name]["markdown"], TEXT, "{name}");
    }
    assert_eq!(records["README.md"]["markdown"], "# Read *me*\n\n<b>Now</b>\n");
    assert_eq!(records["README.md"]["title"], "Read me");
    assert_eq!(records["notes"]["markdown"], "```\n# Read *me*\n```\n");
}

#[test]
#[ignore = "needs Python's document libraries"]
fn every_way_to_run_and_to_store_gives_the_same_markdown() {
    let site = library(&HONEST, &["report.docx", "locked.docx"]);
    let url = site.url("/report.docx");
    let tried = Sandbox::new().run(&format!("try {url} --markdown"), 0).stdout;
    let tried: Value = serde_json::from_str(&tried).unwrap();
    assert_has(&tried, "markdown", PROSE);

    for options in ["--store none", "--store warc", "-o files"] {
        let sandbox = Sandbox::new();
        sandbox.run(&format!("get {url} --markdown {options}"), 0);
        assert_eq!(sandbox.records()[&url]["markdown"], tried["markdown"], "{options}");
    }
    for options in ["--markdown --store none", "--store warc", "-o files"] {
        let sandbox = Sandbox::new();
        let (records, _) = crawl(&sandbox, &site, options);
        let has_markdown = records["report.docx"].get("markdown").is_some();
        assert_eq!(has_markdown, options.contains("--markdown"));
        sandbox
            .run("export --format markdown -o out", 0)
            .says("Exported 2 pages")
            .says("1 encrypted");
        let files = sandbox.files(&format!("out/{}", site.host().replace(':', "_")));
        let file = str::from_utf8(&files["report.docx.md"]).unwrap();
        assert!(file.contains("title: \"Hives & frames\"\n"), "{file}");
        assert!(file.ends_with(tried["markdown"].as_str().unwrap()), "{file}");
    }
}

#[test]
#[ignore = "needs Chromium and Python's document libraries"]
fn a_rendered_crawl_converts_its_documents() {
    let site = library(&HONEST, &["report.docx"]);
    let (records, _) = crawl(&Sandbox::new(), &site, "--markdown --render");
    assert_has(&records["report.docx"], "markdown", PROSE);
}

#[test]
fn documents_that_find_their_step_full_are_converted_in_a_later_one() {
    // They are answered together, so all are in flight before the step has any Markdown.
    let (count, text) = (14, "a".repeat(4_000_000));
    let (barrier, body) = (Barrier::new(count), text.clone());
    let site = Site::new(move |hit| {
        if hit.nth == 1 && hit.number() > 0 {
            barrier.wait();
        }
        Reply::ok("text/markdown", if hit.number() > 0 { &body } else { "" })
    });
    let sandbox = Sandbox::new();
    sandbox.write("urls", list(&site, count + 1));
    let flags = "--markdown --store none --rate 0 --per-host 16 --timeout 10m";
    sandbox.run(&format!("get -i urls {flags}"), 0);
    let records = sandbox.records();
    let whole = records.values().filter(|record| record["markdown"] == format!("{text}\n"));
    assert_eq!(whole.count(), count);
    assert_eq!(site.hits().len(), 1 + count + 2, "twelve fit in 48 MiB");
}

#[test]
fn a_document_over_the_limit_is_downloaded_and_counted() {
    let site = Site::new(|_| Reply::ok("application/pdf", vec![b'%'; (50 << 20) + 1]));
    let (url, sandbox) = (site.url("/"), Sandbox::new());
    sandbox.run(&format!("get {url} --markdown --store none"), 0);
    let record = &sandbox.records()[&url];
    assert_eq!(record["bytes"], (50 << 20) + 1);
    assert_has(record, "markdown_error", "over 50 MiB");
    assert_eq!(unconverted(&sandbox), json!({"too_large": 1}));
}

#[test]
#[ignore = "needs Python's document libraries"]
fn a_hostile_document_fails_alone() {
    let site = library(&HOSTILE, &["deep.pdf", "deep.rtf", "bomb.docx"]);
    let (records, _) = crawl(&Sandbox::new(), &site, "--markdown");
    assert_has(&records["deep.pdf"], "markdown_error", "nested too deeply");
    assert_has(&records["deep.rtf"], "markdown_error", "nested too deeply");
    assert_eq!(records["bomb.docx"]["markdown_reason"], "too_large");
    assert_has(&records[""], "markdown", "deep.pdf");
    assert_eq!(site.hits().len(), 4, "a worker died");
}

/// Why a hostile PDF gives nothing within these limits.
async fn refusal(name: &str, limits: Limits) -> Unconverted {
    let converter = Converter::new(limits).running(env!("CARGO_BIN_EXE_honeybee").into());
    let url = "http://a.test/".parse().unwrap();
    let document = Document::new(&url, None, &HOSTILE[name]);
    converter.convert(Kind::Pdf, &document).await.unwrap().unconverted.unwrap()
}

#[tokio::test]
#[ignore = "needs Python's document libraries"]
async fn a_conversion_ends_at_each_of_its_limits() {
    let usual = Limits::of(&Settings::stack().with_memory(512));
    let memory = "converting it took too much memory; it gets 204 MiB";
    // An unoptimised build is slow to get that far.
    let patient = Limits { cpu_seconds: 240, ..usual };
    assert_eq!(refusal("bomb.pdf", patient).await, MarkdownReason::TooLarge.because(memory));
    for (limits, error) in [
        (Limits { cpu_seconds: 1, ..usual }, "converting it took over 1 s of CPU time"),
        (Limits { wall_time: Duration::from_secs(1), ..usual }, "converting it took over 1 s"),
    ] {
        assert_eq!(refusal("endless.pdf", limits).await, MarkdownReason::Timeout.because(error));
    }
}

#[cfg(target_os = "linux")]
mod process {
    use std::fs;

    use rustix::process::Signal;

    use super::*;

    /// A field of a process's `stat`, counted from its state; `None` once it has ended.
    fn stat(id: &str, field: usize) -> Option<u32> {
        let stat = fs::read_to_string(format!("/proc/{id}/stat")).ok()?;
        let fields = stat.rsplit_once(") ")?.1;
        fields.split(' ').nth(field)?.parse().ok().filter(|_| !fields.starts_with('Z'))
    }

    /// Starts a job that has one endless document, and returns the id of its converter too.
    fn converting(sandbox: &Sandbox, site: &Site, options: &str) -> (Process, String) {
        let worker =
            sandbox.spawn(&format!("get {} --markdown {options}", site.url("/endless.pdf")));
        let is_confined = |id: &String| {
            fs::read_link(format!("/proc/{id}/cwd")).is_ok_and(|it| it == sandbox.path(""))
                && fs::read_to_string(format!("/proc/{id}/limits")).is_ok_and(|limits| {
                    limits
                        .split_whitespace()
                        .take(11)
                        .skip(6)
                        .eq("Max cpu time 30 unlimited".split(' '))
                })
        };
        let mut converter = None;
        eventually("a converter runs", || {
            let ids = fs::read_dir("/proc").unwrap().flatten();
            converter = ids.filter_map(|it| it.file_name().into_string().ok()).find(is_confined);
            converter.is_some()
        });
        (worker, converter.unwrap())
    }

    /// It has not just run into its limit of 30 s, which is 3,000 ticks.
    fn assert_is_ended(converter: &str) {
        eventually("the converter ends", || {
            stat(converter, 11).inspect(|&ticks| assert!(ticks < 2000, "it went on")).is_none()
        });
    }

    #[test]
    #[ignore = "needs Python's document libraries"]
    fn a_converter_has_none_of_its_workers_environment_and_dies_with_it() {
        let (site, sandbox) = (library(&HOSTILE, &[]), Sandbox::new());
        let (worker, converter) = converting(&sandbox, &site, "");
        let environment = fs::read_to_string(format!("/proc/{converter}/environ")).unwrap();
        assert!(!environment.contains("PATH="), "{environment}");
        worker.signal(Signal::KILL);
        assert_is_ended(&converter);
    }

    #[test]
    #[ignore = "needs Python's document libraries"]
    fn a_step_that_must_end_does_not_wait_for_its_converter() {
        for (delivery, queued, counted) in
            [("at-least-once", 1, json!({})), ("at-most-once", 0, json!({"timeout": 1}))]
        {
            let (site, sandbox) = (library(&HOSTILE, &[]), Sandbox::new());
            let (worker, converter) =
                converting(&sandbox, &site, &format!("--delivery {delivery}"));
            worker.signal(Signal::INT);
            assert_is_ended(&converter);
            worker.wait();
            assert_eq!(sandbox.status()["counts"]["queued"], queued);
            assert_eq!(unconverted(&sandbox), counted);
        }
    }
}
