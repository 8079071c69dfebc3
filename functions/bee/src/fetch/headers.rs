//! The headers that we send, and the few that we read.

use std::time::Duration;

use honeybee_core::entry::{Entry, Hop, Partial};
use honeybee_core::record::Reason;
use honeybee_core::spec::{Spec, StoreMode};
use honeybee_core::time::Timestamp;
use honeybee_core::urls::{Host, strip_login};
use http::header::{
    ACCEPT, ACCEPT_ENCODING, AUTHORIZATION, CONTENT_LENGTH, CONTENT_RANGE, CONTENT_TYPE, COOKIE,
    ETAG, IF_MODIFIED_SINCE, IF_NONE_MATCH, IF_RANGE, LAST_MODIFIED, LOCATION, RANGE, RETRY_AFTER,
    USER_AGENT,
};
use http::{HeaderMap, HeaderName, HeaderValue};
use url::Url;

use super::Kit;
use crate::Failure;
use crate::since::Condition;

const MAX_URL_BYTES: usize = 16 << 10;
const MAX_VALUE_CHARS: usize = 256;

/// Built anew for every hop, so that no secret is carried along a redirect.
pub fn for_request(kit: &Kit, entry: &Entry, hop: &Hop) -> HeaderMap {
    let mut headers = HeaderMap::new();
    let is_home = kit.layout.origin(&hop.url) == entry.home.origin;
    let applies = |host: &Option<String>| match host {
        None => is_home,
        Some(host) => is_named(host, &entry.url, &hop.url),
    };
    for header in kit.headers.iter().filter(|header| applies(&header.host)) {
        if let (Ok(name), Some(value)) = (HeaderName::try_from(&header.name), secret(&header.value))
        {
            headers.append(name, value);
        }
    }
    let login = entry.home.login.as_ref().filter(|_| is_home).and_then(|at| kit.logins.get(at));
    if let Some(value) = login.and_then(|login| secret(login)) {
        headers.entry(AUTHORIZATION).or_insert(value);
    }
    let typed = headers.get_all(COOKIE).iter().map(|value| text(value.as_bytes()));
    let cookies: Vec<String> = typed.chain(kit.cookies.pairs(&hop.url)).collect();
    if let Some(value) = secret(&cookies.join("; ")).filter(|value| !value.is_empty()) {
        headers.insert(COOKIE, value);
    }
    if let Ok(agent) = HeaderValue::from_str(&kit.spec.user_agent) {
        headers.entry(USER_AGENT).or_insert(agent);
    }
    headers.entry(ACCEPT).or_insert(HeaderValue::from_static("*/*"));
    headers
}

/// Whether `--header-for host` covers `url`, on the way from `start`. A bare name covers any port,
/// but a redirect cannot move its headers to another port, or from `https` to `http`.
fn is_named(host: &str, start: &Url, url: &Url) -> bool {
    let downgraded = start.scheme() == "https" && url.scheme() == "http";
    let moved = start.host() == url.host() && start.port() != url.port();
    let with_port = || Some(format!("{}:{}", url.host_str()?, url.port_or_known_default()?));
    let by_name = url.host_str() == Some(host) || Host::of(url).as_str() == host;
    !downgraded && ((by_name && !moved) || with_port().as_deref() == Some(host))
}

fn secret(value: &str) -> Option<HeaderValue> {
    let mut value = HeaderValue::from_bytes(value.as_bytes()).ok()?;
    value.set_sensitive(true);
    Some(value)
}

/// Says which codings and which bytes of the body we want.
pub fn negotiate(headers: &mut HeaderMap, spec: &Spec, entry: &Entry, partial: Option<&Partial>) {
    let codings = match spec.store {
        // Only a body that is sent as it is can be resumed.
        _ if partial.is_some() || entry.progress.long => "identity",
        // A pack keeps the body as it came, and every reader of archives knows gzip.
        StoreMode::Warc => "gzip",
        StoreMode::Files | StoreMode::None => "gzip, deflate, br, zstd",
    };
    headers.entry(ACCEPT_ENCODING).or_insert(HeaderValue::from_static(codings));
    if let Some(partial) = partial
        && let Ok(range) = format!("bytes={}-", partial.draft.size).try_into()
        && let Ok(validator) = partial.validator.as_str().try_into()
    {
        headers.insert(RANGE, range);
        headers.insert(IF_RANGE, validator);
    }
}

pub fn make_conditional(headers: &mut HeaderMap, condition: &Condition) {
    for (name, value) in
        [(IF_NONE_MATCH, &condition.etag), (IF_MODIFIED_SINCE, &condition.last_modified)]
    {
        if let Some(Ok(value)) = value.as_deref().map(HeaderValue::from_str) {
            headers.insert(name, value);
        }
    }
}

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

    #[test]
    fn a_hosts_headers_do_not_follow_it_to_another_port_or_into_the_clear() {
        for (host, start, hop, sent) in [
            ("a.test", "http://a.test:81/", "http://a.test:81/x", true),
            ("a.test", "http://a.test/", "https://a.test/", true),
            ("a.test", "http://b.test/", "http://a.test/", true),
            ("a.test:82", "http://a.test:81/", "http://a.test:82/", true),
            ("a.test", "http://a.test:81/", "http://a.test:82/", false),
            ("a.test", "https://a.test/", "http://a.test/", false),
            ("a.test", "http://a.test/", "http://x.a.test/", false),
        ] {
            let named = is_named(host, &start.parse().unwrap(), &hop.parse().unwrap());
            assert_eq!(named, sent, "{host}: {start} to {hop}");
        }
    }
}
