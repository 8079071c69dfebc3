//! `schedules`.

use std::io::{self, Write};

use anyhow::Result;
use honeybee_core::Job;
use honeybee_register::service::schedules::{self, Summary};

use crate::backend::{Backend, BackendArgs};
use crate::exit::{Exit, refuse};
use crate::print;

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Option<Action>,
    /// Print JSON
    #[arg(long, global = true)]
    json: bool,
}

#[derive(clap::Subcommand)]
enum Action {
    /// List the schedules, newest first; this is the default
    List,
    /// Start no more runs, and remove the schedule's lists and secrets; its jobs stay
    Stop {
        /// Its name or id, or the id of one of its runs
        schedule: String,
    },
}

pub async fn run(backend: &BackendArgs, Args { action, json }: Args) -> Result<Exit> {
    match action.unwrap_or(Action::List) {
        Action::List => list(backend, json).await?,
        Action::Stop { schedule } => stop(&backend.open_existing().await?, &schedule).await?,
    }
    Ok(Exit::Done)
}

async fn list(args: &BackendArgs, json: bool) -> Result<()> {
    let backend = if args.is_absent() { None } else { Some(args.open().await?) };
    let found = match &backend {
        Some(backend) => schedules::list(&backend.hive).await?,
        None => Vec::new(),
    };
    if json {
        return Ok(writeln!(io::stdout(), "{}", serde_json::to_string_pretty(&found)?)?);
    }
    let Some(backend) = backend.filter(|_| !found.is_empty()) else {
        print::note("There are no schedules. Make one with get or crawl, and --every.");
        return Ok(());
    };
    let mut rows =
        vec![["ID", "NAME", "EVERY", "NEXT (UTC)", "RUNS", "LAST RUN"].map(String::from)];
    rows.extend(found.into_iter().map(row));
    let width = |column: usize| rows.iter().map(|row| row[column].chars().count()).max();
    let widths: Vec<usize> = (0..rows[0].len() - 1).filter_map(width).collect();
    for row in &rows {
        print::row(&mut io::stdout(), &widths, row)?;
    }
    if backend.is_local() {
        print::note(format!(
            "Runs start only while this is running: honeybee serve{}",
            backend.flags
        ));
    }
    Ok(())
}

fn row(schedule: Summary) -> [String; 6] {
    let state = schedule.last_state.map_or("deleted".to_owned(), |state| state.to_string());
    [
        schedule.id.to_string(),
        schedule.name.unwrap_or_else(|| "-".to_owned()),
        schedule.every,
        schedule.next_at[..16].replace('T', " "),
        print::count(schedule.runs),
        format!("{} {state}", schedule.last_job),
    ]
}

async fn stop(backend: &Backend, reference: &str) -> Result<()> {
    let Some(Summary { id, name, last_job, .. }) =
        schedules::summary(&backend.hive, reference).await?
    else {
        return Err(refuse(format!(
            "there is no schedule {reference:?}. To list them: honeybee schedules{}",
            backend.flags
        )));
    };
    backend.writer.stop_schedule(&id).await?;
    let name = name.map(|name| format!(" ({name})")).unwrap_or_default();
    print::note(format!("Schedule {id}{name} was stopped. Its jobs stay."));
    if backend.hive.job(&last_job).await?.is_some_and(|job| !job.has_ended()) {
        print::note(format!(
            "Its last run has not ended. To end that too: honeybee cancel {last_job}{}",
            backend.flags
        ));
    }
    Ok(())
}

/// What to tell a user who has just made a schedule.
pub fn announce(backend: &Backend, first_run: &Job) {
    let (Some(id), flags) = (&first_run.schedule, &backend.flags) else { return };
    print::note(format!("Job {} is the first run of schedule {id}.", first_run.id));
    if backend.is_local() {
        print::note(format!(
            "  later runs start only while this is running: honeybee serve{flags}"
        ));
    }
    print::note(format!("  to stop it: honeybee schedules stop {id}{flags}"));
}
