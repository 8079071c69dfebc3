//! A second scan, for link checks: each link with its line and text, and the page's ids.

use honeybee_core::hypertext::{Hypertext, Mention};
use honeybee_core::urls::strip_login;
use memchr::memchr_iter;

use super::references::Reference;
use super::scan::{Notes, Scan};
use super::text::{self, Collapsed, Place};
use super::tokenizer::{Tag, is_any_of};
use super::tree::Source;
use super::values;
use crate::css;
use crate::limits::{MAX_IDS, MAX_LINK_BYTES, MAX_LINK_TEXT_CHARS, MAX_REFERENCES, MAX_URL_BYTES};
use crate::links::Links;
use crate::resolve::{Unresolved, has_other_scheme};

/// The `rel` values of a `link` whose URL need not answer: a host's name, an endpoint, or the
/// address that the page will have once it is published.
const UNVISITED_RELATIONS: [&str; 4] = ["canonical", "dns-prefetch", "pingback", "preconnect"];
/// No more of one run of text is decoded for a link's text.
const TEXT_BYTES: usize = 4096;

/// Which parts of a [`Hypertext`] are read.
#[derive(Clone, Copy, Debug)]
pub struct Wanted {
    pub mentions: bool,
    pub ids: bool,
}

pub(crate) fn read(source: &Source, wanted: Wanted) -> Hypertext {
    let collector = Collector {
        source,
        wants_mentions: wanted.mentions,
        found: Hypertext { ids: wanted.ids.then(Vec::new), ..Hypertext::default() },
        bytes: 0,
        position: (0, 1),
        label: None,
        is_in_anchor_tag: false,
        open: None,
    };
    let scan = Scan::with(collector, &source.markup, source.syntax, wanted.mentions);
    let mut collector = scan.references;
    collector.close_anchor();
    collector.found
}

struct Collector<'a> {
    source: &'a Source<'a>,
    wants_mentions: bool,
    found: Hypertext,
    /// The lengths of the mentions' URLs, added up.
    bytes: usize,
    /// An offset in the markup, and its line.
    position: (usize, u32),
    /// The `alt` or the like of the tag that is being scanned.
    label: Option<&'a [u8]>,
    is_in_anchor_tag: bool,
    /// The mention of the `a` element that has not ended yet, and its text so far.
    open: Option<(usize, Collapsed)>,
}

impl<'a> Notes<'a> for Collector<'a> {
    fn start(&mut self, tag: &Tag<'a>) {
        self.is_in_anchor_tag = *tag.name == *b"a";
        if self.found.ids.is_some() {
            self.add_id(tag.attribute("id"));
            if self.is_in_anchor_tag {
                self.add_id(tag.attribute("name"));
            }
        }
        if !self.wants_mentions {
            return;
        }
        self.label = match &*tag.name {
            b"a" => tag.attribute("aria-label").or_else(|| tag.attribute("title")),
            b"img" | b"area" | b"input" => tag.attribute("alt"),
            b"link" | b"iframe" => tag.attribute("title"),
            _ => None,
        };
        match &*tag.name {
            b"a" => self.close_anchor(),
            b"img" => self.text(self.label.unwrap_or_default()),
            b"br" | b"div" | b"p" => self.text(b" "),
            b"link" if is_visited(tag) => {
                self.add(Reference::Page(tag.attribute("href").unwrap_or_default()));
            }
            _ => {}
        }
    }

    fn end(&mut self, name: &[u8]) {
        if name == b"a" {
            self.close_anchor();
        }
    }

    fn text(&mut self, raw: &'a [u8]) {
        if let Some((_, text)) = &mut self.open
            && text.as_str().len() < 4 * MAX_LINK_TEXT_CHARS
        {
            let raw = &raw[..raw.len().min(TEXT_BYTES)];
            text.push(&text::decode(raw, self.source.encoding, Place::Text));
        }
    }

    fn add(&mut self, reference: Reference<'a>) {
        let encoding = self.source.encoding;
        let attribute = |raw: &'a [u8]| text::decode(raw, encoding, Place::Attribute);
        match reference {
            Reference::Refresh(raw) => {
                if let Some(url) = values::refresh_url(&attribute(raw)) {
                    self.found.ids = None;
                    self.mention(raw, url);
                }
            }
            _ if !self.wants_mentions => {}
            Reference::Page(raw) => {
                let next = self.found.mentions.len();
                self.mention(raw, &attribute(raw));
                if self.is_in_anchor_tag && self.found.mentions.len() > next {
                    self.open = Some((next, Collapsed::default()));
                }
            }
            Reference::Asset(raw) => self.mention(raw, &attribute(raw)),
            Reference::SourceSet(raw) => {
                values::source_set(&attribute(raw)).for_each(|it| self.mention(raw, it.url));
            }
            Reference::Declarations(raw) => self.style(raw, &attribute(raw)),
            Reference::StyleSheet(raw) => self.style(raw, &text::decode(raw, encoding, Place::Raw)),
        }
    }
}

impl Collector<'_> {
    fn add_id(&mut self, raw: Option<&[u8]>) {
        // No link could be long enough to name a longer one.
        let Some(raw) = raw.filter(|raw| raw.len() <= MAX_URL_BYTES) else { return };
        self.found.ids.take_if(|ids| ids.len() == MAX_IDS);
        if let Some(ids) = &mut self.found.ids {
            ids.push(text::decode(raw, self.source.encoding, Place::Attribute).into_owned());
        }
    }

    fn style(&mut self, raw: &[u8], css: &str) {
        let mut links = Links::default();
        css::add_assets(css, &self.source.base, &mut links);
        links.plain_gets().for_each(|url| self.mention(raw, url.as_str()));
    }

    /// Adds a reference that was read from `raw`, which is a part of the markup.
    fn mention(&mut self, raw: &[u8], reference: &str) {
        if !self.wants_mentions || reference.is_empty() || has_other_scheme(reference) {
            return;
        }
        if self.found.mentions.len() == MAX_REFERENCES || self.bytes >= MAX_LINK_BYTES {
            self.found.dropped += 1;
            return;
        }
        let (url, is_invalid): (String, _) = match self.source.base.resolve(reference) {
            Ok(url) if !matches!(url.scheme(), "http" | "https") => return,
            Ok(mut url) => {
                strip_login(&mut url);
                (url.into(), false)
            }
            Err(Unresolved::Invalid) => (reference.trim_ascii().to_owned(), true),
            Err(Unresolved::TooLong) => {
                self.found.dropped += 1;
                return;
            }
        };
        let mut label = Collapsed::default();
        if let Some(raw) = self.label {
            let raw = &raw[..raw.len().min(TEXT_BYTES)];
            label.push(&text::decode(raw, self.source.encoding, Place::Attribute));
        }
        self.bytes += url.len();
        let line = self.line_of(raw);
        self.found.mentions.push(Mention { url, is_invalid, line, text: shortened(&label) });
    }

    /// Counts from the last position, which is later only within one tag.
    fn line_of(&mut self, raw: &[u8]) -> u32 {
        let (markup, (from, line)) = (&*self.source.markup, self.position);
        let to = raw.as_ptr().addr() - markup.as_ptr().addr();
        let breaks = memchr_iter(b'\n', &markup[from.min(to)..from.max(to)]).count() as u32;
        self.position = (to, if to < from { line - breaks } else { line + breaks });
        self.position.1
    }

    fn close_anchor(&mut self) {
        if let Some((index, text)) = self.open.take().filter(|(_, it)| !it.as_str().is_empty()) {
            self.found.mentions[index].text = shortened(&text);
        }
    }
}

fn is_visited(link: &Tag) -> bool {
    let mut relations = link.attribute("rel").unwrap_or_default().split(u8::is_ascii_whitespace);
    !relations.any(|relation| is_any_of(relation, &UNVISITED_RELATIONS))
}

fn shortened(text: &Collapsed) -> String {
    let text = text.as_str();
    match text.char_indices().nth(MAX_LINK_TEXT_CHARS) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}
