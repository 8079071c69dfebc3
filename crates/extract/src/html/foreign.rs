//! Follows a page into and out of inline SVG and MathML.
//!
//! There a `title` is a tooltip, `style` and `script` hold markup, and CDATA is real, so the
//! scan must know where it is. Only the elements from the outermost `svg` or `math` inwards are
//! remembered, which costs other pages nothing.

use std::borrow::Cow;

use super::tokenizer::Tag;

/// Each end tag searches the open elements, so deeper ones are not remembered.
const MAX_REMEMBERED: usize = 32;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Namespace {
    Html,
    Svg,
    MathMl,
}

struct Open<'a> {
    name: Cow<'a, [u8]>,
    namespace: Namespace,
    /// Whether the tags inside it are HTML, as they are in `foreignObject`.
    holds_html: bool,
}

#[derive(Default)]
pub(super) struct ForeignContent<'a> {
    open: Vec<Open<'a>>,
}

impl<'a> ForeignContent<'a> {
    /// Whether the innermost open element is SVG or MathML.
    #[inline]
    pub fn is_current(&self) -> bool {
        self.open.last().is_some_and(|open| open.namespace != Namespace::Html)
    }

    /// Notes a start tag, and tells the namespace of its element.
    #[inline]
    pub fn start(&mut self, tag: &Tag<'a>) -> Namespace {
        if self.open.is_empty() && !matches!(&*tag.name, b"svg" | b"math") {
            return Namespace::Html;
        }
        self.start_inside(tag)
    }

    /// Notes an end tag.
    #[inline]
    pub fn end(&mut self, name: &[u8]) {
        if let Some(at) = self.open.iter().rposition(|open| *open.name == *name) {
            self.open.truncate(at);
        } else if !self.open.is_empty() && may_enclose(name) {
            // We cannot know that it closes an element around the drawing, but it usually does.
            self.leave();
        }
    }

    fn start_inside(&mut self, tag: &Tag<'a>) -> Namespace {
        let styles_text = || ["color", "face", "size"].iter().any(|a| tag.attribute(a).is_some());
        if is_always_html(&tag.name) || (*tag.name == *b"font" && styles_text()) {
            self.leave();
        }
        let namespace = match (self.open.last(), &*tag.name) {
            (Some(parent), b"svg") if *parent.name == *b"annotation-xml" => Namespace::Svg,
            (Some(parent), _) if !parent.holds_html => parent.namespace,
            (_, b"svg") => Namespace::Svg,
            (_, b"math") => Namespace::MathMl,
            _ => Namespace::Html,
        };
        let stays_open = match namespace {
            Namespace::Html => !self.open.is_empty() && !is_void(&tag.name),
            Namespace::Svg | Namespace::MathMl => !tag.self_closing,
        };
        if stays_open && self.open.len() < MAX_REMEMBERED {
            let holds_html = holds_html(namespace, tag);
            self.open.push(Open { name: tag.name.clone(), namespace, holds_html });
        }
        namespace
    }

    /// Closes elements until HTML is allowed again.
    fn leave(&mut self) {
        while self.open.pop_if(|open| !open.holds_html).is_some() {}
    }
}

fn holds_html(namespace: Namespace, tag: &Tag) -> bool {
    match (namespace, &*tag.name) {
        (Namespace::Html, _)
        | (Namespace::Svg, b"foreignobject" | b"desc" | b"title")
        | (Namespace::MathMl, b"mi" | b"mo" | b"mn" | b"ms" | b"mtext") => true,
        (Namespace::MathMl, b"annotation-xml") => {
            tag.attribute_is("encoding", &["text/html", "application/xhtml+xml"])
        }
        _ => false,
    }
}

/// The start tags that end foreign content.
#[rustfmt::skip]
fn is_always_html(name: &[u8]) -> bool {
    matches!(
        name,
        b"b" | b"big" | b"blockquote" | b"body" | b"br" | b"center" | b"code" | b"dd" | b"div"
            | b"dl" | b"dt" | b"em" | b"embed" | b"h1" | b"h2" | b"h3" | b"h4" | b"h5" | b"h6"
            | b"head" | b"hr" | b"i" | b"img" | b"li" | b"listing" | b"menu" | b"meta" | b"nobr"
            | b"ol" | b"p" | b"pre" | b"ruby" | b"s" | b"small" | b"span" | b"strike" | b"strong"
            | b"sub" | b"sup" | b"table" | b"tt" | b"u" | b"ul" | b"var"
    )
}

/// The HTML elements that a drawing is likely to stand in.
fn may_enclose(name: &[u8]) -> bool {
    is_always_html(name) || matches!(name, b"a" | b"button" | b"label" | b"td" | b"template")
}

/// The HTML elements that have no content and no end tag.
#[rustfmt::skip]
pub(super) fn is_void(name: &[u8]) -> bool {
    matches!(
        name,
        b"area" | b"base" | b"br" | b"col" | b"embed" | b"frame" | b"hr" | b"image" | b"img"
            | b"input" | b"link" | b"meta" | b"param" | b"source" | b"track" | b"wbr"
    )
}
