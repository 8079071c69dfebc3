//! What a job has used of the services that AWS bills for, and what that would cost.

use std::ops::AddAssign;

use serde::{Deserialize, Serialize};

/// When and where the prices in [`Usage::usd`] were read.
pub const PRICES: &str = "us-east-1, December 2026";

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Usage {
    pub gb_seconds: f64,
    pub invocations: u64,
    pub table_write_units: u64,
    pub table_read_units: u64,
    pub queue_requests: u64,
    pub store_writes: u64,
    pub store_reads: u64,
}

impl Usage {
    /// An estimate. It leaves out storage and logs, and prices time at the dearer architecture.
    pub fn usd(&self) -> f64 {
        let per_million = self.gb_seconds * 16.6667
            + self.invocations as f64 * 0.20
            + self.table_write_units as f64 * 0.625
            + self.table_read_units as f64 * 0.125
            + self.queue_requests as f64 * 0.40
            + self.store_writes as f64 * 5.00
            + self.store_reads as f64 * 0.40;
        per_million / 1e6
    }
}

impl AddAssign for Usage {
    fn add_assign(&mut self, other: Self) {
        self.gb_seconds += other.gb_seconds;
        self.invocations += other.invocations;
        self.table_write_units += other.table_write_units;
        self.table_read_units += other.table_read_units;
        self.queue_requests += other.queue_requests;
        self.store_writes += other.store_writes;
        self.store_reads += other.store_reads;
    }
}
