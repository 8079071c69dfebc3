//! `diff`.

use anyhow::Result;
use honeybee_export::{Difference, Findings, Versions};
use honeybee_register::service;
use serde_json::{Value, json};

use super::output::OutputArgs;
use crate::backend::BackendArgs;
use crate::exit::{Exit, Interrupted, is_broken_pipe};
use crate::{print, summary};

#[derive(clap::Args)]
pub struct Args {
    /// An id or a name; NAME~1 is the run before
    old: String,
    /// The job to compare with it, by that job's --compare and --key
    new: String,
    /// Exit with 1 if they differ, or with 2 if NEW failed or has not ended
    #[arg(long)]
    exit_code: bool,
    #[command(flatten)]
    output: OutputArgs,
}

pub async fn run(backend: &BackendArgs, args: Args) -> Result<Exit> {
    let exit_code = args.exit_code;
    match compare(backend, args).await {
        // A script must not take an error for a change.
        Err(error) if exit_code && !error.is::<Interrupted>() => {
            Exit::report(error);
            Ok(Exit::Refused)
        }
        verdict => verdict.map(|exit| if exit_code { exit } else { Exit::Done }),
    }
}

/// Returns the status that `--exit-code` asks for.
async fn compare(place: &BackendArgs, args: Args) -> Result<Exit> {
    let backend = place.open_existing().await?;
    let old = service::find(&backend.hive, Some(&args.old)).await?;
    let new = service::find(&backend.hive, Some(&args.new)).await?;
    let output = args.output.open(place).await?;
    let Findings { report, found, caveats } =
        honeybee_export::diff(&backend.hive, &old, &new).await?;
    // A reader that stops early, such as `head`, does not change the verdict.
    if let Err(error) = output.write(report, lines).await
        && !is_broken_pipe(&error)
    {
        return Err(error);
    }

    if found == 0 {
        print::note("No difference was found.");
    }
    caveats.iter().map(summary::explain).for_each(print::note);
    if found == 0 && new.has_ended() && new.has_failed() {
        let (id, flags) = (&new.id, &backend.flags);
        print::note(format!("Job {id} did not go well. See `honeybee status {id}{flags}`."));
    }
    Ok(match found {
        0 if new.has_failed() => Exit::Refused,
        0 => Exit::Done,
        _ => Exit::Failed,
    })
}

/// A table has room only for the values that differ.
fn lines(Difference { url, change, request, values }: Difference) -> Vec<Value> {
    let url = print::request(&url, request.as_ref());
    let Some(Versions { key, mut old, mut new }) = values else {
        return vec![json!({ "CHANGE": change, "URL": url })];
    };
    if let (Value::Object(old), Value::Object(new)) = (&mut old, &mut new) {
        old.retain(|name, value| {
            new.get(name) != Some(&*value) || new.shift_remove(name).is_none()
        });
    }
    let mut line = json!({ "CHANGE": change });
    if key.is_null() {
        line["URL"] = url.into();
    } else {
        line["KEY"] = key;
    }
    (line["OLD"], line["NEW"]) = (old, new);
    vec![line]
}
