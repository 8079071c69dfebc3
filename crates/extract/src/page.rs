//! What goes into a [`Reader`](crate::Reader), and what comes out.

use std::borrow::Cow;
use std::sync::{Arc, LazyLock};

use honeybee_core::entry::meta_weight;
use honeybee_core::hypertext::Hypertext;
use honeybee_core::record::Scraped;
pub use honeybee_core::visit::LinkKind;
use honeybee_core::visit::Meta;
use honeybee_core::{Payload, Request};
use http::HeaderMap;
use url::Url;

use crate::directives::addresses;
use crate::preferences::UsageTag;

/// A response to read.
#[derive(Clone, Copy, Debug)]
pub struct Document<'a> {
    /// Where the body came from, after redirects.
    pub url: &'a Url,
    /// The `Content-Type` header. Repeated headers may be joined with commas.
    pub content_type: Option<&'a str>,
    /// The body, after content codings.
    pub body: &'a [u8],
    /// The response's headers. They are empty for a body that is read back from the store.
    pub headers: &'a HeaderMap,
    pub parts: Parts,
}

/// What is read from one document beside its title, as far as the job asks for it.
#[derive(Clone, Copy, Debug)]
pub struct Parts {
    /// The links of an HTML page.
    pub links: bool,
    /// Its fields or items.
    pub rows: bool,
    /// Its `--detail-field` values.
    pub detail: bool,
    /// Its main content.
    pub content: bool,
    /// Its words, for `--compare text`.
    pub text: bool,
    /// Where its links stand, for `--check-links`.
    pub mentions: bool,
    /// Whether a link keeps a fragment such as `#/setup`, which only a browser can follow.
    pub routes: bool,
}

impl Default for Parts {
    fn default() -> Self {
        Self {
            links: true,
            rows: true,
            detail: false,
            content: true,
            text: false,
            mentions: true,
            routes: false,
        }
    }
}

impl<'a> Document<'a> {
    /// A document of whose headers only the type is known.
    pub fn new(url: &'a Url, content_type: Option<&'a str>, body: &'a [u8]) -> Self {
        static NO_HEADERS: LazyLock<HeaderMap> = LazyLock::new(HeaderMap::new);
        Self { url, content_type, body, headers: &NO_HEADERS, parts: Parts::default() }
    }

    /// Each line of a header, trimmed: as UTF-8 if it is that, and as Latin-1 otherwise.
    pub fn header(&self, name: &str) -> impl Iterator<Item = Cow<'a, str>> + use<'a> {
        let lines = self.headers.get_all(name).into_iter().map(|line| line.as_bytes().trim_ascii());
        lines.map(|line| {
            str::from_utf8(line).map_or_else(|_| encoding_rs::mem::decode_latin1(line), Cow::from)
        })
    }
}

/// What was found in a [`Document`].
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Page {
    /// The links of each kind are distinct, and in document order.
    pub links: Vec<Link>,
    /// Whether it is an HTML page whose links were [not asked for](Parts::links).
    pub links_unread: bool,
    /// References left out because they were too long or too many.
    pub links_dropped: u64,
    /// The names of the meta tags that ask that the links not be followed, such as `robots`.
    pub nofollow_for: Vec<String>,
    pub usage_tags: Vec<UsageTag>,
    /// The body is a sitemap, a sitemap index or a feed.
    pub is_sitemap: bool,
    /// What `--cursor` selected.
    pub cursor: Option<serde_json::Value>,
    pub scraped: Scraped,
    /// Why the job's script failed here. The page then has no links, and nothing scraped.
    pub script_error: Option<String>,
    /// What the script gave to `console.log`, if that was to be kept.
    pub log: Vec<String>,
    /// Whether it is an HTML page that seems to get its content from scripts.
    pub is_shell: bool,
    /// Under `--check-links`, for an HTML page.
    pub hypertext: Option<Hypertext>,
}

impl Page {
    /// What is left of a page whose content must not be kept: the way on to other pages.
    #[must_use]
    pub fn without_content(self) -> Self {
        let Self { mut links, links_dropped, is_sitemap, cursor, .. } = self;
        // It would carry the page's content into another's record.
        links.iter_mut().for_each(|link| link.meta = None);
        Self { links, links_dropped, is_sitemap, cursor, ..Self::default() }
    }

    /// Whether a meta tag asks the [agent of this name](crate::agent_name) to follow no link.
    pub fn forbids_following(&self, agent: &str) -> bool {
        self.nofollow_for.iter().any(|name| addresses(name, agent))
    }
}

/// A URL that a page refers to.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Link {
    /// Absolute and http(s), without fragment or credentials, and no longer than
    /// [`MAX_URL_BYTES`](crate::limits::MAX_URL_BYTES).
    pub url: Url,
    pub kind: LinkKind,
    /// `None` for a plain `GET`.
    pub payload: Option<Arc<Payload>>,
    pub meta: Option<Meta>,
}

impl Link {
    pub fn get(url: Url, kind: LinkKind) -> Self {
        Self { url, kind, payload: None, meta: None }
    }

    pub fn new(Request { url, payload }: Request, kind: LinkKind) -> Self {
        Self { url, kind, payload, meta: None }
    }

    /// The bytes of its URL, body and `meta`.
    pub fn size(&self) -> usize {
        let body = self.payload.as_ref().map_or(0, |payload| payload.body.len());
        self.url.as_str().len() + body + self.meta.as_deref().map_or(0, meta_weight)
    }
}

impl From<Link> for honeybee_core::Link {
    fn from(Link { url, kind, payload, meta }: Link) -> Self {
        Self(Request { url, payload }, kind, meta)
    }
}
