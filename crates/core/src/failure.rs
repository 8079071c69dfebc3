//! Why a request came to nothing, and whether to make it again.

use http::StatusCode;
use serde::{Deserialize, Serialize};

use crate::{Reason, is_default};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, thiserror::Error)]
#[error("{error}")]
pub struct Failure {
    pub reason: Reason,
    /// A sentence for the record. It never holds a secret.
    pub error: String,
    /// Whether another try could go differently.
    #[serde(rename = "may_pass")]
    pub is_transient: bool,
    /// Whether the host turned us away, for asking too much or as a bot. That says nothing of the URL.
    #[serde(default, skip_serializing_if = "is_default")]
    pub rate_limited: bool,
    /// Whether the sender had no descriptor for it, which says nothing of the URL or of its host.
    #[serde(default, skip_serializing_if = "is_default")]
    pub is_shortage: bool,
}

impl Failure {
    pub fn new(reason: Reason, error: impl Into<String>) -> Self {
        use Reason::*;
        let is_transient = match reason {
            Timeout | Dns | Connect | Network | Truncated => true,
            Login | Logout => false,
            HttpStatus | TooLarge | Certificate | Tls | Decoding | Redirect | Checksum
            | FileName | Poison | Render | Script | Robots | RobotsUnavailable | Excluded
            | PrivateAddress | Exists | MaxPages | MaxTime | MaxCost | Cancelled | OptedOut
            | WorkerDied | Unexpected => false,
        };
        Self { reason, error: error.into(), is_transient, rate_limited: false, is_shortage: false }
    }

    /// For a request that was not sent, since this process could open no socket.
    pub fn shortage() -> Self {
        let error = "there was no file descriptor left; `ulimit -n` sets how many there are";
        Self { is_shortage: true, ..Self::new(Reason::Connect, error) }
    }

    pub fn from_status(status: StatusCode) -> Self {
        let phrase = status.canonical_reason().unwrap_or_default();
        let error = format!("HTTP {} {phrase}", status.as_u16());
        let is_transient = match status.as_u16() {
            501 | 505 => false,
            408 | 425 | 429 | 500..=599 => true,
            _ => false,
        };
        // LinkedIn answers 999 to programs.
        let rate_limited = matches!(status.as_u16(), 429 | 999);
        Self { is_transient, rate_limited, ..Self::new(Reason::HttpStatus, error.trim_end()) }
    }

    pub fn permanent(self) -> Self {
        Self { is_transient: false, ..self }
    }
}
