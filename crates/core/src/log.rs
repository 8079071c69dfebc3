//! A job's log: the numbered list of the steps whose records count.
//!
//! An entry is written in the transaction that commits its step. Readers trust only the log, so
//! what a dead or fenced worker left in the store is never seen.

use std::fmt;
use std::str::FromStr;

use futures::stream::{self, BoxStream};
use futures::{StreamExt, TryStreamExt};
use serde::{Deserialize, Serialize};

use crate::ports::{Key, Order};
use crate::{Hive, Job, JobId, LaneId, Record, Result, Section, Timestamp};

/// A section of records is closed at either size, and so is a page of results.
pub const SECTION_RECORDS: usize = 1000;
pub const SECTION_BYTES: usize = 1 << 20;

const ENTRIES_PER_READ: usize = 32;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct LogEntry {
    pub lane: LaneId,
    pub round: u32,
    /// Sections of JSON Lines.
    pub records: Vec<Section>,
    /// The Bee's manifest, which has each page's links.
    pub manifest: Option<Section>,
    /// That manifest's [`extractor`](crate::Manifest::extractor).
    #[serde(default)]
    pub extractor: u32,
    /// When the step ended, and how many of the job's URLs had records by then, how many of those
    /// were skipped, and how many were queued.
    #[serde(default)]
    pub at: Timestamp,
    #[serde(default)]
    pub recorded: u64,
    #[serde(default)]
    pub skipped: u64,
    #[serde(default)]
    pub queued: u64,
}

impl LogEntry {
    pub fn partition(job: &JobId) -> String {
        format!("log/{job}")
    }

    pub fn key(job: &JobId, number: u64) -> Key {
        Key { partition: Self::partition(job), sort: format!("{number:012}") }
    }
}

/// A place in a job's records.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Cursor {
    entry: u64,
    section: usize,
    /// How many of the section's records are behind it, whether or not they still count.
    record: usize,
}

impl Cursor {
    /// After all that the job has recorded so far.
    pub fn end_of(job: &Job) -> Self {
        Self { entry: job.log_len, ..Self::default() }
    }

    pub fn is_at_end_of(self, job: &Job) -> bool {
        self.entry >= job.log_len
    }
}

impl fmt::Display for Cursor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self { entry, section, record: 0 } => write!(f, "{entry}.{section}"),
            Self { entry, section, record } => write!(f, "{entry}.{section}.{record}"),
        }
    }
}

impl FromStr for Cursor {
    type Err = std::num::ParseIntError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (entry, rest) = text.split_once('.').unwrap_or((text, ""));
        let (section, record) = rest.split_once('.').unwrap_or((rest, "0"));
        Ok(Self { entry: entry.parse()?, section: section.parse()?, record: record.parse()? })
    }
}

impl Hive {
    /// Some entries of a job's log, from number `from` on.
    pub async fn log(&self, job: &JobId, from: u64) -> Result<Vec<LogEntry>> {
        let partition = LogEntry::partition(job);
        let after = from.checked_sub(1).map(|number| LogEntry::key(job, number).sort);
        let entries = self.items(&partition, Order::Ascending, after.as_deref(), ENTRIES_PER_READ);
        Ok(entries.await?.into_iter().map(|entry| entry.value).collect())
    }

    /// As [`Self::log`], but at least one entry, and only those that `job` had when it was read.
    pub async fn known_log(&self, job: &Job, from: u64) -> Result<Vec<LogEntry>> {
        let mut entries = self.log(&job.id, from).await?;
        entries.truncate(job.log_len.saturating_sub(from) as usize);
        if entries.is_empty() {
            return Err(crate::Error::Missing(format!("the log of job {}", job.id)));
        }
        Ok(entries)
    }

    /// The next page of the records that `job` had when it was read, and moves `cursor` past it.
    /// A page may be empty before the end.
    pub async fn records(&self, job: &Job, cursor: &mut Cursor) -> Result<Vec<Record>> {
        let page = self.placed_records(job, cursor).await?;
        Ok(page.into_iter().map(|(_, record)| record).collect())
    }

    /// As [`Self::records`], each with the cursor of a page that would start with it.
    pub async fn placed_records(
        &self,
        job: &Job,
        cursor: &mut Cursor,
    ) -> Result<Vec<(Cursor, Record)>> {
        let (mut page, mut bytes) = (Vec::new(), 0);
        if cursor.is_at_end_of(job) {
            return Ok(page);
        }
        for entry in self.known_log(job, cursor.entry).await? {
            for section in entry.records.iter().skip(cursor.section) {
                if page.len() >= SECTION_RECORDS || bytes >= SECTION_BYTES {
                    return Ok(page);
                }
                let (records, size) = self.read_records(section).await?;
                let places = (0..).map(|record| Cursor { record, ..*cursor });
                let placed = places.zip(records).skip(cursor.record);
                page.extend(placed.filter(|(_, it)| job.is_current(entry.round, it)));
                bytes += size;
                *cursor = Cursor { section: cursor.section + 1, record: 0, ..*cursor };
            }
            *cursor = Cursor { entry: cursor.entry + 1, ..Cursor::default() };
        }
        Ok(page)
    }

    /// Every page of [`Self::records`].
    pub fn record_pages(&self, job: &Job) -> BoxStream<'static, Result<Vec<Record>>> {
        let start = (self.clone(), job.clone(), Cursor::default());
        let pages = stream::try_unfold(start, |(hive, job, mut cursor)| async move {
            if cursor.is_at_end_of(&job) {
                return Ok(None);
            }
            let page = hive.records(&job, &mut cursor).await?;
            Ok(Some((page, (hive, job, cursor))))
        });
        pages.boxed()
    }

    /// The same records, one at a time.
    pub fn all_records(&self, job: &Job) -> BoxStream<'static, Result<Record>> {
        self.record_pages(job).map_ok(|page| stream::iter(page).map(Ok)).try_flatten().boxed()
    }

    /// The records of one section, and their size as JSON.
    pub async fn read_records(&self, section: &Section) -> Result<(Vec<Record>, usize)> {
        let lines = section.read_bytes(self).await?;
        let records = serde_json::Deserializer::from_slice(&lines).into_iter();
        match records.collect() {
            Ok(records) => Ok((records, lines.len())),
            Err(cause) => Err(section.damaged(self, cause)),
        }
    }
}
