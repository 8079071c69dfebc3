//! Reads `Content-Type` as the Fetch standard does, and sniffs the body where it says nothing.

use encoding_rs::Encoding;

use crate::charset;
use crate::html::Syntax;

/// No more is looked at, so that the first chunk of a body gets the same answer as the whole.
const SNIFF_BYTES: usize = 1024;

/// The tags that the MIME Sniffing standard takes for the start of an HTML page.
const HTML_OPENERS: [&str; 16] = [
    "<!doctype html",
    "<html",
    "<head",
    "<script",
    "<iframe",
    "<h1",
    "<div",
    "<font",
    "<table",
    "<a",
    "<style",
    "<title",
    "<b",
    "<body",
    "<br",
    "<p",
];

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Format {
    Html(Syntax),
    Css,
    Json,
}

#[derive(Debug, Default)]
pub(crate) struct MediaType {
    /// `type/subtype` in lower case, or empty if the header names none.
    essence: String,
    pub charset: Option<&'static Encoding>,
}

impl MediaType {
    /// Of several values the last valid one wins, and keeps the charset of an equal one before it.
    pub fn parse(header: Option<&str>) -> MediaType {
        let mut found = MediaType::default();
        for value in split_unquoted(header.unwrap_or_default(), ',') {
            let mut parts = split_unquoted(value, ';');
            let essence = parts.next().unwrap_or_default().trim().to_ascii_lowercase();
            if !is_essence(&essence) {
                continue;
            }
            let inherited = found.charset.filter(|_| essence == found.essence);
            found = MediaType { essence, charset: parts.find_map(charset_parameter).or(inherited) };
        }
        found
    }

    /// APIs often mislabel JSON, so with `expects_json` a body that starts like it is taken for it.
    pub fn format(&self, body: &[u8], expects_json: bool) -> Option<Format> {
        let head = &body[..body.len().min(SNIFF_BYTES)];
        if expects_json && starts_like_json(&sniffable(head)) {
            return Some(Format::Json);
        }
        match self.essence.as_str() {
            "text/html" => Some(Format::Html(Syntax::Html)),
            "application/xhtml+xml" => Some(Format::Html(Syntax::Xml)),
            "text/css" => Some(Format::Css),
            "application/json" | "text/json" => Some(Format::Json),
            essence if essence.ends_with("+json") => Some(Format::Json),
            "application/xml" | "text/xml" => sniff_xhtml(&sniffable(head)),
            "" | "unknown/unknown" | "application/unknown" => sniff(&sniffable(head)),
            _ => None,
        }
    }
}

fn split_unquoted(text: &str, separator: char) -> impl Iterator<Item = &str> {
    let mut quoted = false;
    text.split(move |character| {
        quoted ^= character == '"';
        character == separator && !quoted
    })
}

fn is_essence(text: &str) -> bool {
    let is_token = |part: &str| {
        let allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"!#$%&'*+-.^_`|~".contains(&byte);
        !part.is_empty() && part.bytes().all(allowed)
    };
    text != "*/*" && text.split_once('/').is_some_and(|(kind, sub)| is_token(kind) && is_token(sub))
}

fn charset_parameter(parameter: &str) -> Option<&'static Encoding> {
    let (name, value) = parameter.split_once('=')?;
    if !name.trim().eq_ignore_ascii_case("charset") {
        return None;
    }
    Encoding::for_label(value.trim().trim_matches('"').as_bytes())
}

/// The head in lower case, without a byte-order mark or leading whitespace.
fn sniffable(head: &[u8]) -> String {
    charset::decode(head, encoding_rs::UTF_8).trim_ascii_start().to_ascii_lowercase()
}

fn sniff(head: &str) -> Option<Format> {
    if head.starts_with("<?xml") {
        return sniff_xhtml(head);
    }
    let ends_name = |next: char| next == '>' || next.is_ascii_whitespace();
    let opens_with = |tag: &&str| head.strip_prefix(tag).is_some_and(|s| s.starts_with(ends_name));
    let is_html = head.starts_with("<!--") || HTML_OPENERS.iter().any(opens_with);
    is_html.then_some(Format::Html(Syntax::Html))
}

fn sniff_xhtml(head: &str) -> Option<Format> {
    head.contains("<html").then_some(Format::Html(Syntax::Xml))
}

fn starts_like_json(head: &str) -> bool {
    let mut bytes = head.bytes().filter(|byte| !byte.is_ascii_whitespace());
    matches!(
        (bytes.next(), bytes.next()),
        (Some(b'{'), Some(b'"' | b'}'))
            | (Some(b'['), Some(b'{' | b'[' | b']' | b'"' | b'-' | b'0'..=b'9'))
    )
}
