//! Register as a Lambda function, behind API Gateway, its own queue and Scheduler.

use honeybee_aws::{Tick, lambda};
use honeybee_register::{Register, api, tick};

#[tokio::main]
async fn main() -> Result<(), lambda::Error> {
    honeybee_lists::silence_parser_panics();
    let hive = lambda::start().await?;
    let tick = async |Tick { schedule, time }| tick(&hive, &schedule, time).await;
    lambda::run_with_api(&hive, &Register, api::lambda_router(hive.clone()), tick).await
}
