//! XPath 1.0 on an HTML tree, with Scrapy's `has-class()` and `re:test()`.
//!
//! The parser is `xpath-eval`'s. Its evaluator is not used, since its cost cannot be bounded from
//! outside: it compares two node sets in quadratic time without asking the tree, and lists all
//! siblings to find the next one.

mod check;
mod evaluate;
mod functions;
mod tree;
mod value;

use ego_tree::NodeRef;
use serde_json::Number;
use xpath_eval::Expr;

use self::check::{Checked, Type};
use self::evaluate::{Context, Evaluator};
pub(super) use self::tree::DocumentOrder;
use self::tree::Node;
use self::value::Value;
use super::budget::Budget;
use super::problem::Problem;

#[derive(Debug)]
pub(super) struct XPath {
    expression: Expr,
    checked: Checked,
    /// As opposed to attributes, text or a computed value.
    pub selects_elements: bool,
}

pub(super) enum Answer<'a> {
    /// In document order. An attribute is its element and its name.
    Nodes(Vec<(NodeRef<'a, scraper::Node>, Option<&'a str>)>),
    /// Null for an empty string and for what is not a number, which is how XPath finds nothing.
    Value(serde_json::Value),
}

impl XPath {
    pub fn parse(text: &str) -> Result<XPath, Problem> {
        let expression =
            xpath_eval::parse(text.trim()).map_err(|error| Problem::XPath(error.message))?;
        let mut checked = Checked::default();
        let selects_elements = checked.expression(&expression, 0)? == Type::Elements;
        Ok(XPath { expression, checked, selects_elements })
    }

    /// The answer is void if `steps` runs out.
    pub fn evaluate<'a>(
        &'a self,
        scope: NodeRef<'a, scraper::Node>,
        order: &'a DocumentOrder,
        steps: &'a Budget,
    ) -> Answer<'a> {
        let evaluator = Evaluator { checked: &self.checked, order, steps };
        let context = Context { node: Node::from(scope), position: 1, size: 1 };
        Answer::Value(match evaluator.evaluate(&self.expression, context) {
            Value::Nodes(nodes) => {
                return Answer::Nodes(nodes.into_iter().map(Node::parts).collect());
            }
            Value::Boolean(truth) => truth.into(),
            Value::Number(whole) if whole == (whole as i64) as f64 => (whole as i64).into(),
            Value::Number(number) => Number::from_f64(number).into(),
            Value::Text(text) => Some(text).filter(|text| !text.is_empty()).into(),
        })
    }
}
