//! Turns what a person typed into a URL, as a browser's address bar does.
//!
//! Where a browser would give up and search the web for the text, this gives [`NotAUrl`].

use std::net::Ipv4Addr;

use url::{Host, Url};

use crate::excerpt::quoted;
use crate::limits::MAX_URL_BYTES;
use crate::padding::trim;

const WRAPPERS: [(char, char); 8] = [
    ('"', '"'),
    ('\'', '\''),
    ('<', '>'),
    ('`', '`'),
    ('“', '”'),
    ('‘', '’'),
    ('„', '“'),
    ('«', '»'),
];

/// Endings in use for hosts that are not on the public suffix list.
const PRIVATE_ENDINGS: [&str; 6] = ["example", "internal", "invalid", "lan", "local", "test"];

/// Top-level domains that, in a list, more often end a file's name.
const FILE_ENDINGS: [&str; 5] = ["md", "mov", "py", "sh", "zip"];

/// Schemes that have no `//`, and so would pass for a user or host name.
const OPAQUE_SCHEMES: [&str; 10] =
    ["about", "blob", "data", "file", "javascript", "magnet", "mailto", "sip", "tel", "urn"];

/// Text that is not an HTTP or HTTPS URL. The message is safe to print.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{subject} is not a URL: {flaw}")]
pub struct NotAUrl {
    subject: String,
    flaw: Flaw,
}

impl NotAUrl {
    pub(crate) fn new(text: &str, flaw: Flaw) -> Self {
        let subject = if text.is_empty() { "an empty value".to_owned() } else { quoted(text) };
        Self { subject, flaw }
    }

    /// A JSON line may hold secrets under any key, so it is not quoted.
    pub(crate) fn broken_json(detail: String) -> Self {
        Self { subject: "the line".to_owned(), flaw: Flaw::Json(detail) }
    }

    pub(crate) fn open_quote() -> Self {
        Self { subject: "the line".to_owned(), flaw: Flaw::OpenQuote }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum Flaw {
    #[error("write it like https://example.com/page")]
    NoAddress,
    #[error("it must start with http:// or https://")]
    Scheme,
    #[error("it looks like a file's name; if it is a site, put https:// before it")]
    FileName,
    #[error("it looks like an e-mail address")]
    Email,
    #[error("its host name has a character that none can have")]
    Host,
    #[error("the value {0} cannot be part of its host; give whole URLs as a list, with -i")]
    HostValue(String),
    #[error("a value makes . or .. of a path segment, which would lead to another folder")]
    DotSegment,
    #[error("it has a tab or another control character in it; remove that")]
    Control,
    #[error("it holds several URLs; put one on each line")]
    Several,
    #[error("it is longer than {MAX_URL_BYTES} bytes")]
    TooLong,
    #[error("{0}")]
    Syntax(#[from] url::ParseError),
    #[error("it is not valid JSON ({0})")]
    Json(String),
    #[error("it opens a quote that is not closed; close it or remove it")]
    OpenQuote,
}

/// Reads one address. Padding, enclosing quotes and a fragment that is no route are dropped; a user name and
/// password are kept.
///
/// Text without a scheme gets `https`, or `http` if its host is an IP address or `localhost` or
/// it has a port other than 443.
///
/// # Errors
///
/// If the text is no HTTP or HTTPS URL, or makes one longer than [`MAX_URL_BYTES`].
pub fn parse_address(text: &str) -> Result<Url, NotAUrl> {
    parse(text).map_err(|flaw| NotAUrl::new(trim(text), flaw))
}

/// How sure it is that a value was meant as a URL.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Likeness {
    None,
    /// Such as `example.com`, which may just as well be a name.
    Bare,
    WithScheme,
}

impl Likeness {
    pub(crate) fn of(text: &str) -> Self {
        match parse(text) {
            Err(_) => Self::None,
            Ok(_) if has_web_scheme(unwrap(text)) => Self::WithScheme,
            Ok(_) => Self::Bare,
        }
    }
}

pub(crate) fn is_url(text: &str) -> bool {
    parse(text).is_ok()
}

fn parse(text: &str) -> Result<Url, Flaw> {
    let (route, text) = (route(text), bare_text(text));
    if text.len() > MAX_URL_BYTES {
        return Err(Flaw::TooLong);
    }
    // The URL parser would drop a tab, and so join two columns into one wrong URL.
    if text.bytes().any(|byte| byte.is_ascii_control()) {
        return Err(Flaw::Control);
    }
    let mut url = if has_web_scheme(text) { Url::parse(text)? } else { parse_bare(text)? };
    if text.split(' ').skip(1).any(has_web_scheme) {
        return Err(Flaw::Several);
    }
    if !url.domain().is_none_or(is_host_name) {
        return Err(Flaw::Host);
    }
    // The URL standard leaves a bar in a path as it is, and Chromium does not.
    if url.path().contains('|') {
        url.set_path(&url.path().replace('|', "%7C"));
    }
    url.set_fragment(route);
    if url.as_str().len() > MAX_URL_BYTES {
        return Err(Flaw::TooLong);
    }
    Ok(url)
}

/// The fragment, if it is the route of an app, such as `#/setup`.
fn route(text: &str) -> Option<&str> {
    let (before, fragment) = unwrap(text).split_once('#')?;
    let is_route =
        (fragment.starts_with('/') || fragment.starts_with("!/")) && !before.ends_with(' ');
    fragment.split_whitespace().next().filter(|_| is_route)
}

/// Without padding, quotes or fragment. That takes care of a note too: `example.com/a  # note`.
pub(crate) fn bare_text(text: &str) -> &str {
    let text = unwrap(text);
    unwrap(text.split_once('#').map_or(text, |(before, _)| before))
}

fn unwrap(text: &str) -> &str {
    let mut text = trim(text);
    while let Some(inner) =
        WRAPPERS.iter().find_map(|&(open, close)| text.strip_prefix(open)?.strip_suffix(close))
    {
        text = trim(inner);
    }
    text
}

fn has_web_scheme(text: &str) -> bool {
    ["https:", "http:"]
        .iter()
        .any(|scheme| text.get(..scheme.len()).is_some_and(|it| it.eq_ignore_ascii_case(scheme)))
}

/// The URL standard lets commas and quotes into a host, which DNS does not.
fn is_host_name(name: &str) -> bool {
    !name.starts_with('.')
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-._".contains(&byte))
}

fn parse_bare(text: &str) -> Result<Url, Flaw> {
    let text = text.strip_prefix("//").unwrap_or(text);
    let (authority, path) = text.split_at(text.find(['/', '?']).unwrap_or(text.len()));
    if authority.is_empty() || authority.contains([' ', '\\']) {
        return Err(Flaw::NoAddress);
    }
    if let Some((scheme, rest)) = authority.split_once(':')
        && (rest.is_empty() || OPAQUE_SCHEMES.iter().any(|it| it.eq_ignore_ascii_case(scheme)))
    {
        return Err(Flaw::Scheme);
    }
    let host_and_port = match authority.rsplit_once('@') {
        Some((user, _)) if !user.contains(':') => return Err(Flaw::Email),
        Some((_, rest)) => rest,
        None => authority,
    };
    let (typed_host, port) = match host_and_port.rsplit_once(':') {
        Some((host, port)) if !port.ends_with(']') => {
            (host, Some(port.parse::<u16>().map_err(|_| Flaw::NoAddress)?))
        }
        _ => (host_and_port, None),
    };

    let is_local = match Host::parse(typed_host).map_err(|_| Flaw::NoAddress)? {
        // The URL standard reads `42` and `3.14` as IP addresses.
        Host::Ipv4(_) if typed_host.parse::<Ipv4Addr>().is_err() => return Err(Flaw::NoAddress),
        Host::Ipv4(_) | Host::Ipv6(_) => true,
        Host::Domain(name) if name.rsplit('.').next() == Some("localhost") => true,
        Host::Domain(name) => {
            check_site_name(&name, port.is_some(), !path.is_empty())?;
            false
        }
    };
    let is_secure = port.map_or(!is_local, |port| port == 443);
    let scheme = if is_secure { "https" } else { "http" };
    Ok(Url::parse(&format!("{scheme}://{text}"))?)
}

/// Tells `example.com` from `hello` and `notes.txt`.
fn check_site_name(name: &str, has_port: bool, has_path: bool) -> Result<(), Flaw> {
    if has_port && has_path {
        return Ok(());
    }
    let name = name.strip_suffix('.').unwrap_or(name);
    let (_, ending) = name.rsplit_once('.').ok_or(Flaw::NoAddress)?;
    if FILE_ENDINGS.contains(&ending) && !has_port && !has_path && !name.starts_with("www.") {
        return Err(Flaw::FileName);
    }
    let is_public = psl::suffix(name.as_bytes()).is_some_and(|suffix| suffix.is_known());
    if is_public || PRIVATE_ENDINGS.contains(&ending) { Ok(()) } else { Err(Flaw::FileName) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn addresses_are_read_as_a_browser_reads_them() {
        for (typed, url) in [
            ("example.com/a", "https://example.com/a"),
            ("WWW.Example.COM", "https://www.example.com/"),
            ("s3.amazonaws.com/bucket/key", "https://s3.amazonaws.com/bucket/key"),
            ("//example.com/a", "https://example.com/a"),
            ("bücher.de/ä", "https://xn--bcher-kva.de/%C3%A4"),
            ("example.com:443/a", "https://example.com/a"),
            ("example.com:8080", "http://example.com:8080/"),
            ("nas:5000/a", "http://nas:5000/a"),
            ("localhost/a", "http://localhost/a"),
            ("192.0.2.1/a", "http://192.0.2.1/a"),
            ("[::1]", "http://[::1]/"),
            ("[::1]:81/a", "http://[::1]:81/a"),
            ("ann:pw@example.com/a", "https://ann:pw@example.com/a"),
            ("HTTP://ann:pw@Example.com/a b.pdf#top", "http://ann:pw@example.com/a%20b.pdf"),
            ("http:/example.com\\a", "http://example.com/a"),
            ("\u{a0}<https://example.com/a>\u{200b}", "https://example.com/a"),
            ("“https://example.com/a”  # a note", "https://example.com/a"),
            ("https://example.com/a|b^c?d|e^f", "https://example.com/a%7Cb%5Ec?d|e^f"),
            ("https://example.com/a,b;c?d=e,f", "https://example.com/a,b;c?d=e,f"),
        ] {
            assert_eq!(parse_address(typed).map(String::from).as_deref(), Ok(url));
        }
    }

    #[test]
    fn what_a_browser_would_search_for_is_refused_with_its_flaw() {
        for (typed, flaw) in [
            ("", Flaw::NoAddress),
            ("hello", Flaw::NoAddress),
            ("example.com is down", Flaw::NoAddress),
            ("42", Flaw::NoAddress),
            ("3.14", Flaw::NoAddress),
            ("12:30", Flaw::NoAddress),
            ("/etc/hosts", Flaw::NoAddress),
            ("docs/index.html", Flaw::NoAddress),
            (r"C:\lists\a.txt", Flaw::NoAddress),
            ("notes.txt", Flaw::FileName),
            ("photos.zip", Flaw::FileName),
            ("ann@example.com", Flaw::Email),
            ("mailto:ann@example.com", Flaw::Scheme),
            ("ftp://example.com/a", Flaw::Scheme),
            ("htp:/broken", Flaw::Scheme),
            ("https://example.com,name", Flaw::Host),
            ("https://example.com/a\tname", Flaw::Control),
            ("https://example.com/a https://example.com/b", Flaw::Several),
            ("https://", Flaw::Syntax(url::ParseError::EmptyHost)),
        ] {
            assert_eq!(parse(typed), Err(flaw), "{typed}");
        }
    }

    #[test]
    fn the_length_limit_counts_the_encoded_url() {
        let longest = format!("{:a<MAX_URL_BYTES$}", "https://example.com/");
        assert_eq!(parse(&longest).unwrap().as_str(), longest);
        assert_eq!(parse(&format!("{longest}a")), Err(Flaw::TooLong));
        assert_eq!(parse(&format!("example.com/{}", "é".repeat(2000))), Err(Flaw::TooLong));
    }
}
