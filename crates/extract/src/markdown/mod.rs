//! Writes a page's main content as GitHub-flavoured Markdown.
//!
//! This file walks the bounded tree that selectors use, and says what each element becomes. All
//! goes into one text that has a limit.
//!
//! Not `htmd` 0.7: it flattens definition lists, misplaces the cells after a span, and has no limit.

mod blocks;
mod code;
mod grid;
mod headings;
mod inline;
mod line_numbers;
mod lists;
pub mod markup;
mod math;
mod references;
mod table;
mod writer;

use ego_tree::NodeRef;
use scraper::{ElementRef, Node};

use self::grid::Grid;
use self::inline::{Mark, Style};
use self::lists::{List, is_declaration};
use self::writer::{Markdown, Writer};
use crate::content::Content;
use crate::content::markup::{has_class, is_block};
use crate::limits::MAX_TREE_DEPTH;
use crate::resolve::Base;

/// How Sphinx and Javadoc mark a declaration, a note, and a note's title.
const SIGNATURES: [&str; 3] = ["sig", "member-signature", "type-signature"];
const NOTES: [&str; 6] = ["admonition", "caution", "important", "note", "tip", "warning"];
const TITLES: [&str; 3] = ["admonition-title", "rubric", "topic-title"];

const ITALIC: Mark = Mark::Emphasis("*");
const STRONG: Mark = Mark::Emphasis("**");

pub(crate) fn convert(content: &Content, base: &Base) -> Markdown {
    let out = Writer::default();
    let mut converter =
        Converter { content, base, out, references: 0, list: None, section_level: 1 };
    for root in &content.roots {
        converter.node(**root, &Context::default());
        converter.out.end_block();
    }
    converter.out.finish()
}

/// All of one element, wherever in the page it stands.
pub(crate) fn convert_element(element: ElementRef, base: &Base) -> Markdown {
    convert(&Content::named(vec![element]), base)
}

/// What a node takes from the elements around it.
#[derive(Clone, Default)]
struct Context {
    style: Style,
    depth: usize,
    in_heading: bool,
    /// The level of the heading of the declaration that it is in.
    definition_level: Option<usize>,
}

impl Context {
    /// Code takes no marks, which would cut it into pieces.
    fn marked(&self, mark: Mark) -> Self {
        let mut context = self.clone();
        let is_alike =
            |own: &Mark| *own == mark || matches!((own, &mark), (Mark::Link(_), Mark::Link(_)));
        if !self.style.is_code && !self.style.marks.iter().any(is_alike) {
            context.style.marks.push(mark);
        }
        context
    }

    /// Italics are dropped: between backticks and bold, their stars can pair up wrongly.
    fn as_code(&self) -> Self {
        let marks = self.style.marks.iter().filter(|&mark| *mark != ITALIC).cloned().collect();
        Self { style: Style { marks, is_code: true }, ..*self }
    }
}

struct Converter<'a> {
    content: &'a Content<'a>,
    base: &'a Base,
    out: Writer,
    /// How many links and images have been resolved.
    references: usize,
    list: Option<List>,
    /// That of the last heading outside a declaration.
    section_level: usize,
}

impl Converter<'_> {
    fn node(&mut self, node: NodeRef<Node>, around: &Context) {
        if self.out.has_stopped() {
            return;
        }
        if self.content.leaves_out(node) {
            // It still parts the text before it from the text after it.
            if node.value().as_element().is_some_and(|element| is_block(element.name())) {
                self.out.end_block();
            }
            return;
        }
        if let Node::Text(text) = node.value() {
            return match math::in_text(node, text) {
                Some((wrapper, tex)) => self.formula(wrapper, tex, around),
                None => self.out.text(text, &around.style),
            };
        }
        let Some(element) = ElementRef::wrap(node) else { return };
        if around.depth > MAX_TREE_DEPTH {
            self.out.truncated = true;
        } else if let Some(tex) = math::formula(element) {
            self.formula(element, &tex, around);
        } else if !math::is_rendering(element) {
            let context = Context { depth: around.depth + 1, ..around.clone() };
            self.element(element, &context);
        }
    }

    fn children(&mut self, element: ElementRef, context: &Context) {
        for child in element.children() {
            self.node(child, context);
        }
    }

    fn element(&mut self, element: ElementRef, context: &Context) {
        match element.value().name() {
            "a" => {
                let context = self.linked(element, context);
                self.children(element, &context);
            }
            "b" | "strong" if is_unbolded(element) => self.children(element, context),
            "b" | "strong" => self.children(element, &context.marked(STRONG)),
            "cite" | "dfn" | "em" | "i" | "var" => self.children(element, &context.marked(ITALIC)),
            "del" | "s" | "strike" => self.children(element, &context.marked(Mark::Emphasis("~~"))),
            "code" if code::has_lines(element) && !self.out.is_gathering() => {
                self.out.end_block();
                self.preformatted(element, context);
            }
            "code" | "kbd" | "samp" | "tt" => self.code(element, context),
            "sub" | "sup" => {
                let (open, close) = math::script_marks(element, self.out.line.last_char());
                self.out.text(open, &context.style);
                self.children(element, context);
                self.out.text(close, &context.style);
            }
            "img" => self.image(element, context),
            "br" => self.out.end_line(),
            // The titles of tabs would run together.
            "button" if follows_button(element) => {
                self.out.text(" ", &context.style);
                self.children(element, context);
            }
            name if is_block(name) => {
                self.out.end_block();
                self.block(element, context);
                self.out.end_block();
            }
            _ => self.children(element, context),
        }
    }

    fn block(&mut self, element: ElementRef, context: &Context) {
        let name = element.value().name();
        match name {
            "div" | "pre" if line_numbers::is_gutter(element) => {}
            "pre" => self.preformatted(element, context),
            "dt" if let Some(level) = context.definition_level
                && is_declaration(element)
                && !self.out.is_gathering() =>
            {
                self.declaration(element, level, context);
            }
            _ if has_class(element, &SIGNATURES) => self.children(element, &context.as_code()),
            _ if self.out.is_gathering() => self.children(element, context),
            _ if let Some(level) = headings::level(element) => {
                self.section_heading(element, level, context);
            }
            "ul" | "ol" | "menu" => self.list(element, context),
            "li" => self.item(element, context),
            "dl" => self.within(None, |this| this.definitions(element, context)),
            "table" => self.table(element, context),
            "hr" => self.out.blocks.start("***"),
            "dt" | "summary" => self.children(element, &context.marked(STRONG)),
            "p" if has_class(element, &TITLES) => self.children(element, &context.marked(STRONG)),
            "aside" if has_class(element, &["footnote"]) => self.footnote(element, context),
            "blockquote" => self.quote(element, context),
            "div" | "aside" if has_class(element, &NOTES) => self.quote(element, context),
            "div" if let Some(grid) = Grid::of_javadoc(element) => {
                self.grid(element, &grid, context)
            }
            _ => self.children(element, context),
        }
    }

    /// Its number is apart from its first paragraph, and only a style sheet puts them on one line.
    fn footnote(&mut self, footnote: ElementRef, context: &Context) {
        let first = footnote.child_elements().find(|child| is_block(child.value().name()));
        for child in footnote.children() {
            match first.filter(|first| **first == child && first.value().name() == "p") {
                Some(paragraph) => {
                    self.out.text(" ", &context.style);
                    self.children(paragraph, context);
                }
                None => self.node(child, context),
            }
        }
    }

    fn quote(&mut self, element: ElementRef, context: &Context) {
        self.out.blocks.open_quote();
        self.within(None, |this| this.children(element, context));
        self.out.close();
    }

    /// The lines that an element holds, to be joined into one that has `spent` bytes already.
    fn gather(&mut self, element: ElementRef, context: &Context, spent: usize) -> Vec<String> {
        self.out.start_gathering(spent);
        self.children(element, context);
        self.out.end_gathering()
    }
}

fn follows_button(element: ElementRef) -> bool {
    let before = element.prev_sibling().and_then(ElementRef::wrap);
    before.is_some_and(|before| before.value().name() == "button")
}

/// Google Docs wraps all that is pasted from it in such an element.
fn is_unbolded(bold: ElementRef) -> bool {
    let style = bold.attr("style").unwrap_or_default().replace(' ', "");
    style.contains("font-weight:normal") || style.contains("font-weight:400")
}
