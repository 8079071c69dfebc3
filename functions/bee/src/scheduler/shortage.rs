//! What a step does when its process has no descriptor left for a request.
//!
//! Such a request was never sent, so it counts against neither its URL nor its host. The step goes
//! on with fewer at once, which also leaves descriptors for its store.

use std::time::Duration;

use honeybee_core::{Failure, Timestamp};

/// Time for the connections that were given up to close.
const PAUSE: Duration = Duration::from_millis(100);

pub struct Shortage {
    pub failure: Failure,
    /// How many of the step's requests have met it.
    pub unsent: u64,
    pub most_in_flight: usize,
    pub paused_until: Timestamp,
}

impl Shortage {
    /// After one more request that could not be sent, beside `in_flight` others.
    pub fn after(
        earlier: Option<Self>,
        failure: &Failure,
        in_flight: usize,
        now: Timestamp,
    ) -> Self {
        if earlier.is_none() {
            tracing::warn!(%failure, "fewer requests are made at once");
        }
        let (unsent, most) = earlier.map_or((0, usize::MAX), |it| (it.unsent, it.most_in_flight));
        Self {
            failure: failure.clone(),
            unsent: unsent + 1,
            most_in_flight: (in_flight / 2).clamp(1, most),
            paused_until: now + PAUSE,
        }
    }
}
