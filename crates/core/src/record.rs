//! What users get for each URL.

use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::entry::{Entry, Role, weight};
use crate::is_default;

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

/// Why a URL was not fetched. The words are part of the interface.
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
    RobotsUnavailable,
    Render,

    Robots,
    Excluded,
    PrivateAddress,
    Exists,
    MaxPages,
    MaxTime,
    MaxCost,
    Cancelled,

    WorkerDied,
}

impl Reason {
    pub fn outcome(self) -> Outcome {
        use Reason::*;
        match self {
            HttpStatus | Timeout | TooLarge | Dns | Connect | Certificate | Tls | Network
            | Truncated | Decoding | Redirect | Checksum | FileName | Poison
            | RobotsUnavailable | Render => Outcome::Failed,
            Robots | Excluded | PrivateAddress | Exists | MaxPages | MaxTime | MaxCost
            | Cancelled => Outcome::Skipped,
            WorkerDied => Outcome::Lost,
        }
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

impl fmt::Display for Change {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// The gzip member of a pack that holds one response.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct WarcPlace {
    pub key: String,
    pub offset: u64,
    pub length: u64,
}

/// `docs/reference.md` describes each field.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Record {
    pub url: String,
    #[serde(skip_serializing_if = "is_default")]
    pub final_url: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub seq: Option<u64>,
    #[serde(skip_serializing_if = "Map::is_empty")]
    pub meta: Map<String, Value>,
    pub outcome: Outcome,
    #[serde(skip_serializing_if = "is_default")]
    pub reason: Option<Reason>,
    #[serde(skip_serializing_if = "is_default")]
    pub error: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub status: Option<u16>,
    #[serde(skip_serializing_if = "is_default")]
    pub content_type: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub bytes: Option<u64>,
    #[serde(skip_serializing_if = "is_default")]
    pub sha256: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub etag: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub last_modified: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub fetched_at: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub response_ms: Option<u32>,
    #[serde(skip_serializing_if = "is_default")]
    pub attempts: u32,
    pub depth: u32,
    #[serde(skip_serializing_if = "is_default")]
    pub parent: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub path: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub warc: Option<WarcPlace>,
    #[serde(skip_serializing_if = "is_default")]
    pub checked: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub duplicate_of: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub title: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub fields: Option<Map<String, Value>>,
    #[serde(skip_serializing_if = "is_default")]
    pub items: Option<Vec<Map<String, Value>>>,
    #[serde(skip_serializing_if = "is_default")]
    pub markdown: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub scrape_truncated: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub change: Option<Change>,
}

impl Record {
    /// What is known of a URL before it is fetched.
    pub fn of(entry: &Entry) -> Self {
        Self {
            url: entry.url.to_string(),
            seq: entry.seq,
            meta: entry.meta.clone(),
            attempts: entry.progress.attempts,
            depth: entry.depth,
            parent: entry.parent.clone(),
            checked: entry.role == Role::Check,
            ..Self::default()
        }
    }

    /// This record, with all that `other` says of a body.
    pub fn with_body_of(self, other: Self) -> Self {
        Self {
            url: self.url,
            final_url: self.final_url,
            seq: self.seq,
            meta: self.meta,
            outcome: self.outcome,
            fetched_at: self.fetched_at,
            response_ms: self.response_ms,
            attempts: self.attempts,
            depth: self.depth,
            parent: self.parent,
            checked: self.checked,
            duplicate_of: None,
            change: None,
            ..other
        }
    }

    /// Roughly the memory that what was scraped takes.
    pub fn scraped_weight(&self) -> usize {
        let rows = self.fields.iter().chain(self.items.iter().flatten());
        let values: usize = rows.flat_map(Map::values).map(weight).sum();
        values + self.markdown.as_ref().map_or(0, String::len)
    }

    pub fn not_fetched(self, reason: Reason, error: impl Into<String>) -> Self {
        Self { outcome: reason.outcome(), reason: Some(reason), error: Some(error.into()), ..self }
    }
}
