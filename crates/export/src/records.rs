//! A job's records, all or some.

use bytes::Bytes;
use futures::{Stream, TryStreamExt, future};
use honeybee_core::{Hive, Job, Record};

use crate::columns::{Column, Kind};
use crate::format::{Parquet, Writer};
use crate::lines::LineSet;
use crate::{Error, Report, Result};

/// Every field of a record, whether or not the job has it, so that all jobs' files fit together.
/// Users' queries rely on these: a new one goes at the end, here and in `examples/athena.sql`.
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
    ("usage", Kind::Json),
    ("headline", Kind::Text),
    ("author", Kind::Text),
    ("date", Kind::Date),
    ("language", Kind::Text),
    ("description", Kind::Text),
    ("canonical", Kind::Text),
    ("request", Kind::Json),
    ("final_method", Kind::Text),
    ("anchors", Kind::Json),
    ("unreadable", Kind::Json),
    ("markdown_reason", Kind::Text),
    ("markdown_error", Kind::Text),
    ("detail", Kind::Json),
    ("not_kept", Kind::Flag),
    ("text", Kind::Text),
    ("digest", Kind::Text),
    ("matches", Kind::Json),
    ("row", Kind::Integer),
    ("width", Kind::Integer),
    ("height", Kind::Integer),
    ("mislabelled", Kind::Flag),
    ("redirects", Kind::Json),
    ("rendered", Kind::Flag),
    ("shell", Kind::Flag),
    ("screenshot", Kind::Text),
    ("more_to_load", Kind::Flag),
    ("requests_failed", Kind::Flag),
    ("requested", Kind::Json),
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

impl Filter {
    pub(crate) fn check(self, job: &Job) -> Result<()> {
        if self.changed && job.since.is_none() {
            return Err(Error::Refused(format!(
                "job {} ran without --since, so its records do not say what changed. Compare it \
                 with another job by `honeybee diff OLD NEW`",
                job.id
            )));
        }
        Ok(())
    }
}

/// The records, in the order in which they were written.
pub fn records(hive: &Hive, job: &Job, filter: Filter) -> Result<Report<Record>> {
    Ok(Report::new(COLUMNS, filtered(hive, job, filter)?))
}

/// A Parquet file of records, made in memory, with the columns of [`records`].
pub struct RecordFile(Parquet<Vec<u8>>);

const IN_MEMORY: &str = "the columns are valid, and memory takes any write";

impl Default for RecordFile {
    fn default() -> Self {
        let columns = COLUMNS.iter().map(|&(name, kind)| Column { name: name.to_owned(), kind });
        Self(Parquet::new(columns.collect(), Vec::new()).expect(IN_MEMORY))
    }
}

impl RecordFile {
    pub fn push(&mut self, record: &Record) {
        self.0.push(record).expect(IN_MEMORY);
    }

    pub fn into_bytes(self) -> Bytes {
        self.0.into_inner().expect(IN_MEMORY).into()
    }
}

pub(crate) fn filtered(
    hive: &Hive,
    job: &Job,
    filter: Filter,
) -> Result<impl Stream<Item = Result<Record>> + use<>> {
    filter.check(job)?;
    let bodies = filter.unique.then(LineSet::new).transpose()?;
    Ok(hive.all_records(job).err_into().try_filter_map(move |record| {
        let is_wanted = (!filter.changed || record.change.is_some())
            && (!filter.failed || record.outcome.is_failure());
        let is_kept = match (&bodies, &record.sha256) {
            (Some(bodies), Some(sha256)) if is_wanted && !record.not_kept => bodies.insert(sha256),
            (Some(_), _) => Ok(false),
            (None, _) => Ok(is_wanted),
        };
        future::ready(is_kept.map(|is_kept| is_kept.then_some(record)))
    }))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_athena_table_has_every_column_in_a_type_that_reads_it() {
        let declare = |(name, kind): &(&str, Kind)| {
            let athena = match kind {
                Kind::Text | Kind::Json => "string",
                Kind::Texts => "array<string>",
                Kind::Integer => "bigint",
                Kind::Number => "double",
                Kind::Time => "timestamp",
                Kind::Date => "date",
                Kind::Flag | Kind::Boolean => "boolean",
                other => panic!("choose Athena's type for {other:?}"),
            };
            format!("    `{name}` {athena}")
        };
        let columns = COLUMNS.iter().map(declare).collect::<Vec<_>>().join(",\n");
        let table = format!("CREATE EXTERNAL TABLE pages (\n{columns}\n)");
        let recipe = include_str!("../../../examples/athena.sql");
        assert!(recipe.contains(&table), "examples/athena.sql must have:\n{table}");
    }
}
