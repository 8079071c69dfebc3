//! A job's records, searched and filtered.
//!
//! A search reads the table in order and stops when its page is full. The rows are narrow, so even
//! one that matches nothing is quick, and no index of words has to be built first.

use honeybee_core::log::Cursor;
use honeybee_core::outcome::{Outcome, Reason};
use honeybee_core::record::Record;
use honeybee_core::urls::{Host, canonical, stable_hash};
use rusqlite::types::Value as Sql;
use rusqlite::{Connection, Row, params, params_from_iter};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use url::Url;

pub const PAGE: usize = 100;
/// How much of a record's text can be searched, and how much of its title is listed.
const MAX_TEXT_BYTES: usize = 4096;
const MAX_TITLE_BYTES: usize = 300;

/// `page` is where the log has the whole record. A key is the hash of a canonical URL.
pub const SCHEMA: &str = "
    CREATE TABLE records (
        id INTEGER PRIMARY KEY, key INTEGER, final_key INTEGER, outcome TEXT, reason TEXT,
        status INTEGER, host TEXT, text TEXT, url TEXT, title TEXT, bytes INTEGER,
        response_ms INTEGER, page TEXT
    )";

pub fn add(db: &Connection, records: &[Record], page: Cursor) -> rusqlite::Result<()> {
    let mut insert =
        db.prepare_cached("INSERT INTO records VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)")?;
    let page = page.to_string();
    for record in records {
        let url: Option<Url> = record.url.parse().ok();
        let final_url: Option<Url> = record.final_url.as_ref().and_then(|url| url.parse().ok());
        insert.execute(params![
            url.as_ref().map(key),
            final_url.as_ref().map(key),
            record.outcome.to_string(),
            record.reason.map(|reason| reason.to_string()),
            record.status,
            url.map(|url| Host::of(&url).to_string()),
            searchable(record),
            record.url,
            record.title.as_deref().map(|title| cut(title, MAX_TITLE_BYTES)),
            record.bytes.map(u64::cast_signed),
            record.response_ms,
            page,
        ])?;
    }
    Ok(())
}

fn key(url: &Url) -> i64 {
    stable_hash(&canonical(url)).cast_signed()
}

fn cut(text: &str, bytes: usize) -> &str {
    &text[..text.floor_char_boundary(bytes)]
}

/// The record's URLs, title and values, in lower case.
fn searchable(record: &Record) -> String {
    let mut text = record.url.clone();
    for more in record.final_url.iter().chain(&record.title) {
        text.extend([" ", more]);
    }
    let rows =
        [&record.meta].into_iter().chain(&record.fields).chain(record.items.iter().flatten());
    for value in rows.flat_map(|row| row.values()) {
        match value {
            _ if text.len() >= MAX_TEXT_BYTES => break,
            Value::Null => {}
            Value::String(more) => text.extend([" ", more]),
            other => text.extend([" ", &other.to_string()]),
        }
    }
    cut(&text, MAX_TEXT_BYTES).to_lowercase()
}

/// The URL of the record that stands for `url`, and where the log has it: its own, or else that of
/// the same page spelt otherwise, or of one which redirected to it.
pub fn locate(db: &Connection, url: &Url) -> rusqlite::Result<Option<(String, Cursor)>> {
    let mut select = db.prepare_cached(
        "SELECT url, page FROM records WHERE key = ?1 OR final_key = ?1
         ORDER BY url = ?2 DESC, key = ?1 DESC LIMIT 1",
    )?;
    let found = |row: &Row| {
        let page = row.get::<_, String>(1)?.parse().expect("a cursor reads back");
        Ok((row.get(0)?, page))
    };
    select.query_map(params![key(url), url.as_str()], found)?.next().transpose()
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Search {
    #[serde(default)]
    pub q: String,
    outcome: Option<Outcome>,
    reason: Option<Reason>,
    status: Option<u16>,
    host: Option<String>,
    #[serde(default)]
    pub cursor: String,
}

/// What a list shows of a record.
#[derive(Serialize)]
pub struct Listed {
    #[serde(skip)]
    id: i64,
    url: String,
    outcome: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    status: Option<u16>,
    #[serde(skip_serializing_if = "Option::is_none")]
    title: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    bytes: Option<i64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    response_ms: Option<u32>,
}

/// A page of matches, and the last row that was looked at.
pub fn select(
    db: &Connection,
    search: &Search,
    after: i64,
) -> rusqlite::Result<(Vec<Listed>, i64)> {
    let text = |text: String| Some(Sql::Text(text));
    let filters = [
        ("id > ?", Some(Sql::Integer(after))),
        ("outcome = ?", search.outcome.and_then(|outcome| text(outcome.to_string()))),
        ("reason = ?", search.reason.and_then(|reason| text(reason.to_string()))),
        ("status = ?", search.status.map(Sql::from)),
        ("host = ?", search.host.as_ref().and_then(|host| text(host.to_lowercase()))),
    ];
    let words =
        search.q.split_whitespace().map(|word| ("instr(text, ?)", text(word.to_lowercase())));
    let given = filters.into_iter().chain(words).filter_map(|(test, value)| Some((test, value?)));
    let (tests, values): (Vec<&str>, Vec<Sql>) = given.unzip();

    let sql =
        format!("SELECT * FROM records WHERE {} ORDER BY id LIMIT {PAGE}", tests.join(" AND "));
    let mut select = db.prepare(&sql)?;
    let page: Vec<Listed> =
        select.query_map(params_from_iter(values), listed)?.collect::<rusqlite::Result<_>>()?;
    let read_to = match page.get(PAGE - 1) {
        Some(last) => last.id,
        None => db.query_one("SELECT coalesce(max(id), 0) FROM records", [], |row| row.get(0))?,
    };
    Ok((page, read_to.max(after)))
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
    })
}
