//! Cuts what a reader sees of a page into blocks of text, in one pass over its tree.
//!
//! A *block* is the text between two block-level tags, such as a paragraph, a cell or a heading. A
//! *part* is an element with the blocks that it holds, which are always a contiguous range.

use std::ops::Range;

use ego_tree::NodeId;
use ego_tree::iter::Edge;
use foldhash::{HashMap, HashSet};
use scraper::{ElementRef, Node};

use super::hints::{Hint, Hints};
use super::markup::{self, Markup, Names, Survey, Visibility};
use super::text::{self, Measures};

/// The elements that matter to the choice, from the least like content to the most.
#[derive(Clone, Copy, PartialEq, Eq)]
#[rustfmt::skip]
pub enum Tag {
    Inline, Toggle, Form, Caption, Other, Main, Article, Table, Cell, HeaderCell, List, Item, Term,
    Heading, Quote, Paragraph, Code,
}

impl Tag {
    fn of(markup: &Markup) -> Self {
        match markup.name {
            _ if markup.is_main() => Self::Main,
            "article" => Self::Article,
            "blockquote" => Self::Quote,
            "button" if markup.is_toggle && !markup.is_in_text() => Self::Toggle,
            "dl" | "ol" | "ul" => Self::List,
            "dd" | "li" => Self::Item,
            "dt" | "summary" => Self::Term,
            "figcaption" => Self::Caption,
            "fieldset" | "form" => Self::Form,
            "h1" | "h2" | "h3" | "h4" | "h5" | "h6" => Self::Heading,
            "p" => Self::Paragraph,
            "pre" => Self::Code,
            "table" => Self::Table,
            "td" => Self::Cell,
            "th" => Self::HeaderCell,
            name if name == "body" || markup::is_block(name) => Self::Other,
            _ => Self::Inline,
        }
    }
}

/// What an element takes from those around it, and adds to.
#[derive(Clone, Copy, Default)]
pub struct Inherited {
    /// The nearest part that is not inline.
    pub container: usize,
    /// From 1 to 6 in a heading, and otherwise 0.
    pub heading: u8,
    /// A digest of the names and first classes of the nearest few elements. The items of a list and
    /// the paragraphs of an article each share one.
    pub path: u64,
    pub link: Option<Link>,
    pub is_folded: bool,
    /// It is in a header, a footer or a menu that looks like the site's own.
    pub is_surround: bool,
    pub in_noscript: bool,
    in_section: bool,
    in_code: bool,
    is_strong: bool,
    is_italic: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Link {
    SamePage,
    OtherPage,
}

/// What a part holds besides text.
#[derive(Clone, Copy, Default)]
pub struct Holdings {
    pub images: u32,
    pub controls: u32,
    pub headings: u32,
    pub tables: u32,
    pub header_cells: u32,
    /// Such as `div`, which lay things out.
    pub boxes: u32,
}

impl Holdings {
    fn add(&mut self, other: Self) {
        self.images += other.images;
        self.controls += other.controls;
        self.headings += other.headings;
        self.tables += other.tables;
        self.header_cells += other.header_cells;
        self.boxes += other.boxes;
    }
}

pub struct Part<'a> {
    pub element: ElementRef<'a>,
    /// It comes before its children. The first part is its own parent.
    pub parent: usize,
    pub blocks: Range<usize>,
    pub tag: Tag,
    pub hints: Hints,
    /// A digest of its name and first class.
    pub shape: u64,
    pub inherited: Inherited,
    pub holdings: Holdings,
}

#[derive(Default)]
pub struct Block {
    /// The innermost part that holds all of it.
    pub part: usize,
    /// Its text nodes, among [`Outline::texts`].
    pub texts: Range<usize>,
    /// Its length is zero if it has only images or a rule.
    pub text: Measures,
    pub links: u32,
    pub lines: u32,
    pub has_formula: bool,
    /// How much of its length is in links, and so on.
    pub linked: u32,
    pub linked_to_same_page: u32,
    pub strong: u32,
    pub italic: u32,
    pub code: u32,
    /// Of the inline elements around any of its text.
    pub hints: Hints,
}

#[derive(Default)]
pub struct Outline<'a> {
    pub parts: Vec<Part<'a>>,
    pub blocks: Vec<Block>,
    pub texts: Vec<(NodeId, &'a str)>,
    /// The elements that were passed over, with all that is in them.
    pub skipped: Vec<(ElementRef<'a>, Visibility)>,
}

impl<'a> Outline<'a> {
    /// Of what is in `roots`. Those are read whatever they say, and so is what `reveals` picks.
    pub fn of(
        roots: &[ElementRef<'a>],
        survey: &Survey,
        reveals: impl Fn(ElementRef, Visibility) -> bool,
    ) -> Self {
        let mut walk = Walk {
            outline: Self::default(),
            controlled: &survey.controlled,
            names: HashMap::default(),
            open: Vec::new(),
            block: None,
            lowest: 0,
        };
        for root in roots {
            let mut skipping = None;
            for edge in root.traverse() {
                match (edge, skipping) {
                    (Edge::Close(node), Some(skipped)) if node == skipped => skipping = None,
                    (_, Some(_)) => {}
                    (Edge::Open(node), None) => {
                        if let Node::Text(text) = node.value() {
                            walk.text(node.id(), text);
                        } else if let Some(element) = ElementRef::wrap(node) {
                            let is_forced = |why| element == *root || reveals(element, why);
                            skipping = (!walk.open(element, is_forced)).then_some(node);
                        }
                    }
                    (Edge::Close(node), None) if node.value().is_element() => walk.close(),
                    (Edge::Close(_), None) => {}
                }
            }
        }
        walk.outline
    }

    pub fn container(&self, block: &Block) -> &Part<'a> {
        &self.parts[self.parts[block.part].inherited.container]
    }

    pub fn inherited(&self, block: &Block) -> &Inherited {
        &self.parts[block.part].inherited
    }

    pub fn pieces(&self, block: &Block) -> impl Iterator<Item = &'a str> {
        self.texts[block.texts.clone()].iter().map(|&(_, text)| text)
    }

    pub fn sums(&self, value: impl Fn(&Block) -> u32) -> Sums {
        self.blocks.iter().map(|block| value(block) as f32).collect()
    }
}

/// A value of each block, summed over any range of blocks in constant time.
pub struct Sums(Vec<f64>);

impl Sums {
    pub fn over(&self, blocks: &Range<usize>) -> f32 {
        (self.0[blocks.end] - self.0[blocks.start]) as f32
    }

    pub fn before(&self, block: usize) -> f32 {
        self.0[block] as f32
    }

    pub fn total(&self) -> f32 {
        self.before(self.0.len() - 1)
    }
}

impl FromIterator<f32> for Sums {
    fn from_iter<I: IntoIterator<Item = f32>>(values: I) -> Self {
        let running = values.into_iter().scan(0.0, |sum, value| {
            *sum += f64::from(value);
            Some(*sum)
        });
        Self(std::iter::once(0.0).chain(running).collect())
    }
}

struct Walk<'a, 's> {
    outline: Outline<'a>,
    controlled: &'s HashSet<&'s str>,
    names: HashMap<&'a str, Names>,
    /// The parts that have not been closed yet.
    open: Vec<usize>,
    /// While the last block can grow, the place of its part in `open`.
    block: Option<usize>,
    /// The fewest parts that have been open since the last block last grew.
    lowest: usize,
}

impl<'a> Walk<'a, '_> {
    /// Returns whether what it holds is to be read.
    fn open(&mut self, element: ElementRef<'a>, is_forced: impl Fn(Visibility) -> bool) -> bool {
        let markup =
            Markup::of(element, |name| *self.names.entry(name).or_insert_with(|| Names::of(name)));
        let parts = &mut self.outline.parts;
        let (index, parent) = (parts.len(), self.open.last().copied().unwrap_or(0));
        let around = self.open.last().map(|&part| parts[part].inherited).unwrap_or_default();
        if matches!(markup.name, "button" | "input" | "select" | "textarea") && index > 0 {
            parts[parent].holdings.controls += 1;
        }
        let visibility = markup.visibility(self.controlled, around.in_section);
        if !matches!(visibility, Visibility::Shown | Visibility::Folded) && !is_forced(visibility) {
            self.outline.skipped.push((element, visibility));
            return false;
        }

        // All that is in a code block is one block with it.
        let is_in_code = self.open.last().is_some() && parts[around.container].tag == Tag::Code;
        let tag = if is_in_code { Tag::Inline } else { Tag::of(&markup) };
        let shape = shape(&markup);
        let mut inherited = around.inside(&markup, tag);
        inherited.is_folded |= visibility == Visibility::Folded;
        if tag != Tag::Inline || self.open.is_empty() {
            let nearest = self.open.iter().rev().take(3).map(|&part| parts[part].shape);
            (inherited.container, inherited.path) = (index, nearest.fold(shape, text::mix));
            self.block = None;
        }
        let holdings = Holdings {
            images: u32::from(markup.name == "img"),
            controls: 0,
            headings: u32::from(tag == Tag::Heading),
            tables: u32::from(tag == Tag::Table),
            header_cells: u32::from(tag == Tag::HeaderCell),
            boxes: u32::from(matches!(tag, Tag::Other | Tag::Article | Tag::Form)),
        };
        let hints = markup.hints | hints_of_name(markup.name);
        let blocks = self.outline.blocks.len()..self.outline.blocks.len();
        parts.push(Part { element, parent, blocks, tag, hints, shape, inherited, holdings });
        self.open.push(index);

        match markup.name {
            "img" | "hr" => _ = self.grow(),
            _ if markup::mathml_name(element) == "math" => self.grow().has_formula = true,
            "br" if self.block.is_some() => self.grow().lines += 1,
            _ => {}
        }
        true
    }

    fn close(&mut self) {
        let Some(index) = self.open.pop() else { return };
        self.lowest = self.lowest.min(self.open.len());
        let Outline { parts, blocks, .. } = &mut self.outline;
        let Part { parent, tag, holdings, hints, blocks: held, element, .. } = &parts[index];
        let (parent, holdings, held) = (*parent, *holdings, held.clone());
        if *tag != Tag::Inline || self.open.is_empty() {
            self.block = None;
        } else if !held.is_empty() {
            let block = &mut blocks[held.end - 1];
            block.hints = block.hints | *hints;
            block.links += u32::from(element.value().name() == "a");
        }
        if !self.open.is_empty() {
            parts[parent].holdings.add(holdings);
            include(&mut parts[parent].blocks, held);
        }
    }

    fn text(&mut self, node: NodeId, text: &'a str) {
        if self.block.is_none() && text.trim().is_empty() {
            return;
        }
        self.outline.texts.push((node, text));
        let end = self.outline.texts.len();
        if text.trim_ascii().is_empty() {
            return;
        }
        let inherited = self.outline.parts[self.open[self.open.len() - 1]].inherited;
        let block = self.grow();
        block.texts = if block.texts.is_empty() { end - 1..end } else { block.texts.start..end };
        let length = block.text.add(text);
        let when = |is_so: bool| if is_so { length } else { 0 };
        block.linked += when(inherited.link.is_some());
        block.linked_to_same_page += when(inherited.link == Some(Link::SamePage));
        block.strong += when(inherited.is_strong);
        block.italic += when(inherited.is_italic);
        block.code += when(inherited.in_code);
    }

    /// The block that what comes next belongs to.
    fn grow(&mut self) -> &mut Block {
        let Outline { parts, blocks, .. } = &mut self.outline;
        let top = self.open.len() - 1;
        let place = self.block.map_or(top, |place| place.min(self.lowest - 1));
        if self.block.replace(place).is_none() {
            blocks.push(Block::default());
        }
        self.lowest = self.open.len();
        let last = blocks.len() - 1;
        include(&mut parts[self.open[top]].blocks, last..last + 1);
        blocks[last].part = self.open[place];
        &mut blocks[last]
    }
}

impl Inherited {
    fn inside(mut self, markup: &Markup, tag: Tag) -> Self {
        self.is_surround |= !self.in_section && markup.is_surround();
        if markup.is_main() {
            self.is_surround = false;
        }
        self.in_section |= markup.is_section();
        match markup.name {
            "a" => {
                let kind = |to: &str| match to.starts_with('#') {
                    true => Link::SamePage,
                    false => Link::OtherPage,
                };
                self.link = markup.href.map(kind).or(self.link);
            }
            "b" | "strong" => self.is_strong = true,
            "em" | "i" | "small" => self.is_italic = true,
            "code" | "pre" | "tt" => self.in_code = true,
            "noscript" => self.in_noscript = true,
            name if tag == Tag::Heading => self.heading = name.as_bytes()[1] - b'0',
            _ => {}
        }
        self
    }
}

/// Makes `range` reach to the end of `later`.
fn include(range: &mut Range<usize>, later: Range<usize>) {
    if !later.is_empty() {
        *range = if Range::is_empty(range) { later } else { range.start..later.end };
    }
}

/// Digits are left out, since they number the items of one list.
fn shape(markup: &Markup) -> u64 {
    let class = markup::names(markup.class).next().unwrap_or_default();
    let letters = markup.name.bytes().chain(class.bytes().filter(|byte| !byte.is_ascii_digit()));
    letters.map(u64::from).fold(0, text::mix)
}

fn hints_of_name(name: &str) -> Hints {
    Hints::from(match name {
        "address" | "time" => Hint::Byline,
        "aside" => Hint::Sidebar,
        "details" => Hint::Fold,
        "figure" => Hint::Caption,
        "footer" => Hint::Footer,
        "form" | "label" => Hint::Form,
        "header" => Hint::Header,
        "section" => Hint::Section,
        _ => return Hints::default(),
    })
}
