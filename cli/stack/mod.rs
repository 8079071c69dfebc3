//! The command's side of a deployed stack. A caller may read its table and bucket, but changes
//! them only through its API, where register checks each change.

mod client;
pub mod doctor;
mod relay;
mod writer;

use std::sync::Arc;

use honeybee_aws::ConnectError;
use honeybee_core::Hive;

use self::client::Client;
use crate::writer::{Direct, Writer};

pub async fn connect(
    stack: &str,
    profile: Option<&str>,
    region: Option<&str>,
) -> Result<(Hive, Arc<dyn Writer>), ConnectError> {
    let connection = honeybee_aws::connect(stack, profile, region).await?;
    let writer: Arc<dyn Writer> = match Client::of(&connection) {
        Some(client) => Arc::new(client),
        None => Arc::new(Direct(connection.hive.clone())),
    };
    Ok((connection.hive, writer))
}
