//! Lists, and lists of definitions.

use ego_tree::NodeRef;
use scraper::{ElementRef, Node};

use super::{Context, Converter};
use crate::content::markup::{classes, has_class, is_heading};

/// The list whose items may come next.
///
/// An item stays open until the next one starts. A list that an editor put after an item, rather than
/// inside it, is then indented under it, as in a browser.
#[derive(Default)]
pub(super) struct List {
    /// The first item's number, and what each item adds to it. `None` for bullets.
    numbering: Option<(i64, i64)>,
    /// The number of each open item, outermost first. Only Quill's flat lists have several.
    open: Vec<i64>,
    /// That of the last outermost item.
    last: Option<i64>,
}

impl Converter<'_> {
    pub(super) fn list(&mut self, list: ElementRef, context: &Context) {
        let numbering = (list.value().name() == "ol").then(|| {
            let start = number(list, "start");
            match list.attr("reversed") {
                Some(_) => (start.unwrap_or(list.child_elements().count() as i64), -1),
                None => (start.unwrap_or(1), 1),
            }
        });
        self.within(Some(List { numbering, ..List::default() }), |this| {
            this.children(list, context)
        });
    }

    /// Writes a part of the page whose items belong to `list`, and to none around it.
    pub(super) fn within(&mut self, list: Option<List>, write: impl FnOnce(&mut Self)) {
        let outer = std::mem::replace(&mut self.list, list);
        write(self);
        for _ in std::mem::replace(&mut self.list, outer).into_iter().flat_map(|list| list.open) {
            self.out.close();
        }
    }

    pub(super) fn item(&mut self, item: ElementRef, context: &Context) {
        let Some(mut list) = self.list.take() else {
            return self.within(Some(List::default()), |this| this.item(item, context));
        };
        let indent = classes(item).find_map(|class| class.strip_prefix("ql-indent-")?.parse().ok());
        let depth = indent.unwrap_or(0).min(list.open.len());
        let previous = if depth == 0 { list.last } else { list.open.get(depth).copied() };
        list.open.drain(depth..).for_each(|_| self.out.close());
        if !starts_with_heading(item) {
            let (first, step) = list.numbering.filter(|_| depth == 0).unwrap_or((1, 1));
            let own =
                number(item, "value").or(previous.map(|number| number + step)).unwrap_or(first);
            if list.numbering.is_none() || item.attr("data-list") == Some("bullet") {
                self.out.blocks.open_bullet();
            } else {
                // Only a list that starts at 1 can interrupt a paragraph.
                self.out
                    .blocks
                    .open_item(format!("{}. ", own.max(0)), own == 1 || previous.is_some());
            }
            list.open.push(own);
            list.last = list.open.first().copied();
        }
        self.children(item, context);
        self.list = Some(list);
    }

    /// Markdown has no such list, so each term starts an item, which holds its definitions.
    pub(super) fn definitions(&mut self, list: ElementRef, context: &Context) {
        if list.child_elements().next().is_some_and(is_declaration) {
            return self.declarations(list, context);
        }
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

    /// Sphinx's functions, classes and options become headings, so that a chunker can split at them.
    fn declarations(&mut self, list: ElementRef, context: &Context) {
        let level = (context.definition_level.unwrap_or(self.section_level) + 1).min(6);
        self.children(list, &Context { definition_level: Some(level), ..context.clone() });
    }

    /// A further signature of the same name has no id, and stays under the first one's heading.
    pub(super) fn declaration(&mut self, term: ElementRef, level: usize, context: &Context) {
        let is_first = term.prev_siblings().all(|node| !node.value().is_element());
        match is_first || term.attr("id").is_some() {
            true => self.heading(term, level, &context.as_code()),
            false => self.children(term, &context.as_code()),
        }
    }
}

/// Before its version 4, Sphinx marked only the name inside the term.
pub(super) fn is_declaration(term: ElementRef) -> bool {
    let is_name = |part| has_class(part, &["descname"]);
    term.value().name() == "dt" && (has_class(term, &["sig"]) || term.child_elements().any(is_name))
}

fn number(element: ElementRef, attribute: &str) -> Option<i64> {
    element.attr(attribute)?.trim().parse::<u16>().ok().map(i64::from)
}

/// Such an item is a part of the page, which a list only holds in place.
fn starts_with_heading(item: ElementRef) -> bool {
    let firsts = std::iter::successors(Some(item), |element| element.child_elements().next());
    firsts.take(4).any(is_heading)
}
