//! A job's rows, with their details and one for each key.
//!
//! An item's record holds only the link to its detail page, and the two are joined here. So many
//! items can share a page, `retry` can mend it later, and either can have been a 304.

use std::collections::BTreeMap;
use std::pin::pin;
use std::sync::{Arc, Mutex};

use futures::{Stream, TryStreamExt, stream};
use honeybee_core::caveat::{Caveat, Kind};
use honeybee_core::row::{self, DETAIL_URL};
use honeybee_core::{Hive, Job, Reason, Record, Spec, spec};
use rusqlite::{Connection, OptionalExtension};
use serde_json::{Map, Value};

use crate::{Filter, Result, records, scratch};

pub type Values = Map<String, Value>;

/// A URL's `ending` is the key of the page at which its redirects ended.
const SCHEMA: &str = "
    CREATE TABLE links (key TEXT PRIMARY KEY, ending TEXT, error TEXT, is_changed INT) WITHOUT ROWID;
    CREATE TABLE details (ending TEXT PRIMARY KEY, fields TEXT);
    CREATE TABLE pages (
        id INTEGER PRIMARY KEY, key TEXT, url TEXT, meta TEXT, depth INT, seq INT, is_list INT,
        -- Only for a page that was read for details too.
        ending TEXT
    );
    CREATE TABLE items (
        page INT, key TEXT, fields TEXT, detail TEXT, error TEXT, leads_to TEXT, is_changed INT
    )";

/// A detail page that an ordinary link reached first was read as a list too, and what it has in
/// the way of items are related products and the like.
const DROP_ITEMS_OF_DETAIL_PAGES: &str = "
    DELETE FROM items WHERE page IN (SELECT id FROM pages WHERE ending IN (
        SELECT leads_to FROM items JOIN pages ON page = id WHERE leads_to IS NOT ending
    ))";

/// Pages are recorded in another order each time, and a watch must pick the same row each time.
const DROP_REPEATED_KEYS: &str = "
    DELETE FROM items WHERE rowid IN (SELECT item FROM (
        SELECT items.rowid AS item, row_number() OVER (
            PARTITION BY items.key
            ORDER BY error IS NOT NULL, depth, seq IS NULL, seq, length(url), pages.key, items.rowid
        ) AS place
        FROM items JOIN pages ON page = id WHERE items.key IS NOT NULL
    ) WHERE place > 1)";

const NEXT_ROW: &str = "
    SELECT items.rowid, pages.key, url, meta, is_list, items.key, fields, detail, error
    FROM items JOIN pages ON page = id WHERE items.rowid > ? ORDER BY items.rowid LIMIT 1";

pub struct Row {
    /// The [key](scratch::key_of), URL and `meta` of the page that it was found on.
    pub page: String,
    pub url: String,
    pub meta: Values,
    /// Whether that page is a list, from which a row may move to another.
    pub is_listed: bool,
    /// The value of its key, as JSON.
    pub key: Option<String>,
    pub fields: Values,
    /// The values from its detail page, or the word for why it has none.
    pub detail: Result<Values, String>,
}

pub struct Rows {
    db: Arc<Mutex<Connection>>,
    /// What was dropped or is missing.
    pub caveats: Vec<Caveat>,
}

impl Rows {
    /// `spec` is the job's own, but `key` need not be.
    pub async fn read(
        hive: &Hive,
        job: &Job,
        spec: &Spec,
        key: Option<&str>,
        filter: Filter,
    ) -> Result<Self> {
        filter.check(job)?;
        let db = scratch::open(SCHEMA)?;
        if spec.extract.detail.is_some() {
            let mut records = hive.all_records(job);
            while let Some(record) = records.try_next().await? {
                add_link(&db, &record)?;
            }
        }
        // A row has also changed if only its detail page has, so that filter comes last.
        let mut records = pin!(records::filtered(hive, job, Filter { changed: false, ..filter })?);
        let join = Join { job, spec, key };
        while let Some(record) = records.try_next().await? {
            if has_rows(&record, spec.kind) {
                join.add_page(&db, &record)?;
            }
        }
        let on_detail_pages = db.execute(DROP_ITEMS_OF_DETAIL_PAGES, [])? as u64;
        let repeated = db.execute(DROP_REPEATED_KEYS, [])? as u64;
        if filter.changed {
            db.execute("DELETE FROM items WHERE NOT is_changed", [])?;
        }

        let mut caveats = without_details(&db)?;
        let predicate = "were on other items' detail pages, which give no rows";
        caveats.push(Caveat::counted(Kind::OnDetailPage, on_detail_pages, "item", predicate));
        if let Some(key) = key {
            let predicate = format!("were left out for having the {key} of another");
            caveats.push(Caveat::counted(Kind::SameKey, repeated, "row", &predicate));
            let keyless = scratch::count(&db, "items WHERE key IS NULL")?.unsigned_abs();
            let predicate = format!("had no {key}, and so could not be matched with any other");
            caveats.push(Caveat::counted(Kind::NoKey, keyless, "row", &predicate));
        }
        caveats.retain(|caveat| caveat.count > 0);
        Ok(Self { db: Arc::new(Mutex::new(db)), caveats })
    }

    /// In the order in which they were recorded.
    pub fn stream(&self) -> impl Stream<Item = Result<Row>> + use<> {
        let (db, mut last) = (self.db.clone(), 0);
        stream::iter(std::iter::from_fn(move || {
            let db = db.lock().expect("nothing panics with this lock");
            next_row(&db, &mut last).map_err(Into::into).transpose()
        }))
    }
}

/// A crawl passes through indexes on its way, so its pages on which no field matched have no row.
pub fn has_rows(record: &Record, kind: spec::Kind) -> bool {
    let is_blank =
        record.unreadable.is_empty() && record.fields.as_ref().is_some_and(row::is_blank);
    record.rows().next().is_some() && (kind == spec::Kind::Get || !is_blank)
}

fn ending(record: &Record) -> String {
    scratch::key(record.final_url.as_ref().unwrap_or(&record.url))
}

fn add_link(db: &Connection, record: &Record) -> Result<()> {
    // An item's link is a `GET`.
    if record.request.is_some() {
        return Ok(());
    }
    let error = record.reason.map(|reason| match (reason, record.status) {
        (Reason::HttpStatus, Some(status)) => format!("{reason} {status}"),
        _ => reason.to_string(),
    });
    let mut add = db.prepare_cached("INSERT OR IGNORE INTO links VALUES (?, ?, ?, ?)")?;
    add.execute((scratch::key(&record.url), ending(record), error, record.change.is_some()))?;
    if let Some(detail) = &record.detail {
        let mut add = db.prepare_cached("INSERT OR IGNORE INTO details VALUES (?, ?)")?;
        add.execute((ending(record), scratch::json(detail)))?;
    }
    Ok(())
}

struct Join<'a> {
    job: &'a Job,
    spec: &'a Spec,
    key: Option<&'a str>,
}

/// What an item's link came to.
#[derive(Default)]
struct Detail {
    values: Values,
    error: Option<String>,
    /// The `ending` of its detail page.
    page: Option<String>,
    is_changed: bool,
}

impl Detail {
    fn missing(why: &str) -> Self {
        Self { error: Some(why.to_owned()), ..Self::default() }
    }
}

impl Join<'_> {
    fn add_page(&self, db: &Connection, record: &Record) -> Result<()> {
        let is_list = self.spec.extract.each.is_some() || record.rows().count() > 1;
        let page =
            db.prepare_cached("INSERT INTO pages VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)")?.insert((
                scratch::key_of(record),
                &record.url,
                scratch::json(&record.meta),
                record.depth,
                record.seq.map(u64::cast_signed),
                is_list,
                record.detail.as_ref().map(|_| ending(record)),
            ))?;
        let mut add = db.prepare_cached("INSERT INTO items VALUES (?, ?, ?, ?, ?, ?, ?)")?;
        for fields in record.rows() {
            let Detail { values, error, page: leads_to, is_changed } = self.detail(db, fields)?;
            let key =
                self.key.and_then(|name| key_text(name, fields.get(name).or(values.get(name))?));
            let (fields, values) = (scratch::json(fields), scratch::json(&values));
            let is_changed = is_changed || record.change.is_some();
            add.execute((page, key, fields, values, error, leads_to, is_changed))?;
        }
        Ok(())
    }

    fn detail(&self, db: &Connection, item: &Values) -> Result<Detail> {
        if self.spec.extract.detail.is_none() {
            return Ok(Detail::default());
        }
        let Some(link) = item.get(DETAIL_URL).and_then(Value::as_str).map(scratch::key) else {
            return Ok(Detail::missing("no_link"));
        };
        let sql =
            "SELECT ending, error, is_changed, fields FROM links LEFT JOIN details USING (ending)
                   WHERE key = ?";
        let found: Option<(String, Option<String>, bool, Option<String>)> =
            db.prepare_cached(sql)?.query_one([&link], |row| row.try_into()).optional()?;
        let Some((ending, error, is_changed, values)) = found else {
            return Ok(Detail::missing(if self.job.has_ended() { "excluded" } else { "queued" }));
        };
        let detail = match (error, values) {
            (Some(why), _) => Detail::missing(&why),
            (None, None) if self.spec.extract.detail_fields.is_empty() => Detail::default(),
            (None, None) => Detail::missing("not_read"),
            (None, Some(values)) => {
                let values: Values = scratch::from_json(&values);
                // A product that is sold no more often redirects to a list, which stays one.
                let is_detail_page = ending == link || values.is_empty() || !row::is_blank(&values);
                Detail { values, page: is_detail_page.then_some(ending), ..Detail::default() }
            }
        };
        Ok(Detail { is_changed, ..detail })
    }
}

/// The text by which a value of the field `name` is told from others. `None` if it is empty.
fn key_text(name: &str, value: &Value) -> Option<String> {
    match value.as_str() {
        Some("") => None,
        Some(link) if name == DETAIL_URL => Some(scratch::json(&scratch::key(link))),
        _ => (!row::is_unmatched(value)).then(|| value.to_string()),
    }
}

fn without_details(db: &Connection) -> Result<Vec<Caveat>> {
    let mut select =
        db.prepare("SELECT error, count(*) FROM items WHERE error IS NOT NULL GROUP BY error")?;
    let errors: BTreeMap<String, i64> =
        select.query_map([], |row| row.try_into())?.collect::<Result<_, _>>()?;
    let caveat = |(error, rows): (String, i64)| {
        let predicate = format!("got nothing from a detail page: {error}");
        let caveat = Caveat::counted(Kind::NoDetail, rows.unsigned_abs(), "row", &predicate);
        Caveat { reason: Some(error), ..caveat }
    };
    Ok(errors.into_iter().map(caveat).collect())
}

fn next_row(db: &Connection, last: &mut i64) -> rusqlite::Result<Option<Row>> {
    let read = db.prepare_cached(NEXT_ROW)?.query_one([*last], |row| {
        let values =
            |column| row.get(column).map(|json: String| scratch::from_json::<Values>(&json));
        *last = row.get(0)?;
        Ok(Row {
            page: row.get(1)?,
            url: row.get(2)?,
            meta: values(3)?,
            is_listed: row.get(4)?,
            key: row.get(5)?,
            fields: values(6)?,
            detail: row.get::<_, Option<String>>(8)?.map_or(Ok(values(7)?), Err),
        })
    });
    read.optional()
}
