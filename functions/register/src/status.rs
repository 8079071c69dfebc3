//! A job as `status --json` and the API show it.

use std::collections::BTreeMap;
use std::fmt;

use honeybee_hive::ids::JobId;
use honeybee_hive::job::{Job, Phase};
use honeybee_hive::record::{Change, Outcome, Reason};
use honeybee_hive::spec::Kind;
use honeybee_hive::urls::LeftOut;
use honeybee_hive::usage::{PRICES, Usage};
use serde::Serialize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum State {
    Registering,
    Refused,
    Running,
    Paused,
    Finished,
    Cancelled,
}

impl State {
    pub fn of(job: &Job) -> Self {
        match job.phase {
            Phase::Refused { .. } | Phase::Ended { .. } if job.cancelled => Self::Cancelled,
            Phase::Refused { .. } => Self::Refused,
            Phase::Ended { .. } => Self::Finished,
            _ if job.pause.is_some() => Self::Paused,
            Phase::Registering { .. } => Self::Registering,
            Phase::Running => Self::Running,
        }
    }
}

impl fmt::Display for State {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

#[derive(Serialize)]
pub struct Status {
    id: JobId,
    name: Option<String>,
    kind: Kind,
    state: State,
    /// Why it was refused, or paused itself.
    error: Option<String>,
    stopped_by: Option<Reason>,
    created_at: String,
    ended_at: Option<String>,
    location: Option<String>,
    since: Option<JobId>,
    /// The selectors that have matched nothing.
    unmatched: Vec<String>,
    counts: Counts,
    cost: Cost,
}

#[derive(Serialize)]
struct Counts {
    fetched: u64,
    unchanged: u64,
    failed: u64,
    skipped: u64,
    lost: u64,
    queued: u64,
    reasons: BTreeMap<Reason, u64>,
    changes: BTreeMap<Change, u64>,
    bytes: u64,
    duplicates: u64,
    invalid_lines: u64,
    links_left_out: BTreeMap<LeftOut, u64>,
}

#[derive(Serialize)]
struct Cost {
    estimated_usd: f64,
    prices: &'static str,
    usage: Usage,
}

impl Status {
    pub fn of(job: &Job) -> Self {
        let counts = &job.counts;
        Self {
            id: job.id.clone(),
            name: job.name.clone(),
            kind: job.kind,
            state: State::of(job),
            error: Self::error(job).map(str::to_owned),
            stopped_by: job.stopped_by,
            created_at: job.created_at.to_string(),
            ended_at: if let Phase::Ended { at } = job.phase { Some(at.to_string()) } else { None },
            location: job.location.clone(),
            since: job.since.clone(),
            unmatched: job.unmatched.clone(),
            counts: Counts {
                fetched: counts.of(Outcome::Fetched),
                unchanged: counts.of(Outcome::Unchanged),
                failed: counts.of(Outcome::Failed),
                skipped: counts.of(Outcome::Skipped),
                lost: counts.of(Outcome::Lost),
                queued: counts.queued(),
                reasons: counts.reasons.clone(),
                changes: counts.changes.clone(),
                bytes: counts.bytes,
                duplicates: counts.duplicates,
                invalid_lines: counts.invalid,
                links_left_out: counts.left_out.clone(),
            },
            cost: Cost {
                estimated_usd: job.usage.usd(),
                prices: PRICES,
                usage: job.usage.rounded(),
            },
        }
    }

    /// Why a job was refused, or paused itself.
    pub fn error(job: &Job) -> Option<&str> {
        match &job.phase {
            Phase::Refused { error } => Some(error),
            _ => job.pause.as_ref()?.fault.as_deref(),
        }
    }
}
