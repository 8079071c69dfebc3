//! Reads sitemaps and feeds. The content decides the format, because servers label them anyhow.

mod xml;

use std::borrow::Cow;
use std::io::Read;

use encoding_rs::{Encoding, UTF_8};
use flate2::read::MultiGzDecoder;

use crate::charset;
use crate::limits::MAX_TEXT_BYTES;
use crate::links::Links;
use crate::page::{Document, LinkKind};
use crate::resolve::Base;

/// How much is inflated and decoded to see whether the rest is worth it.
const SNIFF_BYTES: usize = 1024;

/// Whether a body that starts with `head` could be a sitemap or feed.
pub(crate) fn may_start_with(head: &[u8]) -> bool {
    let head = inflate(head, SNIFF_BYTES);
    let text = decode(&head[..head.len().min(SNIFF_BYTES)], None);
    let start = text.trim_start_matches(is_padding);
    start.is_empty() || start.starts_with(['<', '#']) || is_url(start)
}

/// The entries, up to any damage, or `None` if the body is no sitemap or feed.
pub(crate) fn read(document: &Document, charset: Option<&'static Encoding>) -> Option<Links> {
    if !may_start_with(document.body) {
        return None;
    }
    let bytes = inflate(document.body, MAX_TEXT_BYTES);
    // The header of a gzip file describes the file, not the text inside.
    let text = decode(&bytes, charset.filter(|_| !is_gzip(document.body)));
    let text = text.trim_start_matches(is_padding);
    let base = Base::new(document.url, UTF_8);
    if text.starts_with('<') {
        return xml::read(text, base);
    }
    // The last line of a list that was cut at the limit is only the start of a URL.
    let is_cut = bytes.len() >= MAX_TEXT_BYTES;
    read_lines(if is_cut { &text[..text.rfind(['\n', '\r'])?] } else { text }, &base)
}

/// A text sitemap has one absolute URL on each line.
fn read_lines(text: &str, base: &Base) -> Option<Links> {
    let mut lines = text
        .split(['\n', '\r'])
        .map(|line| line.trim_matches(is_padding))
        .filter(|line| !line.is_empty() && !line.starts_with('#'))
        .peekable();
    // An HTML page may start with a URL too.
    lines.peek().filter(|first| is_url(first) && !first.contains('<'))?;
    let mut links = Links::default();
    for line in lines.filter(|line| is_url(line)) {
        links.add(base, line, LinkKind::Listed);
    }
    Some(links)
}

fn is_gzip(body: &[u8]) -> bool {
    body.starts_with(b"\x1F\x8B")
}

fn inflate(body: &[u8], limit: usize) -> Cow<'_, [u8]> {
    if !is_gzip(body) {
        return Cow::Borrowed(body);
    }
    let mut inflated = Vec::new();
    // After an error the vector holds what came before the damage, and that is worth reading.
    let _ = MultiGzDecoder::new(body).take(limit as u64).read_to_end(&mut inflated);
    Cow::Owned(inflated)
}

fn decode<'a>(bytes: &'a [u8], charset: Option<&'static Encoding>) -> Cow<'a, str> {
    let encoding = charset::unmarked_utf16(bytes)
        // The protocol asks for UTF-8, and servers often add a default charset that is not true.
        .or_else(|| (Encoding::utf8_valid_up_to(bytes) == bytes.len()).then_some(UTF_8))
        .or(charset)
        .or_else(|| charset::from_xml_declaration(bytes));
    charset::decode(bytes, encoding.unwrap_or(UTF_8))
}

/// Every file that a script includes can add blank lines, and a byte-order mark of its own.
fn is_padding(character: char) -> bool {
    character.is_whitespace() || character == '\u{FEFF}'
}

fn is_url(text: &str) -> bool {
    let starts_with = |scheme: &str| {
        text.get(..scheme.len()).is_some_and(|start| start.eq_ignore_ascii_case(scheme))
    };
    starts_with("http://") || starts_with("https://")
}
