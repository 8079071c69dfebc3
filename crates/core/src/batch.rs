//! What a Bee is given, and what it gives back.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use serde::{Deserialize, Serialize};

use crate::index::Index;
use crate::pages::Pages;
use crate::{Entry, Host, Link, Result, Step, Task, Timestamp, Visit, is_default};

/// The most hosts in one batch, which bounds the size of a claim on them.
pub const MAX_HOSTS: usize = 1024;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Batch {
    pub entries: Vec<Entry>,
    /// The lane's seen set, if the Bee may go on with the links that it finds.
    pub seen: Option<Index>,
    /// Whether other URLs of the lane are waiting for this batch to end.
    pub holds_others_up: bool,
    /// Whether these URLs were in a batch that killed its workers.
    pub suspect: bool,
    /// What a crawl's lane has fetched so far.
    pub pages: Option<Pages>,
    /// Since when the lane has had a ticket for a crowded host.
    pub waiting_since: Option<Timestamp>,
    /// How many of `entries`, at their end, are for the Bee to fetch while it commits the others.
    #[serde(default, skip_serializing_if = "is_default")]
    pub reserve: usize,
}

impl Batch {
    /// Takes the reserve out, as a batch of its own.
    pub fn take_reserve(&mut self) -> Self {
        let own = self.entries.len().saturating_sub(std::mem::take(&mut self.reserve));
        let (entries, pages) = (self.entries.split_off(own), self.pages.clone());
        let waiting_since = self.waiting_since;
        Self { entries, pages, waiting_since, holds_others_up: true, ..Self::default() }
    }

    /// How many hosts its URLs are on.
    pub fn hosts(&self) -> usize {
        HashSet::<_>::from_iter(self.entries.iter().map(|entry| entry.url().host())).len()
    }

    /// How many of its URLs `--max-pages` has yet to count.
    pub fn uncharged(&self) -> u64 {
        self.entries.iter().filter(|entry| !entry.progress.charged).count() as u64
    }

    /// Whether it may be what killed a worker.
    pub fn is_on_trial(&self, step: &Step) -> bool {
        self.suspect || step.lane.step_state.deaths > 0
    }
}

/// Every entry of the batch is in `visits` or `unfinished`, once.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Manifest {
    pub visits: Vec<Visit>,
    /// Entries not reached, and those that are to be tried again or carried on.
    pub unfinished: Vec<Entry>,
    /// The distinct links of all the visits.
    pub links: Vec<Link>,
    /// Hosts that are not to be asked again before a time.
    pub holds: BTreeMap<Host, Timestamp>,
    /// How much of the batch's allowance was used.
    pub charged: u64,
    /// Whether the batch keeps killing its workers, and `unfinished` should be split.
    pub poisoned: bool,
    /// Whether nothing was done, because none of the batch's hosts could be asked in time.
    #[serde(default, skip_serializing_if = "is_default")]
    pub turned_away: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    pub wait: Option<Wait>,
    /// The version of the extractor that read its pages. The first release wrote none.
    #[serde(default)]
    pub extractor: u32,
    /// How many of `unfinished`, at their start, are being fetched already. They are the next batch.
    #[serde(default, skip_serializing_if = "is_default")]
    pub ahead: usize,
    /// Whether every URL is from the batch, and so is in the seen set.
    #[serde(default, skip_serializing_if = "is_default")]
    pub took_no_links: bool,
}

/// Hosts that other jobs hold. The lane asks for them again when its turn is announced, and at the
/// latest at `until`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Wait {
    pub hosts: BTreeSet<Host>,
    pub until: Timestamp,
    /// If it has a ticket for any of them, the time on that ticket.
    pub since: Option<Timestamp>,
}

impl Step {
    /// The manifest that this step is to take in. It is empty if there is none.
    pub async fn manifest(&self) -> Result<Manifest> {
        match (self.take_handed_over(), &self.lane.task) {
            (Some(manifest), _) => Ok(manifest),
            (None, Task::PostProcess { crawled: Some(it) }) => it.manifest.read(&self.hive).await,
            (None, _) => Ok(Manifest::default()),
        }
    }

    /// The manifest that this lane recorded at a [`log_position`](crate::pages::Mark::log_position).
    pub async fn manifest_at(&self, log_position: u64) -> Result<Manifest> {
        match self.own_log_entry(log_position).await?.manifest {
            Some(section) => section.read(&self.hive).await,
            None => Err(self.damaged("a step that fetched pages has no manifest")),
        }
    }
}
