//! A job in a few lines: what was fetched, what was not and why, and where it is.

use std::path::Path;
use std::time::Duration;

use honeybee_core::caveat::{self, Caveat, Kind};
use honeybee_core::compare::Compare;
use honeybee_core::webhook::{Call, Fate};
use honeybee_core::{Job, Outcome, Phase, Reason};
use honeybee_register::{State, Status};
use indicatif::HumanBytes;

use crate::backend::Backend;
use crate::print::{count, shell_word};

/// `1,168 fetched (15.3 MiB), 2 failed, 40 queued`.
pub fn tally(job: &Job) -> String {
    if let Phase::Registering { rows } = job.phase {
        return format!("{} URLs read", count(rows));
    }
    let counts = &job.counts;
    let mut parts =
        vec![format!("{} fetched ({})", count(counts.fetched), HumanBytes(counts.bytes))];
    if counts.rendered > 0 {
        parts.push(format!("{} rendered", count(counts.rendered)));
    }
    for outcome in [Outcome::Unchanged, Outcome::Failed, Outcome::Skipped, Outcome::Lost] {
        if let number @ 1.. = counts.of(outcome) {
            parts.push(format!("{} {outcome}", count(number)));
        }
    }
    if let queued @ 1.. = counts.queued() {
        parts.push(format!("{} queued", count(queued)));
    }
    parts.join(", ")
}

/// `files` is where the bodies are, if they have been brought down from a stack.
pub fn summary(backend: &Backend, job: &Job, files: Option<&str>) -> String {
    let (id, flags, counts) = (&job.id, &backend.flags, &job.counts);
    let name = job.name.as_ref().map(|name| format!(" ({name})")).unwrap_or_default();
    let state = State::of(job);
    if state == State::Refused {
        return format!("Job {id}{name} was refused: {}", Status::error(job).unwrap_or_default());
    }
    let state = match job.phase {
        Phase::Ended { at } if state == State::Finished => {
            format!("finished in {}", time(job.run_time(at)))
        }
        Phase::Ended { .. } | Phase::Refused { .. } => format!("was {state}"),
        Phase::Registering { .. } | Phase::Running => format!("is {state}"),
    };
    let mut lines = vec![format!("Job {id}{name} {state}: {}", tally(job))];
    let mut say = |label: &str, text: String| lines.push(format!("  {label:<12} {text}"));

    for caveat in caveat::of(job) {
        say(&caveat.kind.to_string().replace('_', " "), explain(&caveat));
    }
    if let Some(since) = &job.since {
        let changes = counts.changes.iter().map(|(change, &n)| format!("{} {change}, ", count(n)));
        let command = match job.keep_runs {
            Some(1) => format!("results {id} --changed"),
            _ => format!("diff {since} {id}"),
        };
        // `diff` may go by key, and find far fewer.
        let unit = if job.compare == Compare::Fields && !counts.changes.is_empty() {
            "by page: "
        } else {
            ""
        };
        say(
            "changes",
            format!("{unit}{}see honeybee {command}{flags}", changes.collect::<String>()),
        );
    }
    if counts.duplicates > 0 {
        say("duplicates", format!("{} with the body of an earlier URL", count(counts.duplicates)));
    }
    if job.stopped_by_default() {
        say("stopped by", "the stack's default limit, since the job set none".to_owned());
    }
    if let Some(error) = Status::error(job) {
        say("because", error.to_owned());
    }
    if let Some(location) =
        files.or(job.location.as_deref()).filter(|_| counts.succeeded() > counts.not_kept)
    {
        say("bodies", location.to_owned());
        if let Some(advice) = advice_on_output(job, location) {
            say("note", format!("-o names a folder for the bodies. {advice}{flags}"));
        }
    }
    if counts.recorded() > 0 {
        say("records", format!("honeybee results {id}{flags}"));
    }
    if let Some(folder) = job.results_folder() {
        say("results", folder.to_owned());
    }
    if counts.failures() > 0 {
        say("failures", format!("honeybee results {id} --failed{flags}"));
    }
    if let Some(schedule) = &job.schedule {
        say("schedule", schedule.to_string());
    }
    if let Some(call) = &job.call {
        say("webhook", webhook_state(backend, job, call));
    } else if job.news.is_some() {
        let why = match job.since {
            None => "this is the first run",
            Some(_) if job.has_gaps() => "nothing changed in what could be compared",
            Some(_) => "nothing changed",
        };
        say("webhook", format!("not called, since {why}"));
    }
    let output = output_flag(files);
    let now = backend.hive.now();
    if job.pause.is_some() {
        say("to go on", format!("honeybee resume {id}{output}{flags}"));
    } else if job.has_ended() && job.has_skipped_urls() {
        let limit = limit_flag(job.limit_reached(now));
        say("to go on", format!("honeybee resume {id}{limit}{output}{flags}"));
    }
    if job.has_ended() && counts.transient() > 0 {
        let untried = job.limit_reached(now).filter(|_| !counts.untried.is_empty());
        let limit = limit_flag(job.cost_reached().or(untried));
        say("to retry", format!("honeybee retry {id}{limit}{output}{flags}"));
    }
    lines.join("\n")
}

/// The flag that raises a limit, for the user to fill in.
fn limit_flag(limit: Option<Reason>) -> &'static str {
    match limit {
        Some(Reason::MaxPages) => " --max-pages N",
        Some(Reason::MaxTime) => " --max-time TIME",
        Some(Reason::MaxCost) => " --max-cost USD",
        _ => "",
    }
}

/// A caveat's message, with its URL and with its cure as the command spells it.
pub fn explain(caveat: &Caveat) -> String {
    let Caveat { kind, reason, message, url, option, value, .. } = caveat;
    let mut parts = vec![message.clone()];
    match (kind, reason, url) {
        (Kind::Redirected, _, Some(url)) => parts.push(format!("That page is {url}")),
        (_, _, Some(url)) => parts.push(format!("For example: {url}")),
        (Kind::Failed | Kind::Skipped | Kind::Lost, Some(reason), _) => {
            parts.push(format!("Reason: {reason}."));
        }
        _ => {}
    }
    if let Some(option) = option {
        let mark = if *option == "render" { '=' } else { ' ' };
        let value = value.map(|value| format!("{mark}{value}")).unwrap_or_default();
        parts.push(format!("See --{}{value}.", option.replace('_', "-")));
        if *reason == Some(Reason::Certificate.to_string()) {
            parts.push("--insecure takes any certificate, at a risk.".to_owned());
        }
    } else if *kind == Kind::Unmatched {
        parts.push("`honeybee try` shows one page.".to_owned());
    } else if *reason == Some(Reason::PrivateAddress.to_string()) {
        parts.push("HONEYBEE_ALLOW_PRIVATE=1 allows that.".to_owned());
    }
    parts.join(" ")
}

/// How to get what the user was after, if the folder of `-o` is named like a table or an archive.
fn advice_on_output(job: &Job, folder: &str) -> Option<String> {
    let (id, name) = (&job.id, Path::new(folder).file_name()?.to_str()?.to_ascii_lowercase());
    let table = |format| {
        format!(
            "For a table, with --items if it is to have the scraped fields: honeybee results {id} \
             -o {id}.{format}"
        )
    };
    match name.trim_end_matches(".gz").rsplit_once('.')?.1 {
        "csv" | "tsv" | "xls" | "xlsx" => Some(table("csv")),
        "json" | "jsonl" | "ndjson" => Some(table("jsonl")),
        "parquet" => Some(table("parquet")),
        format @ ("warc" | "wacz") => {
            Some(format!("For an archive: honeybee export {id} --format {format} -o {id}.{format}"))
        }
        _ => None,
    }
}

/// What a later command needs in order to bring a stack's files down to the same folder.
pub fn output_flag(folder: Option<&str>) -> String {
    folder.map(|folder| format!(" -o {}", shell_word(folder))).unwrap_or_default()
}

pub fn cost(backend: &Backend, job: &Job) -> String {
    let had_it_run = if backend.is_local() { ", had it run on a stack" } else { "" };
    format!(
        "  {:<12} about ${:.4}{had_it_run} (an estimate, storage apart)",
        "cost",
        job.usage.usd()
    )
}

pub fn time(time: Duration) -> String {
    match time.as_secs() {
        0..60 => format!("{:.1}s", time.as_secs_f64()),
        seconds @ 60..3600 => format!("{}m {}s", seconds / 60, seconds % 60),
        seconds => format!("{}h {}m", seconds / 3600, seconds / 60 % 60),
    }
}

fn webhook_state(backend: &Backend, job: &Job, call: &Call) -> String {
    let again = format!("To try now: honeybee resume {}{}", job.id, backend.flags);
    let retrier = if backend.is_local() { "`serve` and `work` try" } else { "The stack tries" };
    match &call.fate {
        Fate::Delivered => "delivered".to_owned(),
        Fate::Pending { error: None, .. } => format!("not called yet. {again}"),
        Fate::Pending { error: Some(error), .. } => {
            format!("not delivered yet: {error}. {retrier} again. {again}")
        }
        Fate::Failed { error } => format!("not delivered: {error}. {again}"),
    }
}
