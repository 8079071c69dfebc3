//! `check`, and fragments.

use serde_json::{Value, json};

use crate::support::{Process, Reply, Sandbox, Site, json_lines};

/// Each place of each broken link: its URL, reason, page, line and text.
fn found(stdout: &str) -> Value {
    let places = |link: Value| {
        let place =
            |it: &Value| json!([link["url"], link["reason"], it["page"], it["line"], it["text"]]);
        Vec::from_iter(link["places"].as_array().unwrap().iter().map(place))
    };
    json_lines(stdout).into_iter().flat_map(places).collect()
}

#[test]
fn a_site_is_checked_with_its_fragments_and_nothing_is_left() {
    let other = Site::new(|hit| match hit.path.as_str() {
        "/doc" => Reply::html("<h2 id=use>"),
        "/bot" => Reply::status(403).with("cf-mitigated", "challenge"),
        _ => Reply::status(403),
    });
    let limited = Site::new(|_| Reply::status(429).with("Retry-After", 3600));
    let (away, busy) = (other.url(""), limited.url("/"));
    let site = Site::new(move |hit| match hit.path.as_str() {
        "/" => Reply::html(format!(
            "<a href=old#café>a</a><a href=old#gone>The <b>rest</b></a>\n<a href=http://>Empty</a>\n\
             <a href={away}/doc#use>b</a><a href={away}/doc#no>Other</a>\n<a href={away}/shut>Shut</a>\
             <a href={away}/bot>c</a><a href={busy}>d</a><a href=#/route>e</a><a href=#top>f</a>"
        )),
        "/old" => Reply::redirect("/new"),
        "/new" => Reply::html("<a name=café></a>\n<img src=lost.png alt=Logo>"),
        _ => Reply::status(404),
    });
    let (sandbox, home) = (Sandbox::new(), site.url("/"));
    std::fs::create_dir(sandbox.path("tmp")).unwrap();
    let check = |flags: &str, code| {
        let mut command = sandbox.command(&format!("check {home} --rate 0 {flags}"));
        Process::start(command.env("TMPDIR", sandbox.path("tmp"))).exits(code)
    };
    let mut expected = vec![
        json!(["http://", "invalid", home, 2, "Empty"]),
        json!([site.url("/lost.png"), "http_status", site.url("/old"), 2, "Logo"]),
        json!([site.url("/old#gone"), "fragment", home, 1, "The rest"]),
        json!([other.url("/doc#no"), "fragment", home, 3, "Other"]),
        json!([other.url("/shut"), "http_status", home, 4, "Shut"]),
    ];
    expected.sort_by_key(|link| link[0].as_str().unwrap().to_owned());
    let output =
        check("", 1).says("2 URLs could not be judged").says("1 fragment could not be judged");
    assert_eq!(found(&output.stdout), json!(expected));

    sandbox.write("ignored", "\u{feff}# old\r\n\r\n^http://$\r\nlost\\.png\r\n");
    check("--no-fragments --accept-status 403,405 --ignore-file ignored", 0).says("No broken link");
    assert_eq!(Vec::from_iter(sandbox.files("").into_keys()), ["ignored"]);

    sandbox.run(&format!("crawl {home} --fragments --rate 0 --exclude {}", limited.host()), 0);
    assert_eq!(found(&sandbox.run("broken", 1).stdout), json!(expected));
}

fn repository(site: &Site) -> Sandbox {
    let (sandbox, web) = (Sandbox::new(), site.url(""));
    let readme = format!(
        "# Über `it`\n\n[a](docs/a%20b.md#set-up-1) [b](#über-it) [c](/docs/) <me@a.test>\n\n\
         ```\n[no](code.md)\n```\n\n[![Badge](badge.svg)]({web}/fine#part)\nSee {web}/gone.\n\n\
         [Old *page*][old] and <a href=\"docs/a b.md#nowhere\">this</a>\n\n[old]: docs/old.md\n"
    );
    sandbox.write("README.md", readme);
    sandbox.write(
        "docs/a b.md",
        "## Set up\n## Set up\n[up](../README.md#%C3%BCber-it) [code](../run.sh#L3)",
    );
    sandbox.write(
        "docs/page.HTML",
        "<a href=/docs/page.HTML?x#a id=a></a>\n<script src=app.js></script>",
    );
    sandbox.write("node_modules/README.md", "[x](y)");
    sandbox.write("run.sh", "");
    sandbox
}

#[test]
fn files_are_checked_by_file_and_line() {
    let site = Site::new(|hit| {
        if hit.path == "/fine" { Reply::html("<p id=part>") } else { Reply::status(404) }
    });
    let sandbox = repository(&site);
    let mut expected = vec![
        json!(["badge.svg", "missing", "README.md", 9, null]),
        json!(["docs/a b.md#nowhere", "fragment", "README.md", 12, "this"]),
        json!(["docs/app.js", "missing", "docs/page.HTML", 2, null]),
        json!(["docs/old.md", "missing", "README.md", 12, "Old page"]),
    ];
    let offline =
        sandbox.run("check . --offline", 1).says("Checked 3 files").says("2 links to the web");
    assert_eq!((found(&offline.stdout), site.all_hits().len()), (json!(expected), 0));
    expected.push(json!([site.url("/gone"), "http_status", "README.md", 10, null]));
    assert_eq!(found(&sandbox.run("check .", 1).stdout), json!(expected));
    sandbox.run("check 'docs/a b.md'", 0);
}

#[test]
fn no_markup_hides_a_link_or_a_heading() {
    let bad = "[bad](missing.md)";
    let hiders = ["<iframe src=a.md />\n\n", "<Title>\n\n", "<template>\n\n", "a <script/> "];
    let mut files = Vec::from_iter(hiders.map(|before| ("a.md", format!("{before}{bad}"))));
    files.extend([
        ("a.md", format!("---\nsee: '[x](y)'\n---\n[v](#v2)\n\n---\n## v2\n\n{bad}\n\n---\n")),
        ("a.md", format!("!!! note\n\n    {bad}\n")),
        ("a.mdx", format!("<Tabs>\n  <Tab title=\"a\">\n    {bad}\n  </Tab>\n</Tabs>")),
        ("a.md", format!("# /u/{{id}}\n# A\n# A\n# A-1 {{#z}}\n[](#uid) [](#a-1-1) [](#z) {bad}")),
    ]);
    for (name, text) in files {
        let sandbox = Sandbox::new();
        sandbox.write(name, &text);
        let links = json_lines(&sandbox.run("check . --offline", 1).stdout);
        assert_eq!(Vec::from_iter(links.iter().map(|it| &it["url"])), ["missing.md"], "{text}");
    }
}

#[test]
fn what_a_style_sheet_names_is_tested() {
    const PAGE: &str = "<link rel=stylesheet href=a.css>";
    const SHEETS: [&str; 2] = ["@import 'b.css';", "\np { background: url(gone.png) }"];
    let site = Site::new(|hit| match hit.path.as_str() {
        "/" => Reply::html(PAGE),
        "/a.css" => Reply::ok("text/css", SHEETS[0]),
        "/b.css" => Reply::ok("text/css", SHEETS[1]),
        _ => Reply::status(404),
    });
    let sandbox = Sandbox::new();
    let links = json_lines(&sandbox.run(&format!("check {}", site.url("/")), 1).stdout);
    assert_eq!(Vec::from_iter(links.iter().map(|it| &it["url"])), [&site.url("/gone.png")]);
    for (name, text) in [("index.html", PAGE), ("a.css", SHEETS[0]), ("b.css", SHEETS[1])] {
        sandbox.write(name, text);
    }
    let expected = json!([["gone.png", "missing", "b.css", null, null]]);
    assert_eq!(found(&sandbox.run("check .", 1).stdout), expected);
}

#[test]
fn a_linked_host_gets_no_default_login_and_a_stray_bar_ignores_nothing_else() {
    let (sandbox, site) = (Sandbox::new(), Site::new(|_| Reply::status(404)));
    sandbox.write("a.md", format!("[a]({}) [b]({})", site.url("/gone"), site.url("/a|")));
    sandbox.write("netrc", "default login me password secret");
    sandbox.write("ignored", site.url("/a|"));
    let output = sandbox.run("check a.md --netrc=netrc --ignore-file ignored", 1);
    assert!(!output.says("1 link matched").stderr.contains("No page was read"));
    assert_eq!(Vec::from_iter(site.hits().iter().map(|it| it.header("authorization"))), [None]);
}

#[test]
fn a_pages_text_stays_text_in_a_report_for_ci() {
    let sandbox = Sandbox::new();
    sandbox.write("a,b.html", "\n<a href='x%0A::stop&amp;'>&lt;/failure> \u{1b}100%</a>");
    let github = sandbox.run("check . --format github", 1).stdout;
    assert!(
        github.starts_with(
            "::error file=a%2Cb.html,line=2,title=Broken link::x%0A::stop& (\"</failure>"
        ),
        "{github}"
    );
    assert!(github.lines().count() == 1 && github.contains("100%25") && !github.contains('\u{1b}'));
    sandbox.run("check . -o report.xml", 1);
    let junit = std::fs::read_to_string(sandbox.path("report.xml")).unwrap();
    assert!(
        junit.contains("failures=\"1\"")
            && junit.contains("a,b.html:2 (&quot;&lt;/failure&gt; \u{fffd}100%"),
        "{junit}"
    );
}

#[test]
fn a_check_that_read_nothing_does_not_pass() {
    let (sandbox, closed) =
        (Sandbox::new(), Site::bare(|_| Reply::text("User-agent: *\nDisallow: /")));
    sandbox.write("empty/notes.txt", "");
    sandbox.write("globs", "a\n*.example.com");
    sandbox.run("check empty", 2).says("has no .html or .md file");
    sandbox.run("check dcos", 2).says("no file or folder dcos");
    sandbox.run("check empty --ignore-file globs", 2).says("globs, line 2");
    sandbox.run(&format!("check {}", closed.url("/")), 2).says("No page was read");
    sandbox.run(&format!("check {} --offline", closed.url("/")), 2);
}

#[test]
fn the_manual_has_no_broken_link() {
    let root = env!("CARGO_MANIFEST_DIR");
    Sandbox::new().run(&format!("check '{root}/README.md' '{root}/docs' --offline"), 0);
}
