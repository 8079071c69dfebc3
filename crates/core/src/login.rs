//! Where a job's `--login` stands. It is part of the job's item, so all lanes see one login.

use serde::{Deserialize, Serialize};

use crate::ids::Token;
use crate::{Failure, LaneId, Section, Timestamp};

/// It holds no secret.
#[serde_with::skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Login {
    /// Where the session's cookies are, under `secrets/`. `None` while a login is due.
    pub session: Option<Section>,
    /// How many logins have been accepted, which numbers their sessions.
    pub sessions: u32,
    /// The step that is logging in. Its turn ends with its lease, so it needs no heartbeat.
    pub holder: Option<(LaneId, Token)>,
    /// When the last login was accepted, and the earliest time for the next.
    pub accepted_at: Timestamp,
    pub not_before: Timestamp,
    /// The last session that opened a URL which had been sent back, and so proved that the one
    /// before it had ended.
    pub proven: u32,
    /// Whether a session has done that since the job or its `retry` began. Until then, a wrong
    /// password that the site seems to accept cannot be told from a right one.
    pub has_proof: bool,
    /// Since the last login that was accepted: how often the site was down, and how often the
    /// password was sent.
    pub outages: u32,
    pub sent: u32,
    /// Why the job has stopped fetching. It is transient if the site was down.
    pub failure: Option<Failure>,
    /// For a schedule's later runs: in how many runs just before this the password was of no use.
    pub wasted_runs: Option<u32>,
}

/// How often a URL has been sent back to the login page, from the session `since` on.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct SentBack {
    pub since: u32,
    pub times: u8,
}

impl Login {
    /// `retry` is the user's word that the login is worth another try.
    pub(crate) fn begin_retry(&mut self) {
        let Self { session, sessions, wasted_runs, .. } = std::mem::take(self);
        *self = Self { session, sessions, proven: sessions, wasted_runs, ..Self::default() };
    }

    /// How many logins in a row, the first apart, have opened no URL that had been sent back.
    pub fn unproven(&self) -> u32 {
        self.sessions.saturating_sub(self.proven.max(1))
    }
}
