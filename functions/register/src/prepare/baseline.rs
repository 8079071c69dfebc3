//! Reads the records of the job that `--since` names, and divides what they say among lanes.
//!
//! A run that a failure or a limit kept from some pages knows nothing of them, nor of those behind
//! them. The run that it was itself compared with is then asked, and so on back, or else one bad
//! night would make the whole site look new.

use std::collections::{BTreeMap, HashSet};

use futures::{StreamExt, TryStreamExt, stream};
use honeybee_core::baseline::{Baselines, MAX_RUNS, Mark, NO_LOG_ENTRY};
use honeybee_core::compare::Compare;
use honeybee_core::verdict::Verdict;
use honeybee_core::{Hive, Job, JobId, LaneId, Layout, Reason, Record, Section, Segment, pages};

use crate::Error;

/// One step holds some thirty bytes for each.
const MAX_PAGES: u64 = 10_000_000;
const PARALLEL_READS: usize = 8;

pub fn check_size(job: &Job) -> Result<(), Error> {
    if pages(job) > MAX_PAGES || job.log_len > NO_LOG_ENTRY {
        return Err(Error::Invalid(format!(
            "--since: job {} has over {MAX_PAGES} pages. Run without it, and compare the two with diff",
            job.id
        )));
    }
    Ok(())
}

fn pages(job: &Job) -> u64 {
    job.counts.fetched + job.counts.unchanged
}

/// Returns where the [`Baselines`] are, and how many pages they know.
pub async fn write(
    hive: &Hive,
    since: &JobId,
    compare: Compare,
    layout: &Layout,
    segment: &mut Segment,
) -> Result<(Section, u64), Error> {
    let deleted = || Error::Invalid(format!("--since: job {since} has been deleted"));
    let job = hive.job(since).await?.ok_or_else(deleted)?;
    check_size(&job)?;
    let mut history = History::new(layout, compare);
    let has_gaps = history.read(hive, &job).await;
    // Only a job that is whole after it has been read was whole while it was.
    hive.job(since).await?.filter(|job| !job.deleting).ok_or_else(deleted)?;
    if has_gaps? {
        history.fill_gaps(hive, job.value).await?;
    }

    let mut baselines = Baselines::default();
    for (lane, marks) in history.marks {
        baselines.add(hive, segment, lane, marks).await?;
    }
    Ok((segment.add(&baselines).await?, history.pages))
}

/// The last that is known of each page.
struct History<'a> {
    layout: &'a Layout,
    compare: Compare,
    pages: u64,
    marks: BTreeMap<LaneId, Vec<Mark>>,
    /// The keys of the pages that had a body or were gone: in the run being read, and in later ones.
    judged_now: Vec<u64>,
    judged_later: Option<HashSet<u64>>,
}

impl<'a> History<'a> {
    fn new(layout: &'a Layout, compare: Compare) -> Self {
        Self {
            layout,
            compare,
            pages: 0,
            marks: BTreeMap::new(),
            judged_now: Vec::new(),
            judged_later: None,
        }
    }

    async fn fill_gaps(&mut self, hive: &Hive, mut run: Job) -> honeybee_core::Result<()> {
        let mut pages_read = pages(&run);
        for _ in 1..MAX_RUNS {
            let Some(earlier) = &run.since else { break };
            let Some(earlier) = hive.job(earlier).await? else { break };
            run = earlier.value;
            pages_read += pages(&run);
            if run.deleting || pages_read > MAX_PAGES {
                break;
            }
            self.judged_later.get_or_insert_default().extend(self.judged_now.drain(..));
            match self.read(hive, &run).await {
                Ok(true) => {}
                // A run that is deleted meanwhile has given what it could.
                Ok(false) | Err(honeybee_core::Error::Missing(_)) => break,
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }

    /// Returns whether the run has gaps.
    async fn read(&mut self, hive: &Hive, run: &Job) -> honeybee_core::Result<bool> {
        let (mut next, mut has_gaps) = (0, run.stopped_by.is_some());
        loop {
            let entries = hive.log(&run.id, next).await?;
            if entries.is_empty() {
                return Ok(has_gaps);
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
                has_gaps |= records.iter().any(is_gap);
                records.iter().for_each(|record| self.add(record, number));
            }
        }
    }

    fn add(&mut self, record: &Record, log_entry: u64) {
        let Ok(request) = record.to_request() else { return };
        let key = pages::key(self.layout, &request);
        let log_entry = match &self.judged_later {
            None => log_entry,
            Some(judged) if judged.contains(&key) => return,
            Some(_) => NO_LOG_ENTRY,
        };
        self.pages += u64::from(record.sha256.is_some());
        for digest in self.compare.digests(record) {
            let mark = Mark::new(self.layout, key, &digest, log_entry);
            self.marks.entry(self.layout.lane(&request.url)).or_default().push(mark);
        }
        if record.sha256.is_some() || Verdict::of(record) == Verdict::Gone {
            self.judged_now.push(key);
        }
    }
}

/// Whether another run might have read the page.
fn is_gap(record: &Record) -> bool {
    record.outcome.is_failure()
        && !record.checked
        && record.reason != Some(Reason::TooLarge)
        && Verdict::of(record) != Verdict::Gone
}
