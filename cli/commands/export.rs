//! `export`.

use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, bail};
use flate2::write::MultiGzDecoder;
use honeybee_core::spec::StoreMode;
use honeybee_core::{Record, Spec};
use honeybee_export::bodies::warc::{Metered, Response};
use honeybee_export::bodies::{Export, files, markdown, wacz, warc};
use honeybee_register::service;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use super::JobArg;
use crate::backend::BackendArgs;
use crate::draft::Draft;
use crate::exit::{Exit, refuse};
use crate::print::{self, count};
use crate::worker::Interrupts;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    which: JobArg,
    /// What to write [default: by the extension of -o: .wacz, .warc or .warc.gz]
    #[arg(long, value_enum)]
    format: Option<Format>,
    /// A folder for files or markdown; a new file for warc or wacz
    #[arg(short, long, value_name = "PATH")]
    output: PathBuf,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Format {
    /// Each body as HOST/PATH
    Files,
    /// One .warc.gz file; or, if its name ends in .warc, one that is not compressed
    Warc,
    /// One .wacz file: a WARC file with its index and a list of pages
    Wacz,
    /// Each distinct page as HOST/PATH.md
    Markdown,
}

impl Format {
    fn of(path: &Path) -> Result<Self> {
        let name = path.to_string_lossy();
        let ends_in = |endings: &[&str]| endings.iter().any(|it| name.to_lowercase().ends_with(it));
        if ends_in(&[".wacz"]) {
            Ok(Self::Wacz)
        } else if ends_in(&[".warc", ".warc.gz"]) {
            Ok(Self::Warc)
        } else if ends_in(&[".csv", ".json", ".jsonl", ".ndjson", ".parquet"]) {
            let name = print::shell_word(&name);
            Err(refuse(format!("export writes bodies. For a table: honeybee results -o {name}")))
        } else {
            Err(refuse(format!(
                "{name} does not show what to write. Add --format files or --format markdown for \
                 a folder, or end the name in .wacz, .warc or .warc.gz"
            )))
        }
    }
}

pub async fn run(backend: &BackendArgs, Args { which, format, output }: Args) -> Result<Exit> {
    let format = format.map_or_else(|| Format::of(&output), Ok)?;
    check_output(format, &output)?;
    let backend = backend.open_existing().await?;
    let hive = &backend.hive;
    let job = service::find(hive, which.job.as_deref()).await?;
    let (id, spec): (_, Spec) = (&job.id, job.spec.read(hive).await?);
    if spec.store == StoreMode::None && !(format == Format::Markdown && spec.extract.markdown) {
        let or = if format == Format::Markdown { ", or with --markdown" } else { "" };
        return Err(refuse(format!(
            "job {id} ran with --store none, so it has no bodies. Run it with --store warc{or}"
        )));
    }

    let style = ProgressStyle::with_template("{spinner} {elapsed:>4} {human_pos} records");
    let bar = ProgressBar::no_length().with_style(style.expect("the template is well formed"));
    let bar = bar.with_finish(ProgressFinish::AndClear);
    let export = Export { hive, job: &job, on_record: &|| bar.inc(1) };
    let writing = async {
        match format {
            Format::Files => Ok(files::write(&export, honeybee_local::folder(&output)?).await?),
            Format::Markdown => {
                Ok(markdown::write(&export, honeybee_local::folder(&output)?).await?)
            }
            Format::Warc | Format::Wacz => archive(&export, format, &output).await,
        }
    };
    let Some(written) = Interrupts::listen()?.or(writing).await.transpose()? else {
        if output.is_dir() {
            honeybee_local::folder(&output)?.sweep(id).await?;
        }
        return Ok(Exit::Interrupted);
    };
    drop(bar);

    let (one, many) =
        if format == Format::Markdown { ("page", "pages") } else { ("body", "bodies") };
    if written == 0 {
        bail!("job {id} has no {many} to export. See `honeybee status {id}{}`", backend.flags);
    }
    let noun = if written == 1 { one } else { many };
    print::note(format!("Exported {} {noun} to {}", count(written), output.display()));
    if !job.has_ended() {
        print::note(format!("Job {id} has not ended, so this is only what it has so far."));
    }
    Ok(Exit::Done)
}

fn check_output(format: Format, path: &Path) -> Result<()> {
    let is_folder = matches!(format, Format::Files | Format::Markdown);
    let problem = if path == Path::new("-") || path.starts_with("s3://") {
        "is not a path on this machine, which is all that export writes to"
    } else if path.symlink_metadata().is_ok() && !(is_folder && path.is_dir()) {
        "exists, and export overwrites nothing"
    } else if !is_folder && path.as_os_str().as_encoded_bytes().ends_with(b"/") {
        "names a folder, and an archive is one file"
    } else {
        return Ok(());
    };
    Err(refuse(format!("{} {problem}. Name another with -o", path.display())))
}

/// The archive has no name until it is whole and on the disk. An empty one is not kept.
async fn archive(export: &Export<'_>, format: Format, path: &Path) -> Result<u64> {
    let unwritable = |cause: &io::Error| {
        let path = path.display();
        format!("could not write {path}: {cause}. Make room, or name another place with -o")
    };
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
