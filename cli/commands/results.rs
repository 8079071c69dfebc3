//! `results`.

use std::io::{self, Write};

use anyhow::{Context, Result};
use honeybee_core::caveat::{self, Caveat};
use honeybee_core::{Cursor, Job, Record};
use honeybee_export::Filter;
use honeybee_register::service;
use indicatif::HumanBytes;
use serde_json::{Value, json};

use super::JobArg;
use super::output::{OutputArgs, explain};
use crate::backend::{Backend, BackendArgs};
use crate::exit::Exit;
use crate::print;
use crate::watch::has_stopped;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    job: JobArg,
    /// Flat rows of the scraped fields, with each page's url and meta
    #[arg(long)]
    items: bool,
    /// One record for each distinct body
    #[arg(long)]
    unique: bool,
    /// Only what differs from the job that this one ran --since
    #[arg(long)]
    changed: bool,
    /// Only the URLs that failed or were lost
    #[arg(long, conflicts_with_all = ["items", "unique"])]
    failed: bool,
    /// Print each record as JSON as it arrives, until the job ends or is paused
    #[arg(long, conflicts_with_all = ["items", "unique", "changed", "failed", "format", "output"])]
    follow: bool,
    #[command(flatten)]
    output: OutputArgs,
}

pub async fn run(backend: &BackendArgs, args: Args) -> Result<Exit> {
    let opened = backend.open_existing().await?;
    let (job, hive) = (service::find(&opened.hive, args.job.job.as_deref()).await?, &opened.hive);
    if args.follow {
        return follow(&opened, job).await;
    }
    let filter = Filter { unique: args.unique, changed: args.changed, failed: args.failed };
    let output = args.output.open(backend).await?;
    if args.items {
        let (items, caveats) = honeybee_export::items(hive, &job, filter).await.map_err(explain)?;
        output.write(items, |item| vec![item.into()]).await?;
        caveats.iter().for_each(|caveat| print::note(&caveat.message));
        if let Caveat { count: 1.., message, .. } = caveat::cut_short(&job.counts) {
            print::note(format!("Rows are missing: {message}"));
        }
        if let Caveat { count: 1.., message, .. } = caveat::paging_broke(&job.counts) {
            print::note(message);
        }
    } else {
        let records = honeybee_export::records(hive, &job, filter).map_err(explain)?;
        output.write(records, |record| vec![line(record, job.since.is_some())]).await?;
    }
    Ok(Exit::Done)
}

async fn follow(backend: &Backend, mut job: Job) -> Result<Exit> {
    let mut cursor = Cursor::default();
    loop {
        while !cursor.is_at_end_of(&job) {
            let records = backend.hive.records(&job, &mut cursor).await?;
            let lines = String::from_iter(records.iter().map(|it| format!("{}\n", json!(it))));
            print::guarded(io::stdout()).write_all(lines.as_bytes())?;
        }
        if has_stopped(&job) {
            return Ok(Exit::Done);
        }
        tokio::time::sleep(backend.tick()).await;
        job = backend.hive.job(&job.id).await?.context("the job was deleted")?.value;
    }
}

fn line(record: Record, shows_change: bool) -> Value {
    let status = match (record.status, record.reason) {
        (Some(status @ 400..), _) | (Some(status), None) => json!(status),
        (_, reason) => json!(reason),
    };
    let size = record.bytes.map(|bytes| HumanBytes(bytes).to_string());
    let mut line = json!({ "OUTCOME": record.outcome, "STATUS": status, "SIZE": size });
    if shows_change {
        line["CHANGE"] = json!(record.change);
    }
    line["URL"] = print::request(&record.url, record.request.as_deref()).into();
    line["TITLE"] = record.title.into();
    line
}
