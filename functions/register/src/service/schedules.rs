//! What a user can do to schedules. A request with `every` makes one.

use honeybee_core::Hive;
use honeybee_core::ids::{JobId, ScheduleId};
use honeybee_core::spec::Kind;
use serde::Serialize;

use crate::Error;
use crate::schedules::{MAX_SCHEDULES, Schedule, all, read, tear_down};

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

impl Summary {
    fn of(schedule: Schedule) -> Self {
        let Schedule { id, every, kind, settings, created_at, next_at, last_job, runs, .. } =
            schedule;
        let (created_at, next_at) = (created_at.to_string(), next_at.to_string());
        Self { id, name: settings.name, every, kind, created_at, next_at, last_job, runs }
    }
}

/// The schedules that are not stopped, newest first.
pub async fn list(hive: &Hive) -> Result<Vec<Summary>, Error> {
    Ok(all(hive).await?.into_iter().filter(|each| !each.stopped).map(Summary::of).collect())
}

/// Refuses a second schedule of one name, which is most often one command that was run twice.
pub(super) async fn check_room(hive: &Hive, name: Option<&str>) -> Result<(), Error> {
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
    tear_down(hive, &found.id).await?;
    Ok(Some(Summary::of(found)))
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
