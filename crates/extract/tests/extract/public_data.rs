//! Other projects' test files, which are kept beside the workspace in `../shared/data`.
//!
//! The URLs in them name real hosts, and are only parsed.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use encoding_rs::Encoding;
use honeybee_extract::{Document, LinkKind, Robots};
use serde_json::Value;
use url::Url;

use crate::support::*;

fn data(path: &str) -> PathBuf {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../shared/data");
    assert!(root.exists(), "{} is absent", root.display());
    root.join(path)
}

/// Counts cases, and checks that those that fail are exactly the ones known to differ.
#[derive(Default)]
struct Tally {
    cases: usize,
    failures: Vec<String>,
}

impl Tally {
    fn record(&mut self, case: &str, passed: bool) {
        self.cases += 1;
        if !passed {
            self.failures.push(case.to_owned());
        }
    }

    #[track_caller]
    fn finish(self, cases: usize, differences: &[(&str, &str)]) {
        println!("{} of {} agree", self.cases - self.failures.len(), self.cases);
        let failures: BTreeSet<&str> = self.failures.iter().map(String::as_str).collect();
        assert_eq!(failures, differences.iter().map(|(case, _reason)| *case).collect());
        assert_eq!(self.cases, cases);
    }
}

/// Where `<a href>` leads on a page at `base`.
fn resolve(reference: &str, base: &str) -> Option<String> {
    let html = format!("<a href=\"{}\">", reference.replace('&', "&amp;").replace('"', "&quot;"));
    let (url, content_type) = (&url(base), Some("text/html; charset=utf-8"));
    let page = plain_reader().read(&Document::new(url, content_type, html.as_bytes()), false);
    page.links.first().map(|link| link.url.to_string())
}

/// A serialised URL as a link: only http(s), and without credentials or fragment.
fn as_link(href: &str) -> Option<String> {
    let (scheme, rest) = href.split('#').next()?.split_once("://")?;
    let credentials = rest[..rest.find('/')?].rfind('@').map_or(0, |at| at + 1);
    matches!(scheme, "http" | "https").then(|| format!("{scheme}://{}", &rest[credentials..]))
}

#[test]
#[ignore = "needs ../shared/data"]
fn links_resolve_as_the_web_platform_tests_expect() {
    let path = data("wpt-url/urltestdata.json");
    let cases: Vec<Value> = serde_json::from_slice(&fs::read(path).unwrap()).unwrap();
    let mut tally = Tally::default();
    for case in cases.iter().filter(|case| case.is_object()) {
        let input = case["input"].as_str().unwrap();
        // Nothing can be relative to `about:blank`, so it stands for no base.
        let found = resolve(input, case["base"].as_str().unwrap_or("about:blank"));
        tally.record(input, found == case["href"].as_str().and_then(as_link));
    }
    let nul = "HTML turns NUL into U+FFFD before the URL parser sees it";
    let punycode = "the url crate refuses an `xn--` label that is not a valid name, as IDNA does";
    let differences = [
        ("\0\u{1b}\u{4}\u{12} http://example.com/\u{1f} \r ", nul),
        ("https://x/\0y", nul),
        ("https://x/?\0y", nul),
        ("http://a.b.c.xn--pokxncvks", punycode),
        ("http://a.b.c.XN--pokxncvks", punycode),
        ("http://a.b.c.Xn--pokxncvks", punycode),
        ("http://10.0.0.xn--pokxncvks", punycode),
        ("http://10.0.0.XN--pokxncvks", punycode),
        ("http://10.0.0.xN--pokxncvks", punycode),
        ("https://xn--/", punycode),
    ];
    tally.finish(888, &differences);
}

#[test]
#[ignore = "needs ../shared/data"]
fn links_resolve_as_crawler_commons_expects() {
    let path = data("crawler-commons/url-utils/url-resolve.csv");
    let text = fs::read_to_string(path).unwrap();
    let mut tally = Tally::default();
    for line in text.lines().filter(|line| !line.is_empty() && !line.starts_with('#')) {
        let cells: Vec<&str> = line.split(", ").map(|cell| cell.trim_matches('"')).collect();
        let base = if cells[1].is_empty() { "about:blank" } else { cells[1] };
        tally.record(line, resolve(cells[0], base) == as_link(cells[2]));
    }
    tally.finish(22, &[]);
}

#[test]
#[ignore = "needs ../shared/data"]
fn encodings_are_chosen_as_html5lib_expects() {
    let folder = data("html5lib-tests-encoding");
    // The encoding shows in the query of a link, and this one is ASCII, so it sways no detector.
    let (probe, query) = ("<a href='/?&#233;&#321;&#8364;&#26085;'>", "éŁ€日");
    assert_eq!(read_html(probe).links[0].url, url(&format!("{ORIGIN}/?{query}")));
    let mut tally = Tally::default();
    for file in ["tests1.dat", "tests2.dat", "test-yahoo-jp.dat"] {
        // Latin-1 keeps every byte, so that the file can be split as text.
        let text: String =
            fs::read(folder.join(file)).unwrap().into_iter().map(char::from).collect();
        for (number, case) in text.split("#data\n").skip(1).enumerate() {
            let (document, label) = case.split_once("#encoding\n").unwrap();
            let expected = Encoding::for_label(label.as_bytes()).unwrap();
            let (mark, document) =
                document.split_at(if document.starts_with("ï»¿") { 6 } else { 0 });
            let body: Vec<u8> = [mark, probe, document].concat().chars().map(|c| c as u8).collect();

            let found = read(&plain_reader(), "text/html", body);
            let told =
                read(&plain_reader(), &format!("text/html; charset={}", expected.name()), probe);
            tally.record(&format!("{file} {number}"), found.links[0] == told.links[0]);
        }
    }
    tally.finish(82, &[]);
}

#[test]
#[ignore = "needs ../shared/data"]
fn robots_rules_match_as_google_expects() {
    let path = data("google-robotstxt-spec-test/cases.jsonl");
    let mut tally = Tally::default();
    for line in fs::read_to_string(path).unwrap().lines() {
        let case: Value = serde_json::from_str(line).unwrap();
        let text = |name: &str| case[name].as_str().unwrap();
        let body = hex::decode(text("robotstxt_hex")).unwrap();
        let robots = Robots::parse(&body, &url("http://foo.bar/robots.txt"), text("user_agent"));
        // An empty URL stands for the root.
        let target = url("http://foo.bar/").join(text("url")).unwrap();
        tally.record(text("url"), case["allowed"] == robots.allows(&target));
    }
    tally.finish(
        146,
        &[
            (
                "http://foo.com/allowed-slash/",
                "only Google takes `Allow: /a/index.html` to allow `/a/`",
            ),
            (
                "http://foo.bar/foo/bar/ツ",
                "a parsed URL is already escaped, so it matches the rule",
            ),
            (
                "http://foo.bar/foo/bar/baz",
                "RFC 9309, section 2.2.2, equates `%62%61%7A` with `baz`",
            ),
        ],
    );
}

/// These files come without expected results, so the ones here follow from the RFC.
#[test]
#[ignore = "needs ../shared/data"]
fn the_robots_files_of_crawler_commons_are_understood() {
    let folder = data("crawler-commons/robots");
    let robots_url = url("http://a.test/robots.txt");
    let mut seen = BTreeSet::new();
    let mut parse = |file: &'static str, agent| {
        seen.insert(file);
        Robots::parse(&fs::read(folder.join(format!("{file}.txt"))).unwrap(), &robots_url, agent)
    };

    #[rustfmt::skip]
    let rules = [
        // File, agent, an allowed path, a forbidden path.
        ("crawl-delay-group-merging", "mybot", "/login/", "/private/"),
        ("directive-typos-robots", "bot1", "/useragent/", "/desallow/"),
        ("directive-typos-robots", "bot4", "/dissalow/", "/useragent-no-colon/"),
        ("extension-robots", "mybot", "/secret/", "/private/"),
        ("extensions-group-merging", "Honeybee", "/llms.txt", "/a"),
        ("format-errors-robots", "bot1", "/a", "/no-colon/"),
        ("format-errors-robots", "bot3", "/whitespace-before-colon", "/a"),
        ("malformed-path", "Honeybee", "/wiki/", "/wiki/Wikipedia_talk%3Mediation_Committee/"),
        ("many-user-agents", "Honeybee", "/a", "/bot-trap/"),
        ("many-user-agents", "Alexibot", "/robots.txt", "/a"),
        ("merge-rules", "wget", "/foo/bar", "/tmp/bar"),
        ("precedence-of-rules", "testy", "/foo/bar", "/foo/baz"),
        ("precedence-of-rules", "wget", "/index.html", "/a"),
        ("rfc9309-example-longest-match-robots", "foobot", "/example/page/", "/example/page/disallowed.gif"),
        ("rfc9309-example-rule-group-merging", "ExampleBot", "/a", "/baz"),
        ("rfc9309-example-simple-robots", "Honeybee", "/publications/a.gif", "/a.gif"),
        ("rfc9309-example-simple-robots", "bazbot", "/example/", "/example/page.html"),
        ("robots-with-utf16be-bom", "Honeybee", "/a", "/a/output/print"),
        ("robots-with-utf16le-bom", "Honeybee", "/a", "/a/output/print"),
        ("robots-with-utf8-bom", "Honeybee", "/a", "/a/output/print"),
        ("twitter.com-robots", "Honeybee", "/a", "/a?b"),
        ("wildcards", "Honeybee", "/wishlist/universal", "/gp/registry/wishlist/a/reserve"),
        ("www.flot.com-robots", "Honeybee", "/a", "/bitrix/a"),
    ];
    for (file, agent, allowed, forbidden) in rules {
        let robots = parse(file, agent);
        let answers =
            [allowed, forbidden].map(|path| robots.allows(&robots_url.join(path).unwrap()));
        assert_eq!(answers, [true, false], "{file} for {agent}");
    }

    for (file, agent, seconds) in [
        ("astore.amazon.com-robots", "Honeybee", Some(5)),
        ("crawl-delay-group-merging", "mybot", Some(10)),
        ("crawl-delay-group-merging", "yourbot", None),
        ("crawl-delay-group-merging", "Honeybee", Some(30)),
        ("dos-line-endings", "Honeybee", Some(1)),
        ("extended-standard-robots", "bot1", None),
        ("twitter.com-robots", "msnbot", Some(10)),
    ] {
        assert_eq!(parse(file, agent).crawl_delay(), seconds.map(Duration::from_secs), "{file}");
    }

    let mixed_case = "http://domain.com/dir/MixedCased-sitemap.xml";
    for (file, sitemaps) in [
        ("relative-sitemap-robots", &["http://a.test/sitemap.xml"][..]),
        ("sitemap-robots-dedup", &["http://example.org/sitemap.xml"]),
        ("sitemap-robots", &["http://domain.com/sitemap.xml", mixed_case]),
    ] {
        let robots = parse(file, "Honeybee");
        assert_eq!(robots.sitemaps().iter().map(Url::as_str).collect::<Vec<_>>(), sitemaps);
    }
    assert_eq!(seen.len(), fs::read_dir(&folder).unwrap().count());
}

#[test]
#[ignore = "needs ../shared/data"]
fn the_sitemaps_and_feeds_of_crawler_commons_are_read() {
    let folder = data("crawler-commons");
    #[rustfmt::skip]
    let files = [
        // File, entries, how the last one ends.
        ("rss/feed.rss", 3, "/foo?q=a&l=fr"),
        ("rss/xmlRss_pubDate.xml", 7, "/article_7"),
        ("sitemaps/atom.xml", 2, "/atom03.html"),
        ("sitemaps/sitemap-with-bom.txt", 2, "/page2.html"),
        ("sitemaps/sitemap.badns.xml", 2, "/2"),
        ("sitemaps/sitemap.index.xml", 15, "?portalCode=10570&lang=en"),
        ("sitemaps/sitemap.ns.xml", 2, "/2"),
        ("sitemaps/sitemap.txt", 2, "/page2.html"),
        ("sitemaps/sitemap.txt.gz", 5, "?item=83&desc=vacation_usa"),
        ("sitemaps/xmlSitemap.gz", 5, "?item=83&desc=vacation_usa"),
        ("sitemaps/extension/hebdenbridgetimes-articles-sitemap.xml", 74, "s-off-the-wall-1-7229940"),
        ("sitemaps/extension/pagemaps-sitemap.xml", 2, "/bar"),
        ("sitemaps/extension/shinpaideshou-news-sitemap.xml", 3, "dies-university-of-leeds/"),
        ("sitemaps/extension/sitemap-images.xml", 1, "_image_landing_page.html"),
        ("sitemaps/extension/sitemap-links.xml", 3, "/schweiz-deutsch/"),
        ("sitemaps/extension/sitemap-mobile.xml", 3, "/no-mobile/"),
        ("sitemaps/extension/sitemap-news.xml", 2, "/empty_news_name.html"),
        ("sitemaps/extension/sitemap-videos-tvshow.xml", 1, "/13/"),
        ("sitemaps/extension/sitemap-videos.xml", 3, "ideo_landing_page-3.html"),
    ];
    for (file, entries, last) in files {
        let page = read_sitemap(fs::read(folder.join(file)).unwrap());
        let kind = if file.contains("index") { LinkKind::Sitemap } else { LinkKind::Listed };
        let found = links(&page, kind);
        assert_eq!((found.len(), page.links.len()), (entries, entries), "{file}");
        assert!(found[entries - 1].ends_with(last), "{file}: {found:?}");
    }
}
