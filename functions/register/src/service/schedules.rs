//! What a user can do to schedules. A request with `every` makes one.

use futures::{StreamExt, TryStreamExt, stream};
use honeybee_core::spec::Kind;
use honeybee_core::status::State;
use honeybee_core::{Hive, JobId, ScheduleId};
use serde::Serialize;

use crate::Error;
use crate::schedules::{self, MAX_SCHEDULES, Schedule, all};

const PARALLEL_READS: usize = 16;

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
    /// `None` if the last run has been deleted.
    pub last_state: Option<State>,
}

impl Summary {
    async fn of(hive: &Hive, schedule: Schedule) -> Result<Self, Error> {
        let Schedule { id, every, kind, settings, created_at, next_at, last_job, runs, .. } =
            schedule;
        let (created_at, next_at) = (created_at.to_string(), next_at.to_string());
        let last = hive.job(&last_job).await?.filter(|job| !job.deleting);
        let (name, last_state) = (settings.name, last.map(|job| State::of(&job)));
        Ok(Self { id, name, every, kind, created_at, next_at, last_job, runs, last_state })
    }
}

/// The schedules that are not stopped, newest first.
pub async fn list(hive: &Hive) -> Result<Vec<Summary>, Error> {
    let summaries = stream::iter(live(hive).await?).map(|schedule| Summary::of(hive, schedule));
    summaries.buffered(PARALLEL_READS).try_collect().await
}

async fn live(hive: &Hive) -> Result<Vec<Schedule>, Error> {
    Ok(all(hive).await?.into_iter().filter(|schedule| !schedule.stopped).collect())
}

/// Refuses a second schedule of one name, which is most often one command that was run twice.
pub(super) async fn check_room(hive: &Hive, name: Option<&str>) -> Result<(), Error> {
    let others = live(hive).await?;
    let is_namesake = |other: &Schedule| other.settings.name.as_deref() == name;
    if let Some(name) = name.filter(|_| others.iter().any(is_namesake)) {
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

/// Ends the schedule with this id or name, or whose run has this id. A run that is under way goes
/// on. `None` if there is no such schedule. If this fails half way, repeating it is the cure.
pub async fn stop(hive: &Hive, reference: &str) -> Result<Option<Summary>, Error> {
    let Some(found) = find(hive, reference).await? else { return Ok(None) };
    schedules::stop(hive, &found.id).await?;
    Ok(Some(Summary::of(hive, found).await?))
}

/// The schedule that [`stop`] would end.
pub async fn summary(hive: &Hive, reference: &str) -> Result<Option<Summary>, Error> {
    let Some(found) = find(hive, reference).await? else { return Ok(None) };
    Summary::of(hive, found).await.map(Some)
}

async fn find(hive: &Hive, reference: &str) -> Result<Option<Schedule>, Error> {
    let id = match reference.parse() {
        Ok(id) => hive.job(&id).await?.and_then(|run| run.value.schedule).or(Some(id)),
        Err(_) => None,
    };
    let is_meant = |schedule: &Schedule| {
        Some(&schedule.id) == id.as_ref() || schedule.settings.name.as_deref() == Some(reference)
    };
    Ok(all(hive).await?.into_iter().find(is_meant))
}
