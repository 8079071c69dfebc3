//! Applies a job's selectors to a page: `--field`, `--each`, `--follow` and `--next`.
//!
//! This file holds what they mean for any body. [`html`] and [`json`] say how each kind of body
//! answers a query.

mod body;
mod budget;
mod compile;
mod html;
mod json;
mod matching;

use std::collections::HashSet;

use scraper::Html;
use serde_json::{Map, Value};
use url::Url;

use self::body::Body;
use self::budget::Budget;
pub(crate) use self::compile::Scraper;
pub use self::compile::SelectorError;
use self::compile::{Field, Query};
pub(crate) use self::json::Json;
use crate::limits::{MAX_SCRAPED_BYTES, MAX_STEPS};
use crate::links::Links;
use crate::page::{Link, LinkKind, Page};
use crate::resolve::Base;

impl Scraper {
    pub fn reads_json(&self) -> bool {
        self.queries().any(Query::is_json)
    }

    /// Adds what the selectors find to a page that has been scanned.
    pub fn scrape_html(&self, html: &Html, base: &Base, page: &mut Page) {
        let steps = Budget::new(MAX_STEPS);
        self.scrape(&html::HtmlBody { html, base, steps: &steps }, page);
        page.scraped.truncated |= steps.is_exceeded();
    }

    pub fn scrape_json(&self, json: &Json, page: &mut Page) {
        self.scrape(&json, page);
    }

    fn queries(&self) -> impl Iterator<Item = &Query> {
        let others = [&self.each, &self.follow, &self.next].into_iter().flatten();
        self.fields.iter().map(|field| &field.query).chain(others)
    }

    /// The most descendant segments (`..`) that a JSON value can be reached through.
    pub fn json_descents(&self) -> u32 {
        let per_item = self.each.as_ref().map_or(0, Query::json_descents);
        let fields = self.fields.iter().map(|field| per_item + field.query.json_descents());
        fields.chain(self.queries().map(Query::json_descents)).max().unwrap_or(0)
    }

    fn scrape(&self, body: &impl Body, page: &mut Page) {
        // Links go first: a page with too much to scrape should still lead to the next.
        if self.follow.is_some() || self.next.is_some() {
            self.choose_links(body, page);
        }
        let output = Budget::new(MAX_SCRAPED_BYTES);
        if let Some(each) = &self.each {
            let items = body.select(each, body.root()).map(|item| self.row(body, item, &output));
            // The item that overran the limit has gaps, so it is left out.
            page.scraped.items = Some(items.take_while(|_| !output.is_exceeded()).collect());
        } else if !self.fields.is_empty() {
            page.scraped.fields = Some(self.row(body, body.root(), &output));
        }
        page.scraped.truncated |= output.is_exceeded();
    }

    fn row<B: Body>(&self, body: &B, scope: B::Node, output: &Budget) -> Map<String, Value> {
        output.spend(budget::COLLECTION_OVERHEAD);
        let mut row = Map::with_capacity(self.fields.len());
        for Field { name, takes_all, query } in &self.fields {
            output.spend_on_text(name);
            let mut values = body
                .select(query, scope)
                .take_while(|_| !output.is_exceeded())
                .filter_map(|node| body.value(query, node, output));
            let value = if *takes_all { values.collect() } else { values.next().into() };
            row.insert(name.clone(), value);
        }
        row
    }

    /// Puts the selected links first, so that no limit drops them, and marks the others unfollowed.
    fn choose_links(&self, body: &impl Body, page: &mut Page) {
        let mut selected = Links::default();
        for (query, kind) in [(&self.next, LinkKind::Next), (&self.follow, LinkKind::Page)] {
            let Some(query) = query else { continue };
            for node in body.select(query, body.root()) {
                body.add_links(query, node, kind, &mut selected);
            }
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
