//! Decides what a body is, and hands it to the parser for that.

use crate::html::{Source, tree};
use crate::media_type::{Format, MediaType};
use crate::scrape::{Scraper, SelectorError, Selectors};
use crate::{Document, Page, css, html, markdown, sitemap};

/// Reads the documents of one job.
#[derive(Debug)]
pub struct Reader {
    scraper: Option<Scraper>,
    assets: bool,
    markdown: bool,
}

impl Reader {
    /// Compiles the selectors. With `assets`, pages also report what a browser loads for them.
    pub fn new(selectors: &Selectors, assets: bool) -> Result<Reader, SelectorError> {
        Ok(Reader { scraper: Scraper::compile(selectors)?, assets, markdown: false })
    }

    /// With `markdown`, HTML pages also report their main content.
    pub fn with_markdown(self, markdown: bool) -> Reader {
        Reader { markdown, ..self }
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
            (Some(Format::Html(syntax)), _) => {
                let (page, source) = html::read(document, charset, syntax, self.assets);
                self.read_tree(&source, page)
            }
            (Some(Format::Json), Some(scraper)) => scraper.scrape_json(document, charset),
            (Some(Format::Css), _) => css::read(document, charset).into_page(),
            (Some(Format::Json), None) | (None, _) => Page::default(),
        }
    }

    /// Adds what takes a tree to find. A job that wants none of it builds none.
    fn read_tree(&self, source: &Source, mut page: Page) -> Page {
        if self.scraper.is_none() && !self.markdown {
            return page;
        }
        let tree = tree::build(source);
        page.scrape_truncated = tree.truncated;
        if self.markdown {
            let markdown = markdown::convert(&tree.html, &source.base);
            page.markdown = Some(markdown.text);
            page.scrape_truncated |= markdown.truncated;
        }
        match &self.scraper {
            Some(scraper) => scraper.scrape_html(&tree.html, &source.base, page),
            None => page,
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
