//! Which of a job's secret headers a request carries.
//!
//! None goes from `https` to `http`, or to another port, unless the user named that origin. That
//! holds for the whole way from a start URL, by links and redirects alike, so an entry's [`Home`]
//! lists the origins that were passed and hands them on to the page's links.

use std::collections::BTreeMap;

use honeybee_core::entry::Home;
use honeybee_core::spec::Header;
use honeybee_core::{Entry, Layout, Section};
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
    /// Notes that `url` is about to be asked for on behalf of `entry`.
    pub fn pass(&self, entry: &mut Entry, url: &Url) {
        if self.headers.iter().all(|header| header.host.is_none()) {
            return;
        }
        // A parent has not been noted if an earlier release fetched it, or if it was not asked for.
        let parents = [&entry.parent, &entry.final_parent].into_iter().flatten();
        let parents = parents.filter_map(|parent| parent.parse().ok());
        for url in parents.chain([entry.request.url.clone(), url.clone()]) {
            let home = &mut entry.home;
            let is_first_secure = is_secure(&url) && !home.passed.iter().any(is_secure);
            let mut named = self.headers.iter().filter(|header| header.host.is_some());
            if (is_first_secure || named.any(|header| self.covers(header, home, &url)))
                && home.passed.iter().all(|passed| passed.origin() != url.origin())
            {
                home.passed.extend(url.join("/"));
            }
        }
    }

    /// Worked out anew for every hop, so that no secret is carried along a redirect.
    pub fn headers_for(&self, Entry { home, .. }: &Entry, url: &Url) -> HeaderMap {
        let mut headers = HeaderMap::new();
        let covering = self.headers.iter().filter(|header| self.covers(header, home, url));
        let (fallbacks, given): (Vec<_>, _) = covering.partition(|header| header.is_fallback);
        let pair = |header: &Header| {
            Some((HeaderName::try_from(&header.name).ok()?, secret(&header.value)?))
        };
        for (name, value) in given.into_iter().filter_map(pair) {
            headers.append(name, value);
        }
        let login = home.login.as_ref().filter(|_| self.layout.origin(url) == home.origin);
        let login = login.and_then(|at| Some((AUTHORIZATION, secret(self.logins.get(at)?)?)));
        for (name, value) in login.into_iter().chain(fallbacks.into_iter().filter_map(pair)) {
            headers.entry(name).or_insert(value);
        }
        headers
    }

    fn covers(&self, header: &Header, home: &Home, url: &Url) -> bool {
        let is_home = self.layout.origin(url) == home.origin;
        let Some(named) = header.host.as_deref() else { return is_home };
        let scheme = header.scheme.as_deref();
        if scheme == Some("https") && !is_secure(url) {
            return false;
        }
        let port = url.port_or_known_default();
        let mut on_host = home.passed.iter().filter(|passed| host(passed) == host(url));
        match named.rsplit_once(':').and_then(|(name, port)| Some((name, port.parse().ok()?))) {
            Some((name, named_port)) => {
                let speaks_tls = named_port == 443
                    || on_host.any(|it| is_secure(it) && it.port_or_known_default() == port);
                is_host(name, url)
                    && port == Some(named_port)
                    && (is_home || is_secure(url) || scheme == Some("http") || !speaks_tls)
            }
            // A name alone stands for the port at which the host is first reached.
            None => {
                let is_origin = is_home || (scheme == Some(url.scheme()) && url.port().is_none());
                let is_downgraded = !is_secure(url) && home.passed.iter().any(is_secure);
                let has_moved = on_host.next().is_some_and(|first| first.port() != url.port());
                is_host(named, url) && (is_origin || !(is_downgraded || has_moved))
            }
        }
    }
}

fn is_secure(url: &Url) -> bool {
    url.scheme() == "https"
}

fn host(url: &Url) -> &str {
    url.host_str().unwrap_or_default().trim_end_matches('.')
}

fn is_host(name: &str, url: &Url) -> bool {
    name.trim_end_matches('.') == host(url)
}

pub fn secret(value: &str) -> Option<HeaderValue> {
    let mut value = HeaderValue::from_bytes(value.as_bytes()).ok()?;
    value.set_sensitive(true);
    Some(value)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Whether `--header-for named` covers the last URL of `way`.
    fn is_sent(named: &str, way: &str) -> bool {
        let (scheme, host) = named.split_once("://").map_or((None, named), |it| (Some(it.0), it.1));
        let (host, scheme) = (Some(host.into()), scheme.map(Into::into));
        let credentials = Credentials {
            layout: Layout { lanes: 1, split: 1, salt: 1 },
            headers: vec![Header {
                host,
                scheme,
                name: "x-key".into(),
                value: "1".into(),
                is_fallback: false,
            }],
            logins: BTreeMap::new(),
        };
        let way: Vec<Url> = way.split(' ').map(|url| url.parse().unwrap()).collect();
        let home = Home { origin: credentials.layout.origin(&way[0]), ..Home::default() };
        let mut entry = Entry::given(way[0].clone(), 0, home);
        way.iter().for_each(|url| credentials.pass(&mut entry, url));
        !credentials.headers_for(&entry, way.last().unwrap()).is_empty()
    }

    #[test]
    fn a_hosts_headers_go_to_another_port_or_into_the_clear_only_if_that_was_named() {
        for (named, way, expected) in [
            ("a", "http://a:81 http://a:81/x", true),
            ("a", "http://a https://a", true),
            ("a", "http://a https://a http://a", true),
            ("a", "http://b http://a:81", true),
            ("a", "https://b https://a.:8443", true),
            ("[::1]", "http://[::1]:81", true),
            ("a", "http://a http://x.a", false),
            ("a", "http://a:81 http://a:82", false),
            ("a", "https://a http://a", false),
            ("a", "https://a http://a:81 http://a:81/later", false),
            ("a", "https://a http://b http://a", false),
            ("a", "https://a https://b https://a:8443", false),
            ("a", "http://b https://a http://a", false),
            ("a", "https://b https://a:1 https://a:2 https://a:2/later", false),
            ("a:81", "https://a http://a:81", true),
            ("a:81", "https://a http://a:82", false),
            ("a:8443", "https://b https://a:8443 http://a:8443", false),
            ("a:443", "https://b http://a:443", false),
            ("http://a", "https://a http://a", true),
            ("http://a", "https://a http://a:81", false),
            ("https://a", "http://a", false),
            ("https://a:8443", "https://b http://a:8443", false),
        ] {
            assert_eq!(is_sent(named, way), expected, "{named}: {way}");
        }
    }
}
