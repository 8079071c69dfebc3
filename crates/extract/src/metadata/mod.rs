//! Finds a page's headline, author, date, language, description and canonical URL.
//!
//! A page says these things twice: to programs, which is what [`Declared`] reads, and to people,
//! which is what an [`Outline`] holds. Each is often wrong or missing, so one is held against the
//! other. Every value is something that the page says, and no rule is for one site.

mod author;
mod cues;
mod declared;
mod headline;
mod names;
mod outline;
mod published;
mod titles;

use encoding_rs::UTF_8;
use honeybee_core::record::Metadata;
use scraper::Html;
use url::Url;

use self::declared::Declared;
use self::outline::Outline;
use self::titles::SiteNames;
use crate::limits::MAX_TITLE_CHARS;
use crate::links::resolve_link;
use crate::page::Document;
use crate::resolve::Base;
use crate::scrape::link_header;

pub(crate) fn read(html: &Html, base: &Base, document: &Document, title: Option<&str>) -> Metadata {
    let (declared, outline) = (Declared::of(html, base), Outline::of(html));
    let canonical = declared.canonical().find_map(|url| resolve_link(base, url).ok());
    let canonical = canonical.or_else(|| canonical_in_header(document));
    let url = canonical.as_ref().unwrap_or(document.url);
    let header: Vec<_> = document.header("content-language").collect();
    let language = declared.language(&header.join(","));

    let site = SiteNames::new(&declared, url);
    let (headline, heading) = headline::find(&declared, &outline, &site, title, url);
    let around = outline.around(heading);
    let date = published::find(&declared, &around, url, language.as_deref());
    Metadata {
        headline: headline.map(cut),
        author: author::find(&declared, &around, &site, language.as_deref()).map(cut),
        date: date.map(|date| date.to_string()),
        language,
        description: declared.description().map(cut),
        canonical: canonical.map(String::from),
    }
}

/// The metadata of a file that names this author and this date, as far as they are any.
pub fn stated_metadata(author: Option<&str>, date: Option<&str>) -> Metadata {
    let moment = date.and_then(|date| crate::date::parse(date, None));
    Metadata {
        author: author.and_then(names::stated),
        date: moment.map(|moment| moment.date.to_string()),
        ..Metadata::default()
    }
}

fn canonical_in_header(document: &Document) -> Option<Url> {
    let base = Base::new(document.url, UTF_8);
    document.header("link").find_map(|line| {
        resolve_link(&base, link_header::targets(&line, "canonical").first()?).ok()
    })
}

fn cut(text: String) -> String {
    text.chars().take(MAX_TITLE_CHARS).collect()
}

/// With one space for each run of whitespace, and without the characters that only help to wrap.
fn tidy(text: &str) -> String {
    let text = text.replace(['\u{ad}', '\u{200b}', '\u{feff}'], "");
    let words = text.split(|next: char| next.is_whitespace() || next.is_control());
    words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ")
}
