//! A job of one page that leaves nothing behind, for `try` and `POST /try`.

use anyhow::{Context, Result};
use honeybee_core::crawl::Rules;
use honeybee_core::row::DETAIL_ERROR;
use honeybee_core::spec::StoreMode;
use honeybee_core::{Hive, Job, Link, LinkKind, Manifest, Outcome, Reason, Spec};
use honeybee_export::{Filter, Item};
use honeybee_extract::{Document, skeleton};
use honeybee_register::{JobRequest, Status};
use serde_json::{Map, Value, json};

use crate::backend::{Backend, BackendArgs};
use crate::exit::refuse;
use crate::inputs;
use crate::places::Places;
use crate::short_jobs::whole_body;
use crate::watch::{self, Watch, has_stopped};
use crate::worker::Interrupts;

/// How many items have their detail pages fetched.
const DETAILS: usize = 3;

/// The job, cut down to its first page, a few details, and what has no lasting effect.
pub fn one_page(mut request: JobRequest) -> Result<JobRequest> {
    if request.urls.len() != 1 || !request.input.is_empty() {
        return Err(refuse("try takes one URL. For more, use get or crawl"));
    }
    request.store = Some(StoreMode::None);
    request.is_trial = request.detail.is_some();
    request.max_pages = Some(if request.is_trial { 1 + DETAILS as u64 } else { 1 });
    (request.output, request.since, request.every) = (None, None, None);
    (request.filename, request.results, request.keep_runs) = (None, None, None);
    (request.content_disposition, request.remote_time) = (false, false);
    (request.webhook, request.webhook_secret, request.webhook_on) = (None, None, None);
    Ok(request)
}

/// A trial for a command, which reads the request's files. `None` if it is interrupted.
pub async fn try_once(
    place: &BackendArgs,
    request: JobRequest,
) -> Result<Option<(Outcome, Value)>> {
    let mut request = one_page(request)?;
    inputs::load(&mut request)?;
    let mut interrupts = Interrupts::listen()?;
    let backend = if place.is_absent() { None } else { Some(place.open().await?) };
    trial(backend.as_ref(), request, interrupts.next()).await
}

/// Runs what [`one_page`] made. `None` if `give_up` comes first.
///
/// The page is fetched from where a job of `backend` would fetch it: by a stack or portable Bees,
/// which takes a job of that hive for a moment, or else by this process, in a hive of its own.
pub async fn trial(
    backend: Option<&Backend>,
    mut request: JobRequest,
    give_up: impl Future<Output = ()>,
) -> Result<Option<(Outcome, Value)>> {
    request.keep_first_values();
    if let Some(backend) = backend
        && (!backend.is_local() || !backend.hive.roster().await?.bees.is_empty())
    {
        return run(backend, request, give_up).await;
    }
    let scratch = tempfile::tempdir().context("could not make a temporary folder. See TMPDIR")?;
    run(&Backend::local(scratch.path(), Places::default())?, request, give_up).await
}

async fn run(
    backend: &Backend,
    request: JobRequest,
    give_up: impl Future<Output = ()>,
) -> Result<Option<(Outcome, Value)>> {
    let job = backend.submit(request, Vec::new()).await?;
    let tried = async {
        let job = Watch::new(backend, &job.id, backend.work_on(&job.id)).until(has_stopped).await?;
        describe(&backend.hive, &job.context("the trial was deleted")?).await
    };
    let tried = tokio::select! {
        tried = tried => Some(tried),
        () = give_up => None,
    };
    if !backend.is_local() || job.uses_bees {
        watch::remove(backend, &job.id).await?;
    }
    tried.transpose()
}

/// The page's record, with all its links, and those that a crawl would leave out and why. If
/// the trial has kept the page, it has its skeleton too.
async fn describe(hive: &Hive, job: &Job) -> Result<(Outcome, Value)> {
    let first = hive.log(&job.id, 0).await?.into_iter().find_map(|entry| entry.manifest);
    let nothing = || Status::error(job).unwrap_or("a limit stopped it first").to_owned();
    let manifest: Manifest = first.with_context(nothing)?.read(hive).await?;
    let visit =
        manifest.visits.iter().find(|visit| visit.entry.seq.is_some()).with_context(nothing)?;

    let spec = Spec { is_trial: false, ..job.spec.read(hive).await? };
    let rules = Rules::new(&spec)?;
    let source = rules.source(visit);
    let (mut links, mut requests, mut left_out) = (Vec::new(), Vec::new(), Map::new());
    for link in visit.found.links.iter().map(|&position| &manifest.links[position as usize]) {
        links.push(link.url().as_str());
        requests.extend(Some(&link.0).filter(|request| !request.is_plain_get()));
        if let Some(Err(why)) = source.as_ref().map(|source| rules.check(source, link)) {
            left_out.insert(link.url().to_string(), json!(why));
        }
    }
    let mut page = json!(visit.record);
    if spec.extract.detail.is_some() {
        page["rows"] = json!(first_rows(hive, job).await?);
    }
    page["links"] = json!(links);
    if !requests.is_empty() {
        page["requests"] = json!(requests);
    }
    page["left_out"] = left_out.into();
    if spec.extract.script.is_some() {
        let links = visit.found.own_links(&manifest.links);
        page["followed"] = links.filter(|link| link.1 == LinkKind::Page).map(followed).collect();
        page["log"] = json!(visit.found.log);
    }
    if visit.record.warc.is_some()
        && let Some(body) = whole_body(hive, &visit.record).await?
    {
        let (request, content_type) = (visit.last_request(), visit.record.content_type.as_deref());
        page["skeleton"] = json!(skeleton(&Document::new(&request.url, content_type, &body)));
        // The place where it was kept is about to go.
        page.as_object_mut().into_iter().for_each(|keys| _ = keys.shift_remove("warc"));
    }
    Ok((visit.record.outcome, page))
}

/// The first rows of `results --items`, of those whose details the trial had room for.
async fn first_rows(hive: &Hive, job: &Job) -> Result<Vec<Item>> {
    let (mut items, _) = honeybee_export::items(hive, job, Filter::default()).await?;
    let mut rows = Vec::new();
    while rows.len() < DETAILS
        && let Some(row) = items.next_row().await?
    {
        if row[DETAIL_ERROR] != Reason::MaxPages.to_string() {
            rows.push(row);
        }
    }
    Ok(rows)
}

/// A link as a script's `follow` would be given it.
fn followed(Link(request, _, meta): &Link) -> Value {
    let mut link = json!({ "url": request.url, "method": request.method().as_str() });
    if !request.body().is_empty() {
        link["body"] = request.body().into();
    }
    if let Some(meta) = meta {
        link["meta"] = json!(meta);
    }
    link
}
