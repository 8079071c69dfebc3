//! `broken`. Its exit status is a gate in CI, so it is 0 only for a job that ran its course.

use anyhow::Result;
use honeybee_core::{Job, Phase, Reason};
use honeybee_export::{BrokenLink, Findings, has_read_nothing};
use honeybee_register::service;
use serde_json::{Value, json};

use super::JobArg;
use super::output::OutputArgs;
use crate::backend::BackendArgs;
use crate::exit::{Exit, refuse};
use crate::{print, summary};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    job: JobArg,
    #[command(flatten)]
    output: OutputArgs,
}

pub async fn run(place: &BackendArgs, args: Args) -> Result<Exit> {
    let backend = place.open_existing().await?;
    let job = service::find(&backend.hive, args.job.job.as_deref()).await?;
    let (id, flags) = (&job.id, &backend.flags);
    if let Phase::Refused { error } = &job.phase {
        return Err(refuse(format!("job {id} was refused, and so tested no link: {error}")));
    }
    let output = args.output.open(place).await?;
    let Findings { report, found, caveats } = honeybee_export::broken(&backend.hive, &job).await?;
    // A reader that stops early, such as `head`, must not turn the verdict into a pass.
    if let Err(error) = output.write(report, lines).await
        && let exit @ (Exit::Failed | Exit::Refused | Exit::Interrupted) = Exit::report(error)
    {
        return Ok(exit);
    }

    match found {
        0 if has_read_nothing(&job) => {}
        0 => print::note("No broken link was found."),
        _ => print::note(format!("{} found.", print::counted(found, "broken link"))),
    }
    caveats.iter().map(summary::explain).for_each(print::note);
    if !job.has_ended() {
        print::note(format!("`honeybee resume {id}{flags}` sees it to its end."));
    }
    Ok(exit(&job, found))
}

fn exit(job: &Job, found: u64) -> Exit {
    if found > 0 {
        Exit::Failed
    } else if !job.has_ended()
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

/// A line for each page, with the link on the first.
fn lines(BrokenLink { url, status, reason, pages, .. }: BrokenLink) -> Vec<Value> {
    let status = status.filter(|&status| status >= 400).map_or(json!(reason), Value::from);
    let mut pages = pages.into_iter();
    let first = json!({ "STATUS": status, "URL": url, "ON PAGE": pages.next() });
    [first].into_iter().chain(pages.map(|page| json!({ "ON PAGE": page }))).collect()
}
