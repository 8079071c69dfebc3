//! The routes about one URL of a job: its record or why it has none, and its body.

use axum::Json;
use axum::body::Body;
use axum::extract::State;
use axum::http::{StatusCode, header};
use axum::response::IntoResponse;
use honeybee_bodies::read::read_body;
use honeybee_core::crawl::{LeftOut, Rules};
use honeybee_core::urls::{canonical, strip_login};
use honeybee_core::{Hive, Host, Job, Link, Manifest, Record, Spec, Visit};
use honeybee_post_process::backlog::is_admitted;
use serde::{Deserialize, Serialize};
use url::{Position, Url};

use super::index::records;
use super::{Error, Named, QueryResult, Result, Server, Shared};
use crate::exit::refuse;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Address {
    url: String,
    request_id: Option<String>,
    /// For the body: the page's picture in its place.
    #[serde(default)]
    screenshot: bool,
}

#[derive(Serialize)]
pub struct Lookup {
    /// What was typed, as a whole URL.
    url: String,
    #[serde(flatten)]
    state: UrlState,
}

#[derive(Serialize)]
#[serde(tag = "state", rename_all = "snake_case")]
enum UrlState {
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
    /// The rules take its link, but the job ended without it.
    NotReached {
        linked_from: String,
    },
    Unseen {
        /// If not, a page may still use it as an image, a style or a script.
        finds_assets: bool,
    },
}

pub async fn lookup(
    State(server): Shared,
    Named(job): Named,
    asked: QueryResult<Address>,
) -> Result<Json<Lookup>> {
    let Address { url, request_id, .. } = asked?.0;
    let (url, hive) = (address(&server, &job, &url).await?, server.hive());
    let state = if let Some(record) = record(&server, &job, &url, request_id).await? {
        UrlState::Recorded { record: Box::new(record) }
    } else if !job.has_ended() && is_admitted(hive, &job, &url).await? {
        UrlState::Queued
    } else {
        follow_links(hive, &job, &url).await?
    };
    Ok(Json(Lookup { url: url.into(), state }))
}

/// The body is offered as bytes to save, whatever it is, so that no browser takes it for our page.
pub async fn body(
    State(server): Shared,
    Named(job): Named,
    asked: QueryResult<Address>,
) -> Result<impl IntoResponse> {
    let missing = |why: &str| Error::new(StatusCode::NOT_FOUND, format!("job {} {why}", job.id));
    let Address { url, request_id, screenshot } = asked?.0;
    let url = address(&server, &job, &url).await?;
    let record = record(&server, &job, &url, request_id).await?;
    let record = record.ok_or_else(|| missing("has no record of that URL"))?;
    let record = if screenshot { record.of_screenshot() } else { record };
    let body = read_body(server.hive(), &record).await?;
    let body = body.ok_or_else(|| missing("kept no body for that URL"))?;
    let headers = [
        (header::CONTENT_TYPE, "application/octet-stream"),
        (header::CONTENT_DISPOSITION, "attachment"),
    ];
    Ok((headers, Body::from_stream(body)))
}

/// What was typed. A path, or the same host without its scheme, is read from the job's first page.
async fn address(server: &Server, job: &Job, typed: &str) -> Result<Url> {
    let typed = typed.trim();
    let parsed = honeybee_lists::parse_address(typed);
    let is_whole = Url::parse(typed).is_ok_and(|url| url.has_host());
    let base = if is_whole { None } else { first_page(server, job).await? };
    let on_its_host = base.and_then(|base| match &parsed {
        Ok(url) if Host::of(url) == Host::of(&base) => {
            base.join(&format!("//{}", &url[Position::BeforeHost..])).ok()
        }
        Ok(_) => None,
        Err(_) => base.join(typed).ok().filter(|url| url.origin() == base.origin()),
    });
    let mut url = on_its_host.map_or(parsed, Ok).map_err(refuse)?;
    strip_login(&mut url);
    let spec: honeybee_core::Spec = job.spec.read(server.hive()).await?;
    if spec.render {
        honeybee_core::urls::keep_only_route(&mut url)
    } else {
        url.set_fragment(None)
    }
    Ok(url)
}

/// Where the job's first URL led.
async fn first_page(server: &Server, job: &Job) -> Result<Option<Url>> {
    let Some(Ok(first)) = job.first_url().map(Url::parse) else { return Ok(None) };
    let redirected = record(server, job, &first, None).await?.and_then(|record| record.final_url);
    Ok(redirected.and_then(|url| url.parse().ok()).or(Some(first)))
}

async fn record(
    server: &Server,
    job: &Job,
    url: &Url,
    request_id: Option<String>,
) -> Result<Option<Record>> {
    let (index, url) = (server.indexes.of(job).await?, url.clone());
    index.refresh(server.hive(), job).await?;
    let locate = move |db: &_| records::locate(db, &url, request_id.as_deref());
    // What a list has shown is in the index already, and need not wait for the rest.
    let mut found = index.transact(locate.clone()).await?;
    if found.is_none() {
        index.complete(server.hive(), job).await?;
        found = index.transact(locate).await?;
    }
    let Some(mut place) = found else { return Ok(None) };
    let page = server.hive().records(job, &mut place.page).await?;
    Ok(page.into_iter().find(|record| place.holds(record)))
}

/// Judges the links to a URL that the job has not taken on. Only the manifests know of them.
async fn follow_links(hive: &Hive, job: &Job, url: &Url) -> Result<UrlState> {
    let spec: Spec = job.spec.read(hive).await?;
    let (rules, key) = (Rules::new(&spec)?, canonical(url));
    let mut state = UrlState::Unseen { finds_assets: spec.extract.finds_assets() };
    let mut next = 0;
    while next < job.log_len
        && let entries = hive.log(&job.id, next).await?
        && !entries.is_empty()
    {
        next += entries.len() as u64;
        for section in entries.into_iter().filter_map(|entry| entry.manifest) {
            let manifest: Manifest = section.read(hive).await?;
            for (visit, link) in links_to(&manifest, &key) {
                let linked_from = visit.record.url.clone();
                match rules.source(visit).map(|source| rules.check(&source, link)).transpose() {
                    Ok(Some(_)) if job.has_ended() => {
                        return Ok(UrlState::NotReached { linked_from });
                    }
                    // It is on its way to its lane, or waits for its level.
                    Ok(Some(_)) => return Ok(UrlState::Queued),
                    rule if matches!(state, UrlState::Unseen { .. }) => {
                        state = UrlState::LeftOut { linked_from, rule: rule.err() };
                    }
                    _ => {}
                }
            }
        }
    }
    Ok(state)
}

fn links_to<'a>(manifest: &'a Manifest, key: &str) -> Vec<(&'a Visit, &'a Link)> {
    let Manifest { visits, links, .. } = manifest;
    let wanted: Vec<Option<&Link>> =
        links.iter().map(|link| (canonical(link.url()) == key).then_some(link)).collect();
    let held = |visit: &'a Visit| visit.found.links.iter().map(move |&at| (visit, at as usize));
    visits.iter().flat_map(held).filter_map(|(visit, at)| Some((visit, wanted[at]?))).collect()
}
