//! `export`.

mod archive;
mod args;
mod error;

use std::cell::Cell;

use anyhow::{Result, bail};
use futures::TryFutureExt;
use honeybee_core::Spec;
use honeybee_core::ports::Outside;
use honeybee_core::spec::StoreMode;
use honeybee_export::bodies::{Changes, Export, Folder, Target, files, mirror, webdataset};
use honeybee_export::corpus::{Pages, chunks, llms, markdown};
use honeybee_register::service;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

pub use self::args::Args;
use self::args::{Format, Plan};
use self::error::explain;
use super::output::OutputArgs;
use crate::backend::BackendArgs;
use crate::exit::{Exit, refuse};
use crate::places::in_s3;
use crate::print::{self, count, counted};
use crate::worker::interruptible;

/// What an export wrote.
#[derive(Default)]
struct Written {
    /// Bodies, or pages.
    count: u64,
    /// What they were made into, such as `3 chunks`.
    made_into: Option<String>,
    /// What is amiss with some of them: how many, of what, and a sentence with `{}` for those.
    flaws: Vec<(u64, &'static str, &'static str)>,
    changes: Changes,
}

impl Written {
    fn of(pages: &Pages) -> Self {
        let flaw = "Text is missing from {}: too large, damaged or partly scanned.";
        Self { count: pages.count(), flaws: vec![(pages.partial, "page", flaw)], ..Self::default() }
    }
}

pub async fn run(place: &BackendArgs, args: Args) -> Result<Exit> {
    let plan = args.check()?;
    let format = plan.format;
    let backend = place.open_existing().await?;
    let hive = &backend.hive;
    let job = service::find(hive, plan.job.as_deref()).await?;
    let (id, spec): (_, Spec) = (&job.id, job.spec.read(hive).await?);
    if spec.store == StoreMode::None && !(format.is_text() && spec.extract.markdown) {
        let or = if format.is_text() { ", or with --markdown" } else { "" };
        return Err(refuse(format!(
            "job {id} ran with --store none, so it has no bodies. Run it with --store warc{or}"
        )));
    }
    if plan.sync && !job.has_ended() {
        return Err(refuse(format!(
            "job {id} has not ended, so --sync would remove the files that it has yet to fetch. \
             Wait with `honeybee status {id} --wait{}`, or leave --sync out",
            backend.flags
        )));
    }

    let style = ProgressStyle::with_template("{spinner} {elapsed:>4} {human_pos} records");
    let bar = ProgressBar::no_length().with_style(style.expect("the template is well formed"));
    let bar = bar.with_finish(ProgressFinish::AndClear);
    let export =
        Export { hive, job: &job, on_record: &|| bar.inc(1), left_out: Default::default() };
    let written = write(place, &export, &plan).await?;
    let left_out = export.left_out.into_inner();
    drop(bar);

    if written.count > 0 {
        report(&plan, &written);
    }
    if !left_out.is_empty() {
        let reasons: Vec<_> =
            left_out.iter().map(|(why, n)| format!("{} {why}", count(*n))).collect();
        let total = counted(left_out.values().sum(), "URL");
        print::note(format!("Left out {total}: {}.", reasons.join(", ")));
    }
    if written.count == 0 {
        let what = if format.is_text() { "pages" } else { "bodies" };
        bail!("job {id} has no {what} to export. See `honeybee status {id}{}`", backend.flags);
    }
    if !job.has_ended() {
        print::note(format!("Job {id} has not ended, so this is only what it has so far."));
    }
    Ok(Exit::Done)
}

fn report(plan: &Plan, Written { count: total, made_into, flaws, changes }: &Written) {
    let what = match total {
        _ if plan.format.is_text() => counted(*total, "page"),
        1 => "1 body".to_owned(),
        _ => format!("{} bodies", count(*total)),
    };
    let cut = made_into.as_ref().map(|parts| format!(", as {parts}")).unwrap_or_default();
    let place = match plan.output.display().to_string() {
        dash if dash == "-" => "standard output".to_owned(),
        path => path,
    };
    print::note(format!("Exported {what} to {place}{cut}"));
    for (number, noun, sentence) in flaws.iter().filter(|(number, ..)| *number > 0) {
        print::note(sentence.replace("{}", &counted(*number, noun)));
    }
    let Changes { written, unchanged, displaced, removed, stale, edited } = *changes;
    if plan.sync {
        let [written, unchanged, removed] = [written, unchanged, removed].map(count);
        print::note(format!("Files: {written} written, {unchanged} unchanged, {removed} removed."));
    }
    for (files, what) in [
        (displaced, "got a suffix, since a file with other content has the name"),
        (stale, "of an earlier export stayed, though stale. Add --sync to update the folder"),
        (edited, "of an earlier export stayed, having been edited since"),
    ] {
        if files > 0 {
            print::note(format!("{} {what}.", counted(files, "file")));
        }
    }
}

async fn write(place: &BackendArgs, export: &Export<'_>, plan: &Plan) -> Result<Written> {
    if plan.format.is_folder() {
        write_folder(place, export, plan).await
    } else if plan.format == Format::Chunks {
        interruptible(write_chunks(place, export, plan)).await
    } else {
        let count = interruptible(archive::write(place, export, plan)).await?;
        Ok(Written { count, ..Written::default() })
    }
}

/// The one way into a folder, on this machine or in a bucket.
async fn write_folder(place: &BackendArgs, export: &Export<'_>, plan: &Plan) -> Result<Written> {
    let explain = |error| explain(&plan.output, error);
    let (store, path) = match in_s3(&plan.output) {
        Some(address) => (place.places().open(address).await.map_err(refuse)?, None),
        None => (honeybee_local::folder(&plan.output)?, Some(plan.output.clone())),
    };
    let target = Target { store, path, format: plan.format.name(), sync: plan.sync };
    let mut folder = Folder::open(&export.job.id, target).await.map_err(explain)?;
    let writing = async {
        let written = fill(&mut folder, export, plan).await;
        let tidied = folder.tidy(written.is_ok()).await;
        written.and_then(|written| tidied.map(|()| written))
    };
    let written = interruptible(writing.map_err(explain)).await;
    let changes = interruptible(folder.close().map_err(explain)).await;
    let written = written?;
    Ok(Written { changes: changes?, ..written })
}

async fn fill(
    folder: &mut Folder,
    export: &Export<'_>,
    plan: &Plan,
) -> honeybee_export::Result<Written> {
    Ok(match plan.format {
        Format::Files => {
            Written { count: files::write(export, folder).await?, ..Written::default() }
        }
        Format::Mirror => {
            let mirror::Totals { files, missing_assets, with_modules, unchanged } =
                mirror::write(export, folder).await?;
            let flaws = vec![
                (
                    missing_assets,
                    "reference",
                    "The job has no file for {} to images, styles or scripts, which will be loaded from the web. A crawl fetches those with --assets.",
                ),
                (
                    with_modules,
                    "page",
                    "Module scripts, as in {}, do not run from disk. To run them, serve the folder over HTTP.",
                ),
                (unchanged, "file", "The links of {} over 50 MiB were left as they are."),
            ];
            Written { count: files, flaws, ..Written::default() }
        }
        Format::Webdataset => {
            let totals = webdataset::write(export, folder, &plan.samples).await?;
            Written {
                count: totals.samples,
                made_into: Some(counted(totals.shards, "shard")),
                flaws: vec![(totals.uncaptioned, "sample", "The caption of {} is empty.")],
                ..Written::default()
            }
        }
        format => {
            let pages = Pages::collect(export, plan.links).await?;
            match format {
                Format::Llms => llms::write(&pages, folder).await?,
                _ => markdown::write(&pages, folder).await?,
            }
            Written::of(&pages)
        }
    })
}

/// A job with no pages leaves an earlier file as it is.
async fn write_chunks(place: &BackendArgs, export: &Export<'_>, plan: &Plan) -> Result<Written> {
    let output = OutputArgs::json_lines(plan.output.clone()).open(place).await?;
    let pages = Pages::collect(export, plan.links).await?;
    let (written, chunks) = (Written::of(&pages), Cell::new(0));
    let line = |chunk| {
        chunks.update(|chunks| chunks + 1);
        serde_json::to_string(&chunk).expect("a chunk has only string keys")
    };
    if written.count > 0 {
        output.write_lines(chunks::report(pages, plan.chunk_size), line).await?;
    }
    Ok(Written { made_into: Some(counted(chunks.get(), "chunk")), ..written })
}
