//! A URL that has its record, and the links of its page.

use std::borrow::Cow;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use url::Url;

use crate::entry::meta_weight;
use crate::hypertext::Hypertext;
use crate::preferences::Signals;
use crate::{Entry, Record, Request, is_default};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Visit {
    pub entry: Entry,
    pub record: Record,
    #[serde(default, skip_serializing_if = "is_default")]
    pub found: Found,
}

impl Visit {
    /// The request at which its redirects ended.
    pub fn last_request(&self) -> Cow<'_, Request> {
        let redirected =
            self.record.final_url.as_ref().and_then(|_| self.record.to_last_request().ok());
        redirected.map_or(Cow::Borrowed(&self.entry.request), Cow::Owned)
    }
}

/// Where a page leads.
#[serde_with::apply(bool => #[serde(skip_serializing_if = "is_default")])]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Found {
    /// Positions in [`Manifest::links`](crate::batch::Manifest::links).
    pub links: Vec<u32>,
    /// Links beyond the limit for one page.
    #[serde(skip_serializing_if = "is_default")]
    pub dropped: u64,
    pub nofollow: bool,
    pub is_sitemap: bool,
    /// Whether the page's links are left in its stored body, for whoever asks for them.
    pub links_unread: bool,
    /// Whether the page came from a private address that it was allowed to come from.
    pub private: bool,
    /// Whether it led to a page that another visit fetched, and shares that one's body and links.
    pub is_alias: bool,
    /// Whether its `Vary` header left it the same for every request.
    pub is_invariant: bool,
    /// What its owner says about reuse, of which the record has the sum.
    #[serde(skip_serializing_if = "is_default")]
    pub signals: Signals,
    /// What the job's script logged. Only the first URL keeps it, for `try` to show.
    #[serde(skip_serializing_if = "is_default")]
    pub log: Vec<String>,
    /// Under `--check-links`, for an HTML page.
    #[serde(skip_serializing_if = "is_default")]
    pub hypertext: Option<Arc<Hypertext>>,
}

impl Found {
    /// The links that the page itself holds. A start page's sitemaps come from robots.txt.
    pub fn own_links<'a>(&'a self, table: &'a [Link]) -> impl Iterator<Item = &'a Link> {
        let links = self.links.iter().filter_map(|&position| table.get(position as usize));
        links.filter(|link| self.is_sitemap || link.1 != LinkKind::Sitemap)
    }

    /// Roughly the memory that it takes.
    pub fn weight(&self) -> usize {
        4 * self.links.len() + self.hypertext.as_deref().map_or(0, Hypertext::weight)
    }

    /// Takes over what another visit read from the same body. `positions` are of its own links.
    pub fn inherit(&mut self, other: &Self, mut positions: Vec<u32>) {
        positions.append(&mut self.links);
        self.links = positions;
        self.signals.inherit(&other.signals);
        self.hypertext = other.hypertext.clone();
        self.links_unread = other.links_unread;
        (self.dropped, self.nofollow, self.is_sitemap, self.is_invariant) =
            (other.dropped, other.nofollow, other.is_sitemap, other.is_invariant);
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Link(
    pub Request,
    pub LinkKind,
    #[serde(default, skip_serializing_if = "Option::is_none")] pub Option<Meta>,
);

/// What a link hands on to the page that it leads to, and so to that page's record.
pub type Meta = Arc<Map<String, Value>>;

impl Link {
    pub fn url(&self) -> &Url {
        &self.0.url
    }

    /// The bytes of its URL, body and `meta`.
    pub fn size(&self) -> usize {
        self.0.size() + self.2.as_deref().map_or(0, meta_weight)
    }
}

/// Why a page refers to a URL. No URL is more than one of `Page`, `Unfollowed` and `Next`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum LinkKind {
    /// From `a`, `area`, `frame`, `iframe` or a meta refresh, or selected by `--follow` or a script.
    Page,
    /// A `Page` link that `--follow`, or a lone `--next`, did not select.
    Unfollowed,
    /// Selected by `--next`.
    Next,
    /// The page's own request again, with the value of `--cursor`.
    Cursor,
    /// Selected in an item by `--detail`.
    Detail,
    /// An image, style sheet, script, font or media file. Reported only when asked for.
    Asset,
    /// An entry of a sitemap or feed.
    Listed,
    /// An entry of a sitemap index, or a sitemap that `--sitemaps` tries.
    Sitemap,
}
