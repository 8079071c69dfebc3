//! The one pass over a page's bytes, which notes its references, title, base and meta tags.

use std::sync::LazyLock;

use encoding_rs::Encoding;
use regex::bytes::Regex;

use super::foreign::{ForeignContent, Namespace};
use super::images::Lazy;
use super::references::{Reference, References};
use super::shell::Shell;
use super::tokenizer::{Tag, Token, Tokenizer, is_any_of};
use super::{Seek, encoding};
use crate::directives::header_forbids_following;
use crate::media_type::Syntax;
use crate::preferences::UsageTag;

/// The `rel` values of a `link` to something that is loaded for the page.
const ASSET_RELATIONS: [&str; 9] = [
    "apple-touch-icon",
    "apple-touch-icon-precomposed",
    "apple-touch-startup-image",
    "icon",
    "manifest",
    "mask-icon",
    "modulepreload",
    "preload",
    "stylesheet",
];

/// What a scan hands a page's references to. It may also follow the elements around them.
pub(super) trait Notes<'a> {
    fn add(&mut self, reference: Reference<'a>);
    /// Called before the tag's references are added.
    fn start(&mut self, _tag: &Tag<'a>) {}
    fn end(&mut self, _name: &[u8]) {}
    fn text(&mut self, _raw: &'a [u8]) {}
    /// Whether the rest of the page matters only for its title, base and meta tags.
    fn has_enough(&self) -> bool {
        false
    }
}

/// The notes of the scan that every page gets.
pub(super) struct Survey<'a> {
    pub references: References<'a>,
    pub shell: Shell<'a>,
    seek: Seek,
}

impl<'a> Notes<'a> for Survey<'a> {
    fn add(&mut self, reference: Reference<'a>) {
        self.references.insert(reference);
    }

    fn start(&mut self, tag: &Tag<'a>) {
        if !self.shell.is_ruled_out() {
            self.shell.start(tag);
        }
    }

    fn end(&mut self, name: &[u8]) {
        if !self.shell.is_ruled_out() {
            self.shell.end(name);
        }
    }

    fn text(&mut self, raw: &'a [u8]) {
        if !self.shell.is_ruled_out() {
            self.shell.text(raw);
        }
    }

    fn has_enough(&self) -> bool {
        self.seek == Seek::NoLinks && self.shell.is_ruled_out()
    }
}

/// What a page holds, still undecoded.
pub(super) struct Scan<'a, N = Survey<'a>> {
    pub references: N,
    pub title: Option<&'a [u8]>,
    pub base_href: Option<&'a [u8]>,
    pub declared_encoding: Option<&'static Encoding>,
    pub nofollow_for: Vec<String>,
    pub usage_tags: Vec<UsageTag>,
}

impl<'a> Scan<'a> {
    pub fn of(markup: &'a [u8], syntax: Syntax, seek: Seek) -> Scan<'a> {
        let survey = Survey { references: References::new(), shell: Shell::default(), seek };
        Scan::with(survey, markup, syntax, seek == Seek::PagesAndAssets)
    }
}

impl<'a, N: Notes<'a>> Scan<'a, N> {
    pub fn with(references: N, markup: &'a [u8], syntax: Syntax, assets: bool) -> Self {
        let mut scanner = Scanner {
            tokenizer: Tokenizer::new(markup),
            foreign: ForeignContent::default(),
            inert_templates: 0,
            syntax,
            assets,
            found: Scan {
                references,
                title: None,
                base_href: None,
                declared_encoding: None,
                nofollow_for: Vec::new(),
                usage_tags: Vec::new(),
            },
        };
        scanner.run();
        scanner.found
    }
}

struct Scanner<'a, N> {
    tokenizer: Tokenizer<'a>,
    foreign: ForeignContent<'a>,
    /// How many `template` elements are open. What they hold is not part of the page.
    inert_templates: usize,
    syntax: Syntax,
    assets: bool,
    found: Scan<'a, N>,
}

impl<'a, N: Notes<'a>> Scanner<'a, N> {
    fn run(&mut self) {
        let is_xml = self.syntax == Syntax::Xml;
        let (mut in_svg_style, mut may_stop) = (false, true);
        while let Some(token) = self.tokenizer.next_token(is_xml || self.foreign.is_current()) {
            match token {
                Token::Start(tag) => {
                    let namespace = self.foreign.start(&tag);
                    self.start(&tag, namespace);
                    in_svg_style =
                        namespace == Namespace::Svg && *tag.name == *b"style" && !tag.self_closing;
                }
                Token::End(tag) => {
                    self.foreign.end(&tag.name);
                    self.found.references.end(&tag.name);
                    if self.inert_templates > 0 && *tag.name == *b"template" {
                        self.inert_templates -= 1;
                    }
                    in_svg_style = false;
                    if may_stop && self.found.references.has_enough() && self.found.title.is_some()
                    {
                        if !may_have_meta_or_base(self.tokenizer.rest()) {
                            return;
                        }
                        may_stop = false;
                    }
                }
                Token::Text(css) | Token::Cdata(css) if in_svg_style => self.style_sheet(css),
                Token::Text(text) => self.found.references.text(text),
                _ => {}
            }
        }
    }

    fn start(&mut self, tag: &Tag<'a>, namespace: Namespace) {
        if self.inert_templates == 0 {
            self.found.references.start(tag);
            self.note_element(tag, namespace);
            if self.assets {
                self.note_assets(tag, namespace);
                self.note_lazy_assets(tag);
            }
        }
        if namespace == Namespace::Html && !(tag.self_closing && self.syntax == Syntax::Xml) {
            self.enter(tag);
        }
    }

    /// Deals with the HTML elements whose content is not ordinary markup.
    fn enter(&mut self, tag: &Tag<'a>) {
        match &*tag.name {
            b"title" => {
                let title = self.tokenizer.raw_text(b"title");
                if self.inert_templates == 0 {
                    self.found.title.get_or_insert(title);
                }
            }
            b"style" => {
                let css = self.tokenizer.raw_text(b"style");
                self.style_sheet(css);
            }
            b"script" => _ = self.tokenizer.script_text(),
            b"plaintext" => _ = self.tokenizer.remaining_text(),
            name @ (b"textarea" | b"xmp" | b"iframe" | b"noembed" | b"noframes") => {
                self.tokenizer.raw_text(name);
            }
            // A declarative shadow root is a template that browsers show.
            b"template" if self.inert_templates > 0 || !is_shadow_root(tag) => {
                self.inert_templates += 1;
            }
            _ => {}
        }
    }

    fn note_element(&mut self, tag: &Tag<'a>, namespace: Namespace) {
        match (namespace, &*tag.name) {
            (Namespace::Html, b"a" | b"area") => self.add(tag.attribute("href"), Reference::Page),
            (Namespace::Svg, b"a") => self.add(svg_href(tag), Reference::Page),
            (Namespace::Html, b"frame" | b"iframe") => {
                self.add(tag.attribute("src").filter(is_filled), Reference::Page);
                let mut attributes = tag.attributes();
                let lazy = attributes.find(|(name, url)| Lazy::of(name, url) == Some(Lazy::Source));
                self.add(lazy.map(|(_, url)| url), Reference::Page);
            }
            (Namespace::Html, b"base") if self.found.base_href.is_none() => {
                self.found.base_href = tag.attribute("href");
            }
            (Namespace::Html, b"meta") => self.note_meta(tag),
            _ => {}
        }
    }

    fn note_meta(&mut self, tag: &Tag<'a>) {
        if self.found.declared_encoding.is_none() {
            self.found.declared_encoding = encoding::from_meta(tag);
        }
        let Some(content) = tag.attribute("content") else { return };
        if tag.attribute_is("http-equiv", &["refresh"]) {
            self.found.references.add(Reference::Refresh(content));
        }
        let Some(name) = tag.attribute("name") else { return };
        // Every directive that we heed starts so, and most tags are descriptions and keywords.
        let may_refuse = content.windows(2).any(|pair| pair.eq_ignore_ascii_case(b"no"));
        if !may_refuse && !name.trim_ascii().eq_ignore_ascii_case(b"tdm-reservation") {
            return;
        }
        let (name, content) = (String::from_utf8_lossy(name), String::from_utf8_lossy(content));
        self.found.usage_tags.extend(UsageTag::parse(&name, &content));
        if header_forbids_following(&content, "") {
            self.found.nofollow_for.push(name.into_owned());
        }
    }

    fn note_assets(&mut self, tag: &Tag<'a>, namespace: Namespace) {
        let (urls, source_set): (&[&str], _) = match (namespace, &*tag.name) {
            (Namespace::Html, b"img" | b"image" | b"source") => (&["src"], Some("srcset")),
            (Namespace::Html, b"link") if links_to_asset(tag) => (&["href"], Some("imagesrcset")),
            (Namespace::Html, b"script" | b"audio" | b"track" | b"embed") => (&["src"], None),
            (Namespace::Html, b"input") if tag.attribute_is("type", &["image"]) => (&["src"], None),
            (Namespace::Html, b"video") => (&["src", "poster"], None),
            (Namespace::Html, b"object") => (&["data"], None),
            (Namespace::Html, b"body" | b"table" | b"td" | b"th") => (&["background"], None),
            (Namespace::Svg, b"image" | b"use" | b"script" | b"feimage") => {
                (&["href", "xlink:href"], None)
            }
            _ => (&[], None),
        };
        for name in urls {
            // A lone fragment, as in `<use href="#icon">`, loads nothing.
            let url = tag.attribute(name).filter(|url| is_filled(url) && !url.starts_with(b"#"));
            self.add(url, Reference::Asset);
        }
        self.add(source_set.and_then(|name| tag.attribute(name)), Reference::SourceSet);
        self.add(tag.attribute("style").filter(|css| css.contains(&b'(')), Reference::Declarations);
    }

    fn note_lazy_assets(&mut self, tag: &Tag<'a>) {
        let is_media = matches!(&*tag.name, b"img" | b"source" | b"video" | b"audio");
        for (name, value) in tag.attributes() {
            let is_css = || value.windows(4).any(|window| window.eq_ignore_ascii_case(b"url("));
            self.found.references.add(match Lazy::of(name, value) {
                Some(Lazy::Source) if is_media => Reference::Asset(value),
                Some(Lazy::SourceSet) if is_media => Reference::SourceSet(value),
                Some(Lazy::Background) if is_css() => Reference::Declarations(value),
                // A colour such as `rgba(0, 0, 0, 0.5)`.
                Some(Lazy::Background) if value.ends_with(b")") => continue,
                Some(Lazy::Background) => Reference::Asset(value),
                Some(Lazy::BackgroundSet) => Reference::SourceSet(value),
                _ => continue,
            });
        }
    }

    fn style_sheet(&mut self, css: &'a [u8]) {
        if self.assets && self.inert_templates == 0 {
            self.found.references.add(Reference::StyleSheet(css));
        }
    }

    fn add(&mut self, value: Option<&'a [u8]>, reference: fn(&'a [u8]) -> Reference<'a>) {
        if let Some(value) = value {
            self.found.references.add(reference(value));
        }
    }
}

/// Those count wherever they stand. With `<` in the pattern, the search would stop at every tag.
fn may_have_meta_or_base(markup: &[u8]) -> bool {
    static NAMES: LazyLock<Regex> =
        LazyLock::new(|| Regex::new("(?i-u)meta|base").expect("the pattern is valid"));
    NAMES.find_iter(markup).any(|name| markup[..name.start()].ends_with(b"<"))
}

fn is_filled(value: &&[u8]) -> bool {
    !value.trim_ascii().is_empty()
}

fn is_shadow_root(template: &Tag) -> bool {
    template.attribute_is("shadowrootmode", &["open", "closed"])
}

fn svg_href<'a>(tag: &Tag<'a>) -> Option<&'a [u8]> {
    tag.attribute("href").or_else(|| tag.attribute("xlink:href"))
}

pub(super) fn links_to_asset(link: &Tag) -> bool {
    let relations = link.attribute("rel").unwrap_or_default();
    relations.split(u8::is_ascii_whitespace).any(|relation| is_any_of(relation, &ASSET_RELATIONS))
}

#[cfg(test)]
mod tests {
    use crate::{Document, Page, Parts, Reader};

    #[test]
    fn a_page_whose_links_are_not_read_gives_all_else() {
        let (url, prose) = ("http://a.test/".parse().unwrap(), "<p>Words.</p>".repeat(500));
        for end in ["", "<META name=robots content=NoAI>", "<title>Late</title>"] {
            for start in ["", "<title>Early</title>"] {
                let body = format!("{start}<a href=b></a>{prose}{end}");
                let whole = Document::new(&url, Some("text/html"), body.as_bytes());
                let part = Document { parts: Parts { links: false, ..Parts::default() }, ..whole };
                let [whole, part] = [whole, part].map(|it| Reader::default().read(&it, false));
                assert_eq!(
                    (whole.links.len(), whole.usage_tags.len()),
                    (1, end.matches("NoAI").count())
                );
                assert_eq!(part, Page { links: Vec::new(), links_unread: true, ..whole });
            }
        }
    }
}
