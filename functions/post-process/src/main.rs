//! Post-process as a Lambda function.

use honeybee_aws::lambda;
use honeybee_post_process::PostProcess;

#[tokio::main]
async fn main() -> Result<(), lambda::Error> {
    let hive = lambda::start().await?;
    lambda::run(&hive, &PostProcess).await
}
