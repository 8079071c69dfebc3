//! Runs a stage as a Lambda function. The hive and its clients are built once, at cold start.

mod logs;
mod messages;
mod probe;

use aws_lambda_events::sqs::SqsEvent;
use axum::Router;
use honeybee_core::{Hive, Stage};
pub use lambda_runtime::Error;
use lambda_runtime::{LambdaEvent, Service, service_fn};
use serde_json::Value;

use crate::calls::CallLimits;
use crate::deployment::{self, Environment};
use crate::{Tick, sdk};

/// Starts the logs, and opens the hive that the environment names.
pub async fn start() -> Result<Hive, Error> {
    logs::start();
    let config = sdk::loader().load().await;
    let hive = deployment::hive(&Environment, &config, CallLimits::FUNCTION).map_err(|cause| {
        format!("{cause}. Deploy this function from template.yaml, or run it with infra/watch")
    })?;
    Ok(hive)
}

/// Runs `stage` on the messages of its queue, for as long as Lambda keeps this process.
pub async fn run(hive: &Hive, stage: &dyn Stage) -> Result<(), Error> {
    lambda_runtime::run(service_fn(|event: LambdaEvent<SqsEvent>| async move {
        Ok::<_, Error>(messages::handle(hive, stage, event.payload, &event.context).await)
    }))
    .await
}

/// Like [`run`], for a function that also answers API Gateway with `api`, and Scheduler with
/// `on_tick`.
pub async fn run_with_api(
    hive: &Hive,
    stage: &dyn Stage,
    api: Router,
    on_tick: impl AsyncFn(Tick) -> honeybee_core::Result<()>,
) -> Result<(), Error> {
    let (api, on_tick) = (&api, &on_tick);
    lambda_runtime::run(service_fn(|LambdaEvent::<Value> { payload, context }| async move {
        let reply = if payload.get("Records").is_some() {
            let event = serde_json::from_value(payload)?;
            serde_json::to_value(messages::handle(hive, stage, event, &context).await)
        } else if let Some(tick) = Tick::read(&payload)? {
            on_tick(tick).await?;
            Ok(Value::Null)
        } else {
            let request = LambdaEvent::new(serde_json::from_value(payload)?, context);
            serde_json::to_value(lambda_http::Adapter::from(api.clone()).call(request).await?)
        };
        Ok::<_, Error>(reply?)
    }))
    .await
}
