//! Wall-clock time that follows Tokio's paused clock, which leaps ahead whenever every task waits.

use std::time::Duration;

use honeybee_core::time::{Clock, Timestamp};
use tokio::time::Instant;

#[derive(Clone, Copy)]
pub struct VirtualClock(Instant);

impl VirtualClock {
    pub fn start() -> Self {
        Self(Instant::now())
    }

    pub fn elapsed(&self) -> Duration {
        self.0.elapsed()
    }
}

impl Clock for VirtualClock {
    fn now(&self) -> Timestamp {
        Timestamp::EPOCH + Duration::from_secs(1_800_000_000) + self.elapsed()
    }
}
