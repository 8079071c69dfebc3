//! Collects the links of one page: distinct, in order, and within the limits.

use foldhash::fast::RandomState;
use indexmap::IndexSet;
use url::Url;

use crate::limits::{MAX_LINK_BYTES, MAX_LINKS, MAX_REFERENCES};
use crate::page::{Link, LinkKind, Page};
use crate::resolve::{Base, Unresolved, has_other_scheme};

const LONG_URL_BYTES: usize = 256;

#[derive(Debug, Default)]
pub(crate) struct Links {
    kept: IndexSet<Link, RandomState>,
    kept_bytes: usize,
    references: usize,
    dropped: u64,
}

impl Links {
    pub fn with_capacity(links: usize) -> Links {
        let kept = IndexSet::with_capacity_and_hasher(links, RandomState::default());
        Links { kept, ..Links::default() }
    }

    /// Adds what `reference` leads to, if that is an http(s) URL.
    pub fn add(&mut self, base: &Base, reference: &str, kind: LinkKind) {
        self.add_by(|reference| resolve_link(base, reference), reference, kind);
    }

    /// As [`add`](Self::add), by another way to what [`resolve_link`] gives.
    pub fn add_by(
        &mut self,
        resolve: impl FnOnce(&str) -> Result<Url, Unresolved>,
        reference: &str,
        kind: LinkKind,
    ) {
        if has_other_scheme(reference) {
            return;
        }
        if self.references >= MAX_REFERENCES {
            return self.count_dropped(1);
        }
        self.references += 1;
        match resolve(reference) {
            Ok(url) => self.insert(Link::get(url, kind)),
            Err(Unresolved::TooLong) => self.count_dropped(1),
            Err(Unresolved::Invalid) => {}
        }
    }

    pub fn insert(&mut self, link: Link) {
        let length = link.size();
        // A URL's buffer can be twice its length, and a copy's is not.
        let link = if length > LONG_URL_BYTES { link.clone() } else { link };
        if self.kept.len() < MAX_LINKS && self.kept_bytes + length <= MAX_LINK_BYTES {
            if self.kept.insert(link) {
                self.kept_bytes += length;
            }
        } else if !self.kept.contains(&link) {
            self.count_dropped(1);
        }
    }

    /// The URLs of the links that a plain `GET` fetches.
    pub fn plain_gets(&self) -> impl Iterator<Item = &Url> {
        self.kept.iter().filter(|link| link.payload.is_none()).map(|link| &link.url)
    }

    pub fn count_dropped(&mut self, links: u64) {
        self.dropped += links;
    }

    pub fn into_page(self) -> Page {
        let links = self.kept.into_iter().collect();
        Page { links, links_dropped: self.dropped, ..Page::default() }
    }
}

/// Resolves a reference to a URL that is fit to be a [`Link`].
pub(crate) fn resolve_link(base: &Base, reference: &str) -> Result<Url, Unresolved> {
    // The `#` stays, so that a space before it is not taken for padding.
    let end = match reference.find('#') {
        Some(at) if !base.keeps_routes => at + 1,
        Some(at) if base.is_docsify => {
            reference[at..].find("?id=").map_or(reference.len(), |to| at + to)
        }
        _ => reference.len(),
    };
    let mut url = base.resolve(&reference[..end])?;
    if !matches!(url.scheme(), "http" | "https") {
        return Err(Unresolved::Invalid);
    }
    honeybee_core::urls::keep_only_route(&mut url);
    if !url.username().is_empty() || url.password().is_some() {
        url.set_password(None).and(url.set_username("")).map_err(|()| Unresolved::Invalid)?;
    }
    Ok(url)
}
