//! Headings, and the anchors that lead to them.

use ego_tree::NodeRef;
use scraper::{ElementRef, Node};

use super::{Context, Converter};
use crate::content::markup::is_heading;

/// How far an anchor is looked for: inside a heading, before it, and above it.
const NODES_INSIDE: usize = 16;
const NODES_BEFORE: usize = 6;
const LEVELS_ABOVE: usize = 5;

/// A heading whose end tag is missing holds these, and a reader sees them below it.
const BODY: [&str; 7] = ["blockquote", "dl", "ol", "p", "pre", "table", "ul"];

/// From 1 to 6, if the element is a heading by its name or its role.
pub(super) fn level(element: ElementRef) -> Option<usize> {
    if is_heading(element) {
        return element.value().name()[1..].parse().ok();
    }
    let stated = || element.attr("aria-level").and_then(|level| level.parse::<usize>().ok());
    (element.attr("role") == Some("heading")).then(|| stated().unwrap_or(2).clamp(1, 6))
}

impl Converter<'_> {
    pub(super) fn section_heading(&mut self, heading: ElementRef, level: usize, context: &Context) {
        if context.definition_level.is_none() {
            self.section_level = level;
        }
        self.heading(heading, level, context);
    }

    pub(super) fn heading(&mut self, heading: ElementRef, level: usize, context: &Context) {
        let is_body = |node: &NodeRef<Node>| {
            ElementRef::wrap(*node)
                .is_some_and(|e| is_heading(e) || BODY.contains(&e.value().name()))
        };
        let inside = Context { in_heading: true, ..context.clone() };
        let mut children = heading.children().peekable();
        self.out.start_gathering(0);
        while let Some(child) =
            children.next_if(|it| !is_body(it) || self.out.has_gathered_nothing())
        {
            self.node(child, &inside);
        }
        let text = self.out.end_gathering().join(" ");
        if !text.is_empty() {
            self.out.heading(level, text, anchor(heading));
        }
        children.for_each(|child| self.node(child, context));
    }
}

/// The id of the heading, of an anchor inside it, of the section that it starts, or of an empty
/// element just before it.
fn anchor(heading: ElementRef<'_>) -> Option<&str> {
    if let Some(own) = heading.descendants().take(NODES_INSIDE).find_map(id) {
        return Some(own);
    }
    let mut before = None;
    for node in std::iter::successors(Some(*heading), NodeRef::parent).take(LEVELS_ABOVE) {
        let blank = || node.prev_siblings().take(NODES_BEFORE).take_while(is_blank);
        before = before.or_else(|| blank().find_map(id));
        if blank().last().unwrap_or(node).prev_sibling().is_some() {
            break;
        }
        if let Some(section) = node.parent().and_then(id) {
            return Some(section);
        }
    }
    before
}

fn id<'a>(node: NodeRef<'a, Node>) -> Option<&'a str> {
    let element = node.value().as_element()?;
    let name = || element.attr("name").filter(|_| element.name() == "a");
    element.attr("id").or_else(name).filter(|id| !id.is_empty())
}

fn is_blank(node: &NodeRef<Node>) -> bool {
    let has_text =
        |node: NodeRef<Node>| node.value().as_text().is_some_and(|it| !it.trim().is_empty());
    node.descendants().enumerate().all(|(count, node)| count < NODES_INSIDE && !has_text(node))
}
