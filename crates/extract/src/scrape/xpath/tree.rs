//! An HTML tree as XPath sees it. As in lxml, no element is in a namespace.

use std::borrow::Cow;
use std::cell::OnceCell;
use std::iter::{empty, once};

use ego_tree::{NodeId, NodeRef};
use foldhash::HashMap;
use html5ever::QualName;
use xpath_eval::{Axis, NodeTest, QName};

use crate::scrape::budget::Budget;
use crate::scrape::text::descendants;

/// Hashing a node, or giving it its place in a list, takes about so long.
pub(super) const STEPS_PER_LOOKUP: usize = 4;

#[derive(Clone, Copy)]
pub(super) struct Node<'a> {
    /// The node itself, or the element of an attribute.
    owner: NodeRef<'a, scraper::Node>,
    /// Its place among the element's attributes.
    attribute: Option<usize>,
}

pub(super) type Nodes<'a> = Box<dyn Iterator<Item = Node<'a>> + 'a>;

impl<'a> From<NodeRef<'a, scraper::Node>> for Node<'a> {
    fn from(owner: NodeRef<'a, scraper::Node>) -> Self {
        Node { owner, attribute: None }
    }
}

impl<'a> Node<'a> {
    pub fn id(self) -> (NodeId, Option<usize>) {
        (self.owner.id(), self.attribute)
    }

    pub fn root(self) -> Self {
        self.owner.tree().root().into()
    }

    pub fn parts(self) -> (NodeRef<'a, scraper::Node>, Option<&'a str>) {
        (self.owner, self.attribute.and(self.name()).map(|name| &*name.local))
    }

    pub fn name(self) -> Option<&'a QualName> {
        let element = self.owner.value().as_element()?;
        Some(self.attribute.map_or(&element.name, |index| &element.attrs[index].0))
    }

    /// One of an element's attributes.
    pub fn attribute(self, name: &str, steps: &Budget) -> Option<&'a str> {
        let element = self.owner.value().as_element().filter(|_| self.attribute.is_none())?;
        let (_, value) = element.attrs().take_while(|_| steps.spend(1)).find(|it| it.0 == name)?;
        steps.spend_on_reading(value).then_some(value)
    }

    /// The string-value: all the text inside it, as it was written.
    pub fn text(self, steps: &Budget) -> Cow<'a, str> {
        let paid =
            |text: &'a str| if steps.spend(1) && steps.spend_on_reading(text) { text } else { "" };
        match (self.owner.value(), self.attribute) {
            (scraper::Node::Element(it), Some(index)) => paid(&it.attrs[index].1).into(),
            (scraper::Node::Text(text), _) => paid(text).into(),
            _ => {
                let runs = descendants(self.owner, steps).filter_map(|it| it.value().as_text());
                runs.map(|run| paid(run)).collect::<String>().into()
            }
        }
    }

    /// The nodes on an axis, nearest first.
    pub fn along(self, axis: Axis, steps: &'a Budget) -> Nodes<'a> {
        let (owner, is_attribute) = (self.owner, self.attribute.is_some());
        let subtree = move |top| once(top).chain(descendants(top, steps));
        let upward = once(owner).chain(owner.ancestors()).take_while(move |_| steps.spend(1));
        let ancestors = upward.clone().skip(usize::from(!is_attribute));
        let others = match axis {
            Axis::Attribute if !is_attribute => {
                let count = owner.value().as_element().map_or(0, |element| element.attrs.len());
                return Box::new((0..count).map(move |it| Node { owner, attribute: Some(it) }));
            }
            Axis::Parent => visible(ancestors.take(1)),
            Axis::Ancestor | Axis::AncestorOrSelf => visible(ancestors),
            Axis::Following => {
                let inside = is_attribute.then(|| descendants(owner, steps)).into_iter().flatten();
                visible(inside.chain(upward.flat_map(|it| it.next_siblings()).flat_map(subtree)))
            }
            Axis::Preceding => {
                let backwards = move |top| Vec::from_iter(subtree(top)).into_iter().rev();
                visible(upward.flat_map(|it| it.prev_siblings()).flat_map(backwards))
            }
            _ if is_attribute => Box::new(empty()),
            Axis::Child => visible(owner.children()),
            Axis::Descendant | Axis::DescendantOrSelf => visible(descendants(owner, steps)),
            Axis::FollowingSibling => visible(owner.next_siblings()),
            Axis::PrecedingSibling => visible(owner.prev_siblings()),
            Axis::Attribute | Axis::Namespace | Axis::SelfAxis => Box::new(empty()),
        };
        match axis {
            Axis::SelfAxis | Axis::AncestorOrSelf | Axis::DescendantOrSelf => {
                Box::new(once(self).chain(others))
            }
            _ => others,
        }
    }

    /// Names match in any case. A prefix is part of the name, as in `@xml:lang` or `fb:like`.
    pub fn passes(self, test: &NodeTest, axis: Axis) -> bool {
        let name = self.name().filter(|_| self.attribute.is_some() == (axis == Axis::Attribute));
        match test {
            NodeTest::Node => true,
            NodeTest::Text => self.owner.value().is_text(),
            NodeTest::AnyName => name.is_some(),
            NodeTest::QName(QName { prefix, local }) => name.is_some_and(|name| {
                let (own_prefix, own) = match name.local.split_once(':') {
                    Some((prefix, local)) => (prefix, local),
                    None => (name.prefix.as_deref().unwrap_or_default(), &*name.local),
                };
                own.eq_ignore_ascii_case(local)
                    && own_prefix.eq_ignore_ascii_case(prefix.as_deref().unwrap_or_default())
            }),
            _ => false,
        }
    }
}

/// Without the doctype, and the content of templates.
fn visible<'a>(nodes: impl Iterator<Item = NodeRef<'a, scraper::Node>> + 'a) -> Nodes<'a> {
    let nodes = nodes.filter(|node| !node.value().is_doctype() && !node.value().is_fragment());
    Box::new(nodes.map(Node::from))
}

/// Each node's place in its page, found when first needed. The parser moves nodes, so their ids do
/// not tell.
#[derive(Default)]
pub(crate) struct DocumentOrder(OnceCell<HashMap<NodeId, usize>>);

impl DocumentOrder {
    /// Also drops repeats.
    pub(super) fn sort(&self, nodes: &mut Vec<Node>, steps: &Budget) {
        let [first, _, ..] = nodes[..] else { return };
        let all = || first.root().owner.descendants().map(|node| node.id()).zip(0..).collect();
        let places = self.0.get_or_init(all);
        if steps.spend(nodes.len() * 2 * STEPS_PER_LOOKUP) {
            nodes.sort_by_cached_key(|node| (places[&node.owner.id()], node.attribute));
            nodes.dedup_by_key(|node| node.id());
        }
    }
}
