//! How far a crawl may spread from its start URL.

use derive_more::Display;
use serde::{Deserialize, Serialize};
use url::Url;

use super::Host;
use super::canonical::push_normalised;
use crate::spec::ScopeMode;

/// It holds over both `http` and `https`.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, Display)]
#[serde(rename_all = "snake_case")]
pub enum Scope {
    /// A folder of a host, with its final `/`.
    #[display("{_0}{_1}")]
    Folder(Host, String),
    #[display("*.{_0}")]
    Site(String),
    #[display("*")]
    Any,
}

impl Scope {
    pub fn around(start: &Url, mode: ScopeMode) -> Self {
        let host = Host::of(start);
        match mode {
            ScopeMode::Path => {
                let mut folder = normalised_path(start);
                folder.truncate(folder.rfind('/').map_or(0, |slash| slash + 1));
                Self::Folder(host, folder)
            }
            ScopeMode::Host => Self::Folder(host, "/".to_owned()),
            ScopeMode::Domain => Self::Site(host.site().to_owned()),
            ScopeMode::Any => Self::Any,
        }
    }

    /// The folders that hold this one, the widest first.
    pub fn wider(&self) -> Vec<Self> {
        let Self::Folder(host, folder) = self else { return Vec::new() };
        let ends =
            folder.match_indices('/').map(|(slash, _)| slash + 1).filter(|&end| end < folder.len());
        ends.map(|end| Self::Folder(host.clone(), folder[..end].to_owned())).collect()
    }

    /// `None` if the URL is in scope; otherwise the narrowest `--scope` that would take it.
    pub fn lacks(&self, url: &Url) -> Option<ScopeMode> {
        let host = Host::of(url);
        match self {
            Self::Folder(own, folder) if *own == host => {
                let inside =
                    url.path().starts_with(folder) || normalised_path(url).starts_with(folder);
                (!inside).then_some(ScopeMode::Host)
            }
            Self::Folder(own, _) if own.site() == host.site() => Some(ScopeMode::Domain),
            Self::Folder(..) => Some(ScopeMode::Any),
            Self::Site(site) => (site != host.site()).then_some(ScopeMode::Any),
            Self::Any => None,
        }
    }
}

fn normalised_path(url: &Url) -> String {
    let mut path = String::new();
    push_normalised(&mut path, url.path());
    path
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_link_out_of_scope_names_the_mode_that_takes_it() {
        let start = "https://www.example.co.uk/~docs/intro.html".parse().unwrap();
        let scope = Scope::around(&start, ScopeMode::Path);
        for (url, lacks) in [
            ("http://www.example.co.uk/%7Edocs/a/b", None),
            ("https://www.example.co.uk/~docs-old/", Some(ScopeMode::Host)),
            ("https://shop.example.co.uk/~docs/", Some(ScopeMode::Domain)),
            ("https://other.co.uk/~docs/", Some(ScopeMode::Any)),
        ] {
            let url = url.parse().unwrap();
            assert_eq!(scope.lacks(&url), lacks, "{url}");
            assert_eq!(Scope::around(&start, lacks.unwrap_or(ScopeMode::Path)).lacks(&url), None);
        }
    }

    #[test]
    fn addresses_are_not_domains() {
        let scope = Scope::around(&"http://10.1.0.1/".parse().unwrap(), ScopeMode::Domain);
        assert_eq!(scope.lacks(&"http://10.2.0.1/".parse().unwrap()), Some(ScopeMode::Any));
    }
}
