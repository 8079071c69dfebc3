//! The `honeybee` command. It parses flags, calls register's service, and prints the outcome. For
//! a local hive it also runs the three stages, as Lambda does on a stack.
//!
//! It may depend on every crate, and nothing depends on it.

#[cfg(feature = "aws")]
mod ask;
mod aws;
mod backend;
mod bearer;
mod commands;
mod draft;
mod exit;
mod inputs;
mod mcp;
mod object;
mod places;
mod portable;
mod print;
mod render_worker;
mod search_text;
mod serve;
mod short_jobs;
#[cfg(feature = "aws")]
mod stack;
mod summary;
mod sync_files;
mod trial;
mod waiting;
mod watch;
mod worker;
mod writer;

use std::io::IsTerminal;
use std::process::ExitCode;

use clap::Parser;
use tracing_subscriber::EnvFilter;

use crate::commands::Cli;
use crate::exit::Exit;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    // Freed memory goes back to the system after this many milliseconds. The default of a second
    // would keep several batches' worth.
    mimalloc::option_set(mimalloc::sys::mi_option_purge_delay, 100);
    honeybee_documents::convert_if_asked();
    honeybee_lists::silence_parser_panics();
    let cli = Cli::parse();
    let filter = EnvFilter::try_from_env("HONEYBEE_LOG")
        .unwrap_or_else(|_| "honeybee=error,honeybee_local=warn".into());
    let logs = tracing_subscriber::fmt().with_env_filter(filter).with_writer(std::io::stderr);
    logs.with_ansi(std::io::stderr().is_terminal()).init();

    let exit = tokio::runtime::Runtime::new().map_err(Into::into).and_then(|runtime| {
        let exit = runtime.block_on(commands::run(cli));
        // A name look-up cannot be stopped, and nothing depends on its end.
        runtime.shutdown_background();
        exit
    });
    exit.unwrap_or_else(Exit::report).into()
}
