//! `export`.

use std::fs::Permissions;
use std::io::{self, BufWriter, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, bail};
use flate2::write::MultiGzDecoder;
use honeybee_core::record::Record;
use honeybee_core::spec::{Spec, StoreMode};
use honeybee_export::bodies::warc::{Metered, Response};
use honeybee_export::bodies::{Export, files, markdown, wacz, warc};
use honeybee_register::service;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use super::JobArg;
use crate::backend::BackendArgs;
use crate::exit::{Exit, refuse};
use crate::print::{self, count};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    which: JobArg,
    /// What to write
    #[arg(long, value_enum)]
    format: Format,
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

pub async fn run(backend: &BackendArgs, Args { which, format, output }: Args) -> Result<Exit> {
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
    // Dropping the work removes an archive that is not whole.
    let written = tokio::select! {
        biased;
        _ = tokio::signal::ctrl_c() => return Ok(Exit::Interrupted),
        written = writing => written?,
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

/// The archive has a hidden name until it is whole and on the disk. An empty one is not kept.
async fn archive(export: &Export<'_>, format: Format, path: &Path) -> Result<u64> {
    let unwritable = |cause: &io::Error| {
        let path = path.display();
        format!("could not write {path}: {cause}. Make room, or name another place with -o")
    };
    let folder = path.parent().unwrap_or(Path::new(""));
    let mut draft = tempfile::Builder::new();
    draft.prefix(".honeybee-").suffix(".part").permissions(Permissions::from_mode(0o666));
    let draft = std::fs::create_dir_all(folder).and_then(|()| draft.tempfile_in(folder));
    let draft = draft.map_err(|cause| refuse(unwritable(&cause)))?;

    let writing = async {
        let mut out = BufWriter::with_capacity(1 << 20, draft.as_file());
        let unindexed = |_: &Record, _: &Response| Ok(());
        let bodies = match format {
            Format::Wacz => wacz::write(export, &mut out).await?,
            _ if path.extension().is_some_and(|extension| extension == "warc") => {
                let mut plain = MultiGzDecoder::new(&mut out);
                let bodies = warc::write(export, &mut Metered::new(&mut plain), unindexed).await?;
                plain.finish()?;
                bodies
            }
            _ => warc::write(export, &mut Metered::new(&mut out), unindexed).await?,
        };
        out.flush()?;
        draft.as_file().sync_all()?;
        Ok(bodies)
    };
    let bodies = writing.await.map_err(|error| match error {
        honeybee_export::Error::Write(cause) => anyhow!(unwritable(&cause)),
        error => error.into(),
    })?;
    if bodies > 0 {
        draft.persist_noclobber(path).map_err(|failed| anyhow!(unwritable(&failed.error)))?;
    }
    Ok(bodies)
}
