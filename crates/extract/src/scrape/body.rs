//! What a parsed body must answer for the selectors to be applied to it.

use serde_json::Value;

use super::budget::Budget;
use super::compile::Query;
use crate::links::Links;
use crate::page::LinkKind;

/// A parsed body. A query that is meant for the other kind of body matches nothing.
pub(super) trait Body {
    type Node: Copy;

    fn root(&self) -> Self::Node;

    /// The nodes that `query` selects inside `scope`, in document order.
    fn select(&self, query: &Query, scope: Self::Node) -> impl Iterator<Item = Self::Node>;

    /// What a field gets from a selected node, if it has anything and `output` has room for it.
    fn value(&self, query: &Query, node: Self::Node, output: &Budget) -> Option<Value>;

    /// Adds the links that a selected node stands for.
    fn add_links(&self, query: &Query, node: Self::Node, kind: LinkKind, links: &mut Links);
}
