//! What each host has answered, and what is queued for it.

use std::collections::HashMap;

use honeybee_core::outcome::{Outcome, Reason};
use honeybee_core::record::Record;
use honeybee_core::urls::Host;
use honeybee_post_process::backlog::Backlog;
use rusqlite::{Connection, Row, params};
use serde::{Deserialize, Serialize};

const PAGE: usize = 100;

/// The records add up in the first columns. The last two are set anew for each request.
pub const SCHEMA: &str = "
    CREATE TABLE hosts (
        host TEXT PRIMARY KEY,
        fetched DEFAULT 0, failed DEFAULT 0, skipped DEFAULT 0, blocked DEFAULT 0,
        retried DEFAULT 0, rate_limited DEFAULT 0, responses DEFAULT 0, total_ms DEFAULT 0,
        queued DEFAULT 0, held_until TEXT
    ) WITHOUT ROWID";

#[derive(Default)]
struct Tally {
    fetched: i64,
    failed: i64,
    skipped: i64,
    blocked: i64,
    retried: i64,
    rate_limited: i64,
    responses: i64,
    total_ms: i64,
}

impl Tally {
    fn count(&mut self, record: &Record) {
        match record.outcome {
            Outcome::Fetched | Outcome::Unchanged => self.fetched += 1,
            Outcome::Failed | Outcome::Lost => self.failed += 1,
            Outcome::Skipped => self.skipped += 1,
        }
        let is_refused = matches!(record.status, Some(401 | 403 | 429));
        self.blocked += i64::from(is_refused || record.reason == Some(Reason::Robots));
        self.retried += i64::from(record.attempts > 1);
        self.rate_limited += i64::from(record.rate_limited);
        self.responses += i64::from(record.response_ms.is_some());
        self.total_ms += i64::from(record.response_ms.unwrap_or(0));
    }
}

pub fn add(db: &Connection, records: &[Record]) -> rusqlite::Result<()> {
    let mut tallies: HashMap<Host, Tally> = HashMap::new();
    for record in records {
        if let Ok(url) = record.url.parse() {
            tallies.entry(Host::of(&url)).or_default().count(record);
        }
    }
    let mut add = db.prepare_cached(
        "INSERT INTO hosts VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, 0, NULL)
         ON CONFLICT DO UPDATE SET fetched = fetched + ?2, failed = failed + ?3,
         skipped = skipped + ?4, blocked = blocked + ?5, retried = retried + ?6,
         rate_limited = rate_limited + ?7, responses = responses + ?8, total_ms = total_ms + ?9",
    )?;
    for (host, tally) in tallies {
        let Tally { fetched, failed, skipped, blocked, retried, rate_limited, responses, total_ms } =
            tally;
        let host = host.as_str();
        add.execute((
            host,
            fetched,
            failed,
            skipped,
            blocked,
            retried,
            rate_limited,
            responses,
            total_ms,
        ))?;
    }
    Ok(())
}

/// A host as the index spells it, even if it was typed as a URL or in another script.
pub fn as_listed(typed: &str) -> String {
    match honeybee_lists::parse_address(typed) {
        Ok(url) => Host::of(&url).to_string(),
        Err(_) => typed.trim().to_lowercase(),
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Listing {
    #[serde(default)]
    q: String,
    #[serde(default)]
    sort: Sort,
}

#[derive(Clone, Copy, Default, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Sort {
    #[default]
    Urls,
    Queued,
    Failed,
    Blocked,
    ResponseMs,
}

#[derive(Serialize)]
pub struct Listed {
    host: String,
    fetched: i64,
    failed: i64,
    skipped: i64,
    blocked: i64,
    queued: i64,
    response_ms: Option<i64>,
    held_until: Option<String>,
    retried: i64,
    rate_limited: i64,
}

pub fn set_queues(db: &Connection, backlog: &Backlog) -> rusqlite::Result<()> {
    db.execute("UPDATE hosts SET queued = 0, held_until = NULL WHERE queued > 0", [])?;
    let mut set = db.prepare_cached(
        "INSERT INTO hosts (host, queued, held_until) VALUES (?1, ?2, ?3)
         ON CONFLICT DO UPDATE SET queued = ?2, held_until = ?3",
    )?;
    for (host, queue) in backlog.hosts.iter().filter(|(_, queue)| queue.queued > 0) {
        let held_until = queue.held_until.map(|until| until.to_string());
        set.execute(params![host.as_str(), queue.queued.cast_signed(), held_until])?;
    }
    Ok(())
}

pub fn select(
    db: &Connection,
    Listing { q, sort }: &Listing,
) -> rusqlite::Result<(Vec<Listed>, i64)> {
    let measure = match sort {
        Sort::Urls => "fetched + failed + skipped + queued",
        Sort::Queued => "queued",
        Sort::Failed => "failed",
        Sort::Blocked => "blocked + rate_limited",
        Sort::ResponseMs => "response_ms",
    };
    let q = [as_listed(q)];
    let mut select = db.prepare_cached(&format!(
        "SELECT *, total_ms / responses AS response_ms FROM hosts WHERE instr(host, ?)
         ORDER BY {measure} DESC, host LIMIT {PAGE}"
    ))?;
    let hosts = select.query_map(q.clone(), listed)?.collect::<rusqlite::Result<_>>()?;
    let total = db.query_one("SELECT count(*) FROM hosts WHERE instr(host, ?)", q, |r| r.get(0))?;
    Ok((hosts, total))
}

fn listed(row: &Row) -> rusqlite::Result<Listed> {
    Ok(Listed {
        host: row.get("host")?,
        fetched: row.get("fetched")?,
        failed: row.get("failed")?,
        skipped: row.get("skipped")?,
        blocked: row.get("blocked")?,
        queued: row.get("queued")?,
        response_ms: row.get("response_ms")?,
        held_until: row.get("held_until")?,
        retried: row.get("retried")?,
        rate_limited: row.get("rate_limited")?,
    })
}
