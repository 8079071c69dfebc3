//! What a job's lanes still have to do, for those who watch it. Nothing here writes.

use std::collections::BTreeMap;

use futures::{StreamExt, TryStreamExt, stream};
use honeybee_core::index::prefix;
use honeybee_core::{
    Batch, Entry, Hive, Host, Job, Lane, LaneId, Manifest, Request, Result, Task, Timestamp,
};
use url::Url;

use crate::State;

/// A long backlog knows its host and its length. Other entries must be read to be counted, so only
/// this many lanes' are, and this many of each.
const SAMPLED_LANES: usize = 16;
const SAMPLED_ENTRIES: usize = 2048;
const PARALLEL_READS: usize = 8;

/// The counts are exact for a small queue, and otherwise the least that there are.
#[derive(Default)]
pub struct Backlog {
    pub hosts: BTreeMap<Host, HostQueue>,
    /// URLs that have failed and are not yet due for their next try, and when the first is.
    pub retries: u64,
    pub next_retry: Option<Timestamp>,
}

#[derive(Clone, Copy, Default)]
pub struct HostQueue {
    pub queued: u64,
    /// The host has asked for time, is failing, or is another job's.
    pub held_until: Option<Timestamp>,
}

impl Backlog {
    pub async fn of(hive: &Hive, lanes: &[(LaneId, Lane)]) -> Result<Self> {
        let awake = lanes.iter().map(|(_, lane)| lane).filter(|lane| lane.task.is_work());
        let reads = awake.enumerate().map(|(nth, lane)| read(hive, lane, nth < SAMPLED_LANES));
        let mut reads = stream::iter(reads.collect::<Vec<_>>()).buffer_unordered(PARALLEL_READS);
        let mut backlog = Self::default();
        while let Some(queue) = reads.try_next().await? {
            backlog.add(queue, hive.now());
        }
        Ok(backlog)
    }

    fn add(&mut self, queue: LaneQueue, now: Timestamp) {
        for (host, length) in queue.backlogs {
            self.hosts.entry(host).or_default().queued += length as u64;
        }
        for (host, until) in queue.holds.into_iter().filter(|(_, until)| *until > now) {
            let held_until = &mut self.hosts.entry(host).or_default().held_until;
            *held_until = Some(until).max(*held_until);
        }
        for Entry { request, progress, .. } in queue.sample {
            self.hosts.entry(Host::of(&request.url)).or_default().queued += 1;
            if let Some(due) = progress.due.filter(|&due| due > now && progress.attempts > 0) {
                self.retries += 1;
                self.next_retry = Some(self.next_retry.map_or(due, |first| first.min(due)));
            }
        }
    }
}

#[derive(Default)]
struct LaneQueue {
    backlogs: Vec<(Host, usize)>,
    holds: BTreeMap<Host, Timestamp>,
    sample: Vec<Entry>,
}

async fn read(hive: &Hive, lane: &Lane, is_sampled: bool) -> Result<LaneQueue> {
    let Some(state) = &lane.state else { return Ok(LaneQueue::default()) };
    let State { mut frontier, .. } = state.read(hive).await?;
    let backlogs = frontier.take_backlogs().into_iter().map(|(host, queue)| (host, queue.len()));
    let (backlogs, holds) = (backlogs.collect(), frontier.holds());
    let mut sample = Vec::new();
    if is_sampled {
        sample = frontier.drain(hive, SAMPLED_ENTRIES, true).await?;
        sample.extend(in_flight(hive, &lane.task).await?);
    }
    Ok(LaneQueue { backlogs, holds, sample })
}

async fn in_flight(hive: &Hive, task: &Task) -> Result<Vec<Entry>> {
    Ok(match task {
        Task::Crawl { batch, .. } => batch.read::<Batch>(hive).await?.entries,
        Task::PostProcess { crawled: Some(crawled) } => {
            crawled.manifest.read::<Manifest>(hive).await?.unfinished
        }
        _ => Vec::new(),
    })
}

/// Whether the job has taken the URL on, so that it has a record or will get one.
pub async fn is_admitted(hive: &Hive, job: &Job, url: &Url) -> Result<bool> {
    let Some(layout) = job.registration.as_ref().map(|known| known.layout) else {
        return Ok(false);
    };
    let Some(state) = hive.lane(&job.id, layout.lane(url)).await?.value.state else {
        return Ok(false);
    };
    let State { index, .. } = state.read(hive).await?;
    let request = Request::get(url.clone());
    let facts = [layout.fingerprint(&request), layout.given(&request)];
    let known = index.find(hive, facts.map(prefix).into()).await?;
    Ok(facts.iter().any(|fact| known.contains(fact)))
}
