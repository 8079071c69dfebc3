//! `jobs`, `status` and `cat`.

use std::io::{self, Write};

use anyhow::{Context, Result, anyhow, bail};
use futures::TryStreamExt;
use honeybee_core::spec::Kind;
use honeybee_core::urls::{canonical, strip_login};
use honeybee_core::{Hive, Job, Record};
use honeybee_register::{State, Status, service};
use url::Url;

use crate::backend::BackendArgs;
use crate::exit::{Exit, refuse};
use crate::print::{self, plain};
use crate::summary::{cost, summary, tally};
use crate::waiting;
use crate::watch::{Watch, has_stopped};

pub async fn jobs(args: &BackendArgs, json: bool) -> Result<Exit> {
    let mut jobs = if args.is_absent() {
        Vec::new()
    } else {
        service::all_jobs(&args.open().await?.hive).await?
    };
    jobs.retain(|job| !job.deleting);
    let mut out = io::stdout().lock();
    if json {
        let statuses: Vec<Status> = jobs.iter().map(Status::of).collect();
        writeln!(out, "{}", serde_json::to_string_pretty(&statuses)?)?;
    } else if jobs.is_empty() {
        print::note("There are no jobs yet. Start one with get or crawl.");
    } else {
        let names =
            jobs.iter().filter_map(|job| job.name.as_ref()).map(|name| name.chars().count());
        let widths = [15, names.max().unwrap_or(0).max(4), 5, 11, 16];
        print::row(&mut out, &widths, &["ID", "NAME", "KIND", "STATE", "CREATED (UTC)", "URLS"])?;
        for job in &jobs {
            let kind = if job.kind == Kind::Get { "get" } else { "crawl" };
            let (name, state) = (job.name.as_deref().unwrap_or("-"), State::of(job).to_string());
            let created = job.created_at.to_string()[..16].replace('T', " ");
            let cells = [job.id.as_str(), name, kind, &state, &created, &tally(job)];
            print::row(&mut out, &widths, &cells)?;
        }
    }
    Ok(Exit::Done)
}

pub async fn status(args: &BackendArgs, job: Option<&str>, wait: bool, json: bool) -> Result<Exit> {
    let backend = args.open_existing().await?;
    let mut job = service::find(&backend.hive, job).await?;
    if wait {
        let stopped = Watch::new(&backend, &job.id, None).until(has_stopped).await?;
        job = stopped.ok_or_else(|| anyhow!("job {} was deleted", job.id))?;
    }
    let waits = if json { Vec::new() } else { waiting::lines(&backend.hive, &job).await? };
    let mut out = io::stdout().lock();
    if json {
        writeln!(out, "{}", serde_json::to_string_pretty(&Status::of(&job))?)?;
    } else {
        for line in summary(&backend, &job, None).lines().chain([cost(&backend, &job).as_str()]) {
            writeln!(out, "{}", plain(line))?;
        }
        for line in waits {
            writeln!(out, "  {:<12} {}", "waiting", plain(&line))?;
        }
    }
    Ok(if wait { Exit::of(&job) } else { Exit::Done })
}

pub async fn cat(args: &BackendArgs, url: &str, job: Option<&str>) -> Result<Exit> {
    let url = honeybee_lists::parse_address(url).map_err(refuse)?;
    let backend = args.open_existing().await?;
    let job = service::find(&backend.hive, job).await?;
    let (id, flags) = (&job.id, &backend.flags);
    let Some(record) = find_record(&backend.hive, &job, url).await? else {
        bail!("job {id} has no record of that URL. See `honeybee results {id}{flags}`, or --job");
    };
    let Some(mut body) = honeybee_bodies::read::read_body(&backend.hive, &record).await? else {
        let why = record.error.as_deref().unwrap_or("the job ran with --store none");
        bail!("job {id} has no body for {}: {why}", record.url);
    };
    let mut out = io::stdout();
    while let Some(piece) =
        body.try_next().await.with_context(|| format!("the body of {}", record.url))?
    {
        out.write_all(&piece)?;
    }
    out.flush()?;
    Ok(Exit::Done)
}

/// The URL's own record; or else that of one which redirected to it, or is the same page.
async fn find_record(hive: &Hive, job: &Job, mut url: Url) -> Result<Option<Record>> {
    strip_login(&mut url);
    let key = canonical(&url);
    let is_same = |other: &String| other.parse().is_ok_and(|other| canonical(&other) == key);
    let (mut records, mut near) = (hive.all_records(job), None);
    while let Some(record) = records.try_next().await? {
        if record.url == url.as_str() {
            return Ok(Some(record));
        }
        if near.is_none() && record.final_url.iter().chain([&record.url]).any(is_same) {
            near = Some(record);
        }
    }
    Ok(near)
}
