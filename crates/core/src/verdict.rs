//! What a record shows about its URL, as opposed to about the job or the moment.

use crate::record::{Reason, Record};

/// How a Bee's errors say that a host named a time to come back at.
const ASKED_TO_WAIT: &str = "has asked to be left alone";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    Works,
    /// Its server says that there is no such page.
    Gone,
    /// A visitor would have met an error, which may not last.
    Fails,
    /// It was not asked for, or its host would not tell us.
    Unknown,
}

impl Verdict {
    pub fn of(record: &Record) -> Self {
        use Reason::*;
        let Some(reason) = record.reason else { return Self::Works };
        match reason {
            HttpStatus if matches!(record.status, Some(404 | 410)) => Self::Gone,
            HttpStatus if was_rate_limited(record) => Self::Unknown,
            HttpStatus | Timeout | Dns | Connect | Certificate | Tls | Network | Truncated
            | Decoding | Redirect => Self::Fails,
            // The server sent the body, and it was the job that would not have it.
            TooLarge | Checksum | FileName => Self::Works,
            Poison | RobotsUnavailable | Robots | Excluded | PrivateAddress | Exists | MaxPages
            | MaxTime | MaxCost | Cancelled | WorkerDied | Render => Self::Unknown,
        }
    }
}

/// LinkedIn answers 999 to programs.
fn was_rate_limited(record: &Record) -> bool {
    matches!(record.status, Some(429 | 999))
        || record.error.as_ref().is_some_and(|error| error.contains(ASKED_TO_WAIT))
}
