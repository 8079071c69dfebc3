//! `doctor`.

use std::time::Duration;

use anyhow::Result;

use crate::backend::BackendArgs;
use crate::exit::{Exit, refuse};

/// A new stack's queue mappings can take a minute to start polling.
const DEFAULT_WAIT_SECONDS: u64 = 180;

#[derive(clap::Args)]
pub struct Args {
    /// How long the test job may take
    #[arg(long, value_name = "SECS", default_value_t = DEFAULT_WAIT_SECONDS)]
    #[arg(value_parser = clap::value_parser!(u64).range(1..=3600))]
    wait: u64,
}

impl Default for Args {
    fn default() -> Self {
        Self { wait: DEFAULT_WAIT_SECONDS }
    }
}

/// Prints a line for each check of the stack, and exits 1 if any found a fault.
pub async fn run(backend: &BackendArgs, Args { wait }: Args) -> Result<Exit> {
    let BackendArgs { stack: Some(stack), profile, region, .. } = backend else {
        return Err(refuse("doctor checks a deployed stack. Name it with --stack"));
    };
    let patience = Duration::from_secs(wait);
    crate::aws::examine(stack, profile.as_deref(), region.as_deref(), patience).await
}
