//! Edits the references that a scan finds, and leaves every other byte of the page as it is.

use std::collections::HashMap;
use std::ops::Range;

use url::Url;

use super::images::Lazy;
use super::references::Reference;
use super::scan::{Notes, Scan, links_to_asset};
use super::text::{self, Place};
use super::tokenizer::{Tag, is_any_of};
use super::tree::Source;
use super::values;
use crate::css;
use crate::limits::MAX_VALUE_BYTES;
use crate::links::resolve_link;
use crate::media_type::Syntax;
use crate::resolve::{Base, has_other_scheme};

/// Decides what takes the place of each URL of one document.
pub(crate) struct Linker<'a> {
    pub base: Base,
    pub missing_assets: u64,
    pub has_modules: bool,
    locate: &'a mut dyn FnMut(&Url) -> Option<String>,
    known: HashMap<Url, Option<String>>,
}

impl<'a> Linker<'a> {
    pub fn new(base: Base, locate: &'a mut dyn FnMut(&Url) -> Option<String>) -> Self {
        Self { base, missing_assets: 0, has_modules: false, locate, known: HashMap::new() }
    }

    fn absolute(&self, reference: &str) -> Option<Url> {
        self.base.resolve(reference).ok().filter(|_| !has_other_scheme(reference))
    }

    fn local(&mut self, reference: &str) -> Option<String> {
        let url = resolve_link(&self.base, reference).ok()?;
        let file = self.known.entry(url).or_insert_with_key(|url| (self.locate)(url)).clone()?;
        Some(match self.absolute(reference)?.fragment() {
            Some(fragment) => format!("{file}#{fragment}"),
            None => file,
        })
    }

    /// `None` if the reference is to stay as it is.
    fn page(&mut self, reference: &str) -> Option<String> {
        self.local(reference).or_else(|| self.absolute(reference).map(Into::into))
    }

    fn asset(&mut self, reference: &str) -> Option<String> {
        self.local(reference).or_else(|| {
            let url = self.absolute(reference)?;
            self.missing_assets += 1;
            Some(url.into())
        })
    }

    fn source_set(&mut self, set: &str) -> String {
        let candidates = values::source_set(set).map(|candidate| {
            let url = self.asset(candidate.url).unwrap_or_else(|| candidate.url.to_owned());
            format!("{url} {}", candidate.descriptors).trim_end().to_owned()
        });
        candidates.collect::<Vec<_>>().join(", ")
    }

    pub fn style(&mut self, css: &str) -> String {
        let (mut edited, mut copied) = (String::new(), 0);
        css::scan(css, &mut |css::Reference { url, span, is_string }| {
            if let Some(url) = self.asset(url) {
                let (open, close) = if is_string { ("", "") } else { ("url(", ")") };
                edited.extend([&css[copied..span.start], open]);
                cssparser::serialize_string(&url, &mut edited).expect("a string takes any text");
                edited += close;
                copied = span.end;
            }
        });
        edited + &css[copied..]
    }
}

pub(crate) fn page(source: &Source, linker: &mut Linker) -> Vec<u8> {
    let editor = Editor { source, linker, edits: Vec::new(), has_base: false, first_tag: None };
    let scan = Scan::with(editor, &source.markup, source.syntax, true);
    let Editor { mut edits, first_tag, .. } = scan.references;
    if let Some(at) = first_tag.filter(|_| source.syntax != Syntax::Xml)
        && scan.declared_encoding != Some(source.encoding)
    {
        edits.push((at..at, format!("<meta charset=\"{}\">", source.encoding.name())));
    }
    edits.sort_by_key(|(span, _)| (span.start, !span.is_empty()));
    let (mut edited, mut copied) = (Vec::with_capacity(source.markup.len()), 0);
    for (span, text) in edits {
        // An attribute that is removed needs no edit of its value.
        if let Some(before) = source.markup.get(copied..span.start) {
            edited.extend_from_slice(before);
            edited.extend_from_slice(&source.encoding.encode(&text).0);
            copied = span.end;
        }
    }
    edited.extend_from_slice(&source.markup[copied..]);
    edited
}

struct Editor<'a, 'b, 'c> {
    source: &'a Source<'a>,
    linker: &'b mut Linker<'c>,
    edits: Vec<(Range<usize>, String)>,
    has_base: bool,
    /// Where a `meta` tag can go.
    first_tag: Option<usize>,
}

impl<'a> Notes<'a> for Editor<'a, '_, '_> {
    fn start(&mut self, tag: &Tag<'a>) {
        if self.first_tag.is_none() && !is_any_of(&tag.name, &["html", "head"]) {
            self.first_tag = self.span(tag.start).map(|span| span.start);
        }
        match &*tag.name {
            b"base" => {
                self.has_base |= tag.attribute("href").is_some();
                self.remove(tag, "href");
            }
            // A policy that names the site's origin would forbid its files.
            b"meta" if tag.attribute_is("http-equiv", &["content-security-policy"]) => {
                self.remove(tag, "http-equiv");
            }
            b"form" => {
                self.edit(tag.attribute("action"), |to, url| to.absolute(url).map(Into::into))
            }
            b"link" if !links_to_asset(tag) => self.edit(tag.attribute("href"), Linker::page),
            b"img" => self.load_eagerly(tag),
            b"script" => self.linker.has_modules |= tag.attribute_is("type", &["module"]),
            _ => {}
        }
        // A file has no origin to pass these checks with.
        let url = tag.attribute("src").or(tag.attribute("href"));
        let is_checked = tag.attribute("integrity").or(tag.attribute("crossorigin")).is_some();
        if is_checked && url.is_none_or(|url| self.linker.local(&self.value(url)).is_some()) {
            self.remove(tag, "integrity");
            self.remove(tag, "crossorigin");
        }
    }

    fn add(&mut self, reference: Reference<'a>) {
        match reference {
            Reference::Page([b'#', ..]) if !self.has_base => {}
            Reference::Page(raw) => self.edit(Some(raw), Linker::page),
            Reference::Asset(raw) => self.edit(Some(raw), Linker::asset),
            Reference::SourceSet(raw) => self.edit(Some(raw), |to, set| Some(to.source_set(set))),
            Reference::Declarations(raw) => self.edit(Some(raw), |to, css| Some(to.style(css))),
            Reference::Refresh(raw) => self.edit(Some(raw), |to, content| {
                let url = values::refresh_url(content)?;
                let start = url.as_ptr().addr() - content.as_ptr().addr();
                Some([&content[..start], &to.page(url)?, &content[start + url.len()..]].concat())
            }),
            Reference::StyleSheet(raw) => {
                if let Some(span) = self.span(raw) {
                    let css = text::decode(raw, self.source.encoding, Place::Raw);
                    let edited = self.linker.style(&css);
                    self.edits.extend((edited != css).then_some((span, edited)));
                }
            }
        }
    }
}

impl<'c> Editor<'_, '_, 'c> {
    /// `None` for a value that is empty, or too long to be decoded whole.
    fn span(&self, raw: &[u8]) -> Option<Range<usize>> {
        let start = self.source.markup.element_offset(raw.first()?)?;
        (raw.len() <= MAX_VALUE_BYTES).then_some(start..start + raw.len())
    }

    fn value(&self, raw: &[u8]) -> String {
        text::decode(raw, self.source.encoding, Place::Attribute).into_owned()
    }

    fn is_quoted(&self, value: &Range<usize>) -> bool {
        matches!(self.source.markup[value.start - 1], b'"' | b'\'')
    }

    fn edit(
        &mut self,
        raw: Option<&[u8]>,
        change: impl FnOnce(&mut Linker<'c>, &str) -> Option<String>,
    ) {
        let Some((raw, span)) = raw.and_then(|raw| Some((raw, self.span(raw)?))) else { return };
        let old = self.value(raw);
        if let Some(new) = change(self.linker, &old).filter(|new| *new != old) {
            let escaped = escaped(&new, self.is_quoted(&span));
            self.edits.push((span, escaped));
        }
    }

    /// Where an attribute stands, from its name to its closing quote.
    fn whole(&self, (name, value): (&[u8], &[u8])) -> Option<Range<usize>> {
        let name = self.span(name)?;
        let end = match (self.span(value), &self.source.markup[name.end..]) {
            (Some(value), _) => value.end + usize::from(self.is_quoted(&value)),
            (None, [b'=', b'"', b'"', ..] | [b'=', b'\'', b'\'', ..]) => name.end + 3,
            (None, rest) if rest.trim_ascii_start().starts_with(b"=") => return None,
            (None, _) => name.end,
        };
        Some(name.start..end)
    }

    fn remove(&mut self, tag: &Tag, name: &str) {
        for attribute in tag.attributes().filter(|(own, _)| is_any_of(own, &[name])) {
            self.edits.extend(self.whole(attribute).map(|span| (span, String::new())));
        }
    }

    /// Shows a lazy image at once, since its loader may not run from disk.
    fn load_eagerly(&mut self, tag: &Tag) {
        for (lazy, name) in [(Lazy::Source, "src"), (Lazy::SourceSet, "srcset")] {
            let found = tag.attributes().find(|(name, value)| Lazy::of(name, value) == Some(lazy));
            let Some(value) = found.map(|(_, raw)| self.value(raw)) else { continue };
            let value = match lazy {
                Lazy::Source => self.linker.local(&value),
                _ => values::source_set(&value)
                    .all(|candidate| self.linker.local(candidate.url).is_some())
                    .then(|| self.linker.source_set(&value)),
            };
            let first = tag.attributes().next().and_then(|(name, _)| self.span(name));
            if let Some((value, first)) = value.zip(first) {
                self.edits.push((
                    first.start..first.start,
                    format!("{name}=\"{}\" ", escaped(&value, true)),
                ));
                self.remove(tag, name);
            }
        }
    }
}

fn escaped(value: &str, is_quoted: bool) -> String {
    let mut escaped = String::with_capacity(value.len());
    for character in value.chars() {
        if matches!(character, '&' | '"' | '\'' | '<' | '>')
            || (!is_quoted && character.is_ascii_whitespace())
        {
            escaped += &format!("&#{};", u32::from(character));
        } else {
            escaped.push(character);
        }
    }
    escaped
}
