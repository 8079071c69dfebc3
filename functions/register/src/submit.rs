//! Creates a job: all of it, or nothing.

use std::io::{Read, Seek};

use honeybee_hive::counts::Counts;
use honeybee_hive::ids::{JobId, LaneId};
use honeybee_hive::items::Stored;
use honeybee_hive::job::{Job, Phase};
use honeybee_hive::lane::{Lane, Task};
use honeybee_hive::ports::Key;
use honeybee_hive::section::Sheaf;
use honeybee_hive::spec::{ListSource, Secrets, Spec, StoreMode};
use honeybee_hive::upload::Upload;
use honeybee_hive::usage::Usage;
use honeybee_hive::{Hive, keys};
use honeybee_lists::Source;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::prepare::rows::{Rows, Sieve};
use crate::request::Validated;
use crate::{Error, JobRequest, control};

/// How `POST /uploads` names a list.
pub(crate) const UPLOAD_SCHEME: &str = "upload:";
pub(crate) const MAX_LIST_BYTES: u64 = 4 << 30;

/// What comes with a request, beside its keys.
#[derive(Default)]
pub struct Attachments {
    pub lists: Vec<List>,
    /// An `Idempotency-Key`, and the bytes of the request that it came with.
    pub idempotency: Option<(String, bytes::Bytes)>,
}

/// A list that is at hand, and so is checked before the job exists.
pub struct List {
    /// What to call it in a message.
    pub name: String,
    pub source: Source,
}

/// The job that an `Idempotency-Key` has made.
#[derive(Serialize, Deserialize)]
struct Receipt {
    job: JobId,
    request: String,
}

/// The job is then `registering`. A list that is not at hand can still make it `refused`.
pub async fn submit(hive: &Hive, request: JobRequest, attached: Attachments) -> Result<Job, Error> {
    let Validated { mut spec, secrets, name, limits, max_failures } = request.validate(hive)?;
    let remote_lists = request.input.iter().map(|input| remote_list(input));
    let remote_lists = remote_lists.collect::<Result<Vec<_>, _>>()?;
    if spec.checksum_column.is_some() && attached.lists.is_empty() && remote_lists.is_empty() {
        return Err(Error::Invalid(
            "--checksum-column needs a list that has it. Give one with -i".into(),
        ));
    }
    check_lists(&spec, &request.urls, &attached.lists, !remote_lists.is_empty()).await?;

    let id = JobId::new(hive.now(), hive.entropy.next());
    let receipt = attached.idempotency.map(|(key, body)| {
        let key = Key { partition: "receipts".to_owned(), sort: hex::encode(Sha256::digest(key)) };
        (key, hex::encode(Sha256::digest(body)))
    });
    if let Some(job) = earlier_job(hive, receipt.as_ref()).await? {
        return control::rouse(hive, &job).await;
    }

    spec.lists = store_lists(hive, &id, &request.urls, attached.lists).await?;
    spec.lists.extend(remote_lists);
    if secrets != Secrets::default() {
        spec.secrets = Some(Sheaf::single(hive, &id, keys::secrets(&id) + "job", &secrets).await?);
    }
    let now = hive.now();
    let job = Job {
        name,
        kind: spec.kind,
        spec: Sheaf::single(hive, &id, keys::work(&id) + "spec", &spec).await?,
        location: match spec.store {
            StoreMode::Files => spec.output.clone().or(Some(hive.store.address(&keys::files(&id)))),
            StoreMode::Warc => Some(hive.store.address(&keys::packs(&id))),
            StoreMode::None => None,
        },
        id,
        created_at: now,
        phase: Phase::Registering { rows: 0 },
        pause: None,
        cancelled: false,
        deleting: false,
        round: 0,
        active_lanes: 1,
        registration: None,
        limits,
        default_limits: hive.settings.default_limits,
        max_failures,
        clock_started: now,
        pages_charged: 0,
        pages_reserved: 0,
        stopped_by: None,
        counts: Counts::default(),
        usage: Usage::default(),
        log_len: 0,
    };
    let id = create(hive, &job, receipt.as_ref()).await?;
    control::rouse(hive, &id).await
}

fn remote_list(input: &str) -> Result<ListSource, Error> {
    match input.strip_prefix(UPLOAD_SCHEME) {
        Some(id) if is_upload_id(id) => {
            Ok(ListSource::Stored { key: keys::upload(id), name: input.to_owned() })
        }
        None if input.len() > "s3://".len() && input.starts_with("s3://") => {
            Ok(ListSource::Outside(input.to_owned()))
        }
        _ => Err(Error::Invalid(format!(
            "input: {input:?} is neither an s3:// object or prefix nor what POST /uploads returned"
        ))),
    }
}

pub(crate) fn is_upload_id(id: &str) -> bool {
    id.len() == 32 && id.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// Reads the lists as the job would, so that a bad line refuses it before it exists.
async fn check_lists(
    spec: &Spec,
    urls: &[String],
    lists: &[List],
    more: bool,
) -> Result<(), Error> {
    let mut sieve = Sieve::new(spec);
    sieve.check(Rows::of_urls(urls.to_vec())).await?;
    for List { name, source } in lists {
        let unreadable = |cause| Error::Invalid(format!("{name} cannot be read: {cause}"));
        let copy = match source {
            Source::Memory(bytes) => Source::Memory(bytes.clone()),
            Source::File(file) if file.metadata().map_err(unreadable)?.len() > MAX_LIST_BYTES => {
                return Err(Error::Invalid(format!("{name} is over 4 GiB. Split it, or gzip it")));
            }
            Source::File(file) => Source::File(file.try_clone().map_err(unreadable)?),
        };
        sieve.check(Rows::of_list(spec, name, copy)?).await?;
    }
    if more { Ok(()) } else { sieve.finish().map(drop) }
}

async fn store_lists(
    hive: &Hive,
    id: &JobId,
    urls: &[String],
    lists: Vec<List>,
) -> Result<Vec<ListSource>, Error> {
    let mut stored = Vec::new();
    if !urls.is_empty() {
        stored
            .push(ListSource::Urls(Sheaf::single(hive, id, keys::lists(id) + "urls", urls).await?));
    }
    for (number, List { name, source }) in lists.into_iter().enumerate() {
        let key = format!("{}{number}", keys::lists(id));
        let mut upload = Upload::new(hive.store.clone(), id.clone(), key.clone());
        match source {
            Source::Memory(bytes) => upload.write(&bytes).await?,
            Source::File(mut file) => {
                let unreadable = |cause| Error::Invalid(format!("{name} cannot be read: {cause}"));
                file.rewind().map_err(unreadable)?;
                let mut piece = vec![0; 1 << 20];
                while let length @ 1.. = file.read(&mut piece).map_err(unreadable)? {
                    upload.write(&piece[..length]).await?;
                }
            }
        }
        upload.finish().await?;
        stored.push(ListSource::Stored { key, name });
    }
    Ok(stored)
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
) -> honeybee_hive::Result<Stored<Option<Receipt>>> {
    let mut stored = hive.item_or_default::<Option<Receipt>>(key.clone()).await?;
    if let Some(receipt) = &stored.value
        && hive.job(&receipt.job).await?.is_none_or(|job| job.deleting)
    {
        stored.value = None;
    }
    Ok(stored)
}

/// Returns the job's id, or that of a twin request that got there first.
async fn create(hive: &Hive, job: &Job, receipt: Option<&(Key, String)>) -> Result<JobId, Error> {
    let created = hive.transact(|| async {
        if hive.job(&job.id).await?.is_some() {
            return Ok((vec![], job.id.clone()));
        }
        let mut control = Stored::new(Lane::key(&job.id, LaneId::CONTROL), Lane::default());
        control.advance(Task::Prepare { checkpoint: None });
        let mut writes = vec![Stored::new(Job::key(&job.id), job).put(hive), control.put(hive)];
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
