//! `--limit-rate`. Such a job has one lane, so one step's pace is the whole job's.

use std::time::Duration;

use parking_lot::Mutex;
use tokio::time::Instant;

/// Servers hang up on a client that reads much more slowly than this.
const BYTES_PER_REQUEST: u64 = 16 << 10;
/// This much time that went unused, as for storing a part, may be made up for.
const SLACK: Duration = Duration::from_millis(50);

pub struct Pace {
    pub bytes_per_second: u64,
    /// When all the bytes so far will have had their time.
    paid_at: Mutex<Instant>,
}

impl Pace {
    pub fn new(bytes_per_second: u64) -> Self {
        Self { bytes_per_second, paid_at: Mutex::new(Instant::now()) }
    }

    /// Waits for as long as bytes that have just been read should have taken.
    pub async fn pay(&self, bytes: u64) {
        let time = Duration::from_secs_f64(bytes as f64 / self.bytes_per_second as f64);
        let until = {
            let mut paid_at = self.paid_at.lock();
            *paid_at = (*paid_at + SLACK).max(Instant::now()) - SLACK + time;
            *paid_at
        };
        tokio::time::sleep_until(until).await;
    }

    pub fn most_in_flight(&self) -> usize {
        (self.bytes_per_second / BYTES_PER_REQUEST).max(1) as usize
    }
}
