//! How one job differs from another: by [`pages`], or under `--compare fields --key` by [`keys`].
//!
//! Both keep an `old` and a `new` table, and find what of the old was left unjudged by the new.
//! Where the old job had gaps, the runs before it are compared in turn, and what each left unjudged
//! is carried into the next. So a night's outage neither hides a change nor makes a shop look new.

mod keys;
mod pages;
mod values;

use honeybee_core::baseline::MAX_RUNS;
use honeybee_core::caveat::{self, Caveat};
use honeybee_core::compare::Compare;
use honeybee_core::outcome::Change;
use honeybee_core::{Hive, Job, Payload, Spec};
use rusqlite::Connection;
use serde::Serialize;
use serde_json::Value;

use crate::columns::Kind;
use crate::{Findings, Report, Result, scratch};

const COLUMNS: &[(&str, Kind)] = &[
    ("url", Kind::Text),
    ("change", Kind::Text),
    ("request", Kind::Json),
    ("key", Kind::Text),
    ("old", Kind::Json),
    ("new", Kind::Json),
];
/// Bodies have no values to show.
const COLUMNS_OF_BODIES: usize = 3;

/// Its rows are added in order. `request`, `key`, `old` and `new` are JSON.
const SCHEMA: &str = "CREATE TABLE differences (
    url TEXT, change TEXT, request TEXT, page TEXT, key TEXT, old TEXT, new TEXT
)";

#[derive(Debug, Serialize)]
pub struct Difference {
    pub url: String,
    pub change: Change,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub request: Option<Payload>,
    /// `None` if bodies were compared.
    #[serde(flatten)]
    pub values: Option<Versions>,
}

/// Each is null where there is none.
#[derive(Debug, Serialize)]
pub struct Versions {
    pub key: Value,
    pub old: Value,
    pub new: Value,
}

/// What `new` has added, changed or lost since `old`, going by the `--compare` and `--key` of `new`.
/// What a limit or a passing failure kept from `new` is not gone but unjudged.
pub async fn diff(hive: &Hive, old: &Job, new: &Job) -> Result<Findings<Difference>> {
    let spec: Spec = new.spec.read(hive).await?;
    let (compare, key) = (spec.compare, spec.diff_key());
    let ran_since = new.since.as_ref() == Some(&old.id);
    // The records of `new` have looked past the gaps already, which is enough for bodies.
    let most_runs = if ran_since && compare != Compare::Body { MAX_RUNS } else { 1 };
    let mut runs = history(hive, old, most_runs).await?;
    runs.push(new.clone());

    let mut db = scratch::open(SCHEMA)?;
    pages::create(&db)?;
    keys::create(&db)?;
    let mut caveats = Vec::new();
    for (number, run) in runs.iter().enumerate() {
        if number > 1 {
            keys::carry(&db)?;
            pages::carry(&db)?;
        }
        let table = if number == 0 { "old" } else { "new" };
        pages::add(&mut db, table, hive, run, compare).await?;
        if let Some(key) = key {
            caveats = keys::add(&mut db, table, hive, run, key).await?;
        }
        if number > 0 {
            pages::judge(&mut db, hive, &runs[..number], run).await?;
            keys::judge(&db, run)?;
        }
    }

    let (unjudged, noun) = match key {
        Some(_) => (keys::conclude(&db)?, "row"),
        None => (pages::conclude(&db, ran_since)?, "page"),
    };
    let count = scratch::count(&db, "differences")?;
    if key.is_none() && compare != Compare::Body && count > 0 {
        values::add(&mut db, hive, &runs, compare).await?;
    }
    let report = match compare {
        Compare::Body => Report::new(&COLUMNS[..COLUMNS_OF_BODIES], scratch::rows(db, count, read)),
        _ => Report::new(COLUMNS, scratch::rows(db, count, read_with_values)),
    };
    caveats.splice(0..0, gaps(old, new, unjudged, noun));
    if compare == Compare::Text && old.compare != Compare::Text {
        let message = format!("Job {} kept no text, so the bodies were compared.", old.id);
        caveats.push(Caveat::new(caveat::Kind::NotCompared, 0, message));
    }
    // After a redesign, or on a page that turns robots away, every row seems to be gone.
    caveats.extend(caveat::unmatched(new).filter(|_| compare == Compare::Fields));
    caveats.extend(caveat::unfinished(old));
    caveats.extend(caveat::of_report(new));
    Ok(Findings { report, found: count.unsigned_abs(), caveats })
}

/// The runs that know what `last` did not get to, oldest first, and then `last` itself.
async fn history(hive: &Hive, last: &Job, most_runs: usize) -> Result<Vec<Job>> {
    let mut runs = vec![last.clone()];
    while runs.len() < most_runs
        && let Some(since) = runs[0].since.as_ref().filter(|_| runs[0].has_gaps())
        && let Some(earlier) = hive.job(since).await?.filter(|job| !job.deleting)
    {
        runs.insert(0, earlier.value);
    }
    Ok(runs)
}

fn gaps(old: &Job, new: &Job, unjudged: u64, noun: &str) -> Vec<Caveat> {
    let kind = caveat::Kind::NotCompared;
    let mut caveats = Vec::new();
    if unjudged > 0 {
        let predicate = format!(
            "of job {} could not be compared: a limit or a failure may have kept job {} away",
            old.id, new.id
        );
        caveats.push(Caveat::counted(kind, unjudged, noun, &predicate));
    }
    if old.stopped_by.is_some() || old.counts.transient() > 0 {
        let message = format!(
            "A limit or a failure kept job {} from some pages, which may only seem to be added.",
            old.id
        );
        caveats.push(Caveat::new(kind, 0, message));
    }
    caveats
}

fn read(db: &Connection, number: i64) -> rusqlite::Result<Difference> {
    let mut difference =
        db.prepare_cached("SELECT url, change, request FROM differences WHERE rowid = ?")?;
    let (url, word, request): (String, String, Option<String>) =
        difference.query_one([number], |row| row.try_into())?;
    let change = serde_json::from_value(word.into()).expect("the SQL has the words of `Change`");
    Ok(Difference {
        url,
        change,
        request: request.as_deref().map(scratch::from_json),
        values: None,
    })
}

fn read_with_values(db: &Connection, number: i64) -> rusqlite::Result<Difference> {
    let mut select = db.prepare_cached("SELECT key, old, new FROM differences WHERE rowid = ?")?;
    let texts: (Option<String>, _, _) = select.query_one([number], |row| row.try_into())?;
    let [key, old, new]: [Value; 3] =
        <[_; 3]>::from(texts).map(|json| json.as_deref().map_or(Value::Null, scratch::from_json));
    let (old, new) = values::without_shared(old, new);
    Ok(Difference { values: Some(Versions { key, old, new }), ..read(db, number)? })
}
