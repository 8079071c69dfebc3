//! The routes under `/jobs`.

use axum::Json;
use axum::body::Bytes;
use axum::extract::rejection::{BytesRejection, QueryRejection};
use axum::extract::{FromRequestParts, Path, Query, State};
use axum::http::request::Parts;
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Response};
use honeybee_core::{Hive, Job, JobId, media_type};
use honeybee_lists::Source;
use serde::Deserialize;

use super::Problem;
use crate::receipts::Idempotency;
use crate::service::{self, Attachments, List};
use crate::{Error, JobRequest, NewLimits, Status};

const MAX_JOBS: usize = 1000;

type Reply<T> = Result<Json<T>, Problem>;

/// The job that the path names, by id or by name.
pub struct Named(pub Job);

impl FromRequestParts<Hive> for Named {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, hive: &Hive) -> Result<Self, Problem> {
        let Path(reference) = Path::<String>::from_request_parts(parts, hive).await?;
        Ok(Self(service::find(hive, Some(&reference)).await?))
    }
}

pub async fn create(
    State(hive): State<Hive>,
    headers: HeaderMap,
    body: Result<Bytes, BytesRejection>,
) -> Result<Response, Problem> {
    let body = body?;
    let idempotency = idempotency(&headers, &body);
    let (request, lists) = match job_in(&headers, &body)? {
        Some(request) => (request, Vec::new()),
        None => {
            let list = List { name: "the request".to_owned(), source: Source::Memory(body) };
            (JobRequest::default(), vec![list])
        }
    };
    Ok(created(&submit(&hive, request, Attachments { lists, idempotency }).await?))
}

pub async fn submit(
    hive: &Hive,
    mut request: JobRequest,
    attached: Attachments,
) -> Result<Job, Error> {
    if hive.settings.is_local {
        request.output = request.output.map(|place| confine("output", place)).transpose()?;
        request.results = request.results.map(|place| confine("results", place)).transpose()?;
    }
    service::submit(hive, request, attached).await
}

pub fn created(job: &Job) -> Response {
    let location = [(header::LOCATION, format!("/jobs/{}", job.id))];
    (StatusCode::CREATED, location, Json(Status::of(job))).into_response()
}

pub fn idempotency(headers: &HeaderMap, body: &Bytes) -> Option<Idempotency> {
    let key = String::from_utf8_lossy(headers.get("idempotency-key")?.as_bytes());
    Some(Idempotency::new(&key, &in_one_order(body)))
}

/// A client that writes its JSON anew for a retry may give the keys in another order.
fn in_one_order(body: &Bytes) -> Bytes {
    let Ok(mut json) = serde_json::from_slice::<serde_json::Value>(body) else {
        return body.clone();
    };
    json.sort_all_objects();
    json.to_string().into()
}

/// `None` if the body is a list. `curl -d` calls everything a form, so the content decides too.
fn job_in(headers: &HeaderMap, body: &[u8]) -> Result<Option<JobRequest>, Error> {
    let content_type = headers.get(header::CONTENT_TYPE).and_then(|value| value.to_str().ok());
    let is_called_json =
        content_type.and_then(media_type::essence).as_deref() == Some("application/json");
    let body = body.strip_prefix("\u{feff}".as_bytes()).unwrap_or(body);
    match serde_json::from_slice::<serde_json::Value>(body) {
        Ok(value) if value.is_array() => Ok(None),
        Ok(value)
            if is_called_json
                || ["kind", "urls", "input"].iter().any(|key| value.get(key).is_some()) =>
        {
            JobRequest::from_json(value).map(Some)
        }
        Err(error) if is_called_json => Err(Error::Invalid(format!(
            "the request is not JSON: {error}. Send a plain list as text/plain"
        ))),
        _ => Ok(None),
    }
}

/// A caller is not the user at the terminal, and may write only under the server's own folder.
fn confine(key: &str, output: String) -> Result<String, Error> {
    if output.starts_with("s3://") {
        return Ok(output);
    }
    let here = std::env::current_dir().unwrap_or_default();
    let folder = here.join(output);
    let is_plain =
        |part: std::path::Component| !part.as_os_str().to_string_lossy().starts_with('.');
    let inside = folder.strip_prefix(&here).is_ok_and(|rest| rest.components().all(is_plain));
    folder.to_str().filter(|_| inside).map(str::to_owned).ok_or_else(|| {
        let rule = "a folder must be under the one that the server runs in, and not hidden";
        Error::Invalid(format!("{key}: {rule}"))
    })
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Listing {
    before: Option<JobId>,
    limit: Option<usize>,
}

pub async fn list(
    State(hive): State<Hive>,
    query: Result<Query<Listing>, QueryRejection>,
) -> Reply<Vec<Status>> {
    let Query(Listing { before, limit }) = query?;
    let limit = limit.unwrap_or(100);
    if !(1..=MAX_JOBS).contains(&limit) {
        return Err(
            Error::Invalid(format!("limit: {limit} is not between 1 and {MAX_JOBS}")).into()
        );
    }
    let jobs = hive.jobs(before.as_ref(), limit).await?;
    Ok(Json(jobs.iter().filter(|job| !job.deleting).map(Status::of).collect()))
}

pub async fn status(Named(job): Named) -> Json<Status> {
    Json(Status::of(&job))
}

pub async fn pause(State(hive): State<Hive>, Named(job): Named) -> Reply<Status> {
    Ok(Json(Status::of(&service::pause(&hive, &job.id).await?)))
}

pub async fn resume(
    State(hive): State<Hive>,
    Named(job): Named,
    body: Result<Bytes, BytesRejection>,
) -> Reply<Status> {
    let higher = NewLimits::from_body(&body?)?.validate()?;
    Ok(Json(Status::of(&service::resume(&hive, &job.id, higher).await?)))
}

pub async fn cancel(State(hive): State<Hive>, Named(job): Named) -> Reply<Status> {
    Ok(Json(Status::of(&service::cancel(&hive, &job.id).await?)))
}

pub async fn retry(
    State(hive): State<Hive>,
    Named(job): Named,
    body: Result<Bytes, BytesRejection>,
) -> Reply<Status> {
    let higher = NewLimits::from_body(&body?)?.validate()?;
    Ok(Json(Status::of(&service::retry(&hive, &job.id, higher).await?)))
}

pub async fn delete(
    State(hive): State<Hive>,
    reference: Result<Path<String>, axum::extract::rejection::PathRejection>,
) -> Result<StatusCode, Problem> {
    service::delete(&hive, &service::find_to_delete(&hive, &reference?.0).await?).await?;
    Ok(StatusCode::NO_CONTENT)
}
