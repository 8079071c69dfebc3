//! Finds what a style sheet loads: `url()`, `@import` and `image-set()`.

use cssparser::{ParseError, Parser, Token};
use encoding_rs::{Encoding, UTF_8};

use crate::charset;
use crate::limits::MAX_CSS_DEPTH;
use crate::links::Links;
use crate::page::{Document, LinkKind};
use crate::resolve::Base;

/// The functions in which a string is a URL.
const URL_FUNCTIONS: [&str; 3] = ["url", "image-set", "-webkit-image-set"];

/// Reads a CSS file.
pub(crate) fn read(document: &Document, charset: Option<&'static Encoding>) -> Links {
    let encoding = charset.or_else(|| charset_rule(document.body)).unwrap_or(UTF_8);
    let mut links = Links::default();
    let css = charset::decode(document.body, encoding);
    add_assets(&css, &Base::new(document.url, UTF_8), &mut links);
    links
}

fn charset_rule(body: &[u8]) -> Option<&'static Encoding> {
    let rest = body.strip_prefix(b"@charset \"")?;
    charset::from_inner_label(rest.split(|&byte| byte == b'"').next()?)
}

/// Adds the assets of a style sheet, or of the declarations in a `style` attribute.
pub(crate) fn add_assets(css: &str, base: &Base, links: &mut Links) {
    let mut parser = Parser::new(css);
    parser.set_nested_block_limit(MAX_CSS_DEPTH);
    scan_block(&mut parser, false, base, links);
}

fn scan_block(parser: &mut Parser, strings_are_urls: bool, base: &Base, links: &mut Links) {
    let mut after_import = false;
    // The URL of a `@namespace` is a name, and is never loaded.
    let mut in_namespace_rule = false;
    while let Ok(token) = parser.next() {
        let string_is_url = std::mem::take(&mut after_import) || strings_are_urls;
        match token {
            Token::AtKeyword(name) => {
                after_import = name.eq_ignore_ascii_case("import");
                in_namespace_rule = name.eq_ignore_ascii_case("namespace");
            }
            Token::Semicolon => in_namespace_rule = false,
            Token::UnquotedUrl(_) | Token::Function(_) if in_namespace_rule => {}
            Token::UnquotedUrl(url) => add(url, base, links),
            Token::QuotedString(url) if string_is_url => add(url, base, links),
            Token::Function(name) => {
                let takes_urls = URL_FUNCTIONS.iter().any(|known| name.eq_ignore_ascii_case(known));
                enter_block(parser, takes_urls, base, links);
            }
            Token::CurlyBracketBlock | Token::ParenthesisBlock | Token::SquareBracketBlock => {
                in_namespace_rule = false;
                enter_block(parser, false, base, links);
            }
            _ => {}
        }
    }
}

/// Scans the block that has just opened. Beyond the limit on depth, its URL counts as dropped.
fn enter_block(parser: &mut Parser, strings_are_urls: bool, base: &Base, links: &mut Links) {
    let entered: Result<(), ParseError<()>> = parser.parse_nested_block(|block| {
        scan_block(block, strings_are_urls, base, links);
        Ok(())
    });
    links.count_dropped(u64::from(strings_are_urls && entered.is_err()));
}

fn add(reference: &str, base: &Base, links: &mut Links) {
    // A lone fragment names a part of the page that is being styled.
    if !reference.is_empty() && !reference.starts_with('#') {
        links.add(base, reference, LinkKind::Asset);
    }
}
