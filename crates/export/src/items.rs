//! What a job scraped, as flat rows.

use std::collections::HashMap;
use std::pin::pin;
use std::sync::Arc;

use futures::{Stream, TryStreamExt, future, stream};
use honeybee_core::caveat::{self, Caveat};
use honeybee_core::row::{DETAIL_ERROR, DETAIL_URL};
use honeybee_core::spec::{self, ListSource};
use honeybee_core::{Hive, Job, Reason, Record, Spec};
use honeybee_extract::{FieldType, field_type};
use serde_json::{Map, Value};

use crate::columns::{Column, Kind};
use crate::rows::{Row, Rows, Values, has_rows};
use crate::{Error, Filter, Report, Result, records};

/// Each row of a JSON Lines list may bring keys of its own, and a table has a cell for all in each.
const MAX_COLUMNS: usize = 2048;

/// The page's `url`, the fields in the order in which the job names them, and the page's `meta`.
///
/// A field always keeps its name. If one has taken it, `url` becomes `page_url`, and a key of
/// `meta` gets `meta_` before it.
pub type Item = Map<String, Value>;

/// A row for each match of `--each` or item of a script; or else for each page that was scraped.
/// The caveats tell of the rows that were left out, and of those that lack their details.
pub async fn items(hive: &Hive, job: &Job, filter: Filter) -> Result<(Report<Item>, Vec<Caveat>)> {
    let spec: Spec = job.spec.read(hive).await?;
    if !spec.extract.makes_rows() {
        if spec.kind == spec::Kind::Get
            && spec.lists.iter().any(|it| !matches!(it, ListSource::Urls(_)))
        {
            return listed(hive, job, filter);
        }
        return Err(Error::Refused(format!(
            "job {} scraped no fields, so it has no items. Run it with --field, as in \
             --field 'title=h1'",
            job.id
        )));
    }
    let options = &spec.extract;
    let all_fields = || options.fields.iter().chain(&options.detail_fields);
    let typed = |field: &String| Some((unmatched(field).0, field_type(field)?));
    let types = all_fields().filter_map(typed).collect();
    let mut blank: Values = all_fields().map(|field| unmatched(field)).collect();
    if options.detail.is_some() {
        blank.extend([DETAIL_URL, DETAIL_ERROR].map(|name| (name.to_owned(), Value::Null)));
    }
    if options.script.is_some() {
        blank = scripted_fields(records::filtered(hive, job, filter)?).await?;
    }
    let names = Arc::new(blank.clone());
    let blank = row("", blank, &Map::new(), &names);

    if options.detail.is_none() && spec.key.is_none() {
        let (kind, records) = (spec.kind, || records::filtered(hive, job, filter));
        let rows = || -> Result<_> {
            let records =
                records()?.try_filter(move |record| future::ready(has_rows(record, kind)));
            // An item at a time, since each has its own copy of its page's `meta`.
            let names = names.clone();
            let rows = move |record| stream::iter(flatten(record, names.clone()).map(Ok));
            Ok(records.map_ok(rows).try_flatten())
        };
        return Ok((
            Report::with_found_columns(columns(blank, types, rows()?), rows()?),
            Vec::new(),
        ));
    }
    let joined = Rows::read(hive, job, &spec, spec.key.as_deref(), filter).await?;
    let rows = || {
        let all_fields = names.clone();
        let names = options.detail_fields.iter().map(|field| (unmatched(field).0, Value::Null));
        let no_detail: Option<Values> = options.detail.as_ref().map(|_| names.collect());
        joined.stream().map_ok(move |row| with_detail(row, no_detail.as_ref(), &all_fields))
    };
    let report = Report::with_found_columns(columns(blank, types, rows()), rows());
    Ok((report, joined.caveats))
}

/// For a job without fields: a row for each URL that has its body, with its list's columns.
fn listed(hive: &Hive, job: &Job, filter: Filter) -> Result<(Report<Item>, Vec<Caveat>)> {
    fn flat(record: Record) -> Item {
        let (whole, mut row) =
            (serde_json::json!(record), row(&record.url, Item::new(), &record.meta, &Item::new()));
        for name in ["row", "path", "content_type", "bytes", "sha256", "width", "height"] {
            row.insert(free_name(name, "file_", [&row, &row]), whole[name].clone());
        }
        row
    }
    let rows = || -> Result<_> {
        let has_body = |record: &Record| matches!(record.reason, None | Some(Reason::Exists));
        let records = records::filtered(hive, job, filter)?;
        Ok(records.try_filter(move |record| future::ready(has_body(record))).map_ok(flat))
    };
    let blank = Item::from_iter([("url".to_owned(), Value::Null)]);
    let report = Report::with_found_columns(columns(blank, HashMap::new(), rows()?), rows()?);
    let rowless = job.counts.reasons.iter().filter(|(reason, _)| **reason != Reason::Exists);
    let predicate = "failed or were skipped, and so got no row. The records have the reasons";
    let caveat = Caveat::counted(
        caveat::Kind::Failed,
        rowless.map(|(_, urls)| urls).sum(),
        "URL",
        predicate,
    );
    Ok((report, Vec::from_iter(Some(caveat).filter(|caveat| caveat.count > 0))))
}

/// `no_detail` is what a row has in the place of its details, if the job has any.
fn with_detail(
    Row { url, meta, mut fields, detail, .. }: Row,
    no_detail: Option<&Values>,
    all_fields: &Item,
) -> Item {
    if let Some(no_detail) = no_detail {
        let link = fields.shift_remove(DETAIL_URL).unwrap_or_default();
        let error = detail.as_ref().err().cloned();
        fields.extend(detail.unwrap_or_else(|_| no_detail.clone()));
        fields.extend([(DETAIL_URL.to_owned(), link), (DETAIL_ERROR.to_owned(), error.into())]);
    }
    row(&url, fields, &meta, all_fields)
}

/// The fields that a script gave to any item, up to the most that a table can have.
async fn scripted_fields(records: impl Stream<Item = Result<Record>>) -> Result<Item> {
    let (mut records, mut fields) = (pin!(records), Item::new());
    while fields.len() <= MAX_COLUMNS
        && let Some(record) = records.try_next().await?
    {
        let names = record.items.into_iter().flatten().flatten();
        fields.extend(names.map(|(name, _)| (name, Value::Null)));
    }
    Ok(fields)
}

/// The name of a `--field`, and its value on a page where it matches nothing.
fn unmatched(field: &str) -> (String, Value) {
    let name = field.split('=').next().unwrap_or_default().trim();
    match name.strip_suffix("[]") {
        Some(name) => (name.to_owned(), Value::Array(Vec::new())),
        None => (name.to_owned(), Value::Null),
    }
}

fn flatten(record: Record, all_fields: Arc<Item>) -> impl Iterator<Item = Item> {
    let Record { url, meta, fields, items, .. } = record;
    items
        .into_iter()
        .flatten()
        .chain(fields)
        .map(move |fields| row(&url, fields, &meta, &all_fields))
}

/// A script's items may differ in their fields, so the names in `all_fields` are taken in each row.
fn row(
    url: &str,
    fields: Map<String, Value>,
    meta: &Map<String, Value>,
    all_fields: &Item,
) -> Item {
    let mut row = Item::new();
    row.insert(free_name("url", "page_", [&fields, all_fields]), url.into());
    row.extend(fields);
    for (name, value) in meta {
        row.insert(free_name(name, "meta_", [&row, all_fields]), value.clone());
    }
    row
}

fn free_name(name: &str, prefix: &str, taken: [&Item; 2]) -> String {
    let mut name = name.to_owned();
    while taken.iter().any(|taken| taken.contains_key(&name)) {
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
