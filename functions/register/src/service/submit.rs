//! Creates a job: all of it, or nothing.

use honeybee_core::ports::Key;
use honeybee_core::{Hive, Job, JobId, Secrets, Section, Segment, Task, Versioned, keys};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::lists::{self, List};
use super::{control, preconditions, schedules};
use crate::jobs::{JobSettings, first_writes, new_job};
use crate::request::Validated;
use crate::schedules::Schedule;
use crate::{Error, JobRequest};

/// What comes with a request, beside its keys.
#[derive(Default)]
pub struct Attachments {
    pub lists: Vec<List>,
    /// An `Idempotency-Key`, and the bytes of the request that it came with.
    pub idempotency: Option<(String, bytes::Bytes)>,
}

/// The job that an `Idempotency-Key` has made.
#[derive(Serialize, Deserialize)]
struct Receipt {
    job: JobId,
    request: String,
}

/// The job is then `registering`. A list that is not at hand can still make it `refused`.
pub async fn submit(hive: &Hive, request: JobRequest, attached: Attachments) -> Result<Job, Error> {
    let Validated { mut spec, secrets, name, limits, max_failures, since, every, keep_runs } =
        request.validate(hive)?;
    spec.since = preconditions::baseline_job(hive, since.as_deref(), name.as_deref()).await?;
    let uses_bees = preconditions::workers(hive, &spec).await?;
    lists::check(&spec, &request, &attached.lists).await?;

    let id = JobId::new(hive.now(), hive.entropy.next());
    let receipt = attached.idempotency.map(|(key, body)| {
        let key = Key { partition: "receipts".to_owned(), sort: hex::encode(Sha256::digest(key)) };
        (key, hex::encode(Sha256::digest(body)))
    });
    if let Some(job) = earlier_job(hive, receipt.as_ref()).await? {
        return control::wake(hive, &job).await;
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
            lists::take_uploads(hive, &owner, &mut spec.lists).await?;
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

async fn earlier_job(hive: &Hive, receipt: Option<&(Key, String)>) -> Result<Option<JobId>, Error> {
    let Some((key, request)) = receipt else { return Ok(None) };
    match standing_receipt(hive, key).await?.value {
        Some(earlier) if earlier.request != *request => Err(Error::Conflict(
            "this Idempotency-Key came with another request before. Use a new key".to_owned(),
        )),
        earlier => Ok(earlier.map(|earlier| earlier.job)),
    }
}

/// A key whose job has been deleted is free again.
async fn standing_receipt(
    hive: &Hive,
    key: &Key,
) -> honeybee_core::Result<Versioned<Option<Receipt>>> {
    let mut stored = hive.item_or_default::<Option<Receipt>>(key.clone()).await?;
    if let Some(receipt) = &stored.value
        && hive.job(&receipt.job).await?.is_none_or(|job| job.deleting)
    {
        stored.value = None;
    }
    Ok(stored)
}

/// Returns the job's id, or that of a twin request that got there first.
async fn create(
    hive: &Hive,
    job: &Job,
    schedule: Option<&Versioned<Schedule>>,
    receipt: Option<&(Key, String)>,
) -> Result<JobId, Error> {
    let created = hive.transact(|| async {
        if hive.job(&job.id).await?.is_some() {
            return Ok((vec![], job.id.clone()));
        }
        let mut writes = first_writes(hive, job, Task::Prepare { checkpoint: None });
        writes.extend(schedule.map(|schedule| schedule.put(hive)));
        if let Some((key, request)) = receipt {
            let mut stored = standing_receipt(hive, key).await?;
            if let Some(twin) =
                stored.replace(Receipt { job: job.id.clone(), request: request.clone() })
            {
                return Ok((vec![], twin.job));
            }
            writes.push(stored.put(hive));
        }
        Ok((writes, job.id.clone()))
    });
    Ok(created.await?)
}
