//! What goes into a [`Reader`](crate::Reader), and what comes out.

use honeybee_core::record::Scraped;
pub use honeybee_core::visit::LinkKind;
use url::Url;

use crate::directives::addresses;

/// A response to read.
#[derive(Clone, Copy, Debug)]
pub struct Document<'a> {
    /// Where the body came from, after redirects.
    pub url: &'a Url,
    /// The `Content-Type` header. Repeated headers may be joined with commas.
    pub content_type: Option<&'a str>,
    /// The body, after content codings.
    pub body: &'a [u8],
}

/// What was found in a [`Document`].
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Page {
    /// The links of each kind are distinct, and in document order.
    pub links: Vec<Link>,
    /// References left out because they were too long or too many.
    pub links_dropped: u64,
    /// The names of the meta tags that ask that the links not be followed, such as `robots`.
    pub nofollow_for: Vec<String>,
    /// The body is a sitemap, a sitemap index or a feed.
    pub is_sitemap: bool,
    pub scraped: Scraped,
}

impl Page {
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
}
