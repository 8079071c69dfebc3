//! Decides the encoding of a page that has no byte-order mark and no charset in its header.
//!
//! The standard starts with a guess, and lets the first `meta` element that the parser meets
//! overrule it. The scan reaches the same answer without starting again: it looks for that element
//! [first](from_meta), and we [`guess`] only if there is none.

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{Encoding, UTF_8, WINDOWS_1252, X_USER_DEFINED};
use url::Url;

use super::tokenizer::{Tag, Token, Tokenizer};
use crate::charset;
use crate::media_type::Syntax;

const PRESCAN_BYTES: usize = 1024;
/// The detector is slow, and has long made up its mind after this much.
const DETECTOR_BYTES: usize = 64 * 1024;

/// The encoding that a `meta` element declares.
pub(super) fn from_meta(meta: &Tag) -> Option<&'static Encoding> {
    let from_pragma = || {
        let is_pragma = meta.attribute_is("http-equiv", &["content-type"]);
        charset::from_inner_label(label_in_content(
            meta.attribute("content").filter(|_| is_pragma)?,
        )?)
    };
    let encoding =
        meta.attribute("charset").and_then(charset::from_inner_label).or_else(from_pragma)?;
    Some(if encoding == X_USER_DEFINED { WINDOWS_1252 } else { encoding })
}

pub(super) fn guess(body: &[u8], url: &Url, syntax: Syntax) -> &'static Encoding {
    charset::unmarked_utf16(body)
        .or_else(|| prescan(body))
        .or_else(|| charset::from_xml_declaration(body))
        .unwrap_or_else(|| if syntax == Syntax::Xml { UTF_8 } else { detect(body, url) })
}

/// The standard's "algorithm for extracting a character encoding from a meta element".
fn label_in_content(mut content: &[u8]) -> Option<&[u8]> {
    const NAME: &[u8] = b"charset";
    let value = loop {
        let at = content.windows(NAME.len()).position(|word| word.eq_ignore_ascii_case(NAME))?;
        content = content[at + NAME.len()..].trim_ascii_start();
        if let Some(value) = content.strip_prefix(b"=") {
            break value.trim_ascii_start();
        }
    };
    match value {
        [quote @ (b'"' | b'\''), rest @ ..] => Some(&rest[..memchr::memchr(*quote, rest)?]),
        _ => value.split(|&byte| byte == b';' || byte.is_ascii_whitespace()).next(),
    }
}

/// Unlike the parser, the prescan also sees a `meta` tag inside `script`, `title` or `template`.
fn prescan(body: &[u8]) -> Option<&'static Encoding> {
    let mut tokenizer = Tokenizer::new(&body[..body.len().min(PRESCAN_BYTES)]);
    std::iter::from_fn(|| tokenizer.next_token(false)).find_map(|token| match token {
        Token::Start(tag) if *tag.name == *b"meta" => from_meta(&tag),
        _ => None,
    })
}

pub(crate) fn detect(body: &[u8], url: &Url) -> &'static Encoding {
    let ascii_length = Encoding::ascii_valid_up_to(body);
    if ascii_length == body.len() {
        return WINDOWS_1252;
    }
    // A few letters before the first other byte help the detector to know the language.
    let rest = &body[ascii_length.saturating_sub(16)..];
    let sample = &rest[..rest.len().min(DETECTOR_BYTES)];
    if Encoding::utf8_valid_up_to(rest) >= sample.len() {
        return UTF_8;
    }
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    detector.feed(sample, sample.len() == rest.len());
    let top_level_domain = url.domain().and_then(|domain| domain.rsplit('.').next());
    // The detector panics on a hint that is not in lower case.
    let hint = top_level_domain.filter(|label| label.bytes().all(|b| b.is_ascii_lowercase()));
    detector.guess(hint.map(str::as_bytes), Utf8Detection::Allow)
}
