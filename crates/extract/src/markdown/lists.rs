//! Lists, and lists of definitions.

use ego_tree::NodeRef;
use scraper::{ElementRef, Node};

use super::content::is_heading;
use super::{Context, Converter};

impl Converter<'_> {
    pub(super) fn list(&mut self, list: ElementRef, context: &Context) {
        let start = list.attr("start").and_then(|start| start.parse::<u16>().ok()).unwrap_or(1);
        let mut number = u32::from(start);
        for child in list.children() {
            let item = ElementRef::wrap(child).filter(|child| child.value().name() == "li");
            if item.is_none_or(starts_with_heading) {
                self.node(child, context);
                continue;
            }
            self.out.end_block();
            if list.value().name() == "ol" {
                // Only a list that starts at 1 can interrupt a paragraph.
                let may_follow_text = number == 1 || number > start.into();
                self.out.blocks.open_item(format!("{number}. "), may_follow_text);
            } else {
                self.out.blocks.open_bullet();
            }
            self.node(child, context);
            self.out.close();
            number += 1;
        }
    }

    /// Markdown has no such list, so each term starts an item, which holds its definitions.
    pub(super) fn definitions(&mut self, list: ElementRef, context: &Context) {
        let is_named = |node: NodeRef<Node>, name| {
            node.value().as_element().is_some_and(|element| element.name() == name)
        };
        let mut is_open = false;
        for child in list.children() {
            // A `div` may group a term with its definitions.
            if is_named(child, "dt") || is_named(child, "div") {
                if std::mem::replace(&mut is_open, true) {
                    self.out.close();
                }
                self.out.blocks.open_bullet();
            }
            self.node(child, context);
        }
        if is_open {
            self.out.close();
        }
    }
}

/// Such an item is a part of the page, which a list only holds in place.
fn starts_with_heading(item: ElementRef) -> bool {
    let firsts = std::iter::successors(Some(item), |element| element.child_elements().next());
    firsts.take(4).any(is_heading)
}
