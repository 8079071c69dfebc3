//! What a function tells CloudWatch: JSON logs, and metrics embedded in them, which cost no call.

use honeybee_core::counts::Counts;
use honeybee_core::time::{Clock, SystemClock};
use honeybee_core::{Outcome, Timestamp};
use lambda_runtime::tracing::subscriber::filter::{LevelFilter, Targets};
use lambda_runtime::tracing::subscriber::prelude::*;
use lambda_runtime::tracing::subscriber::{fmt, registry};
use serde_json::{Value, json};

/// `HONEYBEE_LOG` sets the level of our own logs only: at `debug`, the libraries would write out
/// requests, with users' secrets in them.
pub fn start() {
    let level = std::env::var("HONEYBEE_LOG").ok().and_then(|level| level.parse().ok());
    let targets = Targets::new()
        .with_default(LevelFilter::WARN)
        // For its span, which puts Lambda's request id on every line.
        .with_target("lambda_runtime", LevelFilter::INFO)
        .with_target("honeybee", level.unwrap_or(LevelFilter::INFO));
    let lines = fmt::layer().json().flatten_event(true).with_current_span(false);
    registry().with(lines).with(targets).init();
}

/// Adds a step's tallies to the stack's metrics.
pub fn count(counts: &Counts) {
    if counts.recorded() > 0 {
        emit(&[
            ("Fetched", "Count", counts.fetched),
            ("Failed", "Count", counts.of(Outcome::Failed) + counts.of(Outcome::Lost)),
            ("Skipped", "Count", counts.of(Outcome::Skipped)),
            ("Bytes", "Bytes", counts.bytes),
        ]);
    }
}

/// Lambda counts no error for a message that is handed back, so we count our own.
pub fn fault(error: &honeybee_core::Error) {
    tracing::error!(%error, "a message could not be handled");
    emit(&[("Faults", "Count", 1)]);
}

/// Writes names, units and values as one line in the embedded metric format. Each value of a
/// dimension is billed as a metric of its own, so the job is not one.
fn emit(metrics: &[(&str, &str, u64)]) {
    let Ok(stack) = std::env::var("HONEYBEE_STACK") else { return };
    let declared: Value =
        metrics.iter().map(|(name, unit, _)| json!({ "Name": name, "Unit": unit })).collect();
    let mut line = json!({
        "_aws": {
            "Timestamp": SystemClock.now().since(Timestamp::EPOCH).as_millis() as u64,
            "CloudWatchMetrics": [
                { "Namespace": "Honeybee", "Dimensions": [["Stack"]], "Metrics": declared },
            ],
        },
        "Stack": stack,
    });
    for &(name, _, value) in metrics {
        line[name] = value.into();
    }
    println!("{line}");
}
