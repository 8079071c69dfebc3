//! Reads the headers of a response.

use std::ops::Range;
use std::time::Duration;

use honeybee_core::urls::{escape_bars, strip_login};
use honeybee_core::{Failure, Reason, Timestamp, media_type};
use http::header::{
    ACCEPT_RANGES, CONTENT_LENGTH, CONTENT_RANGE, CONTENT_TYPE, DATE, ETAG, LAST_MODIFIED,
    LOCATION, RETRY_AFTER, VARY,
};
use http::{HeaderMap, HeaderName, HeaderValue};
use url::Url;

use crate::date;

/// A file can change twice within the second of its date, and a server's clocks can disagree. As
/// in Chromium, a date tells versions apart only if it was this old when it was sent.
const STRONG_DATE_AGE: Duration = Duration::from_secs(60);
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

/// The words of a header that is a list, in lower case, however many lines it takes.
pub(crate) fn tokens(headers: &HeaderMap, name: HeaderName) -> impl Iterator<Item = String> {
    let lines = headers.get_all(name).into_iter().map(HeaderValue::as_bytes);
    let words = lines.flat_map(|line| line.split(|&byte| byte == b',')).map(<[u8]>::trim_ascii);
    words.filter(|word| !word.is_empty()).map(|word| text(word).to_ascii_lowercase())
}

/// The one that counts, of however many there are. One that is no media type is left as it is.
pub fn content_type(headers: &HeaderMap) -> Option<String> {
    let values = headers.get_all(CONTENT_TYPE).iter().filter(|value| !value.is_empty());
    let values: Vec<String> = values.map(|value| text(value.as_bytes())).collect();
    let list = values.join(",");
    let chosen = list.contains(',').then(|| media_type::choose(&list)).flatten();
    let value = chosen.as_ref().or(values.last())?;
    Some(value.trim().chars().take(MAX_VALUE_CHARS).collect())
}

pub fn accepts_ranges(headers: &HeaderMap) -> bool {
    tokens(headers, ACCEPT_RANGES).any(|unit| unit == "bytes")
}

/// Whether `Vary` says that other request headers could get other content.
pub fn varies(headers: &HeaderMap) -> bool {
    tokens(headers, VARY).any(|name| name != "accept-encoding")
}

pub fn content_length(headers: &HeaderMap) -> Option<u64> {
    if headers.contains_key(http::header::TRANSFER_ENCODING) {
        return None;
    }
    first(headers, CONTENT_LENGTH)?.split(',').next()?.trim().parse().ok()
}

/// Which bytes of a body a 206 holds.
#[derive(Debug, PartialEq)]
pub struct ContentRange {
    pub bytes: Range<u64>,
    /// The size of the whole, if the server knows it.
    pub total: Option<u64>,
}

pub fn content_range(headers: &HeaderMap) -> Option<ContentRange> {
    let (unit, rest) = first(headers, CONTENT_RANGE)?.split_once([' ', '='])?;
    let (range, total) = rest.split_once('/')?;
    let (first, last) = range.split_once('-')?;
    let number = |text: &str| text.trim().parse::<u64>().ok();
    let bytes = number(first)?..number(last)?.checked_add(1)?;
    let total = if total.trim() == "*" { None } else { Some(number(total)?) };
    let is_valid = unit.eq_ignore_ascii_case("bytes")
        && !bytes.is_empty()
        && total.is_none_or(|total| bytes.end <= total);
    is_valid.then_some(ContentRange { bytes, total })
}

/// When the response was sent, by the server's own clock if it says.
fn sent_at(headers: &HeaderMap, now: Timestamp) -> Timestamp {
    first(headers, DATE).and_then(date::parse).unwrap_or(now)
}

/// What tells this version of a body from every other, byte for byte (RFC 9110, 13.1.5).
pub fn validator(headers: &HeaderMap, now: Timestamp) -> Option<String> {
    let is_strong = |modified: Timestamp| sent_at(headers, now).since(modified) >= STRONG_DATE_AGE;
    if headers.contains_key(ETAG) {
        return kept(headers, ETAG).filter(|tag| !tag.starts_with("W/") && !tag.starts_with("w/"));
    }
    kept(headers, LAST_MODIFIED).filter(|text| date::parse(text).is_some_and(is_strong))
}

pub fn retry_after(headers: &HeaderMap, now: Timestamp) -> Option<Duration> {
    let value = first(headers, RETRY_AFTER)?;
    if value.bytes().all(|byte| byte.is_ascii_digit() || byte == b'.') {
        return Some(Duration::try_from_secs_f64(value.parse().ok()?).unwrap_or(Duration::MAX));
    }
    Some(date::parse(value)?.since(sent_at(headers, now)))
}

pub fn location(headers: &HeaderMap, from: &Url) -> Option<Result<Url, Failure>> {
    Some(resolve(headers.get(LOCATION)?.as_bytes(), from))
}

/// The http or https URL that a header refers to.
pub fn resolve(reference: &[u8], from: &Url) -> Result<Url, Failure> {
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
    escape_bars(&mut url);
    Ok(url)
}

#[cfg(test)]
mod tests {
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
        assert_eq!(wait(&[("retry-after", &[b'9'; 30])]), Some(Duration::MAX));
        assert_eq!(wait(&[("retry-after", b"inf")]), None);
        assert_eq!(wait(&[("retry-after", b"-1")]), None);
        let dated = wait(&[
            ("retry-after", b"Sun, 06 Nov 1994 08:49:40 GMT"),
            ("date", b"Sun, 06 Nov 1994 08:49:37 GMT"),
        ]);
        assert_eq!(dated, Some(Duration::from_secs(3)));
    }

    #[test]
    fn a_range_is_read_in_any_spelling_and_must_make_sense() {
        let range = |value: &str| content_range(&headers(&[("content-range", value.as_bytes())]));
        for value in ["bytes 2-4/9", "Bytes  2 - 4 / 9", "bytes=2-4/9"] {
            assert_eq!(range(value), Some(ContentRange { bytes: 2..5, total: Some(9) }), "{value}");
        }
        assert_eq!(range("bytes 2-4/*"), Some(ContentRange { bytes: 2..5, total: None }));
        for value in ["bytes 4-2/9", "bytes 2-9/9", "bytes */9", "items 2-4/9", "bytes 2-/9"] {
            assert_eq!(range(value), None, "{value}");
        }
    }

    #[test]
    fn a_list_may_have_any_case_and_take_several_lines() {
        assert!(accepts_ranges(&headers(&[
            ("accept-ranges", b"x"),
            ("accept-ranges", b"y, Bytes")
        ])));
        assert!(!accepts_ranges(&headers(&[("accept-ranges", b"none")])));
        assert!(varies(&headers(&[("vary", b"Accept-Encoding"), ("vary", b"Cookie")])));
        assert!(!varies(&headers(&[("vary", b"Accept-Encoding,")])));
        let types = headers(&[("content-type", b"text/plain, text/html"), ("content-type", b"x")]);
        assert_eq!(content_type(&types).as_deref(), Some("text/html"));
    }

    #[test]
    fn only_a_strong_tag_or_an_old_date_tells_versions_apart() {
        let modified = ("last-modified", &b"Sun, 06 Nov 1994 08:49:37 GMT"[..]);
        for (other, is_strong) in [
            (("date", modified.1), false),
            (("date", b"Sun, 06 Nov 1994 08:50:37 GMT"), true),
            (("etag", b"\"1\""), true),
            (("etag", b"W/\"1\""), false),
        ] {
            let validator = validator(&headers(&[modified, other]), Timestamp::EPOCH);
            assert_eq!(validator.is_some(), is_strong, "{other:?}");
        }
    }

    #[test]
    fn a_location_keeps_its_bytes_and_loses_its_password() {
        let from = "http://a.test/".parse().unwrap();
        let to = location(&headers(&[("location", b"//u:p@b.test/caf\xe9 x#f")]), &from);
        assert_eq!(to.unwrap().unwrap().as_str(), "http://b.test/caf%E9%20x");
    }
}
