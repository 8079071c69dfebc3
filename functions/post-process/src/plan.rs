//! What a lane does next: fetch, wait, skip what a limit rules out, or rest.

use std::time::Duration;

use honeybee_core::job::Budget;
use honeybee_core::settings::FEW_HOSTS;
use honeybee_core::spec::{DeliveryMode, Kind};
use honeybee_core::step::Plan;
use honeybee_core::{
    Batch, Entry, Failure, Reason, Record, Result, Segment, Settings, Spec, Step, Task,
};

use crate::State;
use crate::frontier::{Frontier, Room};
use crate::records::Records;

/// A Bee that follows links reads all of the index, which is not worth it beyond this size.
const MAX_INDEX_TO_FOLLOW: u64 = 1 << 20;

/// Each step reads much of its lane's index. So that this stays a small share of its work, a batch
/// may have a URL for each so many values.
const INDEX_VALUES_PER_URL: u64 = 128;

/// The next level does not wait longer than this for a retry or a host that has asked for time.
const MAX_LEVEL_WAIT: Duration = Duration::from_secs(60);

/// The plan, and the limit for which URLs were skipped, if any were. The entries that the Bee is
/// fetching `ahead` are the next batch, whatever else holds.
pub async fn plan(
    step: &Step,
    spec: &Spec,
    state: &mut State,
    segment: &mut Segment,
    records: &mut Records,
    charged: u64,
    ahead: Vec<Entry>,
) -> Result<(Plan, Option<Reason>)> {
    let (hive, now) = (&step.hive, step.hive.now());
    let mut job = step.job.clone();
    if let Task::PostProcess { crawled: Some(crawled) } = &step.lane.task {
        job.settle(crawled.allowance, charged);
    }
    let (halt, budget) = (job.halt(now), job.budget());
    let room = room(step, spec, budget, batch_urls(step, state))?;
    state.frontier.start_backlogs(room.backlog);

    let mut stopped_by = None;
    if let Some(reason) = halt.or((budget == Budget::Spent).then_some(Reason::MaxPages)) {
        for entry in state.frontier.drain(hive, hive.settings.intake, halt.is_some()).await? {
            // A URL that the page limit has paid for still gets its retries.
            if halt.is_none() && entry.progress.charged {
                state.frontier.postpone(entry, now);
            } else {
                let record =
                    Record::still_failed(&entry).inspect(|_| records.count_untried(reason));
                let record = record.unwrap_or_else(|| skipped(&entry, reason));
                records.add(segment, &entry, &record).await?;
                state.frontier.keep_for_later(entry, &record);
                stopped_by = Some(reason);
            }
        }
    }

    let is_level_done = state.frontier.next_due(now).is_none_or(|due| due > now + MAX_LEVEL_WAIT);
    if is_level_done && ahead.is_empty() {
        state.level.absorb(std::mem::take(&mut state.next_level));
    }

    // A link must not take the place of a URL further down the user's list, so all that has
    // arrived is admitted before anything is fetched.
    let is_draining = budget == Budget::Spent && state.frontier.has_undrained();
    let has_more_to_admit =
        !state.unread.is_empty() || !state.level.is_empty() || state.depths.has_shortcuts();
    let plan = match state.frontier.next_due(now) {
        _ if !ahead.is_empty() => {
            let mut batch = Batch { entries: ahead, holds_others_up: true, ..Batch::default() };
            if !has_more_to_admit && halt.is_none() {
                add_reserve(step, spec, &mut state.frontier, room, &mut batch).await?;
            }
            send_out(step, spec, state, segment, batch).await?
        }
        _ if has_more_to_admit => Plan::Again,
        None => Plan::Idle,
        Some(_) if halt.is_some() || is_draining => Plan::Again,
        Some(due) if budget == Budget::Reserved => {
            Plan::Wait { until: due.max(now + step.slice() / 2) }
        }
        Some(_) => next_batch(step, spec, state, segment, room).await?,
    };
    Ok((plan, stopped_by))
}

async fn next_batch(
    step: &Step,
    spec: &Spec,
    state: &mut State,
    segment: &mut Segment,
    room: Room,
) -> Result<Plan> {
    let (hive, frontier) = (&step.hive, &mut state.frontier);
    let mut batch = Batch { entries: frontier.take_suspects(hive).await?, ..Batch::default() };
    batch.suspect = !batch.entries.is_empty();
    if !batch.suspect {
        batch.entries = frontier.take_batch(hive, room).await?;
        batch.holds_others_up = frontier.has_ready();
        // Only a lane that can fill a batch is fast enough to miss the time that a commit takes.
        if batch.holds_others_up && batch.entries.len() >= room.urls.div_ceil(2) {
            add_reserve(step, spec, frontier, room, &mut batch).await?;
        }
    }
    if batch.entries.is_empty() && !batch.holds_others_up {
        batch.entries = frontier.take_long(hive).await?;
    }
    if batch.entries.is_empty() {
        return Ok(match frontier.next_due(hive.now()) {
            Some(until) if until > hive.now() => Plan::Wait { until },
            Some(_) => Plan::Again,
            None => Plan::Idle,
        });
    }
    send_out(step, spec, state, segment, batch).await
}

/// Adds a second batch, for the Bee to fetch while it commits the first. On a stack that would take
/// a second function, and gain a fraction of a second in each minute. A wide batch has a long slice
/// too, and would leave its reserve too few hosts to keep the sockets busy.
async fn add_reserve(
    step: &Step,
    spec: &Spec,
    frontier: &mut Frontier,
    room: Room,
    batch: &mut Batch,
) -> Result<()> {
    let (hive, job) = (&step.hive, &step.job);
    let may_repeat = |entry: &Entry| spec.delivery_of(&entry.request) == DeliveryMode::AtLeastOnce;
    let is_allowed = hive.settings.is_local
        && job.effective_limits().pages.is_none()
        && !job.uses_bees
        && spec.login.is_none()
        && batch.hosts() <= FEW_HOSTS
        && batch.entries.iter().all(may_repeat);
    if !is_allowed || frontier.has_suspects() {
        return Ok(());
    }
    let may_go_ahead = |entry: &Entry| {
        may_repeat(entry) && entry.progress.partial.is_none() && !entry.progress.heavy
    };
    let taken = frontier.take_batch(hive, room).await?;
    if taken.iter().all(may_go_ahead) {
        batch.reserve = taken.len();
        batch.entries.extend(taken);
    } else {
        frontier.take_back(taken, false, hive.now());
    }
    Ok(())
}

async fn send_out(
    step: &Step,
    spec: &Spec,
    State { frontier, index, pages, .. }: &State,
    segment: &mut Segment,
    mut batch: Batch,
) -> Result<Plan> {
    // What a crash would lose is committed as soon as it can be.
    let may_be_lost = |entry: &Entry| spec.delivery_of(&entry.request) == DeliveryMode::AtMostOnce;
    let follows_on = spec.kind == Kind::Crawl
        && !batch.entries.iter().any(may_be_lost)
        && !batch.suspect
        && spec.since.is_none()
        && !batch.holds_others_up
        && index.values() <= MAX_INDEX_TO_FOLLOW;
    batch.seen = follows_on.then(|| index.clone());
    batch.pages = (spec.kind == Kind::Crawl).then(|| pages.clone());
    batch.waiting_since = frontier.waiting_since;
    let spare =
        if follows_on { step.hive.settings.batch_urls_for_hosts(batch.hosts()) as u64 } else { 0 };
    Ok(Plan::Crawl { batch: segment.add(&batch).await?, fresh: batch.uncharged(), spare })
}

/// A laptop's batches are small, unless the lane is so large or so wide that this would cost.
fn batch_urls(step: &Step, State { index, most_hosts, .. }: &State) -> usize {
    let for_index = (index.values() / INDEX_VALUES_PER_URL) as usize;
    let for_hosts = step.hive.settings.batch_urls_for_hosts(*most_hosts);
    for_hosts.max(for_index.min(Settings::stack().batch_urls))
}

/// What a batch does not reach is written again, so it holds little more than a step can fetch.
fn room(step: &Step, spec: &Spec, budget: Budget, most: usize) -> Result<Room> {
    let limits = spec.host_limits.share(step.layout()?.split);
    let fetched_in = |time: Duration| {
        (time.div_duration_f64(limits.interval) as usize)
            .saturating_add(limits.connections as usize)
    };
    let for_lone_host = fetched_in(2 * step.slice());
    let (urls, for_each_host) = match spec.delivery_of_given() {
        DeliveryMode::AtLeastOnce => (most, fetched_in(2 * step.slice() + spec.timeout)),
        // All of it is lost if its worker dies.
        DeliveryMode::AtMostOnce => (most.div_ceil(16), for_lone_host),
    };
    let urls = match budget {
        Budget::Open(left) => urls.min(left.try_into().unwrap_or(usize::MAX)),
        Budget::Reserved | Budget::Spent => urls,
    };
    Ok(Room { urls, for_lone_host, for_each_host, backlog: most.div_ceil(8) })
}

fn skipped(entry: &Entry, reason: Reason) -> Record {
    let error = match reason {
        Reason::MaxPages => "the job reached its page limit first",
        Reason::MaxTime => "the job reached its time limit first",
        Reason::MaxCost => "the job reached its cost limit first",
        _ => "the job was cancelled first",
    };
    Record::unrequested(entry, Failure::new(reason, error))
}
