//! `results`.

use std::fs::File;
use std::io::{self, BufWriter, IsTerminal, Write};
use std::path::PathBuf;

use anyhow::Result;
use clap::ValueEnum;
use honeybee_hive::log::Cursor;
use honeybee_register::control;
use indicatif::HumanBytes;

use crate::args::{PlaceArgs, Which};
use crate::exit::{Exit, refuse};
use crate::print;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    job: Which,
    /// [default: table on a terminal, jsonl elsewhere]
    #[arg(long)]
    format: Option<Format>,
    /// Write to a file
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Format {
    Table,
    Jsonl,
}

pub async fn run(args: &PlaceArgs, Args { job, format, output }: Args) -> Result<Exit> {
    let (job, output) = (job.job.as_deref(), output.as_deref());
    const WIDTHS: [usize; 3] = [7, 15, 10];
    let hive = args.open_existing().await?.hive;
    let job = control::find(&hive, job).await?;
    let is_terminal = output.is_none() && io::stdout().is_terminal();
    let format = format.unwrap_or(if is_terminal { Format::Table } else { Format::Jsonl });
    let mut out: BufWriter<Box<dyn Write>> = BufWriter::new(match output {
        Some(path) => Box::new(File::create(path).map_err(|cause| {
            refuse(format!(
                "could not write {}: {cause}. Name another file with -o",
                path.display()
            ))
        })?),
        None => Box::new(io::stdout()),
    });

    if format == Format::Table {
        print::row(&mut out, &WIDTHS, &["OUTCOME", "STATUS", "SIZE", "URL"])?;
    }
    let mut cursor = Cursor::default();
    while !cursor.is_at_end_of(&job) {
        for record in hive.records(&job, &mut cursor).await? {
            if format == Format::Jsonl {
                writeln!(out, "{}", serde_json::to_string(&record)?)?;
                continue;
            }
            let status = match (record.status, record.reason) {
                (Some(status @ 400..), _) | (Some(status), None) => status.to_string(),
                (_, reason) => reason.map(|reason| reason.to_string()).unwrap_or_default(),
            };
            let size = record.bytes.map(|bytes| HumanBytes(bytes).to_string()).unwrap_or_default();
            let (outcome, title) = (record.outcome.to_string(), record.title.unwrap_or_default());
            print::row(&mut out, &WIDTHS, &[&outcome, &status, &size, &record.url, &title])?;
        }
    }
    out.flush()?;
    Ok(Exit::Done)
}
