//! Makes rows of a grid of cells, whether it came from text or from a workbook.

mod header;
mod record;

use std::collections::HashSet;

use serde_json::{Map, Value};

use self::header::Top;
pub(crate) use self::header::is_named_header;
pub(crate) use self::record::{Cell, Record, survey};
use crate::columns::{self, Wanted, same_name};
use crate::row::RowStream;
use crate::{Error, NotAUrl, Row, parse_address, sample};

pub(crate) fn rows(
    records: impl Iterator<Item = Result<Record, Error>> + Send + 'static,
    wanted: Option<&Wanted>,
) -> Result<RowStream, Error> {
    let mut records = records.filter(|record| !record.as_ref().is_ok_and(Record::is_blank));
    let mut sample = sample::take(&mut records)?;
    let Top { names, body_start } = Top::find(&sample, wanted);
    let body = sample.split_off(body_start);
    let layout = Layout::new(names, &body, wanted)?;

    let records = body.into_iter().map(Ok).chain(records);
    Ok(Box::new(records.filter_map(move |record| match record {
        Ok(record) if layout.ignores(&record) => None,
        record => Some(record.and_then(|record| layout.row(record))),
    })))
}

/// What each column of a table is for.
struct Layout {
    /// The header's cells, if there is a header.
    names: Vec<String>,
    url_column: usize,
    /// The key in `meta` of each of the header's columns; none for the row numbers.
    keys: Vec<Option<String>>,
}

impl Layout {
    fn new(names: Vec<String>, body: &[Record], wanted: Option<&Wanted>) -> Result<Self, Error> {
        let mut columns = survey(&names, body);
        if columns.is_empty() {
            // The sample held only comments, so the list is taken to be a plain one.
            columns.push(columns::Column::named("url"));
        }
        let url_column = columns::choose(&columns, wanted)?;
        let mut keys: Vec<_> = unique_keys(&names).into_iter().map(Some).collect();
        if starts_with_row_numbers(&names, body) {
            keys[0] = None;
        }
        Ok(Self { names, url_column, keys })
    }

    /// Comments, and the header again where two files were joined.
    fn ignores(&self, record: &Record) -> bool {
        // `#12,https://example.com` is an item's number, not a row that was commented out.
        let is_data = || !record.is_note() && record.has_url_in(self.url_column);
        let repeats = |(index, name): (usize, &String)| same_name(name, record.text(index));
        (record.starts_with_hash() && !is_data())
            || (!self.names.is_empty() && self.names.iter().enumerate().all(repeats))
    }

    fn row(&self, mut record: Record) -> Result<Row, Error> {
        if record.has_open_quote {
            return Row::new(record.line, Err(NotAUrl::open_quote()), Map::new());
        }
        let url = parse_address(record.address(self.url_column));
        // A row that ends early means the same as one with its last cells empty.
        record.cells.resize_with(record.cells.len().max(self.names.len()), Cell::default);

        let mut meta = Map::new();
        for (index, cell) in record.cells.into_iter().enumerate() {
            let is_unnamed = self.names.get(index).is_none_or(String::is_empty);
            if index == self.url_column || (is_unnamed && cell.text.is_empty()) {
                continue;
            }
            if let Some(key) = self.keys.get(index).cloned().unwrap_or_else(|| Some(key_at(index)))
            {
                meta.entry(key).or_insert(Value::String(cell.text));
            }
        }
        Row::new(record.line, url, meta)
    }
}

fn key_at(index: usize) -> String {
    format!("column{}", index + 1)
}

/// A key for each name, so that a repeated or missing name loses no column.
fn unique_keys(names: &[String]) -> Vec<String> {
    let mut taken = HashSet::new();
    let key_for = |(index, name): (usize, &String)| {
        let mut key = if name.is_empty() { key_at(index) } else { name.clone() };
        while !taken.insert(key.clone()) {
            key = format!("{key}_{}", index + 1);
        }
        key
    };
    names.iter().enumerate().map(key_for).collect()
}

/// The index that pandas and R write unless told not to.
fn starts_with_row_numbers(names: &[String], body: &[Record]) -> bool {
    names.first().is_some_and(|name| name.is_empty() || name == "Unnamed: 0")
        && body.iter().any(|record| record.text(0).parse::<u64>().is_ok())
        && body.iter().all(|record| {
            record.starts_with_hash() || record.text(0).bytes().all(|byte| byte.is_ascii_digit())
        })
}
