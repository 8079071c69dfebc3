//! Writes a job's [`Pages`] as text: [`markdown`] files, [`chunks`], or the two files of [`llms`].

pub mod chunks;
pub mod llms;
pub mod markdown;
mod pages;
mod pieces;
mod unlink;

use honeybee_core::Record;
use pulldown_cmark::{Options, Parser};

pub use self::pages::{Links, Pages};
pub use self::unlink::without_links;

fn parse(markdown: &str) -> Parser<'_> {
    let flavour =
        Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_FOOTNOTES;
    Parser::new_ext(markdown, flavour)
}

/// Where a page's text came from.
fn source(page: &Record) -> &str {
    page.final_url.as_ref().unwrap_or(&page.url)
}

/// What a page calls itself, without its site's name if that is known.
fn name(page: &Record) -> Option<&str> {
    page.headline.as_deref().or(page.title.as_deref()).filter(|name| !name.is_empty())
}

fn text(page: &Record) -> &str {
    page.markdown.as_deref().unwrap_or_default()
}
