//! The functions of XPath 1.0 (section 4), and the two that Scrapy's users also expect.

use std::borrow::Cow;

use foldhash::HashSet;
use xpath_eval::{Axis, Expr, FunctionCall};

use super::check::{Checked, pattern};
use super::tree::Node;
use super::value::{self, Value};
use crate::limits::MAX_VALUE_BYTES;
use crate::scrape::budget::Budget;

/// A call whose name and arguments have been checked.
pub(super) struct Call<'a, 'e> {
    pub call: &'a FunctionCall,
    pub node: Node<'a>,
    pub position: usize,
    pub size: usize,
    pub evaluate: &'e dyn Fn(&'a Expr) -> Value<'a>,
    pub checked: &'a Checked,
    pub steps: &'a Budget,
}

impl<'a> Call<'a, '_> {
    pub fn run(&self) -> Value<'a> {
        let text = |text: &str| Value::Text(text.to_owned().into());
        let count = |count: usize| Value::Number(count as f64);
        let name = || self.nodes(0).first().and_then(|node| node.name());
        match self.call.name.local.as_str() {
            "last" => count(self.size),
            "position" => count(self.position),
            "count" => count(self.nodes(0).len()),
            "id" => Value::Nodes(self.by_id()),
            "name" | "local-name" => text(name().map_or("", |name| &name.local)),
            "namespace-uri" => text(""),

            "string" => Value::Text(self.text(0)),
            "concat" => Value::Text(self.concat().into()),
            "starts-with" => Value::Boolean(self.text(0).starts_with(&*self.text(1))),
            "contains" => Value::Boolean(self.text(0).contains(&*self.text(1))),
            "substring-before" => {
                text(self.text(0).split_once(&*self.text(1)).map_or("", |it| it.0))
            }
            "substring-after" => {
                text(self.text(0).split_once(&*self.text(1)).map_or("", |it| it.1))
            }
            "substring" => Value::Text(self.substring().into()),
            "string-length" => count(self.text(0).chars().count()),
            "normalize-space" => {
                text(&Vec::from_iter(self.text(0).split_ascii_whitespace()).join(" "))
            }
            "translate" => Value::Text(self.translate().into()),

            "boolean" => Value::Boolean(self.argument(0).boolean()),
            "not" => Value::Boolean(!self.argument(0).boolean()),
            "true" => Value::Boolean(true),
            "false" => Value::Boolean(false),
            "lang" => Value::Boolean(self.is_in_language()),

            "number" => Value::Number(self.number(0)),
            "sum" => {
                let numbers =
                    self.nodes(0).into_iter().map(|it| value::number(&it.text(self.steps)));
                Value::Number(numbers.sum())
            }
            "floor" => Value::Number(self.number(0).floor()),
            "ceiling" => Value::Number(self.number(0).ceil()),
            "round" => Value::Number(round(self.number(0))),

            "has-class" => Value::Boolean((0..self.call.args.len()).all(|it| self.has_class(it))),
            "test" => Value::Boolean(self.matches_pattern()),
            other => unreachable!("checking refuses {other}()"),
        }
    }

    /// One that is left out is the context's node.
    fn argument(&self, index: usize) -> Value<'a> {
        self.call.args.get(index).map_or_else(|| Value::Nodes(vec![self.node]), self.evaluate)
    }

    fn nodes(&self, index: usize) -> Vec<Node<'a>> {
        self.argument(index).into_nodes()
    }

    fn number(&self, index: usize) -> f64 {
        self.argument(index).number(self.steps)
    }

    fn text(&self, index: usize) -> Cow<'a, str> {
        let text = self.argument(index).into_text(self.steps);
        if self.steps.spend_on_reading(&text) { text } else { "".into() }
    }

    fn by_id(&self) -> Vec<Node<'a>> {
        let mut wanted = HashSet::default();
        let mut add = |text: &str| {
            let ids = text.split_ascii_whitespace().take_while(|_| self.steps.spend(64));
            wanted.extend(ids.map(str::to_owned));
        };
        match self.argument(0) {
            Value::Nodes(nodes) => nodes.iter().for_each(|node| add(&node.text(self.steps))),
            other => add(&other.into_text(self.steps)),
        }
        let all = self.node.root().along(Axis::Descendant, self.steps);
        all.filter(|node| node.attribute("id", self.steps).is_some_and(|id| wanted.remove(id)))
            .collect()
    }

    fn concat(&self) -> String {
        let mut joined = String::new();
        for index in 0..self.call.args.len() {
            joined += &self.text(index);
            if joined.len() > MAX_VALUE_BYTES {
                self.steps.exhaust();
            }
        }
        joined
    }

    fn substring(&self) -> String {
        let start = round(self.number(1));
        let end =
            if self.call.args.len() > 2 { start + round(self.number(2)) } else { f64::INFINITY };
        let text = self.text(0);
        let is_inside = |position: &usize| (start..end).contains(&(*position as f64));
        (1..).zip(text.chars()).filter(|(position, _)| is_inside(position)).map(|it| it.1).collect()
    }

    fn translate(&self) -> String {
        let (text, from, to) = (self.text(0), self.text(1), self.text(2));
        let replace = |old| match from.chars().position(|listed| listed == old) {
            Some(index) => to.chars().nth(index),
            None => Some(old),
        };
        text.chars()
            .take_while(|_| self.steps.spend_on_reading(&from))
            .filter_map(replace)
            .collect()
    }

    fn is_in_language(&self) -> bool {
        let mut around = self.node.along(Axis::AncestorOrSelf, self.steps);
        let Some(tag) = around.find_map(|node| node.attribute("lang", self.steps)) else {
            return false;
        };
        let wanted = self.text(0);
        tag.split_at_checked(wanted.len()).is_some_and(|(start, rest)| {
            start.eq_ignore_ascii_case(&wanted) && (rest.is_empty() || rest.starts_with('-'))
        })
    }

    fn has_class(&self, index: usize) -> bool {
        let (classes, wanted) = (self.node.attribute("class", self.steps), self.text(index));
        classes.unwrap_or_default().split_ascii_whitespace().any(|class| class == wanted)
    }

    fn matches_pattern(&self) -> bool {
        let pattern = pattern(self.call).and_then(|pattern| self.checked.patterns.get(&pattern));
        let text = self.text(0);
        self.steps.spend(text.len()) && pattern.is_some_and(|pattern| pattern.is_match(&text))
    }
}

/// Halves go up, also below zero.
fn round(number: f64) -> f64 {
    (number + 0.5).floor()
}
