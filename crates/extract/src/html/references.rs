//! Holds a page's references as they were written, until its encoding and base are known.
//!
//! Resolving costs more than finding, and pages repeat themselves (a table of contents is one URL
//! with a hundred fragments), so repeats are dropped first.

use encoding_rs::Encoding;
use foldhash::fast::RandomState;
use indexmap::IndexSet;
use memchr::memchr2;

use super::text::{self, Place};
use super::values;
use crate::css;
use crate::known_urls::KnownUrls;
use crate::limits::MAX_REFERENCES;
use crate::links::Links;
use crate::page::LinkKind;
use crate::resolve::Base;

/// Undecoded text that holds URLs, by its grammar.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Reference<'a> {
    Page(&'a [u8]),
    Asset(&'a [u8]),
    /// The `content` of a meta refresh.
    Refresh(&'a [u8]),
    /// A `srcset` attribute.
    SourceSet(&'a [u8]),
    /// A `style` attribute.
    Declarations(&'a [u8]),
    /// The content of a `style` element.
    StyleSheet(&'a [u8]),
}

pub(super) struct References<'a> {
    distinct: IndexSet<Reference<'a>, RandomState>,
    dropped: u64,
}

impl<'a> References<'a> {
    pub fn new() -> Self {
        Self {
            distinct: IndexSet::with_capacity_and_hasher(100, RandomState::default()),
            dropped: 0,
        }
    }

    pub fn insert(&mut self, reference: Reference<'a>) {
        let reference = match reference {
            Reference::Page(url) => Reference::Page(without_fragment(url)),
            other => other,
        };
        if self.distinct.len() < MAX_REFERENCES {
            self.distinct.insert(reference);
        } else if !self.distinct.contains(&reference) {
            self.dropped += 1;
        }
    }

    pub fn count(&self) -> usize {
        self.distinct.len()
    }

    pub fn resolve(self, encoding: &'static Encoding, base: &Base, known: &mut KnownUrls) -> Links {
        let attribute = |raw| text::decode(raw, encoding, Place::Attribute);
        let mut links = Links::with_capacity(self.distinct.len());
        links.count_dropped(self.dropped);
        for reference in self.distinct {
            let resolve = |reference: &str| known.resolve(base, reference);
            match reference {
                Reference::Page(raw) => links.add_by(resolve, &attribute(raw), LinkKind::Page),
                Reference::Asset(raw) => links.add_by(resolve, &attribute(raw), LinkKind::Asset),
                Reference::Refresh(raw) => {
                    if let Some(url) = values::refresh_url(&attribute(raw)) {
                        links.add(base, url, LinkKind::Page);
                    }
                }
                Reference::SourceSet(raw) => {
                    for candidate in values::source_set(&attribute(raw)) {
                        links.add(base, candidate.url, LinkKind::Asset);
                    }
                }
                Reference::Declarations(raw) => css::add_assets(&attribute(raw), base, &mut links),
                Reference::StyleSheet(raw) => {
                    css::add_assets(&text::decode(raw, encoding, Place::Raw), base, &mut links);
                }
            }
        }
        links
    }
}

/// Cuts the fragment off where that is safe without decoding: after an `&`, a `#` may be part of
/// a character reference, and a space before it would become padding. What may be a route stays.
fn without_fragment(url: &[u8]) -> &[u8] {
    match memchr2(b'#', b'&', url).map(|at| url.split_at(at)) {
        Some((_, [b'#', b'/' | b'!', ..])) => url,
        Some((before @ ([] | [.., b'!'..=u8::MAX]), [b'#', ..])) => before,
        _ => url,
    }
}
