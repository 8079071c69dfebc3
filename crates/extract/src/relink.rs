//! Rewrites the links of a page or a style sheet, for a copy that is opened from disk.

use encoding_rs::{UTF_8, WINDOWS_1252};
use url::Url;

use crate::html::rewrite::{self, Linker};
use crate::media_type::{Format, MediaType};
use crate::page::Document;
use crate::resolve::Base;
use crate::{charset, css, html};

const BYTE_ORDER_MARK: &str = "\u{feff}";

pub struct Relinked {
    pub body: Vec<u8>,
    /// How many of its references to what a browser loads have no file.
    pub missing_assets: u64,
    pub has_modules: bool,
}

/// `locate` gives the relative URL of a URL's file. A link that has none is made absolute.
pub fn relink(document: &Document, locate: &mut dyn FnMut(&Url) -> Option<String>) -> Relinked {
    let media_type = MediaType::parse(document.content_type);
    let mut linker = Linker::new(Base::new(document.url, UTF_8), locate);
    let body = match media_type.format(document.body, false) {
        Some(Format::Html(syntax)) => {
            let (_, source) = html::read(document, media_type.charset, syntax, html::Seek::NoLinks);
            linker.base = source.base.clone();
            let body = rewrite::page(&source, &mut linker);
            // A mark outranks a `meta` tag, which need not be true of a page that has been decoded.
            let is_marked = encoding_rs::Encoding::for_bom(document.body).is_some();
            if is_marked || source.is_transcoded() {
                [BYTE_ORDER_MARK.as_bytes(), &body].concat()
            } else {
                body
            }
        }
        Some(Format::Css) => {
            let guess = if str::from_utf8(document.body).is_ok() { UTF_8 } else { WINDOWS_1252 };
            let encoding = media_type.charset.or(css::charset_rule(document.body)).unwrap_or(guess);
            let css = linker.style(&charset::decode(document.body, encoding));
            if css.is_ascii() { css } else { format!("{BYTE_ORDER_MARK}{css}") }.into_bytes()
        }
        _ => document.body.to_vec(),
    };
    Relinked { body, missing_assets: linker.missing_assets, has_modules: linker.has_modules }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn relinked(content_type: &str, body: &[u8]) -> Vec<u8> {
        let url = "http://a.test/d/page".parse().unwrap();
        let mut locate =
            |url: &Url| url.path().contains("have").then(|| format!("L{}", url.path()));
        relink(&Document::new(&url, Some(content_type), body), &mut locate).body
    }

    #[test]
    fn each_kind_of_reference_leads_to_its_file_or_becomes_absolute() {
        for (markup, expected) in [
            (
                "<a href=have#x><a href='no?a=1&amp;b'><a href=#x>",
                "<a href=L/d/have#x><a href='http://a.test/d/no?a=1&#38;b'><a href=#x>",
            ),
            (
                "<base href=/e/ target=_top><a href=have><a href=#x>",
                "<base  target=_top><a href=L/e/have><a href=http://a.test/e/#x>",
            ),
            ("<img srcset='have 1x,no 2x'>", "<img srcset='L/d/have 1x, http://a.test/d/no 2x'>"),
            ("<img src=data:, data-src=have>", "<img src=\"L/d/have\"  data-src=L/d/have>"),
            ("<p style=background:url(have)>", "<p style=background:url(&#34;L/d/have&#34;)>"),
            (
                "<style>@import 'have'; a{b:url( no )}</style>",
                "<style>@import \"L/d/have\"; a{b:url(\"http://a.test/d/no\")}</style>",
            ),
            (
                "<link rel=stylesheet href=have integrity=\"x\" crossorigin>",
                "<link rel=stylesheet href=L/d/have  >",
            ),
            (
                "<script src=no integrity=x></script>",
                "<script src=http://a.test/d/no integrity=x></script>",
            ),
            (
                "<meta http-equiv=refresh content='5;URL=have'>",
                "<meta http-equiv=refresh content='5;URL=L/d/have'>",
            ),
            ("<meta http-equiv=Content-Security-Policy content=x>", "<meta  content=x>"),
            (
                "<form action=have><a href=mailto:a><a href>",
                "<form action=http://a.test/d/have><a href=mailto:a><a href>",
            ),
        ] {
            let page = format!("<meta charset=utf-8>{markup}");
            let found = String::from_utf8(relinked("text/html", page.as_bytes())).unwrap();
            assert_eq!(&found["<meta charset=utf-8>".len()..], expected);
        }
    }

    #[test]
    fn the_encoding_of_the_header_goes_into_the_file() {
        let page = relinked("text/html; charset=koi8-r", b"<!doctype html><html><p>\xc1");
        assert_eq!(page, b"<!doctype html><html><meta charset=\"KOI8-R\"><p>\xc1");
        let sheet = relinked("text/css; charset=koi8-r", b"a{content:'\xc1'}");
        assert_eq!(sheet, "\u{feff}a{content:'\u{430}'}".as_bytes());
    }
}
