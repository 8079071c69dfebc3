//! Turns a job's lists into its lanes' first entries.
//!
//! Nothing that is written here is visible before the last step commits, so a job is queued whole
//! or not at all. A compressed file or a workbook cannot be entered in the middle, so each step
//! reads from the start, and goes at least twice as far as the one before.

pub(crate) mod baseline;
pub(crate) mod rows;
mod seeds;
pub(crate) mod sources;

use std::collections::BTreeSet;

use honeybee_core::job::{Registration, Seeds};
use honeybee_core::spec::ListSource;
use honeybee_core::{Commit, Section, Step};
use serde::{Deserialize, Serialize};

use self::rows::RowChecker;
use self::seeds::{SeedWriter, Sharding};
use crate::schedules::uploads;
use crate::{Error, results};

/// The first step reads this many times the rows that are held in memory at once.
const FIRST_STEP_CHUNKS: u64 = 5;
/// The names go into the job's item, which every step reads.
const MAX_UNREAD_NAMED: usize = 20;
/// Every commit writes the job's item, so it stays small.
const FIRST_URL_CHARS: usize = 256;

#[derive(Serialize, Deserialize)]
struct Checkpoint {
    /// The job's lists, with each `s3://` prefix replaced by its objects.
    lists: Vec<ListSource>,
    /// How many URLs are in `seeds`.
    urls: u64,
    #[serde(rename = "deal")]
    sharding: Option<Sharding>,
    seeds: Seeds,
}

pub async fn prepare(step: &Step, checkpoint: Option<&Section>) -> honeybee_core::Result<Commit> {
    // Even a run that is cancelled does this, since an upload may expire before the next one.
    if let Some(schedule) = step.job.schedule.as_ref().filter(|_| checkpoint.is_none()) {
        match uploads::take(step, schedule).await {
            // A job that is being deleted may be so damaged that its options cannot be read.
            Err(error) if step.job.deleting && !error.is_transient() => {}
            taken => taken?,
        }
    }
    if step.job.cancelled {
        return Ok(Commit::Refused {
            error: "it was cancelled before its list was read".to_owned(),
        });
    }
    match read(step, checkpoint).await {
        Ok(commit) => Ok(commit),
        Err(Error::Hive(error)) => Err(error),
        Err(refusal) => Ok(Commit::Refused { error: refusal.to_string() }),
    }
}

async fn read(step: &Step, checkpoint: Option<&Section>) -> Result<Commit, Error> {
    let hive = &step.hive;
    let spec = step.spec().await?;
    let Checkpoint { lists, urls: done, sharding, seeds } = match checkpoint {
        Some(section) => section.read(hive).await?,
        None => {
            if let Some(destination) = &spec.results {
                results::probe(hive, &step.job, destination).await?;
            }
            let lists = sources::expand(hive, &spec.lists).await?;
            Checkpoint { lists, urls: 0, sharding: None, seeds: Seeds::new() }
        }
    };
    let stop_at = done + done.max(FIRST_STEP_CHUNKS * hive.settings.intake as u64);
    let mut checker = RowChecker::new(&spec);
    let mut writer = SeedWriter::new(step, &spec, sharding, seeds);
    let mut first_url = None;
    let mut unread = BTreeSet::new();

    for list in &lists {
        let mut rows = sources::open(hive, &spec, list).await?;
        unread.extend(rows.unread.drain(..).take(MAX_UNREAD_NAMED - unread.len()));
        while let Some(given) = checker.next(&mut rows).await? {
            let seq = given.seq;
            first_url.get_or_insert_with(|| {
                given.entry.url().as_str().chars().take(FIRST_URL_CHARS).collect()
            });
            if seq == stop_at {
                let (sharding, seeds, mut segment) = writer.finish(true).await?;
                let checkpoint = Checkpoint { lists, urls: seq, sharding: Some(sharding), seeds };
                let checkpoint = segment.add(&checkpoint).await?;
                segment.finish().await?;
                return Ok(Commit::Checkpoint { checkpoint, rows: seq });
            }
            writer.add(given, seq >= done).await?;
        }
    }

    let (listed, invalid) = checker.finish()?;
    let (Sharding { layout, lanes_on_a_stack }, seeds, mut segment) = writer.finish(false).await?;
    let (baselines, baseline_pages) = match &spec.since {
        Some(since) => {
            Some(baseline::write(hive, since, spec.compare, &layout, &mut segment).await?)
        }
        None => None,
    }
    .unzip();
    let baseline_pages = baseline_pages.unwrap_or(0);
    let (seeds, unread) = (segment.add(&seeds).await?, unread.into_iter().collect());
    let registration = Registration {
        layout,
        lanes_on_a_stack,
        seeds,
        baselines,
        baseline_pages,
        unread,
        first_url,
    };
    segment.finish().await?;
    Ok(Commit::Registered { registration, listed, invalid })
}
