//! `--results`: writes a job's records as Parquet, each once, before the job ends.
//!
//! A store cannot refuse a worker that has lost its lease, so no late write may do harm:
//!
//! - The log is cut into parts by a fixed rule, and a part is written only if its name is free.
//!   Every try at a step therefore offers the same records under the same name.
//! - A part has a file for each [`Standing`], so a later round replaces all of a file's records or
//!   none. Such a file is emptied rather than deleted, which keeps its name taken.

use std::collections::BTreeMap;
use std::sync::Arc;

use bytes::Bytes;
use honeybee_core::ports::{Label, MAX_OBJECTS, Placed, Store};
use honeybee_core::results::{Destination, Progress};
use honeybee_core::round::Standing;
use honeybee_core::{Hive, Job, Result, Step};
use honeybee_export::RecordFile;

/// Each section costs a request, however small it is. A part has at most about this many.
const MAX_SECTIONS: usize = 2048;
/// Athena, Spark and Arrow pass over a name that starts so.
const PROBE: &str = "_honeybee";

/// Fails if the results could not be written, so that the job pauses before it has cost anything.
pub async fn probe(hive: &Hive, job: &Job, destination: &Destination) -> Result<()> {
    let store = hive.outside.open(&destination.place).await?;
    let (Placed::Created | Placed::Taken) =
        store.put(PROBE, Bytes::new(), &Label::default()).await?;
    store.list(&format!("{}/", partition(job)), None).await.map(drop)
}

/// Does one step's share of the writing. `None` if there is none left.
pub async fn write_some(step: &Step, destination: &Destination) -> Result<Option<Progress>> {
    let (hive, job) = (&step.hive, &step.job);
    let mut progress = job.results.clone().unwrap_or_else(|| Progress {
        folder: format!("{}/{}", destination.place.trim_end_matches('/'), partition(job)),
        ..Progress::default()
    });
    let has_replaced_files = progress.emptied_for < job.round;
    if job.deleting || !(has_replaced_files || progress.entry < job.log_len) {
        return Ok(None);
    }
    let store = hive.outside.open(&progress.folder).await?;
    // The old records go first, so that a reader never finds a URL twice.
    if has_replaced_files {
        empty_replaced(&store, job, &mut progress).await?;
    } else {
        for (name, file) in next_part(hive, job, destination, &mut progress).await? {
            let (Placed::Created | Placed::Taken) =
                store.put(&name.to_string(), file.into_bytes(), &Label::default()).await?;
        }
        store.sync().await?;
    }
    Ok(Some(progress))
}

/// Folders as Hive names its partitions, which Athena and DuckDB read as columns.
fn partition(job: &Job) -> String {
    let created_at = job.created_at.to_string();
    let (day, _) = created_at.split_once('T').expect("a time is shown as in RFC 3339");
    format!("day={day}/job={}", job.id)
}

/// Reads the part at `progress`, and moves that past it. A part holds records of one round only.
async fn next_part(
    hive: &Hive,
    job: &Job,
    &Destination { part_bytes, .. }: &Destination,
    progress: &mut Progress,
) -> Result<BTreeMap<FileName, RecordFile>> {
    let (mut files, mut bytes, mut own_round) = (BTreeMap::<_, RecordFile>::new(), 0, None);
    let part = progress.parts;
    progress.parts += 1;
    while progress.entry < job.log_len {
        for entry in hive.known_log(job, progress.entry).await? {
            let round = *own_round.get_or_insert(entry.round);
            for section in entry.records.iter().skip(progress.section) {
                if bytes >= part_bytes || entry.round != round {
                    return Ok(files);
                }
                let (records, size) = hive.read_records(section).await?;
                for record in &records {
                    let name = FileName { standing: Standing::of(record), round, part };
                    files.entry(name).or_default().push(record);
                }
                bytes += size.max(part_bytes / MAX_SECTIONS);
                progress.section += 1;
                // A local read need not yield, and other steps share this thread.
                tokio::task::yield_now().await;
            }
            (progress.entry, progress.section) = (progress.entry + 1, 0);
        }
    }
    Ok(files)
}

/// Goes through one page of the folder's names.
async fn empty_replaced(store: &Arc<dyn Store>, job: &Job, progress: &mut Progress) -> Result<()> {
    let mut names = store.list("", progress.emptied_to.as_deref()).await?;
    let (store, empty) = (store.replacing(), RecordFile::default().into_bytes());
    for name in &names {
        if FileName::parse(name).is_some_and(|file| job.has_replaced(file.round, file.standing)) {
            let (Placed::Created | Placed::Taken) =
                store.put(name, empty.clone(), &Label::default()).await?;
        }
    }
    progress.emptied_to = if names.len() == MAX_OBJECTS { names.pop() } else { None };
    if progress.emptied_to.is_none() {
        progress.emptied_for = job.round;
    }
    store.sync().await
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct FileName {
    standing: Standing,
    round: u32,
    part: u32,
}

impl FileName {
    fn parse(name: &str) -> Option<Self> {
        let (standing, numbers) = name.strip_suffix(".parquet")?.split_once('-')?;
        let (round, part) = numbers.split_once('-')?;
        Some(Self {
            standing: standing.parse().ok()?,
            round: round.parse().ok()?,
            part: part.parse().ok()?,
        })
    }
}

impl std::fmt::Display for FileName {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}-{}-{:05}.parquet", self.standing, self.round, self.part)
    }
}
