//! The commands and their flags. A job's own options are [`JobRequest`].

use std::path::PathBuf;

use clap::{Args, Parser, Subcommand};
use honeybee_register::JobRequest;

use crate::commands::{bee, bees, broken, diff, export, links, results, schedules};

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
    pub command: Command,
    #[command(flatten)]
    pub place: PlaceArgs,
}

#[derive(Args)]
#[command(next_help_heading = "Where it runs", next_display_order = 1000)]
pub struct PlaceArgs {
    /// The folder of a local hive [default: .honeybee]
    #[arg(long, global = true, value_name = "DIR", conflicts_with = "stack")]
    pub hive: Option<PathBuf>,
    /// A deployed stack, in place of a local hive
    #[arg(long, global = true, value_name = "NAME")]
    pub stack: Option<String>,
    /// The AWS profile for --stack [default: as the AWS CLI]
    #[arg(long, global = true, value_name = "NAME", hide_short_help = true)]
    pub profile: Option<String>,
    /// The AWS region for --stack [default: as the AWS CLI]
    #[arg(long, global = true, value_name = "NAME", hide_short_help = true)]
    pub region: Option<String>,
}

#[derive(Subcommand)]
pub enum Command {
    /// Download each URL to a file
    Get(Start),
    /// Follow links from the URLs
    Crawl(Start),
    /// Run a job file, whose keys are the long flags with _, plus kind and urls
    Run {
        #[arg(value_name = "JOB.toml")]
        file: PathBuf,
        /// Queue the job, print its id, and do not wait
        #[arg(long)]
        detach: bool,
    },
    /// Fetch one page, print its record and links, and store nothing
    Try(Box<JobRequest>),
    /// Print a job's records
    Results(results::Args),
    /// Print the distinct URLs that a job's pages link to
    Links(links::Args),
    /// Print a job's broken links, with the pages that hold them; exit 1 if there are any
    Broken(broken::Args),
    /// Print the URLs that were added, changed or gone between two jobs
    Diff(diff::Args),
    /// Write a job's bodies out as files, an archive or Markdown
    Export(export::Args),
    /// Print one stored body
    Cat {
        url: String,
        /// An id or a name [default: the newest job]
        #[arg(long)]
        job: Option<String>,
    },
    /// Show a job's state, counts and cost
    Status {
        #[command(flatten)]
        job: Which,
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
    Pause(Which),
    /// Carry on after a pause, Ctrl-C or a crash
    Resume(Again),
    /// Run an ended job's failed and lost URLs again
    Retry(Again),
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
    /// Be a portable Bee: fetch pages for a hive that is elsewhere
    Bee(bee::Args),
    /// Add, list or remove the hive's portable Bees
    Bees(bees::Args),
    /// Print a shell's completion script
    Completions { shell: clap_complete::Shell },
}

#[derive(Args)]
#[command(after_help = "--help lists every option.", after_long_help = "")]
pub struct Start {
    /// Queue the job, print its id, and do not wait
    #[arg(long)]
    pub detach: bool,
    #[command(flatten)]
    pub request: Box<JobRequest>,
}

#[derive(Args)]
pub struct Which {
    /// An id or a name; NAME~1 is the run before [default: the newest job]
    pub job: Option<String>,
}

#[derive(Args)]
pub struct Again {
    #[command(flatten)]
    pub which: Which,
    /// Do not wait
    #[arg(long)]
    pub detach: bool,
    /// With --stack: bring the job's files down to this folder
    #[arg(short, long, value_name = "DIR", conflicts_with = "detach")]
    pub output: Option<String>,
}
