//! `POST /try`: what `honeybee try` prints.

use std::time::Duration;

use axum::Json;
use axum::body::Bytes;
use axum::extract::rejection::BytesRejection;
use axum::extract::{Query, State};
use axum::http::StatusCode;
use honeybee_core::spec::{Kind, StoreMode};
use honeybee_register::JobRequest;
use serde_json::Value;

use super::{Error, QueryResult, Result, Shared};
use crate::exit::refuse;
use crate::trial::{one_page, trial};

pub const AT_ONCE: usize = 4;
const PATIENCE: Duration = Duration::from_secs(90);

#[derive(serde::Deserialize)]
pub struct Options {
    #[serde(default)]
    skeleton: bool,
}

pub async fn preview(
    State(server): Shared,
    query: QueryResult<Options>,
    body: std::result::Result<Bytes, BytesRejection>,
) -> Result<Json<Value>> {
    let keys = serde_json::from_slice(&body?);
    let keys: Value = keys.map_err(|cause| refuse(format!("the request is not JSON: {cause}")))?;
    let has_kind = !keys["kind"].is_null();
    let mut request = one_page(JobRequest::from_json(keys)?)?;
    if !has_kind {
        request.kind = Kind::Crawl;
    }
    if let Query(Options { skeleton: true }) = query? {
        request.store = Some(StoreMode::Warc);
    }
    // A task of its own removes the trial's job even if the caller hangs up.
    let tried = tokio::spawn(async move {
        let Ok(_turn) = server.previews.try_acquire() else {
            let detail = format!("{AT_ONCE} previews are running. Try again when one has ended");
            return Err(Error::new(StatusCode::SERVICE_UNAVAILABLE, detail));
        };
        Ok(trial(Some(&server.backend), request, tokio::time::sleep(PATIENCE)).await?)
    });
    let (_, page) = tried.await??.ok_or_else(|| {
        let detail = format!("the page did not come in {PATIENCE:?}. `honeybee try` waits longer");
        Error::new(StatusCode::GATEWAY_TIMEOUT, detail)
    })?;
    Ok(Json(page))
}
