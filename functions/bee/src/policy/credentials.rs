//! Which of a job's secret headers a request carries.

use std::collections::BTreeMap;

use honeybee_core::entry::Entry;
use honeybee_core::section::Section;
use honeybee_core::spec::Header;
use honeybee_core::urls::{Host, Layout};
use http::header::AUTHORIZATION;
use http::{HeaderMap, HeaderName, HeaderValue};
use url::Url;

/// It has no `Debug`.
pub struct Credentials {
    pub layout: Layout,
    /// From `--header` and `--header-for`.
    pub headers: Vec<Header>,
    /// The `Authorization` values of start URLs that had a password.
    pub logins: BTreeMap<Section, String>,
}

impl Credentials {
    /// Worked out anew for every hop, so that no secret is carried along a redirect.
    pub fn headers_for(&self, entry: &Entry, url: &Url) -> HeaderMap {
        let mut headers = HeaderMap::new();
        let is_home = self.layout.origin(url) == entry.home.origin;
        let applies = |host: &Option<String>| match host {
            None => is_home,
            Some(host) => is_named(host, entry.url(), url),
        };
        for header in self.headers.iter().filter(|header| applies(&header.host)) {
            if let (Ok(name), Some(value)) =
                (HeaderName::try_from(&header.name), secret(&header.value))
            {
                headers.append(name, value);
            }
        }
        let login = entry.home.login.as_ref().filter(|_| is_home);
        if let Some(value) = login.and_then(|at| secret(self.logins.get(at)?)) {
            headers.entry(AUTHORIZATION).or_insert(value);
        }
        headers
    }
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

pub fn secret(value: &str) -> Option<HeaderValue> {
    let mut value = HeaderValue::from_bytes(value.as_bytes()).ok()?;
    value.set_sensitive(true);
    Some(value)
}

#[cfg(test)]
mod tests {
    use super::*;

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
