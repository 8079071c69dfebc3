//! `--keep`: which of a crawl's pages are stored and scraped. The others only give their links.

use regex::RegexSet;
use url::Url;

use crate::Spec;

pub struct Keep(Option<RegexSet>);

impl Keep {
    pub fn new(spec: &Spec) -> Result<Self, regex::Error> {
        (!spec.keep.is_empty()).then(|| RegexSet::new(&spec.keep)).transpose().map(Self)
    }

    pub fn matches(&self, url: &Url) -> bool {
        self.0.as_ref().is_none_or(|set| set.is_match(url.as_str()))
    }

    /// Either end of its redirects keeps a page: a short link may lead to a product, and a link to
    /// a PDF to a store of blobs.
    pub fn covers(&self, asked_for: &Url, ended_at: &Url) -> bool {
        self.matches(asked_for) || self.matches(ended_at)
    }
}
