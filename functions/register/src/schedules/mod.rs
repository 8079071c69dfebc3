//! Jobs that repeat.
//!
//! A schedule is an item, and a copy of its job's options, lists and secrets under an id of its
//! own. So none of its runs owns anything that another needs. A run takes what it needs of that
//! copy while it is registering, and the copy outlives a stop for just that long.

pub(crate) mod every;
mod tick;

use std::time::Duration;

use futures::TryStreamExt;
use honeybee_core::ids::JobId;
use honeybee_core::items::Stored;
use honeybee_core::job::{Phase, ScheduleId};
use honeybee_core::ports::{Key, Order, Write};
use honeybee_core::section::{Section, Sheaf};
use honeybee_core::spec::{Kind, ListSource, Spec};
use honeybee_core::time::Timestamp;
use honeybee_core::upload::{Upload, download};
use honeybee_core::{Hive, keys};
use serde::{Deserialize, Serialize};
pub use tick::{run_clock, tick};

use self::every::Every;
use crate::submit::Terms;
use crate::submit::lists::MAX_LIST_BYTES;
use crate::{Error, tidy};

const PARTITION: &str = "schedules";
const MAX_SCHEDULES: usize = 1000;

#[derive(Serialize, Deserialize)]
pub(crate) struct Schedule {
    pub id: ScheduleId,
    every: String,
    kind: Kind,
    /// Where the [`Spec`] of its runs is.
    spec: Section,
    terms: Terms,
    created_at: Timestamp,
    next_at: Timestamp,
    last_job: JobId,
    runs: u64,
    stopped: bool,
}

/// A schedule as `schedules --json` and the API show it.
#[derive(Serialize)]
pub struct Summary {
    pub id: ScheduleId,
    pub name: Option<String>,
    pub every: String,
    pub kind: Kind,
    pub created_at: String,
    pub next_at: String,
    pub last_job: JobId,
    pub runs: u64,
}

impl Schedule {
    fn key(id: &ScheduleId) -> Key {
        Key { partition: PARTITION.to_owned(), sort: id.to_string() }
    }

    /// Stores a schedule's options and starts its timer. The write that is returned makes it exist,
    /// and belongs in one transaction with `first_job`.
    pub(crate) async fn prepare(
        hive: &Hive,
        id: ScheduleId,
        every: String,
        spec: &Spec,
        terms: Terms,
        first_job: JobId,
    ) -> Result<Stored<Self>, Error> {
        let now = hive.now();
        let mut schedule = Self {
            every,
            kind: spec.kind,
            spec: Sheaf::single(hive, &id, keys::lists(&id) + "spec", spec).await?,
            id,
            terms,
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
            if let Err(error) = timers.start(&schedule.id, first_tick).await {
                // The first error is the one to tell, and what caused it may well fail this too.
                let _ = remove_objects(hive, &schedule.id).await;
                return Err(error.into());
            }
        }
        Ok(Stored::new(Self::key(&schedule.id), schedule))
    }

    fn next_after(&self, now: Timestamp) -> honeybee_core::Result<Timestamp> {
        let damaged = |cause| honeybee_core::Error::damaged(format!("schedule {}", self.id), cause);
        let next = Every::parse(&self.every).map_err(damaged)?.next(self.created_at, now);
        next.ok_or_else(|| damaged("it has no next run".to_owned()))
    }

    fn summary(self) -> Summary {
        Summary {
            id: self.id,
            name: self.terms.name,
            every: self.every,
            kind: self.kind,
            created_at: self.created_at.to_string(),
            next_at: self.next_at.to_string(),
            last_job: self.last_job,
            runs: self.runs,
        }
    }
}

async fn read(hive: &Hive, id: &ScheduleId) -> honeybee_core::Result<Option<Stored<Schedule>>> {
    hive.item(&Schedule::key(id)).await
}

/// Newest first, those that are stopped but not yet removed among them.
async fn all(hive: &Hive) -> honeybee_core::Result<Vec<Schedule>> {
    // Requests that race can pass the limit together.
    let items = hive.items(PARTITION, Order::Descending, None, 2 * MAX_SCHEDULES).await?;
    Ok(items.into_iter().map(|item| item.value).collect())
}

/// The schedules that are not stopped, newest first.
pub async fn list(hive: &Hive) -> Result<Vec<Summary>, Error> {
    Ok(all(hive).await?.into_iter().filter(|each| !each.stopped).map(Schedule::summary).collect())
}

/// Refuses a second schedule of one name, which is most often one command that was run twice.
pub(crate) async fn check_room(hive: &Hive, name: Option<&str>) -> Result<(), Error> {
    let others = list(hive).await?;
    if let Some(name) = name.filter(|_| others.iter().any(|other| other.name.as_deref() == name)) {
        return Err(Error::Conflict(format!(
            "there is a schedule named {name:?} already. Stop it with `honeybee schedules stop`, \
             or give another --name"
        )));
    }
    if others.len() >= MAX_SCHEDULES {
        let error = format!("a hive has at most {MAX_SCHEDULES} schedules. Stop one first");
        return Err(Error::Conflict(error));
    }
    Ok(())
}

/// Moves uploads, which expire and belong to no one, in with a schedule's other lists.
pub(crate) async fn take_uploads(
    hive: &Hive,
    id: &ScheduleId,
    lists: &mut [ListSource],
) -> Result<(), Error> {
    for (number, list) in lists.iter_mut().enumerate() {
        let ListSource::Stored { key, name } = list else { continue };
        if !keys::is_upload(key) {
            continue;
        }
        let size = hive.store.stat(key).await?.map(|stat| stat.size);
        let size = size.filter(|size| (1..=MAX_LIST_BYTES).contains(size)).ok_or_else(|| {
            Error::Invalid(format!("{name} is not there, or is over 4 GiB. Upload the list first"))
        })?;
        let upload = std::mem::replace(key, format!("{}upload-{number}", keys::lists(id)));
        let mut copy = Upload::new(hive.store.clone(), id.clone(), key.clone());
        let mut pieces = download(hive.store.clone(), upload.clone(), 0..size);
        while let Some(piece) = pieces.try_next().await? {
            copy.write(&piece).await?;
        }
        copy.finish().await?;
        hive.store.delete(&[upload]).await?;
    }
    Ok(())
}

/// Ends the schedule with this id or name, or whose run has this id. A run that is under way goes
/// on. `None` if there is no such schedule. If this fails half way, repeating it is the cure.
pub async fn stop(hive: &Hive, reference: &str) -> Result<Option<Summary>, Error> {
    let Some(found) = find(hive, reference).await? else { return Ok(None) };
    hive.transact(|| async {
        let Some(mut schedule) = read(hive, &found.id).await? else { return Ok((vec![], ())) };
        schedule.stopped = true;
        Ok((vec![schedule.put(hive)], ()))
    })
    .await?;
    wind_up(hive, &found.id).await?;
    Ok(Some(found.summary()))
}

async fn find(hive: &Hive, reference: &str) -> Result<Option<Schedule>, Error> {
    let id = match reference.parse() {
        Ok(id) => hive.job(&id).await?.and_then(|run| run.value.schedule).or(Some(id)),
        Err(_) => None,
    };
    let is_meant = |schedule: &Schedule| {
        Some(&schedule.id) == id.as_ref() || schedule.terms.name.as_deref() == Some(reference)
    };
    Ok(all(hive).await?.into_iter().find(is_meant))
}

/// For a schedule that is stopped, or was never made after all.
async fn wind_up(hive: &Hive, id: &ScheduleId) -> honeybee_core::Result<()> {
    if let Some(timers) = &hive.timers {
        timers.remove(id).await?;
    }
    remove_if_stopped(hive, id).await
}

/// Both a stop and a run's leaving its first phase come here after their write, so whichever is
/// later sees the other's.
pub(crate) async fn remove_if_stopped(hive: &Hive, id: &ScheduleId) -> honeybee_core::Result<()> {
    if let Some(schedule) = read(hive, id).await? {
        let is_needed = !schedule.stopped
            || (hive.job(&schedule.last_job).await?)
                .is_some_and(|run| matches!(run.phase, Phase::Registering { .. }));
        if is_needed {
            return Ok(());
        }
    }
    remove_objects(hive, id).await?;
    hive.transact(|| async { Ok((vec![Write::Delete { key: Schedule::key(id) }], ())) }).await
}

async fn remove_objects(hive: &Hive, id: &ScheduleId) -> honeybee_core::Result<()> {
    for prefix in [keys::secrets(id), keys::lists(id)] {
        while tidy::remove_objects(hive, &prefix).await? {}
    }
    Ok(())
}
