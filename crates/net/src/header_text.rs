//! Headers as pairs of text, for JSON. Each character of a value stands for one byte.

use http::{HeaderMap, HeaderName, HeaderValue};

pub fn to_text(headers: &HeaderMap) -> Vec<(String, String)> {
    let text = |value: &HeaderValue| value.as_bytes().iter().copied().map(char::from).collect();
    headers.iter().map(|(name, value)| (name.to_string(), text(value))).collect()
}

pub fn from_text(pairs: Vec<(String, String)>) -> Option<HeaderMap> {
    let mut headers = HeaderMap::new();
    for (name, value) in pairs {
        let bytes: Vec<u8> = value.chars().map(|c| c.try_into().ok()).collect::<Option<_>>()?;
        headers.try_append(HeaderName::try_from(name).ok()?, bytes.try_into().ok()?).ok()?;
    }
    Some(headers)
}
