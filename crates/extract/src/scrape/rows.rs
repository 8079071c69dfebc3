//! Fills in the fields of a page or of its items, within the limit on output.

use std::ops::ControlFlow::{Break, Continue};

use honeybee_core::record::Scraped;
use honeybee_core::row::DETAIL_URL;
use honeybee_core::unreadable::Unreadable;
use serde_json::{Map, Value};

use super::apply::{Match, Unread};
use super::body::Body;
use super::budget::{Budget, COLLECTION_OVERHEAD};
use super::compile::Field;
use super::query::Query;
use super::text;
use crate::limits::MAX_SCRAPED_BYTES;

pub(super) type Row = Map<String, Value>;

pub(super) struct Rows<'a> {
    body: &'a Body<'a>,
    output: Budget,
    unreadable: Unreadable,
}

impl<'a> Rows<'a> {
    pub fn new(body: &'a Body<'a>) -> Self {
        Rows { body, output: Budget::new(MAX_SCRAPED_BYTES), unreadable: Unreadable::default() }
    }

    /// A row for each match of `each`, with the link that `detail` selects in it.
    pub fn items(&mut self, each: &Query, fields: &[Field], detail: Option<&Query>) -> Vec<Row> {
        let (mut items, mut unread) = (Vec::new(), None);
        self.body.for_each(each, None, |item| {
            match item {
                Ok(item) => {
                    let mut row = self.row(fields, Some(item));
                    if let Some(query) = detail {
                        let link = self.body.first_link(query, Some(item)).map(String::from).into();
                        self.output.spend_on(&link);
                        row.insert(DETAIL_URL.to_owned(), link);
                    }
                    // The item that overran a limit has gaps, so it is left out.
                    if self.is_cut_short() {
                        return Break(());
                    }
                    items.push(row);
                }
                Err(it) => _ = unread.get_or_insert_with(|| (it.filter, self.example(&it))),
            }
            Continue(())
        });
        if let Some((filter, example)) = unread.filter(|_| items.is_empty()) {
            self.unreadable.count("--each", filter, &example);
        }
        items
    }

    /// `scope` is an item, or `None` for the whole page.
    pub fn row(&mut self, fields: &[Field], scope: Option<Match>) -> Row {
        self.output.spend(COLLECTION_OVERHEAD);
        let mut row = Map::with_capacity(fields.len());
        for Field { name, takes_all, query } in fields {
            self.output.spend_on_text(name);
            let value = match takes_all {
                true => self.all(name, query, scope).into(),
                false => self.first(name, query, scope),
            };
            row.insert(name.clone(), value);
        }
        row
    }

    /// The first value of `query`, or null. What cannot be read is counted under `name`.
    pub fn first(&mut self, name: &str, query: &Query, scope: Option<Match>) -> Value {
        let (mut value, mut unread) = (None, None);
        self.body.for_each(query, scope, |found| {
            match found {
                Ok(found) => (value, unread) = (self.value(found), None),
                Err(it) if it.searches => {
                    unread.get_or_insert_with(|| (it.filter, self.example(&it)));
                    return Continue(());
                }
                Err(it) => unread = Some((it.filter, self.example(&it))),
            }
            Break(())
        });
        if let Some((filter, example)) = unread.filter(|_| !self.is_cut_short()) {
            self.unreadable.count(name, filter, &example);
        }
        value.into()
    }

    /// What cannot be read keeps its place as null, so that two lists stay side by side.
    fn all(&mut self, name: &str, query: &Query, scope: Option<Match>) -> Vec<Value> {
        let mut values = Vec::new();
        self.body.for_each(query, scope, |found| {
            let found = found.unwrap_or_else(|unread| {
                let example = self.example(&unread);
                self.unreadable.count(name, unread.filter, &example);
                Match::Json(&Value::Null)
            });
            values.extend(self.value(found));
            if self.is_cut_short() { Break(()) } else { Continue(()) }
        });
        values
    }

    pub fn finish(self, scraped: &mut Scraped) {
        scraped.truncated |= self.is_cut_short();
        scraped.unreadable = self.unreadable;
    }

    fn is_cut_short(&self) -> bool {
        self.output.is_exceeded() || self.body.has_given_up()
    }

    /// `None` if there is no room for it.
    fn value(&self, found: Match) -> Option<Value> {
        let text = match found {
            _ if self.is_cut_short() => return None,
            Match::Node(node) => self.body.dom().text(node),
            Match::Text(text) => text.to_owned(),
            Match::Json(value) => return self.output.spend_on(value).then(|| value.clone()),
        };
        (!self.body.has_given_up() && self.output.spend_on_text(&text)).then_some(text.into())
    }

    /// The text that the filter was given.
    fn example(&self, Unread { filter, input, .. }: &Unread) -> String {
        let steps = self.body.dom().steps;
        let text = match *input {
            Match::Node(node) if *filter == "number" => text::with_numbers_apart(node, steps),
            Match::Node(node) => text::visible(node, steps),
            Match::Text(text) => text.to_owned(),
            Match::Json(Value::String(text)) => text.clone(),
            Match::Json(Value::Array(_)) => "[…]".to_owned(),
            Match::Json(Value::Object(_)) => "{…}".to_owned(),
            Match::Json(other) => other.to_string(),
        };
        steps.spend_on_reading(&text);
        text
    }
}
