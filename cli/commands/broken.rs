//! `broken`. Its exit status is a gate in CI, so it is 0 only for a job that ran its course.

use anyhow::Result;
use honeybee_core::crawl::LeftOut;
use honeybee_core::job::{Job, Phase};
use honeybee_core::outcome::Reason;
use honeybee_core::spec::{Kind, Spec};
use honeybee_export::{BrokenLink, Findings};
use honeybee_register::service;
use serde_json::{Value, json};

use super::JobArg;
use super::output::{OutputArgs, unfinished};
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

pub async fn run(backend: &BackendArgs, args: Args) -> Result<Exit> {
    let backend = backend.open_existing().await?;
    let job = service::find(&backend.hive, args.job.job.as_deref()).await?;
    let (id, flags) = (&job.id, &backend.flags);
    if let Phase::Refused { error } = &job.phase {
        return Err(refuse(format!("job {id} was refused, and so tested no link: {error}")));
    }
    let spec: Spec = job.spec.read(&backend.hive).await?;
    let output = args.output.open()?;
    let Findings { report, found, unjudged } = honeybee_export::broken(&backend.hive, &job).await?;
    // A reader that stops early, such as `head`, must not turn the verdict into a pass.
    if let Err(error) = output.write(report, lines).await
        && let exit @ (Exit::Failed | Exit::Refused) = Exit::report(error)
    {
        return Ok(exit);
    }

    print::note(match found {
        0 if has_read_nothing(&job) => "No page was read, so no link was tested.".to_owned(),
        0 => "No broken link was found.".to_owned(),
        _ => format!("{} found.", print::counted(found, "broken link")),
    });
    if unjudged > 0 {
        print::note(format!(
            "{} could not be judged: skipped, or on a host that would not say. \
             `honeybee results {id}{flags}` has the reasons.",
            print::counted(unjudged, "URL")
        ));
    }
    if spec.extract.check_links {
        for (&why, &links) in
            job.counts.left_out.iter().filter(|(why, _)| **why != LeftOut::Excluded)
        {
            let links = print::counted(links, "link");
            print::note(format!("Not tested: {links} {}.", summary::left_out(why)));
        }
    } else {
        print::note(
            "Only the URLs that the job fetched were tested; --check-links tests the rest.",
        );
    }
    if let Some(unfinished) = unfinished(&job) {
        print::note(format!("{unfinished} `honeybee resume {id}{flags}` sees it to its end."));
    } else if let Some(reason) = job.stopped_by {
        print::note(format!("The job was stopped ({reason}) before it had tested every link."));
    }
    Ok(exit(&job, found))
}

fn exit(job: &Job, found: u64) -> Exit {
    if found > 0 {
        Exit::Failed
    } else if !job.has_ended() || job.stopped_by == Some(Reason::Cancelled) || has_read_nothing(job)
    {
        Exit::Refused
    } else if job.stopped_by_default() {
        Exit::DefaultLimit
    } else {
        Exit::Done
    }
}

fn has_read_nothing(job: &Job) -> bool {
    job.kind == Kind::Crawl && job.counts.fetched + job.counts.unchanged == 0
}

/// A line for each page, with the link on the first.
fn lines(BrokenLink { url, status, reason, pages, .. }: BrokenLink) -> Vec<Value> {
    let status = status.filter(|&status| status >= 400).map_or(json!(reason), Value::from);
    let mut pages = pages.into_iter();
    let first = json!({ "STATUS": status, "URL": url, "ON PAGE": pages.next() });
    [first].into_iter().chain(pages.map(|page| json!({ "ON PAGE": page }))).collect()
}
