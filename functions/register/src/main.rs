//! Register as a Lambda function, behind both API Gateway and its own queue.

use honeybee_aws::lambda;
use honeybee_register::{Register, api};

#[tokio::main]
async fn main() -> Result<(), lambda::Error> {
    let hive = lambda::start().await?;
    lambda::run_with_api(&hive, &Register, api::router(hive.clone())).await
}
