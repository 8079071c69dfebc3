//! A lane's frontier: breadth first, fair across hosts, with retries when they are due.
//!
//! A host with a long backlog has a queue of its own, so it neither blocks the others nor is
//! rewritten while it waits. All other hosts share one.

use std::collections::{BTreeMap, VecDeque};

use honeybee_core::batch::{MAX_HOSTS, Wait};
use honeybee_core::entry::Progress;
use honeybee_core::{Entry, Hive, Host, Reason, Record, Result, Segment, Timestamp};
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use crate::disk_queue::DiskQueue;

/// The least that a host is given, if it has that many, so that a new connection is worth making.
const MIN_SHARE: usize = 16;
const SUSPECT_GROUPS: usize = 4;

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Frontier {
    shared: DiskQueue,
    /// In the order in which they are next served.
    #[serde(with = "in_order")]
    backlogs: IndexMap<Host, DiskQueue>,
    /// Entries that are not due yet: each queue sorted by time, with the time of its first.
    later: Vec<(Timestamp, DiskQueue)>,
    /// Downloads that would hold everything else up.
    long: DiskQueue,
    /// Parts of a batch that killed its workers. Each is a batch by itself.
    suspects: Vec<DiskQueue>,
    /// What a later round may run again: by `retry`, and under a higher limit.
    failed: DiskQueue,
    skipped: DiskQueue,
    holds: BTreeMap<Host, Timestamp>,
    /// The hosts that other jobs hold, and the entries for them that have no queue of their own.
    wait: Option<Wait>,
    waiting: DiskQueue,
    /// The time on the lane's tickets, while it has any.
    pub waiting_since: Option<Timestamp>,
    /// Entries that this step has in hand, until [`Frontier::store`].
    #[serde(skip)]
    loose: IndexMap<Host, VecDeque<Entry>>,
    #[serde(skip)]
    not_due: Vec<Entry>,
}

/// How large a batch may be.
#[derive(Clone, Copy)]
pub struct Room {
    pub urls: usize,
    /// For a host that has the lane to itself, and for one that must stay busy while the step
    /// waits for a slower one.
    pub for_lone_host: usize,
    pub for_each_host: usize,
    /// A host with this many entries in hand gets a queue of its own.
    pub backlog: usize,
}

impl Frontier {
    pub fn requeue_failed(&mut self) {
        self.shared.absorb(std::mem::take(&mut self.failed));
    }

    pub fn requeue_skipped(&mut self) {
        self.shared.absorb(std::mem::take(&mut self.skipped));
    }

    /// Keeps the entry that got `record`, if a later round could replace that.
    pub fn keep_for_later(&mut self, mut entry: Entry, record: &Record) {
        let Progress { charged, attempts, .. } = entry.progress;
        if record.outcome.is_failure() {
            let last_failure = record.last_failure().map(Box::new);
            entry.progress = Progress { charged, last_failure, ..Progress::default() };
            self.failed.push_back(entry);
        } else if record.reason.is_some_and(Reason::is_limit) {
            // A POST that was answered with a redirect must not be sent again.
            let hop = entry.progress.hop.take().filter(|_| !entry.request.is_plain_get());
            entry.progress = Progress { charged, attempts, hop, ..Progress::default() };
            self.skipped.push_back(entry);
        }
    }

    pub fn hold(&mut self, holds: BTreeMap<Host, Timestamp>, now: Timestamp) {
        self.holds.extend(holds);
        self.holds.retain(|_, until| *until > now);
    }

    /// Takes note of the hosts at which a batch did not get its turn.
    pub fn wait_for(&mut self, wait: Option<Wait>) {
        if self.wait.is_none() {
            self.waiting_since = None;
        }
        let Some(mut wait) = wait else { return };
        self.waiting_since = self.waiting_since.or(wait.since);
        if let Some(Wait { mut hosts, until, .. }) = self.wait.take() {
            wait.hosts.append(&mut hosts);
            wait.until = wait.until.min(until);
        }
        self.wait = Some(wait);
    }

    /// Has the lane ask for those hosts again, if it has been called or has waited long enough.
    pub fn end_wait(&mut self, is_called: bool, now: Timestamp) {
        if self.wait.take_if(|wait| is_called || wait.until <= now).is_some() {
            self.shared.absorb(std::mem::take(&mut self.waiting));
        }
    }

    /// Each host that is not to be asked yet, and until when.
    pub fn holds(&self) -> BTreeMap<Host, Timestamp> {
        let waits =
            self.wait.iter().flat_map(|wait| wait.hosts.iter().map(|host| (host, &wait.until)));
        self.holds.iter().chain(waits).map(|(host, until)| (host.clone(), *until)).collect()
    }

    fn awaited_until(&self, host: &Host) -> Option<Timestamp> {
        self.wait.as_ref().filter(|wait| wait.hosts.contains(host)).map(|wait| wait.until)
    }

    fn held_until(&self, host: &Host) -> Option<Timestamp> {
        self.holds.get(host).copied().max(self.awaited_until(host))
    }

    pub fn take_backlogs(&mut self) -> IndexMap<Host, DiskQueue> {
        std::mem::take(&mut self.backlogs)
    }

    /// Puts what a batch did not finish back at the front.
    pub fn take_back(&mut self, mut entries: Vec<Entry>, poisoned: bool, now: Timestamp) {
        let group = entries.len().div_ceil(SUSPECT_GROUPS);
        while poisoned && !entries.is_empty() {
            self.suspects.push(entries.drain(entries.len().saturating_sub(group)..).collect());
        }
        for entry in entries.into_iter().rev() {
            self.place(entry, now, DiskQueue::push_front, VecDeque::push_front);
        }
    }

    pub fn add(&mut self, entries: Vec<Entry>, now: Timestamp) {
        for entry in entries {
            self.place(entry, now, DiskQueue::push_back, VecDeque::push_back);
        }
    }

    /// Keeps an entry out of the ready queues until the next batch is planned.
    pub fn postpone(&mut self, mut entry: Entry, until: Timestamp) {
        entry.progress.due = entry.progress.due.max(Some(until));
        self.not_due.push(entry);
    }

    fn place(
        &mut self,
        entry: Entry,
        now: Timestamp,
        onto_queue: fn(&mut DiskQueue, Entry),
        into_hand: fn(&mut VecDeque<Entry>, Entry),
    ) {
        let host = Host::of(entry.progress.hop.as_ref().map_or(entry.url(), |hop| hop.url()));
        if entry.progress.due.is_some_and(|due| due > now) {
            self.not_due.push(entry);
        } else if let Some(&until) = self.holds.get(&host).filter(|_| entry.progress.long) {
            self.postpone(entry, until);
        } else if self.awaited_until(&host).is_some()
            && (entry.progress.long || !self.backlogs.contains_key(&host))
        {
            onto_queue(&mut self.waiting, entry);
        } else if entry.progress.long {
            onto_queue(&mut self.long, entry);
        } else if let Some(queue) = self.backlogs.get_mut(&host) {
            onto_queue(queue, entry);
        } else {
            into_hand(self.loose.entry(host).or_default(), entry);
        }
    }

    /// Whether any entry could be fetched now, long downloads apart.
    pub fn has_ready(&self) -> bool {
        let is_free = |host| self.held_until(host).is_none();
        !self.shared.is_empty()
            || !self.suspects.is_empty()
            || self.loose.keys().any(is_free)
            || self.backlogs.iter().any(|(host, queue)| is_free(host) && !queue.is_empty())
    }

    /// When there will next be something to fetch; `None` if the queue is empty.
    pub fn next_due(&self, now: Timestamp) -> Option<Timestamp> {
        let backlogs = self.backlogs.iter().filter(|(_, queue)| !queue.is_empty());
        let hosts = backlogs.map(|(host, _)| host).chain(self.loose.keys());
        let held = hosts.map(|host| self.held_until(host).unwrap_or(now));
        let waiting =
            self.wait.as_ref().filter(|_| !self.waiting.is_empty()).map(|wait| wait.until);
        let later = self.later.iter().map(|(due, _)| *due);
        let not_due = self.not_due.iter().filter_map(|entry| entry.progress.due);
        let ready = (self.has_ready() || !self.long.is_empty()).then_some(now);
        held.chain(waiting).chain(later).chain(not_due).chain(ready).min()
    }

    pub fn has_suspects(&self) -> bool {
        !self.suspects.is_empty()
    }

    pub async fn take_suspects(&mut self, hive: &Hive) -> Result<Vec<Entry>> {
        let Some(queue) = self.suspects.last_mut() else { return Ok(Vec::new()) };
        let entries = queue.take(hive, usize::MAX).await?;
        self.suspects.pop_if(|queue| queue.is_empty());
        Ok(entries)
    }

    pub async fn take_long(&mut self, hive: &Hive) -> Result<Vec<Entry>> {
        self.long.take(hive, MIN_SHARE).await
    }

    /// The next batch. It can be empty while [`Frontier::has_ready`] holds.
    pub async fn take_batch(&mut self, hive: &Hive, room: Room) -> Result<Vec<Entry>> {
        let now = hive.now();
        self.wake_due(hive, room.urls, now).await?;
        self.start_backlogs(room.backlog);

        let is_alone = self.shared.is_empty() && self.loose.is_empty();
        let mut batch = Vec::new();
        let urls = if is_alone { room.urls } else { room.urls.div_ceil(2) };
        let held = self.holds();
        let free = self.backlogs.keys().filter(|host| !held.contains_key(host)).count();
        let most = if is_alone && free == 1 { room.for_lone_host } else { room.for_each_host };
        let share = (urls / free.max(1)).max(MIN_SHARE).min(most);
        let (mut passed, mut hosts) = (0, 0);
        for (host, queue) in &mut self.backlogs {
            if batch.len() == urls || hosts == MAX_HOSTS / 2 {
                break;
            }
            passed += 1;
            if !held.contains_key(host) {
                hosts += 1;
                batch.extend(queue.take(hive, share.min(urls - batch.len())).await?);
            }
        }
        let waiting = self.backlogs.split_off(passed);
        self.backlogs = waiting.into_iter().chain(std::mem::take(&mut self.backlogs)).collect();

        // What has waited in the shared queue comes before what has just been found.
        let older = self.shared.take(hive, room.urls - batch.len()).await?;
        let newer = std::mem::take(&mut self.loose).into_values().flatten();
        self.add(older.into_iter().chain(newer).collect(), now);
        for (_, entries) in self.loose.iter_mut().filter(|(host, _)| !self.holds.contains_key(host))
        {
            if batch.len() == room.urls || hosts == MAX_HOSTS {
                break;
            }
            hosts += 1;
            entries.make_contiguous().sort_by_key(|entry| entry.depth);
            let count = entries.len().min(room.for_each_host).min(room.urls - batch.len());
            batch.extend(entries.drain(..count));
        }
        self.loose.retain(|_, entries| !entries.is_empty());
        self.start_backlogs(room.backlog);
        Ok(batch)
    }

    async fn wake_due(&mut self, hive: &Hive, limit: usize, now: Timestamp) -> Result<()> {
        let mut woken = std::mem::take(&mut self.not_due);
        for (_, queue) in self.later.iter_mut().filter(|(due, _)| *due <= now) {
            woken.extend(queue.take(hive, limit.saturating_sub(woken.len()).max(1)).await?);
        }
        self.later.retain(|(_, queue)| !queue.is_empty());
        self.take_back(woken, false, now);
        Ok(())
    }

    pub fn start_backlogs(&mut self, size: usize) {
        for (host, entries) in self.loose.extract_if(.., |_, entries| entries.len() >= size) {
            self.backlogs.insert(host, entries.into_iter().collect());
        }
    }

    /// Up to about `limit` entries whatever their host's state, to be recorded as skipped. It is
    /// empty only if nothing is left. Without `everything`, it leaves suspects and what is not due.
    pub async fn drain(
        &mut self,
        hive: &Hive,
        limit: usize,
        everything: bool,
    ) -> Result<Vec<Entry>> {
        let mut drained: Vec<Entry> =
            std::mem::take(&mut self.loose).into_values().flatten().collect();
        let mut queues: Vec<&mut DiskQueue> = self.backlogs.values_mut().collect();
        queues.extend([&mut self.shared, &mut self.long, &mut self.waiting]);
        if everything {
            drained.append(&mut self.not_due);
            queues.extend(self.later.iter_mut().map(|(_, queue)| queue).chain(&mut self.suspects));
        }
        for queue in queues {
            drained.extend(queue.take(hive, limit.saturating_sub(drained.len())).await?);
        }
        self.backlogs.retain(|_, queue| !queue.is_empty());
        self.later.retain(|(_, queue)| !queue.is_empty());
        self.suspects.retain(|queue| !queue.is_empty());
        Ok(drained)
    }

    /// Whether [`Frontier::drain`] would find more that is not kept for `everything`.
    pub fn has_undrained(&self) -> bool {
        [&self.shared, &self.long, &self.waiting].iter().any(|queue| !queue.is_empty())
            || !self.backlogs.is_empty()
    }

    pub async fn store(&mut self, hive: &Hive, segment: &mut Segment) -> Result<()> {
        for (host, entries) in std::mem::take(&mut self.loose) {
            match self.holds.get(&host).copied() {
                Some(until) => entries.into_iter().for_each(|entry| self.postpone(entry, until)),
                None => entries.into_iter().for_each(|entry| self.shared.push_back(entry)),
            }
        }
        // Split where the wait doubles, so that waking the first does not mean rewriting the last.
        self.not_due.sort_by_key(|entry| entry.progress.due);
        let (now, mut waiting) = (hive.now(), std::mem::take(&mut self.not_due));
        while let Some(first) = waiting.first().and_then(|entry| entry.progress.due) {
            let count =
                waiting.partition_point(|e| e.progress.due <= Some(first + first.since(now)));
            self.later.push((first, waiting.drain(..count).collect()));
        }
        self.backlogs.retain(|_, queue| !queue.is_empty());

        let later = self.later.iter_mut().map(|(_, queue)| queue);
        let mut queues: Vec<&mut DiskQueue> = self.backlogs.values_mut().chain(later).collect();
        queues.extend([&mut self.shared, &mut self.long, &mut self.waiting, &mut self.failed]);
        queues.push(&mut self.skipped);
        queues.extend(&mut self.suspects);
        for queue in queues {
            queue.store(hive, segment).await?;
        }
        Ok(())
    }
}

/// A map as a list of pairs, because JSON does not promise to keep the order of an object.
mod in_order {
    use serde::{Deserializer, Serializer};

    use super::*;

    pub fn serialize<S: Serializer>(
        map: &IndexMap<Host, DiskQueue>,
        to: S,
    ) -> Result<S::Ok, S::Error> {
        to.collect_seq(map)
    }

    pub fn deserialize<'a, D: Deserializer<'a>>(
        from: D,
    ) -> Result<IndexMap<Host, DiskQueue>, D::Error> {
        Vec::<(Host, DiskQueue)>::deserialize(from).map(IndexMap::from_iter)
    }
}
