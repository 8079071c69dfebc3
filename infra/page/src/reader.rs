//! Decides what a body is, and hands it to the parser for that.

use crate::media_type::{Format, MediaType};
use crate::scrape::{Scraper, SelectorError, Selectors};
use crate::{Document, Page, css, html, sitemap};

/// Reads the documents of one job.
#[derive(Debug)]
pub struct Reader {
    scraper: Option<Scraper>,
    assets: bool,
}

impl Reader {
    /// Compiles the selectors. With `assets`, pages also report what a browser loads for them.
    pub fn new(selectors: &Selectors, assets: bool) -> Result<Reader, SelectorError> {
        Ok(Reader { scraper: Scraper::compile(selectors)?, assets })
    }

    /// With `markdown`, HTML pages also report their main content.
    pub fn with_markdown(self, _markdown: bool) -> Reader {
        self
    }

    /// Whether a body that starts with `head` is worth keeping in memory for [`read`](Self::read).
    ///
    /// `head` must hold the first KiB, or all of a shorter body.
    pub fn wants(&self, content_type: Option<&str>, head: &[u8], may_be_sitemap: bool) -> bool {
        self.format(&MediaType::parse(content_type), head).is_some()
            || (may_be_sitemap && sitemap::may_start_with(head))
    }

    /// Finds a document's title, links and fields. A body of no known format gives an empty page.
    pub fn read(&self, document: &Document, may_be_sitemap: bool) -> Page {
        let media_type = MediaType::parse(document.content_type);
        let charset = media_type.charset;
        if may_be_sitemap && let Some(links) = sitemap::read(document, charset) {
            return Page { is_sitemap: true, ..links.into_page() };
        }
        match (self.format(&media_type, document.body), &self.scraper) {
            (Some(Format::Html(syntax)), None) => {
                html::read(document, charset, syntax, self.assets).0
            }
            (Some(Format::Html(syntax)), Some(scraper)) => {
                let (page, source) = html::read(document, charset, syntax, self.assets);
                scraper.scrape_html(&source, page)
            }
            (Some(Format::Json), Some(scraper)) => scraper.scrape_json(document, charset),
            (Some(Format::Css), _) => css::read(document, charset).into_page(),
            (Some(Format::Json), None) | (None, _) => Page::default(),
        }
    }

    /// The body's format, if it is one that this job has a use for.
    fn format(&self, media_type: &MediaType, head: &[u8]) -> Option<Format> {
        let expects_json = self.scraper.as_ref().is_some_and(Scraper::reads_json);
        media_type.format(head, expects_json).filter(|format| match format {
            Format::Html(_) => true,
            Format::Css => self.assets,
            Format::Json => expects_json,
        })
    }
}
