//! The users. Their commands meet the same faults as workers do, and they repeat one that fails.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use honeybee_core::Hive;
use honeybee_core::ids::JobId;
use honeybee_core::job::Job;
use honeybee_core::log::Cursor;
use honeybee_core::settings::Limits;
use honeybee_register::Error;
use honeybee_register::service::{self, Attachments, Idempotency, submit};
use tokio::time::sleep;

use crate::breach::{Breach, ensure};
use crate::faulty;
use crate::history::Actor;
use crate::process::{DISK_FULL, Process};
use crate::scenario::Act;
use crate::world::World;

/// Fewer faults than this are no reason for the engine to give up on a step.
const FAULTS_TO_GIVE_UP: usize = 3;

pub async fn follow_plan(world: Arc<World>, number: usize) {
    let plan = &world.scenario.plans[number];
    sleep(plan.submitted_after).await;
    let baseline = if plan.is_rerun { await_baseline(&world, number).await } else { None };
    let mut request = plan.request(number);
    request["since"] = serde_json::json!(baseline);
    request.as_object_mut().unwrap().retain(|_, value| !value.is_null());
    let request = &request;
    let submitted = insist(&world, Actor::Submitter, |hive| async move {
        let idempotency =
            Some(Idempotency::new(&number.to_string(), request.to_string().as_bytes()));
        let attached = Attachments { idempotency, ..Attachments::default() };
        submit(&hive, serde_json::from_value(request.clone()).unwrap(), attached).await
    });
    let job = submitted.await.expect("the job is valid").id;
    for &(wait, act) in &plan.acts {
        sleep(wait).await;
        perform(&world, &job, act).await;
    }
    if let Some(baseline) = baseline.filter(|_| plan.deletes_its_baseline()) {
        // Until then, the new job would be refused for it.
        let is_registering = |job: &Job| job.registration.is_none() && !job.has_ended();
        until(|| !world.history().jobs.get(&job).is_some_and(is_registering), &world).await;
        perform(&world, &baseline, Act::Delete).await;
    }
    world.history().finished_plans.insert(number);
}

/// Waits, and meanwhile resumes what the engine pauses, since the hive is not at rest.
async fn until(holds: impl Fn() -> bool, world: &Arc<World>) {
    while !holds() {
        sleep(Duration::from_secs(2)).await;
        if let Err(breach) = mend_faults(world) {
            return world.report(breach);
        }
    }
}

/// The first plan's job once it has ended, if it can be compared with.
async fn await_baseline(world: &Arc<World>, number: usize) -> Option<JobId> {
    let first = || {
        let history = world.history();
        history.jobs.values().find(|job| history.plans[&job.id] == 0 && !job.deleting).cloned()
    };
    let is_finished = || world.history().finished_plans.contains(&0);
    until(|| is_finished() && first().is_none_or(|job| job.has_ended()), world).await;
    let job = first().filter(Job::has_run)?;
    let (hive, mut cursor, mut digests) = (world.hive(), Cursor::default(), BTreeMap::new());
    while !cursor.is_at_end_of(&job) {
        let records = hive.records(&job, &mut cursor).await.unwrap();
        digests.extend(records.into_iter().filter_map(|record| Some((record.url, record.sha256?))));
    }
    world.history().baselines.insert(number, digests);
    Some(job.id)
}

/// Resumes each job that the engine has paused for a fault. Returns whether there was one.
pub fn mend_faults(world: &Arc<World>) -> Result<bool, Breach> {
    let history = world.history();
    let mut mended = false;
    for (id, job) in &history.jobs {
        let Some(fault) = job.pause.as_ref().and_then(|pause| pause.fault.as_ref()) else {
            continue;
        };
        let is_due = fault.contains(DISK_FULL) || history.casualties() >= FAULTS_TO_GIVE_UP;
        let is_damage = fault.contains("is missing") || fault.contains("is damaged");
        ensure!(is_due && !is_damage, "job {id} was paused without cause: {fault}");
        let (shared, id) = (world.clone(), id.clone());
        world.spawn(async move { perform(&shared, &id, Act::Resume).await });
        mended = true;
    }
    Ok(mended)
}

async fn perform(world: &Arc<World>, job: &JobId, act: Act) {
    let command = |hive: Hive| async move {
        match act {
            Act::Pause => service::pause(&hive, job).await.map(drop),
            Act::Resume => service::resume(&hive, job, Limits::default()).await.map(drop),
            Act::Raise => {
                let limits = world.scenario.plans[world.history().plans[job]].raised_limits();
                service::resume(&hive, job, limits).await.map(drop)
            }
            Act::Cancel => service::cancel(&hive, job).await.map(drop),
            Act::Retry => service::retry(&hive, job, Limits::default()).await.map(drop),
            Act::RetryCheaply => {
                let spent = |job: &Job| job.limits.usd.map(|max| job.usage.usd().max(max) + 1e-9);
                let usd = world.history().jobs.get(job).and_then(spent);
                service::retry(&hive, job, Limits { usd, ..Limits::default() }).await.map(drop)
            }
            Act::Delete => service::delete(&hive, job).await,
            Act::LoseMessages => {
                world.queue.purge(job);
                Ok(())
            }
        }
    };
    match insist(world, Actor::User(act), command).await {
        // The job was not in a state for it.
        Ok(()) | Err(Error::Conflict(_) | Error::NoSuchJob(_)) => {}
        Err(error) => world.report(Breach::new(format!("{act:?} failed: {error}"))),
    }
}

/// Runs a command, each time in a new process, until the hive gives it an answer.
async fn insist<T, F>(
    world: &Arc<World>,
    actor: Actor,
    command: impl Fn(Hive) -> F,
) -> Result<T, Error>
where
    F: Future<Output = Result<T, Error>>,
{
    loop {
        let process = Process::start(world, actor);
        process.note(|| format!("starts as {actor:?}"));
        match process.run(command(faulty::hive(&process))).await {
            None | Some(Err(Error::Hive(_))) => sleep(Duration::from_secs(1)).await,
            Some(answer) => return answer,
        }
    }
}
