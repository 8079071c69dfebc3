//! Creates a job: all of it, or nothing.

use honeybee_core::{Hive, Job, JobId, Secrets, Section, Segment, Task, Versioned, keys};

use super::lists::{self, List};
use super::{control, preconditions, schedules};
use crate::jobs::{JobSettings, first_writes, new_job};
use crate::receipts::Idempotency;
use crate::request::Validated;
use crate::schedules::{Schedule, uploads};
use crate::{Error, JobRequest};

/// What comes with a request, beside its keys.
#[derive(Default)]
pub struct Attachments {
    pub lists: Vec<List>,
    pub idempotency: Option<Idempotency>,
}

/// Refuses what [`submit`] would, and writes nothing.
pub async fn check(hive: &Hive, request: &JobRequest, lists: &[List]) -> Result<(), Error> {
    let Validated { spec, name, since, every, .. } = request.validate(hive)?;
    preconditions::baseline_job(hive, since.as_deref(), name.as_deref()).await?;
    preconditions::workers(hive, &spec).await?;
    preconditions::output(hive, &spec).await?;
    lists::check(&spec, request, lists).await?;
    match every {
        Some(_) => schedules::check_room(hive, name.as_deref()).await,
        None => Ok(()),
    }
}

/// The job is then `registering`. A list that is not at hand can still make it `refused`.
pub async fn submit(hive: &Hive, request: JobRequest, attached: Attachments) -> Result<Job, Error> {
    let Validated { mut spec, secrets, name, limits, max_failures, since, every, keep_runs } =
        request.validate(hive)?;
    spec.since = preconditions::baseline_job(hive, since.as_deref(), name.as_deref()).await?;
    let uses_bees = preconditions::workers(hive, &spec).await?;
    preconditions::output(hive, &spec).await?;
    lists::check(&spec, &request, &attached.lists).await?;

    let id = JobId::new(hive.now(), hive.entropy.next());
    let receipt = attached.idempotency;
    if let Some(job) = submitted_before(hive, receipt.as_ref()).await? {
        return Ok(job);
    }

    let settings = JobSettings {
        name,
        limits,
        max_failures,
        has_webhook: secrets.webhook.is_some(),
        keep_runs,
    };
    let mut schedule = None;
    if let Some(every) = every {
        schedules::check_room(hive, settings.name.as_deref()).await?;
        let owner = JobId::new(hive.now(), hive.entropy.next());
        let prepared = async {
            spec.lists = lists::store(hive, &owner, &request, attached.lists).await?;
            uploads::assign(hive, &owner, &mut spec.lists).await?;
            spec.secrets = store_secrets(hive, &owner, &secrets).await?;
            Schedule::prepare(hive, owner.clone(), every, &spec, settings.clone(), id.clone()).await
        };
        let prepared = prepared.await;
        if prepared.is_err() {
            // The first error is the one to tell, and what caused it may well fail this too.
            let _ = crate::schedules::remove_objects(hive, &owner).await;
        }
        schedule = Some(prepared?);
    } else {
        spec.lists = lists::store(hive, &id, &request, attached.lists).await?;
    }
    spec.secrets = store_secrets(hive, &id, &secrets).await?;
    let job = Job {
        schedule: schedule.as_ref().map(|schedule| schedule.id.clone()),
        uses_bees,
        receipt: receipt.as_ref().map(|receipt| receipt.key.clone()),
        ..new_job(hive, id, &spec, settings).await?
    };
    let id = create(hive, &job, schedule.as_ref(), receipt.as_ref()).await?;
    control::wake(hive, &id).await
}

async fn store_secrets(
    hive: &Hive,
    owner: &JobId,
    secrets: &Secrets,
) -> Result<Option<Section>, Error> {
    if *secrets == Secrets::default() {
        return Ok(None);
    }
    Ok(Some(Segment::single(hive, owner, keys::secrets(owner) + "job", secrets).await?))
}

/// The job that the same request has made already, woken in case that try was cut off.
pub(crate) async fn submitted_before(
    hive: &Hive,
    idempotency: Option<&Idempotency>,
) -> Result<Option<Job>, Error> {
    let Some(idempotency) = idempotency else { return Ok(None) };
    let Some(id) = idempotency.earlier_job(hive).await? else { return Ok(None) };
    control::wake(hive, &id).await.map(Some)
}

/// Returns the job's id, or that of a twin request that got there first.
async fn create(
    hive: &Hive,
    job: &Job,
    schedule: Option<&Versioned<Schedule>>,
    receipt: Option<&Idempotency>,
) -> Result<JobId, Error> {
    let created = hive.transact(|| async {
        if hive.job(&job.id).await?.is_some() {
            return Ok((vec![], job.id.clone()));
        }
        let mut writes = first_writes(hive, job, Task::Prepare { checkpoint: None });
        writes.extend(schedule.map(|schedule| schedule.put(hive)));
        if let Some(receipt) = receipt {
            match receipt.take(hive, &job.id).await? {
                Ok(write) => writes.push(write),
                Err(twin) => return Ok((vec![], twin)),
            }
        }
        Ok((writes, job.id.clone()))
    });
    Ok(created.await?)
}
