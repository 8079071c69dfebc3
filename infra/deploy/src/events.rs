//! Follows what CloudFormation does to a stack, and finds why it failed.

use std::time::Duration;

use aws_sdk_cloudformation::operation::describe_events::builders::DescribeEventsFluentBuilder;
use aws_sdk_cloudformation::types::StackEvent;
use honeybee_aws::{Fault, Kind};

use crate::Progress;
use crate::error::{During, Error, NEEDS_ADMINISTRATOR, Result};
use crate::target::Target;

pub const POLL_INTERVAL: Duration = Duration::from_secs(1);
/// How many polls in a row may get no answer.
const MAX_MISSED_POLLS: u32 = 20;

/// One creation, update or deletion of a stack.
pub struct Operation<'a> {
    target: &'a Target,
    stack_id: &'a str,
    /// The id of the newest event that is no longer news.
    seen: Option<String>,
}

pub struct Outcome {
    pub status: String,
    /// The first thing that went wrong.
    pub cause: Option<String>,
}

impl<'a> Operation<'a> {
    /// The one that the caller is about to start.
    pub async fn next(target: &'a Target, stack_id: &'a str) -> Result<Self> {
        let newest = newest_first(target, stack_id, |_| true).await.during(READING)?.pop();
        Ok(Self { target, stack_id, seen: newest.and_then(|event| event.event_id) })
    }

    /// The one that is under way, or has only just ended.
    pub async fn running(target: &'a Target, stack_id: &'a str) -> Result<Self> {
        let mut is_newest = true;
        let mut seen = None;
        let ends_the_one_before = |event: &StackEvent| {
            if !std::mem::take(&mut is_newest) && is_own(event) && !is_busy(status(event)) {
                seen.clone_from(&event.event_id);
            }
            seen.is_some()
        };
        newest_first(target, stack_id, ends_the_one_before).await.during(READING)?;
        Ok(Self { target, stack_id, seen })
    }

    pub async fn follow(mut self, progress: Progress<'_>) -> Result<Outcome> {
        let mut events = Vec::new();
        let mut missed = 0;
        let status = loop {
            tokio::time::sleep(POLL_INTERVAL).await;
            let (now, news) = match self.poll().await {
                Ok(polled) => polled,
                Err(fault) if fault.kind == Kind::Passing && missed < MAX_MISSED_POLLS => {
                    missed += 1;
                    continue;
                }
                Err(fault) => return Err(Error::of("follow CloudFormation, which goes on", fault)),
            };
            missed = 0;
            news.iter().filter_map(line).for_each(|line| progress(&line));
            events.extend(news);
            // The status alone could still be the one from before the operation.
            let last = events.iter().rfind(|event| is_own(event));
            if !is_busy(&now) && last.is_some_and(|event| status(event) == now) {
                break now;
            }
        };
        let cause = match first_cause(&events) {
            Some(cause) => {
                let query = self.target.cloudformation.describe_events().stack_name(self.stack_id);
                Some(in_detail(cause, query).await)
            }
            None => None,
        };
        Ok(Outcome { status, cause })
    }

    /// The stack's status, and its events since the last poll, oldest first.
    async fn poll(&mut self) -> std::result::Result<(String, Vec<StackEvent>), Fault> {
        let described = self.target.cloudformation.describe_stacks().stack_name(self.stack_id);
        let stack = described.send().await?.stacks.and_then(|mut stacks| stacks.pop());
        let status = stack.and_then(|stack| stack.stack_status).map(|status| status.to_string());
        let is_seen = |event: &StackEvent| event.event_id == self.seen;
        let mut news = newest_first(self.target, self.stack_id, is_seen).await?;
        news.retain(|event| !is_seen(event));
        news.reverse();
        if let Some(newest) = news.last() {
            self.seen.clone_from(&newest.event_id);
        }
        Ok((status.unwrap_or_default(), news))
    }
}

impl Outcome {
    pub fn explanation(&self) -> String {
        match &self.cause {
            Some(cause) => format!("The first cause: {cause}. {}", cure(cause)),
            None => format!("It is {}, and CloudFormation gave no cause", self.status),
        }
    }
}

const READING: &str = "read the stack's events";

/// The stack's events, back to the first that `is_last`.
pub async fn newest_first(
    target: &Target,
    stack_id: &str,
    mut is_last: impl FnMut(&StackEvent) -> bool,
) -> std::result::Result<Vec<StackEvent>, Fault> {
    let query = target.cloudformation.describe_stack_events().stack_name(stack_id);
    let mut pages = query.into_paginator().items().send();
    let mut events = Vec::new();
    while let Some(event) = pages.try_next().await? {
        let ends = is_last(&event);
        events.push(event);
        if ends {
            break;
        }
    }
    Ok(events)
}

/// A stack in review waits for a person, not for CloudFormation.
pub fn is_busy(status: &str) -> bool {
    status.ends_with("_IN_PROGRESS") && status != "REVIEW_IN_PROGRESS"
}

pub fn status(event: &StackEvent) -> &str {
    event.resource_status().map_or("", |status| status.as_str())
}

/// Whether the event is about the stack itself.
pub fn is_own(event: &StackEvent) -> bool {
    event.resource_type() == Some("AWS::CloudFormation::Stack")
}

fn line(event: &StackEvent) -> Option<String> {
    let verb = match (is_own(event), status(event)) {
        (true, "ROLLBACK_IN_PROGRESS" | "UPDATE_ROLLBACK_IN_PROGRESS") => {
            return Some("Undoing the changes.".to_owned());
        }
        (true, _) => return None,
        (_, "CREATE_COMPLETE") => "created",
        (_, "UPDATE_COMPLETE") => "updated",
        (_, "DELETE_COMPLETE") => "removed",
        (_, "DELETE_SKIPPED") => "kept",
        _ if is_failure(event) => "failed",
        _ => return None,
    };
    Some(format!("  {verb:8} {}", event.logical_resource_id()?))
}

/// When one resource fails, CloudFormation also fails those that it was working on.
fn is_failure(event: &StackEvent) -> bool {
    let reason = event.resource_status_reason().unwrap_or_default();
    status(event).ends_with("_FAILED") && !reason.trim_end_matches('.').ends_with("cancelled")
}

/// `events` are oldest first.
fn first_cause(events: &[StackEvent]) -> Option<String> {
    fn reason(event: &StackEvent) -> Option<&str> {
        let reason = event.resource_status_reason()?.trim_end_matches('.');
        Some(reason).filter(|reason| !reason.is_empty())
    }
    let of_resource = events.iter().filter(|event| !is_own(event) && is_failure(event));
    let of_resource = of_resource.filter_map(|event| {
        let (name, kind) = (event.logical_resource_id()?, event.resource_type()?);
        Some(format!("{name} ({kind}): {}", reason(event)?))
    });
    let of_stack = (events.iter())
        .filter(|event| is_own(event) && (is_failure(event) || status(event).contains("ROLLBACK")))
        .filter_map(|event| reason(event).map(str::to_owned));
    of_resource.chain(of_stack).next()
}

/// When CloudFormation's checks refuse a template, its reason only names the call that has the cause.
pub async fn in_detail(reason: String, query: DescribeEventsFluentBuilder) -> String {
    if !reason.to_lowercase().contains("validation") {
        return reason;
    }
    let events = query.send().await.ok().and_then(|found| found.operation_events);
    let events = events.unwrap_or_default();
    let newest = events.first().map(|event| event.operation_id());
    let mut own = events.iter().filter(|event| Some(event.operation_id()) == newest);
    let detail = own.find_map(|event| {
        let cause = event.validation_status_reason()?.trim_end_matches('.');
        Some(format!("{} ({}): {cause}", event.logical_resource_id()?, event.resource_type()?))
    });
    detail.unwrap_or(reason)
}

pub fn cure(cause: &str) -> &'static str {
    if cause.contains("not authorized") || cause.contains("AccessDenied") {
        NEEDS_ADMINISTRATOR
    } else if cause.contains("already exists") {
        "Remove what has that name, or give the stack another with --stack"
    } else if cause.contains("MemorySize") {
        "Lower MemoryMb or BeeMemoryMb, or have AWS raise your account's limit"
    } else {
        "Mend that, and run the command again"
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn events(rows: &[(&str, &str, &str)]) -> Vec<StackEvent> {
        let event = |&(name, status, reason): &(&str, &str, &str)| {
            let kind = if name == "hive" { "AWS::CloudFormation::Stack" } else { "AWS::X::Y" };
            StackEvent::builder()
                .logical_resource_id(name)
                .resource_type(kind)
                .resource_status(status.into())
                .resource_status_reason(reason)
                .build()
        };
        rows.iter().map(event).collect()
    }

    #[test]
    fn the_cause_is_the_first_failure_that_is_no_consequence() {
        let events = events(&[
            ("hive", "CREATE_IN_PROGRESS", "User Initiated"),
            ("Table", "CREATE_FAILED", "Resource creation cancelled"),
            ("Api", "UPDATE_FAILED", "Resource update cancelled"),
            ("BeeLogs", "CREATE_FAILED", "It already exists."),
            ("hive", "ROLLBACK_IN_PROGRESS", "The following resource(s) failed to create: [Table]"),
            ("BeeRole", "DELETE_FAILED", "Denied"),
        ]);
        assert_eq!(first_cause(&events).unwrap(), "BeeLogs (AWS::X::Y): It already exists");
        let lines: Vec<_> = events.iter().filter_map(line).collect();
        assert_eq!(lines, ["  failed   BeeLogs", "Undoing the changes.", "  failed   BeeRole"]);
    }

    #[test]
    fn the_stacks_own_reason_serves_when_no_resource_failed() {
        let mut events = events(&[
            ("hive", "UPDATE_IN_PROGRESS", "User Initiated"),
            ("Bee", "UPDATE_COMPLETE", ""),
            ("hive", "UPDATE_ROLLBACK_IN_PROGRESS", "An output is wrong"),
        ]);
        assert_eq!(first_cause(&events).unwrap(), "An output is wrong");
        events.pop();
        assert_eq!(first_cause(&events), None);
    }
}
