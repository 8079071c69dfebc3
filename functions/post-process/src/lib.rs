//! Post-process: takes in what a lane's Bee fetched and what other lanes posted, writes the
//! records, and plans the next batch. It depends on `core`.

mod admit;
pub mod backlog;
mod bodies;
mod depths;
mod disk_queue;
mod frontier;
mod matches;
mod plan;
mod records;

use std::collections::{HashSet, VecDeque};

use async_trait::async_trait;
use futures::{StreamExt, TryStreamExt, stream};
use honeybee_core::crawl::LeftOut;
use honeybee_core::index::Index;
use honeybee_core::job::Seeds;
use honeybee_core::lane::Parcel;
use honeybee_core::pages::Pages;
use honeybee_core::spec::Kind;
use honeybee_core::step::Processed;
use honeybee_core::{Commit, Entry, Result, Stage, Step, Task, Visit};
use serde::{Deserialize, Serialize};

use crate::depths::Depths;
use crate::disk_queue::DiskQueue;
use crate::frontier::Frontier;
use crate::records::Records;

/// A step stops taking in parcels once their entries take this much memory.
const MAX_INTAKE_BYTES: usize = 32 << 20;
const PARALLEL_POSTS: usize = 8;

pub struct PostProcess;

/// All that a lane knows. It changes only through a commit, so a crash or a fenced worker cannot
/// mark a URL as seen without also queueing it.
#[derive(Default, Serialize, Deserialize)]
struct State {
    round: u32,
    /// Parcels that have arrived and are still to be read, the user's own list first.
    unread: VecDeque<Parcel>,
    /// Under a depth limit: links of the level after this one, and of the level being admitted.
    #[serde(default)]
    next_level: DiskQueue,
    #[serde(default)]
    level: DiskQueue,
    /// The most that one batch has had. The last batch's would not do: a small one has few.
    #[serde(default)]
    most_hosts: usize,
    index: Index,
    #[serde(default)]
    pages: Pages,
    #[serde(default)]
    depths: Depths,
    frontier: Frontier,
}

#[async_trait]
impl Stage for PostProcess {
    async fn work(&self, step: &Step) -> Result<Commit> {
        let Task::PostProcess { crawled } = &step.lane.task else { return Err(step.misrouted()) };
        let hive = &step.hive;
        let (spec, mut state, mut manifest) =
            futures::try_join!(step.spec(), State::load(step), step.manifest())?;
        let ahead = manifest.ahead.min(manifest.unfinished.len());
        let ahead: Vec<Entry> = manifest.unfinished.drain(..ahead).collect();
        // A call to a host may be for the batch that is out, whose wait is not known yet.
        let mut taken = step.lane.inbox.clone();
        taken.retain(|parcel| *parcel != Parcel::Turn || ahead.is_empty());

        let arrivals = state.read_parcels(step).await?;
        let State { index, pages, depths, .. } = &mut state;
        if spec.depth.is_some() {
            depths.correct(step, &mut manifest.visits).await?;
        }
        let revisits = depths.revisit(step, pages, &mut manifest).await?;
        let mut admitted =
            admit::admit(step, &spec, index, depths, &manifest, &revisits.visits, arrivals).await?;
        admitted.counts.leave_out(LeftOut::Depth, revisits.only_tested);
        let matched = matches::matched(&step.job.unmatched, &manifest);
        let batch = manifest.visits.iter().map(|visit| &visit.entry).chain(&manifest.unfinished);
        let hosts: HashSet<_> = batch.map(|entry| entry.url().host()).collect();
        state.most_hosts = state.most_hosts.max(hosts.len());
        drop(std::mem::take(&mut manifest.links));
        admitted.next_level.into_iter().for_each(|entry| state.next_level.push_back(entry));

        let is_private_listed = |Visit { entry, record, found }: &&Visit| {
            entry.in_list && found.private && record.outcome.is_success()
        };
        admitted.counts.private_listed +=
            manifest.visits.iter().filter(is_private_listed).count() as u64;

        let mut segment = step.segment();
        let mut records = Records::new(admitted.counts);
        let State { frontier, index, pages, depths, .. } = &mut state;
        depths.store(hive, &mut segment, admitted.depths, admitted.shortcuts).await?;
        if spec.kind == Kind::Crawl {
            pages.add(step, &mut segment, &manifest.visits, spec.depth.is_some()).await?;
        }
        // A page that `--next` led to has its start page's depth, and comes after it.
        manifest.visits.sort_by_cached_key(|Visit { entry, found, .. }| {
            (found.is_alias, entry.depth, entry.seq.unwrap_or(u64::MAX))
        });
        let originals =
            bodies::mark_duplicates(step, &admitted.bodies, &mut manifest.visits).await?;
        for (visit, original) in manifest.visits.into_iter().zip(originals) {
            tokio::task::coop::consume_budget().await;
            let section = records.add(&mut segment, &visit.entry, &visit.record).await?;
            admitted.facts.extend(original.map(|body| body.found_in(step, section)));
            frontier.keep_for_later(visit.entry, &visit.record);
        }
        frontier.hold(manifest.holds, hive.now());
        if crawled.is_some() {
            frontier.wait_for(manifest.wait);
        }
        frontier.end_wait(step.lane.inbox.contains(&Parcel::Turn), hive.now());
        frontier.take_back(manifest.unfinished, manifest.poisoned, hive.now());
        frontier.add(admitted.entries, hive.now());
        index.add(hive, &mut segment, admitted.facts).await?;

        let (charged, extractor) = (manifest.charged, manifest.extractor);
        let (plan, stopped_by) =
            plan::plan(step, &spec, &mut state, &mut segment, &mut records, charged, ahead).await?;
        let (records, counts) = records.finish(&mut segment).await?;
        state.frontier.store(hive, &mut segment).await?;
        state.level.store(hive, &mut segment).await?;
        state.next_level.store(hive, &mut segment).await?;
        let state = segment.add(&state).await?;
        let mut parcels = Vec::new();
        for (lane, entries) in admitted.outbox {
            for entries in entries.chunks(hive.settings.intake) {
                parcels.push((lane, segment.add(entries).await?));
            }
        }
        segment.finish().await?;

        let posts = parcels
            .into_iter()
            .map(|(lane, parcel)| async move { step.post(lane, Some(&parcel)).await });
        stream::iter(posts).buffer_unordered(PARALLEL_POSTS).try_collect::<()>().await?;

        let processed = Processed {
            state,
            taken,
            records,
            extractor,
            counts,
            matched,
            charged,
            stopped_by,
            plan,
        };
        Ok(Commit::Processed(Box::new(processed)))
    }
}

impl State {
    async fn load(step: &Step) -> Result<Self> {
        let mut state = match &step.lane.state {
            Some(section) => section.read(&step.hive).await?,
            None => {
                let mut seeds: Seeds = step.registration()?.seeds.read(&step.hive).await?;
                let own = seeds.remove(&step.lane_id).unwrap_or_default();
                Self { unread: own.into_iter().map(Parcel::Entries).collect(), ..Self::default() }
            }
        };
        if state.round < step.job.retry_round() {
            state.frontier.requeue_failed();
        }
        if state.round < step.job.resumed_round {
            state.frontier.requeue_skipped();
        }
        if state.round < step.job.round {
            state.round = step.job.round;
            state.pages.begin_round(step.job.log_len);
        }
        state.unread.extend(step.lane.inbox.iter().filter(|&it| *it != Parcel::Turn).cloned());
        Ok(state)
    }

    /// The entries of as many parcels as one step should hold.
    async fn read_parcels(&mut self, step: &Step) -> Result<Vec<Entry>> {
        let (mut entries, mut bytes) = (Vec::new(), 0);
        while entries.len() < step.hive.settings.intake && bytes < MAX_INTAKE_BYTES {
            match self.unread.pop_front() {
                Some(Parcel::Entries(section)) => {
                    let more: Vec<Entry> = section.read(&step.hive).await?;
                    bytes += more.iter().map(Entry::weight).sum::<usize>();
                    entries.extend(more);
                }
                Some(Parcel::Bundle(section)) => {
                    self.unread.extend(section.read::<Vec<Parcel>>(&step.hive).await?);
                }
                Some(Parcel::Turn) => self.frontier.end_wait(true, step.hive.now()),
                None => break,
            }
        }
        let room = step.hive.settings.intake.saturating_sub(entries.len());
        entries.extend(self.level.take(&step.hive, room).await?);
        Ok(entries)
    }
}

#[cfg(test)]
mod tests;
