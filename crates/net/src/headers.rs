//! Reads the headers of a response.

use std::time::Duration;

use honeybee_core::failure::Failure;
use honeybee_core::outcome::Reason;
use honeybee_core::time::Timestamp;
use honeybee_core::urls::strip_login;
use http::header::{
    CONTENT_LENGTH, CONTENT_RANGE, CONTENT_TYPE, ETAG, LAST_MODIFIED, LOCATION, RETRY_AFTER,
};
use http::{HeaderMap, HeaderName};
use url::Url;

const MAX_URL_BYTES: usize = 16 << 10;
const MAX_VALUE_CHARS: usize = 256;

/// UTF-8 if it is that, and Latin-1 otherwise.
pub fn text(bytes: &[u8]) -> String {
    str::from_utf8(bytes)
        .map_or_else(|_| bytes.iter().copied().map(char::from).collect(), Into::into)
}

fn first(headers: &HeaderMap, name: HeaderName) -> Option<&str> {
    Some(headers.get(name)?.to_str().ok()?.trim())
}

/// A header that is short enough for a record.
pub fn kept(headers: &HeaderMap, name: HeaderName) -> Option<String> {
    first(headers, name)
        .filter(|value| (1..=MAX_VALUE_CHARS).contains(&value.len()))
        .map(Into::into)
}

/// Of several, the last counts, as in browsers.
pub fn content_type(headers: &HeaderMap) -> Option<String> {
    let value = headers.get_all(CONTENT_TYPE).iter().rfind(|value| !value.is_empty())?;
    Some(text(value.as_bytes()).trim().chars().take(MAX_VALUE_CHARS).collect())
}

pub fn content_length(headers: &HeaderMap) -> Option<u64> {
    if headers.contains_key(http::header::TRANSFER_ENCODING) {
        return None;
    }
    first(headers, CONTENT_LENGTH)?.split(',').next()?.trim().parse().ok()
}

/// The first byte of a 206, and the size of the whole.
pub fn content_range(headers: &HeaderMap) -> Option<(u64, u64)> {
    let (range, total) = first(headers, CONTENT_RANGE)?.strip_prefix("bytes ")?.split_once('/')?;
    Some((range.split('-').next()?.parse().ok()?, total.parse().ok()?))
}

/// What tells this version of a body from every other, byte for byte.
pub fn validator(headers: &HeaderMap) -> Option<&str> {
    let validator = match first(headers, ETAG) {
        Some(tag) => Some(tag).filter(|tag| !tag.starts_with("W/")),
        None => first(headers, LAST_MODIFIED),
    };
    validator.filter(|validator| (1..=MAX_VALUE_CHARS).contains(&validator.len()))
}

pub fn retry_after(headers: &HeaderMap, now: Timestamp) -> Option<Duration> {
    let value = first(headers, RETRY_AFTER)?;
    if let Ok(seconds) = value.parse::<f64>() {
        return (seconds >= 0.0)
            .then(|| Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX));
    }
    // Measured against the server's own clock, which may not agree with ours.
    let date = |text| httpdate::parse_http_date(text).ok().map(Timestamp::from);
    Some(date(value)?.since(first(headers, http::header::DATE).and_then(date).unwrap_or(now)))
}

/// Where a `Refresh` header leads.
pub fn refresh(headers: &HeaderMap, from: &Url) -> Option<Url> {
    let (_, target) = first(headers, http::header::REFRESH)?.split_once([';', ','])?;
    let named = target.split_once('=').filter(|(name, _)| name.trim().eq_ignore_ascii_case("url"));
    let target = named.map_or(target, |(_, url)| url).trim().trim_matches(['"', '\'']);
    resolve(target.as_bytes(), from).ok()
}

pub fn location(headers: &HeaderMap, from: &Url) -> Option<Result<Url, Failure>> {
    Some(resolve(headers.get(LOCATION)?.as_bytes(), from))
}

fn resolve(reference: &[u8], from: &Url) -> Result<Url, Failure> {
    // Bytes that are not ASCII are escaped as they are, whatever their encoding.
    let escaped = percent_encoding::percent_encode(reference, percent_encoding::CONTROLS);
    let usable =
        |url: &Url| matches!(url.scheme(), "http" | "https") && url.as_str().len() <= MAX_URL_BYTES;
    let Some(mut url) = from.join(&escaped.to_string()).ok().filter(usable) else {
        let error = "it redirects to something that is not an http or https URL";
        return Err(Failure::new(Reason::Redirect, error));
    };
    url.set_fragment(None);
    strip_login(&mut url);
    Ok(url)
}

#[cfg(test)]
mod tests {
    use http::HeaderValue;

    use super::*;

    fn headers(pairs: &[(&'static str, &[u8])]) -> HeaderMap {
        let pair = |&(name, value)| {
            (HeaderName::from_static(name), HeaderValue::from_bytes(value).unwrap())
        };
        pairs.iter().map(pair).collect()
    }

    #[test]
    fn retry_after_is_seconds_or_a_date_on_the_servers_clock() {
        let wait = |pairs: &[_]| retry_after(&headers(pairs), Timestamp::EPOCH);
        assert_eq!(wait(&[("retry-after", b" 2")]), Some(Duration::from_secs(2)));
        assert_eq!(wait(&[("retry-after", b"1e99")]), Some(Duration::MAX));
        assert_eq!(wait(&[("retry-after", b"-1")]), None);
        let dated = wait(&[
            ("retry-after", b"Sun, 06 Nov 1994 08:49:40 GMT"),
            ("date", b"Sun, 06 Nov 1994 08:49:37 GMT"),
        ]);
        assert_eq!(dated, Some(Duration::from_secs(3)));
    }

    #[test]
    fn a_location_keeps_its_bytes_and_loses_its_password() {
        let from = "http://a.test/".parse().unwrap();
        let to = location(&headers(&[("location", b"//u:p@b.test/caf\xe9 x#f")]), &from);
        assert_eq!(to.unwrap().unwrap().as_str(), "http://b.test/caf%E9%20x");
    }
}
