//! `--markdown`, and its export. What each element becomes is tested in `crates/extract`.

use crate::support::{Reply, Sandbox, Site};

const GUIDE: &str = "<title>A \"guide\": <b></title><nav><a href=/copy>Menu</a></nav>\
    <main><h1>Guide</h1><pre class=language-sh>ls</pre><a href=old>More</a></main>\
    <a href=/notes.json></a><a href=/empty></a><a href=/deep></a>";

fn manual() -> Site {
    Site::new(|hit| match hit.path.as_str() {
        "/" | "/copy" => Reply::html(GUIDE),
        "/old" => Reply::redirect("/new/"),
        "/new/" => Reply::ok("text/html; charset=latin1", &b"<img src=a.png alt=caf\xe9>"[..]),
        "/deep" => Reply::html(format!("Top{}", "<div><ul><li><dl><dd><h2>".repeat(200))),
        "/empty" => Reply::html("<nav>Menu</nav>"),
        _ => Reply::ok("application/json", r#""<p>Not a page""#),
    })
}

fn guide(site: &Site) -> String {
    format!("# Guide\n\n```sh\nls\n```\n\n[More]({})\n", site.url("/old"))
}

#[test]
fn a_record_has_its_pages_markdown_only_when_asked() {
    let (site, sandbox) = (manual(), Sandbox::new());
    sandbox.run(&format!("crawl {} --rate 0 --markdown", site.url("/")), 0);
    let records = sandbox.records();
    assert_eq!(records[&site.url("/")]["markdown"], guide(&site));
    assert_eq!(records[&site.url("/notes.json")].get("markdown"), None);
    assert_eq!(records[&site.url("/deep")]["scrape_truncated"], true);

    sandbox.run(&format!("crawl {} --rate 0", site.url("/")), 0);
    assert!(sandbox.records().values().all(|record| record.get("markdown").is_none()));
}

#[test]
fn each_distinct_page_gets_the_same_file_however_the_job_kept_it() {
    let site = manual();
    let titles =
        ["title", "headline"].map(|key| format!("{key}: \"A \\\"guide\\\": \\u003cb>\"\n"));
    let titles = titles.concat();
    let front = |path, more: &str| format!("---\nurl: \"{}\"\n{more}---\n\n", site.url(path));
    let expected = [
        ("deep.md", front("/deep", "truncated: true\n") + "Top\n"),
        ("index.md", front("/", &titles) + &guide(&site)),
        ("new/index.md", front("/new/", "") + &format!("![café]({})\n", site.url("/new/a.png"))),
    ];
    for options in ["--markdown --store none", "--store warc", "-o mirror"] {
        let sandbox = Sandbox::new();
        sandbox.run(&format!("crawl {} --rate 0 {options}", site.url("/")), 0);
        sandbox
            .run("export --format markdown -o out", 0)
            .says("Exported 3 pages to out")
            .says("Text is missing from 1 page");
        let files = sandbox.files(&format!("out/{}", site.host().replace(':', "_")));
        let files =
            files.iter().map(|(name, text)| (&**name, str::from_utf8(text).unwrap().into()));
        assert_eq!(files.collect::<Vec<(_, String)>>(), expected, "{options}");
    }
}

#[test]
fn metadata_is_in_the_record_and_the_front_matter_and_outlives_a_304() {
    let site = Site::new(|hit| match hit.header("if-none-match") {
        Some(_) => Reply::status(304),
        None => Reply::html(
            "<meta name=description content='Why: \"the moon\"'>\
             <h1>Tides</h1><p>By Ann Lee, 03/05/2024",
        )
        .with("Content-Language", "en-gb")
        .with("Link", "</tides>; rel=canonical")
        .with("ETag", "1"),
    });
    let expected = [
        ("headline", "Tides"),
        ("author", "Ann Lee"),
        ("date", "2024-05-03"),
        ("language", "en-GB"),
        ("description", "Why: \"the moon\""),
        ("canonical", &site.url("/tides")),
    ];
    let sandbox = Sandbox::new();
    for status in [200, 304] {
        sandbox
            .run(&format!("get {} --store none --markdown --name n --since n", site.url("/")), 0);
        let record = &sandbox.records()[&site.url("/")];
        assert_eq!(record["status"], status);
        assert_eq!(expected.map(|(name, _)| (name, record[name].as_str().unwrap())), expected);
    }
    sandbox.run("export --format markdown -o out", 0);
    let file = String::from_utf8(sandbox.files("out").into_values().last().unwrap()).unwrap();
    let lines = expected.map(|(name, value)| format!("{name}: {value:?}\n")).concat();
    assert!(file.contains(&format!("\n{lines}---\n")), "{file}");
}

#[test]
fn content_and_remove_shape_the_markdown_and_say_what_they_missed() {
    let site = Site::new(|hit| match hit.path.as_str() {
        "/" => Reply::html("<a href=/other>On</a><div id=text>a<p class=ad>b</p>c</div>"),
        _ => Reply::html("<p>d<p class=ad>e"),
    });
    let sandbox = Sandbox::new();
    let options = "--rate 0 --content div#text --remove .ad --remove .typo";
    sandbox
        .run(&format!("crawl {} {options}", site.url("/")), 0)
        .says("1 selector matched nothing: --remove .typo.")
        .says("1 page had no match for the content's selector");
    let records = sandbox.records();
    assert_eq!(records[&site.url("/")]["markdown"], "a\n\nc\n");
    assert_eq!(records[&site.url("/other")]["markdown"], "d\n");
    assert_eq!(records[&site.url("/other")]["matches"]["content"], 0);

    sandbox.run("export --format markdown -o out", 0);
    let files = sandbox.files(&format!("out/{}", site.host().replace(':', "_")));
    assert!(files["index.md"].ends_with(b"---\n\na\n\nc\n"));

    sandbox.run(&format!("get {} --content table", site.url("/")), 0).says("nothing: --content.");
    sandbox.run(&format!("get {} --remove a@href", site.url("/")), 2).says("must select elements");
}
