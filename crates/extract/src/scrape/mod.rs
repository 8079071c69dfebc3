//! Applies a job's selectors to a page: `--field`, `--each`, `--follow`, `--next` and `--cursor`.
//!
//! This file holds what those flags mean. A [`Query`] is one selector with its filters, and a
//! [`Body`] answers it.

mod apply;
mod body;
mod budget;
mod compile;
mod css;
mod detail;
mod filter;
mod html;
mod json;
mod json_ld;
pub(crate) mod link_header;
mod matching;
mod number;
mod pipeline;
mod problem;
mod query;
mod rows;
mod selection;
mod text;
mod words;
mod xpath;

use std::collections::HashSet;

use url::Url;

use self::body::Body;
pub(crate) use self::body::Content;
pub(crate) use self::budget::Budget;
pub(crate) use self::compile::Scraper;
pub use self::compile::field_type;
pub(crate) use self::css::Css;
pub use self::css::is_standard_css;
pub(crate) use self::html::Dom;
pub(crate) use self::json::Json;
pub(crate) use self::json_ld::json_ld_things;
pub use self::problem::SelectorError;
pub use self::query::FieldType;
use self::query::Query;
use self::rows::Rows;
pub(crate) use self::selection::{ContentSelectors, Selection};
pub(crate) use self::words::words;
use crate::links::Links;
use crate::page::{Document, Link, LinkKind, Page, Parts};

impl Scraper {
    pub fn reads_json(&self) -> bool {
        self.queries().any(Query::is_json)
    }

    /// Whether any selector applies to a page of which these parts are read.
    pub fn selects(&self, parts: Parts) -> bool {
        self.chooses_links()
            || (parts.rows && (self.each.is_some() || !self.fields.is_empty()))
            || (parts.detail && self.detail.is_some())
    }

    fn chooses_links(&self) -> bool {
        self.follow.is_some() || self.next.is_some() || self.cursor.is_some()
    }

    /// Adds what the selectors find to a page that has been scanned.
    pub fn scrape(&self, document: &Document, content: Content, page: &mut Page) {
        if matches!(content, Content::Other) && !self.queries().any(Query::is_header) {
            return;
        }
        let body = Body::new(document, content, self.json_descents());
        // Links go first: a page with too much to scrape should still lead to the next.
        if self.chooses_links() {
            self.choose_links(&body, page);
        }
        let mut rows = Rows::new(&body);
        page.cursor = self.cursor.as_ref().map(|query| rows.first("--cursor", query, None));
        if document.parts.detail && self.detail.is_some() {
            page.scraped.detail = Some(rows.row(&self.detail_fields, None));
        }
        if let Some(each) = self.each.as_ref().filter(|_| document.parts.rows) {
            page.scraped.items = Some(rows.items(each, &self.fields, self.detail.as_ref()));
            if self.detail.is_some() {
                detail::add_links(page);
            }
        } else if document.parts.rows && !self.fields.is_empty() {
            page.scraped.fields = Some(rows.row(&self.fields, None));
        }
        rows.finish(&mut page.scraped);
    }

    fn queries(&self) -> impl Iterator<Item = &Query> {
        let others = [&self.each, &self.detail, &self.follow, &self.next, &self.cursor]
            .into_iter()
            .flatten();
        self.fields.iter().chain(&self.detail_fields).map(|field| &field.query).chain(others)
    }

    /// The most descendant segments (`..`) that a JSON value can be reached through.
    pub fn json_descents(&self) -> u32 {
        let per_item = self.each.as_ref().map_or(0, Query::json_descents);
        let in_items = self.fields.iter().map(|field| &field.query).chain(&self.detail);
        let fields = in_items.map(|query| per_item + query.json_descents());
        fields.chain(self.queries().map(Query::json_descents)).max().unwrap_or(0)
    }

    /// Puts the selected links first, so that no limit drops them, and marks the others unfollowed.
    fn choose_links(&self, body: &Body, page: &mut Page) {
        let mut selected = Links::default();
        for (query, kind) in [(&self.next, LinkKind::Next), (&self.follow, LinkKind::Page)] {
            let Some(query) = query else { continue };
            body.add_links(query, None, kind, &mut selected);
        }
        let selected = selected.into_page();

        let mut links = Links::default();
        // Both counts are of the same page's references, so one mostly includes the other.
        links.count_dropped(page.links_dropped.max(selected.links_dropped));
        let mut chosen: HashSet<&Url> = HashSet::new();
        for link in selected.links.iter().filter(|link| chosen.insert(&link.url)) {
            links.insert(link.clone());
        }
        for link in page.links.drain(..) {
            match link.kind {
                LinkKind::Page if chosen.contains(&link.url) => {}
                LinkKind::Page => links.insert(Link { kind: LinkKind::Unfollowed, ..link }),
                _ => links.insert(link),
            }
        }
        Page { links: page.links, links_dropped: page.links_dropped, .. } = links.into_page();
    }
}
