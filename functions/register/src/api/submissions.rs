//! `POST /submissions`, by which the command starts a job on a stack.

use axum::body::Bytes;
use axum::extract::State;
use axum::extract::rejection::BytesRejection;
use axum::http::HeaderMap;
use axum::response::Response;
use honeybee_core::Hive;
use serde::Deserialize;

use super::Problem;
use super::jobs::{created, idempotency, submit};
use crate::list_checks::missing;
use crate::service::{self, Attachments, UPLOAD_SCHEME, upload_key};
use crate::{Error, Submission};

/// The most that an uploaded submission may hold. Register reads it whole.
pub const MAX_SUBMISSION_BYTES: u64 = 64 << 20;

/// Stands for a submission that is too large for a request.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Uploaded {
    upload: String,
}

pub async fn create(
    State(hive): State<Hive>,
    headers: HeaderMap,
    body: Result<Bytes, BytesRejection>,
) -> Result<Response, Problem> {
    let mut body = body?;
    let idempotency = idempotency(&headers, &body);
    // Before all else, since the first try has used its uploads up.
    if let Some(job) = service::submitted_before(&hive, idempotency.as_ref()).await? {
        return Ok(created(&job));
    }
    let mut uploaded = None;
    if let Ok(Uploaded { upload }) = serde_json::from_slice(&body) {
        let key = upload.strip_prefix(UPLOAD_SCHEME).and_then(upload_key);
        let key = uploaded.insert(key.ok_or_else(|| missing("the submission"))?);
        body = read(&hive, key).await?;
    }
    let submission: Submission = serde_json::from_slice(&body).map_err(|error| {
        let place = format!("line {}, column {}", error.line(), error.column());
        Error::Invalid(format!("this is no submission, from {place} on. Send a job to POST /jobs"))
    })?;
    let attached = Attachments { lists: Vec::new(), idempotency };
    let submitted = async { submit(&hive, submission.into_request()?, attached).await }.await;
    // It holds the job's secrets, so it stays only for a repeat that may fare better.
    if let Some(key) = uploaded.filter(|_| !matches!(submitted, Err(Error::Hive(_)))) {
        hive.store.delete(&[key]).await?;
    }
    Ok(created(&submitted?))
}

async fn read(hive: &Hive, key: &str) -> Result<Bytes, Error> {
    match hive.store.stat(key).await?.map(|stat| stat.size) {
        None | Some(0) => Err(missing("the submission")),
        Some(size @ ..=MAX_SUBMISSION_BYTES) => Ok(hive.store.read(key, 0..size).await?),
        Some(_) => Err(too_large()),
    }
}

pub fn too_large() -> Error {
    Error::Invalid(format!(
        "the job's URLs, variables and other options come to over {} MiB. Give the URLs with -i",
        MAX_SUBMISSION_BYTES >> 20
    ))
}
