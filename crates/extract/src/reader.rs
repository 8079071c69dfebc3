//! The pipeline that turns a document into a page: parse it, then find its main content, then
//! its fields, then run the user's script. Each step adds to the page, and does nothing unless the
//! job asks for it.

use honeybee_core::hypertext::Hypertext;
use honeybee_core::record::Scraped;
use honeybee_core::spec::ExtractOptions;
use scraper::Html;

use crate::html::mentions::{self, Wanted};
use crate::html::tree::Source;
use crate::media_type::{Format, MediaType, Syntax};
use crate::page::{Document, Page, Parts};
use crate::scrape::{Content, ContentSelectors, Json, Scraper, Selection, SelectorError, words};
use crate::script::{Call, Script, Text};
use crate::{content, css, html, markdown, metadata, sitemap};

/// Raise this in each release that can make other Markdown, metadata or usage of the same body, so
/// that `--since` reads pages again. The first release counts as 0.
pub const VERSION: u32 = 1;

/// Reads a document that is known to be HTML, for a link check that is no job.
pub fn read_hypertext(document: &Document, wanted: Wanted) -> Hypertext {
    let media_type = MediaType::parse(document.content_type);
    let syntax = match media_type.format(document.body, false) {
        Some(Format::Html(syntax)) => syntax,
        _ => Syntax::Html,
    };
    let (_, source) = html::read(document, media_type.charset, syntax, html::Seek::NoLinks);
    mentions::read(&source, wanted)
}

/// A page's markup, decoded as a browser would.
pub fn html_text(document: &Document) -> String {
    let charset = MediaType::parse(document.content_type).charset;
    html::read(document, charset, Syntax::Html, html::Seek::NoLinks).1.text()
}

/// Reads the documents of one job. The default finds only titles and links.
#[derive(Debug, Default)]
pub struct Reader {
    scraper: Option<Scraper>,
    script: Option<Script>,
    assets: bool,
    checks_links: bool,
    checks_fragments: bool,
    markdown: bool,
    content_selectors: Option<ContentSelectors>,
}

/// What parsing leaves for the later steps.
enum Parsed<'a> {
    Html(Html, Source<'a>),
    Json(Json),
    Nothing,
}

impl Parsed<'_> {
    /// `None` if the body is not text.
    fn into_text(self, document: &Document) -> Option<Text> {
        if let Self::Html(html, source) = self {
            return Some(Text { text: source.text(), html: Some(html), base: source.base });
        }
        let media_type = MediaType::parse(document.content_type);
        media_type.is_text(document.body).then(|| Text::plain(document, media_type.charset))
    }
}

impl Reader {
    /// Compiles the job's selectors, or says which one is wrong.
    pub fn new(options: &ExtractOptions) -> Result<Reader, SelectorError> {
        let scraper = Scraper::compile(options)?;
        let content_selectors = ContentSelectors::compile(options)?;
        let keeps_chosen_links = options.follow.is_some();
        let script = options.script.clone().map(|source| Script { source, keeps_chosen_links });
        Ok(Reader {
            content_selectors,
            scraper,
            script,
            assets: options.finds_assets(),
            checks_links: options.check_links,
            checks_fragments: options.fragments,
            markdown: options.markdown,
        })
    }

    /// Whether a body that starts with `head` is worth keeping in memory for [`read`](Self::read).
    ///
    /// `head` must hold the first KiB, or all of a shorter body.
    pub fn wants(&self, content_type: Option<&str>, head: &[u8], may_be_sitemap: bool) -> bool {
        let media_type = MediaType::parse(content_type);
        self.format(&media_type, head).is_some()
            || (self.script.is_some() && media_type.is_text(head))
            || (may_be_sitemap && sitemap::may_start_with(head))
    }

    /// Runs the steps in order. A body of no known format has only its headers read.
    pub fn read(&self, document: &Document, may_be_sitemap: bool) -> Page {
        self.read_and_call(document, may_be_sitemap, None)
    }

    /// As [`read`](Self::read), and with a `call` it runs the job's script too. That can take
    /// seconds, and it keeps an engine on the calling thread for the next page.
    pub fn read_and_call(
        &self,
        document: &Document,
        may_be_sitemap: bool,
        call: Option<Call>,
    ) -> Page {
        let (mut page, parsed) = self.parse(document, may_be_sitemap);
        if document.parts.content {
            self.add_main_content(document, &parsed, &mut page);
            self.add_metadata(document, &parsed, &mut page);
        }
        self.add_text(document, &parsed, &mut page);
        self.add_fields(document, &parsed, &mut page);
        if let (Some(script), Some(call), false) = (&self.script, call, page.is_sitemap)
            && let Some(text) = parsed.into_text(document)
        {
            script.run(document, text, call, &mut page);
        }
        page
    }

    /// What the job's `header:` selectors find, for a response whose body is not read.
    pub fn read_headers(&self, document: &Document) -> Page {
        let mut page = Page::default();
        self.add_fields(document, &Parsed::Nothing, &mut page);
        page
    }

    /// Finds the title and links. It builds a tree only if a later step needs one.
    fn parse<'a>(&self, document: &Document<'a>, may_be_sitemap: bool) -> (Page, Parsed<'a>) {
        let media_type = MediaType::parse(document.content_type);
        let charset = media_type.charset;
        if may_be_sitemap && let Some(links) = sitemap::read(document, charset) {
            return (Page { is_sitemap: true, ..links.into_page() }, Parsed::Nothing);
        }
        match (self.format(&media_type, document.body), &self.scraper) {
            (Some(Format::Html(syntax)), _) => {
                let seek = match (document.parts.links, self.assets) {
                    (false, _) => html::Seek::NoLinks,
                    (true, false) => html::Seek::Pages,
                    (true, true) => html::Seek::PagesAndAssets,
                };
                let (mut page, source) = html::read(document, charset, syntax, seek);
                let wanted =
                    Wanted { mentions: document.parts.mentions, ids: self.checks_fragments };
                page.hypertext = self.checks_links.then(|| mentions::read(&source, wanted));
                if !self.needs_tree(document.parts) {
                    return (page, Parsed::Nothing);
                }
                let tree = html::tree::build(&source);
                page.scraped.truncated = tree.truncated;
                (page, Parsed::Html(tree.html, source))
            }
            (Some(Format::Json), Some(scraper)) => {
                let json = Json::parse(document, charset, scraper.json_descents());
                let mut page = Page::default();
                page.scraped.truncated = json.is_too_large;
                (page, Parsed::Json(json))
            }
            (Some(Format::Css), _) => (css::read(document, charset).into_page(), Parsed::Nothing),
            (Some(Format::Json), None) | (None, _) => (Page::default(), Parsed::Nothing),
        }
    }

    fn needs_tree(&self, parts: Parts) -> bool {
        self.scraper.as_ref().is_some_and(|scraper| scraper.selects(parts))
            || (self.markdown && parts.content)
            || parts.text
            || self.script.is_some()
    }

    fn add_text(&self, document: &Document, parsed: &Parsed, page: &mut Page) {
        if document.parts.text
            && let Parsed::Html(html, source) = parsed
        {
            // The Markdown's own selection is the one whose matches are counted.
            let mut noted = Scraped::default();
            let select =
                |it: &ContentSelectors| it.select(document, html, &source.base, &mut noted);
            let selection = self.content_selectors.as_ref().map(select).unwrap_or_default();
            page.scraped.text = words(html, &selection).filter(|_| !noted.truncated);
        }
    }

    fn add_main_content(&self, document: &Document, parsed: &Parsed, page: &mut Page) {
        if self.markdown
            && let Parsed::Html(html, Source { base, .. }) = parsed
        {
            let html = content::settle(html);
            let select =
                |it: &ContentSelectors| it.select(document, &html, base, &mut page.scraped);
            let Selection { content, removed } =
                self.content_selectors.as_ref().map(select).unwrap_or_default();
            let markdown =
                markdown::convert(&content::Content::of(&html, &content, &removed), base);
            page.scraped.markdown = Some(markdown.text);
            page.scraped.anchors = markdown.anchors;
            page.scraped.truncated |= markdown.truncated;
        }
    }

    fn add_metadata(&self, document: &Document, parsed: &Parsed, page: &mut Page) {
        if self.markdown
            && let Parsed::Html(html, Source { base, .. }) = parsed
        {
            let title = page.scraped.title.as_deref();
            page.scraped.metadata = metadata::read(html, base, document, title);
        }
    }

    /// Also chooses the links for `--follow` and `--next`, which share the fields' limit on work.
    fn add_fields(&self, document: &Document, parsed: &Parsed, page: &mut Page) {
        let Some(scraper) = &self.scraper else { return };
        let content = match parsed {
            Parsed::Html(html, Source { base, .. }) => Content::Html(html, base),
            Parsed::Json(json) => Content::Json(json),
            Parsed::Nothing => Content::Other,
        };
        scraper.scrape(document, content, page);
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
