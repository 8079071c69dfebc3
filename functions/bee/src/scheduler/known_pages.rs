//! The pages that a crawl's lane has fetched or is fetching, so that redirects do not fetch one twice.

use std::collections::{HashMap, HashSet};

use honeybee_core::pages::{Mark, Pages, Traits};
use honeybee_core::{Hive, Result, Visit};

use super::PendingRequest;
use crate::aliases::Original;

pub struct KnownPages {
    /// Those of earlier steps, which are read only once a redirect makes them matter.
    unread: Option<Pages>,
    matters: bool,
    /// Whether start URLs have passwords, with which one page may answer each of them differently.
    has_logins: bool,
    earlier: Vec<Mark>,
    /// Those of the batch before, while it is being committed.
    unrecorded: HashSet<u64>,
    own: HashMap<u64, Own>,
}

/// A page of this step.
enum Own {
    InFlight {
        is_redirected: bool,
        followers: Vec<PendingRequest>,
    },
    /// It leads elsewhere, so nothing is gained by waiting for another request for it.
    Redirects,
    Visited(Traits),
}

pub enum Knowledge {
    None,
    InFlight,
    /// The next step will know it as fetched.
    Unrecorded,
    Fetched(Original),
}

impl KnownPages {
    pub fn new(pages: Pages, has_logins: bool) -> Self {
        let matters = pages.has_redirects;
        let (earlier, unrecorded, own) = Default::default();
        Self { unread: Some(pages), matters, has_logins, earlier, unrecorded, own }
    }

    pub fn with_unrecorded(self, unrecorded: HashSet<u64>) -> Self {
        Self { unrecorded, ..self }
    }

    /// The keys of the pages that this step has fetched.
    pub fn into_fetched(self) -> HashSet<u64> {
        let visited = self.own.into_iter().filter(|(_, own)| matches!(own, Own::Visited(_)));
        visited.map(|(key, _)| key).collect()
    }

    pub fn expect(&mut self, pending: &PendingRequest) {
        self.matters |= pending.hop.redirects > 0;
    }

    pub async fn load_if_needed(&mut self, hive: &Hive) -> Result<()> {
        if let Some(pages) = self.unread.take_if(|_| self.matters) {
            self.earlier = pages.load(hive).await?;
        }
        Ok(())
    }

    pub fn of(&self, PendingRequest { entry, hop, key, .. }: &PendingRequest) -> Knowledge {
        let is_personal = (self.has_logins && entry.seq.is_some()) || !entry.request.is_plain_get();
        if is_personal || entry.checksum.is_some() || entry.progress.partial.is_some() {
            return Knowledge::None;
        }
        let same = &self.earlier[self.earlier.partition_point(|mark| mark.key() < *key)..];
        let mut same = same.iter().take_while(|mark| mark.key() == *key);
        if let Some(mark) = same.find(|mark| mark.traits().answers(entry.role, hop)) {
            return Knowledge::Fetched(Original::Earlier { log_position: mark.log_position() });
        }
        match self.own.get(key) {
            Some(Own::Visited(traits)) if traits.answers(entry.role, hop) => {
                Knowledge::Fetched(Original::Own)
            }
            Some(Own::InFlight { is_redirected, .. }) if *is_redirected || hop.redirects > 0 => {
                Knowledge::InFlight
            }
            _ if self.unrecorded.contains(key) => Knowledge::Unrecorded,
            _ => Knowledge::None,
        }
    }

    pub fn start(&mut self, pending: &PendingRequest) {
        let is_redirected = pending.hop.redirects > 0;
        self.own
            .entry(pending.key)
            .or_insert(Own::InFlight { is_redirected, followers: Vec::new() });
    }

    /// Keeps a request until the one that is [`Knowledge::InFlight`] has ended.
    pub fn follow(&mut self, pending: PendingRequest) {
        match self.own.get_mut(&pending.key) {
            Some(Own::InFlight { followers, .. }) => followers.push(pending),
            _ => unreachable!("only a request in flight is followed"),
        }
    }

    /// Returns the requests that were waiting for this one.
    pub fn end(&mut self, key: u64, visit: Option<&Visit>, redirects: bool) -> Vec<PendingRequest> {
        let before = match visit.and_then(Traits::of) {
            Some(traits) => self.own.insert(key, Own::Visited(traits)),
            None if redirects => self.own.insert(key, Own::Redirects),
            None => self.own.remove(&key),
        };
        if let Some(Own::InFlight { followers, .. }) = before { followers } else { Vec::new() }
    }
}
