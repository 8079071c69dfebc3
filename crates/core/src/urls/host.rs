//! Hosts, and the sites that they belong to.

use derive_more::Display;
use serde::{Deserialize, Serialize};
use url::{Position, Url};

/// The unit of politeness: a host name or address, with its port unless that is the default.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, Display)]
pub struct Host(String);

impl Host {
    pub fn of(url: &Url) -> Self {
        match url.domain().and_then(|name| name.strip_suffix('.')) {
            Some(name) => Self(format!("{name}{}", &url[Position::AfterHost..Position::AfterPort])),
            None => Self(url[Position::BeforeHost..Position::AfterPort].to_owned()),
        }
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// The registrable domain; or all of it, for an address or a name that has none.
    pub fn site(&self) -> &str {
        let name = self.0.split(':').next().unwrap_or_default();
        let is_address = name.starts_with('[') || name.parse::<std::net::Ipv4Addr>().is_ok();
        psl::domain_str(name).filter(|_| !is_address).unwrap_or(&self.0)
    }

    /// The last two labels, which stand for the site wherever the answer must never change: the
    /// list of public suffixes does, from release to release. A short label before a country's,
    /// as in `co.uk`, takes a third.
    pub fn family(&self) -> &str {
        let name = self.0.split(':').next().unwrap_or_default();
        let mut labels = name.rsplit('.');
        let (Some(last), Some(second)) = (labels.next(), labels.next()) else { return &self.0 };
        if last.bytes().all(|byte| byte.is_ascii_digit()) {
            return &self.0;
        }
        let third = labels.next().filter(|_| last.len() == 2 && second.len() <= 3);
        let length = third.map_or(0, |third| third.len() + 1) + second.len() + 1 + last.len();
        &name[name.len() - length..]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn host(url: &str) -> Host {
        Host::of(&url.parse().unwrap())
    }

    #[test]
    fn a_host_is_the_same_over_http_and_https_and_with_a_final_dot() {
        assert_eq!(host("http://a.test./").as_str(), "a.test");
        assert_eq!(host("https://A.test:443/").as_str(), "a.test");
        assert_eq!(host("https://a.test.:8443/").as_str(), "a.test:8443");
    }

    #[test]
    fn subdomains_are_of_one_family() {
        for (url, family) in [
            ("http://www.example.com:81/", "example.com"),
            ("http://a.b.example.co.uk/", "example.co.uk"),
            ("http://example.de/", "example.de"),
            ("http://localhost:81/", "localhost:81"),
            ("http://127.0.0.2:81/", "127.0.0.2:81"),
            ("http://[::1]:81/", "[::1]:81"),
        ] {
            assert_eq!(host(url).family(), family);
        }
    }
}
