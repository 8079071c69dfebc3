//! `try`: a crawl of one page that leaves nothing behind.

use std::io::Write;

use anyhow::{Context, Result};
use honeybee_hive::Hive;
use honeybee_hive::batch::Manifest;
use honeybee_hive::job::Job;
use honeybee_hive::record::Outcome;
use honeybee_hive::spec::{Kind, StoreMode};
use honeybee_hive::urls::Rules;
use honeybee_register::{Attachments, JobRequest, Status, submit};
use serde_json::{Map, Value, json};

use super::steer;
use crate::args::PlaceArgs;
use crate::exit::{Exit, refuse};
use crate::inputs;
use crate::place::Place;
use crate::watch::{Watch, has_stopped};
use crate::worker::Interrupts;

pub async fn try_url(args: &PlaceArgs, mut request: JobRequest) -> Result<Exit> {
    if request.urls.len() != 1 || !request.input.is_empty() {
        return Err(refuse("try takes one URL. For more, use get or crawl"));
    }
    inputs::load(&mut request)?;
    request.kind = Kind::Crawl;
    request.store = Some(StoreMode::None);
    request.output = None;
    request.max_pages = Some(1);

    let mut interrupts = Interrupts::listen()?;
    let scratch = tempfile::tempdir().context("could not make a temporary folder. See TMPDIR")?;
    let place = match args.stack {
        Some(_) => args.open().await?,
        None => Place::local(scratch.path())?,
    };
    place.check_browser(&request).await?;
    let id = submit(&place.hive, request, Attachments::default()).await?.id;
    let tried = interrupts.or(async {
        let job = Watch::new(&place, &id, place.work_on(&id)).until(has_stopped).await?;
        describe(&place.hive, &job.context("the trial was deleted")?).await
    });
    let tried = tried.await;
    if !place.is_local() {
        steer::remove(&place, &id).await?;
    }
    let Some((outcome, page)) = tried.transpose()? else { return Ok(Exit::Interrupted) };
    writeln!(std::io::stdout(), "{page:#}")?;
    Ok(if outcome == Outcome::Fetched { Exit::Done } else { Exit::Failed })
}

/// The page's record, with all its links, and those that a crawl would leave out and why.
async fn describe(hive: &Hive, job: &Job) -> Result<(Outcome, Value)> {
    let first = hive.log(&job.id, 0).await?.into_iter().find_map(|entry| entry.manifest);
    let nothing = || Status::error(job).unwrap_or("a limit stopped it first").to_owned();
    let manifest: Manifest = first.with_context(nothing)?.read(hive).await?;
    let visit =
        manifest.visits.iter().find(|visit| visit.entry.seq.is_some()).with_context(nothing)?;

    let rules = Rules::new(&job.spec.read(hive).await?)?;
    let source = rules.source(visit);
    let (mut links, mut left_out) = (Vec::new(), Map::new());
    for link in visit.found.links.iter().map(|&position| &manifest.links[position as usize]) {
        links.push(link.0.as_str());
        if let Some(Err(why)) = source.as_ref().map(|source| rules.check(source, link)) {
            left_out.insert(link.0.to_string(), json!(why));
        }
    }
    let mut page = json!(visit.record);
    page["links"] = json!(links);
    page["left_out"] = left_out.into();
    Ok((visit.record.outcome, page))
}
