//! The commonest of any number of keys, in the little room that a job's item has.
//!
//! This is the Space-Saving algorithm, with a count that is exact unless its key was once dropped,
//! and is then too low.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::ops::AddAssign;

use serde::{Deserialize, Serialize};

use crate::is_default;

const KEYS_KEPT: usize = 5;
/// A longer key is not counted, and a longer example is not kept.
const MAX_TEXT_BYTES: usize = 300;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Commonest {
    tallies: BTreeMap<String, Tally>,
    /// The most that a key which was dropped can have had.
    dropped: u64,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Tally {
    pub count: u64,
    /// The first in alphabetical order, so that it does not depend on the order of the steps.
    #[serde(skip_serializing_if = "is_default")]
    pub example: Option<String>,
    /// How many more it may have had before it was last dropped.
    #[serde(skip_serializing_if = "is_default")]
    missed: u64,
}

impl Commonest {
    /// For one step's tally, which is exact. Keys are dropped when it is added to the job's.
    pub fn count(&mut self, key: &str, example: Option<&str>) {
        if key.len() <= MAX_TEXT_BYTES {
            self.add(key, 1, example.filter(|example| example.len() <= MAX_TEXT_BYTES));
        }
    }

    /// The commonest first.
    pub fn ranked(&self) -> Vec<(&str, &Tally)> {
        let mut ranked: Vec<_> = self.tallies.iter().map(|(key, it)| (key.as_str(), it)).collect();
        ranked.sort_by_key(|(_, tally)| Reverse(tally.count));
        ranked
    }

    fn add(&mut self, key: &str, count: u64, example: Option<&str>) {
        let new = Tally { missed: self.dropped, ..Tally::default() };
        let tally = self.tallies.entry(key.to_owned()).or_insert(new);
        tally.count += count;
        tally.example = tally.example.as_deref().into_iter().chain(example).min().map(Into::into);
    }
}

impl AddAssign<&Self> for Commonest {
    fn add_assign(&mut self, step: &Self) {
        for (key, tally) in &step.tallies {
            self.add(key, tally.count, tally.example.as_deref());
        }
        let most = |tally: &Tally| tally.count + tally.missed;
        let mut tallies = Vec::from_iter(std::mem::take(&mut self.tallies));
        tallies.sort_by_key(|(_, tally)| Reverse(most(tally)));
        if let Some((_, first_dropped)) = tallies.get(KEYS_KEPT) {
            self.dropped = most(first_dropped);
        }
        self.tallies.extend(tallies.into_iter().take(KEYS_KEPT));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_that_comes_late_and_one_at_a_time_still_wins() {
        let early = (0..2000).map(|number| format!("/{}", number / 2));
        let mut all = Commonest::default();
        for key in early.chain(std::iter::repeat_n("/login".to_owned(), 50)) {
            let mut step = Commonest::default();
            step.count(&key, None);
            all += &step;
        }
        let ranked = all.ranked();
        assert_eq!((ranked.len(), ranked[0].0), (KEYS_KEPT, "/login"));
        assert!((48..=50).contains(&ranked[0].1.count));
    }
}
