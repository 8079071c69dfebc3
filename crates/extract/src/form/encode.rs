//! The three ways in which the HTML standard writes a form's entries as a body.

use encoding_rs::Encoding;
use honeybee_core::request::FORM;
use url::form_urlencoded::byte_serialize;

pub(super) struct Entry {
    pub name: String,
    /// `None` for a file, of which none is ever chosen.
    pub value: Option<String>,
}

type Encoded = (Vec<u8>, Option<Vec<u8>>);

/// The `Content-Type` and the body.
pub(super) fn body(
    entries: impl Iterator<Item = Entry>,
    enctype: Option<&str>,
    encoding: &'static Encoding,
) -> (String, Vec<u8>) {
    let encode = |text: String| {
        let text = text.replace("\r\n", "\n").replace('\r', "\n").replace('\n', "\r\n");
        encoding.encode(&text).0.into_owned()
    };
    let entries = entries.map(|Entry { name, value }| (encode(name), value.map(encode)));
    match enctype.map(str::to_ascii_lowercase).as_deref() {
        Some("multipart/form-data") => multipart(&entries.collect::<Vec<_>>()),
        Some("text/plain") => {
            let line = |(name, value): Encoded| {
                [&name[..], b"=", &value.unwrap_or_default(), b"\r\n"].concat()
            };
            ("text/plain".to_owned(), entries.flat_map(line).collect())
        }
        _ => {
            let escape = |bytes: Vec<u8>| byte_serialize(&bytes).collect::<String>();
            let pair =
                |(name, value): Encoded| escape(name) + "=" + &escape(value.unwrap_or_default());
            (FORM.to_owned(), entries.map(pair).collect::<Vec<_>>().join("&").into_bytes())
        }
    }
}

fn multipart(entries: &[Encoded]) -> (String, Vec<u8>) {
    let parts: Vec<Vec<u8>> = entries.iter().map(part).collect();
    // No page can know the digest of parts that hold the user's own values.
    let digest = honeybee_core::urls::stable_hash(&String::from_utf8_lossy(&parts.concat()));
    let boundary = format!("----HoneybeeFormBoundary{digest:016x}");
    let mut body = Vec::new();
    for part in parts {
        body.extend([b"--", boundary.as_bytes(), b"\r\n", &part, b"\r\n"].concat());
    }
    body.extend(format!("--{boundary}--\r\n").bytes());
    (format!("multipart/form-data; boundary={boundary}"), body)
}

fn part((name, value): &Encoded) -> Vec<u8> {
    let mut part = b"Content-Disposition: form-data; name=\"".to_vec();
    for &byte in name {
        match byte {
            b'\n' | b'\r' | b'"' => part.extend(format!("%{byte:02X}").bytes()),
            _ => part.push(byte),
        }
    }
    match value {
        Some(value) => part.extend([b"\"\r\n\r\n", &value[..]].concat()),
        None => part.extend(b"\"; filename=\"\"\r\nContent-Type: application/octet-stream\r\n\r\n"),
    }
    part
}
