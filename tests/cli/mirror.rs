//! `export --format mirror`, and redirects in archives. `tests/page` opens a mirror in Chromium.

use crate::support::{Reply, Sandbox, Site};

fn moving_site() -> Site {
    Site::new(|hit| match hit.path.as_str() {
        "/" => Reply::links(["old#top", "a.b", "a.b/c", "Page.php?id=1", "page.php?id=1", "gone"]),
        "/old" => Reply::status(301).with("Location", "/older"),
        "/older" => Reply::status(307).with("Location", "/new/"),
        "/gone" => Reply::status(404),
        path => Reply::html(format!("<meta charset=utf-8><a href=/>{path}</a>")),
    })
}

#[test]
fn every_link_leads_to_the_file_of_its_own_page_or_else_to_the_web() {
    let (site, sandbox) = (moving_site(), Sandbox::new());
    sandbox.run(&format!("crawl {} --rate 0", site.url("/")), 0);
    sandbox.run("export --format mirror -o copy", 0).says("Exported 6 bodies");
    let (files, host) = (sandbox.files("copy"), site.host().replace(':', "_"));
    let page = |name: &str| String::from_utf8(files[&format!("{host}/{name}")].clone()).unwrap();
    let home = page("index.html");
    let links: Vec<_> =
        home.split("href=\"").skip(1).map(|it| it.split('"').next().unwrap()).collect();
    assert_eq!([links[0], links[5]], ["new/index.html#top", &site.url("/gone")]);
    assert!(page("new/index.html").ends_with("<a href=../index.html>/new/</a>"));
    for (link, path) in
        links[1..5].iter().zip(["/a.b", "/a.b/c", "/Page.php?id=1", "/page.php?id=1"])
    {
        assert!(link.ends_with(".html") && page(link).ends_with(&format!(">{path}</a>")), "{link}");
    }
    sandbox.run("export --format mirror -o copy --sync", 0).says("0 written, 7 unchanged");
}

#[test]
fn an_archive_has_each_redirect_and_a_request_for_each_response() {
    let (site, sandbox) = (moving_site(), Sandbox::new());
    sandbox.run(&format!("get {} --store warc -H 'X-Key: hunter2'", site.url("/old")), 0);
    sandbox.run("export -o site.warc", 0);
    let archive = std::fs::read_to_string(sandbox.path("site.warc")).unwrap();
    let lines: Vec<_> = archive
        .lines()
        .filter(|it| it.contains("HTTP/1.1") || it.starts_with("location"))
        .collect();
    let [older, new] = ["/older", "/new/"].map(|path| format!("location: {}", site.url(path)));
    #[rustfmt::skip]
    assert_eq!(lines, [
        "HTTP/1.1 200 OK", "GET /new/ HTTP/1.1",
        "HTTP/1.1 301 Moved Permanently", &older, "GET /old HTTP/1.1",
        "HTTP/1.1 307 Temporary Redirect", &new, "GET /older HTTP/1.1",
    ]);
    assert!(!archive.contains("hunter2"));
}
