//! WARC 1.1 records, each as one gzip member.

use std::cell::RefCell;
use std::fmt;

use honeybee_core::{FORMAT, Hive, Request};
use http::header::{CONTENT_ENCODING, CONTENT_LENGTH, SET_COOKIE, TRANSFER_ENCODING};
use http::{HeaderMap, HeaderName, StatusCode};
use libdeflater::{CompressionLvl, Compressor};
use sha2::{Digest, Sha256};
use url::{Position, Url};

pub struct Capture<'a> {
    pub url: &'a Url,
    pub status: StatusCode,
    pub headers: &'a HeaderMap,
    /// Decoded, and its digest.
    pub body: &'a [u8],
    pub sha256: [u8; 32],
    /// The body as it came, if it came gzipped and is to be kept so.
    pub as_sent: Option<Vec<u8>>,
}

/// The fields that make a record unique.
#[derive(Default)]
pub struct Identity {
    pub id: String,
    /// In RFC 3339.
    pub date: String,
}

impl fmt::Display for Identity {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "WARC-Record-ID: {}\r\nWARC-Date: {}\r\n", self.id, self.date)
    }
}

pub fn identity(hive: &Hive, date: &str) -> Identity {
    let random = u128::from(hive.entropy.next()) << 64 | u128::from(hive.entropy.next());
    let id = uuid::Builder::from_random_bytes(random.to_be_bytes()).into_uuid();
    Identity { id: format!("<urn:uuid:{id}>"), date: date.to_owned() }
}

pub fn warcinfo(identity: &Identity) -> Vec<u8> {
    let version = env!("CARGO_PKG_VERSION");
    let info = format!(
        "software: Honeybee/{version}\r\nformat: WARC File Format 1.1\r\nhoneybee-format: {FORMAT}\r\n"
    );
    let fields = format!(
        "WARC-Type: warcinfo\r\n{identity}Content-Type: application/warc-fields\r\n\
         WARC-Block-Digest: {}\r\n",
        labelled(&Sha256::digest(&info))
    );
    member(header(&fields, info.len() as u64), info.as_bytes())
}

pub fn response(identity: &Identity, capture: &Capture) -> Vec<u8> {
    let Capture { url, status, .. } = *capture;
    let mut headers = capture.headers.clone();
    // Replayers undo only one gzip member. A member ends with its content's size.
    let size = (capture.body.len() as u32).to_le_bytes();
    let (payload, digest) = match capture.as_sent.as_ref().filter(|sent| sent.ends_with(&size)) {
        Some(payload) => (payload.as_slice(), Sha256::digest(payload).into()),
        None => {
            headers.remove(CONTENT_ENCODING);
            (capture.body, capture.sha256)
        }
    };
    member(response_head(identity, url, status, &headers, payload.len() as u64, &digest), payload)
}

/// All of a response record that comes before its payload, not compressed.
pub fn response_head(
    identity: &Identity,
    url: &Url,
    status: StatusCode,
    headers: &HeaderMap,
    payload_bytes: u64,
    payload_sha256: &[u8],
) -> Vec<u8> {
    // The headers describe the payload as it is stored. Cookies are secrets.
    let is_left_out =
        |name: &HeaderName| [CONTENT_LENGTH, TRANSFER_ENCODING, SET_COOKIE].contains(name);
    let phrase = status.canonical_reason().unwrap_or_default();
    let mut head = format!("HTTP/1.1 {} {phrase}\r\n", status.as_str()).into_bytes();
    for (name, value) in headers.iter().filter(|(name, _)| !is_left_out(name)) {
        for piece in [name.as_ref(), &b": "[..], value.as_bytes(), b"\r\n"] {
            head.extend_from_slice(piece);
        }
    }
    head.extend(format!("content-length: {payload_bytes}\r\n\r\n").bytes());

    let fields = format!(
        "WARC-Type: response\r\n{identity}WARC-Target-URI: {url}\r\nWARC-Payload-Digest: {}\r\n\
         Content-Type: application/http; msgtype=response\r\n",
        labelled(payload_sha256),
    );
    [header(&fields, head.len() as u64 + payload_bytes), head].concat()
}

/// The record of a request, to follow the `response` that answered it. Its only headers are its host
/// and those that describe its body, since any other could be a secret.
pub fn request(identity: &Identity, request: &Request, response: Option<&str>) -> Vec<u8> {
    let url = &request.url;
    let target = &url[Position::BeforePath..Position::AfterQuery];
    let host = &url[Position::BeforeHost..Position::AfterPort];
    let mut block = format!("{} {target} HTTP/1.1\r\nhost: {host}\r\n", request.method());
    if let Some(payload) = &request.payload {
        if let Some(content_type) = &payload.content_type {
            block += &format!("content-type: {}\r\n", content_type.replace(['\r', '\n'], " "));
        }
        block += &format!("content-length: {}\r\n", payload.body.len());
    }
    block += &format!("\r\n{}", request.body());
    let response = response.map(|id| format!("WARC-Concurrent-To: {id}\r\n")).unwrap_or_default();
    let fields = format!(
        "WARC-Type: request\r\n{identity}WARC-Target-URI: {url}\r\n{response}\
         WARC-Block-Digest: {}\r\nContent-Type: application/http; msgtype=request\r\n",
        labelled(&Sha256::digest(&block))
    );
    member(header(&fields, block.len() as u64), block.as_bytes())
}

/// By their first bytes: gzip, zip, zstd, JPEG, PNG, GIF, WebP, WOFF and MP4.
fn is_compressed(payload: &[u8]) -> bool {
    let starts: [&[u8]; 7] =
        [b"\x1f\x8b", b"PK\x03", b"\x28\xb5\x2f\xfd", b"\xff\xd8\xff", b"\x89PNG", b"GIF8", b"wOF"];
    starts.iter().any(|start| payload.starts_with(start))
        || payload.get(4..8) == Some(b"ftyp")
        || payload.get(8..12) == Some(b"WEBP")
}

pub fn labelled(sha256: &[u8]) -> String {
    format!("sha256:{}", data_encoding::BASE32.encode(sha256))
}

fn header(fields: &str, block_bytes: u64) -> Vec<u8> {
    format!("WARC/1.1\r\n{fields}Content-Length: {block_bytes}\r\n\r\n").into_bytes()
}

/// `record` is all that comes before the payload.
fn member(mut record: Vec<u8>, payload: &[u8]) -> Vec<u8> {
    const END: &[u8] = b"\r\n\r\n";
    record.reserve_exact(payload.len() + END.len());
    record.extend_from_slice(payload);
    record.extend_from_slice(END);
    if is_compressed(payload) {
        return gzip(&mut compressor(0), &record);
    }
    thread_local! {
        // Setting one up costs a quarter of what a small page does.
        static FASTEST: RefCell<Compressor> = compressor(1).into();
    }
    FASTEST.with_borrow_mut(|fastest| gzip(fastest, &record))
}

fn compressor(level: i32) -> Compressor {
    Compressor::new(CompressionLvl::new(level).expect("0 and 1 are levels"))
}

fn gzip(compressor: &mut Compressor, bytes: &[u8]) -> Vec<u8> {
    let mut member = vec![0; compressor.gzip_compress_bound(bytes.len())];
    let length = compressor.gzip_compress(bytes, &mut member).expect("the bound leaves room");
    member.truncate(length);
    member
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;
    use crate::unpack::read_member;

    fn packed(body: &[u8]) -> Vec<u8> {
        let pairs = [("set-cookie", "id=secret"), ("content-encoding", "br"), ("etag", "\"1\"")];
        let headers = pairs.map(|(name, value)| (name.parse().unwrap(), value.parse().unwrap()));
        let capture = Capture {
            url: &"http://a.test/".parse().unwrap(),
            status: StatusCode::OK,
            headers: &headers.into_iter().collect(),
            body,
            sha256: Sha256::digest(body).into(),
            as_sent: None,
        };
        response(&Identity::default(), &capture)
    }

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

        #[test]
        fn a_body_reads_back_without_cookies_or_stale_codings(body in "(\r\n|WARC/1.1|.){0,40}") {
            let (headers, payload) = read_member(&packed(body.as_bytes())).unwrap();
            prop_assert_eq!(payload, body.as_bytes());
            prop_assert_eq!(headers.keys().collect::<Vec<_>>(), ["etag", "content-length"]);
        }

        #[test]
        fn damage_never_yields_another_body(at: prop::sample::Index, flip in 1..=255u8, cut: bool) {
            let mut member = packed(b"<p>The body.</p>");
            let at = at.index(member.len());
            if cut { member.truncate(at) } else { member[at] ^= flip }
            if let Ok((_, payload)) = read_member(&member) {
                prop_assert_eq!(&payload[..], b"<p>The body.</p>");
            }
        }
    }
}
