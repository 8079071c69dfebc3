//! What must hold of every page, whatever the body.

use std::collections::HashSet;

use honeybee_extract::limits::MAX_URL_BYTES;
use honeybee_extract::{Document, Page, Reader};
use url::Url;

/// Reads a body, and panics if the result breaks a promise of the crate.
pub fn read_checked(
    reader: &Reader,
    content_type: Option<&str>,
    body: &[u8],
    may_be_sitemap: bool,
) -> Page {
    let url = Url::parse("https://example.test/dir/page?query").unwrap();
    let page = reader.read(&Document::new(&url, content_type, body), may_be_sitemap);

    if !reader.wants(content_type, body, may_be_sitemap) {
        assert_eq!(page, Page::default(), "an unwanted body had something to read");
    }
    let mut seen = HashSet::new();
    for link in &page.links {
        let url = &link.url;
        assert!(seen.insert(link), "{url} is repeated");
        assert!(matches!(url.scheme(), "http" | "https"), "{url}");
        assert_eq!((url.username(), url.password(), url.fragment()), ("", None, None), "{url}");
        assert!(url.as_str().len() <= MAX_URL_BYTES, "{url}");
    }
    page
}
