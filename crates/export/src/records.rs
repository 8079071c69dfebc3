//! A job's records, all or some.

use futures::{Stream, TryStreamExt, future, stream};
use honeybee_core::Hive;
use honeybee_core::job::Job;
use honeybee_core::log::Cursor;
use honeybee_core::record::Record;
use rusqlite::Connection;

use crate::columns::Kind;
use crate::{Error, Report, Result, scratch};

/// Every field of a record, whether or not the job has it, so that all jobs' files fit together.
/// Users' queries rely on these: a new one goes at the end.
const COLUMNS: &[(&str, Kind)] = &[
    ("url", Kind::Text),
    ("final_url", Kind::Text),
    ("seq", Kind::Integer),
    ("meta", Kind::Json),
    ("outcome", Kind::Text),
    ("reason", Kind::Text),
    ("error", Kind::Text),
    ("status", Kind::Integer),
    ("content_type", Kind::Text),
    ("bytes", Kind::Integer),
    ("sha256", Kind::Text),
    ("fetched_at", Kind::Time),
    ("response_ms", Kind::Integer),
    ("attempts", Kind::Integer),
    ("etag", Kind::Text),
    ("last_modified", Kind::Text),
    ("depth", Kind::Integer),
    ("parent", Kind::Text),
    ("path", Kind::Text),
    ("warc", Kind::Json),
    ("duplicate_of", Kind::Text),
    ("checked", Kind::Flag),
    ("change", Kind::Text),
    ("title", Kind::Text),
    ("fields", Kind::Json),
    ("items", Kind::Json),
    ("scrape_truncated", Kind::Flag),
    ("markdown", Kind::Text),
    ("rate_limited", Kind::Flag),
];

/// Which records to take. The default is all.
#[derive(Clone, Copy, Debug, Default)]
pub struct Filter {
    /// Only the first record of each distinct body.
    pub unique: bool,
    /// Only those that differ from the job's `--since`.
    pub changed: bool,
    /// Only those that are `failed` or `lost`.
    pub failed: bool,
}

/// The records, in the order in which they were written.
pub fn records(hive: &Hive, job: &Job, filter: Filter) -> Result<Report<Record>> {
    Ok(Report::new(COLUMNS, filtered(hive, job, filter)?))
}

pub(crate) fn pages(hive: &Hive, job: &Job) -> impl Stream<Item = Result<Vec<Record>>> + use<> {
    let start = (hive.clone(), job.clone(), Cursor::default());
    stream::try_unfold(start, |(hive, job, mut cursor)| async move {
        if cursor.is_at_end_of(&job) {
            return Ok(None);
        }
        let page = hive.records(&job, &mut cursor).await?;
        Ok(Some((page, (hive, job, cursor))))
    })
}

pub(crate) fn filtered(
    hive: &Hive,
    job: &Job,
    filter: Filter,
) -> Result<impl Stream<Item = Result<Vec<Record>>> + use<>> {
    if filter.changed && job.since.is_none() {
        return Err(Error::Refused(format!(
            "job {} ran without --since, so its records do not say what changed. Compare it with \
             another job by `honeybee diff OLD NEW`",
            job.id
        )));
    }
    let schema = "CREATE TABLE bodies (sha256 TEXT PRIMARY KEY) WITHOUT ROWID";
    let bodies = filter.unique.then(|| scratch::open(schema)).transpose()?;
    Ok(pages(hive, job).and_then(move |mut page| {
        page.retain(|record| !filter.changed || record.change.is_some());
        page.retain(|record| !filter.failed || record.outcome.is_failure());
        future::ready(match &bodies {
            Some(bodies) => with_new_bodies(bodies, page),
            None => Ok(page),
        })
    }))
}

fn with_new_bodies(bodies: &Connection, page: Vec<Record>) -> Result<Vec<Record>> {
    let mut add = bodies.prepare_cached("INSERT OR IGNORE INTO bodies VALUES (?)")?;
    let mut kept = Vec::new();
    for record in page {
        if record.sha256.is_some() && add.execute([&record.sha256])? == 1 {
            kept.push(record);
        }
    }
    Ok(kept)
}
