//! How jobs that repeat are stored.
//!
//! A schedule is an item, and a copy of its job's options, lists and secrets under an id of its
//! own. So none of its runs owns anything that another needs. A run takes what it needs of that
//! copy while it is registering, and the copy outlives a stop for just that long.

pub mod every;
pub mod uploads;

use std::time::Duration;

use honeybee_core::ports::{Key, Order, Write};
use honeybee_core::spec::Kind;
use honeybee_core::{
    Hive, Job, JobId, Phase, ScheduleId, Section, Spec, Timestamp, Versioned, keys,
};
use serde::{Deserialize, Serialize};

use self::every::Every;
use crate::Error;
use crate::jobs::{self, JobSettings};

const PARTITION: &str = "schedules";
pub const MAX_SCHEDULES: usize = 1000;

#[derive(Serialize, Deserialize)]
pub struct Schedule {
    pub id: ScheduleId,
    pub every: String,
    pub kind: Kind,
    /// Where the [`Spec`] of its runs is.
    pub spec: Section,
    #[serde(rename = "terms")]
    pub settings: JobSettings,
    pub created_at: Timestamp,
    pub next_at: Timestamp,
    pub last_job: JobId,
    pub runs: u64,
    pub stopped: bool,
}

impl Schedule {
    fn key(id: &ScheduleId) -> Key {
        Key { partition: PARTITION.to_owned(), sort: id.to_string() }
    }

    /// Stores a schedule's options and starts its timer. The write that is returned makes it exist,
    /// and belongs in one transaction with `first_job`.
    pub async fn prepare(
        hive: &Hive,
        id: ScheduleId,
        every: String,
        spec: &Spec,
        settings: JobSettings,
        first_job: JobId,
    ) -> Result<Versioned<Self>, Error> {
        let now = hive.wall();
        let mut schedule = Self {
            every,
            kind: spec.kind,
            spec: spec.save(hive, &id, keys::lists(&id) + "spec").await?,
            id,
            settings,
            created_at: now,
            next_at: now,
            last_job: first_job,
            runs: 1,
            stopped: false,
        };
        schedule.next_at = schedule.next_after(now)?;
        if let Some(timers) = &hive.timers {
            // A tick that finds no schedule clears it away, so none may come before the write.
            let first_tick = schedule.next_at.max(now + Duration::from_mins(1));
            timers.start(&schedule.id, first_tick).await?;
        }
        Ok(Versioned::new(Self::key(&schedule.id), schedule))
    }

    /// An interval does not wait for a clock that has been set back to catch up.
    pub fn is_due(&self, now: Timestamp) -> bool {
        let is_too_far = |interval: Duration| self.next_at > now + 2 * interval;
        self.next_at <= now
            || matches!(Every::parse(&self.every), Ok(Every::Interval(it)) if is_too_far(it))
    }

    pub fn next_after(&self, now: Timestamp) -> honeybee_core::Result<Timestamp> {
        let damaged = |cause| honeybee_core::Error::damaged(format!("schedule {}", self.id), cause);
        let next = Every::parse(&self.every).map_err(damaged)?.next(self.created_at, now);
        next.ok_or_else(|| damaged("it has no next run".to_owned()))
    }
}

pub async fn read(
    hive: &Hive,
    id: &ScheduleId,
) -> honeybee_core::Result<Option<Versioned<Schedule>>> {
    hive.item(&Schedule::key(id)).await
}

/// Newest first, those that are stopped but not yet removed among them.
pub async fn all(hive: &Hive) -> honeybee_core::Result<Vec<Schedule>> {
    // Requests that race can pass the limit together.
    let items = hive.items(PARTITION, Order::Descending, None, 2 * MAX_SCHEDULES).await?;
    Ok(items.into_iter().map(|item| item.value).collect())
}

/// If this fails half way, repeating it is the cure.
pub async fn stop(hive: &Hive, id: &ScheduleId) -> honeybee_core::Result<()> {
    hive.transact(|| async {
        let Some(mut schedule) = read(hive, id).await? else { return Ok((vec![], ())) };
        schedule.stopped = true;
        Ok((vec![schedule.put(hive)], ()))
    })
    .await?;
    tear_down(hive, id).await
}

/// A job that is refused leaves no schedule. One that has run before outlives a bad night.
pub async fn stop_if_refused(hive: &Hive, run: &Job) -> honeybee_core::Result<()> {
    let is_refused = matches!(run.phase, Phase::Refused { .. }) && !run.cancelled;
    if let Some(id) = run.schedule.as_ref().filter(|_| is_refused)
        && read(hive, id).await?.is_some_and(|schedule| schedule.runs == 1)
    {
        stop(hive, id).await?;
    }
    Ok(())
}

/// For a schedule that is stopped, or was never made after all.
pub async fn tear_down(hive: &Hive, id: &ScheduleId) -> honeybee_core::Result<()> {
    if let Some(timers) = &hive.timers {
        timers.remove(id).await?;
    }
    remove_if_stopped(hive, id).await
}

/// Both a stop and a run's leaving its first phase come here after their write, so whichever is
/// later sees the other's. A cancelled run reads no list, and comes here while still in that phase.
pub async fn remove_if_stopped(hive: &Hive, id: &ScheduleId) -> honeybee_core::Result<()> {
    if let Some(schedule) = read(hive, id).await? {
        let is_needed = !schedule.stopped
            || (hive.job(&schedule.last_job).await?).is_some_and(|run| {
                matches!(run.phase, Phase::Registering { .. }) && !run.cancelled
            });
        if is_needed {
            return Ok(());
        }
    }
    remove_objects(hive, id).await?;
    hive.transact(|| async { Ok((vec![Write::Delete { key: Schedule::key(id) }], ())) }).await
}

pub async fn remove_objects(hive: &Hive, id: &ScheduleId) -> honeybee_core::Result<()> {
    for prefix in [keys::secrets(id), keys::lists(id)] {
        while jobs::remove_objects(hive, &prefix).await? {}
    }
    Ok(())
}
