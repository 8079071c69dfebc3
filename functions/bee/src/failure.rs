//! Why a request came to nothing, and whether to make it again.

use std::time::Duration;

use honeybee_core::record::Reason;
use http::StatusCode;
use serde::{Deserialize, Serialize};

/// A host that asks for a longer wait than this has refused.
pub const MAX_RETRY_AFTER: Duration = Duration::from_secs(6 * 3600);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, thiserror::Error)]
#[error("{error}")]
pub struct Failure {
    pub reason: Reason,
    /// A sentence for the record. It never holds a secret.
    pub error: String,
    /// Whether another try could go differently.
    pub may_pass: bool,
}

impl Failure {
    pub fn new(reason: Reason, error: impl Into<String>) -> Self {
        use Reason::*;
        let may_pass = match reason {
            Timeout | Dns | Connect | Network | Truncated => true,
            HttpStatus | TooLarge | Certificate | Tls | Decoding | Redirect | Checksum
            | FileName | Poison | Render | Robots | RobotsUnavailable | Excluded
            | PrivateAddress | Exists | MaxPages | MaxTime | MaxCost | Cancelled | WorkerDied => {
                false
            }
        };
        Self { reason, error: error.into(), may_pass }
    }

    pub fn from_status(status: StatusCode) -> Self {
        let phrase = status.canonical_reason().unwrap_or_default();
        let error = format!("HTTP {} {phrase}", status.as_u16());
        let may_pass = match status.as_u16() {
            501 | 505 => false,
            408 | 425 | 429 | 500..=599 => true,
            _ => false,
        };
        Self { may_pass, ..Self::new(Reason::HttpStatus, error.trim_end()) }
    }

    pub fn for_good(self) -> Self {
        Self { may_pass: false, ..self }
    }
}

/// The wait before the try that follows `attempts` failed ones, before jitter.
pub fn backoff(attempts: u32) -> Duration {
    Duration::from_millis(500 << attempts.min(7))
}
