//! Turns an SQS event into steps, and their results into the reply that SQS acts on.

use aws_lambda_events::sqs::{SqsBatchResponse, SqsEvent};
use honeybee_core::step::{self, Invocation};
use honeybee_core::{Hive, Stage};
use lambda_runtime::Context;

use super::logs;
use super::probe::TellingVersion;
use crate::queue;

/// Lambda deletes every message that the reply does not name as failed.
pub async fn handle(
    hive: &Hive,
    stage: &dyn Stage,
    event: SqsEvent,
    context: &Context,
) -> SqsBatchResponse {
    // `cargo lambda watch` ends no invocation, and gives each a deadline in 1970.
    let deadline = Some(context.deadline().into()).filter(|&deadline| deadline > hive.now());
    let invocation = Invocation { deadline, ..Invocation::default() };
    let stage = &TellingVersion(stage);
    let mut reply = SqsBatchResponse::default();
    for record in event.records {
        let handled = match queue::delivery(record.body, record.receipt_handle) {
            Ok(delivery) => step::handle(hive, stage, &delivery, &invocation).await,
            Err(error) => Err(error),
        };
        match &handled {
            Ok(handled) => handled.counts.iter().for_each(logs::count),
            Err(error) => logs::fault(error),
        }
        if !handled.is_ok_and(|handled| handled.acknowledge) {
            reply.add_failure(record.message_id.unwrap_or_default());
        }
    }
    reply
}
