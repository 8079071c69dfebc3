//! Finds what a style sheet loads: `url()`, `@import` and `image-set()`.

use std::ops::Range;

use cssparser::{ParseError, Parser, Token};
use encoding_rs::{Encoding, UTF_8};

use crate::charset;
use crate::limits::MAX_CSS_DEPTH;
use crate::links::Links;
use crate::page::{Document, LinkKind};
use crate::resolve::Base;

/// The functions in which a string is a URL.
const URL_FUNCTIONS: [&str; 3] = ["url", "image-set", "-webkit-image-set"];

/// A URL in a style sheet.
pub(crate) struct Reference<'a> {
    pub url: &'a str,
    /// Where its token stands: a string with its quotes, or else all of `url(…)`.
    pub span: Range<usize>,
    pub is_string: bool,
}

/// Reads a CSS file.
pub(crate) fn read(document: &Document, charset: Option<&'static Encoding>) -> Links {
    let encoding = charset.or_else(|| charset_rule(document.body)).unwrap_or(UTF_8);
    let mut links = Links::default();
    let css = charset::decode(document.body, encoding);
    add_assets(&css, &Base::new(document.url, UTF_8), &mut links);
    links
}

pub(crate) fn charset_rule(body: &[u8]) -> Option<&'static Encoding> {
    let rest = body.strip_prefix(b"@charset \"")?;
    charset::from_inner_label(rest.split(|&byte| byte == b'"').next()?)
}

/// Adds the assets of a style sheet, or of the declarations in a `style` attribute.
pub(crate) fn add_assets(css: &str, base: &Base, links: &mut Links) {
    let too_deep = scan(css, &mut |reference| links.add(base, reference.url, LinkKind::Asset));
    links.count_dropped(too_deep);
}

/// Returns how many URLs were beyond the limit on depth.
pub(crate) fn scan(css: &str, visit: &mut dyn FnMut(Reference)) -> u64 {
    let mut parser = Parser::new(css);
    parser.set_nested_block_limit(MAX_CSS_DEPTH);
    scan_block(&mut parser, false, visit)
}

fn scan_block(
    parser: &mut Parser,
    strings_are_urls: bool,
    visit: &mut dyn FnMut(Reference),
) -> u64 {
    let (mut after_import, mut too_deep) = (false, 0);
    // The URL of a `@namespace` is a name, and is never loaded.
    let mut in_namespace_rule = false;
    loop {
        parser.skip_whitespace();
        let start = parser.position().byte_index();
        let Ok(token) = parser.next().cloned() else { return too_deep };
        let string_is_url = std::mem::take(&mut after_import) || strings_are_urls;
        let (url, is_string) = match token {
            Token::UnquotedUrl(_) | Token::Function(_) if in_namespace_rule => continue,
            Token::UnquotedUrl(url) => (url, false),
            Token::QuotedString(url) if string_is_url => (url, true),
            Token::AtKeyword(name) => {
                after_import = name.eq_ignore_ascii_case("import");
                in_namespace_rule = name.eq_ignore_ascii_case("namespace");
                continue;
            }
            Token::Function(name) => {
                let takes_urls = URL_FUNCTIONS.iter().any(|known| name.eq_ignore_ascii_case(known));
                too_deep += enter_block(parser, takes_urls, visit);
                continue;
            }
            Token::CurlyBracketBlock | Token::ParenthesisBlock | Token::SquareBracketBlock => {
                in_namespace_rule = false;
                too_deep += enter_block(parser, false, visit);
                continue;
            }
            token => {
                in_namespace_rule &= token != Token::Semicolon;
                continue;
            }
        };
        // A lone fragment names a part of the page that is being styled.
        if !url.is_empty() && !url.starts_with('#') {
            visit(Reference { url: &url, span: start..parser.position().byte_index(), is_string });
        }
    }
}

/// Scans the block that has just opened.
fn enter_block(
    parser: &mut Parser,
    strings_are_urls: bool,
    visit: &mut dyn FnMut(Reference),
) -> u64 {
    let entered: Result<u64, ParseError<()>> =
        parser.parse_nested_block(|block| Ok(scan_block(block, strings_are_urls, visit)));
    entered.unwrap_or(strings_are_urls.into())
}
