//! Reads one response back out of a pack.

use std::io::{self, Read};

use bytes::Bytes;
use http::{HeaderMap, HeaderName, HeaderValue};

/// Twice the largest body that is packed, which leaves room for its headers.
const MAX_RECORD_BYTES: u64 = 64 << 20;

/// The HTTP headers and the payload of one gzip member.
pub fn read_member(member: &[u8]) -> io::Result<(HeaderMap, Bytes)> {
    let mut record = Vec::new();
    flate2::bufread::GzDecoder::new(member).take(MAX_RECORD_BYTES).read_to_end(&mut record)?;
    parse_record(&record.into()).ok_or_else(|| io::Error::other("no WARC response is there"))
}

fn parse_record(record: &Bytes) -> Option<(HeaderMap, Bytes)> {
    let (_, block) = split_head(record.strip_prefix(b"WARC/1.")?.strip_suffix(b"\r\n\r\n")?)?;
    let (head, payload) = split_head(block.strip_prefix(b"HTTP/")?)?;
    let mut headers = HeaderMap::new();
    for line in head.split(|&byte| byte == b'\n').skip(1) {
        let (name, value) = line.split_at(line.iter().position(|&byte| byte == b':')?);
        let value = HeaderValue::from_bytes(value[1..].trim_ascii()).ok()?;
        headers.try_append(HeaderName::from_bytes(name).ok()?, value).ok()?;
    }
    Some((headers, record.slice_ref(payload)))
}

fn split_head(bytes: &[u8]) -> Option<(&[u8], &[u8])> {
    let end = bytes.windows(4).position(|window| window == b"\r\n\r\n")?;
    Some((&bytes[..end], &bytes[end + 4..]))
}
