//! Splits a robots.txt into the lines that we know, forgiving the slips that authors often make.

use std::borrow::Cow;

use encoding_rs::{Encoding, UTF_8};

use super::usage::Kind;
use crate::charset;
use crate::limits::MAX_ROBOTS_BYTES;

pub(super) enum Line<'a> {
    /// A product token, without any version after it, or `*`.
    UserAgent(&'a [u8]),
    Allow(&'a [u8]),
    Disallow(&'a [u8]),
    CrawlDelay(&'a [u8]),
    Sitemap(&'a [u8]),
    Usage(Kind, &'a [u8]),
}

/// The whole lines within the size limit, without a byte-order mark.
///
/// Only UTF-16 is transcoded: in any other encoding, a rule means the very bytes that it holds.
pub(super) fn readable_part(body: &[u8]) -> Cow<'_, [u8]> {
    let marked = Encoding::for_bom(body).map(|(encoding, _)| encoding);
    match marked.or_else(|| charset::unmarked_utf16(body)).filter(|&found| found != UTF_8) {
        Some(utf16) => {
            let enough = &body[..body.len().min(2 * MAX_ROBOTS_BYTES + 4)];
            Cow::Owned(within_limit(charset::decode(enough, utf16).as_bytes()).to_vec())
        }
        None => {
            // Some editors leave only the start of the mark.
            let mark = body.iter().zip(b"\xEF\xBB\xBF").take_while(|(a, b)| a == b).count();
            Cow::Borrowed(within_limit(&body[mark..]))
        }
    }
}

/// A rule that is cut short would match more than its author meant, so it is dropped.
fn within_limit(text: &[u8]) -> &[u8] {
    match text.get(..=MAX_ROBOTS_BYTES) {
        Some(head) => &head[..memchr::memrchr2(b'\n', b'\r', head).unwrap_or(0)],
        None => text,
    }
}

pub(super) fn parse(text: &[u8]) -> impl Iterator<Item = Line<'_>> {
    text.split(|byte| matches!(byte, b'\n' | b'\r')).filter_map(parse_line)
}

fn parse_line(line: &[u8]) -> Option<Line<'_>> {
    let line = line.split(|&byte| byte == b'#').next()?.trim_ascii();
    let (key, value) = split_at_colon(line).or_else(|| split_two_words(line))?;
    let value = value.trim_ascii();
    Some(match key.trim_ascii().to_ascii_lowercase().as_slice() {
        b"user-agent" | b"useragent" | b"user agent" => Line::UserAgent(product_token(value)),
        b"allow" => Line::Allow(value),
        b"disallow" | b"dissallow" | b"dissalow" | b"disalow" | b"diasllow" | b"disallaw"
        | b"desallow" => Line::Disallow(value),
        b"crawl-delay" | b"crawldelay" | b"crawl delay" => Line::CrawlDelay(value),
        b"sitemap" | b"site-map" => Line::Sitemap(value),
        b"content-signal" | b"content-signals" => Line::Usage(Kind::ContentSignal, value),
        b"content-usage" => Line::Usage(Kind::ContentUsage, value),
        _ => return None,
    })
}

fn split_at_colon(line: &[u8]) -> Option<(&[u8], &[u8])> {
    let colon = memchr::memchr(b':', line)?;
    Some((&line[..colon], &line[colon + 1..]))
}

/// `Disallow /private` has only lost its colon, but a sentence that starts the same is prose.
fn split_two_words(line: &[u8]) -> Option<(&[u8], &[u8])> {
    let mut words = line.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty());
    let pair = (words.next()?, words.next()?);
    words.next().is_none().then_some(pair)
}

fn product_token(value: &[u8]) -> &[u8] {
    if value.split(u8::is_ascii_whitespace).next() == Some(b"*") {
        return b"*";
    }
    let in_token = |byte: &&u8| byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'_');
    &value[..value.iter().take_while(in_token).count()]
}
