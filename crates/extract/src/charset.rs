//! Turns bytes into text, in the ways that all formats share.

use std::borrow::Cow;

use encoding_rs::{Encoding, UTF_8};
use memchr::memmem;

use crate::limits::MAX_TEXT_BYTES;

/// Decodes a body, up to [`MAX_TEXT_BYTES`] of text. A byte-order mark overrides `encoding`.
pub(crate) fn decode<'a>(body: &'a [u8], encoding: &'static Encoding) -> Cow<'a, str> {
    let (encoding, mark_length) = Encoding::for_bom(body).unwrap_or((encoding, 0));
    let body = &body[mark_length..];
    if encoding == UTF_8
        && let Ok(text) = str::from_utf8(body)
    {
        return Cow::Borrowed(&text[..text.floor_char_boundary(MAX_TEXT_BYTES)]);
    }
    let mut decoder = encoding.new_decoder_without_bom_handling();
    let worst_case = decoder.max_utf8_buffer_length(body.len()).unwrap_or(usize::MAX);
    let mut text = String::with_capacity(worst_case.min(MAX_TEXT_BYTES));
    // The decoder stops when the string's capacity is used up, which is how the limit applies.
    let _ = decoder.decode_to_string(body, &mut text, true);
    Cow::Owned(text)
}

/// The encoding that a label inside a document stands for.
///
/// A label that could be read as ASCII is wrong if it says UTF-16, and browsers then use UTF-8.
pub(crate) fn from_inner_label(label: &[u8]) -> Option<&'static Encoding> {
    let encoding = Encoding::for_label(label)?;
    let is_utf16 = encoding == encoding_rs::UTF_16LE || encoding == encoding_rs::UTF_16BE;
    Some(if is_utf16 { UTF_8 } else { encoding })
}

/// The encoding named by an XML declaration at the start of `body`.
pub(crate) fn from_xml_declaration(body: &[u8]) -> Option<&'static Encoding> {
    let rest = body.trim_ascii_start().strip_prefix(b"<?xml")?;
    let declaration = &rest[..memchr::memchr(b'>', rest)?];
    let after_name = &declaration[memmem::find(declaration, b"encoding")?..];
    from_inner_label(after_name.split(|byte| matches!(byte, b'"' | b'\'')).nth(1)?)
}

/// Recognises unmarked UTF-16 by the zero bytes in its first two characters, if they are ASCII.
pub(crate) fn unmarked_utf16(body: &[u8]) -> Option<&'static Encoding> {
    match body {
        [1..=127, 0, 1..=127, 0, ..] => Some(encoding_rs::UTF_16LE),
        [0, 1..=127, 0, 1..=127, ..] => Some(encoding_rs::UTF_16BE),
        _ => None,
    }
}
