//! Headers, cookie files and proxies. An error here says where the fault is, and never quotes it.

use std::time::Duration;

use honeybee_core::Timestamp;
use honeybee_core::spec::{Cookie, Header};
use http::{HeaderName, HeaderValue};
use url::Url;

const MAX_COOKIES: usize = 10_000;

pub fn header(host: Option<&str>, line: &str) -> Result<Header, String> {
    let (name, value) = line.split_once(':').ok_or("a header is written as 'Name: value'")?;
    let name = HeaderName::try_from(name.trim())
        .map_err(|_| "a header's name has only letters, digits and a few marks such as -")?;
    if HeaderValue::from_bytes(value.trim().as_bytes()).is_err() {
        return Err(format!("the value of {name} has a line break or another control character"));
    }
    if ["content-length", "transfer-encoding", "range", "if-range"].contains(&name.as_str()) {
        return Err(format!("{name} would change which bytes are sent, so it cannot be set"));
    }
    let scheme = host.and_then(|host| Some(host.split_once("://")?.0.to_ascii_lowercase()));
    let host = host.map(host_name).transpose()?;
    Ok(Header {
        host,
        scheme,
        name: name.to_string(),
        value: value.trim().to_owned(),
        is_fallback: false,
    })
}

/// `HOST` or `HOST:PORT`, spelt as URLs spell it.
fn host_name(text: &str) -> Result<String, String> {
    let authority = text.split_once("://").map_or(text, |(_, rest)| rest).trim_end_matches('/');
    // No default port is dropped under a scheme that has none of 80 and 443.
    let url = Url::parse(&format!("ftp://{authority}")).ok();
    let url = url.filter(|url| url.path() == "/" && !authority.contains(['@', '*']));
    let url = url.ok_or("its first value is a host, such as example.com or example.com:8080")?;
    Ok(url[url::Position::BeforeHost..url::Position::AfterPort].to_owned())
}

/// Whether a header's name suggests that it proves who the user is.
pub fn is_credential(name: &str) -> bool {
    [
        "auth",
        "cookie",
        "token",
        "key",
        "secret",
        "session",
        "password",
        "credential",
        "signature",
        "jwt",
    ]
    .iter()
    .any(|word| name.contains(word))
}

pub fn proxy(text: &str) -> Result<Url, String> {
    let with_scheme = if text.contains("://") { text.to_owned() } else { format!("http://{text}") };
    let is_proxy = |url: &Url| {
        matches!(url.scheme(), "http" | "https" | "socks5" | "socks5h") && url.has_host()
    };
    let url = Url::parse(&with_scheme).ok().filter(is_proxy);
    url.ok_or_else(|| "a proxy is an http://, https://, socks5:// or socks5h:// URL".to_owned())
}

/// The cookies of a `cookies.txt` file that have not expired.
pub fn cookies(text: &str, now: Timestamp) -> Result<Vec<Cookie>, String> {
    let mut cookies = Vec::new();
    for (number, line) in (1..).zip(text.trim_start_matches('\u{feff}').lines()) {
        let line = line.trim_start();
        let hidden = line.strip_prefix("#HttpOnly_");
        let line = hidden.unwrap_or(line);
        if line.trim().is_empty() || line.starts_with('#') {
            continue;
        }
        let (mut cookie, expires) = cookie(line).ok_or_else(|| {
            format!(
                "line {number} is not in the cookies.txt format: domain, TRUE or FALSE, path, TRUE \
                 or FALSE, expiry, name and value, with tabs between them"
            )
        })?;
        cookie.header += hidden.map_or("", |_| "; HttpOnly");
        if expires.is_none_or(|expires| expires > now) {
            cookies.push(cookie);
        }
    }
    if cookies.is_empty() {
        return Err("it has no cookie that has not expired. Log in, and export them again".into());
    }
    if cookies.len() > MAX_COOKIES {
        return Err(format!("it has over {MAX_COOKIES} cookies; export only those of the site"));
    }
    Ok(cookies)
}

fn cookie(line: &str) -> Option<(Cookie, Option<Timestamp>)> {
    let mut fields: Vec<&str> = line.split('\t').map(str::trim).collect();
    // An editor or a paste has turned the tabs into spaces.
    if fields.len() < 6 {
        fields = line.split_whitespace().collect();
    }
    let [domain, subdomains, path, secure, expiry, name, ref value @ ..] = fields[..] else {
        return None;
    };
    let flag = |text: &str| text.to_ascii_lowercase().parse::<bool>().ok();
    let domain = domain.trim_start_matches('.');
    let url = Url::parse(&format!("https://{domain}/")).ok()?;
    let mut header = format!("{name}={}; Path={path}", value.join(" ").trim_end());
    if flag(subdomains)? && url.domain().is_some() {
        header += &format!("; Domain={}", url.host_str()?);
    }
    if flag(secure)? {
        header += "; Secure";
    }
    HeaderValue::from_bytes(header.as_bytes()).ok()?;
    let seconds = if expiry.is_empty() { 0.0 } else { expiry.parse::<f64>().ok()? };
    let lifetime = Duration::try_from_secs_f64(seconds).ok().filter(|time| !time.is_zero());
    Some((Cookie { url, header }, lifetime.map(|time| Timestamp::EPOCH + time)))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn headers(text: &str) -> Vec<String> {
        let now = Timestamp::EPOCH + Duration::from_secs(1000);
        cookies(text, now).unwrap().into_iter().map(|cookie| cookie.header).collect()
    }

    #[test]
    fn a_cookie_file_reads_the_same_however_it_was_saved() {
        let clean = "# Netscape HTTP Cookie File\n\
            #HttpOnly_.a.test\tTRUE\t/\tTRUE\t0\tid\tx y\n\
            b.test\tFALSE\t/p\tFALSE\t2000\tempty\t\n\
            b.test\tFALSE\t/\tFALSE\t999\texpired\t1\n";
        let expected = ["id=x y; Path=/; Domain=a.test; Secure; HttpOnly", "empty=; Path=/p"];
        for text in [
            clean.to_owned(),
            format!("\u{feff}{}", clean.replace('\n', " \r\n\r\n  ")),
            clean.replace('\t', "    ").replace("TRUE", "true"),
            clean.replace('\n', "\t\t\n"),
        ] {
            assert_eq!(headers(&text), expected, "{text:?}");
        }
    }

    #[test]
    fn an_error_never_quotes_a_secret() {
        let errors = [
            cookies("a=hunter2", Timestamp::EPOCH).err(),
            header(None, "hunter2").err(),
            header(None, "Bearer hunter2: x").err(),
            header(None, "X-Key: hunter2\r\nX: y").err(),
            header(Some("X-Key: hunter2"), "a: b").err(),
            proxy("ftp://me:hunter2@a.test").err(),
        ];
        for error in errors {
            assert!(!error.unwrap().contains("hunter2"));
        }
    }
}
