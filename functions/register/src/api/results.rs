//! A job's records, in pages that each fit a reply. A record that fits none comes in parts.

use axum::extract::rejection::QueryRejection;
use axum::extract::{Query, State};
use axum::http::{StatusCode, header};
use axum::response::IntoResponse;
use axum::{Extension, Json};
use bytes::Bytes;
use honeybee_core::{Cursor, Hive, JobId, Record};
use serde::{Deserialize, Serialize};
use serde_json::value::{RawValue, to_raw_value};
use serde_json::{Map, Value};

use super::Problem;
use super::jobs::Named;
use super::reply_limit::{Limited, MAX_REPLY_BYTES, escaped_size};
use crate::Error;

/// What a page's records may take, beside its cursor and its parts.
const MAX_PAGE_BYTES: usize = MAX_REPLY_BYTES - (8 << 10);
/// A part fits a reply however it is encoded, even if every byte of it counts double.
const PART_BYTES: usize = MAX_PAGE_BYTES / 2;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Position {
    cursor: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Part {
    at: String,
    part: usize,
}

#[derive(Default, Serialize)]
pub struct Page {
    records: Vec<Box<RawValue>>,
    next: Option<String>,
    /// Where the whole of the page's one record is, if that had to be cut down.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    parts: Vec<String>,
}

pub async fn page(
    State(hive): State<Hive>,
    Named(job): Named,
    limited: Option<Extension<Limited>>,
    query: Result<Query<Position>, QueryRejection>,
) -> Result<Json<Page>, Problem> {
    let Query(Position { cursor }) = query?;
    let mut cursor = match cursor.filter(|cursor| !cursor.is_empty()) {
        None => Cursor::default(),
        Some(text) => text.parse().map_err(|_| {
            Error::Invalid("cursor: pass the \"next\" of the last page, or none to start".into())
        })?,
    };
    let records = hive.placed_records(&job, &mut cursor).await?;
    let room = if limited.is_some() { MAX_PAGE_BYTES } else { usize::MAX };
    let (page, left_out) = fill(&job.id, records, room);
    let cursor = left_out.unwrap_or(cursor);
    let is_all = job.has_ended() && cursor.is_at_end_of(&job);
    Ok(Json(Page { next: (!is_all).then(|| cursor.to_string()), ..page }))
}

pub async fn part(
    State(hive): State<Hive>,
    Named(job): Named,
    query: Result<Query<Part>, QueryRejection>,
) -> Result<impl IntoResponse, Problem> {
    let Query(Part { at, part }) = query?;
    let missing = || {
        let detail = "the job has no such part, or has run its URL again. Read the page anew";
        Problem::new(StatusCode::NOT_FOUND, detail)
    };
    let at: Cursor = at.parse().map_err(|_| missing())?;
    let records = hive.placed_records(&job, &mut { at }).await?;
    let (_, record) = records.first().filter(|(place, _)| *place == at).ok_or_else(missing)?;
    let json = to_json(record);
    let bytes = json.get().as_bytes().chunks(PART_BYTES).nth(part).ok_or_else(missing)?;
    // It may end inside a character, so it must not travel as text.
    Ok(([(header::CONTENT_TYPE, "application/octet-stream")], Bytes::copy_from_slice(bytes)))
}

/// A page of as many records as have room, and the place of the first that has none.
fn fill(job: &JobId, records: Vec<(Cursor, Record)>, mut room: usize) -> (Page, Option<Cursor>) {
    let mut page = Page::default();
    for (at, record) in records {
        let json = to_json(&record);
        let size = escaped_size(json.get().as_bytes()) + ",".len();
        if size <= room {
            room -= size;
            page.records.push(json);
        } else if page.records.is_empty() {
            let parts = 0..json.get().len().div_ceil(PART_BYTES);
            page.parts = parts.map(|n| format!("/jobs/{job}/record?at={at}&part={n}")).collect();
            page.records.push(cut_down(&json, room));
            room = 0;
        } else {
            return (page, Some(at));
        }
    }
    (page, None)
}

/// The record without its largest values. Its flag tells a client that knows nothing of parts.
fn cut_down(record: &RawValue, room: usize) -> Box<RawValue> {
    let mut record: Map<String, Value> =
        serde_json::from_str(record.get()).expect("a record is an object");
    record.insert("scrape_truncated".to_owned(), true.into());
    let size = |json: &RawValue| escaped_size(json.get().as_bytes());
    let mut keys: Vec<String> = record.keys().cloned().collect();
    keys.sort_by_cached_key(|key| size(&to_json(&record[key])));
    loop {
        record.shift_remove(&keys.pop().unwrap_or_default());
        let json = to_json(&record);
        if size(&json) <= room || keys.is_empty() {
            return json;
        }
    }
}

fn to_json(value: &impl Serialize) -> Box<RawValue> {
    to_raw_value(value).expect("records have only string keys")
}

#[cfg(test)]
mod tests {
    use honeybee_core::Timestamp;
    use serde_json::json;

    use super::*;

    /// The page for records whose Markdown has so many quotes, each of which takes four bytes.
    fn filled(quotes: &[usize]) -> (Value, Option<String>) {
        let record = |(number, &quotes): (usize, &usize)| {
            let record = json!({"url": "u", "title": "t", "markdown": "\"".repeat(quotes)});
            (format!("0.0.{number}").parse().unwrap(), serde_json::from_value(record).unwrap())
        };
        let records = quotes.iter().enumerate().map(record).collect();
        let (page, next) = fill(&JobId::new(Timestamp::EPOCH, 0), records, MAX_PAGE_BYTES);
        assert!(escaped_size(&serde_json::to_vec(&page).unwrap()) <= MAX_REPLY_BYTES);
        (serde_json::to_value(page).unwrap(), next.map(|next| next.to_string()))
    }

    #[test]
    fn a_page_ends_before_the_record_that_it_has_no_room_for() {
        let (page, next) = filled(&[1, 1 << 20, 1 << 19, 1]);
        assert_eq!(page["records"].as_array().unwrap().len(), 2);
        assert_eq!((page.get("parts"), next.as_deref()), (None, Some("0.0.2")));
    }

    #[test]
    fn a_record_that_fits_no_page_has_one_to_itself_and_loses_only_what_is_large() {
        let (page, next) = filled(&[3 << 19, 1]);
        let [record] = page["records"].as_array().unwrap().as_slice() else { panic!("not one") };
        assert_eq!((&record["title"], record.get("markdown")), (&json!("t"), None));
        assert_eq!(record["scrape_truncated"], true);
        assert_eq!((page["parts"].as_array().unwrap().len(), next.as_deref()), (2, Some("0.0.1")));
    }
}
