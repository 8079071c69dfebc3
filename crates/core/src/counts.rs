//! A job's tallies, which each commit adds to.

use std::collections::BTreeMap;
use std::ops::AddAssign;

use serde::{Deserialize, Serialize};

use crate::crawl::LeftOut;
use crate::outcome::{Change, Outcome, Reason};
use crate::record::Record;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Counts {
    /// URLs in the user's lists, and those of them that lanes have taken in, repeats included.
    pub listed: u64,
    pub taken_in: u64,
    /// URLs that have a record or will get one, and those of them that the user gave.
    pub admitted: u64,
    pub given: u64,
    /// Failed and lost URLs that the user gave.
    pub given_failures: u64,
    /// Lines that `--skip-invalid` passed over.
    pub invalid: u64,
    pub fetched: u64,
    pub unchanged: u64,
    pub changes: BTreeMap<Change, u64>,
    pub bytes: u64,
    pub duplicates: u64,
    pub scrape_truncated: u64,
    pub reasons: BTreeMap<Reason, u64>,
    /// Distinct links that were not admitted.
    pub left_out: BTreeMap<LeftOut, u64>,
}

impl Counts {
    pub fn count(&mut self, record: &Record) {
        match record.reason {
            Some(reason) => *self.reasons.entry(reason).or_default() += 1,
            None if record.outcome == Outcome::Unchanged => self.unchanged += 1,
            None => {
                self.fetched += 1;
                self.bytes += record.bytes.unwrap_or(0);
            }
        }
        if let Some(change) = record.change {
            *self.changes.entry(change).or_default() += 1;
        }
        self.duplicates += u64::from(record.duplicate_of.is_some());
        self.scrape_truncated += u64::from(record.scrape_truncated);
        self.given_failures += u64::from(record.seq.is_some() && record.outcome.is_failure());
    }

    pub fn of(&self, outcome: Outcome) -> u64 {
        let reasons = self.reasons.iter().filter(|(why, _)| why.outcome() == outcome);
        match outcome {
            Outcome::Fetched => self.fetched,
            Outcome::Unchanged => self.unchanged,
            Outcome::Failed | Outcome::Skipped | Outcome::Lost => reasons.map(|(_, n)| n).sum(),
        }
    }

    pub fn recorded(&self) -> u64 {
        self.fetched + self.unchanged + self.reasons.values().sum::<u64>()
    }

    pub fn queued(&self) -> u64 {
        self.listed.saturating_sub(self.taken_in) + self.admitted - self.recorded()
    }

    /// Counts the failed and lost URLs as queued again.
    pub fn forget_failures(&mut self) {
        self.reasons.retain(|reason, _| !reason.outcome().is_failure());
        self.given_failures = 0;
        self.changes.remove(&Change::Gone);
    }
}

impl AddAssign<&Self> for Counts {
    fn add_assign(&mut self, other: &Self) {
        self.listed += other.listed;
        self.taken_in += other.taken_in;
        self.admitted += other.admitted;
        self.given += other.given;
        self.given_failures += other.given_failures;
        self.invalid += other.invalid;
        self.fetched += other.fetched;
        self.unchanged += other.unchanged;
        self.bytes += other.bytes;
        self.duplicates += other.duplicates;
        self.scrape_truncated += other.scrape_truncated;
        for (&reason, count) in &other.reasons {
            *self.reasons.entry(reason).or_default() += count;
        }
        for (&change, count) in &other.changes {
            *self.changes.entry(change).or_default() += count;
        }
        for (&why, count) in &other.left_out {
            *self.left_out.entry(why).or_default() += count;
        }
    }
}
