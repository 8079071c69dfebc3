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

fn parse(markdown: &str) -> Parser<'_> {
    let flavour = Options::ENABLE_TABLES
        | Options::ENABLE_STRIKETHROUGH
        | Options::ENABLE_YAML_STYLE_METADATA_BLOCKS;
    Parser::new_ext(markdown, flavour)
}

/// Where a page's text came from.
fn source(page: &Record) -> &str {
    page.final_url.as_ref().unwrap_or(&page.url)
}

fn text(page: &Record) -> &str {
    page.markdown.as_deref().unwrap_or_default()
}
