//! A job in a few lines: what was fetched, what was not and why, and where it is.

use std::time::Duration;

use honeybee_core::crawl::LeftOut;
use honeybee_core::job::{Job, Phase};
use honeybee_core::outcome::{Outcome, Reason};
use honeybee_core::webhook::{Call, Fate};
use honeybee_register::{State, Status};
use indicatif::HumanBytes;

use crate::backend::Backend;
use crate::print::{count, counted, shell_word};

/// `1,168 fetched (15.3 MiB), 2 failed, 40 queued`.
pub fn tally(job: &Job) -> String {
    if let Phase::Registering { rows } = job.phase {
        return format!("{} URLs read", count(rows));
    }
    let counts = &job.counts;
    let mut parts =
        vec![format!("{} fetched ({})", count(counts.fetched), HumanBytes(counts.bytes))];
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
            format!("finished in {}", time(at.since(job.clock_started)))
        }
        Phase::Ended { .. } | Phase::Refused { .. } => format!("was {state}"),
        Phase::Registering { .. } | Phase::Running => format!("is {state}"),
    };
    let mut lines = vec![format!("Job {id}{name} {state}: {}", tally(job))];
    let mut say = |label: &str, text: String| lines.push(format!("  {label:<10} {text}"));

    for (&reason, &number) in &counts.reasons {
        say(
            &reason.outcome().to_string(),
            format!("{} {reason}: {}", count(number), meaning(reason)),
        );
    }
    for (&why, &number) in &counts.left_out {
        let links = if number == 1 { "link" } else { "links" };
        say("left out", format!("{} {links} {}", count(number), left_out(why)));
    }
    if let Some(since) = &job.since {
        let changes = counts.changes.iter().map(|(change, &n)| format!("{} {change}, ", count(n)));
        say(
            "changes",
            format!("{}see honeybee diff {since} {id}{flags}", changes.collect::<String>()),
        );
    }
    if !job.unmatched.is_empty() && counts.fetched + counts.unchanged > 0 {
        say("no match", format!("{} (honeybee try shows one page)", job.unmatched.join(", ")));
    }
    if let Some(warning) = cut_short(job) {
        say("cut short", warning);
    }
    if counts.invalid > 0 {
        say("invalid", format!("{} of the list's lines, passed over", count(counts.invalid)));
    }
    if counts.duplicates > 0 {
        say("duplicates", format!("{} with the body of an earlier URL", count(counts.duplicates)));
    }
    if job.stopped_by_default() {
        say("stopped by", "the stack's default limit; set your own with the flag above".to_owned());
    }
    if let Some(error) = Status::error(job) {
        say("because", error.to_owned());
    }
    if let Some(location) =
        files.or(job.location.as_deref()).filter(|_| counts.fetched + counts.unchanged > 0)
    {
        say("bodies", location.to_owned());
    }
    if counts.recorded() > 0 {
        say("records", format!("honeybee results {id}{flags}"));
    }
    if let Some(schedule) = &job.schedule {
        say("schedule", schedule.to_string());
    }
    if let Some(call) = &job.call {
        say("webhook", webhook_state(backend, job, call));
    }
    let output = output_flag(files);
    if job.pause.is_some() {
        say("to go on", format!("honeybee resume {id}{output}{flags}"));
    } else if job.has_ended() && counts.of(Outcome::Failed) + counts.of(Outcome::Lost) > 0 {
        say("to retry", format!("honeybee retry {id}{output}{flags}"));
    }
    lines.join("\n")
}

/// The warning that some fields, items or Markdown are missing.
pub fn cut_short(job: &Job) -> Option<String> {
    let pages = job.counts.scrape_truncated;
    (pages > 0).then(|| {
        format!(
            "{} too large to scrape whole; see scrape_truncated in the records. Smaller pages or \
             fewer fields would fit",
            counted(pages, "page")
        )
    })
}

/// What a later command needs in order to bring a stack's files down to the same folder.
pub fn output_flag(folder: Option<&str>) -> String {
    folder.map(|folder| format!(" -o {}", shell_word(folder))).unwrap_or_default()
}

pub fn cost(backend: &Backend, job: &Job) -> String {
    let had_it_run = if backend.is_local() { ", had it run on a stack" } else { "" };
    format!(
        "  {:<10} about ${:.4}{had_it_run} (an estimate, storage apart)",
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

fn meaning(reason: Reason) -> &'static str {
    match reason {
        Reason::HttpStatus => "the server answered with an error",
        Reason::Timeout => "too slow for --timeout",
        Reason::TooLarge => "over --max-size",
        Reason::Dns => "the host's name was not found",
        Reason::Connect => "the host could not be reached",
        Reason::Certificate => "the certificate is not trusted (--ca-cert adds an authority)",
        Reason::Tls => "no secure connection could be made",
        Reason::Network => "no valid response came",
        Reason::Truncated => "the body broke off",
        Reason::Decoding => "the body's compression is damaged",
        Reason::Redirect => "the redirects lead nowhere",
        Reason::Checksum => "not the body that the list describes",
        Reason::FileName => "no name was free for the file",
        Reason::Poison => "it killed every worker that fetched it",
        Reason::RobotsUnavailable => "the host's robots.txt could not be read",
        Reason::Render => "the browser could not load it",
        Reason::Excluded => "redirected to a URL that matches --exclude",
        Reason::Robots => "forbidden by robots.txt (--robots ignore takes them)",
        Reason::PrivateAddress => "not on the public internet (HONEYBEE_ALLOW_PRIVATE=1 allows it)",
        Reason::Exists => "downloaded by an earlier job",
        Reason::MaxPages => "beyond --max-pages",
        Reason::MaxTime => "beyond --max-time",
        Reason::MaxCost => "beyond --max-cost",
        Reason::Cancelled => "still queued at the cancel",
        Reason::WorkerDied => "held by a worker that died, under at-most-once",
    }
}

pub fn left_out(why: LeftOut) -> &'static str {
    match why {
        LeftOut::OutsidePath => "outside the start URL's folder (--scope host takes them)",
        LeftOut::OutsideHost => "to the site's other hosts (--scope domain takes them)",
        LeftOut::OutsideDomain => "to other sites (--scope any takes them)",
        LeftOut::Depth => "beyond --depth",
        LeftOut::Excluded => "matching --exclude",
        LeftOut::NotIncluded => "matching no --include",
        LeftOut::NotSelected => "not selected by --follow or --next",
        LeftOut::Nofollow => "on pages marked nofollow (--robots ignore takes them)",
        LeftOut::Trap => "into traps: growing addresses, or new session ids",
        LeftOut::TooManyLinks => "beyond the limit for one page",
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
