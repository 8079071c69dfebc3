//! Resolves references as a browser does: the `url` crate, mended where it departs from the
//! URL standard or from Chromium.

use std::borrow::Cow;

use encoding_rs::{EncoderResult, Encoding, UTF_8};
use honeybee_core::urls::escape_bars;
use url::Url;

use crate::limits::{MAX_HOST_BYTES, MAX_URL_BYTES};

/// What the references of a document are relative to.
#[derive(Clone, Debug)]
pub(crate) struct Base {
    /// `None` if it is too long: every relative reference would pay for copying it.
    url: Option<Url>,
    /// Queries are sent in the encoding of the document that holds them.
    encoding: &'static Encoding,
    /// As [`Parts::routes`](crate::Parts::routes).
    pub keeps_routes: bool,
    /// Whether it is a page of docsify, in whose routes `?id=` names only a heading.
    pub is_docsify: bool,
}

#[derive(Debug, PartialEq)]
pub(crate) enum Unresolved {
    Invalid,
    TooLong,
}

impl Base {
    pub fn new(url: &Url, encoding: &'static Encoding) -> Base {
        let url = (url.as_str().len() <= MAX_URL_BYTES).then(|| url.clone());
        Base { url, encoding: encoding.output_encoding(), keeps_routes: false, is_docsify: false }
    }

    pub fn url(&self) -> Option<&Url> {
        self.url.as_ref()
    }

    /// The encoding in which the document's queries and forms are sent.
    pub fn encoding(&self) -> &'static Encoding {
        self.encoding
    }

    /// The base after `<base href>` or `xml:base`. One that browsers refuse changes nothing.
    pub fn moved_to(&self, reference: &str) -> Base {
        match self.resolve(reference) {
            Ok(url) if !matches!(url.scheme(), "data" | "javascript") => {
                Base { url: Some(url), ..*self }
            }
            Err(Unresolved::TooLong) if !has_other_scheme(reference) => Base { url: None, ..*self },
            _ => self.clone(),
        }
    }

    pub fn resolve(&self, reference: &str) -> Result<Url, Unresolved> {
        let reference = reference.trim_matches(is_padding);
        if reference.len() > MAX_URL_BYTES || has_giant_host(reference) {
            return Err(Unresolved::TooLong);
        }
        let encode: &dyn Fn(&str) -> Cow<[u8]> = &|query| encode_query(query, self.encoding);
        let parsed = Url::options()
            .base_url(self.url.as_ref())
            .encoding_override((self.encoding != UTF_8).then_some(encode))
            .parse(&without_extra_slashes(reference));
        let mut url = parsed.map_err(|error| match error {
            url::ParseError::RelativeUrlWithoutBase => Unresolved::TooLong,
            _ => Unresolved::Invalid,
        })?;
        escape_bars(&mut url);
        if url.as_str().len() > MAX_URL_BYTES { Err(Unresolved::TooLong) } else { Ok(url) }
    }
}

/// Whether a reference plainly starts with a scheme other than http(s), as `data:` does.
pub(crate) fn has_other_scheme(reference: &str) -> bool {
    let reference = reference.trim_start_matches(is_padding);
    let in_scheme = |byte: &u8| byte.is_ascii_alphanumeric() || matches!(byte, b'+' | b'-' | b'.');
    let (scheme, rest) = reference.split_at(reference.bytes().take_while(in_scheme).count());
    rest.starts_with(':')
        && scheme.starts_with(|first: char| first.is_ascii_alphabetic())
        && !scheme.eq_ignore_ascii_case("http")
        && !scheme.eq_ignore_ascii_case("https")
}

/// No such host can be looked up, and converting one to Punycode takes quadratic time.
fn has_giant_host(reference: &str) -> bool {
    if reference.len() <= MAX_HOST_BYTES {
        return false;
    }
    let after_scheme = reference.trim_start_matches(|next: char| {
        next.is_ascii_alphabetic() || matches!(next, '\t' | '\n' | '\r')
    });
    let rest = match after_scheme.strip_prefix(':') {
        Some(rest) => rest,
        None if leading_slashes(reference).0 >= 2 => reference,
        None => return false,
    };
    let authority = leading_slashes(rest).1.split(['/', '\\', '?', '#']).next().unwrap_or_default();
    authority.rsplit('@').next().is_some_and(|host| host.len() > MAX_HOST_BYTES)
}

/// How many slashes of either kind a text starts with, and what follows them.
fn leading_slashes(text: &str) -> (usize, &str) {
    let rest = text.trim_start_matches(['/', '\\', '\t', '\n', '\r']);
    (text[..text.len() - rest.len()].matches(['/', '\\']).count(), rest)
}

fn is_padding(character: char) -> bool {
    character <= ' '
}

/// Browsers read `///host/` as `//host/`; the `url` crate sees an empty host.
fn without_extra_slashes(reference: &str) -> Cow<'_, str> {
    let (slashes, rest) = leading_slashes(reference);
    if slashes > 2 { Cow::Owned(format!("//{rest}")) } else { Cow::Borrowed(reference) }
}

/// A character that the encoding lacks becomes `&#N;`, escaped so that it stays in its parameter.
fn encode_query<'a>(mut query: &'a str, encoding: &'static Encoding) -> Cow<'a, [u8]> {
    if query.is_ascii() {
        return Cow::Borrowed(query.as_bytes());
    }
    let mut encoder = encoding.new_encoder();
    let mut encoded = Vec::new();
    let mut chunk = [0; 64];
    loop {
        let (result, read, written) =
            encoder.encode_from_utf8_without_replacement(query, &mut chunk, true);
        encoded.extend_from_slice(&chunk[..written]);
        query = &query[read..];
        match result {
            EncoderResult::InputEmpty => return Cow::Owned(encoded),
            EncoderResult::OutputFull => {}
            EncoderResult::Unmappable(character) => {
                encoded.extend(format!("%26%23{}%3B", u32::from(character)).bytes());
            }
        }
    }
}
