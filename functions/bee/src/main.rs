//! The Bee as a Lambda function.

use honeybee_aws::lambda;
use honeybee_bee::Bee;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> Result<(), lambda::Error> {
    honeybee_documents::convert_if_asked();
    honeybee_net::render::unpack_packaged()?;
    run()
}

#[tokio::main]
async fn run() -> Result<(), lambda::Error> {
    let hive = lambda::start().await?;
    let (bee, _) = Bee::new(&hive.settings);
    lambda::run(&hive, &bee).await
}
