//! The checks that only ask questions.

use futures::future::try_join_all;
use honeybee_aws::{Connection, DeadLetters, Mapping, Unanswered};
use honeybee_core::message::Event;

use super::report::Report;
use crate::print::counted;

/// How many invocations at once the API should have beside the queues'.
const API_SHARE: u64 = 2;
const RESTORE: &str = "CloudFormation does not notice a part that was removed by hand. Make it \
    again as template.yaml has it, or deploy a new stack";

pub fn status(report: &mut Report, Connection { name, status, .. }: &Connection) {
    let finding = format!("{name} is {status}");
    if status.ends_with("_FAILED") {
        let events = format!("aws cloudformation describe-stack-events --stack-name {name}");
        report.fault("stack", finding, format!("Mend the first failure in `{events}`"));
    } else {
        report.ok("stack", finding);
    }
}

/// Returns whether the user may read the table and list the bucket.
pub async fn permissions(report: &mut Report, stack: &Connection) -> bool {
    let hive = &stack.hive;
    let read = futures::try_join!(hive.jobs(None, 1), hive.store.list("work/", None));
    match &read {
        Ok(_) => report.ok("permissions", "you may read the table and list the bucket"),
        Err(honeybee_core::Error::Blocked { action, cause, cure }) => {
            report.fault("permissions", format!("could not {action}: {cause}"), cure);
        }
        Err(error) => report.fault("permissions", error, "Check your network, and try again"),
    }
    read.is_ok()
}

/// Whether each function is handed its queue's messages, and has room to run.
pub async fn functions(report: &mut Report, stack: &Connection) {
    let mappings = match try_join_all(Event::ALL.map(|event| stack.mapping(event))).await {
        Ok(mappings) => mappings,
        Err(why) => {
            unanswered(report, "queue mappings", why, "lambda:ListEventSourceMappings");
            return report.unchecked("concurrency", "the queue mappings say what the stack needs");
        }
    };
    let mut are_enabled = true;
    for (event, mapping) in Event::ALL.into_iter().zip(&mappings) {
        let function = stack.function(event);
        let (finding, cure) = match mapping {
            None => (format!("{function} has none, so it gets no messages"), RESTORE.to_owned()),
            Some(Mapping { uuid, state, .. }) if state.starts_with("Disabl") => (
                format!("that of {function} is disabled, so it gets no messages"),
                format!("aws lambda update-event-source-mapping --uuid {uuid} --enabled"),
            ),
            Some(_) => continue,
        };
        report.fault("queue mappings", finding, cure);
        are_enabled = false;
    }
    if are_enabled {
        report.ok("queue mappings", "all three are enabled");
    }
    let caps = mappings.iter().map(|mapping| mapping.as_ref().and_then(|mapping| mapping.cap));
    let Some(caps) = caps.collect::<Option<Vec<_>>>() else {
        return report.unchecked("concurrency", "not every queue mapping has a maximum");
    };
    if let Err(why) = concurrency(report, stack, caps).await {
        let needs = "lambda:GetAccountSettings and lambda:GetFunctionConcurrency";
        unanswered(report, "concurrency", why, needs);
    }
}

async fn concurrency(
    report: &mut Report,
    stack: &Connection,
    caps: Vec<u64>,
) -> Result<(), Unanswered> {
    let unreserved = stack.unreserved_concurrency().await?;
    let (mut shared, mut have_room) = (0, true);
    for (event, cap) in Event::ALL.into_iter().zip(caps) {
        let needed = cap + if event == Event::PrepareCrawl { API_SHARE } else { 0 };
        let function = stack.function(event);
        match stack.reserved_concurrency(event).await? {
            None => shared += needed,
            Some(reserved) if reserved >= needed => {}
            Some(reserved) => {
                let finding =
                    format!("{function} is held to {reserved} at once, and needs {needed}");
                let cure = "aws lambda delete-function-concurrency --function-name";
                report.fault("concurrency", finding, format!("{cure} {function}"));
                have_room = false;
            }
        }
    }
    let finding = format!("the stack needs up to {shared}, and the account allows {unreserved}");
    if shared > unreserved {
        let cure = "Have AWS raise Lambda's quota of concurrent executions, or deploy with a lower \
                    Concurrency and PostProcessConcurrency";
        report.fault("concurrency", finding, cure);
    } else if have_room {
        report.ok("concurrency", finding);
    }
    Ok(())
}

pub async fn dead_letters(report: &mut Report, stack: &Connection) {
    let queues = match try_join_all(Event::ALL.map(|event| stack.dead_letters(event))).await {
        Ok(queues) => queues,
        Err(why) => return unanswered(report, "dead letters", why, "sqs:GetQueueAttributes"),
    };
    if queues.iter().all(|queue| queue.count == 0) {
        return report.ok("dead letters", "there are none");
    }
    let queues = Event::ALL.into_iter().zip(queues);
    for (event, DeadLetters { queue_url, count }) in queues.filter(|(_, queue)| queue.count > 0) {
        let function = stack.function(event);
        let finding =
            format!("{function} has {}, so a job may have stalled", counted(count, "dead letter"));
        let cure = format!(
            "Mend what `{}` names, `honeybee resume` each job that is not moving, and then `aws \
             sqs purge-queue --queue-url {queue_url}`",
            logs(&function)
        );
        report.fault("dead letters", finding, cure);
    }
}

/// The command that prints a function's logs.
pub fn logs(function: &str) -> String {
    format!("aws logs tail /aws/lambda/{function} --since 1d")
}

fn unanswered(report: &mut Report, check: &str, why: Unanswered, permission: &str) {
    match why {
        Unanswered::Missing(cause) => report.fault(check, cause, RESTORE),
        Unanswered::Denied(_) => report.unchecked(check, format!("it takes {permission}")),
        Unanswered::Failed(cause) => report.unchecked(check, cause),
    }
}
