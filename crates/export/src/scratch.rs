//! A temporary database, for sets that may be larger than memory.

use futures::{Stream, stream};
use honeybee_core::urls::canonical;
use honeybee_core::{Link, Record};
use rusqlite::Connection;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::Result;

/// SQLite keeps a database without a name in its cache, spills it to a file that no one else can
/// open, and leaves nothing behind however the process ends.
pub fn open(schema: &str) -> Result<Connection> {
    let db = Connection::open("")?;
    // Nothing here outlives the connection, so its one transaction is never committed.
    db.execute_batch("PRAGMA cache_size = -32768; PRAGMA journal_mode = OFF; BEGIN")?;
    db.execute_batch(schema)?;
    Ok(db)
}

/// Reads a table whose rows are numbered from 1 to `count`.
pub fn rows<Row>(
    db: Connection,
    count: i64,
    read: fn(&Connection, i64) -> rusqlite::Result<Row>,
) -> impl Stream<Item = Result<Row>> {
    stream::iter((1..=count).map(move |number| Ok(read(&db, number)?)))
}

pub fn count(db: &Connection, rows: &str) -> Result<i64> {
    Ok(db.query_one(&format!("SELECT count(*) FROM {rows}"), [], |row| row.get(0))?)
}

/// For each of the links, its [`key`] if `table` has that.
pub fn keys_in(db: &Connection, table: &str, links: &[Link]) -> Result<Vec<Option<String>>> {
    let mut select = db.prepare_cached(&format!("SELECT 1 FROM {table} WHERE key = ?"))?;
    let keys = links.iter().map(|link| link.0.canonical());
    keys.map(|key| Ok(select.exists([&key])?.then_some(key))).collect()
}

/// What matches a record's URL with the links to it, however they spell it.
pub fn key(url: &str) -> String {
    url.parse().map_or_else(|_| url.to_owned(), |url| canonical(&url))
}

/// As [`key`], for a record's own request.
pub fn key_of(record: &Record) -> String {
    record.to_request().map_or_else(|_| record.url.clone(), |request| request.canonical())
}

pub fn json(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("rows have only string keys")
}

/// What [`json`] wrote.
pub fn from_json<T: DeserializeOwned>(text: &str) -> T {
    serde_json::from_str(text).expect("the table holds what `json` wrote")
}
