//! Decodes one piece of a page: its encoding, line breaks and character references.

use std::borrow::Cow;

use encoding_rs::Encoding;
use memchr::memchr2;

use crate::limits::MAX_VALUE_BYTES;

/// Where a piece of text stands, which decides what `&` means in it.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Place {
    /// Between tags, or in `title` or `textarea`.
    Text,
    /// In `script`, `style`, CDATA and the like, where `&` is only itself.
    Raw,
    /// In an attribute value, where `?a=1&copy=2` holds no ©.
    Attribute,
}

pub(super) fn decode<'a>(raw: &'a [u8], encoding: &'static Encoding, place: Place) -> Cow<'a, str> {
    let raw = &raw[..raw.len().min(MAX_VALUE_BYTES)];
    // Most pieces are short and plain, and one look at them costs less than the calls below.
    let is_special = |&byte: &u8| !byte.is_ascii() | matches!(byte, b'&' | b'\r' | b'\0');
    if encoding.is_ascii_compatible()
        && !raw.iter().fold(false, |found, byte| found | is_special(byte))
        && let Ok(plain) = str::from_utf8(raw)
    {
        return Cow::Borrowed(plain);
    }
    let (mut text, _) = encoding.decode_without_bom_handling(raw);
    if memchr2(b'\r', b'\0', text.as_bytes()).is_some() {
        text = text.replace("\r\n", "\n").replace('\r', "\n").replace('\0', "\u{FFFD}").into();
    }
    match place {
        Place::Text => htmlize::unescape(text),
        Place::Attribute => htmlize::unescape_attribute(text),
        Place::Raw => text,
    }
}

/// Text that is trimmed, with one space for each run of ASCII whitespace, as `document.title` is.
#[derive(Default)]
pub(crate) struct Collapsed {
    text: String,
    space_is_due: bool,
}

impl Collapsed {
    pub fn push(&mut self, more: &str) {
        for (index, word) in more.split(|next: char| next.is_ascii_whitespace()).enumerate() {
            self.space_is_due |= index > 0 && !self.text.is_empty();
            if !word.is_empty() {
                self.text.extend(std::mem::take(&mut self.space_is_due).then_some(' '));
                self.text.push_str(word);
            }
        }
    }

    pub fn as_str(&self) -> &str {
        &self.text
    }
}
