//! Links and images, with absolute addresses that are safe to follow.

use std::rc::Rc;

use scraper::ElementRef;

use super::inline::Mark;
use super::{Context, Converter, markup};
use crate::html::images;
use crate::limits::MAX_LINKS;

/// Any other could run a script, or open something on the reader's own machine.
const LINK_SCHEMES: [&str; 5] = ["http", "https", "ftp", "mailto", "tel"];
const IMAGE_SCHEMES: [&str; 2] = ["http", "https"];

impl Converter<'_> {
    /// A heading's link to itself is no use to a reader, nor is a footnote's way back.
    pub(super) fn linked(&mut self, anchor: ElementRef, context: &Context) -> Context {
        let is_aid = context.in_heading || anchor.attr("role") == Some("doc-backlink");
        let href = anchor.attr("href").filter(|to| !(is_aid && to.starts_with('#')));
        match href.and_then(|href| self.destination(href, &LINK_SCHEMES)) {
            Some(destination) => context.marked(Mark::Link(destination)),
            None => context.clone(),
        }
    }

    pub(super) fn image(&mut self, image: ElementRef, context: &Context) {
        if images::is_fallback(image) {
            return;
        }
        // Sphinx describes an image by its path if the author did not.
        let description = image.attr("alt").filter(|&alt| Some(alt) != image.attr("src"));
        let description = description.unwrap_or_default();
        match images::url(image).and_then(|url| self.destination(url, &IMAGE_SCHEMES)) {
            Some(source) => self.out.line.push_image(description, source, &context.style),
            None => self.out.text(description, &context.style),
        }
    }

    fn destination(&mut self, reference: &str, schemes: &[&str]) -> Option<Rc<str>> {
        self.references += 1;
        self.out.truncated |= self.references > MAX_LINKS || self.out.room() == 0;
        let mut url = self.base.resolve(reference).ok()?;
        // This fails only for a URL that can have neither.
        let _ = url.set_username("").and(url.set_password(None));
        schemes.contains(&url.scheme()).then(|| markup::destination(&url))
    }
}
