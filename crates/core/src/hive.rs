//! The value that every stage is handed.

use std::sync::Arc;
use std::time::Duration;

use crate::ports::{Outside, Queue, Store, Table, Timers};
use crate::time::{Clock, SystemClock};
use crate::{Settings, Timestamp};

/// A source of random numbers, which a simulation seeds.
pub trait Entropy: Send + Sync {
    fn next(&self) -> u64;
}

struct SystemEntropy;

impl Entropy for SystemEntropy {
    fn next(&self) -> u64 {
        rand::random()
    }
}

/// One set of ports, and the settings that go with them. Cheap to clone.
#[derive(Clone)]
pub struct Hive {
    pub table: Arc<dyn Table>,
    pub queue: Arc<dyn Queue>,
    pub store: Arc<dyn Store>,
    pub outside: Arc<dyn Outside>,
    /// `None` on a laptop, where `serve` watches the clock.
    pub timers: Option<Arc<dyn Timers>>,
    pub clock: Arc<dyn Clock>,
    pub entropy: Arc<dyn Entropy>,
    pub settings: Arc<Settings>,
}

impl Hive {
    /// A hive on the system's clock and random numbers.
    pub fn new(
        table: Arc<dyn Table>,
        queue: Arc<dyn Queue>,
        store: Arc<dyn Store>,
        outside: Arc<dyn Outside>,
        settings: Settings,
    ) -> Self {
        Self {
            table,
            queue,
            store,
            outside,
            timers: None,
            clock: Arc::new(SystemClock),
            entropy: Arc::new(SystemEntropy),
            settings: Arc::new(settings),
        }
    }

    pub fn now(&self) -> Timestamp {
        self.clock.now()
    }

    pub fn wall(&self) -> Timestamp {
        self.clock.wall()
    }

    /// Between half of `duration` and all of it, so that rivals do not retry in step.
    pub fn jitter(&self, duration: Duration) -> Duration {
        duration.mul_f64(0.5 + (self.entropy.next() % 1000) as f64 / 2000.0)
    }
}
