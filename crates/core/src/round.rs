//! How a job runs again. Each run is a round, and replaces one kind of record.
//!
//! `retry` replaces the failed and lost records. Raising a limit replaces those that a limit had
//! skipped. Lanes keep the entries of both, so each URL still ends with one record that counts.

use serde::{Deserialize, Serialize};

use crate::{Job, Phase, Reason, Record, Timestamp};

/// What can replace a record.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Standing {
    /// Nothing.
    Final,
    /// `retry`.
    Failed,
    /// A higher limit.
    Limited,
}
serde_plain::derive_display_from_serialize!(Standing);
serde_plain::derive_fromstr_from_deserialize!(Standing);

impl Standing {
    pub fn of(record: &Record) -> Self {
        match record.reason {
            Some(reason) if reason.is_limit() => Self::Limited,
            _ if record.outcome.is_failure() => Self::Failed,
            _ => Self::Final,
        }
    }
}

impl Job {
    /// The round that the last `retry` began, or zero.
    pub fn retry_round(&self) -> u32 {
        self.round - self.rounds_since_retry
    }

    /// Whether a record that was written in `round` counts, as no later round has replaced it.
    pub fn is_current(&self, round: u32, record: &Record) -> bool {
        !self.has_replaced(round, Standing::of(record))
    }

    /// Whether a later round has replaced the records of this standing that `round` wrote.
    pub fn has_replaced(&self, round: u32, standing: Standing) -> bool {
        match standing {
            Standing::Final => false,
            Standing::Failed => round < self.retry_round(),
            Standing::Limited => round < self.resumed_round,
        }
    }

    /// Whether it has URLs that a limit skipped, and that it could go on with under a higher one.
    pub fn has_skipped_urls(&self) -> bool {
        self.counts.has_limit_skips() && self.keeps_skipped && !self.is_cancelled()
    }

    /// Whether the limit for which it skipped URLs has been raised. It does not end while that holds.
    pub fn may_go_on(&self, now: Timestamp) -> bool {
        self.has_skipped_urls() && self.limit_reached(now).is_none() && !self.deleting
    }

    /// Begins a round for the URLs that a limit skipped.
    pub fn go_on(&mut self, now: Timestamp) {
        self.counts.reasons.retain(|reason, _| !reason.is_limit());
        self.begin_round(now);
        self.rounds_since_retry += 1;
        self.resumed_round = self.round;
    }

    /// Begins a round for the failed and lost URLs. It has the whole of the time limit to itself.
    pub fn begin_retry(&mut self, now: Timestamp) {
        self.counts.forget_failures();
        self.login.begin_retry();
        self.time_before_retry = self.run_time(now);
        self.begin_round(now);
        self.rounds_since_retry = 0;
    }

    fn begin_round(&mut self, now: Timestamp) {
        if let Phase::Ended { at } = self.phase {
            self.clock_started = self.clock_started + now.since(at);
        }
        self.round += 1;
        self.phase = Phase::Running;
        self.was_cancelled |= std::mem::take(&mut self.cancelled);
        (self.call, self.news) = (None, None);
        let reasons = &self.counts.reasons;
        let stands = |reason: &Reason| *reason == Reason::Cancelled || reasons.contains_key(reason);
        let other = reasons.keys().copied().find(|reason| reason.is_stop());
        self.stopped_by = self.stopped_by.filter(stands).or(other);
    }
}
