//! The way to a stack and to S3, which a build without the `aws` feature refuses.

#[cfg(feature = "aws")]
pub use honeybee_aws::{connect, users_buckets};

#[cfg(not(feature = "aws"))]
pub use self::absent::{connect, users_buckets};

#[cfg(not(feature = "aws"))]
mod absent {
    use std::sync::Arc;

    use honeybee_core::ports::Outside;
    use honeybee_core::{Error, Hive, Result};

    pub async fn connect(stack: &str, _: Option<&str>, _: Option<&str>) -> Result<Hive> {
        Err(refusal(format!("reach the stack {stack}")))
    }

    pub async fn users_buckets(_: Option<&str>, _: Option<&str>) -> Result<Arc<dyn Outside>> {
        Err(refusal("reach S3".to_owned()))
    }

    fn refusal(action: String) -> Error {
        let cure = "Build it again without --no-default-features";
        Error::blocked(action, "this honeybee was built without AWS", cure)
    }
}
