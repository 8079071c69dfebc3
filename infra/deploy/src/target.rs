//! A stack's name in one account and region, whether or not a stack has it yet.

use honeybee_aws::ConnectError;

use crate::error::{During, Error, Result};

/// Lambda allows a function's name 64 characters, and the longest is `STACK-post-process`.
const MAX_NAME_LENGTH: usize = 64 - "-post-process".len();

pub struct Target {
    pub name: String,
    pub account: String,
    pub region: String,
    pub(crate) cloudformation: aws_sdk_cloudformation::Client,
    pub(crate) dynamodb: aws_sdk_dynamodb::Client,
    pub(crate) s3: aws_sdk_s3::Client,
}

impl Target {
    /// `profile` and `region` default as they do for the AWS CLI.
    pub async fn open(name: &str, profile: Option<&str>, region: Option<&str>) -> Result<Self> {
        check_name(name)?;
        let refused = |error: ConnectError| Error::Refused(error.to_string());
        let config = honeybee_aws::configure(profile, region).await.map_err(refused)?;
        let region = config.region().ok_or(ConnectError::NoRegion).map_err(refused)?.to_string();
        let identity = aws_sdk_sts::Client::new(&config).get_caller_identity().send().await;
        let account = identity.during(&format!("reach AWS in {region}"))?.account;
        // Another server that speaks S3 seldom has a name in DNS for each bucket.
        let s3 = aws_sdk_s3::config::Builder::from(&config)
            .force_path_style(config.endpoint_url().is_some());
        Ok(Self {
            name: name.to_owned(),
            account: account.ok_or_else(|| Error::Failed("AWS named no account".into()))?,
            region,
            cloudformation: aws_sdk_cloudformation::Client::new(&config),
            dynamodb: aws_sdk_dynamodb::Client::new(&config),
            s3: aws_sdk_s3::Client::from_conf(s3.build()),
        })
    }
}

impl std::fmt::Display for Target {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(out, "stack {} (account {}, {})", self.name, self.account, self.region)
    }
}

fn check_name(name: &str) -> Result<()> {
    let is_valid = name.starts_with(|first: char| first.is_ascii_alphabetic())
        && name.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '-')
        && name.len() <= MAX_NAME_LENGTH;
    if is_valid {
        return Ok(());
    }
    Err(Error::Refused(format!(
        "a stack cannot be named {name:?}. Start with a letter, and use at most {MAX_NAME_LENGTH} \
         letters, digits and hyphens"
    )))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_must_suit_cloudformation_and_lambda() {
        for good in ["honeybee", "Team-2", &"a".repeat(51)] {
            assert!(check_name(good).is_ok(), "{good}");
        }
        for bad in ["", "2nd", "my_stack", "my stack", "ruche-é", &"a".repeat(52)] {
            assert!(check_name(bad).is_err(), "{bad}");
        }
    }
}
