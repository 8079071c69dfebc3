//! What each host has answered, and what is queued for it.

use honeybee_core::Host;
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

/// Adds up the newest `count` rows of the table of records.
pub fn add(db: &Connection, count: usize) -> rusqlite::Result<()> {
    let mut add = db.prepare_cached(
        "INSERT INTO hosts SELECT host,
            sum(outcome IN ('fetched', 'unchanged')), sum(outcome IN ('failed', 'lost')),
            sum(outcome = 'skipped'),
            count(*) FILTER (WHERE status IN (401, 403, 429) OR reason = 'robots'),
            sum(attempts > 1), sum(rate_limited), count(response_ms), coalesce(sum(response_ms), 0),
            0, NULL
         FROM records WHERE id > (SELECT max(id) FROM records) - ? AND host NOT NULL GROUP BY host
         ON CONFLICT DO UPDATE SET
            fetched = fetched + excluded.fetched, failed = failed + excluded.failed,
            skipped = skipped + excluded.skipped, blocked = blocked + excluded.blocked,
            retried = retried + excluded.retried, rate_limited = rate_limited + excluded.rate_limited,
            responses = responses + excluded.responses, total_ms = total_ms + excluded.total_ms",
    )?;
    add.execute([count as i64]).map(drop)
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
