//! Reads `Content-Type` as the Fetch standard does, and sniffs the body where it says nothing.

use data_url::mime::Mime;
use encoding_rs::Encoding;

use crate::charset;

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

/// How a page was served. XHTML is read as HTML, but for `<empty/>` elements and CDATA.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Syntax {
    Html,
    Xml,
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
        let mut quoted = false;
        let values = header.unwrap_or_default().split(|character| {
            quoted ^= character == '"';
            character == ',' && !quoted
        });
        for mime in values.flat_map(str::parse::<Mime>).filter(|mime| !mime.matches("*", "*")) {
            let essence = format!("{}/{}", mime.type_, mime.subtype);
            let label = mime.get_parameter("charset").unwrap_or_default();
            let inherited = found.charset.filter(|_| essence == found.essence);
            found =
                MediaType { essence, charset: Encoding::for_label(label.as_bytes()).or(inherited) };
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

    /// Whether a body that starts with `head` is text of any kind, by its type or else by its look.
    pub fn is_text(&self, head: &[u8]) -> bool {
        let head = &head[..head.len().min(SNIFF_BYTES)];
        let kinds = ["json", "jsonl", "xml", "javascript", "yaml", "csv", "urlencoded"];
        match self.essence.as_str() {
            "" | "unknown/unknown" | "application/unknown" => !head.contains(&0),
            essence => {
                essence.starts_with("text/")
                    || kinds.iter().any(|kind| essence.ends_with(kind))
                    || starts_like_json(&sniffable(head))
            }
        }
    }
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
