//! Writes a page's main content as GitHub-flavoured Markdown.
//!
//! This file says what each element becomes. It walks the bounded tree that selectors use, and
//! writes into one text that has a limit. `htmd` makes a string for each element, with no limit,
//! and knows neither definition lists nor cells that span, which manuals are full of.

mod blocks;
mod content;
mod inline;
mod table;

use std::rc::Rc;

use ego_tree::NodeRef;
use scraper::{ElementRef, Html, Node};

use self::blocks::Blocks;
use self::content::{has_class, is_heading};
use self::inline::{Line, Mark, Style};
use self::table::Grid;
use crate::limits::{MAX_LINKS, MAX_TREE_DEPTH};
use crate::resolve::Base;

/// Any other could run a script, or open something on the reader's own machine.
const LINK_SCHEMES: [&str; 5] = ["http", "https", "ftp", "mailto", "tel"];
const IMAGE_SCHEMES: [&str; 2] = ["http", "https"];

/// How Sphinx and Javadoc mark a declaration, a note, and a note's title.
const SIGNATURES: [&str; 3] = ["sig", "member-signature", "type-signature"];
const NOTES: [&str; 6] = ["admonition", "caution", "important", "note", "tip", "warning"];
const TITLES: [&str; 3] = ["admonition-title", "rubric", "topic-title"];

const STRONG: Mark = Mark::Emphasis("**");

pub(crate) struct Markdown {
    pub text: String,
    /// A limit was reached, and some of the page is missing.
    pub truncated: bool,
}

pub(crate) fn convert(html: &Html, base: &Base) -> Markdown {
    let mut converter = Converter {
        base,
        blocks: Blocks::default(),
        line: Line::default(),
        is_in_paragraph: false,
        gathered: None,
        references: 0,
        truncated: false,
    };
    converter.node(*content::main(html), &Context::default());
    converter.end_block();
    let truncated = converter.truncated || converter.blocks.is_full;
    Markdown { text: converter.blocks.into_text(), truncated }
}

/// What a node takes from the elements around it.
#[derive(Clone, Default)]
struct Context {
    style: Style,
    depth: usize,
    in_section: bool,
    in_heading: bool,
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

    fn as_code(&self) -> Self {
        Self { style: Style { is_code: true, ..self.style.clone() }, ..*self }
    }
}

struct Converter<'a> {
    base: &'a Base,
    blocks: Blocks,
    line: Line,
    /// Whether `line` comes after a line break.
    is_in_paragraph: bool,
    /// The lines so far of a heading or a cell, which must come out as one, and their length.
    gathered: Option<(Vec<String>, usize)>,
    references: usize,
    truncated: bool,
}

impl Converter<'_> {
    /// How much more text may be taken in. Escapes can double it.
    fn room(&self) -> usize {
        let gathered = self.gathered.as_ref().map_or(0, |(_, bytes)| *bytes);
        (self.blocks.room() / 2).saturating_sub(gathered + self.line.bytes())
    }

    fn node(&mut self, node: NodeRef<Node>, around: &Context) {
        if self.truncated || self.blocks.is_full {
            return;
        }
        if let Node::Text(text) = node.value() {
            return self.text(text, around);
        }
        let Some(element) = ElementRef::wrap(node) else { return };
        if around.depth > MAX_TREE_DEPTH {
            self.truncated = true;
        } else if !content::is_left_out(element, around.in_section) {
            let in_section = around.in_section || content::is_section(element);
            let context = Context { depth: around.depth + 1, in_section, ..around.clone() };
            self.element(element, &context);
        }
    }

    fn children(&mut self, element: ElementRef, context: &Context) {
        element.children().for_each(|child| self.node(child, context));
    }

    fn element(&mut self, element: ElementRef, context: &Context) {
        match element.value().name() {
            "a" => {
                let context = self.linked(element, context);
                self.children(element, &context);
            }
            "b" | "strong" => self.children(element, &context.marked(STRONG)),
            "cite" | "dfn" | "em" | "i" | "var" => {
                self.children(element, &context.marked(Mark::Emphasis("*")));
            }
            "del" | "s" | "strike" => self.children(element, &context.marked(Mark::Emphasis("~~"))),
            "code" | "kbd" | "samp" | "tt" => self.code(element, context),
            "sup" => self.superscript(element, context),
            "img" => self.image(element, context),
            "br" => self.end_line(),
            name if is_block(name) => {
                self.end_block();
                self.block(element, context);
                self.end_block();
            }
            _ => self.children(element, context),
        }
    }

    fn block(&mut self, element: ElementRef, context: &Context) {
        let name = element.value().name();
        match name {
            "pre" => self.preformatted(element, context),
            _ if has_class(element, &SIGNATURES) => self.children(element, &context.as_code()),
            _ if self.gathered.is_some() => self.children(element, context),
            _ if is_heading(element) => self.heading(element, context),
            "ul" | "ol" | "menu" => self.list(element, context),
            "dl" => self.definitions(element, context),
            "table" => self.table(element, Grid::of_table(element), context),
            "hr" => self.blocks.start("***"),
            "dt" | "summary" => self.children(element, &context.marked(STRONG)),
            "p" if has_class(element, &TITLES) => self.children(element, &context.marked(STRONG)),
            "blockquote" => self.quote(element, context),
            "div" | "aside" if has_class(element, &NOTES) => self.quote(element, context),
            "div" => self.table(element, Grid::of_javadoc(element), context),
            _ => self.children(element, context),
        }
    }

    fn text(&mut self, text: &str, context: &Context) {
        let kept = &text[..text.floor_char_boundary(self.room())];
        self.truncated |= kept.len() < text.len();
        self.line.push_text(kept, &context.style);
    }

    fn end_line(&mut self) {
        let mut line = std::mem::take(&mut self.line).into_markdown();
        if line.is_empty() {
            // Two line breaks in a row are how some pages end a paragraph.
            self.is_in_paragraph = false;
        } else if let Some((lines, bytes)) = &mut self.gathered {
            *bytes += line.len();
            lines.push(line);
        } else {
            inline::escape_start(&mut line);
            match std::mem::replace(&mut self.is_in_paragraph, true) {
                true => self.blocks.add_after_break(&line),
                false => self.blocks.start(&line),
            }
        }
    }

    fn end_block(&mut self) {
        self.end_line();
        self.is_in_paragraph = false;
    }

    /// The lines that an element holds, to be joined into one that has `spent` bytes already.
    fn gather(&mut self, element: ElementRef, context: &Context, spent: usize) -> Vec<String> {
        self.gathered = Some((Vec::new(), spent));
        self.children(element, context);
        self.end_block();
        self.gathered.take().unwrap_or_default().0
    }

    fn destination(&mut self, reference: &str, schemes: &[&str]) -> Option<Rc<str>> {
        self.references += 1;
        self.truncated |= self.references > MAX_LINKS || self.room() == 0;
        let mut url = self.base.resolve(reference).ok()?;
        // This fails only for a URL that can have neither.
        let _ = url.set_username("").and(url.set_password(None));
        schemes.contains(&url.scheme()).then(|| inline::destination(&url))
    }

    /// A heading's link to itself is no use to a reader.
    fn linked(&mut self, anchor: ElementRef, context: &Context) -> Context {
        let href = anchor.attr("href").filter(|to| !(context.in_heading && to.starts_with('#')));
        match href.and_then(|href| self.destination(href, &LINK_SCHEMES)) {
            Some(destination) => context.marked(Mark::Link(destination)),
            None => context.clone(),
        }
    }

    fn image(&mut self, image: ElementRef, context: &Context) {
        let description = image.attr("alt").unwrap_or_default();
        // Where images load lazily, `src` is a placeholder.
        let source = image.attr("data-src").or(image.attr("src")).filter(|src| !src.is_empty());
        match source.and_then(|source| self.destination(source, &IMAGE_SCHEMES)) {
            Some(source) => self.line.push_image(description, source, &context.style),
            None => self.text(description, context),
        }
    }

    /// Links would cut code into pieces, so it takes only one that it starts with, for all of it.
    /// A list of links is in pieces already.
    fn code(&mut self, code: ElementRef, context: &Context) {
        let anchor = |node| ElementRef::wrap(node).filter(|element| element.value().name() == "a");
        let Some(first) = code.first_child().and_then(anchor) else {
            return self.children(code, &context.as_code());
        };
        let second = first.next_sibling().and_then(|node| node.value().as_text());
        if second.is_none_or(|text| text.trim() != ",") {
            let context = self.linked(first, context).as_code();
            return self.children(code, &context);
        }
        for child in code.children() {
            let linked = anchor(child).map(|anchor| self.linked(anchor, context).as_code());
            self.node(child, linked.as_ref().unwrap_or(context));
        }
    }

    /// Without a sign of it, two to the 31st would read as 231.
    fn superscript(&mut self, element: ElementRef, context: &Context) {
        match content::sole_text(element).filter(|text| text.contains(char::is_alphanumeric)) {
            Some(text) if text.chars().all(char::is_alphanumeric) => {
                self.text(&format!("^{text}"), context);
            }
            Some(text) => self.text(&format!("^({text})"), context),
            None => self.children(element, context),
        }
    }

    fn heading(&mut self, heading: ElementRef, context: &Context) {
        let level = heading.value().name()[1..].parse().unwrap_or(1);
        let context = Context { in_heading: true, ..context.clone() };
        let mut text = self.gather(heading, &context, 0).join(" ");
        if text.ends_with('#') {
            text.insert(text.len() - 1, '\\');
        }
        if !text.is_empty() {
            self.blocks.start(&format!("{} {text}", "#".repeat(level)));
        }
    }

    fn quote(&mut self, element: ElementRef, context: &Context) {
        self.blocks.open_quote();
        self.children(element, context);
        self.close();
    }

    fn close(&mut self) {
        self.end_block();
        self.blocks.close();
    }

    fn list(&mut self, list: ElementRef, context: &Context) {
        let start = list.attr("start").and_then(|start| start.parse::<u16>().ok()).unwrap_or(1);
        let mut number = u32::from(start);
        for child in list.children() {
            let item = ElementRef::wrap(child).filter(|child| child.value().name() == "li");
            if item.is_none_or(starts_with_heading) {
                self.node(child, context);
                continue;
            }
            self.end_block();
            match list.value().name() {
                "ol" => self
                    .blocks
                    .open_item(format!("{number}. "), number == 1 || number > start.into()),
                _ => self.blocks.open_item("- ".to_owned(), true),
            }
            self.node(child, context);
            self.close();
            number += 1;
        }
    }

    /// Markdown has no such list, so each term starts an item, which holds its definitions.
    fn definitions(&mut self, list: ElementRef, context: &Context) {
        let is_named = |node: NodeRef<Node>, name| {
            node.value().as_element().is_some_and(|element| element.name() == name)
        };
        let mut is_open = false;
        for child in list.children() {
            // A `div` may group a term with its definitions.
            if is_named(child, "dt") || is_named(child, "div") {
                if std::mem::replace(&mut is_open, true) {
                    self.close();
                }
                self.blocks.open_item("- ".to_owned(), true);
            }
            self.node(child, context);
        }
        if is_open {
            self.close();
        }
    }

    fn preformatted(&mut self, pre: ElementRef, context: &Context) {
        let mut code = String::new();
        self.add_code(pre, context.depth, &mut code);
        let code = code.trim_start_matches('\n').trim_end();
        if self.gathered.is_some() {
            for line in code.lines() {
                self.text(line, &context.as_code());
                self.end_line();
            }
        } else if !code.is_empty() {
            let fence = inline::backticks_around(code, 3);
            self.blocks.start(&format!("{fence}{}", content::language(pre).unwrap_or_default()));
            code.lines().chain([fence.as_str()]).for_each(|line| self.blocks.add(line));
        }
    }

    fn add_code(&mut self, element: ElementRef, depth: usize, code: &mut String) {
        for child in element.children() {
            if let Node::Text(text) = child.value() {
                let kept =
                    &text[..text.floor_char_boundary(self.room().saturating_sub(code.len()))];
                self.truncated |= kept.len() < text.len();
                let is_kept = |&c: &char| matches!(c, '\n' | '\t') || inline::is_printable(c);
                code.extend(kept.chars().filter(is_kept));
            }
            let Some(child) = ElementRef::wrap(child) else { continue };
            self.truncated |= depth > MAX_TREE_DEPTH;
            if self.truncated || content::is_left_out(child, true) {
                continue;
            }
            self.add_code(child, depth + 1, code);
            // Some highlighters make an element of each line.
            let name = child.value().name();
            if name == "br" || (is_block(name) && !code.ends_with('\n')) {
                code.push('\n');
            }
        }
    }

    fn table(&mut self, table: ElementRef, grid: Option<Grid>, context: &Context) {
        let Some(grid) = grid else { return self.children(table, context) };
        for caption in table.child_elements().filter(|child| child.value().name() == "caption") {
            self.node(*caption, context);
        }
        if grid.columns == 1 && !grid.is_cut {
            // As a list, its cells can keep their paragraphs and code.
            for &(_, cell) in grid.rows.iter().flatten() {
                self.blocks.open_item("- ".to_owned(), true);
                self.node(*cell, context);
                self.close();
            }
            return;
        }
        let mut rows = grid.rows.iter().filter(|row| !row.is_empty());
        let header = if grid.has_header { rows.next() } else { None };
        let header = self.row(header.map_or(&[], Vec::as_slice), grid.columns, context);
        self.blocks.start(&table::row(&header));
        self.blocks.add(&table::row(&vec!["---".to_owned(); grid.columns]));
        for row in rows {
            if self.truncated || self.blocks.is_full {
                break;
            }
            let cells = self.row(row, grid.columns, context);
            self.blocks.add(&table::row(&cells));
        }
        self.truncated |= grid.is_cut;
    }

    fn row(
        &mut self,
        row: &[(usize, ElementRef)],
        columns: usize,
        context: &Context,
    ) -> Vec<String> {
        let (mut cells, mut spent) = (vec![String::new(); columns], 0);
        for &(column, cell) in row {
            cells[column] = self.gather(cell, context, spent).join("<br>");
            spent += cells[column].len();
        }
        cells
    }
}

/// Such an item is a part of the page, which a list only holds in place.
fn starts_with_heading(item: ElementRef) -> bool {
    let firsts = std::iter::successors(Some(item), |element| element.child_elements().next());
    firsts.take(4).any(is_heading)
}

#[rustfmt::skip]
fn is_block(name: &str) -> bool {
    matches!(
        name,
        "address" | "article" | "aside" | "blockquote" | "caption" | "center" | "dd" | "details"
            | "div" | "dl" | "dt" | "fieldset" | "figcaption" | "figure" | "footer" | "form" | "h1"
            | "h2" | "h3" | "h4" | "h5" | "h6" | "header" | "hgroup" | "hr" | "legend" | "li"
            | "main" | "menu" | "ol" | "p" | "pre" | "section" | "summary" | "table" | "td" | "th"
            | "tr" | "ul"
    )
}
