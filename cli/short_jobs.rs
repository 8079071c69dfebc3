//! Small jobs that a program asks a server for, and waits for: one page, or the URLs of a site.
//!
//! They are jobs of the server's hive, so that all its callers together keep to a host's limits.
//! The server does a local hive's work.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};
use futures::TryStreamExt;
use honeybee_bodies::read::read_body;
use honeybee_core::{Hive, Job, JobId, Outcome, Reason, Record, media_type};
use honeybee_net::render::find_browser;
use honeybee_register::{JobRequest, Status};
use serde_json::{Value, json};

use crate::backend::Backend;
use crate::exit::refuse;
use crate::watch::has_stopped;

/// A map reads this many pages and sitemaps, and lists all that they name.
pub const MAP_PAGES: u64 = 60;
/// How long one may take beyond its requests' own time limit.
pub const MARGIN: Duration = Duration::from_secs(60);

#[derive(Debug, thiserror::Error)]
#[error("it did not end within {0:?}")]
pub struct TooSlow(Duration);

/// The keys of a job that finds a site's URLs. What it does not get to is recorded as skipped.
pub fn map(url: &str) -> Value {
    json!({
        "kind": "crawl", "urls": [url], "store": "none", "sitemaps": true, "retries": 0,
        "max_pages": MAP_PAGES, "max_time": "20s", "timeout": "15s",
    })
}

/// The value of `render` that uses a browser where there is one.
pub fn best_rendering(backend: &Backend) -> Value {
    let has_browser = if backend.is_local() {
        find_browser().is_ok()
    } else {
        backend.hive.settings.has_render_bee
    };
    if has_browser { json!("auto") } else { Value::Null }
}

/// The job once it has stopped, or as it is after `patience`.
pub async fn wait(backend: &Backend, id: &JobId, patience: Duration) -> Result<Job> {
    let give_up_at = backend.hive.now() + patience;
    loop {
        let job = backend.hive.job(id).await?.context("the job was deleted")?.value;
        if has_stopped(&job) || backend.hive.now() >= give_up_at {
            return Ok(job);
        }
        tokio::time::sleep(backend.tick()).await;
    }
}

/// Runs a job to its end, reads it, and deletes it, even if the caller has gone meanwhile.
pub async fn once<T: Send + 'static, Reading: Future<Output = Result<T>> + Send>(
    backend: Arc<Backend>,
    request: JobRequest,
    patience: Duration,
    read: impl FnOnce(Hive, Job) -> Reading + Send + 'static,
) -> Result<T> {
    let task = tokio::spawn(async move {
        let id = backend.submit(request, Vec::new()).await?.id;
        let found = async {
            let job = wait(&backend, &id, patience).await?;
            match Status::error(&job) {
                Some(error) => Err(refuse(error)),
                None if !job.has_ended() => Err(TooSlow(patience).into()),
                None => read(backend.hive.clone(), job).await,
            }
        };
        let found = found.await;
        backend.writer.delete(&id).await?;
        found
    });
    task.await?
}

pub async fn first_record(hive: &Hive, job: &Job) -> Result<Record> {
    hive.all_records(job).try_next().await?.context("a limit stopped it first")
}

pub fn markdown(record: &Record) -> Result<&str> {
    if record.outcome != Outcome::Fetched {
        bail!("{}: {}", record.url, failure(record));
    }
    record.markdown.as_deref().filter(|text| !text.trim().is_empty()).ok_or_else(|| {
        let kind = record.content_type.as_deref().unwrap_or("of no stated type");
        let nothing = format!("no text was found in it. It is {kind}");
        anyhow!("{}: {}", record.url, record.markdown_error.as_ref().unwrap_or(&nothing))
    })
}

/// Why a record's Markdown is not all of its page or document.
pub fn shortfall(record: &Record) -> Option<&str> {
    let cut = record.scrape_truncated.then_some("the page is too large to be read whole");
    let growing = record.more_to_load.then_some("the page had more to load");
    let failed =
        record.requests_failed.then_some("the site failed a request of the page's scripts");
    record.markdown_error.as_deref().or(cut).or(growing).or(failed)
}

/// As [`shortfall`], for a server that uses a browser wherever it has one.
pub fn warning(record: &Record) -> Option<&str> {
    let shell = record.shell.then_some("the page needs a browser, and this server has none");
    shortfall(record).or(shell)
}

pub async fn whole_body(hive: &Hive, record: &Record) -> Result<Option<Vec<u8>>> {
    let Some(body) = read_body(hive, record).await? else { return Ok(None) };
    Ok(Some(body.try_collect::<Vec<_>>().await?.concat()))
}

pub fn without_nulls(mut object: Value) -> Value {
    object.as_object_mut().into_iter().for_each(|keys| keys.retain(|_, value| !value.is_null()));
    object
}

pub fn failure(record: &Record) -> String {
    let reason = || record.reason.map(|reason| reason.to_string());
    record.error.clone().or_else(reason).unwrap_or_default()
}

/// Whether a crawl only looked there for more URLs.
pub fn is_sitemap(record: &Record) -> bool {
    let essence = record.content_type.as_deref().and_then(media_type::essence).unwrap_or_default();
    let is_named = record.url.contains("sitemap")
        && [".xml", ".xml.gz"].iter().any(|end| record.url.ends_with(end));
    is_named || (record.seq.is_none() && matches!(&*essence, "application/xml" | "text/xml"))
}

/// Whether it is a page that works, or that the job did not get to.
pub fn is_on_the_map(record: &Record) -> bool {
    !is_sitemap(record) && matches!(record.reason, None | Some(Reason::MaxPages | Reason::MaxTime))
}
