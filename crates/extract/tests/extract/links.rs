//! The links, title and directives of an HTML page.

use honeybee_extract::limits::MAX_TITLE_CHARS;
use honeybee_extract::{LinkKind, agent_name, header_forbids_following};

use crate::support::*;

#[track_caller]
fn assert_links(html: &str, expected: &[&str]) {
    assert_eq!(links(&read_html(html), LinkKind::Page), expected, "{html}");
}

#[test]
fn links_are_distinct_and_in_document_order() {
    assert_links(
        "<A HREF=b#1><area href='/a'><a href=./b#2><iframe src=/f></iframe><frame src=/g><a href=#>",
        &["/dir/b", "/a", "/f", "/g", "/dir/page"],
    );
}

#[test]
fn only_http_links_are_kept_and_without_credentials() {
    let page = read_html(
        "<a href=mailto:x@y><a href='java\nscript:f()'><a href=ftp://b.test/><a href=http://[>
         <a><iframe src=''></iframe><a href=HTTPS://user:secret@B.test:443/>",
    );
    assert_eq!(links(&page, LinkKind::Page), ["https://b.test/"]);
    assert_eq!(page.links_dropped, 0);
}

#[test]
fn a_link_is_what_a_browser_would_ask_for() {
    assert_links("<a href=/svc?wsdl>", &["/svc?wsdl"]);
    assert_links("<a href='/i.php?/t/5/&do=f&amp;c=2'>", &["/i.php?/t/5/&do=f&c=2"]);
    assert_links("<a href='?a&copy=1&copy;&#47;&#x2f'>", &["/dir/page?a&copy=1%C2%A9//"]);
    assert_links("<a href=' \n/a\tb c^ '><a href='/d #e'>", &["/ab%20c%5E", "/d%20"]);
    assert_links("<a href='/a|[b]{c}?d|[e]{f}^'>", &["/a%7C[b]%7Bc%7D?d|[e]{f}^"]);
    assert_links(r"<a href='///b.test\c'>", &["http://b.test/c"]);
    assert_links("<a href=/first href=/second>", &["/first"]);
}

#[test]
fn the_first_base_applies_to_the_whole_page() {
    assert_links(
        "<a href=s><base target=_top><base href=/forum/><base href=/no/><a href=t/1/>",
        &["/forum/s", "/forum/t/1/"],
    );
    for refused in ["javascript:void(0)", "data:,", "http://["] {
        assert_links(&format!("<base href='{refused}'><a href=x>"), &["/dir/x"]);
    }
}

#[test]
fn a_meta_refresh_is_a_link() {
    for content in ["0;URL='/n'", "5, url = /n", " 0.5 /n ", "0;'/n'x", "1; Url=&quot;/n"] {
        assert_links(&format!(r#"<META content="{content}" http-equiv="Refresh">"#), &["/n"]);
    }
    for content in ["30", "0; url=", "url=/n", "1x;url=/n"] {
        assert_links(&format!(r#"<meta http-equiv=refresh content="{content}">"#), &[]);
    }
}

#[test]
fn what_is_not_markup_holds_no_links() {
    for hidden in [
        "<!-- <a href=/no> --!>",
        "<script>'<a href=/no>'</script >",
        "<script><!--<script></script><a href=/no>--></script>",
        "<textarea></textareas><a href=/no></TEXTAREA>",
        "<style/><a href=/no></style>",
        "<template><template></template><a href=/no></template>",
        "<svg><![CDATA[> <a href=/no>]]></svg>",
        "<p title='<a href=/no>'>",
    ] {
        assert_links(&format!("{hidden}<a href=/yes>"), &["/yes"]);
    }
    assert_links("<a href=/yes><a href=/cut", &["/yes"]);
}

#[test]
fn what_a_browser_without_scripts_shows_holds_links() {
    assert_links("<noscript><a href=/a></a></noscript>", &["/a"]);
    assert_links("<div><template shadowrootmode=open><a href=/a></a></template>", &["/a"]);
    assert_links("<svg><style/><a xlink:href=/a /></svg>", &["/a"]);
}

#[test]
fn an_empty_xhtml_element_hides_nothing() {
    let body = "<html><head><script src='s'/></head><body><p/><a href='/a'>x</a></body></html>";
    for content_type in ["application/xhtml+xml", "text/xml"] {
        let page = scrape(&fields(&["a=body > a"]), content_type, body);
        assert_eq!(links(&page, LinkKind::Page), ["/a"]);
        assert_eq!(page.scraped.fields.unwrap()["a"], "x");
    }
}

#[test]
fn the_title_is_the_first_html_title_collapsed() {
    let title = |html: &str| read_html(html).scraped.title;
    assert_eq!(title("<title>\n A &amp;\t<b> </title><title>B</title>").unwrap(), "A & <b>");
    assert_eq!(title("<svg><title>Icon</title></svg><title>Page</title>").unwrap(), "Page");
    assert_eq!(title("<div><svg><path></div><title>Page</title>").unwrap(), "Page");
    assert_eq!(title("<title> </title>"), None);
    assert_eq!(
        title(&format!("<title>{}", "é".repeat(5000))).unwrap(),
        "é".repeat(MAX_TITLE_CHARS)
    );
}

#[test]
fn nofollow_counts_only_when_it_is_meant_for_us() {
    let nofollow = |name, content| {
        read_html(format!("<meta name={name} content='{content}'>")).forbids_following("MyBot")
    };
    assert!(nofollow("ROBOTS", "noindex,NoFollow"));
    assert!(nofollow("robots", "noindex nofollow"));
    assert!(nofollow("Honeybee", "none"));
    assert!(nofollow("mybot", "nofollow"));
    assert!(!nofollow("mybot-news", "nofollow"));
    assert!(!nofollow("otherbot", "nofollow"));
    assert!(!nofollow("robots", "noindex, max-image-preview: none"));

    for (value, expected) in [
        ("nofollow", true),
        ("noarchive, NONE", true),
        ("honeybee: noindex, nofollow", true),
        ("otherbot: noindex, Honeybee:nofollow", true),
        ("unavailable_after: Wed, 03 Dec 2025 15:00:00 GMT, nofollow", true),
        ("max-snippet: 20, nofollow", true),
        ("MYBOT/2.0: nofollow", true),
        ("otherbot: noindex, nofollow", false),
        ("max-image-preview:none", false),
        ("noindex", false),
    ] {
        assert_eq!(header_forbids_following(value, "MyBot"), expected, "{value}");
    }
}

#[test]
fn an_agent_is_known_by_its_own_product() {
    for agent in [
        "AI2Bot/1.0 (compatible; Other)",
        "Mozilla/5.0 (compatible; AI2Bot/2.1; +https://a.test)",
        "Mozilla/5.0 AppleWebKit/537.36 (KHTML, like Gecko); Compatible;AI2Bot/1.1",
        "Mozilla/5.0 (compatible) AI2Bot (+https://a.test)",
        "Mozilla/5.0 (X11; Linux) Gecko/20100101 Firefox/140.0 AI2Bot/1.0",
    ] {
        assert_eq!(agent_name(agent), "AI2Bot", "{agent}");
    }
    assert_eq!(agent_name("Mozilla/5.0 (X11; Linux) Gecko/20100101 Firefox/140.0"), "Mozilla");
}

#[test]
fn the_type_is_sniffed_only_when_the_header_names_none() {
    let wants =
        |content_type, head: &str| plain_reader().wants(content_type, head.as_bytes(), false);
    assert!(wants(None, "\n <!DOCTYPE HTML>"));
    assert!(wants(Some("nonsense"), "<a href=x>"));
    assert!(wants(Some("*/*"), "<p>"));
    assert!(wants(Some("text/plain, TEXT/HTML ; q=\"a, image/png\""), "words"));
    assert!(!wants(None, "%PDF-1.7 <html>"));
    assert!(!wants(None, "<abc>"));
    assert!(!wants(Some("text/plain"), "<html>"));
    assert!(!wants(Some("text/css"), "a {}"));
    assert!(!wants(Some("application/json"), "{}"));
}
