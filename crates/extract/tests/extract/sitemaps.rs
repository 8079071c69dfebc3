//! Sitemaps and feeds, beyond what the public test files cover.

use honeybee_extract::{LinkKind, Page};
use proptest::prelude::*;

use crate::support::*;

const SITEMAP: &str = "<urlset><url><loc>http://a.test/é</loc></url></urlset>";

#[track_caller]
fn assert_listed(body: impl AsRef<[u8]>, expected: &[&str]) {
    let page = read_sitemap(body);
    assert!(page.is_sitemap);
    assert_eq!(links(&page, LinkKind::Listed), expected);
}

#[test]
fn a_sitemap_is_read_only_where_one_is_expected() {
    assert_eq!(read(&plain_reader(), "application/xml", SITEMAP), Page::default());
    for head in [SITEMAP.as_bytes(), &gzip(SITEMAP), b"https://a.test/"] {
        assert!(plain_reader().wants(Some("application/octet-stream"), head, true));
        assert!(!plain_reader().wants(Some("application/octet-stream"), head, false));
    }
    assert!(!plain_reader().wants(Some("application/gzip"), &gzip("an archive"), true));
}

#[test]
fn an_html_page_is_not_taken_for_a_sitemap() {
    for start in ["<!DOCTYPE html><html>", "<?xml version='1.0'?><html>", "http://b.test/ "] {
        let page = read_sitemap(format!("{start}<a href=/a>"));
        assert!(!page.is_sitemap);
        assert_eq!(links(&page, LinkKind::Page), ["/a"]);
    }
}

#[test]
fn padding_and_cdata_are_read_through() {
    assert_listed(
        "\u{FEFF}\r\n\n\u{FEFF}<?xml version='1.0'?><!-- c --><urlset>
         <url><loc>\n <![CDATA[ http://a.test/?a&b ]]>\n</loc></url><url><loc/></url></urlset>",
        &["/?a&b"],
    );
}

#[test]
fn any_encoding_and_gzip_are_read() {
    let latin1 = format!("<?xml version='1.0' encoding='ISO-8859-1'?>{SITEMAP}");
    for body in [
        utf16le(&format!("\u{FEFF}{SITEMAP}")),
        utf16le(SITEMAP),
        gzip(utf16le(SITEMAP)),
        [gzip(&SITEMAP[..10]), gzip(&SITEMAP[10..])].concat(),
        encoding_rs::WINDOWS_1252.encode(&latin1).0.into_owned(),
    ] {
        assert_listed(body, &["/%C3%A9"]);
    }
}

#[test]
fn an_index_lists_sitemaps() {
    let page = read_sitemap("<sitemapindex><sitemap><loc>/s.xml</loc></sitemap></sitemapindex>");
    assert_eq!(links(&page, LinkKind::Sitemap), ["/s.xml"]);
}

#[test]
fn only_standard_entities_are_expanded() {
    assert_listed(
        "<!DOCTYPE urlset [<!ENTITY e 'expanded'>]>
         <urlset><url><loc>/?a&amp;b&#61;&e;&c=1&d</loc></url></urlset>",
        &["/?a&b=&e;&c=1&d"],
    );
}

#[test]
fn a_text_sitemap_skips_what_is_no_url() {
    assert_listed("# Pages\r\nhttp://a.test/1\r\rnonsense\n  HTTP://a.test/2  ", &["/1", "/2"]);
}

#[test]
fn a_feed_lists_its_entries_and_not_itself() {
    assert_listed(
        "<rss><channel><link>/home</link><item><guid>http://a.test/id</guid><link>/1</link></item>
         <item><atom:link>/no</atom:link><guid>http://a.test/2</guid></item></channel></rss>",
        &["/1", "/2"],
    );
    assert_listed("<rdf:RDF><channel/><item><link>/1</link></item></rdf:RDF>", &["/1"]);
    assert_listed(
        "<feed xml:base='/blog/'><link href='home'/><entry xml:base='2020/'>
         <link rel='edit' href='no'/><link href='1?a&amp;b'/></entry><entry><link href='2'/></entry>",
        &["/blog/2020/1?a&b", "/blog/2"],
    );
}

proptest! {
    #![proptest_config(seeded(500))]

    #[test]
    fn a_sitemap_cut_anywhere_yields_the_entries_that_are_whole(
        queries in prop::collection::btree_set("[a-z&=;]{1,8}", 1..8),
        compress: bool,
        cut: prop::sample::Index,
    ) {
        let paths: Vec<String> = queries.iter().map(|query| format!("/?{query}")).collect();
        let entry = |path: &String| format!("<url><loc>{}</loc></url>", path.replace('&', "&amp;"));
        let xml = format!("<urlset>{}</urlset>", paths.iter().map(entry).collect::<String>());
        let body = if compress { gzip(&xml) } else { xml.clone().into_bytes() };
        assert_listed(&body, &paths.iter().map(String::as_str).collect::<Vec<_>>());

        let cut = cut.index(body.len());
        let page = read_sitemap(&body[..cut]);
        let found = links(&page, LinkKind::Listed);
        let whole = if compress { found.len() } else { xml[..cut].matches("</loc>").count() };
        prop_assert_eq!(found, &paths[..whole]);
    }
}
