//! `schedules`, and what a job's summary says of its schedule and its webhook.

use std::io::{self, Write};

use anyhow::Result;
use honeybee_core::Hive;
use honeybee_core::job::Job;
use honeybee_core::webhook::{Call, Fate};
use honeybee_register::State;
use honeybee_register::schedules::{self, Summary};

use crate::args::PlaceArgs;
use crate::exit::{Exit, refuse};
use crate::place::Place;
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

pub async fn run(place: &PlaceArgs, Args { action, json }: Args) -> Result<Exit> {
    match action.unwrap_or(Action::List) {
        Action::List => list(place, json).await?,
        Action::Stop { schedule } => stop(&place.open_existing().await?, &schedule).await?,
    }
    Ok(Exit::Done)
}

async fn list(args: &PlaceArgs, json: bool) -> Result<()> {
    let place = if args.is_absent() { None } else { Some(args.open().await?) };
    let found = match &place {
        Some(place) => schedules::list(&place.hive).await?,
        None => Vec::new(),
    };
    if json {
        return Ok(writeln!(io::stdout(), "{}", serde_json::to_string_pretty(&found)?)?);
    }
    let Some(place) = place.filter(|_| !found.is_empty()) else {
        print::note("There are no schedules. Make one with get or crawl, and --every.");
        return Ok(());
    };
    let mut rows =
        vec![["ID", "NAME", "EVERY", "NEXT (UTC)", "RUNS", "LAST RUN"].map(String::from)];
    for schedule in found {
        rows.push(row(&place.hive, schedule).await?);
    }
    let width = |column: usize| rows.iter().map(|row| row[column].chars().count()).max();
    let widths: Vec<usize> = (0..rows[0].len() - 1).filter_map(width).collect();
    for row in &rows {
        print::row(&mut io::stdout(), &widths, &row.each_ref().map(String::as_str))?;
    }
    if place.is_local() {
        print::note(format!(
            "Runs start only while this is running: honeybee serve{}",
            place.flags
        ));
    }
    Ok(())
}

async fn row(hive: &Hive, schedule: Summary) -> Result<[String; 6]> {
    let last = hive.job(&schedule.last_job).await?;
    let state = last.map_or("deleted".to_owned(), |job| State::of(&job).to_string());
    Ok([
        schedule.id.to_string(),
        schedule.name.unwrap_or_else(|| "-".to_owned()),
        schedule.every,
        schedule.next_at[..16].replace('T', " "),
        print::count(schedule.runs),
        format!("{} {state}", schedule.last_job),
    ])
}

async fn stop(place: &Place, reference: &str) -> Result<()> {
    let Some(Summary { id, name, last_job, .. }) = schedules::stop(&place.hive, reference).await?
    else {
        return Err(refuse(format!(
            "there is no schedule {reference:?}. To list them: honeybee schedules{}",
            place.flags
        )));
    };
    let name = name.map(|name| format!(" ({name})")).unwrap_or_default();
    print::note(format!("Schedule {id}{name} was stopped. Its jobs stay."));
    if place.hive.job(&last_job).await?.is_some_and(|job| !job.has_ended()) {
        print::note(format!(
            "Its last run has not ended. To end that too: honeybee cancel {last_job}{}",
            place.flags
        ));
    }
    Ok(())
}

/// What to tell a user who has just made a schedule.
pub fn announce(place: &Place, first_run: &Job) {
    let (Some(id), flags) = (&first_run.schedule, &place.flags) else { return };
    print::note(format!("Job {} is the first run of schedule {id}.", first_run.id));
    if place.is_local() {
        print::note(format!(
            "  later runs start only while this is running: honeybee serve{flags}"
        ));
    }
    print::note(format!("  to stop it: honeybee schedules stop {id}{flags}"));
}

/// Lines for a job's summary, each with its label.
pub fn remarks(place: &Place, job: &Job) -> Vec<(&'static str, String)> {
    let schedule = job.schedule.as_ref().map(|id| ("schedule", id.to_string()));
    let webhook = job.call.as_ref().map(|call| ("webhook", fate(place, job, call)));
    schedule.into_iter().chain(webhook).collect()
}

fn fate(place: &Place, job: &Job, call: &Call) -> String {
    let again = format!("To try now: honeybee resume {}{}", job.id, place.flags);
    let retrier = if place.is_local() { "`serve` and `work` try" } else { "The stack tries" };
    match &call.fate {
        Fate::Delivered => "delivered".to_owned(),
        Fate::Pending { error: None, .. } => format!("not called yet. {again}"),
        Fate::Pending { error: Some(error), .. } => {
            format!("not delivered yet: {error}. {retrier} again. {again}")
        }
        Fate::Failed { error } => format!("not delivered: {error}. {again}"),
    }
}
