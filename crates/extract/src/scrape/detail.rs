//! `--detail`: the link from an item to its own page.

use std::collections::HashSet;

use honeybee_core::row::DETAIL_URL;
use url::Url;

use crate::links::Links;
use crate::page::{Link, LinkKind, Page};

/// Puts the links of the page's items after those to its next pages, so that no limit drops them,
/// and in the place of any ordinary link to the same URL.
pub(super) fn add_links(page: &mut Page) {
    let items = page.scraped.items.iter().flatten();
    let details: Vec<Url> =
        items.filter_map(|item| item.get(DETAIL_URL)?.as_str()?.parse().ok()).collect();
    let (next, others): (Vec<_>, Vec<_>) =
        page.links.drain(..).partition(|link| link.kind == LinkKind::Next);
    let mut links = Links::default();
    links.count_dropped(page.links_dropped);
    next.into_iter().for_each(|link| links.insert(link));
    details.iter().for_each(|url| links.insert(Link::get(url.clone(), LinkKind::Detail)));
    let details: HashSet<&Url> = details.iter().collect();
    for link in others {
        if link.kind == LinkKind::Asset || !details.contains(&link.url) {
            links.insert(link);
        }
    }
    Page { links: page.links, links_dropped: page.links_dropped, .. } = links.into_page();
}
