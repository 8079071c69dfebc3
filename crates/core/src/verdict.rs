//! What a record shows about its URL, as opposed to about the job or the moment.

use crate::{Reason, Record};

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
            HttpStatus if record.rate_limited || was_rate_limited_in_format_1(record) => {
                Self::Unknown
            }
            HttpStatus | Timeout | Dns | Connect | Certificate | Tls | Network | Truncated
            | Decoding | Redirect => Self::Fails,
            // The server sent the body, and it was the job that would not have it.
            TooLarge | Checksum | FileName | Script | Unexpected => Self::Works,
            OptedOut if record.status.is_some() => Self::Works,
            Login | Logout => Self::Unknown,
            Poison | RobotsUnavailable | Robots | Excluded | PrivateAddress | Exists | MaxPages
            | MaxTime | MaxCost | Cancelled | OptedOut | WorkerDied | Render => Self::Unknown,
        }
    }
}

/// The first release's records have no `rate_limited`, and only their sentence tells.
fn was_rate_limited_in_format_1(record: &Record) -> bool {
    matches!(record.status, Some(429 | 999))
        || record.error.as_ref().is_some_and(|error| error.contains("has asked to be left alone"))
}
