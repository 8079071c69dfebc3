//! XPath's four types, and the conversions between them (sections 4.2 to 4.4).

use std::borrow::Cow;

use super::tree::Node;
use crate::scrape::budget::Budget;

pub(super) enum Value<'a> {
    /// In document order.
    Nodes(Vec<Node<'a>>),
    Boolean(bool),
    Number(f64),
    Text(Cow<'a, str>),
}

impl<'a> Value<'a> {
    pub fn boolean(&self) -> bool {
        match self {
            Value::Nodes(nodes) => !nodes.is_empty(),
            Value::Boolean(truth) => *truth,
            Value::Number(number) => *number != 0.0 && !number.is_nan(),
            Value::Text(text) => !text.is_empty(),
        }
    }

    pub fn number(&self, steps: &Budget) -> f64 {
        match self {
            Value::Nodes(nodes) => nodes.first().map_or(f64::NAN, |node| number(&node.text(steps))),
            Value::Boolean(truth) => f64::from(*truth),
            Value::Number(number) => *number,
            Value::Text(text) if steps.spend_on_reading(text) => number(text),
            Value::Text(_) => f64::NAN,
        }
    }

    pub fn into_text(self, steps: &Budget) -> Cow<'a, str> {
        match self {
            Value::Nodes(nodes) => nodes.first().map(|node| node.text(steps)).unwrap_or_default(),
            Value::Boolean(truth) => truth.to_string().into(),
            // Adding zero drops the sign of minus zero.
            Value::Number(number) => (number + 0.0).to_string().replace("inf", "Infinity").into(),
            Value::Text(text) => text,
        }
    }

    /// Checking has shown that it is nodes.
    pub fn into_nodes(self) -> Vec<Node<'a>> {
        if let Value::Nodes(nodes) = self { nodes } else { Vec::new() }
    }
}

pub(super) fn number(text: &str) -> f64 {
    let text = text.trim_ascii();
    let is_plain = text.bytes().all(|byte| byte.is_ascii_digit() || matches!(byte, b'-' | b'.'));
    text.parse().ok().filter(|_| is_plain).unwrap_or(f64::NAN)
}
