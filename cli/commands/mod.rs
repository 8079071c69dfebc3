//! One function for each command.

pub mod bee;
pub mod bees;
pub mod broken;
pub mod diff;
pub mod export;
pub mod links;
mod output;
mod read;
pub mod results;
pub mod schedules;
mod serve;
mod start;
mod steer;
pub mod try_url;
mod work;

use std::io::Write;

use anyhow::Result;
use clap::CommandFactory;
use honeybee_core::spec::Kind;

use crate::args::{Cli, Command, Start};
use crate::exit::Exit;
use crate::inputs;

pub async fn run(Cli { command, place }: Cli) -> Result<Exit> {
    match command {
        Command::Get(Start { request, detach }) => start::start(&place, *request, detach).await,
        Command::Crawl(Start { mut request, detach }) => {
            request.kind = Kind::Crawl;
            start::start(&place, *request, detach).await
        }
        Command::Run { file, detach } => {
            let (request, file_detaches) = inputs::job_file(&file)?;
            start::start(&place, request, detach || file_detaches).await
        }
        Command::Register(mut request) => {
            if request.urls.is_empty() && request.input.is_empty() {
                request.input.push("-".to_owned());
            }
            start::start(&place, *request, true).await
        }
        Command::Try(request) => try_url::try_url(&place, *request).await,
        Command::Results(args) => results::run(&place, args).await,
        Command::Links(args) => links::run(&place, args).await,
        Command::Broken(args) => broken::run(&place, args).await,
        Command::Diff(args) => diff::run(&place, args).await,
        Command::Export(args) => export::run(&place, args).await,
        Command::Cat { url, job } => read::cat(&place, &url, job.as_deref()).await,
        Command::Status { job, wait, json } => {
            read::status(&place, job.job.as_deref(), wait, json).await
        }
        Command::Jobs { json } => read::jobs(&place, json).await,
        Command::Pause(which) => steer::pause(&place, which.job.as_deref()).await,
        Command::Resume(again) => steer::again(&place, again, steer::Way::Resume).await,
        Command::Retry(again) => steer::again(&place, again, steer::Way::Retry).await,
        Command::Cancel { job } => steer::cancel(&place, &job).await,
        Command::Delete { job } => steer::delete(&place, &job).await,
        Command::Schedules(args) => schedules::run(&place, args).await,
        Command::Work { idle_exit } => work::work(&place, idle_exit).await,
        Command::Serve { listen } => serve::serve(&place, &listen).await,
        Command::Bee(args) => bee::run(&place, args).await,
        Command::Bees(args) => bees::run(&place, args).await,
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "honeybee", &mut script);
            std::io::stdout().write_all(&script)?;
            Ok(Exit::Done)
        }
    }
}
