//! `export`.

mod args;

use std::cell::Cell;
use std::io::{self, BufWriter, Write};
use std::path::Path;

use anyhow::{Result, anyhow, bail};
use flate2::write::MultiGzDecoder;
use honeybee_core::spec::StoreMode;
use honeybee_core::{Record, Spec};
use honeybee_export::bodies::warc::{Metered, Response};
use honeybee_export::bodies::{Changes, Export, Folder, Target, files, wacz, warc};
use honeybee_export::corpus::{Pages, chunks, llms, markdown};
use honeybee_register::service;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

pub use self::args::Args;
use self::args::{Format, Plan};
use super::output::OutputArgs;
use crate::backend::BackendArgs;
use crate::draft::Draft;
use crate::exit::{Exit, refuse};
use crate::print::{self, count, counted};
use crate::worker::Interrupts;

/// What an export wrote.
#[derive(Default)]
struct Written {
    /// Bodies, or pages.
    count: u64,
    /// Pages that lack some of their text.
    partial: u64,
    chunks: Option<u64>,
    changes: Changes,
}

pub async fn run(backend: &BackendArgs, args: Args) -> Result<Exit> {
    let plan = args.check()?;
    let Plan { format, output, .. } = &plan;
    let backend = backend.open_existing().await?;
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
    let Some(written) = Interrupts::listen()?.or(write(&export, &plan)).await.transpose()? else {
        if output.is_dir() {
            honeybee_local::folder(output)?.sweep(id).await?;
        }
        return Ok(Exit::Interrupted);
    };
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

fn report(plan: &Plan, Written { count: total, partial, chunks, changes }: &Written) {
    let what = match total {
        _ if plan.format.is_text() => counted(*total, "page"),
        1 => "1 body".to_owned(),
        _ => format!("{} bodies", count(*total)),
    };
    let cut = chunks.map(|chunks| format!(", as {}", counted(chunks, "chunk"))).unwrap_or_default();
    let place = match plan.output.display().to_string() {
        dash if dash == "-" => "standard output".to_owned(),
        path => path,
    };
    print::note(format!("Exported {what} to {place}{cut}"));
    if *partial > 0 {
        let pages = counted(*partial, "page");
        print::note(format!("Text is missing from {pages}: too large, damaged or partly scanned."));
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

async fn write(export: &Export<'_>, plan: &Plan) -> Result<Written> {
    match plan.format {
        Format::Warc | Format::Wacz => {
            let count = archive(export, plan.format, &plan.output).await?;
            Ok(Written { count, ..Written::default() })
        }
        Format::Chunks => write_chunks(export, plan).await,
        Format::Files | Format::Markdown | Format::Llms => {
            write_folder(export, plan).await.map_err(|error| match error {
                honeybee_export::Error::Write(cause) => anyhow!(unwritable(&plan.output, &cause)),
                error => error.into(),
            })
        }
    }
}

async fn write_folder(export: &Export<'_>, plan: &Plan) -> honeybee_export::Result<Written> {
    let (path, store) = (plan.output.clone(), honeybee_local::folder(&plan.output)?);
    let target = Target { path, store, format: plan.format.name(), sync: plan.sync };
    let mut folder = Folder::open(&export.job.id, target).await?;
    let mut partial = 0;
    let writing = async {
        if plan.format == Format::Files {
            return files::write(export, &mut folder).await;
        }
        let pages = Pages::collect(export, plan.links).await?;
        partial = pages.partial;
        match plan.format {
            Format::Llms => llms::write(&pages, &mut folder).await?,
            _ => markdown::write(&pages, &mut folder).await?,
        }
        Ok(pages.count())
    };
    let count = writing.await;
    let changes = folder.finish(count.is_ok()).await;
    Ok(Written { count: count?, partial, chunks: None, changes: changes? })
}

/// A job with no pages leaves an earlier file as it is.
async fn write_chunks(export: &Export<'_>, plan: &Plan) -> Result<Written> {
    let output = OutputArgs::json_lines(plan.output.clone()).open()?;
    let pages = Pages::collect(export, plan.links).await?;
    let (count, partial, chunks) = (pages.count(), pages.partial, Cell::new(0));
    let line = |chunk| {
        chunks.update(|chunks| chunks + 1);
        serde_json::to_string(&chunk).expect("a chunk has only string keys")
    };
    if count > 0 {
        output.write_lines(chunks::report(pages, plan.chunk_size), line).await?;
    }
    Ok(Written { count, partial, chunks: Some(chunks.get()), ..Written::default() })
}

fn unwritable(path: &Path, cause: &io::Error) -> String {
    format!("could not write {}: {cause}. Make room, or name another place with -o", path.display())
}

/// The archive has no name until it is whole and on the disk. An empty one is not kept.
async fn archive(export: &Export<'_>, format: Format, path: &Path) -> Result<u64> {
    let unwritable = |cause: &io::Error| unwritable(path, cause);
    let folder = path.parent().unwrap_or(Path::new(""));
    let draft = std::fs::create_dir_all(folder).and_then(|()| Draft::new(path));
    let draft = draft.map_err(|cause| refuse(unwritable(&cause)))?;

    let writing = async {
        let mut out = BufWriter::with_capacity(1 << 20, &draft.file);
        let unindexed = |_: &Record, _: &Response| Ok(());
        let bodies = match format {
            Format::Wacz => wacz::write(export, &mut out).await?,
            _ if path
                .extension()
                .is_some_and(|extension| extension.eq_ignore_ascii_case("warc")) =>
            {
                let mut plain = MultiGzDecoder::new(&mut out);
                let bodies = warc::write(export, &mut Metered::new(&mut plain), unindexed).await?;
                plain.finish()?;
                bodies
            }
            _ => warc::write(export, &mut Metered::new(&mut out), unindexed).await?,
        };
        out.flush()?;
        Ok(bodies)
    };
    let bodies = writing.await.map_err(|error| match error {
        honeybee_export::Error::Write(cause) => anyhow!(unwritable(&cause)),
        error => error.into(),
    })?;
    if bodies > 0 {
        draft.create().map_err(|cause| anyhow!(unwritable(&cause)))?;
    }
    Ok(bodies)
}
