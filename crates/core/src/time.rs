//! Wall-clock time, as a value that decisions take and a clock that tests replace.

use std::fmt;
use std::ops::{Add, Sub};
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, SystemTime};

use rustix::time::{ClockId, clock_gettime};
use serde::{Deserialize, Serialize};

/// Microseconds since the Unix epoch. Its arithmetic saturates.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Timestamp(u64);

impl Timestamp {
    pub const EPOCH: Self = Self(0);

    /// How long after `earlier` this is; zero if it is not after it.
    pub fn since(self, earlier: Self) -> Duration {
        Duration::from_micros(self.0.saturating_sub(earlier.0))
    }
}

fn micros(duration: Duration) -> u64 {
    duration.as_micros().try_into().unwrap_or(u64::MAX)
}

impl Add<Duration> for Timestamp {
    type Output = Self;

    fn add(self, duration: Duration) -> Self {
        Self(self.0.saturating_add(micros(duration)))
    }
}

impl Sub<Duration> for Timestamp {
    type Output = Self;

    fn sub(self, duration: Duration) -> Self {
        Self(self.0.saturating_sub(micros(duration)))
    }
}

impl From<SystemTime> for Timestamp {
    fn from(time: SystemTime) -> Self {
        Self::EPOCH + time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default()
    }
}

/// RFC 3339 in UTC, to the millisecond.
impl fmt::Display for Timestamp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let time = i64::try_from(self.0).ok().map(jiff::Timestamp::from_microsecond);
        write!(f, "{:.3}", time.and_then(Result::ok).unwrap_or(jiff::Timestamp::MAX))
    }
}

pub trait Clock: Send + Sync {
    /// The time of leases, waits and limits. A local hive's never goes back, so it runs ahead of
    /// [`Self::wall`] after the machine's clock has been set back.
    fn now(&self) -> Timestamp;

    /// The time that users and other machines see.
    fn wall(&self) -> Timestamp {
        self.now()
    }

    /// The processor time that this process has used since the last call, so that all of it is
    /// counted once, however many steps run at a time.
    fn take_processor_time(&self) -> Duration {
        Duration::ZERO
    }
}

pub struct SystemClock;

impl Clock for SystemClock {
    fn now(&self) -> Timestamp {
        SystemTime::now().into()
    }

    fn take_processor_time(&self) -> Duration {
        static TAKEN_MICROS: AtomicU64 = AtomicU64::new(0);
        let used = micros(clock_gettime(ClockId::ProcessCPUTime).try_into().unwrap_or_default());
        Duration::from_micros(used.saturating_sub(TAKEN_MICROS.fetch_max(used, Ordering::Relaxed)))
    }
}
