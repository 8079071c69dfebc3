//! The index of an archive: sorted CDXJ lines, in gzip blocks that a replayer reads by range.

use std::io::Write;
use std::sync::LazyLock;

use flate2::Compression;
use flate2::write::GzEncoder;
use honeybee_core::Request;
use percent_encoding::{AsciiSet, CONTROLS, percent_decode, percent_encode};
use regex::Regex;
use serde_json::json;
use sha2::{Digest, Sha256};
use url::Url;

use super::body_query;
use super::warc::{Metered, Response};
use crate::Result;
use crate::lines::LineSet;

pub const BLOCKS_NAME: &str = "index.cdx.gz";
const BLOCK_BYTES: usize = 256 << 10;
/// A URL that has been escaped more often than this gets a key that a replayer may not find.
const MAX_UNESCAPES: usize = 8;

/// The session ids that pywb drops from a URL, in its order. What each expression's two groups
/// match is kept.
static PATH_SESSIONS: LazyLock<[Regex; 2]> = LazyLock::new(|| {
    [r"(?:[a-z]\([0-9a-z]{24}\))+", "[0-9a-z]{24}"]
        .map(|id| expression(&format!(r"^(.*/)\({id}\)/([^?]+\.aspx.*)$")))
});
static QUERY_SESSIONS: LazyLock<[Regex; 5]> = LazyLock::new(|| {
    [
        "jsessionid=[0-9a-z]{32}",
        "phpsessid=[0-9a-z]{32}",
        "sid=[0-9a-z]{32}",
        "aspsessionid[a-z]{8}=[a-z]{24}",
        "cfid=[^&]+&cftoken=[^&]+",
    ]
    .map(|id| expression(&format!("^(.*){id}(?:&(.*))?$")))
});

fn expression(text: &str) -> Regex {
    Regex::new(text).expect("the expression is well formed")
}

pub fn line(response: &Response, media_type: Option<&str>, archive: &str) -> String {
    let time: String = response.date.chars().filter(char::is_ascii_digit).take(14).collect();
    let Request { url, payload } = &response.request;
    let mut fields = json!({
        "url": url,
        "mime": media_type.unwrap_or("unk"),
        "status": response.status.as_str(),
        "digest": response.payload_digest,
        "length": response.length.to_string(),
        "offset": response.offset.to_string(),
        "filename": archive,
    });
    let Some(payload) = payload else { return format!("{} {time} {fields}\n", key(url)) };
    let query = body_query::of(payload);
    let key = key(&body_query::appended(url, &payload.method, &query));
    fields["method"] = payload.method.as_str().into();
    fields["requestBody"] = query.into();
    format!("{key} {time} {fields}\n")
}

/// Writes the lines to `blocks`, and the first key and the place of each block to `contents`.
pub fn write(
    lines: &LineSet,
    blocks: &mut Metered<impl Write>,
    contents: &mut impl Write,
) -> Result<()> {
    writeln!(contents, "!meta 0 {}", json!({"format": "cdxj-gzip-1.0", "filename": BLOCKS_NAME}))?;
    let mut write_block = |block: String| -> Result<()> {
        let Some((start, _)) = block.split_once(" {\"") else { return Ok(()) };
        let mut gzip = GzEncoder::new(Vec::new(), Compression::default());
        gzip.write_all(block.as_bytes())?;
        let member = gzip.finish()?;
        let digest = format!("sha256:{}", hex::encode(Sha256::digest(&member)));
        let place = json!({"offset": blocks.bytes, "length": member.len(), "digest": digest});
        writeln!(contents, "{start} {place}")?;
        Ok(blocks.write_all(&member)?)
    };
    let mut block = String::new();
    lines.for_each(|line| {
        block += &line;
        if block.len() < BLOCK_BYTES { Ok(()) } else { write_block(std::mem::take(&mut block)) }
    })?;
    write_block(block)
}

/// The SURT form under which pywb looks a URL up.
fn key(url: &Url) -> String {
    let host = url.host_str().unwrap_or_default().trim_matches(['[', ']', '.']);
    let is_www = |label: &str| {
        label.strip_prefix("www").is_some_and(|rest| rest.bytes().all(|b| b.is_ascii_digit()))
    };
    let host =
        host.split_once('.').filter(|(first, _)| is_www(first)).map_or(host, |split| split.1);
    let mut key = host.rsplit('.').collect::<Vec<_>>().join(",");
    key.extend(url.port().map(|port| format!(":{port}")));

    // Unescaping can uncover segments of dots.
    let path = normalised(url.path());
    let mut segments = Vec::new();
    for segment in path.split('/').skip(1).filter(|&segment| segment != ".") {
        if segment != ".." || segments.pop().is_none() {
            segments.push(segment);
        }
    }
    segments.retain(|segment| !segment.is_empty());
    key += &without(&*PATH_SESSIONS, format!(")/{}", segments.join("/")));

    let query = without(&*QUERY_SESSIONS, normalised(url.query().unwrap_or_default()));
    let mut parameters: Vec<&str> = query.split('&').collect();
    parameters
        .sort_by_key(|&text| text.split_once('=').map_or((text, None), |(a, b)| (a, Some(b))));
    let query = parameters.join("&");
    if query.is_empty() { key } else { format!("{key}?{query}") }
}

fn without(sessions: &[Regex], text: String) -> String {
    sessions.iter().fold(text, |text, session| session.replace(&text, "${1}${2}").into_owned())
}

/// In lower case, with as few escapes as will do.
fn normalised(text: &str) -> String {
    const ESCAPED: &AsciiSet = &CONTROLS.add(b' ').add(b'#').add(b'%');
    let mut bytes = text.as_bytes().to_vec();
    for _ in 0..MAX_UNESCAPES {
        bytes = percent_decode(&bytes).collect();
    }
    percent_encode(&bytes, ESCAPED).to_string().to_ascii_lowercase()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The keys are those that Python's `surt` gives.
    #[test]
    fn keys_are_those_that_replayers_look_for() {
        for (url, expected) in [
            ("https://www2.Example.com/", "com,example)/"),
            ("http://127.0.0.1:81/A//b/?", "1,0,0,127:81)/a/b"),
            ("http://a.test/caf%C3%A9%20%2541?b=2&a-b&a=%7E", "test,a)/caf%c3%a9%20a?a=~&a-b&b=2"),
            ("http://a.test/?x&PHPSESSID=0123456789abcdef0123456789abcdef", "test,a)/?&x"),
            ("http://a.test/?CFID=1&CFTOKEN=2&x", "test,a)/?x"),
            ("http://a.test/?cfid=1&x&cftoken=2", "test,a)/?cfid=1&cftoken=2&x"),
            ("http://a.test/?ASPSESSIONIDQQGGQGPG=ABCDEFGHIJKLMNOPQRSTUVWX", "test,a)/"),
            ("http://a.test/?osCsid=0123456789abcdef0123456789abcdef&x", "test,a)/?oscx"),
            ("http://a.test/a/(S(0123456789abcdefghijklmn))/b.aspx", "test,a)/a/b.aspx"),
            ("http://a.test/(0123456789abcdefghijklmn)/b.aspx", "test,a)/b.aspx"),
            ("http://a.test/a/b%2F..%2F.%2Fc%7Cd", "test,a)/a/c|d"),
        ] {
            assert_eq!(key(&url.parse().unwrap()), expected);
        }
    }
}
