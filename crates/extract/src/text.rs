//! Decodes a body that has no markup in which to name its encoding.

use std::borrow::Cow;

use crate::media_type::MediaType;
use crate::page::Document;
use crate::{charset, html};

/// Goes by a byte-order mark, then by the header, and then guesses as for a page.
pub fn decode_text<'a>(document: &Document<'a>) -> Cow<'a, str> {
    let encoding = charset::unmarked_utf16(document.body)
        .or(MediaType::parse(document.content_type).charset)
        .unwrap_or_else(|| html::encoding::detect(document.body, document.url));
    charset::decode(document.body, encoding)
}
