//! What `bench/train` needs, through the example `blocks`, to train and judge a model with the
//! very code that will use it.

use ego_tree::NodeId;
use scraper::Html;

use crate::content::features::Features;
pub use crate::content::model::Model;
use crate::content::page::Page;
use crate::content::{Content, choice, settle};
use crate::media_type::{MediaType, Syntax};
use crate::resolve::Base;
use crate::{Document, html, markdown};

/// The blocks of a page that a model is asked about.
#[derive(Default)]
pub struct Blocks {
    pub texts: Vec<String>,
    /// Those of each block in turn.
    pub features: Vec<f32>,
}

/// The blocks at the places in `cut` are first taken out of the page, to make a shorter one.
pub fn blocks(document: &Document, cut: &[usize]) -> Blocks {
    let (html, _) = parse(document);
    let mut html = settle(&html);
    if !cut.is_empty() {
        for node in text_nodes(&html, cut) {
            html.to_mut().tree.get_mut(node).expect("it is of this tree").detach();
        }
    }
    let (page, mut blocks) = (Page::of(&html), Blocks::default());
    if choice::can_score(&page) {
        let features = Features::of(&page);
        for (row, &index) in features.rows.iter().enumerate() {
            blocks.texts.push(page.outline.pieces(&page.outline.blocks[index]).collect());
            features.write(row, &mut blocks.features);
        }
    }
    blocks
}

/// What `--markdown` would give with another model.
pub fn markdown(document: &Document, model: &Model) -> String {
    let (html, base) = parse(document);
    markdown::convert(&Content::by_model(&settle(&html), model), &base).text
}

/// Of the blocks at these places, among the blocks that have text.
fn text_nodes(html: &Html, places: &[usize]) -> Vec<NodeId> {
    let outline = Page::of(html).outline;
    let blocks = Vec::from_iter(outline.blocks.iter().filter(|block| block.text.length > 0));
    let texts = places.iter().flat_map(|&place| &outline.texts[blocks[place].texts.clone()]);
    texts.map(|&(node, _)| node).collect()
}

fn parse(document: &Document) -> (Html, Base) {
    let charset = MediaType::parse(document.content_type).charset;
    let (_, source) = html::read(document, charset, Syntax::Html, html::Seek::NoLinks);
    (html::tree::build(&source).html, source.base)
}
