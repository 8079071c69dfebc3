//! `broken`. Its exit status is a gate in CI, so it is 0 only for a job that ran its course.

mod formats;
mod leniency;

use anyhow::Result;
use honeybee_core::{Job, Phase, Reason};
use honeybee_export::{BrokenLink, Findings, has_read_nothing};
use honeybee_register::service;

pub use self::formats::{FindingsArgs, FindingsOutput};
pub use self::leniency::LeniencyArgs;
use super::JobArg;
use crate::backend::BackendArgs;
use crate::exit::{Exit, refuse};
use crate::{print, summary};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    job: JobArg,
    #[command(flatten)]
    leniency: LeniencyArgs,
    #[command(flatten)]
    output: FindingsArgs,
}

pub async fn run(place: &BackendArgs, args: Args) -> Result<Exit> {
    let leniency = args.leniency.read(&[])?;
    let backend = place.open_existing().await?;
    let job = service::find(&backend.hive, args.job.job.as_deref()).await?;
    let (id, flags) = (&job.id, &backend.flags);
    if let Phase::Refused { error } = &job.phase {
        return Err(refuse(format!("job {id} was refused, and so tested no link: {error}")));
    }
    let output = args.output.open(place).await?;
    let findings = honeybee_export::broken(&backend.hive, &job, leniency).await?;
    let exit = report(findings, output, exit_if_none(&job), has_read_nothing(&job)).await;
    if !job.has_ended() {
        print::note(format!("`honeybee resume {id}{flags}` sees it to its end."));
    }
    Ok(exit)
}

pub async fn report(
    Findings { report, found, caveats }: Findings<BrokenLink>,
    output: FindingsOutput,
    exit_if_none: Exit,
    has_read_nothing: bool,
) -> Exit {
    // A reader that stops early, such as `head`, must not turn the verdict into a pass.
    if let Err(error) = output.write(report, found).await
        && let exit @ (Exit::Failed | Exit::Refused | Exit::Interrupted) = Exit::report(error)
    {
        return exit;
    }
    match found {
        0 if has_read_nothing => {}
        0 => print::note("No broken link was found."),
        _ => print::note(format!("{} found.", print::counted(found, "broken link"))),
    }
    caveats.iter().map(summary::explain).for_each(print::note);
    if found > 0 { Exit::Failed } else { exit_if_none }
}

/// The exit status for a job in which no link was found to be broken.
pub fn exit_if_none(job: &Job) -> Exit {
    if !job.has_ended()
        || job.is_cancelled()
        || job.stopped_by == Some(Reason::Cancelled)
        || has_read_nothing(job)
    {
        Exit::Refused
    } else if job.stopped_by_default() {
        Exit::DefaultLimit
    } else {
        Exit::Done
    }
}
