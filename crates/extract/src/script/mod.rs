//! Runs a user's JavaScript on each page: `--script`. `docs/scripts.md` says what a script sees.
//!
//! The [`engine`] holds it to its limits, and the [`host`] is all that it can reach.

mod clock;
mod engine;
mod error;
mod host;
mod module;
mod values;

use std::cell::RefCell;
use std::collections::{HashSet, VecDeque};
use std::sync::Arc;

use encoding_rs::{Encoding, UTF_8};
use scraper::Html;
use url::Url;

use self::engine::Engine;
pub use self::error::ScriptError;
pub use self::host::Call;
use self::host::{Input, Output};
pub use self::module::check_script;
use crate::charset;
use crate::links::Links;
use crate::page::{Document, Link, LinkKind, Page};
use crate::resolve::Base;
use crate::text::decode_text;

/// So many jobs can take turns on a thread, and each keep its engine.
const ENGINES_PER_THREAD: usize = 4;

thread_local! {
    /// Each with its script, the last used first. An engine cannot leave its thread.
    static ENGINES: RefCell<VecDeque<(Arc<str>, Engine)>> = RefCell::default();
}

#[derive(Debug)]
pub(crate) struct Script {
    pub source: Arc<str>,
    /// Whether `--follow` has chosen some of a page's links, which then stay chosen.
    pub keeps_chosen_links: bool,
}

/// A body as a script reads it.
pub(crate) struct Text {
    pub text: String,
    pub html: Option<Html>,
    pub base: Base,
}

impl Text {
    /// For a body that is not HTML. Servers mislabel UTF-8 more often than text passes for it.
    pub fn plain(document: &Document, label: Option<&'static Encoding>) -> Self {
        let is_utf8 = str::from_utf8(document.body).is_ok();
        let label = label.or_else(|| charset::from_xml_declaration(document.body));
        let text = match label.filter(|label| !is_utf8 || !label.is_ascii_compatible()) {
            None if !is_utf8 => decode_text(document),
            label => charset::decode(document.body, label.unwrap_or(UTF_8)),
        };
        Self { text: text.into_owned(), html: None, base: Base::new(document.url, UTF_8) }
    }
}

impl Script {
    /// Gives the page the script's items and links, or else its error.
    pub fn run(&self, document: &Document, body: Text, call: Call, page: &mut Page) {
        let Text { text, html, base } = body;
        let (url, headers) = (document.url.clone(), document.headers.clone());
        let Output { error, items, is_truncated, unreadable, links, log, .. } =
            match self.output(Input { url, headers, text, html, base, call }) {
                Ok(output) => output,
                Err(error) => return fail(page, &error),
            };
        page.log = log;
        if let Some(error) = error {
            return fail(page, &error);
        }
        if document.parts.rows {
            page.scraped.items = Some(items);
            page.scraped.unreadable = unreadable;
            page.scraped.truncated |= is_truncated;
        }
        self.put_first(links, page);
    }

    fn output(&self, input: Input) -> Result<Output, ScriptError> {
        ENGINES.with_borrow_mut(|engines| {
            let kept = engines.iter().position(|(source, _)| *source == self.source);
            let engine = match kept.and_then(|position| engines.remove(position)) {
                Some((_, engine)) => engine,
                None => Engine::new(&self.source)?,
            };
            let (output, engine) = engine.run(&self.source, input);
            if let Some(engine) = engine {
                engines.push_front((self.source.clone(), engine));
                engines.truncate(ENGINES_PER_THREAD);
            }
            Ok(output)
        })
    }

    /// Puts the followed links first, so that no limit drops them, and marks the others unfollowed.
    fn put_first(&self, mut links: Links, page: &mut Page) {
        let followed: HashSet<Url> = links.plain_gets().cloned().collect();
        for link in page.links.drain(..) {
            match link.kind {
                LinkKind::Page | LinkKind::Unfollowed if followed.contains(&link.url) => {}
                LinkKind::Page if !self.keeps_chosen_links => {
                    links.insert(Link { kind: LinkKind::Unfollowed, ..link });
                }
                _ => links.insert(link),
            }
        }
        links.count_dropped(page.links_dropped);
        Page { links: page.links, links_dropped: page.links_dropped, .. } = links.into_page();
    }
}

/// Nothing that a failed page gave is kept, so it is never half in the results.
fn fail(page: &mut Page, error: &ScriptError) {
    (page.links, page.links_dropped, page.cursor, page.scraped) = Default::default();
    page.script_error = Some(error.to_string());
}
