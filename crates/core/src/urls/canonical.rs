//! The key by which two links count as one. It is never what is asked of a server.
//!
//! Stored seen sets hold fingerprints of these keys, so a change here is a change of format.

use std::fmt::Write;

use url::{Position, Url};

use super::Host;
use crate::request::{Request, identity};

/// Parameters that name a visitor or a campaign, not a page.
pub(crate) fn is_noise(parameter: &str) -> bool {
    let name = parameter.split('=').next().unwrap_or_default();
    is_session(parameter)
        || name.starts_with("utm_")
        || ["fbclid", "gclid", "msclkid"].contains(&name)
}

pub(crate) fn is_session(parameter: &str) -> bool {
    const NAMES: [&str; 7] =
        ["jsessionid", "cfid", "phpsessid", "sessionid", "oscsid", "zenid", "cftoken"];
    let Some((name, value)) = parameter.split_once('=') else { return false };
    // `sid` and `sessionid` are also used for stories and conference talks, with short values.
    let looks_random = value.len() >= 16;
    match NAMES.iter().find(|known| known.eq_ignore_ascii_case(name)) {
        Some(&"sessionid") => looks_random,
        Some(_) => true,
        None => {
            name.get(..12).is_some_and(|start| start.eq_ignore_ascii_case("aspsessionid"))
                || (name == "sid"
                    && value.len() == 32
                    && value.bytes().all(|b| b.is_ascii_hexdigit()))
        }
    }
}

/// The URL with one spelling of each escape, its parameters in order, and no session id.
pub fn canonical(url: &Url) -> String {
    let mut key = String::with_capacity(url[..Position::AfterQuery].len());
    key.extend([url.scheme(), "://", Host::of(url).as_str()]);

    let mut pieces = url.path().split(';');
    push_normalised(&mut key, pieces.next().unwrap_or_default());
    for piece in pieces {
        let (parameter, rest) = piece.split_at(piece.find('/').unwrap_or(piece.len()));
        if !is_session(parameter) {
            key.push(';');
            push_normalised(&mut key, parameter);
        }
        push_normalised(&mut key, rest);
    }

    let parameters = url.query().unwrap_or_default().split('&');
    let mut parameters: Vec<&str> = parameters.filter(|p| !p.is_empty() && !is_noise(p)).collect();
    // Stable, because the order of a repeated name's values can matter.
    parameters.sort_by_key(|parameter| parameter.split('=').next());
    for (position, parameter) in parameters.into_iter().enumerate() {
        key.push(if position == 0 { '?' } else { '&' });
        push_normalised(&mut key, parameter);
    }
    if let Some(route) =
        url.fragment().filter(|it| it.len() > 1 && (it.starts_with('/') || it.starts_with("!/")))
    {
        key.push('#');
        push_normalised(&mut key, route);
    }
    key
}

impl Request {
    /// Equal for two requests that a crawl takes for one.
    pub fn canonical(&self) -> String {
        identity(canonical(&self.url).into(), self.payload.as_deref()).into_owned()
    }
}

pub(super) fn push_normalised(key: &mut String, text: &str) {
    normalise_escapes(key, text.as_bytes(), b"/:?@!$&'()*+,;=");
}

/// Unescapes what never needs an escape, and escapes what always does (RFC 3986, 6.2.2).
/// The `delimiters` stay as they came, since `%2F` is not `/`.
pub fn normalise_escapes(normal: &mut String, mut rest: &[u8], delimiters: &[u8]) {
    let is_unreserved = |byte: u8| byte.is_ascii_alphanumeric() || b"-._~".contains(&byte);
    while let Some((&first, tail)) = rest.split_first() {
        let mut escaped = [0];
        let is_escape = first == b'%'
            && tail.get(..2).is_some_and(|pair| hex::decode_to_slice(pair, &mut escaped).is_ok());
        let byte = if is_escape { escaped[0] } else { first };
        rest = if is_escape { &tail[2..] } else { tail };
        if is_unreserved(byte) || (!is_escape && delimiters.contains(&byte)) {
            normal.push(char::from(byte));
        } else {
            write!(normal, "%{byte:02X}").expect("a string takes any text");
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn key(url: &str) -> String {
        canonical(&url.parse().unwrap())
    }

    #[test]
    fn spellings_of_one_page_share_a_key() {
        for url in [
            "http://A.test.:80/%7eu/a%2fb?b=2&a=1#top",
            "http://a.test/~u;jsessionid=F00/a%2Fb?a=1&&b=2",
            "http://a.test/~u/a%2Fb;JSESSIONID=1?a=1&utm_source=x&b=%32&PHPSESSID=9",
        ] {
            assert_eq!(key(url), "http://a.test/~u/a%2Fb?a=1&b=2", "{url}");
        }
    }

    #[test]
    fn a_bar_has_one_key_whether_or_not_it_is_escaped() {
        for url in ["http://a.test/a|b", "http://a.test/a%7Cb"] {
            assert_eq!(key(url), "http://a.test/a%7Cb");
        }
    }

    #[test]
    fn different_pages_keep_different_keys() {
        for (one, other) in [
            ("http://a.test/c", "http://a.test/c/"),
            ("http://a.test/a%2Fb", "http://a.test/a/b"),
            ("http://a.test/svc?wsdl", "http://a.test/svc"),
            ("http://a.test/?a=1&a=2", "http://a.test/?a=2&a=1"),
            ("http://a.test/?sid=1", "http://a.test/?sid=2"),
            ("http://a.test/x;v=1", "http://a.test/x;v=2"),
        ] {
            assert_ne!(key(one), key(other));
        }
    }
}
