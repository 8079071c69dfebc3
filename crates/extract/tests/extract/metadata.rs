//! What a page says of itself.

use honeybee_core::record::Metadata;

use crate::support::*;

fn of(html: &str) -> Metadata {
    read(&markdown_reader(), "text/html; charset=utf-8", html).scraped.metadata
}

/// An empty string stands for no value.
#[track_caller]
fn check(field: fn(Metadata) -> Option<String>, cases: &[(&str, &str)]) {
    for (html, expected) in cases {
        assert_eq!(field(of(html)).unwrap_or_default(), *expected, "{html}");
    }
}

fn json_ld(json: &str) -> String {
    format!("<script type=application/ld+json>{json}</script>")
}

#[test]
fn nothing_is_made_up_and_nothing_is_read_unasked() {
    assert_eq!(
        of("<p>By the way, it rose 3.5.2 times.<footer>© 3 May 2024</footer>"),
        Metadata::default()
    );
    assert_eq!(read_html("<html lang=en><h1>Tides</h1>").scraped.metadata, Metadata::default());
}

#[test]
fn the_headline_is_the_heading_that_agrees_with_the_titles() {
    check(
        |it| it.headline,
        &[
            (
                "<title>Spring tides | Post</title><h1>Post</h1><h2>Spring tides</h2>",
                "Spring tides",
            ),
            ("<title>Spring tides – Post</title><h1>Sail away with us</h1>", "Spring tides"),
            (
                "<meta property=og:site_name content=Post><title>Post - Tides - a guide</title>",
                "Tides - a guide",
            ),
            ("<title>FAQ | The Harbour Post</title><h1>FAQ</h1>", "FAQ"),
            (
                "<title>Post | Why the sea rises</title><h1 class=logo>Post</h1>",
                "Why the sea rises",
            ),
            ("<title>News » Why the sea rises twice » Post</title>", "Why the sea rises twice"),
            (
                "<title>Tides explained | Post</title><h1>Tides explained, for those who sail</h1>",
                "Tides explained, for those who sail",
            ),
            ("<title>潮汐の話｜港新聞</title><h1>港新聞</h1><h1>潮汐の話</h1>", "潮汐の話"),
            ("<h1>Ti&shy;des<a href=#t>¶</a><button>Copy</button></h1>", "Tides"),
            ("<meta property=og:title content='Salt &amp;amp; tides'>", "Salt & tides"),
        ],
    );
}

#[test]
fn the_author_is_declared_or_in_the_nearest_byline() {
    let graph = json_ld(
        r##"{"@graph": [{"@type": "Person", "@id": "#a", "name": "Ann Lee"},
            {"@type": ["NewsArticle"], "author": [{"@id": "#a"}, "Bo Park"]}]}"##,
    );
    let shop = json_ld(r#"{"@type": "Product"}"#) + "<h1>Oar</h1><p class=author>Ann Lee";
    check(
        |it| it.author,
        &[
            (&graph, "Ann Lee, Bo Park"),
            (
                "<meta name=citation_author content='Lee, A.'><meta name=citation_author content='Park, B.'>",
                "Lee, A.; Park, B.",
            ),
            ("<meta property=article:author content=https://social.test/ann>", ""),
            ("<meta name=author content=admin><h1>T</h1><p>By Ann Lee on 3 May 2024", "Ann Lee"),
            ("<h1>T</h1><p><b>By</b><a href=/x>Ann Lee</a> May 3, 2024", "Ann Lee"),
            (
                "<h1>T</h1><p>3. Mai 2024 | von Ulla van der Berg und Jo Ott",
                "Ulla van der Berg und Jo Ott",
            ),
            (
                "<h1>T</h1><a href=/author/a>Ann Lee</a> and <a href=/author/b>Bo Park</a>",
                "Ann Lee and Bo Park",
            ),
            ("<h1>T</h1><p>作者：李安", "李安"),
            (
                "<h1>T</h1><a href=/u/ann_7>ann_7</a> <time datetime=2024-05-03>Friday</time>",
                "ann_7",
            ),
            ("<h1>T</h1><a href=/user/cart>Basket</a><p>By Price<p>Reviewed by Ann Lee", ""),
            ("<h1>T</h1><p>Text<div id=comments><b class=author>Bo Park</b></div>", ""),
            (&shop, ""),
        ],
    );
}

#[test]
fn the_date_is_that_of_publication_if_the_page_has_one() {
    let declared = "<meta property=article:published_time content=2024-05-03T23:30:00-04:00>";
    check(
        |it| it.date,
        &[
            (declared, "2024-05-03"),
            (&format!("{declared}<h1>T</h1>Updated <time>June 1, 2024</time>"), "2024-05-03"),
            (&format!("{declared}<h1>T</h1><time>May 4, 2024</time>"), "2024-05-04"),
            (
                &json_ld(
                    r#"{"@type": "WebPage", "datePublished": "1970-01-01", "dateModified": "2024-06-01"}"#,
                ),
                "2024-06-01",
            ),
            ("<link rel=canonical href=/2024/05/03/tides/>", "2024-05-03"),
            ("<h1>T</h1><p>Published 3 May 2024, updated 1 June 2024", "2024-05-03"),
            ("<html lang=fr><h1>T</h1><p>Le 03/05/2024", "2024-05-03"),
            ("<html lang=en><h1>T</h1><p>03/05/2024", ""),
            ("<h1>T</h1><p>Joined: 1 May 2019<p>2024年5月3日", "2024-05-03"),
            (
                "<h1>News</h1><p>From the harbour<div><h2><a href=/a>Tides</a></h2><time>3 May 2024</time></div>",
                "",
            ),
        ],
    );
}

#[test]
fn the_language_is_one_tag_in_its_usual_spelling() {
    check(
        |it| it.language,
        &[
            ("<html lang=ZH-hant-tw>", "zh-Hant-TW"),
            ("<html lang='{{ lang }}'><meta property=og:locale content=pt_br>", "pt-BR"),
            ("<meta http-equiv=Content-Language content='de, en'>", ""),
            ("<html lang=English>", ""),
        ],
    );
}

#[test]
fn the_canonical_url_is_absolute_and_on_the_web() {
    check(
        |it| it.canonical,
        &[
            ("<base href=/b/><link rel=Canonical href=tides#top>", "http://a.test/b/tides"),
            (
                "<link rel=canonical href=javascript:a><meta property=og:url content=//b.test/>",
                "http://b.test/",
            ),
            ("<link rel=canonical href=''>", ""),
        ],
    );
}

#[test]
fn a_description_is_one_line_of_bounded_length() {
    let long = format!("<meta name=description content='{}'>", "é".repeat(5000));
    check(
        |it| it.description,
        &[
            (
                "<meta name=description content=''><meta property=og:description content=' A\n b\x1b'>",
                "A b",
            ),
            (&long, &"é".repeat(1000)),
        ],
    );
}

#[test]
fn a_page_of_nothing_but_candidates_is_read_to_its_end() {
    let piece = "<h1 class=author>é | é</h1><a rel=author>by</a>, <time>1111</time><meta name=author content=.>";
    let page = format!("{}<link rel=canonical href=/end>", piece.repeat(20_000));
    assert_eq!(of(&page).canonical.as_deref(), Some("http://a.test/end"));
}
