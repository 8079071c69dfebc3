//! Decodes one piece of a page: its encoding, line breaks and character references.

use std::borrow::Cow;

use encoding_rs::Encoding;
use html5ever::data::{C1_REPLACEMENTS, NAMED_ENTITIES};
use memchr::memchr3;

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
    let (text, _) = encoding.decode_without_bom_handling(&raw[..raw.len().min(MAX_VALUE_BYTES)]);
    if find_special(&text).is_none() {
        return text;
    }
    let mut decoded = String::with_capacity(text.len());
    let mut rest = &*text;
    while let Some(at) = find_special(rest) {
        decoded.push_str(&rest[..at]);
        let special = rest.as_bytes()[at];
        rest = &rest[at + 1..];
        match special {
            b'\r' if rest.starts_with('\n') => {}
            b'\r' => decoded.push('\n'),
            b'\0' => decoded.push(char::REPLACEMENT_CHARACTER),
            _ => match character_reference(rest, place) {
                Some((characters, after)) => {
                    decoded.extend(characters.into_iter().flatten());
                    rest = after;
                }
                None => decoded.push('&'),
            },
        }
    }
    decoded.push_str(rest);
    Cow::Owned(decoded)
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

fn find_special(text: &str) -> Option<usize> {
    memchr3(b'&', b'\r', b'\0', text.as_bytes())
}

/// The one or two characters that a reference stands for, and the text after it.
type Expansion<'a> = ([Option<char>; 2], &'a str);

/// Reads what follows an `&`.
fn character_reference(text: &str, place: Place) -> Option<Expansion<'_>> {
    match text.strip_prefix('#') {
        _ if place == Place::Raw => None,
        Some(number) => numeric_reference(number),
        None => named_reference(text, place),
    }
}

fn numeric_reference(text: &str) -> Option<Expansion<'_>> {
    let (text, radix) = text.strip_prefix(['x', 'X']).map_or((text, 10), |hex| (hex, 16));
    let rest = text.trim_start_matches(|next: char| next.is_digit(radix));
    let digits = Some(&text[..text.len() - rest.len()]).filter(|digits| !digits.is_empty())?;
    let character = match u32::from_str_radix(digits, radix) {
        Ok(0) | Err(_) => None,
        // These control codes are read as the characters that windows-1252 has there.
        Ok(code @ 0x80..=0x9F) => C1_REPLACEMENTS[code as usize - 0x80].or(char::from_u32(code)),
        Ok(code) => char::from_u32(code),
    };
    let character = character.unwrap_or(char::REPLACEMENT_CHARACTER);
    Some(([Some(character), None], rest.strip_prefix(';').unwrap_or(rest)))
}

fn named_reference(text: &str, place: Place) -> Option<Expansion<'_>> {
    // The table also holds every prefix of a name, mapped to zero, so the search ends early.
    let (length, &(first, second)) = (1..=text.len())
        .map_while(|length| Some((length, NAMED_ENTITIES.get(text.get(..length)?)?)))
        .filter(|(_, codes)| codes.0 != 0)
        .last()?;
    let (name, rest) = text.split_at(length);
    let is_parameter = place == Place::Attribute
        && !name.ends_with(';')
        && rest.starts_with(|next: char| next == '=' || next.is_ascii_alphanumeric());
    let characters = [first, second].map(|code| char::from_u32(code).filter(|_| code != 0));
    (!is_parameter).then_some((characters, rest))
}
