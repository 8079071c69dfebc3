//! Reads one response back out of a pack.

use std::io::{self, Read};

use bytes::Bytes;
use http::{HeaderMap, HeaderName, HeaderValue};

/// More than the largest body that is packed, which leaves room for its headers.
const MAX_RECORD_BYTES: u64 = 64 << 20;

/// The HTTP headers and the payload of one gzip member.
pub fn read_member(member: &[u8]) -> io::Result<(HeaderMap, Bytes)> {
    let record = inflate(member)?;
    let response = || {
        let (head, payload) = split_head(split_record(&record)?.1.strip_prefix(b"HTTP/")?)?;
        Some((parse_head(head)?, record.slice_ref(payload)))
    };
    response().ok_or_else(no_response)
}

/// Some fields of a member's WARC header, all of which it must have.
pub fn read_fields<const N: usize>(member: &[u8], names: [&str; N]) -> io::Result<[String; N]> {
    let record = inflate(member)?;
    let values = || {
        let fields = parse_head(split_record(&record)?.0)?;
        let values = names.iter().map(|&name| Some(fields.get(name)?.to_str().ok()?.to_owned()));
        values.collect::<Option<Vec<_>>>()?.try_into().ok()
    };
    values().ok_or_else(no_response)
}

fn no_response() -> io::Error {
    io::Error::other("no WARC response is there")
}

fn inflate(member: &[u8]) -> io::Result<Bytes> {
    let mut record = Vec::new();
    flate2::bufread::GzDecoder::new(member).take(MAX_RECORD_BYTES).read_to_end(&mut record)?;
    Ok(record.into())
}

/// A record's header, and its block.
fn split_record(record: &[u8]) -> Option<(&[u8], &[u8])> {
    split_head(record.strip_prefix(b"WARC/1.")?.strip_suffix(b"\r\n\r\n")?)
}

fn split_head(bytes: &[u8]) -> Option<(&[u8], &[u8])> {
    let end = bytes.windows(4).position(|window| window == b"\r\n\r\n")?;
    Some((&bytes[..end], &bytes[end + 4..]))
}

/// The fields after the first line, which WARC writes as HTTP does.
fn parse_head(head: &[u8]) -> Option<HeaderMap> {
    let mut headers = HeaderMap::new();
    for line in head.split(|&byte| byte == b'\n').skip(1) {
        let (name, value) = line.split_at(line.iter().position(|&byte| byte == b':')?);
        let value = HeaderValue::from_bytes(value[1..].trim_ascii()).ok()?;
        headers.try_append(HeaderName::from_bytes(name).ok()?, value).ok()?;
    }
    Some(headers)
}
