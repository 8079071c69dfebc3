//! How one job's pages differ from another's.
//!
//! Digests tell what was added or changed. It takes more to call a page gone when the new job has
//! no record of it, since the job may just not have got there. Such a page is *absent*, and it is
//! in *doubt* if the new job still saw a link to it, or if the old job reached it from a page that
//! is in doubt or that the new job could not read. Only the absent pages beyond doubt are gone.

use futures::TryStreamExt;
use honeybee_core::caveat::{self, Caveat};
use honeybee_core::outcome::Change;
use honeybee_core::verdict::Verdict;
use honeybee_core::{Hive, Job, LinkKind, Manifest, Payload, Record, Spec, spec};
use rusqlite::Connection;
use serde::Serialize;

use crate::columns::Kind;
use crate::{Findings, Report, Result, manifests, scratch};

const COLUMNS: &[(&str, Kind)] =
    &[("url", Kind::Text), ("change", Kind::Text), ("request", Kind::Json)];

/// The shape of the tables `old` and `new`.
const RECORDS: &str = "(
    key TEXT, url TEXT, sha256 TEXT, state TEXT, change TEXT, final_key TEXT, is_given INT,
    request TEXT, PRIMARY KEY (key, url)
) WITHOUT ROWID";

const SCHEMA: &str = "
    CREATE TABLE absent (key TEXT PRIMARY KEY) WITHOUT ROWID;
    CREATE TABLE doubts (key TEXT PRIMARY KEY) WITHOUT ROWID;
    -- The old job's links to absent pages.
    CREATE TABLE ways (page TEXT, target TEXT, PRIMARY KEY (page, target)) WITHOUT ROWID";

const FIND_ABSENT: &str = "
    INSERT OR IGNORE INTO absent
    SELECT key FROM old WHERE state = 'read' AND key NOT IN (SELECT key FROM new)";

/// The old job cannot tell where a page leads that it never met, so that might be anywhere.
const NEW_PAGES_THAT_FAILED: &str =
    "new WHERE state = 'failed' AND key NOT IN (SELECT key FROM old)";

/// A page that now redirects, as to a login, does not show what it links to.
const DOUBT_REDIRECTED: &str = "
    INSERT OR IGNORE INTO doubts SELECT key FROM new JOIN old USING (key)
    WHERE new.final_key IS NOT old.final_key AND new.final_key IS NOT NULL";

/// No link need lead to where a crawl started.
const DOUBT_STARTS: &str =
    "INSERT OR IGNORE INTO doubts SELECT key FROM old WHERE is_given AND key IN absent";

const SPREAD_DOUBT: &str = "
    WITH RECURSIVE reached (key) AS (
        SELECT key FROM doubts
        UNION SELECT key FROM new WHERE state NOT IN ('read', 'gone')
        UNION SELECT target FROM ways JOIN reached ON page = key
    )
    INSERT OR IGNORE INTO doubts SELECT key FROM reached";

/// A list may hold two spellings of one key, so a record's own spelling is looked for first.
const VIEWS: &str = "
    CREATE VIEW earlier AS SELECT url, request, sha256, coalesce(
        (SELECT sha256 FROM old WHERE old.key = new.key AND old.url = new.url),
        (SELECT min(sha256) FROM old WHERE old.key = new.key)
    ) AS old_sha256 FROM new WHERE state = 'read';

    CREATE VIEW later AS SELECT url, request, coalesce(
        (SELECT state FROM new WHERE new.key = old.key AND new.url = old.url),
        (SELECT max(state) FROM new WHERE new.key = old.key),
        iif(key IN doubts, 'unread', 'gone')
    ) AS new_state FROM old WHERE state = 'read'";

const CONCLUDE: &str = "
    CREATE TABLE differences AS
    SELECT url, iif(old_sha256 IS NULL, 'added', 'changed') AS change, request FROM earlier
        WHERE sha256 IS NOT old_sha256
    UNION ALL SELECT url, 'gone', request FROM later WHERE new_state = 'gone'
    ORDER BY url, request";

/// A job that ran since the old one has compared its pages already, and where the old one had
/// gaps, it knew what the runs before that had seen.
const CONCLUDE_SINCE: &str = "
    CREATE TABLE differences AS
    SELECT url, change, request FROM new WHERE change IS NOT NULL
        AND (change != 'gone' OR key NOT IN (SELECT key FROM old WHERE state = 'read'))
    UNION ALL SELECT url, 'gone', request FROM later WHERE new_state = 'gone'
    ORDER BY url, request";

const UNJUDGED: &str = "later WHERE new_state NOT IN ('read', 'gone')";

#[derive(Debug, Serialize)]
pub struct Difference {
    pub url: String,
    pub change: Change,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub request: Option<Payload>,
}

/// The pages that `new` has added, changed or lost since `old`, sorted by URL. A page of `old` that
/// a limit or a passing failure kept from `new` is not gone but unjudged.
pub async fn diff(hive: &Hive, old: &Job, new: &Job) -> Result<Findings<Difference>> {
    let mut db = scratch::open(SCHEMA)?;
    for (table, job) in [("old", old), ("new", new)] {
        db.execute_batch(&format!("CREATE TABLE {table} {RECORDS}"))?;
        let mut pages = hive.record_pages(job);
        while let Some(page) = pages.try_next().await? {
            add_records(&db, table, &page)?;
        }
    }
    if db.execute(FIND_ABSENT, [])? > 0 {
        find_doubts(&mut db, hive, old, new).await?;
    }
    db.execute_batch(VIEWS)?;
    db.execute_batch(if new.since.as_ref() == Some(&old.id) { CONCLUDE_SINCE } else { CONCLUDE })?;
    let (count, unjudged) = (scratch::count(&db, "differences")?, scratch::count(&db, UNJUDGED)?);
    let report = Report::new(COLUMNS, scratch::rows(db, count, read));
    let caveats = caveats(old, new, unjudged.unsigned_abs());
    Ok(Findings { report, found: count.unsigned_abs(), caveats })
}

fn caveats(old: &Job, new: &Job, unjudged: u64) -> Vec<Caveat> {
    let kind = caveat::Kind::NotCompared;
    let mut caveats = Vec::new();
    if unjudged > 0 {
        let predicate = format!(
            "of job {} could not be compared: a limit or a failure may have kept job {} away",
            old.id, new.id
        );
        caveats.push(Caveat::counted(kind, unjudged, "page", &predicate));
    }
    if old.stopped_by.is_some() || old.counts.transient() > 0 {
        let message = format!(
            "A limit or a failure kept job {} from some pages, which may only seem to be added.",
            old.id
        );
        caveats.push(Caveat::new(kind, 0, message));
    }
    caveats.extend(caveat::unfinished(old));
    caveats.extend(caveat::of_report(new));
    caveats
}

fn add_records(db: &Connection, table: &str, records: &[Record]) -> Result<()> {
    let sql = format!("INSERT OR IGNORE INTO {table} VALUES (?, ?, ?, ?, ?, ?, ?, ?)");
    let mut add = db.prepare(&sql)?;
    for record in records {
        let sha256 = record.sha256.as_ref().filter(|_| record.outcome.is_success());
        let state = if sha256.is_some() { "read" } else { state_without_body(record) };
        let (key, final_key) =
            (scratch::key_of(record), record.final_url.as_deref().map(scratch::key));
        let change = record.change.map(|change| change.to_string());
        let request = record.request.as_ref().map(|payload| serde_json::json!(payload).to_string());
        let is_given = record.seq.is_some();
        add.execute((key, &record.url, sha256, state, change, final_key, is_given, request))?;
    }
    Ok(())
}

/// `failed` is for a page whose links another try might get.
fn state_without_body(record: &Record) -> &'static str {
    match Verdict::of(record) {
        Verdict::Gone => "gone",
        Verdict::Fails if matches!(record.status, Some(400..500)) => "unread",
        Verdict::Fails | Verdict::Unknown if record.outcome.is_failure() && !record.checked => {
            "failed"
        }
        Verdict::Works | Verdict::Fails | Verdict::Unknown => "unread",
    }
}

async fn find_doubts(db: &mut Connection, hive: &Hive, old: &Job, new: &Job) -> Result<()> {
    let ran_out_of_links = new.has_run() && new.stopped_by.is_none() && !new.cancelled;
    if !ran_out_of_links || scratch::count(db, NEW_PAGES_THAT_FAILED)? > 0 {
        return Ok(db.execute_batch("INSERT INTO doubts SELECT key FROM absent")?);
    }
    manifests::add_each(hive, new, db, doubt_what_is_still_seen).await?;
    let spec: Spec = new.spec.read(hive).await?;
    manifests::add_each(hive, old, db, |db, manifest| add_ways(db, manifest, &spec)).await?;
    db.execute_batch(DOUBT_REDIRECTED)?;
    if old.kind == spec::Kind::Crawl {
        db.execute_batch(DOUBT_STARTS)?;
    }
    Ok(db.execute_batch(SPREAD_DOUBT)?)
}

/// For a manifest of the new job.
fn doubt_what_is_still_seen(db: &Connection, manifest: &Manifest) -> Result<()> {
    let absent_keys = scratch::keys_in(db, "absent", &manifest.links)?;
    for visit in &manifest.visits {
        for key in visit.found.links.iter().filter_map(|&at| absent_keys[at as usize].as_ref()) {
            doubt(db, key)?;
        }
        // A page that was reached by a redirect is there, though under another's record.
        if let Some(url) = visit.record.final_url.as_ref() {
            let sql = "INSERT OR IGNORE INTO doubts SELECT key FROM absent WHERE key = ?";
            db.prepare_cached(sql)?.execute([scratch::key(url)])?;
        }
        // A page that was too large to take all the links from may still hold any that it had.
        if visit.found.dropped > 0 || visit.record.scrape_truncated {
            doubt(db, &visit.entry.request.canonical())?;
        }
    }
    Ok(())
}

/// For a manifest of the old job.
fn add_ways(db: &Connection, manifest: &Manifest, new: &Spec) -> Result<()> {
    let absent_keys = scratch::keys_in(db, "absent", &manifest.links)?;
    let mut add = db.prepare_cached("INSERT OR IGNORE INTO ways VALUES (?, ?)")?;
    for visit in &manifest.visits {
        let page = visit.entry.request.canonical();
        for position in visit.found.links.iter().map(|&position| position as usize) {
            let Some(target) = &absent_keys[position] else { continue };
            add.execute([&page, target])?;
            if !looks_for(new, manifest.links[position].1) {
                doubt(db, target)?;
            }
        }
    }
    Ok(())
}

/// A job says nothing of the kinds of link that it does not read.
fn looks_for(spec: &Spec, kind: LinkKind) -> bool {
    match kind {
        LinkKind::Page | LinkKind::Unfollowed | LinkKind::Listed => true,
        LinkKind::Next => spec.extract.next.is_some(),
        LinkKind::Cursor => spec.extract.cursor.is_some(),
        LinkKind::Asset => spec.extract.finds_assets(),
        LinkKind::Sitemap => spec.sitemaps,
    }
}

fn doubt(db: &Connection, key: &str) -> Result<()> {
    db.prepare_cached("INSERT OR IGNORE INTO doubts VALUES (?)")?.execute([key])?;
    Ok(())
}

fn read(db: &Connection, number: i64) -> rusqlite::Result<Difference> {
    let mut difference =
        db.prepare_cached("SELECT url, change, request FROM differences WHERE rowid = ?")?;
    let (url, word, request): (String, String, Option<String>) =
        difference.query_one([number], |row| row.try_into())?;
    let change = serde_json::from_value(word.into()).expect("`CONCLUDE` has the words of `Change`");
    let request = request.map(|json| serde_json::from_str(&json).expect("`add_records` wrote it"));
    Ok(Difference { url, change, request })
}
