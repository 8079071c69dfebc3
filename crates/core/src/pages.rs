//! Which pages a crawl's lane has fetched, and which manifest has each one's visit.
//!
//! With it, a redirect to a page that is known costs no second request, and a page that turns out
//! to be nearer to the start has its links judged again without one.

use serde::{Deserialize, Serialize};

use crate::index::{Index, prefix};
use crate::{Hive, Hop, Layout, Reason, Request, Result, Role, Segment, Step, Visit};

/// A Bee holds 16 bytes for each. In a larger lane it knows only the pages of its own batch.
const MAX_PAGES_TO_LOAD: u64 = 1 << 21;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Pages {
    index: Index,
    /// Whether any was reached by a redirect, and so may be linked to under its own URL later.
    pub has_redirects: bool,
    /// The length of the log when this round began. What failed before that is to be tried again.
    round_start: u64,
}

/// Equal for two spellings of one page.
pub fn key(layout: &Layout, request: &Request) -> u64 {
    prefix(layout.fingerprint(request))
}

/// What became of the request for one page.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Traits(u8);

impl Traits {
    /// Only the start of a chain of redirects, which stands in for nothing.
    const START: Self = Self(0);
    const REACH: u8 = 0b11;
    const FAILED: u8 = 1 << 2;
    const REDIRECTED: u8 = 1 << 3;
    const PRIVATE: u8 = 1 << 4;

    /// `None` if another request for the same page could go differently.
    pub fn of(Visit { entry, record, found }: &Visit) -> Option<Self> {
        let is_refusal = record.reason == Some(Reason::HttpStatus)
            && !record.rate_limited
            && matches!(record.status, Some(400..=407 | 409..=424));
        let flags = [
            (is_refusal, Self::FAILED),
            (record.final_url.is_some(), Self::REDIRECTED),
            (found.private, Self::PRIVATE),
        ];
        let flags: u8 = flags.iter().filter(|(holds, _)| *holds).map(|(_, flag)| flag).sum();
        let is_settled = record.outcome.is_success() || is_refusal;
        // Where a POST redirects to, a site often shows the answer to the visitor's last POST.
        let is_shared = entry.request.is_plain_get() && !found.is_alias;
        (is_settled && is_shared).then(|| Self(flags | reach(entry.role)))
    }

    /// Whether this page can stand in for the answer to `hop`. URLs that no redirect connects are
    /// each fetched, since two that the user gave may differ by what the key leaves out.
    pub fn answers(self, role: Role, hop: &Hop) -> bool {
        self.0 & Self::REACH >= reach(role)
            && (hop.redirects > 0 || self.has(Self::REDIRECTED))
            && (hop.may_be_private || !self.has(Self::PRIVATE))
    }

    fn has(self, flag: u8) -> bool {
        self.0 & flag != 0
    }
}

/// How much of a response a role reads.
fn reach(role: Role) -> u8 {
    match role {
        Role::Check => 1,
        Role::Asset | Role::Detail => 2,
        Role::Page | Role::Sitemap => 3,
    }
}

/// One page: its key, a position in the log at or before its step's entry, and its traits.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Mark(u128);

impl Mark {
    fn new(key: u64, log_position: u64, traits: Traits) -> Self {
        Self(u128::from(key) << 64 | u128::from(log_position) << 8 | u128::from(traits.0))
    }

    pub fn key(self) -> u64 {
        prefix(self.0)
    }

    pub fn log_position(self) -> u64 {
        self.0 as u64 >> 8
    }

    pub fn traits(self) -> Traits {
        Traits(self.0 as u8)
    }
}

impl Pages {
    pub fn begin_round(&mut self, log_len: u64) {
        self.round_start = log_len;
    }

    /// Notes the visits that `step` records, each under the URL where it ended. `with_starts` notes
    /// each under its entry's URL too.
    pub async fn add(
        &mut self,
        step: &Step,
        segment: &mut Segment,
        visits: &[Visit],
        with_starts: bool,
    ) -> Result<()> {
        let (layout, mut marks) = (step.layout()?, Vec::new());
        for visit in visits {
            let traits = Traits::of(visit);
            let mut mark = |key, traits| marks.push(Mark::new(key, step.job.log_len, traits).0);
            if let Some(traits) = traits {
                self.has_redirects |= traits.has(Traits::REDIRECTED);
                mark(key(&layout, &visit.last_request()), traits);
            }
            let is_marked = traits.is_some() && visit.record.final_url.is_none();
            if with_starts && !is_marked && !visit.found.links.is_empty() {
                mark(key(&layout, &visit.entry.request), Traits::START);
            }
        }
        self.index.add(&step.hive, segment, marks).await
    }

    pub async fn find(&self, hive: &Hive, keys: Vec<u64>) -> Result<Vec<Mark>> {
        Ok(self.index.find(hive, keys).await?.into_iter().map(Mark).collect())
    }

    /// The marks that still hold, in order.
    pub async fn load(&self, hive: &Hive) -> Result<Vec<Mark>> {
        if self.index.values() > MAX_PAGES_TO_LOAD {
            return Ok(Vec::new());
        }
        let mut marks = self.index.load(hive, Mark).await?;
        marks.retain(|mark| {
            !mark.traits().has(Traits::FAILED) || mark.log_position() >= self.round_start
        });
        Ok(marks)
    }
}
