//! `links`.

use anyhow::Result;
use honeybee_core::caveat;
use honeybee_export::LinkedUrl;
use honeybee_register::service;
use serde_json::json;

use super::JobArg;
use super::output::OutputArgs;
use crate::backend::BackendArgs;
use crate::exit::Exit;
use crate::print;

const FORMAT_HELP: &str =
    "Adds each link's count and first page [default: by the extension of -o; or one URL a line]";

#[derive(clap::Args)]
#[command(mut_arg("format", |format| format.help(FORMAT_HELP)))]
pub struct Args {
    #[command(flatten)]
    job: JobArg,
    /// Only links that lead off the site of the page that holds them
    #[arg(long)]
    offsite: bool,
    #[command(flatten)]
    output: OutputArgs,
}

pub async fn run(backend: &BackendArgs, args: Args) -> Result<Exit> {
    let hive = backend.open_existing().await?.hive;
    let job = service::find(&hive, args.job.job.as_deref()).await?;
    let output = args.output.open(backend).await?;
    let (links, gone) = honeybee_export::links(&hive, &job, args.offsite).await?;
    if output.has_format() {
        let line = |LinkedUrl { url, count, first_page }| {
            vec![json!({ "COUNT": count, "URL": url, "FIRST PAGE": first_page })]
        };
        output.write(links, line).await?;
    } else {
        output.write_lines(links, |link| link.url).await?;
    }
    if let Some(unfinished) = caveat::unfinished(&job) {
        print::note(format!("{} These are its links so far.", unfinished.message));
    }
    if gone > 0 {
        print::note(format!(
            "The links of {} are missing, because the job's files for them have been moved or \
             changed. Put those back, or run the job again with --store warc.",
            print::counted(gone, "page")
        ));
        return Ok(Exit::Failed);
    }
    Ok(Exit::Done)
}
