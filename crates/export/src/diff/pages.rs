//! How one job's pages differ from another's.
//!
//! Digests tell what was added or changed. It takes more to call a page gone when the new job has
//! no record of it, since the job may just not have got there. Such a page is *absent*, and it is
//! in *doubt* if the new job still saw a link to it, or if the old job reached it from a page that
//! is in doubt or that the new job could not read. Only the absent pages beyond doubt are gone.

use futures::TryStreamExt;
use honeybee_core::compare::Compare;
use honeybee_core::verdict::Verdict;
use honeybee_core::{Hive, Job, LinkKind, Manifest, Record, Spec, spec};
use rusqlite::Connection;

use crate::{Result, manifests, scratch};

/// The shape of the tables `old` and `new`. Two records are the same if either digest is.
const RECORDS: &str = "(
    key TEXT, url TEXT, digest TEXT, other_digest TEXT, state TEXT, change TEXT, final_key TEXT,
    is_given INT, is_watched INT, is_kept INT, is_cut INT, request TEXT,
    PRIMARY KEY (key, url)
) WITHOUT ROWID";

const SCHEMA: &str = "
    CREATE TABLE absent (key TEXT PRIMARY KEY) WITHOUT ROWID;
    CREATE TABLE doubts (key TEXT PRIMARY KEY) WITHOUT ROWID;
    CREATE TABLE unjudged (key TEXT PRIMARY KEY) WITHOUT ROWID;
    -- The old job's links to absent pages.
    CREATE TABLE ways (page TEXT, target TEXT, PRIMARY KEY (page, target)) WITHOUT ROWID";

const FIND_ABSENT: &str = "
    INSERT OR IGNORE INTO absent
    SELECT key FROM old WHERE state = 'read' AND key NOT IN (SELECT key FROM new)";

/// The old job cannot tell where a page leads that it never met, so that might be anywhere.
pub const NEW_PAGES_THAT_FAILED: &str =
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
    CREATE VIEW earlier AS SELECT key, url, request, is_watched, is_kept, coalesce(
        (SELECT digest = new.digest OR other_digest = new.other_digest FROM old
            WHERE old.key = new.key AND old.url = new.url),
        (SELECT max(digest = new.digest OR other_digest = new.other_digest) FROM old
            WHERE old.key = new.key)
    ) AS is_same FROM new WHERE state = 'read';

    CREATE VIEW later AS SELECT key, url, request, is_watched, coalesce(
        (SELECT state FROM new WHERE new.key = old.key AND new.url = old.url),
        (SELECT max(state) FROM new WHERE new.key = old.key),
        iif(key IN doubts, 'unread', 'gone')
    ) AS new_state FROM old WHERE state = 'read'";

const CONCLUDE: &str = "
    INSERT INTO differences (url, change, request, page)
    SELECT url, iif(is_same IS NULL, 'added', 'changed'), request, key FROM earlier
        WHERE iif(is_same IS NULL, is_watched, NOT is_same AND (is_watched OR is_kept))
    UNION ALL SELECT url, 'gone', request, key FROM later WHERE new_state = 'gone' AND is_watched
    ORDER BY url, request";

/// A job that ran since the old one has compared its pages already, and where the old one had
/// gaps, it knew what the runs before that had seen.
const CONCLUDE_SINCE: &str = "
    INSERT INTO differences (url, change, request, page)
    SELECT url, change, request, key FROM new WHERE change IS NOT NULL
        AND (change != 'gone' OR key NOT IN (SELECT key FROM old WHERE state = 'read'))
    UNION ALL SELECT url, 'gone', request, key FROM later WHERE new_state = 'gone' AND is_watched
    ORDER BY url, request";

const UNJUDGED: &str = "later WHERE new_state NOT IN ('read', 'gone')";

const CARRY: &str = "
    DELETE FROM old WHERE key NOT IN unjudged;
    INSERT INTO old SELECT * FROM new WHERE key NOT IN unjudged;
    DELETE FROM new;
    DELETE FROM absent;
    DELETE FROM doubts;
    DELETE FROM unjudged;
    DELETE FROM ways";

pub fn create(db: &Connection) -> Result<()> {
    db.execute_batch(&format!("CREATE TABLE old {RECORDS}; CREATE TABLE new {RECORDS}"))?;
    db.execute_batch(SCHEMA)?;
    Ok(db.execute_batch(VIEWS)?)
}

pub async fn add(
    db: &mut Connection,
    table: &str,
    hive: &Hive,
    job: &Job,
    compare: Compare,
) -> Result<()> {
    let mut pages = hive.record_pages(job);
    while let Some(page) = pages.try_next().await? {
        add_records(db, table, &page, compare)?;
    }
    Ok(())
}

/// Finds the pages that `new` leaves unjudged. `olds` are the runs whose pages are in `old`.
pub async fn judge(db: &mut Connection, hive: &Hive, olds: &[Job], new: &Job) -> Result<()> {
    if db.execute(FIND_ABSENT, [])? > 0 {
        find_doubts(db, hive, olds, new).await?;
    }
    Ok(db.execute_batch(&format!("INSERT OR IGNORE INTO unjudged SELECT key FROM {UNJUDGED}"))?)
}

/// Makes the new side the old one, with all that it left unjudged.
pub fn carry(db: &Connection) -> Result<()> {
    Ok(db.execute_batch(CARRY)?)
}

/// Adds the differences, sorted by URL. Returns how many pages are unjudged.
pub fn conclude(db: &Connection, ran_since: bool) -> Result<u64> {
    db.execute_batch(if ran_since { CONCLUDE_SINCE } else { CONCLUDE })?;
    Ok(scratch::count(db, &format!("{UNJUDGED} AND is_watched"))?.unsigned_abs())
}

fn add_records(db: &Connection, table: &str, records: &[Record], compare: Compare) -> Result<()> {
    let sql = format!("INSERT OR IGNORE INTO {table} VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)");
    let mut add = db.prepare(&sql)?;
    for record in records {
        let digests: Vec<_> =
            compare.digests(record).filter(|_| record.outcome.is_success()).collect();
        add.execute((
            scratch::key_of(record),
            &record.url,
            digests.first(),
            digests.last(),
            if digests.is_empty() { state_without_body(record) } else { "read" },
            record.change.map(|change| change.to_string()),
            record.final_url.as_deref().map(scratch::key),
            record.seq.is_some(),
            compare.watches(record),
            !record.not_kept,
            record.scrape_truncated,
            record.request.as_ref().map(scratch::json),
        ))?;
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

pub fn ran_out_of_links(job: &Job) -> bool {
    job.has_run() && job.stopped_by.is_none() && !job.cancelled
}

async fn find_doubts(db: &mut Connection, hive: &Hive, olds: &[Job], new: &Job) -> Result<()> {
    // Links lead a `get` nowhere, so they matter only if there is a crawl to compare with.
    let has_crawl = olds.iter().chain([new]).any(|job| job.kind == spec::Kind::Crawl);
    let links = if has_crawl { manifests::Links::All } else { manifests::Links::Recorded };
    if !ran_out_of_links(new)
        || scratch::count(db, NEW_PAGES_THAT_FAILED)? > 0
        || manifests::add_each(hive, new, links, db, doubt_what_is_still_seen).await? > 0
    {
        return Ok(db.execute_batch("INSERT OR IGNORE INTO doubts SELECT key FROM absent")?);
    }
    let spec: Spec = new.spec.read(hive).await?;
    for old in olds {
        manifests::add_each(hive, old, links, db, |db, manifest| add_ways(db, manifest, &spec))
            .await?;
    }
    db.execute_batch(DOUBT_REDIRECTED)?;
    if olds.iter().any(|old| old.kind == spec::Kind::Crawl) {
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
        LinkKind::Detail => spec.extract.detail.is_some(),
        LinkKind::Asset => spec.extract.finds_assets(),
        LinkKind::Sitemap => spec.sitemaps,
    }
}

fn doubt(db: &Connection, key: &str) -> Result<()> {
    db.prepare_cached("INSERT OR IGNORE INTO doubts VALUES (?)")?.execute([key])?;
    Ok(())
}
