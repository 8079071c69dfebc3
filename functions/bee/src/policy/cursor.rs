//! The request that a page's `--cursor` leads to.

use honeybee_core::request::MAX_BODY_BYTES;
use honeybee_core::{Entry, LinkKind, Role, paging};
use honeybee_extract::limits::MAX_URL_BYTES;
use honeybee_extract::{Link, Page};

/// Makes a link of the page's cursor. It starts from the entry's own request, since a redirect may
/// have dropped the body. One that cannot be sent is counted as dropped.
pub fn follow(page: &mut Page, entry: &Entry, name: &str) {
    let cursor = page.cursor.take().filter(|_| entry.role == Role::Page);
    let Some(cursor) = cursor.filter(|cursor| !paging::is_last(cursor)) else { return };
    let next = paging::with_cursor(&entry.request, name, &cursor);
    match next
        .filter(|it| it.url.as_str().len() <= MAX_URL_BYTES && it.body().len() <= MAX_BODY_BYTES)
    {
        Some(next) => page.links.insert(0, Link::new(next, LinkKind::Cursor)),
        None => page.links_dropped += 1,
    }
}
