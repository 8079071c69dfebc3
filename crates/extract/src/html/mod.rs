//! Reads HTML as a browser without scripts does.
//!
//! Every page goes through [`scan`], one pass over its bytes that notes the few things we need.
//! Only those are decoded, once the pass has shown what the encoding and the base URL are.
//! A [`tree`] is built only for selectors and Markdown.

pub(crate) mod encoding;
mod foreign;
pub(crate) mod images;
pub(crate) mod mentions;
mod references;
pub(crate) mod rewrite;
mod scan;
mod shell;
pub(crate) mod text;
mod tokenizer;
pub(crate) mod tree;
pub(crate) mod values;

use std::borrow::Cow;

use encoding_rs::{Encoding, UTF_8};

use self::scan::{Scan, Survey};
use self::text::{Collapsed, Place};
use self::tree::Source;
use crate::charset;
use crate::known_urls::KnownUrls;
use crate::limits::MAX_TITLE_CHARS;
use crate::media_type::Syntax;
use crate::page::{Document, Page};
use crate::resolve::Base;

/// Which links to find.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Seek {
    NoLinks,
    Pages,
    PagesAndAssets,
}

/// Finds a page's title, links and directives.
pub(crate) fn read<'a>(
    document: &Document<'a>,
    charset: Option<&'static Encoding>,
    syntax: Syntax,
    seek: Seek,
) -> (Page, Source<'a>) {
    let (marked, mark_length) = Encoding::for_bom(document.body).unzip();
    let body = &document.body[mark_length.unwrap_or(0)..];
    let scan = Scan::of(body, syntax, seek);
    let encoding = marked
        .or(charset)
        .or(scan.declared_encoding)
        .unwrap_or_else(|| encoding::guess(body, document.url, syntax));
    let mut base = Base::new(document.url, encoding);
    base.keeps_routes = document.parts.routes;
    base.is_docsify =
        base.keeps_routes && memchr::memmem::find(body, b"markdown-section").is_some();

    if encoding.is_ascii_compatible() {
        let (page, base) = interpret(scan, seek, encoding, base);
        return (page, Source { markup: Cow::Borrowed(body), encoding, syntax, base });
    }
    // In UTF-16 and ISO-2022-JP a byte that looks like markup may not be, so the scan is void.
    let markup = charset::decode(body, encoding).into_owned().into_bytes();
    let (page, base) = interpret(Scan::of(&markup, syntax, seek), seek, UTF_8, base);
    (page, Source { markup: Cow::Owned(markup), encoding: UTF_8, syntax, base })
}

/// Decodes what a scan found, and applies the page's own `<base>`.
fn interpret(scan: Scan, seek: Seek, encoding: &'static Encoding, mut base: Base) -> (Page, Base) {
    if let Some(href) = scan.base_href {
        base = base.moved_to(&text::decode(href, encoding, Place::Attribute));
    }
    let title = scan.title.and_then(|raw| title(&text::decode(raw, encoding, Place::Text)));
    let Survey { references, shell, .. } = scan.references;
    let is_shell = shell.is_shell(references.count());
    let links = match seek {
        Seek::NoLinks => Page { links_unread: true, ..Page::default() },
        _ => KnownUrls::with(|known| references.resolve(encoding, &base, known)).into_page(),
    };
    let Scan { nofollow_for, usage_tags, .. } = scan;
    let mut page = Page { nofollow_for, usage_tags, is_shell, ..links };
    page.scraped.title = title;
    (page, base)
}

fn title(text: &str) -> Option<String> {
    let mut collapsed = Collapsed::default();
    collapsed.push(text);
    let title: String = collapsed.as_str().chars().take(MAX_TITLE_CHARS).collect();
    (!title.is_empty()).then(|| title.trim_ascii_end().to_owned())
}
