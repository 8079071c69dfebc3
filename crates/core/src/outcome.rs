//! The words in which a record says how its URL fared. They are part of the interface.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    #[default]
    Fetched,
    /// It has the body that it had in the job that `--since` names.
    Unchanged,
    Failed,
    Skipped,
    Lost,
}
serde_plain::derive_display_from_serialize!(Outcome);

impl Outcome {
    /// Whether the server had what was asked for.
    pub fn is_success(self) -> bool {
        matches!(self, Self::Fetched | Self::Unchanged)
    }

    /// Whether `retry` runs such a URL again, and it counts against `--max-failures`.
    pub fn is_failure(self) -> bool {
        matches!(self, Self::Failed | Self::Lost)
    }
}

/// Why a URL was not fetched.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reason {
    HttpStatus,
    Timeout,
    TooLarge,
    Dns,
    Connect,
    Certificate,
    Tls,
    Network,
    Truncated,
    Decoding,
    Redirect,
    Checksum,
    FileName,
    Poison,
    Login,
    RobotsUnavailable,
    Render,
    Script,
    Unexpected,

    Robots,
    Excluded,
    Logout,
    PrivateAddress,
    Exists,
    MaxPages,
    MaxTime,
    MaxCost,
    Cancelled,
    OptedOut,

    WorkerDied,
}
serde_plain::derive_display_from_serialize!(Reason);

impl Reason {
    pub fn outcome(self) -> Outcome {
        use Reason::*;
        match self {
            HttpStatus | Timeout | TooLarge | Dns | Connect | Certificate | Tls | Network
            | Truncated | Decoding | Redirect | Checksum | FileName | Poison
            | RobotsUnavailable | Render | Script | Unexpected => Outcome::Failed,
            Robots | Excluded | PrivateAddress | Exists | MaxPages | MaxTime | MaxCost
            | Cancelled | OptedOut => Outcome::Skipped,
            Login => Outcome::Failed,
            Logout => Outcome::Skipped,
            WorkerDied => Outcome::Lost,
        }
    }

    /// Whether it is a limit of the job as a whole, which `resume` can raise.
    pub fn is_limit(self) -> bool {
        matches!(self, Self::MaxPages | Self::MaxTime | Self::MaxCost)
    }

    /// Whether it stops a job.
    pub fn is_stop(self) -> bool {
        self.is_limit() || self == Self::Cancelled
    }
}

/// How a URL differs from what an earlier job got.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Change {
    Added,
    Changed,
    Gone,
}
serde_plain::derive_display_from_serialize!(Change);
