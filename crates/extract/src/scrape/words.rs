//! The words of a page, for `--compare text`.
//!
//! Unlike the choice of main content, this guesses nothing and is to stay as it is: two releases
//! must make the same of one page, or an upgrade would look like a change to every site.

use ego_tree::NodeRef;
use ego_tree::iter::Edge;
use scraper::{Html, Node};

use super::selection::Selection;
use super::text::breaks_line;
use crate::html::text::Collapsed;
use crate::limits::MAX_SCRAPED_BYTES;

/// A line for each block, and for each row of a table. `None` if they are over the limit.
pub(crate) fn words(html: &Html, Selection { content, removed }: &Selection) -> Option<String> {
    let is_left_out = |node: NodeRef<Node>, in_section| {
        let name = node.value().as_element().map_or("", |element| element.name());
        matches!(name, "script" | "style" | "template")
            || removed.contains(&node.id())
            || (content.is_empty() && is_furniture(name, in_section))
    };
    let (mut text, mut line) = (String::new(), Collapsed::default());
    let (mut left_out, mut open_sections, mut open_content) = (None, 0_usize, 0_usize);
    for edge in html.tree.root().traverse() {
        let (Edge::Open(node) | Edge::Close(node)) = edge;
        let opens = matches!(edge, Edge::Open(_));
        match node.value() {
            _ if left_out.is_some() => left_out = left_out.filter(|&id| id != node.id()),
            _ if opens && is_left_out(node, open_sections > 0) => left_out = Some(node.id()),
            Node::Text(run) if opens && (content.is_empty() || open_content > 0) => line.push(run),
            Node::Element(element) => {
                let name = element.name();
                let count = |open: usize| if opens { open + 1 } else { open - 1 };
                if matches!(name, "article" | "main" | "section") {
                    open_sections = count(open_sections);
                }
                let is_content = content.contains(&node.id());
                if is_content {
                    open_content = count(open_content);
                }
                if matches!(name, "td" | "th") {
                    line.push(" ");
                } else if is_content || breaks_line(element) || matches!(name, "title" | "html") {
                    let line = std::mem::take(&mut line);
                    let is_between = !text.is_empty() && !line.as_str().is_empty();
                    text.extend(is_between.then_some('\n'));
                    text.push_str(line.as_str());
                }
            }
            _ => {}
        }
        if text.len() + line.as_str().len() > MAX_SCRAPED_BYTES {
            return None;
        }
    }
    Some(text)
}

/// A footer inside a section is that section's, and only the page's own is left out. What is
/// `hidden` counts, since tabs and streamed pages keep their content there.
fn is_furniture(name: &str, in_section: bool) -> bool {
    name == "nav" || (name == "footer" && !in_section)
}
