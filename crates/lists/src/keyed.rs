//! Makes rows of values that carry their own column names, as those of JSON and Parquet do.

use std::collections::HashMap;

use serde_json::{Map, Value};
use url::Url;

use crate::columns::{self, Column, Wanted, same_name};
use crate::limits::MAX_COLUMNS;
use crate::padding::trim;
use crate::row::RowStream;
use crate::sample::{self, Sampled};
use crate::{Error, NotAUrl, Row, parse_address};

pub(crate) fn rows(
    mut entries: impl Iterator<Item = Result<Entry, Error>> + Send + 'static,
    wanted: Option<&Wanted>,
) -> Result<RowStream, Error> {
    let sample = sample::take(&mut entries)?;
    let mut columns = survey(&sample);
    let key = match wanted {
        _ if !columns.is_empty() => {
            let index = columns::choose(&columns, wanted)?;
            columns.swap_remove(index).name
        }
        Some(Wanted::Name(name)) => name.clone(),
        _ => "url".to_owned(),
    };
    let entries = sample.into_iter().map(Ok).chain(entries);
    Ok(Box::new(entries.map(move |entry| entry?.into_row(&key))))
}

/// The keys of the sample's objects, as columns.
fn survey(sample: &[Entry]) -> Vec<Column> {
    let mut columns: Vec<Column> = Vec::new();
    let objects = sample.iter().filter_map(|entry| entry.value.as_ref().ok()?.as_object());
    let mut indexes = HashMap::new();
    for (key, value) in objects.flatten() {
        let index = *indexes.entry(trim(key).to_lowercase()).or_insert_with(|| {
            columns.push(Column::named(key));
            columns.len() - 1
        });
        columns[index].observe(value.as_str().unwrap_or_default());
    }
    columns
}

/// The URL that a typed value holds.
fn parse_value(value: &Value) -> Result<Url, NotAUrl> {
    match value {
        Value::String(text) => parse_address(text),
        Value::Null => parse_address(""),
        // These may hold secrets under any key, so their content stays out of the message.
        Value::Array(_) => parse_address("[…]"),
        Value::Object(_) => parse_address("{…}"),
        Value::Bool(_) | Value::Number(_) => parse_address(&value.to_string()),
    }
}

/// One value of a list.
pub(crate) struct Entry {
    pub(crate) line: u64,
    /// Its size as JSON.
    pub(crate) source_bytes: usize,
    /// An error is a line that could not be parsed, which spoils no other.
    pub(crate) value: Result<Value, NotAUrl>,
}

impl Entry {
    fn into_row(self, key: &str) -> Result<Row, Error> {
        let mut meta = match self.value {
            Ok(Value::Object(object)) => object,
            other => return Row::new(self.line, other.and_then(|it| parse_value(&it)), Map::new()),
        };
        if meta.len() > MAX_COLUMNS {
            return Err(Error::TooManyColumns { line: self.line });
        }
        let address = meta.shift_remove(key).or_else(|| {
            let spelling = meta.keys().find(|other| same_name(other, key))?.clone();
            meta.shift_remove(&spelling)
        });
        Row::new(self.line, parse_value(&address.unwrap_or_default()), meta)
    }
}

impl Sampled for Entry {
    fn weight_bytes(&self) -> usize {
        self.source_bytes
    }

    fn is_telling(&self) -> bool {
        true
    }
}
