//! A page's text as one string, with the places in it of the elements that may hold metadata.
//!
//! The distance between two places is then a count of bytes. A byline is near its headline, however
//! the markup between them is nested.

use std::ops::Range;

use ego_tree::iter::Edge;
use scraper::node::Element;
use scraper::{Html, Node};

use super::cues::{Cue, Cues};
use crate::content::markup::is_block;

/// A teaser is a heading that links to another page, with up to this much text around it.
const MAX_TEASER_BYTES: usize = 700;
/// A longer line is prose.
const MAX_LINE_BYTES: usize = 200;
/// Text above the headline counts as this many times further away, since most of it is menus.
const COST_OF_ABOVE: usize = 3;

#[derive(Default)]
pub struct Outline<'a> {
    /// A line for each block.
    text: String,
    /// In the order in which they start.
    pub marks: Vec<Mark<'a>>,
    asides: Vec<Range<usize>>,
}

/// An element that has cues.
pub struct Mark<'a> {
    pub element: &'a Element,
    pub cues: Cues,
    pub span: Range<usize>,
    pub is_in_aside: bool,
}

/// An element whose end has not been reached, and what it has from those around it.
#[derive(Clone, Copy, Default)]
struct Open {
    start: usize,
    mark: Option<usize>,
    is_aside: bool,
    in_aside: bool,
    in_article: bool,
    in_heading: bool,
    in_link: bool,
    is_unseen: bool,
    has_teaser: bool,
}

impl<'a> Outline<'a> {
    pub fn of(html: &'a Html) -> Self {
        let (mut outline, mut open) = (Self::default(), vec![Open::default()]);
        for edge in html.tree.root().traverse() {
            let (Edge::Open(node) | Edge::Close(node)) = edge;
            let Some(&innermost) = open.last() else { break };
            match (edge, node.value()) {
                (Edge::Open(_), Node::Text(text)) if !innermost.is_unseen => outline.push(text),
                (Edge::Open(_), Node::Element(element)) => {
                    open.push(outline.open(element, innermost));
                }
                (Edge::Close(_), Node::Element(element)) => {
                    outline.close(element, innermost);
                    open.pop();
                    if let Some(parent) = open.last_mut() {
                        parent.has_teaser |= innermost.has_teaser;
                    }
                }
                _ => {}
            }
        }
        outline
    }

    fn open(&mut self, element: &'a Element, parent: Open) -> Open {
        let name = element.name();
        if parent.is_unseen || is_unseen(element, parent.in_heading) {
            return Open { is_unseen: true, ..Open::default() };
        }
        self.part_at(name);
        let (start, cues) = (self.text.len(), Cues::of(element));
        let mark = (cues != Cues::default()).then(|| {
            let is_in_aside = parent.in_aside;
            self.marks.push(Mark { element, cues, span: start..start, is_in_aside });
            self.marks.len() - 1
        });
        let is_margin = matches!(name, "aside" | "footer") && !parent.in_article;
        let leads_away = |href: &str| !href.contains('#');
        let in_link =
            parent.in_link || (name == "a" && element.attr("href").is_some_and(leads_away));
        let is_heading = matches!(name, "h1" | "h2" | "h3" | "h4");
        let in_heading = parent.in_heading || is_heading;
        let is_person = [Cue::Credit, Cue::Author, Cue::User].iter().any(|&cue| cues.has(cue));
        Open {
            start,
            mark,
            is_aside: is_margin || cues.has(Cue::Aside),
            in_aside: parent.in_aside || is_margin || matches!(name, "nav" | "dialog"),
            in_article: parent.in_article || name == "article",
            in_heading,
            in_link,
            is_unseen: false,
            has_teaser: in_link && in_heading && (is_heading || name == "a") && !is_person,
        }
    }

    fn close(&mut self, element: &Element, open: Open) {
        if open.is_unseen {
            return;
        }
        let span = open.start..self.text.len();
        if open.is_aside || (open.has_teaser && span.len() <= MAX_TEASER_BYTES) {
            self.asides.push(span.clone());
        }
        if let Some(mark) = open.mark {
            self.marks[mark].span = span;
        }
        self.part_at(element.name());
    }

    fn part_at(&mut self, name: &str) {
        if (name == "br" || is_block(name)) && !self.text.ends_with('\n') {
            self.text.push('\n');
        }
    }

    fn push(&mut self, text: &str) {
        // In `<b>By</b><a>Ann</a>`, only a style sheet puts a space.
        let ends_word = |last: char| last.is_lowercase() || last.is_ascii_digit();
        let starts_word = text.len() > 1 && text.starts_with(char::is_uppercase);
        let mut needs_space = starts_word && self.text.ends_with(ends_word);
        for word in text.split(|next: char| next.is_ascii_whitespace()) {
            if needs_space && !self.text.ends_with([' ', '\n']) {
                self.text.push(' ');
            }
            self.text.push_str(word);
            needs_space = true;
        }
    }

    pub fn text_of(&self, mark: &Mark) -> &str {
        &self.text[mark.span.clone()]
    }

    /// The page as it is seen from the heading that has its headline.
    pub fn around(&self, heading: Option<Range<usize>>) -> Around<'_> {
        let origin = heading.as_ref().map_or(0, |heading| heading.end);
        // Classes such as `with-sidebar` are on what wraps the content, too.
        let is_wrapper = |aside: &Range<usize>| {
            heading.as_ref().is_some_and(|it| aside.start < it.end && it.start < aside.end)
                || aside.len() > self.text.len() / 10 * 7
        };
        let mut asides: Vec<_> = self.asides.iter().filter(|it| !is_wrapper(it)).cloned().collect();
        asides.sort_unstable_by_key(|aside| (aside.start, usize::MAX - aside.end));
        asides.dedup_by(|inner, outer| inner.end <= outer.end);
        Around { text: &self.text, marks: &self.marks, origin, asides }
    }
}

/// In a heading, that includes the controls that are set beside its words.
fn is_unseen(element: &Element, in_heading: bool) -> bool {
    match element.name() {
        "head" | "iframe" | "script" | "select" | "style" | "svg" | "template" | "textarea"
        | "title" => true,
        "button" => in_heading,
        _ => in_heading && element.attr("aria-hidden") == Some("true"),
    }
}

/// The part of an [`Outline`] that is about the page itself.
pub struct Around<'a> {
    text: &'a str,
    marks: &'a [Mark<'a>],
    origin: usize,
    /// Sorted and apart.
    asides: Vec<Range<usize>>,
}

impl<'a> Around<'a> {
    /// How far a place is from the headline.
    pub fn distance(&self, at: usize) -> usize {
        at.checked_sub(self.origin).unwrap_or_else(|| (self.origin - at) * COST_OF_ABOVE)
    }

    /// The marks that hold no more than a line's worth, with their text.
    pub fn marks(&self) -> impl Iterator<Item = (&'a Mark<'a>, &'a str)> {
        let short = self.marks.iter().filter(|mark| mark.span.len() <= MAX_LINE_BYTES);
        let own = short.filter(|mark| !self.is_aside(mark.span.start));
        own.map(|mark| (mark, self.slice(mark.span.clone())))
    }

    /// The short lines, and where each starts.
    pub fn lines(&self) -> impl Iterator<Item = (usize, &'a str)> {
        let lines = self.text.split_inclusive('\n').scan(0, |end, line| {
            *end += line.len();
            Some((*end - line.len(), line.trim_end()))
        });
        lines.filter(|&(at, line)| line.len() <= MAX_LINE_BYTES && !self.is_aside(at))
    }

    /// The text in a range, as far as the page has it.
    pub fn slice(&self, Range { start, end }: Range<usize>) -> &'a str {
        &self.text[self.text.floor_char_boundary(start)..self.text.floor_char_boundary(end)]
    }

    fn is_aside(&self, at: usize) -> bool {
        let next = self.asides.partition_point(|aside| aside.end <= at);
        self.asides.get(next).is_some_and(|aside| aside.contains(&at))
    }
}
