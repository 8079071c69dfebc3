//! `diff`.

use anyhow::Result;
use honeybee_export::{Difference, Findings};
use honeybee_register::service;
use serde_json::json;

use super::output::OutputArgs;
use crate::backend::BackendArgs;
use crate::exit::Exit;
use crate::{print, summary};

#[derive(clap::Args)]
pub struct Args {
    /// An id or a name; NAME~1 is the run before
    old: String,
    /// The job to compare with it
    new: String,
    #[command(flatten)]
    output: OutputArgs,
}

pub async fn run(backend: &BackendArgs, args: Args) -> Result<Exit> {
    let backend = backend.open_existing().await?;
    let old = service::find(&backend.hive, Some(&args.old)).await?;
    let new = service::find(&backend.hive, Some(&args.new)).await?;
    let output = args.output.open()?;
    let Findings { report, found, caveats } =
        honeybee_export::diff(&backend.hive, &old, &new).await?;
    let line = |Difference { url, change, request }| {
        vec![json!({ "CHANGE": change, "URL": print::request(&url, request.as_ref()) })]
    };
    output.write(report, line).await?;

    if found == 0 {
        print::note("No difference was found.");
    }
    caveats.iter().map(summary::explain).for_each(print::note);
    Ok(Exit::Done)
}
