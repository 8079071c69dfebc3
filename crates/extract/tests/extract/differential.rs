//! Holds our tokenizer and scan to html5ever, on generated pages.

use std::collections::BTreeSet;

use honeybee_extract::{LinkKind, Page};
use html5ever::ParseOpts;
use html5ever::tendril::TendrilSink;
use proptest::prelude::*;
use proptest::sample::select;
use scraper::{ElementRef, Html, HtmlTreeSink};
use serde_json::Value;

use crate::support::*;

/// Pieces that try every state of the tokenizer. `LINK` becomes a reference of its own.
#[rustfmt::skip]
const PIECES: &[&str] = &[
    "<a href=LINK>", "<a href=LINK>", "<A HREF='LINK'>", "<area href=\"LINK", "<a href=LINK", "<a ",
    " href=LINK", "href", "<base href=/LINK/>", "</a>", "<p ", "<p>", "</p ", "<div>", "<b>", "</b>",
    "<", ">", "</", "/", "/>", "=", "'", "\"", " ", "\n", "\r\n", "\x0C", "\0", "x", "é", "#", "?", "-",
    "<!--", "-->", "--!>", "<!-", "<!", "<?", "<!DOCTYPE ", "<![CDATA[", "]]>",
    "&", "&amp;", "&amp", "&not", "&notin;", "&NotEqualTilde;", "&#", "&#35;", "&#x80", "&#0;",
    "&#xD800;", "&#99999999999;", ";",
    "<script>", "<script", "</script>", "</SCRIPT", "<script><!--", "<style>", "</style>",
    "<title>", "</title>", "</title", "<textarea>", "</textarea>", "<xmp>", "</xmp>",
    "<iframe src=LINK>", "</iframe>", "<noembed>", "</noembed>", "<noframes>", "</noframes>",
    "<noscript>", "</noscript>", "<template>", "</template>",
];

/// Pieces that need the tree builder. The scan only approximates it, so it is not held to these.
#[rustfmt::skip]
const TREE_PIECES: &[&str] = &[
    "<table>", "<tr>", "<td>", "</table>", "<select>", "<option>", "<svg>", "</svg>", "<math>",
    "<mi>", "<foreignObject>", "<frameset>", "<body id=b>", "<pre>", "<plaintext>", "</div>",
];

fn soup(pieces: Vec<&'static str>) -> impl Strategy<Value = String> {
    prop::collection::vec(select(pieces), 0..40).prop_map(|pieces| number_links(&pieces.concat()))
}

/// Well-nested SVG and MathML, with HTML inside and around them.
fn drawings() -> impl Strategy<Value = String> {
    let leaf = select(vec![
        "<a href=LINK></a>",
        "<title>LINK</title>",
        "<style><a href=LINK></a></style>",
        "<![CDATA[><a href=LINK></a>]]>",
        "<base href=/LINK/ />",
        "<svg/>",
    ]);
    let names = ["svg", "svg", "math", "g", "foreignObject", "desc", "mi", "annotation-xml"];
    let tree = leaf.prop_map(String::from).prop_recursive(5, 24, 4, move |inner| {
        (select(names.to_vec()), prop::collection::vec(inner, 1..4))
            .prop_map(|(name, children)| format!("<{name}>{}</{name}>", children.concat()))
    });
    prop::collection::vec(tree, 1..4).prop_map(|trees| number_links(&trees.concat()))
}

fn number_links(html: &str) -> String {
    let mut parts = html.split("LINK");
    let first = parts.next().unwrap_or_default().to_owned();
    parts.enumerate().fold(first, |html, (number, part)| format!("{html}u{number}{part}"))
}

fn parse(html: &str) -> Html {
    let mut options = ParseOpts::default();
    options.tree_builder.scripting_enabled = false;
    html5ever::parse_document(HtmlTreeSink::new(Html::new_document()), options).one(html)
}

/// The elements of the page, without the content of templates.
fn elements(tree: &Html) -> impl Iterator<Item = ElementRef<'_>> {
    let all = tree.root_element().descendent_elements();
    all.filter(|element| !element.ancestors().any(|node| node.value().is_fragment()))
}

fn is(element: &ElementRef, namespace: &str, name: &str) -> bool {
    element.value().name() == name && element.value().name.ns.ends_with(namespace)
}

fn collapsed_text(element: ElementRef) -> String {
    element.text().collect::<String>().split_ascii_whitespace().collect::<Vec<_>>().join(" ")
}

fn expected_title_and_links(tree: &Html) -> (Option<String>, BTreeSet<String>) {
    let title = elements(tree).find(|element| is(element, "xhtml", "title")).map(collapsed_text);
    let base = elements(tree).filter(|e| is(e, "xhtml", "base")).find_map(|e| e.attr("href"));
    let base = base.and_then(|href| url(PAGE_URL).join(href).ok()).unwrap_or_else(|| url(PAGE_URL));
    let references = elements(tree).filter_map(|element| {
        let is_link = [("xhtml", "a"), ("xhtml", "area"), ("svg", "a")]
            .iter()
            .any(|(namespace, name)| is(&element, namespace, name));
        let frame = element.attr("src").filter(|_| is(&element, "xhtml", "iframe"));
        element.attr("href").filter(|_| is_link).or(frame)
    });
    let links = references.filter_map(|reference| base.join(reference).ok()).map(|mut url| {
        url.set_fragment(None);
        String::from(url)
    });
    (title.filter(|title| !title.is_empty()), links.collect())
}

fn title_and_links(page: Page) -> (Option<String>, BTreeSet<String>) {
    assert!(page.links.iter().all(|link| link.kind == LinkKind::Page));
    (page.scraped.title, page.links.into_iter().map(|link| link.url.into()).collect())
}

proptest! {
    #![proptest_config(seeded(3000))]

    #[test]
    fn the_scan_agrees_with_html5ever_on_tag_soup(html in soup(PIECES.to_vec())) {
        prop_assert_eq!(title_and_links(read_html(&html)), expected_title_and_links(&parse(&html)));
    }

    #[test]
    fn the_scan_agrees_with_html5ever_on_foreign_content(html in drawings()) {
        prop_assert_eq!(title_and_links(read_html(&html)), expected_title_and_links(&parse(&html)));
    }

    #[test]
    fn our_tokens_build_the_tree_that_html5ever_builds(html in soup([PIECES, TREE_PIECES].concat())) {
        let selectors = fields(&["ids[]=*@id", "texts[]=title, textarea, xmp, script, style"]);
        let html = html.replace("href", "id");
        let found = scrape(&selectors, "text/html; charset=utf-8", &html).scraped.fields.unwrap();

        let tree = parse(&html);
        let ids: Value = elements(&tree).filter_map(|element| element.attr("id")).collect();
        prop_assert_eq!(&found["ids"], &ids);
        let raw = ["title", "textarea", "xmp", "script", "style"];
        let raw_elements = elements(&tree).filter(|element| raw.contains(&element.value().name()));
        let texts = found["texts"].as_array().unwrap();
        let raw_elements: Vec<_> = raw_elements.collect();
        prop_assert_eq!(texts.len(), raw_elements.len());
        for (text, element) in texts.iter().zip(raw_elements) {
            // In SVG these may hold elements, and then a field is more than their joined text.
            if element.child_elements().next().is_some() {
                continue;
            }
            let is_data = element.value().name() == "script" && element.children().count() == 1;
            let whole: String = element.text().collect();
            let expected = if is_data { whole.trim_ascii().into() } else { collapsed_text(element) };
            prop_assert_eq!(text, &expected);
        }
    }
}
