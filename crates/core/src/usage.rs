//! What a job has used of the services that AWS bills for, and what that would cost.

use std::ops::AddAssign;

use serde::{Deserialize, Serialize};

/// When and where the prices in [`Usage::usd`] were read.
pub(crate) const PRICES: &str = "us-east-1, December 2026";

/// Lambda gives a function a share of a processor, in proportion to its memory.
pub(crate) const MB_PER_PROCESSOR: u64 = 1769;

/// Counts on a stack. On a laptop they are shares of a stack's steps, and so have fractions.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Usage {
    pub gb_seconds: f64,
    pub invocations: f64,
    pub table_write_units: f64,
    pub table_read_units: f64,
    pub queue_requests: f64,
    pub store_writes: f64,
    pub store_reads: f64,
}

impl Usage {
    /// An estimate. It leaves out storage and logs, and prices time at the dearer architecture.
    pub fn usd(&self) -> f64 {
        let per_million = self.gb_seconds * 16.6667
            + self.invocations * 0.20
            + self.table_write_units * 0.625
            + self.table_read_units * 0.125
            + self.queue_requests * 0.40
            + self.store_writes * 5.00
            + self.store_reads * 0.40;
        per_million / 1e6
    }

    pub fn times(self, factor: f64) -> Self {
        self.with(self, |value, _| value * factor)
    }

    /// Whole requests and milliseconds, for showing.
    pub(crate) fn rounded(self) -> Self {
        let gb_seconds = (self.gb_seconds * 1e3).round() / 1e3;
        Self { gb_seconds, ..self.with(self, |value, _| value.round()) }
    }

    fn with(self, other: Self, join: impl Fn(f64, f64) -> f64) -> Self {
        Self {
            gb_seconds: join(self.gb_seconds, other.gb_seconds),
            invocations: join(self.invocations, other.invocations),
            table_write_units: join(self.table_write_units, other.table_write_units),
            table_read_units: join(self.table_read_units, other.table_read_units),
            queue_requests: join(self.queue_requests, other.queue_requests),
            store_writes: join(self.store_writes, other.store_writes),
            store_reads: join(self.store_reads, other.store_reads),
        }
    }
}

impl AddAssign for Usage {
    fn add_assign(&mut self, other: Self) {
        // Items are billed by size, and seventeen digits would say nothing more.
        *self = self.with(other, |one, other| ((one + other) * 1e6).round() / 1e6);
    }
}
