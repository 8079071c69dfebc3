//! Finds out whether a stack works: by asking AWS about its parts, and by running a job on it.

mod parts;
mod probe;
mod report;

use std::time::Duration;

use anyhow::Result;

use self::report::Report;
use super::client::Client;
use crate::exit::{Exit, refuse};

/// `patience` bounds the wait for the job, and again that for its removal.
pub async fn examine(
    stack: &str,
    profile: Option<&str>,
    region: Option<&str>,
    patience: Duration,
) -> Result<Exit> {
    let stack = honeybee_aws::connect(stack, profile, region).await.map_err(refuse)?;
    let mut report = Report::default();
    parts::status(&mut report, &stack);
    let can_read = parts::permissions(&mut report, &stack).await;
    parts::functions(&mut report, &stack).await;
    parts::dead_letters(&mut report, &stack).await;
    match Client::of(&stack) {
        Some(client) if can_read => {
            if probe::run(&mut report, &stack, &client, patience).await?.is_break() {
                return Ok(Exit::Interrupted);
            }
        }
        Some(_) => report.unchecked("test job", "you may not read the stack"),
        None => {
            let finding = "the stack is of the first release, whose callers can reach all secrets";
            report.fault("versions", finding, format!("honeybee deploy --stack {}", stack.name));
            report.unchecked("test job", "that release cannot run one");
        }
    }
    Ok(report.end())
}
