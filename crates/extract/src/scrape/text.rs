//! Walks an HTML tree and reads its text, and pays for each step.

use std::iter;

use ego_tree::NodeRef;
use ego_tree::iter::Edge;
use scraper::Node;
use scraper::node::Element;

use super::budget::Budget;
use crate::html::text::Collapsed;
use crate::limits::MAX_SCRAPED_BYTES;
use crate::locale::is_digit;

/// Walks what is inside `scope`, but for the nodes that `hides` and their content.
fn walk<'a>(
    scope: NodeRef<'a, Node>,
    hides: fn(&Node) -> bool,
    steps: &Budget,
) -> impl Iterator<Item = Edge<'a, Node>> {
    let mut hidden_depth = 0_usize;
    let edges = scope.children().flat_map(|child| child.traverse());
    edges.take_while(|_| steps.spend(1)).filter(move |edge| match edge {
        Edge::Open(node) if hidden_depth > 0 || hides(node.value()) => {
            hidden_depth += 1;
            false
        }
        Edge::Close(_) if hidden_depth > 0 => {
            hidden_depth -= 1;
            false
        }
        _ => true,
    })
}

/// The content of a `template` is a fragment of its own, and no part of the page.
pub(super) fn descendants<'a>(
    scope: NodeRef<'a, Node>,
    steps: &Budget,
) -> impl Iterator<Item = NodeRef<'a, Node>> {
    // Every selector comes this way, and going from node to node is quicker than by their edges.
    let after = move |node: &NodeRef<'a, Node>| {
        node.first_child().filter(|_| !node.value().is_fragment()).or_else(|| {
            let upwards = iter::successors(Some(*node), NodeRef::parent);
            upwards.take_while(|it| it.id() != scope.id()).find_map(|it| it.next_sibling())
        })
    };
    let nodes = iter::successors(scope.first_child(), after);
    nodes.take_while(|_| steps.spend(2)).filter(|node| !node.value().is_fragment())
}

/// The text as a reader sees it: without scripts and styles, and with a space between lines.
pub(super) fn visible(node: NodeRef<Node>, steps: &Budget) -> String {
    gather(node, "", steps)
}

/// As [`visible`], with a bar between the digits of two elements. Otherwise
/// `<del>100</del><ins>80</ins>` and `19<sup>99</sup>` would each read as one number.
pub(super) fn with_numbers_apart(node: NodeRef<Node>, steps: &Budget) -> String {
    gather(node, " | ", steps)
}

/// The text that is in no child element.
pub(super) fn own(node: NodeRef<Node>, steps: &Budget) -> String {
    if is_script(node) {
        return visible(node, steps);
    }
    let mut text = Collapsed::default();
    for child in node.children().take_while(|_| steps.spend(1)) {
        let run = child.value().as_text().filter(|run| steps.spend_on_reading(run));
        text.push(run.map_or(" ", |run| run));
    }
    text.as_str().to_owned()
}

fn gather(node: NodeRef<Node>, between_digits: &str, steps: &Budget) -> String {
    let is_code = |node: &Node| {
        node.as_element().is_some_and(|e| matches!(e.name(), "script" | "style" | "template"))
    };
    // The spaces in a script that is asked for, such as JSON-LD, are part of its data.
    if is_script(node)
        && let Some(only) = node.first_child().filter(|child| !child.has_siblings())
        && let Node::Text(code) = only.value()
        && steps.spend_on_reading(code)
    {
        return code.trim_ascii().to_owned();
    }
    let mut text = Collapsed::default();
    for edge in walk(node, is_code, steps) {
        let (Edge::Open(node) | Edge::Close(node)) = edge;
        match (node.value(), edge) {
            (Node::Text(run), Edge::Open(_)) if steps.spend_on_reading(run) => {
                if text.as_str().ends_with(is_digit) && run.trim_ascii().starts_with(is_digit) {
                    text.push(between_digits);
                }
                text.push(run);
            }
            (Node::Element(element), _) if breaks_line(element) => text.push(" "),
            _ => {}
        }
        // No field could hold it, so there is no point in letting it grow.
        if text.as_str().len() > MAX_SCRAPED_BYTES {
            steps.exhaust();
        }
    }
    text.as_str().to_owned()
}

pub(super) fn is_script(node: NodeRef<Node>) -> bool {
    node.value().as_element().is_some_and(|element| element.name() == "script")
}

#[rustfmt::skip]
pub(super) fn breaks_line(element: &Element) -> bool {
    matches!(
        element.name(),
        "address" | "article" | "aside" | "blockquote" | "br" | "caption" | "dd" | "details" | "div"
            | "dl" | "dt" | "figcaption" | "figure" | "footer" | "form" | "h1" | "h2" | "h3" | "h4"
            | "h5" | "h6" | "header" | "hr" | "li" | "main" | "nav" | "ol" | "option" | "p" | "pre"
            | "section" | "summary" | "table" | "td" | "th" | "tr" | "ul"
    )
}
