//! Reads the records of the job that `--since` names, and deals what they say out to lanes.

use std::collections::BTreeMap;

use futures::{StreamExt, TryStreamExt, stream};
use honeybee_hive::Hive;
use honeybee_hive::baseline::{Baselines, MAX_LOG_ENTRIES, Mark};
use honeybee_hive::ids::{JobId, LaneId};
use honeybee_hive::job::Job;
use honeybee_hive::section::{Section, Sheaf};
use honeybee_hive::urls::Layout;

use crate::Error;

/// One step holds sixteen bytes for each.
const MAX_PAGES: u64 = 10_000_000;
const PARALLEL_READS: usize = 8;

pub fn check_size(job: &Job) -> Result<(), Error> {
    if job.counts.fetched + job.counts.unchanged > MAX_PAGES || job.log_len > MAX_LOG_ENTRIES {
        return Err(Error::Invalid(format!(
            "--since: job {} has over {MAX_PAGES} pages. Run without it, and compare the two with diff",
            job.id
        )));
    }
    Ok(())
}

pub async fn write(
    hive: &Hive,
    since: &JobId,
    layout: &Layout,
    sheaf: &mut Sheaf,
) -> Result<Section, Error> {
    let deleted = || Error::Invalid(format!("--since: job {since} has been deleted"));
    let job = hive.job(since).await?.ok_or_else(deleted)?;
    check_size(&job)?;
    let marks = read(hive, &job, layout).await;
    // Only a job that is whole after it has been read was whole while it was.
    hive.job(since).await?.filter(|job| !job.deleting).ok_or_else(deleted)?;

    let mut baselines = Baselines::default();
    for (lane, marks) in marks? {
        baselines.add(hive, sheaf, lane, marks).await?;
    }
    Ok(sheaf.add(&baselines).await?)
}

async fn read(
    hive: &Hive,
    job: &Job,
    layout: &Layout,
) -> honeybee_hive::Result<BTreeMap<LaneId, Vec<Mark>>> {
    let mut marks: BTreeMap<LaneId, Vec<Mark>> = BTreeMap::new();
    let mut next = 0;
    loop {
        let entries = hive.log(&job.id, next).await?;
        if entries.is_empty() {
            return Ok(marks);
        }
        let mut sections = Vec::new();
        for entry in entries {
            sections.extend(entry.records.into_iter().map(|section| (next, section)));
            next += 1;
        }
        let read = |(number, section): (u64, Section)| async move {
            hive.read_records(&section).await.map(|(records, _)| (number, records))
        };
        let mut sections = stream::iter(sections).map(read).buffered(PARALLEL_READS);
        while let Some((number, records)) = sections.try_next().await? {
            for record in records {
                if let (Ok(url), Some(sha256)) = (record.url.parse(), &record.sha256) {
                    let mark = Mark::new(layout, &url, sha256, number);
                    marks.entry(layout.lane(&url)).or_default().push(mark);
                }
            }
        }
    }
}
