//! Places to put a list that is too large for a request.

use std::time::Duration;

use axum::Json;
use axum::body::Body;
use axum::extract::rejection::PathRejection;
use axum::extract::{Path, State};
use axum::http::{HeaderMap, StatusCode, header};
use futures::TryStreamExt;
use honeybee_core::upload::Upload;
use honeybee_core::{Hive, JobId, keys};
use serde::Serialize;

use super::Problem;
use crate::list_checks::check_size;
use crate::service::{UPLOAD_SCHEME, upload_key};

const VALID_FOR: Duration = Duration::from_secs(3600);

#[derive(Serialize)]
pub struct UploadTarget {
    method: &'static str,
    url: String,
    /// What to give as a job's `input` afterwards.
    input: String,
}

pub async fn create(
    State(hive): State<Hive>,
    headers: HeaderMap,
) -> Result<(StatusCode, Json<UploadTarget>), Problem> {
    let id = format!("{:016x}{:016x}", hive.entropy.next(), hive.entropy.next());
    let key = upload_key(&id).expect("it has 32 digits");
    let url = hive.store.upload_url(&key, VALID_FOR).await?.unwrap_or_else(|| {
        let host = headers.get(header::HOST).and_then(|host| host.to_str().ok());
        format!("http://{}/uploads/{id}", host.unwrap_or("localhost"))
    });
    let target = UploadTarget { method: "PUT", url, input: format!("{UPLOAD_SCHEME}{id}") };
    Ok((StatusCode::CREATED, Json(target)))
}

/// Stands in for a presigned URL where the store has none.
pub async fn receive(
    State(hive): State<Hive>,
    id: Result<Path<String>, PathRejection>,
    body: Body,
) -> Result<StatusCode, Problem> {
    let Path(id) = id?;
    let Some(key) = upload_key(&id) else {
        return Err(Problem::new(StatusCode::NOT_FOUND, "use the url that POST /uploads returned"));
    };
    // A listing, because a caller of a stack of the first release may not read uploads.
    let just_before = &key[..key.len() - 1];
    if hive.store.list(&keys::upload(""), Some(just_before)).await?.contains(&key) {
        return Err(Problem::new(
            StatusCode::CONFLICT,
            "this place has its list. Ask for a new one",
        ));
    }
    // No job owns the draft yet, so it gets an id of its own, by which to sweep it up.
    let owner = JobId::new(hive.now(), hive.entropy.next());
    let copied = copy(body, Upload::new(hive.store.clone(), owner.clone(), key)).await;
    hive.store.sweep(&owner).await?;
    copied.map(|()| StatusCode::OK)
}

async fn copy(body: Body, mut upload: Upload) -> Result<(), Problem> {
    let broken =
        |error| Problem::new(StatusCode::BAD_REQUEST, format!("the upload broke off: {error}"));
    let mut pieces = body.into_data_stream();
    while let Some(piece) = pieces.try_next().await.map_err(broken)? {
        upload.write(&piece).await?;
        check_size("the list", upload.position())
            .map_err(|error| Problem::new(StatusCode::PAYLOAD_TOO_LARGE, error.to_string()))?;
    }
    if upload.position() == 0 {
        return Err(Problem::new(StatusCode::BAD_REQUEST, "the list is empty"));
    }
    Ok(upload.finish().await?)
}
