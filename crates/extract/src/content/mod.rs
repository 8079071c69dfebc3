//! Tells a page's content from what surrounds it.
//!
//! 1. [`streaming`] puts the parts of a streamed page in their places.
//! 2. [`outline`] cuts the page into blocks of text, without what its [`markup`] says is not shown.
//! 3. [`model`] gives each block its chance of being content, from its [`features`].
//! 4. [`choice`] keeps the likely blocks, with whole tables and lists, and their headings.
//!
//! Each step takes time in proportion to the page.

pub mod choice;
pub mod features;
mod hints;
pub mod markup;
pub mod model;
mod outline;
pub mod page;
mod streaming;
mod text;

use ego_tree::{NodeId, NodeRef};
use foldhash::HashSet;
use scraper::{ElementRef, Html, Node};

use self::markup::Survey;
use self::model::{MODEL, Model};
use self::outline::{Outline, Sums};
use self::page::Page;
pub use self::streaming::settle;

/// The parts of a page that are its content.
pub struct Content<'a> {
    /// In the page's order. None is inside another.
    pub roots: Vec<ElementRef<'a>>,
    left_out: HashSet<NodeId>,
}

impl<'a> Content<'a> {
    /// What is in the elements that the user has `named` or, if there are none, what the model
    /// finds. The model sees the whole page, whatever is then `removed` from its choice.
    pub fn of(html: &'a Html, named: &HashSet<NodeId>, removed: &HashSet<NodeId>) -> Self {
        let mut content = match named.is_empty() {
            true => Self::by_model(html, &MODEL),
            false => Self::named(outermost(html, named, removed)),
        };
        content.left_out.extend(removed);
        content
    }

    pub fn by_model(html: &'a Html, model: &Model) -> Self {
        let page = Page::of(html);
        Self::keeping(vec![html.root_element()], &page.outline, &choice::choose(&page, model))
    }

    /// All that is shown in these elements, even if they are hidden themselves.
    pub fn named(roots: Vec<ElementRef<'a>>) -> Self {
        let outline = Outline::of(&roots, &Survey::of(&roots), |_, _| false);
        Self::keeping(roots, &outline, &vec![true; outline.blocks.len()])
    }

    fn keeping(roots: Vec<ElementRef<'a>>, outline: &Outline, kept: &[bool]) -> Self {
        let counts: Sums = kept.iter().map(|&is_kept| f32::from(is_kept)).collect();
        let parts = outline.parts.iter();
        let parts =
            parts.filter(|part| !part.blocks.is_empty() && counts.over(&part.blocks) == 0.0);
        let blocks = outline.blocks.iter().zip(kept).filter(|(_, is_kept)| !**is_kept);
        let texts = blocks.flat_map(|(block, _)| &outline.texts[block.texts.clone()]);
        let left_out = (outline.skipped.iter().map(|(element, _)| element.id()))
            .chain(parts.map(|part| part.element.id()))
            .chain(texts.map(|&(node, _)| node));
        Self { roots, left_out: left_out.collect() }
    }

    /// Whether a node under a root is no part of the content, with all that is in it.
    pub fn leaves_out(&self, node: NodeRef<Node>) -> bool {
        self.left_out.contains(&node.id())
    }
}

/// Those of the `named` elements that are not inside another, nor in one that is `removed`.
fn outermost<'a>(
    html: &'a Html,
    named: &HashSet<NodeId>,
    removed: &HashSet<NodeId>,
) -> Vec<ElementRef<'a>> {
    let (mut found, mut waiting) = (Vec::new(), vec![html.tree.root()]);
    while let Some(node) = waiting.pop() {
        if named.contains(&node.id()) {
            found.extend(ElementRef::wrap(node));
        } else if !removed.contains(&node.id()) {
            waiting.extend(node.children().rev());
        }
    }
    found
}
