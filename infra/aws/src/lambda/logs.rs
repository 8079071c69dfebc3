//! What a function tells CloudWatch: JSON logs, and metrics embedded in them, which cost no call.

use honeybee_hive::Hive;
use honeybee_hive::counts::Counts;
use honeybee_hive::record::Outcome;
use honeybee_hive::time::Timestamp;
use lambda_runtime::tracing::subscriber::filter::{LevelFilter, Targets};
use lambda_runtime::tracing::subscriber::fmt;
use lambda_runtime::tracing::subscriber::prelude::*;
use serde_json::{Value, json};

/// `HONEYBEE_LOG` sets the level of our own logs only: at `debug`, the libraries would write out
/// requests, with users' secrets in them.
pub fn start() {
    let level = std::env::var("HONEYBEE_LOG").ok().and_then(|level| level.parse().ok());
    let targets = Targets::new()
        .with_default(LevelFilter::WARN)
        .with_target("lambda_runtime", LevelFilter::INFO)
        .with_target("honeybee", level.unwrap_or(LevelFilter::INFO));
    let lines = fmt::layer().json().flatten_event(true).with_current_span(false);
    lambda_runtime::tracing::subscriber::registry().with(lines).with(targets).init();
}

/// Adds a step's tallies to the stack's metrics.
pub fn count(hive: &Hive, counts: &Counts) {
    if counts.recorded() > 0
        && let Ok(stack) = std::env::var("HONEYBEE_STACK")
    {
        println!("{}", metrics(&stack, hive.now(), counts));
    }
}

/// A line in the embedded metric format. Each value of a dimension is billed as a metric of its
/// own, so the job is not one.
fn metrics(stack: &str, now: Timestamp, counts: &Counts) -> Value {
    let metrics = [
        ("Fetched", "Count", counts.fetched),
        ("Failed", "Count", counts.of(Outcome::Failed) + counts.of(Outcome::Lost)),
        ("Skipped", "Count", counts.of(Outcome::Skipped)),
        ("Bytes", "Bytes", counts.bytes),
    ];
    let mut line = json!({
        "_aws": {
            "Timestamp": now.since(Timestamp::EPOCH).as_millis() as u64,
            "CloudWatchMetrics": [{
                "Namespace": "Honeybee",
                "Dimensions": [["Stack"]],
                "Metrics": metrics.map(|(name, unit, _)| json!({ "Name": name, "Unit": unit })),
            }],
        },
        "Stack": stack,
    });
    for (name, _, value) in metrics {
        line[name] = value.into();
    }
    line
}
