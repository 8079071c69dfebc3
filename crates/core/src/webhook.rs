//! The call that tells of a job's end: where it goes, and how it has fared.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use url::Url;

use crate::Timestamp;

/// How long a receiver has to answer.
pub const TIMEOUT: Duration = Duration::from_secs(15);

/// Both halves are secrets, so it has no `Debug`.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Endpoint {
    pub url: Url,
    #[serde(with = "hex")]
    pub key: Vec<u8>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum WebhookOn {
    #[default]
    End,
    Change,
}

/// What a job that ends under [`WebhookOn::Change`] has to tell. The words are part of the interface.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum News {
    Nothing,
    Change,
    Failure,
    /// It could not be compared with the run before.
    Unknown,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Call {
    pub ended_at: Timestamp,
    pub attempts: u32,
    pub fate: Fate,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Fate {
    /// `error` is that of the last attempt.
    Pending {
        due: Timestamp,
        error: Option<String>,
    },
    Delivered,
    Failed {
        error: String,
    },
}

impl Call {
    pub fn new(now: Timestamp) -> Self {
        Self { ended_at: now, attempts: 0, fate: Fate::Pending { due: now, error: None } }
    }

    /// When the next attempt is to be made, if one is.
    pub fn due(&self) -> Option<Timestamp> {
        match self.fate {
            Fate::Pending { due, .. } => Some(due),
            Fate::Delivered | Fate::Failed { .. } => None,
        }
    }
}
