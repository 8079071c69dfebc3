//! The routes about one URL of a job: its record or why it has none, and its body.

use axum::Json;
use axum::body::Body;
use axum::extract::State;
use axum::http::{StatusCode, header};
use axum::response::IntoResponse;
use honeybee_bodies::read::read_body;
use honeybee_core::Hive;
use honeybee_core::batch::Manifest;
use honeybee_core::crawl::{LeftOut, Rules};
use honeybee_core::job::Job;
use honeybee_core::record::Record;
use honeybee_core::urls::{canonical, strip_login};
use honeybee_post_process::backlog::is_admitted;
use serde::{Deserialize, Serialize};
use url::Url;

use super::index::records;
use super::{Error, Named, QueryResult, Result, Server, Shared};
use crate::exit::refuse;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Address {
    url: String,
}

#[derive(Serialize)]
#[serde(tag = "state", rename_all = "snake_case")]
pub enum UrlState {
    Recorded {
        record: Box<Record>,
    },
    Queued,
    /// There is no rule to name if the job follows no links at all.
    LeftOut {
        linked_from: String,
        #[serde(skip_serializing_if = "Option::is_none")]
        rule: Option<LeftOut>,
    },
    Unseen,
}

pub async fn lookup(
    State(server): Shared,
    Named(job): Named,
    asked: QueryResult<Address>,
) -> Result<Json<UrlState>> {
    let (url, hive) = (address(asked)?, server.hive());
    Ok(Json(if let Some(record) = record(&server, &job, &url).await? {
        UrlState::Recorded { record: Box::new(record) }
    } else if !job.has_ended() && is_admitted(hive, &job, &url).await? {
        UrlState::Queued
    } else {
        follow_links(hive, &job, &url).await?
    }))
}

/// The body is offered as bytes to save, whatever it is, so that no browser takes it for our page.
pub async fn body(
    State(server): Shared,
    Named(job): Named,
    asked: QueryResult<Address>,
) -> Result<impl IntoResponse> {
    let missing = |why: &str| Error::new(StatusCode::NOT_FOUND, format!("job {} {why}", job.id));
    let record = record(&server, &job, &address(asked)?).await?;
    let record = record.ok_or_else(|| missing("has no record of that URL"))?;
    let body = read_body(server.hive(), &record).await?;
    let body = body.ok_or_else(|| missing("kept no body for that URL"))?;
    let headers = [
        (header::CONTENT_TYPE, "application/octet-stream"),
        (header::CONTENT_DISPOSITION, "attachment"),
    ];
    Ok((headers, Body::from_stream(body)))
}

fn address(asked: QueryResult<Address>) -> Result<Url> {
    let mut url = honeybee_lists::parse_address(&asked?.url).map_err(refuse)?;
    strip_login(&mut url);
    Ok(url)
}

async fn record(server: &Server, job: &Job, url: &Url) -> Result<Option<Record>> {
    let (index, url) = (server.indexes.of(job).await?, url.clone());
    index.refresh(server.hive(), job).await?;
    let locate = move |db: &_| records::locate(db, &url);
    // What a list has shown is in the index already, and need not wait for the rest.
    let mut found = index.transact(locate.clone()).await?;
    if found.is_none() {
        index.complete(server.hive(), job).await?;
        found = index.transact(locate).await?;
    }
    let Some((url, mut cursor)) = found else { return Ok(None) };
    let page = server.hive().records(job, &mut cursor).await?;
    Ok(page.into_iter().find(|record| record.url == url))
}

/// Judges the links to a URL that the job has not taken on. Only the manifests know of them.
async fn follow_links(hive: &Hive, job: &Job, url: &Url) -> Result<UrlState> {
    let (rules, key) = (Rules::new(&job.spec.read(hive).await?)?, canonical(url));
    let mut next = 0;
    while next < job.log_len
        && let entries = hive.log(&job.id, next).await?
        && !entries.is_empty()
    {
        next += entries.len() as u64;
        for section in entries.into_iter().filter_map(|entry| entry.manifest) {
            if let Some(fate) = judge(&rules, &section.read(hive).await?, &key) {
                return Ok(fate);
            }
        }
    }
    Ok(UrlState::Unseen)
}

fn judge(rules: &Rules, manifest: &Manifest, key: &str) -> Option<UrlState> {
    let is_wanted: Vec<bool> =
        manifest.links.iter().map(|link| canonical(link.url()) == key).collect();
    let mut fate = None;
    for visit in &manifest.visits {
        for &position in visit.found.links.iter().filter(|&&position| is_wanted[position as usize])
        {
            let link = &manifest.links[position as usize];
            let rule = match rules.source(visit).map(|source| rules.check(&source, link)) {
                // It is on its way to its lane, or waits for its level.
                Some(Ok(_)) => return Some(UrlState::Queued),
                Some(Err(rule)) => Some(rule),
                None => None,
            };
            fate.get_or_insert(UrlState::LeftOut { linked_from: visit.record.url.clone(), rule });
        }
    }
    fate
}
