//! The way to a stack and to S3, which a build without the `aws` feature refuses.

#[cfg(feature = "aws")]
pub use honeybee_aws::users_buckets;

#[cfg(not(feature = "aws"))]
pub use self::absent::{connect, examine, users_buckets};
#[cfg(feature = "aws")]
pub use crate::stack::{connect, doctor::examine};

#[cfg(not(feature = "aws"))]
mod absent {
    use std::sync::Arc;
    use std::time::Duration;

    use honeybee_core::ports::Outside;
    use honeybee_core::{Error, Hive, Result};

    use crate::exit::{Exit, refuse};
    use crate::writer::Writer;

    pub async fn connect(
        stack: &str,
        _: Option<&str>,
        _: Option<&str>,
    ) -> Result<(Hive, Arc<dyn Writer>)> {
        Err(refusal(format!("reach the stack {stack}")))
    }

    pub async fn examine(
        stack: &str,
        _: Option<&str>,
        _: Option<&str>,
        _: Duration,
    ) -> anyhow::Result<Exit> {
        Err(refuse(refusal(format!("reach the stack {stack}"))))
    }

    pub async fn users_buckets(_: Option<&str>, _: Option<&str>) -> Result<Arc<dyn Outside>> {
        Err(refusal("reach S3".to_owned()))
    }

    fn refusal(action: String) -> Error {
        let cure = "Build it again without --no-default-features";
        Error::blocked(action, "this honeybee was built without AWS", cure)
    }
}
