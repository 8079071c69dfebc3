//! A job's records, searched and filtered.
//!
//! A search reads the table in order and stops when its page is full. The rows are narrow, so even
//! one that matches nothing is quick, and no index of words has to be built first.

use honeybee_core::request::identity;
use honeybee_core::urls::{canonical, stable_hash};
use honeybee_core::{Cursor, Host, Outcome, Reason, Record};
use http::StatusCode;
use rusqlite::types::Value as Sql;
use rusqlite::{Connection, Row, params, params_from_iter};
use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize};
use url::Url;

use super::hosts;
use crate::{print, search_text};

const PAGE: usize = 100;
/// How much of a title is listed.
const MAX_TITLE_BYTES: usize = 300;

/// `page` is where the log has the whole record. A key is the hash of a canonical URL. The
/// `request` and `request_id` of a plain `GET` are null.
pub const SCHEMA: &str = "
    CREATE TABLE records (
        id INTEGER PRIMARY KEY, key INTEGER, final_key INTEGER, outcome TEXT, reason TEXT,
        status INTEGER, host TEXT, text TEXT, url TEXT, title TEXT, bytes INTEGER,
        response_ms INTEGER, attempts INTEGER, rate_limited INTEGER, page TEXT, request TEXT,
        request_id TEXT
    )";

pub fn add(db: &Connection, records: &[Record], page: Cursor) -> rusqlite::Result<()> {
    let mut insert = db.prepare_cached(
        "INSERT INTO records VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
    )?;
    let page = page.to_string();
    for record in records {
        let url: Option<Url> = record.url.parse().ok();
        let final_url: Option<Url> = record.final_url.as_ref().and_then(|url| url.parse().ok());
        let title = record.title.as_deref();
        insert.execute(params![
            url.as_ref().map(key),
            final_url.as_ref().map(key),
            record.outcome.to_string(),
            record.reason.map(|reason| reason.to_string()),
            record.status,
            url.map(|url| Host::of(&url).to_string()),
            search_text::searchable(record),
            record.url,
            title.map(|title| &title[..title.floor_char_boundary(MAX_TITLE_BYTES)]),
            record.bytes.map(u64::cast_signed),
            record.response_ms,
            record.attempts,
            record.rate_limited,
            page,
            record.request.as_deref().map(print::payload),
            request_id(record),
        ])?;
    }
    Ok(())
}

fn key(url: &Url) -> i64 {
    stable_hash(&canonical(url)).cast_signed()
}

/// Tells a record from the others of its URL. A body can be too long for a query.
fn request_id(record: &Record) -> Option<String> {
    let request = identity(record.url.as_str().into(), Some(record.request.as_deref()?));
    Some(format!("{:016x}", stable_hash(&request)))
}

/// Where the log has a record.
pub struct Place {
    pub page: Cursor,
    url: String,
    request_id: Option<String>,
}

impl Place {
    pub fn holds(&self, record: &Record) -> bool {
        record.url == self.url && request_id(record) == self.request_id
    }
}

/// The record that stands for `url`: its own, or else that of the same page spelt otherwise, or of
/// one which redirected to it. Without a `request_id`, that of a `GET` comes first.
pub fn locate(
    db: &Connection,
    url: &Url,
    request_id: Option<&str>,
) -> rusqlite::Result<Option<Place>> {
    let mut select = db.prepare_cached(
        "SELECT url, page, request_id FROM records
         WHERE (key = ?1 OR final_key = ?1) AND (?3 IS NULL OR request_id = ?3)
         ORDER BY url = ?2 DESC, key = ?1 DESC, request_id IS NULL DESC, id LIMIT 1",
    )?;
    let found = |row: &Row| {
        let page = row.get::<_, String>(1)?.parse().expect("a cursor reads back");
        Ok(Place { page, url: row.get(0)?, request_id: row.get(2)? })
    };
    select.query_map(params![key(url), url.as_str(), request_id], found)?.next().transpose()
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Search {
    #[serde(default)]
    pub q: String,
    outcome: Option<Outcome>,
    reason: Option<Reason>,
    #[serde(default, deserialize_with = "status")]
    status: Option<u16>,
    host: Option<String>,
    #[serde(default)]
    pub cursor: String,
}

fn status<'de, D: Deserializer<'de>>(query: D) -> Result<Option<u16>, D::Error> {
    let status = StatusCode::from_bytes(String::deserialize(query)?.as_bytes());
    let status = status.map_err(|_| D::Error::custom("a status is three digits, such as 404"))?;
    Ok(Some(status.as_u16()))
}

/// What a list shows of a record.
#[serde_with::skip_serializing_none]
#[derive(Serialize)]
pub struct Listed {
    #[serde(skip)]
    id: i64,
    url: String,
    outcome: String,
    reason: Option<String>,
    status: Option<u16>,
    title: Option<String>,
    bytes: Option<i64>,
    response_ms: Option<u32>,
    request: Option<String>,
    request_id: Option<String>,
}

pub struct Page {
    pub records: Vec<Listed>,
    /// The row after which the next page starts.
    pub read_to: i64,
    /// Whether a later row matches too.
    pub has_more: bool,
}

pub fn select(db: &Connection, search: &Search, after: i64) -> rusqlite::Result<Page> {
    let filters = [
        ("id > ?", Some(Sql::Integer(after))),
        ("outcome = ?", search.outcome.map(|outcome| outcome.to_string().into())),
        ("reason = ?", search.reason.map(|reason| reason.to_string().into())),
        ("status = ?", search.status.map(Sql::from)),
        // A name without a port stands for all of its ports.
        (
            "instr(host || ':', ? || ':') = 1",
            search.host.as_deref().map(|host| hosts::as_listed(host).into()),
        ),
    ];
    let given = filters.into_iter().filter_map(|(test, value)| Some((test, value?)));
    let terms =
        search_text::terms(&search.q).into_iter().map(|term| ("instr(text, ?)", term.into()));
    let (tests, values): (Vec<&str>, Vec<Sql>) = given.chain(terms).unzip();

    let (tests, limit) = (tests.join(" AND "), PAGE + 1);
    let mut select =
        db.prepare(&format!("SELECT * FROM records WHERE {tests} ORDER BY id LIMIT {limit}"))?;
    let mut records: Vec<Listed> =
        select.query_map(params_from_iter(values), listed)?.collect::<rusqlite::Result<_>>()?;
    let has_more = records.len() > PAGE;
    records.truncate(PAGE);
    let read_to = match records.last() {
        Some(last) if has_more => last.id,
        _ => db.query_one("SELECT coalesce(max(id), 0) FROM records", [], |row| row.get(0))?,
    };
    Ok(Page { records, read_to: read_to.max(after), has_more })
}

fn listed(row: &Row) -> rusqlite::Result<Listed> {
    Ok(Listed {
        id: row.get("id")?,
        url: row.get("url")?,
        outcome: row.get("outcome")?,
        reason: row.get("reason")?,
        status: row.get("status")?,
        title: row.get("title")?,
        bytes: row.get("bytes")?,
        response_ms: row.get("response_ms")?,
        request: row.get("request")?,
        request_id: row.get("request_id")?,
    })
}
