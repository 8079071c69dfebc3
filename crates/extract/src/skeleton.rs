//! A page's elements and text, with nothing that could run or load. Selectors are picked from it.

use scraper::Node;
use serde::Serialize;

use crate::html::{self, Seek};
use crate::media_type::{Format, MediaType};
use crate::page::Document;

const MAX_PARTS: usize = 20_000;
const MAX_DEPTH: usize = 100;
const MAX_TEXT_CHARS: usize = 1000;
/// What these hold is not read as the page's text.
const UNSHOWN: [&str; 8] =
    ["head", "script", "style", "template", "noscript", "svg", "iframe", "object"];

/// In document order. A part's parent is the last element before it of one less depth.
#[derive(Debug, Default, Serialize)]
pub struct Skeleton {
    parts: Vec<Part>,
    is_cut: bool,
}

#[derive(Debug, Serialize)]
#[serde(untagged)]
enum Part {
    Element { depth: usize, name: String, id: Option<String>, class: Option<String> },
    Text { depth: usize, text: String },
}

/// `None` if the document is not HTML.
pub fn skeleton(document: &Document) -> Option<Skeleton> {
    let media_type = MediaType::parse(document.content_type);
    let Format::Html(syntax) = media_type.format(document.body, false)? else { return None };
    let tree =
        html::tree::build(&html::read(document, media_type.charset, syntax, Seek::NoLinks).1);
    let mut skeleton = Skeleton { is_cut: tree.truncated, ..Skeleton::default() };
    let cut = |text: &str| text.chars().take(MAX_TEXT_CHARS).collect();
    let mut waiting = Vec::from_iter(tree.html.tree.root().children().rev().map(|it| (it, 0)));
    while let Some((node, depth)) = waiting.pop() {
        if skeleton.parts.len() == MAX_PARTS || depth > MAX_DEPTH {
            skeleton.is_cut = true;
            continue;
        }
        match node.value() {
            Node::Text(text) => skeleton.parts.push(Part::Text { depth, text: cut(text) }),
            Node::Element(element) if !UNSHOWN.contains(&element.name()) => {
                let [id, class] = ["id", "class"].map(|name| element.attr(name).map(cut));
                skeleton.parts.push(Part::Element { depth, name: cut(element.name()), id, class });
                waiting.extend(node.children().rev().map(|child| (child, depth + 1)));
            }
            _ => {}
        }
    }
    Some(skeleton)
}
