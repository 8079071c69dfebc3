//! A job as `status --json`, the API and its webhook show it.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::caveat::{self, Caveat};
use crate::crawl::LeftOut;
use crate::outcome::Change;
use crate::spec::Kind;
use crate::usage::{PRICES, Usage};
use crate::webhook::{Call, Fate, News};
use crate::{Job, JobId, Outcome, Phase, Reason};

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
serde_plain::derive_display_from_serialize!(State);

impl State {
    pub fn of(job: &Job) -> Self {
        match job.phase {
            Phase::Refused { .. } | Phase::Ended { .. } if job.is_cancelled() => Self::Cancelled,
            Phase::Refused { .. } => Self::Refused,
            Phase::Ended { .. } => Self::Finished,
            _ if job.pause.is_some() => Self::Paused,
            Phase::Registering { .. } => Self::Registering,
            Phase::Running => Self::Running,
        }
    }
}

#[derive(Serialize)]
pub struct Status {
    id: JobId,
    name: Option<String>,
    kind: Kind,
    state: State,
    /// Why it was refused, paused itself, or could not log in.
    error: Option<String>,
    stopped_by: Option<Reason>,
    created_at: String,
    ended_at: Option<String>,
    location: Option<String>,
    /// The folder of `--results`, once all the records are in it.
    results: Option<String>,
    since: Option<JobId>,
    schedule: Option<JobId>,
    webhook: Option<Webhook>,
    /// The selectors that have matched nothing.
    unmatched: Vec<String>,
    counts: Counts,
    cost: Cost,
    caveats: Vec<Caveat>,
    /// The time spent running, once it is paused or has ended.
    run_seconds: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    first_url: Option<String>,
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
    scrape_truncated: u64,
    invalid_lines: u64,
    links_left_out: BTreeMap<LeftOut, u64>,
    /// The failed and lost URLs for which `retry` could go differently.
    transient: u64,
    /// The URLs that `--keep` had only searched for links.
    not_kept: u64,
}

#[derive(Serialize)]
struct Cost {
    estimated_usd: f64,
    prices: &'static str,
    usage: Usage,
}

#[derive(Serialize)]
struct Webhook {
    state: &'static str,
    attempts: u32,
    /// Why the last attempt did not deliver.
    error: Option<String>,
    next_at: Option<String>,
    /// Under `--webhook-on change`, why it is called.
    #[serde(skip_serializing_if = "Option::is_none")]
    cause: Option<News>,
}

impl Webhook {
    fn of(job: &Job) -> Self {
        let (call, cause) = (job.call.as_ref(), job.news.filter(|&news| news != News::Nothing));
        let (state, error) = match call.map(|call| call.fate.clone()) {
            None if job.news.is_some() => ("not_needed", None),
            None => ("waiting", None),
            Some(Fate::Pending { error, .. }) => ("pending", error),
            Some(Fate::Delivered) => ("delivered", None),
            Some(Fate::Failed { error }) => ("failed", Some(error)),
        };
        let next_at = call.and_then(Call::due).map(|due| due.to_string());
        Self { state, attempts: call.map_or(0, |call| call.attempts), error, next_at, cause }
    }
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
            ended_at: if let Phase::Ended { at } = job.phase {
                Some((at - job.clock_lead).to_string())
            } else {
                None
            },
            location: job.location.clone(),
            results: job.results_folder().map(str::to_owned),
            since: job.since.clone(),
            schedule: job.schedule.clone(),
            webhook: job.has_webhook.then(|| Webhook::of(job)),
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
                scrape_truncated: counts.scrape_truncated,
                invalid_lines: counts.invalid,
                links_left_out: counts.left_out.clone(),
                transient: counts.transient(),
                not_kept: counts.not_kept,
            },
            cost: Cost {
                estimated_usd: job.usage.usd(),
                prices: PRICES,
                usage: job.usage.rounded(),
            },
            caveats: caveat::of(job),
            run_seconds: job.clock_stopped().map(|at| job.run_time(at).as_secs_f64()),
            first_url: job.first_url().map(str::to_owned),
        }
    }

    /// The job's URLs and its pages' text are not for a webhook's receiver.
    pub fn for_webhook(job: &Job) -> Self {
        let status = Self::of(job);
        let caveats = status.caveats.into_iter().map(Caveat::without_examples);
        Self { first_url: None, caveats: caveats.collect(), ..status }
    }

    /// Why a job was refused, paused itself, or could not log in.
    pub fn error(job: &Job) -> Option<&str> {
        match &job.phase {
            Phase::Refused { error } => Some(error),
            _ => (job.pause.as_ref().and_then(|pause| pause.fault.as_deref())).or(job
                .login
                .failure
                .as_ref()
                .map(|failure| failure.error.as_str())),
        }
    }
}
