//! The routes that a job's index answers: its records, its hosts and its progress.

use axum::Json;
use axum::extract::{Query, State};
use honeybee_post_process::backlog::Backlog;
use serde::Serialize;

use super::index::{hosts, records, timeline};
use super::{Named, QueryResult, Result, Shared};
use crate::exit::refuse;
use crate::{search_text, waiting};

const MAX_WORDS: usize = 16;

#[derive(Serialize)]
pub struct Matches {
    records: Vec<records::Listed>,
    next: Option<String>,
    unindexed: u64,
    has_more: bool,
}

pub async fn records(
    State(server): Shared,
    Named(job): Named,
    query: QueryResult<records::Search>,
) -> Result<Json<Matches>> {
    let Query(search) = query?;
    if search_text::terms(&search.q).len() > MAX_WORDS {
        return Err(refuse(format!("search for at most {MAX_WORDS} words at a time")).into());
    }
    let after = if search.cursor.is_empty() { Ok(0) } else { search.cursor.parse() };
    let after = after
        .map_err(|_| refuse("cursor: pass the \"next\" of the last page, or none to start"))?;

    let index = server.indexes.of(&job).await?;
    let unindexed = index.refresh(server.hive(), &job).await?;
    let page = index.transact(move |db| records::select(db, &search, after));
    let records::Page { records, read_to, has_more } = page.await?;
    let is_all = job.has_ended() && unindexed == 0 && !has_more;
    let next = (!is_all).then(|| read_to.to_string());
    Ok(Json(Matches { records, next, unindexed, has_more }))
}

#[derive(Serialize)]
pub struct Hosts {
    hosts: Vec<hosts::Listed>,
    total: i64,
    unindexed: u64,
}

pub async fn hosts(
    State(server): Shared,
    Named(job): Named,
    query: QueryResult<hosts::Listing>,
) -> Result<Json<Hosts>> {
    let (Query(listing), hive) = (query?, server.hive());
    let index = server.indexes.of(&job).await?;
    let unindexed = index.refresh(hive, &job).await?;
    let backlog = Backlog::of(hive, &hive.lanes(&job.id).await?).await?;
    let listed = index.transact(move |db| {
        hosts::set_queues(db, &backlog)?;
        hosts::select(db, &listing)
    });
    let (hosts, total) = listed.await?;
    Ok(Json(Hosts { hosts, total, unindexed }))
}

#[derive(Serialize)]
pub struct Progress {
    points: Vec<timeline::Point>,
    waiting: Vec<String>,
}

pub async fn progress(State(server): Shared, Named(job): Named) -> Result<Json<Progress>> {
    let waiting = waiting::lines(server.hive(), &job).await?;
    let index = server.indexes.of(&job).await?;
    let mut timeline = index.timeline.lock().await;
    timeline.catch_up(server.hive(), &job).await?;
    Ok(Json(Progress { points: timeline.points(), waiting }))
}
