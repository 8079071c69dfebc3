//! `jobs` and `status`.

use std::io::{self, Write};

use anyhow::{Result, anyhow};
use honeybee_core::spec::Kind;
use honeybee_register::{State, Status, service};

use crate::backend::BackendArgs;
use crate::exit::Exit;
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
