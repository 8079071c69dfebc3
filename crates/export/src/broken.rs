//! The links that do not work, each with the pages that hold it.

use futures::TryStreamExt;
use honeybee_core::caveat::{self, Caveat};
use honeybee_core::crawl::LeftOut;
use honeybee_core::verdict::Verdict;
use honeybee_core::{Hive, Job, Manifest, Reason, Record, Spec, spec};
use rusqlite::Connection;
use serde::{Deserialize, Serialize};

use crate::columns::Kind;
use crate::manifests::{self, held};
use crate::{Findings, Report, Result, scratch};

const COLUMNS: &[(&str, Kind)] = &[
    ("url", Kind::Text),
    ("status", Kind::Integer),
    ("reason", Kind::Text),
    ("error", Kind::Text),
    ("pages", Kind::Texts),
];

const SCHEMA: &str = "
    CREATE TABLE failures (key TEXT, url TEXT, is_given INT, link TEXT, PRIMARY KEY (key, url));
    CREATE TABLE holders (key TEXT, page TEXT, PRIMARY KEY (key, page)) WITHOUT ROWID";

/// A sitemap that the job only guessed at is no one's link.
const CONCLUDE: &str = "
    CREATE TABLE broken AS SELECT key, link FROM failures
    WHERE is_given OR key IN (SELECT key FROM holders) ORDER BY url";

#[derive(Debug, Serialize, Deserialize)]
pub struct BrokenLink {
    pub url: String,
    /// `None` if no server answered.
    pub status: Option<u16>,
    pub reason: Option<Reason>,
    pub error: Option<String>,
    /// Every page that holds the link, sorted. A URL that the user gave may have none.
    pub pages: Vec<String>,
}

/// The broken links and assets, sorted by URL. A URL that was skipped, or whose host only limited
/// our rate, is not broken but unjudged. A job that has not ended may yet find more.
pub async fn broken(hive: &Hive, job: &Job) -> Result<Findings<BrokenLink>> {
    let mut db = scratch::open(SCHEMA)?;
    let mut unjudged = 0;
    let mut records = hive.all_records(job);
    while let Some(record) = records.try_next().await? {
        match Verdict::of(&record) {
            Verdict::Works => {}
            Verdict::Unknown => unjudged += 1,
            Verdict::Gone | Verdict::Fails => add_failure(&db, record)?,
        }
    }
    if scratch::count(&db, "failures")? > 0 {
        manifests::add_each(hive, job, &mut db, add_holders).await?;
    }
    db.execute_batch(CONCLUDE)?;
    let count = scratch::count(&db, "broken")?;
    let report = Report::new(COLUMNS, scratch::rows(db, count, read));
    let caveats = caveats(job, &job.spec.read(hive).await?, unjudged);
    Ok(Findings { report, found: count.unsigned_abs(), caveats })
}

/// Whether the job is a crawl that has not seen a single link.
pub fn has_read_nothing(job: &Job) -> bool {
    job.kind == spec::Kind::Crawl && job.counts.fetched + job.counts.unchanged == 0
}

fn caveats(job: &Job, spec: &Spec, unjudged: u64) -> Vec<Caveat> {
    let kind = caveat::Kind::NotTested;
    let mut caveats = Vec::new();
    if has_read_nothing(job) {
        caveats.push(Caveat::new(kind, 0, "No page was read, so no link was tested."));
    }
    if unjudged > 0 {
        let predicate = "could not be judged: skipped, or on a host that would not say. The \
                         records have the reasons";
        caveats.push(Caveat::counted(kind, unjudged, "URL", predicate));
    }
    if spec.extract.check_links {
        let unmeant = job.counts.left_out.iter().filter(|(why, _)| **why != LeftOut::Excluded);
        caveats.extend(unmeant.map(|(&why, &links)| {
            let left_out = Caveat::left_out(why, links);
            Caveat { kind, message: format!("Not tested: {}", left_out.message), ..left_out }
        }));
    } else {
        let message = "Only the URLs that the job fetched were tested.";
        caveats.push(Caveat::new(kind, 0, message).cured_by("check_links"));
    }
    caveats.extend(caveat::of_report(job));
    caveats
}

fn add_failure(db: &Connection, record: Record) -> Result<()> {
    let key = scratch::key_of(&record);
    let Record { url, seq, status, reason, error, .. } = record;
    let link = BrokenLink { url, status, reason, error, pages: Vec::new() };
    let json = serde_json::to_string(&link).expect("a link has only string keys");
    let mut add = db.prepare_cached("INSERT OR IGNORE INTO failures VALUES (?, ?, ?, ?)")?;
    add.execute((key, &link.url, seq.is_some(), json))?;
    Ok(())
}

fn add_holders(db: &Connection, manifest: &Manifest) -> Result<()> {
    let failed_keys = scratch::keys_in(db, "failures", &manifest.links)?;
    let mut add = db.prepare_cached("INSERT OR IGNORE INTO holders VALUES (?, ?)")?;
    for visit in &manifest.visits {
        for key in held(visit, &manifest.links).filter_map(|at| failed_keys[at].as_ref()) {
            add.execute([key, &visit.record.url])?;
        }
    }
    Ok(())
}

fn read(db: &Connection, number: i64) -> rusqlite::Result<BrokenLink> {
    let mut link = db.prepare_cached("SELECT key, link FROM broken WHERE rowid = ?")?;
    let (key, json): (String, String) = link.query_one([number], |row| row.try_into())?;
    let mut holders = db.prepare_cached("SELECT page FROM holders WHERE key = ? ORDER BY page")?;
    let pages = holders.query_map([key], |row| row.get(0))?.collect::<Result<_, _>>()?;
    Ok(BrokenLink { pages, ..serde_json::from_str(&json).expect("`add_failure` wrote it") })
}
