//! What a job scraped, as flat rows.

use std::collections::HashMap;
use std::pin::pin;

use futures::{Stream, TryStreamExt, future, stream};
use honeybee_core::{Hive, Job, Record, Spec, spec};
use honeybee_extract::{FieldType, field_type};
use serde_json::{Map, Value};

use crate::columns::{Column, Kind};
use crate::{Error, Filter, Report, Result, records};

/// Each row of a JSON Lines list may bring keys of its own, and a table has a cell for all in each.
const MAX_COLUMNS: usize = 2048;

/// The page's `url`, the fields in the order in which the job names them, and the page's `meta`.
///
/// A field always keeps its name. If one has taken it, `url` becomes `page_url`, and a key of
/// `meta` gets `meta_` before it.
pub type Item = Map<String, Value>;

/// A row for each match of `--each`; or, for a job without that, for each page that was scraped.
/// A crawl passes through indexes on its way, so its pages on which no field matched have none.
pub async fn items(hive: &Hive, job: &Job, filter: Filter) -> Result<Report<Item>> {
    let spec: Spec = job.spec.read(hive).await?;
    if spec.extract.fields.is_empty() {
        return Err(Error::Refused(format!(
            "job {} scraped no fields, so it has no items. Run it with --field, as in \
             --field 'title=h1'",
            job.id
        )));
    }
    let keeps_blanks = spec.kind == spec::Kind::Get;
    let rows = || -> Result<_> {
        let is_kept = move |record: &Record| future::ready(keeps_blanks || !is_blank(record));
        let records = records::filtered(hive, job, filter)?.try_filter(is_kept);
        // An item at a time, since each has its own copy of its page's `meta`.
        Ok(records.map_ok(|record| stream::iter(flatten(record).map(Ok))).try_flatten())
    };
    let blank =
        row("", spec.extract.fields.iter().map(|field| unmatched(field)).collect(), &Map::new());
    let typed = |field: &String| Some((unmatched(field).0, field_type(field)?));
    let types = spec.extract.fields.iter().filter_map(typed).collect();
    Ok(Report::with_found_columns(columns(blank, types, rows()?), rows()?))
}

/// The name of a `--field`, and its value on a page where it matches nothing.
fn unmatched(field: &str) -> (String, Value) {
    let name = field.split('=').next().unwrap_or_default().trim();
    match name.strip_suffix("[]") {
        Some(name) => (name.to_owned(), Value::Array(Vec::new())),
        None => (name.to_owned(), Value::Null),
    }
}

fn is_blank(record: &Record) -> bool {
    let is_unmatched =
        |value: &Value| value.is_null() || value.as_array().is_some_and(Vec::is_empty);
    record.unreadable.is_empty()
        && record.fields.as_ref().is_some_and(|fields| fields.values().all(is_unmatched))
}

fn flatten(record: Record) -> impl Iterator<Item = Item> {
    let Record { url, meta, fields, items, .. } = record;
    items.into_iter().flatten().chain(fields).map(move |fields| row(&url, fields, &meta))
}

fn row(url: &str, fields: Map<String, Value>, meta: &Map<String, Value>) -> Item {
    let mut row = Item::new();
    row.insert(free_name("url", "page_", &fields), url.into());
    row.extend(fields);
    for (name, value) in meta {
        row.insert(free_name(name, "meta_", &row), value.clone());
    }
    row
}

fn free_name(name: &str, prefix: &str, taken: &Item) -> String {
    let mut name = name.to_owned();
    while taken.contains_key(&name) {
        name.insert_str(0, prefix);
    }
    name
}

/// Every key that any row has. `blank` gives a job without rows its header, and `types` gives a
/// filtered field its kind even if it is always null.
async fn columns(
    blank: Item,
    types: HashMap<String, FieldType>,
    rows: impl Stream<Item = Result<Item>>,
) -> Result<Vec<Column>> {
    let mut found: Vec<(String, Option<Kind>)> = Vec::new();
    let mut positions = HashMap::new();
    let (mut rows, mut next) = (pin!(rows), Some(blank));
    while let Some(row) = next {
        for (name, value) in row {
            let own =
                types.get(&name).map_or(Kind::of(&value), |&it| Kind::of_filtered(&value, it));
            let position = *positions.entry(name).or_insert_with_key(|name| {
                found.push((name.clone(), None));
                found.len() - 1
            });
            let kind = &mut found[position].1;
            *kind = kind.iter().copied().chain(own).reduce(Kind::or);
        }
        if found.len() > MAX_COLUMNS {
            return Err(Error::Refused(format!(
                "the items and their meta have over {MAX_COLUMNS} columns. Use --format jsonl"
            )));
        }
        next = rows.try_next().await?;
    }
    let column = |(name, kind): (String, Option<Kind>)| {
        let kind = kind.or(types.get(&name).map(|&it| it.into())).unwrap_or(Kind::Text);
        Column { name, kind }
    };
    Ok(found.into_iter().map(column).collect())
}
