//! The commands and their flags, and one function for each. A job's own options are [`JobRequest`].

mod bee;
mod bees;
mod broken;
mod cat;
mod check;
mod control;
#[cfg(feature = "aws")]
mod deploy;
#[cfg(feature = "aws")]
mod destroy;
mod diff;
mod doctor;
mod export;
mod help;
mod job_options;
mod links;
mod mcp;
mod output;
mod read;
mod results;
mod schedules;
mod serve;
mod start;
mod status;
mod work;

use std::io::Write;
use std::path::PathBuf;

use anyhow::Result;
use clap::{Args, CommandFactory, Parser, Subcommand};
use honeybee_core::spec::Kind;
use honeybee_register::JobRequest;

use self::help::{CHECK_FLAGS, CRAWL_FLAGS, GET_FLAGS, READ_FLAGS, ShortHelp, TRY_FLAGS};
use crate::backend::BackendArgs;
use crate::exit::Exit;
use crate::inputs;

const EXAMPLES: &str = "\
Examples:
  honeybee crawl https://example.com/docs/     Crawl a site into WARC packs
  honeybee get -i urls.txt -o downloads        Download a list to files
  honeybee results                             One record for each URL of the newest job";

/// A polite, crash-safe crawler and bulk downloader, for a laptop or your own AWS account
#[derive(Parser)]
#[command(name = "honeybee", version, after_help = EXAMPLES, max_term_width = 100)]
pub struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    backend: BackendArgs,
}

#[derive(Subcommand)]
enum Command {
    /// Download each URL to a file
    #[command(short_help(&GET_FLAGS))]
    Get(Start),
    /// Follow links from the URLs
    #[command(short_help(&CRAWL_FLAGS))]
    Crawl(Start),
    /// Print a page or a document as Markdown
    #[command(short_help(&READ_FLAGS))]
    Read(read::Args),
    /// Run the job in a TOML or JSON file
    Run {
        #[arg(value_name = "JOB.toml")]
        file: PathBuf,
        /// Queue the job, print its id, and do not wait
        #[arg(long)]
        detach: bool,
    },
    /// Fetch one page, print its record and links, and store nothing
    #[command(short_help(&TRY_FLAGS))]
    Try {
        /// Fetch it as get would, not as crawl
        #[arg(long)]
        get: bool,
        #[command(flatten)]
        request: Box<JobRequest>,
    },
    /// Find the broken links of sites, or of HTML and Markdown files; exit 1 if there are any
    #[command(short_help(&CHECK_FLAGS))]
    Check(check::Args),
    /// Print a job's records
    Results(results::Args),
    /// Print the distinct URLs that a job's pages link to
    Links(links::Args),
    /// Print a job's broken links, with the pages that hold them; exit 1 if there are any
    Broken(broken::Args),
    /// Print the URLs that were added, changed or gone between two jobs
    Diff(diff::Args),
    /// Write a job's bodies out as files, a mirror, an archive, Markdown or a data set
    Export(export::Args),
    /// Print one stored body
    Cat(cat::Args),
    /// Show a job's state, counts and cost
    Status {
        #[command(flatten)]
        job: JobArg,
        /// Wait until it ends or is paused, and exit as the job would
        #[arg(long)]
        wait: bool,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// List the jobs, newest first
    Jobs {
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Stop fetching until resume
    Pause(JobArg),
    /// Carry on after a pause, Ctrl-C or a crash, or under a higher limit
    Resume(control::ResumeArgs),
    /// Run an ended job's failed and lost URLs again
    Retry(control::ResumeArgs),
    /// End a job, and record what it had queued as skipped
    Cancel {
        /// An id or a name
        job: String,
    },
    /// Remove a job, its records and its bodies, but nothing under its -o
    Delete {
        /// An id or a name
        job: String,
    },
    /// List or stop the jobs that --every repeats
    Schedules(schedules::Args),
    /// Queue URLs to download and print the job's id; reads standard input when given none
    #[command(short_help(&GET_FLAGS))]
    Register(Box<JobRequest>),
    /// Run queued work until there is none; any number may run at once
    Work {
        /// Exit after this long without work
        #[arg(long, value_name = "SECS", default_value_t = 10.0)]
        idle_exit: f64,
    },
    /// Serve the web page and the HTTP API, and run a local hive's work
    Serve {
        /// Beyond loopback, this needs a token in HONEYBEE_API_TOKEN
        #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:8722")]
        listen: String,
    },
    /// Serve tools to an agent, by the Model Context Protocol on standard input and output
    Mcp,
    /// Be a portable Bee: fetch pages for a hive that is elsewhere
    Bee(bee::Args),
    /// Add, list or remove the hive's portable Bees
    Bees(bees::Args),
    /// Create or upgrade a stack in your AWS account; it is named honeybee unless --stack is given
    #[cfg(feature = "aws")]
    Deploy(deploy::Args),
    /// Remove a stack, and keep its data unless --data is given
    #[cfg(feature = "aws")]
    Destroy(destroy::Args),
    /// Check a stack by running a tiny job on it; exit 1 if there is a fault
    Doctor(doctor::Args),
    /// Print a shell's completion script
    Completions { shell: clap_complete::Shell },
}

#[derive(Args)]
struct Start {
    /// Queue the job, print its id, and do not wait
    #[arg(long)]
    detach: bool,
    #[command(flatten)]
    request: Box<JobRequest>,
}

#[derive(Args)]
struct JobArg {
    /// An id or a name; NAME~1 is the run before [default: the newest job]
    job: Option<String>,
}

pub async fn run(Cli { command, backend }: Cli) -> Result<Exit> {
    // The first four do that work among their own, and the others use no hive.
    if !matches!(
        command,
        Command::Delete { .. }
            | Command::Work { .. }
            | Command::Serve { .. }
            | Command::Mcp
            | Command::Read(_)
            | Command::Bee(_)
            | Command::Check(_)
            | Command::Doctor(_)
            | Command::Completions { .. }
    ) {
        control::finish_deletions(&backend).await;
    }
    match command {
        Command::Get(Start { request, detach }) => start::start(&backend, *request, detach).await,
        Command::Crawl(Start { mut request, detach }) => {
            request.kind = Kind::Crawl;
            start::start(&backend, *request, detach).await
        }
        Command::Run { file, detach } => {
            let (request, file_detaches) = inputs::job_file(&file)?;
            start::start(&backend, request, detach || file_detaches).await
        }
        Command::Register(mut request) => {
            if request.urls.is_empty() && request.input.is_empty() {
                request.input.push("-".to_owned());
            }
            start::start(&backend, *request, true).await
        }
        Command::Try { get, mut request } => {
            let is_download = get || request.is_for_files();
            request.kind = if is_download { Kind::Get } else { Kind::Crawl };
            start::try_url(&backend, *request).await
        }
        Command::Read(args) => read::run(&backend, args).await,
        Command::Mcp => mcp::run(&backend).await,
        Command::Check(args) => check::run(&backend, args).await,
        Command::Results(args) => results::run(&backend, args).await,
        Command::Links(args) => links::run(&backend, args).await,
        Command::Broken(args) => broken::run(&backend, args).await,
        Command::Diff(args) => diff::run(&backend, args).await,
        Command::Export(args) => export::run(&backend, args).await,
        Command::Cat(args) => cat::run(&backend, args).await,
        Command::Status { job, wait, json } => {
            status::status(&backend, job.job.as_deref(), wait, json).await
        }
        Command::Jobs { json } => status::jobs(&backend, json).await,
        Command::Pause(which) => control::pause(&backend, which.job.as_deref()).await,
        Command::Resume(again) => control::again(&backend, again, control::Way::Resume).await,
        Command::Retry(again) => control::again(&backend, again, control::Way::Retry).await,
        Command::Cancel { job } => control::cancel(&backend, &job).await,
        Command::Delete { job } => control::delete(&backend, &job).await,
        Command::Schedules(args) => schedules::run(&backend, args).await,
        Command::Work { idle_exit } => work::work(&backend, idle_exit).await,
        Command::Serve { listen } => serve::serve(&backend, &listen).await,
        Command::Bee(args) => bee::run(&backend, args).await,
        Command::Bees(args) => bees::run(&backend, args).await,
        #[cfg(feature = "aws")]
        Command::Deploy(args) => deploy::run(backend, args).await,
        #[cfg(feature = "aws")]
        Command::Destroy(args) => destroy::run(&backend, args).await,
        Command::Doctor(args) => doctor::run(&backend, args).await,
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "honeybee", &mut script);
            std::io::stdout().write_all(&script)?;
            Ok(Exit::Done)
        }
    }
}
