//! Where an image's URL is, for links, fields and Markdown alike.
//!
//! A lazy loader puts a placeholder in `src`, and keeps the URL in an attribute of its own until
//! the image comes into view.

use scraper::ElementRef;

use super::tokenizer::is_any_of;
use super::values::source_set;
use crate::resolve::has_other_scheme;

#[rustfmt::skip]
const LAZY_SOURCES: [&str; 22] = [
    "data-src", "data-lazy-src", "data-original", "data-actualsrc", "data-cfsrc", "data-echo",
    "data-ezsrc", "data-flickity-lazyload", "data-flickity-lazyload-src", "data-layzr", "data-lazy",
    "data-lazy-load-src", "data-lazyload", "data-lazysrc", "data-lzl-src", "data-orig-src",
    "data-original-src", "data-pagespeed-lazy-src", "data-splide-lazy", "data-wpfc-original-src",
    "lazy-src", "nitro-lazy-src",
];
#[rustfmt::skip]
const LAZY_SETS: [&str; 7] = [
    "data-srcset", "data-lazy-srcset", "data-flickity-lazyload-srcset", "data-lzl-srcset",
    "data-original-set", "data-splide-lazy-srcset", "nitro-lazy-srcset",
];
#[rustfmt::skip]
const LAZY_BACKGROUNDS: [&str; 6] = [
    "data-bg", "data-background", "data-background-image", "data-bg-hidpi", "data-bg-multi",
    "data-poster",
];
/// How many of the nodes before an image are searched for its `<source>` elements.
const MAX_SOURCE_NODES: usize = 32;

/// What a lazy loader's attribute stands in for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Lazy {
    Source,
    SourceSet,
    /// A URL, or CSS with `url()` in it.
    Background,
    BackgroundSet,
}

impl Lazy {
    /// `None` also if the value is no address: some loaders use these names for a switch or a
    /// colour, and some pages for a template such as `a_{width}.jpg`.
    pub fn of(name: &[u8], value: &[u8]) -> Option<Self> {
        // Most attributes leave here.
        if !name.contains(&b'-') {
            return None;
        }
        let lazy = match name {
            _ if is_any_of(name, &LAZY_SOURCES) => Self::Source,
            _ if is_any_of(name, &LAZY_SETS) => Self::SourceSet,
            _ if is_any_of(name, &LAZY_BACKGROUNDS) => Self::Background,
            _ if is_any_of(name, &["data-bgset"]) => Self::BackgroundSet,
            _ => return None,
        };
        let is_surely_meant = is_any_of(name, &["data-src", "data-srcset"]);
        let has_url_marks = value.iter().any(|byte| b"/.?".contains(byte));
        let is_blank = matches!(value.trim_ascii(), [] | [b'#', ..]);
        ((is_surely_meant || has_url_marks) && !is_blank && !value.contains(&b'{')).then_some(lazy)
    }
}

/// The image that an `<img>` or a `<source>` shows once it has loaded, as the page writes it.
pub(crate) fn url(image: ElementRef<'_>) -> Option<&str> {
    parts(image).find_map(|part| {
        (lazy(part, Lazy::Source).filter(|url| is_remote(url)))
            .or_else(|| largest(lazy(part, Lazy::SourceSet)?))
            .or_else(|| part.attr("src").filter(|url| is_remote(url)))
            .or_else(|| largest(part.attr("srcset")?))
    })
}

/// The image, and then the `<source>` elements of its `<picture>`, from the last, which is the one
/// that most programs can read.
pub(crate) fn parts(image: ElementRef<'_>) -> impl Iterator<Item = ElementRef<'_>> {
    let nodes = if image.value().name() == "img" { MAX_SOURCE_NODES } else { 0 };
    let before = image.prev_siblings().take(nodes).filter_map(ElementRef::wrap);
    std::iter::once(image).chain(before.take_while(|element| element.value().name() == "source"))
}

pub(crate) fn lazy(element: ElementRef<'_>, wanted: Lazy) -> Option<&str> {
    let names: &[&str] = if wanted == Lazy::Source { &LAZY_SOURCES } else { &LAZY_SETS };
    let found = (element.value().attrs())
        .filter(|(name, value)| Lazy::of(name.as_bytes(), value.as_bytes()) == Some(wanted));
    // Of several, the commonest name is the likeliest to be the loader's.
    let (_, value) = found.min_by_key(|(name, _)| names.iter().position(|known| known == name))?;
    Some(value)
}

/// Whether this is the copy in a `<noscript>` that a page puts beside a lazy image.
pub(crate) fn is_fallback(image: ElementRef<'_>) -> bool {
    let is_first = || image.prev_siblings().nth(1).is_none();
    let parent = image.parent().and_then(ElementRef::wrap);
    let Some(noscript) = parent.filter(|it| it.value().name() == "noscript" && is_first()) else {
        return false;
    };
    let before = noscript.prev_siblings().take(2).find_map(ElementRef::wrap);
    let after = noscript.next_siblings().take(2).find_map(ElementRef::wrap);
    let mut beside = before.into_iter().chain(after);
    beside.any(|other| other.value().name() == "img" && url(other) == url(image))
}

fn is_remote(url: &str) -> bool {
    !matches!(url.trim_ascii().as_bytes(), [] | [b'#', ..]) && !has_other_scheme(url)
}

fn largest(set: &str) -> Option<&str> {
    let size = |descriptors: &str| descriptors.trim_end_matches(['w', 'x']).parse().unwrap_or(1.0);
    let candidates = source_set(set).filter(|candidate| is_remote(candidate.url));
    let best = candidates.max_by(|a, b| f64::total_cmp(&size(a.descriptors), &size(b.descriptors)));
    best.map(|candidate| candidate.url)
}
