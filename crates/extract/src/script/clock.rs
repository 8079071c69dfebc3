//! Times a script by its thread's processor time, so that a busy or small machine fails no page
//! that another would pass.

use std::cell::Cell;
use std::time::{Duration, Instant};

use rustix::time::{ClockId, clock_gettime};

#[derive(Default)]
pub(super) struct Clock {
    /// The processor time at which the script is out of time.
    end: Cell<Duration>,
    /// Reading that time is a system call, and it cannot have come before this moment.
    next_look: Cell<Option<Instant>>,
    has_expired: Cell<bool>,
    polls: Cell<u64>,
    last_poll: Cell<Option<u64>>,
}

impl Clock {
    /// The time also ends at the engine's `last_poll`, if one is given.
    pub fn start(&self, limit: Duration, last_poll: Option<u64>) {
        self.end.set(processor_time() + limit);
        self.next_look.set(Some(Instant::now() + limit));
        self.has_expired.set(false);
        self.polls.set(0);
        self.last_poll.set(last_poll);
    }

    /// For the engine, which asks every 10,000 calls or turns of a loop whether to stop.
    pub fn poll(&self) -> bool {
        self.polls.update(|polls| polls + 1);
        if self.last_poll.get() == Some(self.polls.get()) {
            self.has_expired.set(true);
        }
        self.is_up()
    }

    pub fn polls(&self) -> u64 {
        self.polls.get()
    }

    pub fn is_up(&self) -> bool {
        let now = Instant::now();
        if !self.has_expired() && self.next_look.get().is_some_and(|look| look <= now) {
            match self.end.get().checked_sub(processor_time()) {
                Some(left) => self.next_look.set(Some(now + left)),
                None => self.has_expired.set(true),
            }
        }
        self.has_expired()
    }

    /// Whether the script has been told that its time is up.
    pub fn has_expired(&self) -> bool {
        self.has_expired.get()
    }
}

fn processor_time() -> Duration {
    clock_gettime(ClockId::ThreadCPUTime).try_into().unwrap_or_default()
}
