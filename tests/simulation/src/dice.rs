//! The only source of chance in a run.

use std::ops::RangeInclusive;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use honeybee_core::Entropy;

/// SplitMix64, spelt out so that a seed means the same after any upgrade of a library.
pub struct Dice(AtomicU64);

impl Entropy for Dice {
    fn next(&self) -> u64 {
        let mut bits = self.0.fetch_add(0x9E37_79B9_7F4A_7C15, Ordering::Relaxed);
        bits = (bits ^ (bits >> 30)).wrapping_mul(0xBF58_476D_1CE4_E5B9);
        bits = (bits ^ (bits >> 27)).wrapping_mul(0x94D0_49BB_1331_11EB);
        bits ^ (bits >> 31)
    }
}

impl Dice {
    pub fn new(seed: u64) -> Self {
        Self(seed.into())
    }

    pub fn roll(&self, range: RangeInclusive<u64>) -> u64 {
        range.start() + self.next() % (range.end() - range.start() + 1)
    }

    pub fn one_in(&self, times: u64) -> bool {
        self.roll(1..=times) == 1
    }

    pub fn millis(&self, range: RangeInclusive<u64>) -> Duration {
        Duration::from_millis(self.roll(range))
    }

    pub fn up_to(&self, most: Duration) -> Duration {
        self.millis(1..=most.as_millis() as u64)
    }

    pub fn pick<T: Clone>(&self, choices: &[T]) -> T {
        choices[self.next() as usize % choices.len()].clone()
    }
}
