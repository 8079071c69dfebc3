//! Firecrawl's v2 routes, for programs that were written for that service.
//!
//! A crawl or a batch is an ordinary job, and its id is the job's. Nothing else is kept.

mod document;
mod options;

use std::sync::Arc;
use std::time::Duration;

use axum::body::Bytes;
use axum::extract::rejection::BytesRejection;
use axum::extract::{Query, State};
use axum::http::{HeaderMap, StatusCode, Uri, header};
use axum::response::{IntoResponse, Response};
use axum::routing::{any, get, post};
use axum::{Json, Router};
use futures::TryStreamExt;
use honeybee_core::{Cursor, Hive, Job, Outcome, Reason, Spec, caveat};
use honeybee_register::{JobRequest, Status, service};
use serde::Deserialize;
use serde_json::{Value, json};

use self::document::document;
use self::options::Options;
use super::{Error, QueryResult, Server, Shared};
use crate::exit::refuse;
use crate::search_text::{fold, terms};
use crate::short_jobs::{self, TooSlow};

/// A page of documents ends once it is larger than this.
const PAGE_BYTES: usize = 8 << 20;
const MAX_ERRORS: usize = 10_000;

type Reply = Result<Json<Value>, Failure>;
type Body = Result<Bytes, BytesRejection>;
type Id = axum::extract::Path<String>;

/// An error in the form that Firecrawl's clients read.
struct Failure(Error);

impl<E: Into<anyhow::Error>> From<E> for Failure {
    fn from(error: E) -> Self {
        let error: anyhow::Error = error.into();
        Self(match error.downcast::<TooSlow>() {
            Ok(late) => Error::new(StatusCode::REQUEST_TIMEOUT, late.to_string()),
            Err(other) => other.into(),
        })
    }
}

impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        let (status, detail) = self.0.into_parts();
        (status, Json(json!({"success": false, "error": detail}))).into_response()
    }
}

pub(super) fn routes() -> Router<Arc<Server>> {
    let job = || get(status).delete(cancel);
    let lacking = async || {
        let detail = "Honeybee answers only scrape, batch scrape, crawl and map";
        Failure(Error::new(StatusCode::NOT_FOUND, detail))
    };
    Router::new()
        .route("/v2/scrape", post(scrape))
        .route("/v2/map", post(map))
        .route("/v2/crawl", post(crawl))
        .route("/v2/crawl/{id}", job())
        .route("/v2/crawl/{id}/errors", get(errors))
        .route("/v2/batch/scrape", post(batch))
        .route("/v2/batch/scrape/{id}", job())
        .route("/v2/batch/scrape/{id}/errors", get(errors))
        .route("/v2/{*rest}", any(lacking))
}

async fn scrape(State(server): Shared, body: Body) -> Reply {
    let (keys, timeout) =
        Options::parse(&body?)?.for_scrape(short_jobs::best_rendering(&server.backend))?;
    let read = async |hive: Hive, job: Job| {
        let record = short_jobs::first_record(&hive, &job).await?;
        // As there, an error page is a document with its status.
        let is_answered = record.reason.is_none_or(|reason| reason == Reason::HttpStatus);
        anyhow::ensure!(is_answered, "{}: {}", record.url, short_jobs::failure(&record));
        document(&hive, &job.spec.read(&hive).await?, &record).await
    };
    let request = JobRequest::from_json(keys)?;
    let data =
        short_jobs::once(server.backend.clone(), request, timeout + short_jobs::MARGIN, read)
            .await?;
    Ok(Json(json!({"success": true, "data": data})))
}

async fn map(State(server): Shared, body: Body) -> Reply {
    let (keys, search, limit) = Options::parse(&body?)?.for_map()?;
    let read = async move |hive: Hive, job: Job| {
        let (mut records, mut links, terms) = (hive.all_records(&job), Vec::new(), terms(&search));
        while let Some(record) = records.try_next().await? {
            let has_failed = record.seq.is_some() && record.outcome != Outcome::Fetched;
            anyhow::ensure!(!has_failed, "{}: {}", record.url, short_jobs::failure(&record));
            let text = fold(&format!("{} {}", record.url, record.title.as_deref().unwrap_or("")));
            let is_sought = terms.iter().all(|term| text.contains(term));
            if short_jobs::is_on_the_map(&record) && is_sought && links.len() < limit {
                links.push(json!({"url": record.url, "title": record.title}));
            }
        }
        let warning = job.stopped_by.map(|_| "Not every page was read, so there may be more URLs.");
        Ok(json!({"success": true, "links": links, "warning": warning}))
    };
    let (request, patience) = (JobRequest::from_json(keys)?, Duration::from_secs(60));
    Ok(Json(
        short_jobs::once(server.backend.clone(), request, patience + short_jobs::MARGIN, read)
            .await?,
    ))
}

async fn crawl(State(server): Shared, uri: Uri, headers: HeaderMap, body: Body) -> Reply {
    let keys = Options::parse(&body?)?.for_crawl(short_jobs::best_rendering(&server.backend))?;
    start(&server, keys, address(&uri, &headers)).await
}

async fn batch(State(server): Shared, uri: Uri, headers: HeaderMap, body: Body) -> Reply {
    let (keys, invalid) =
        Options::parse(&body?)?.for_batch(short_jobs::best_rendering(&server.backend))?;
    let mut reply = start(&server, keys, address(&uri, &headers)).await?;
    reply["invalidURLs"] = json!(invalid);
    Ok(reply)
}

async fn start(server: &Server, keys: Value, address: String) -> Reply {
    let request = JobRequest::from_json(keys)?;
    let id = server.backend.submit(request, Vec::new()).await?.id;
    Ok(Json(json!({"success": true, "id": id, "url": format!("{address}/{id}")})))
}

/// The URL that was called, without its query.
fn address(uri: &Uri, headers: &HeaderMap) -> String {
    let host = headers.get(header::HOST).and_then(|host| host.to_str().ok());
    format!("http://{}{}", host.unwrap_or("localhost"), uri.path())
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Paging {
    cursor: Option<String>,
}

async fn status(
    State(server): Shared,
    id: Id,
    uri: Uri,
    headers: HeaderMap,
    paging: QueryResult<Paging>,
) -> Reply {
    let (Query(Paging { cursor }), hive) = (paging?, server.hive());
    let cursor = cursor.map_or(Ok(Cursor::default()), |text| text.parse());
    let mut cursor = cursor.map_err(|_| refuse("follow the `next` of the last reply"))?;
    let job = service::find(hive, Some(&id)).await?;
    let spec: Spec = job.spec.read(hive).await?;
    let (mut data, mut bytes) = (Vec::new(), 0);
    // A client stops at a page that has no document.
    'reading: while data.is_empty() && !cursor.is_at_end_of(&job) {
        for (place, record) in hive.placed_records(&job, &mut cursor).await? {
            if bytes > PAGE_BYTES {
                cursor = place;
                break 'reading;
            }
            if record.outcome == Outcome::Fetched && document::is_page(&spec, &record) {
                bytes += data.push_mut(document(hive, &spec, &record).await?).to_string().len();
            }
        }
    }
    let next = format!("{}?cursor={cursor}", address(&uri, &headers));
    let state = match honeybee_register::State::of(&job) {
        _ if Status::error(&job).is_some() => "failed",
        honeybee_register::State::Cancelled => "cancelled",
        _ if job.has_ended() => "completed",
        _ => "scraping",
    };
    let caveats = Vec::from_iter(caveat::of(&job).into_iter().map(|caveat| caveat.message));
    let completed = job.counts.fetched;
    Ok(Json(json!({
        "success": true, "status": state, "completed": completed,
        "total": completed + job.counts.queued(), "creditsUsed": 0, "data": data,
        "next": (!cursor.is_at_end_of(&job)).then_some(next), "error": Status::error(&job),
        "warning": (!caveats.is_empty()).then(|| caveats.join(" ")),
    })))
}

async fn cancel(State(server): Shared, id: Id) -> Reply {
    let job = service::find(server.hive(), Some(&id)).await?;
    server.backend.writer.cancel(&job.id).await?;
    Ok(Json(json!({"success": true, "status": "cancelled"})))
}

async fn errors(State(server): Shared, id: Id) -> Reply {
    let job = service::find(server.hive(), Some(&id)).await?;
    let (mut records, mut errors, mut blocked) = (server.hive().all_records(&job), vec![], vec![]);
    while errors.len() + blocked.len() < MAX_ERRORS
        && let Some(record) = records.try_next().await?
    {
        match record.reason {
            Some(Reason::Robots) => blocked.push(record.url),
            None | Some(Reason::MaxPages | Reason::Cancelled) => {}
            Some(_) if record.seq.is_none() && short_jobs::is_sitemap(&record) => {}
            Some(code) => errors.push(json!({
                "id": errors.len().to_string(), "timestamp": record.fetched_at, "url": record.url,
                "code": code, "error": short_jobs::failure(&record),
            })),
        }
    }
    Ok(Json(json!({"errors": errors, "robotsBlocked": blocked})))
}
