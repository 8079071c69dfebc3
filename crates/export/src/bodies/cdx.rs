//! The index of an archive: sorted CDXJ lines, in gzip blocks that a replayer reads by range.

use std::io::Write;

use flate2::Compression;
use flate2::write::GzEncoder;
use percent_encoding::{AsciiSet, CONTROLS, percent_decode, percent_encode};
use serde_json::json;
use sha2::{Digest, Sha256};
use url::Url;

use super::warc::{Metered, Response};
use crate::Result;
use crate::lines::LineSet;

pub const BLOCKS_NAME: &str = "index.cdx.gz";
const BLOCK_BYTES: usize = 256 << 10;
/// A URL that has been escaped more often than this gets a key that a replayer may not find.
const MAX_UNESCAPES: usize = 8;

pub fn line(response: &Response, media_type: Option<&str>, archive: &str) -> String {
    let time: String = response.date.chars().filter(char::is_ascii_digit).take(14).collect();
    let fields = json!({
        "url": response.url,
        "mime": media_type.unwrap_or("unk"),
        "status": response.status.as_str(),
        "digest": response.payload_digest,
        "length": response.length.to_string(),
        "offset": response.offset.to_string(),
        "filename": archive,
    });
    format!("{} {time} {fields}\n", key(&response.url))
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

    let path = normalised(url.path());
    let segments: Vec<&str> = path.split('/').filter(|segment| !segment.is_empty()).collect();
    key += &format!(")/{}", segments.join("/"));

    let query = normalised(url.query().unwrap_or_default());
    let mut parameters: Vec<&str> = query.split('&').collect();
    // A session id goes with the `&` after it, so the last parameter leaves an empty one.
    if let Some(at) = parameters.iter().rposition(|parameter| is_session_id(parameter)) {
        parameters.remove(at);
        parameters.extend((at == parameters.len()).then_some(""));
    }
    parameters
        .sort_by_key(|&text| text.split_once('=').map_or((text, None), |(a, b)| (a, Some(b))));
    let query = parameters.join("&");
    if query.is_empty() { key } else { format!("{key}?{query}") }
}

fn is_session_id(parameter: &str) -> bool {
    matches!(
        parameter.split_once('='),
        Some(("jsessionid" | "phpsessid" | "sid", id))
            if id.len() == 32 && id.bytes().all(|byte| byte.is_ascii_alphanumeric())
    )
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
        ] {
            assert_eq!(key(&url.parse().unwrap()), expected);
        }
    }
}
