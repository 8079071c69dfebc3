//! Finds a deployed stack by its name.

use std::collections::HashMap;
use std::sync::Arc;

use aws_config::default_provider::region::DefaultRegionChain;
use aws_config::profile::ProfileFileCredentialsProvider;
use aws_config::provider_config::ProviderConfig;
use aws_config::{Region, SdkConfig};
use aws_credential_types::provider::ProvideCredentials;
use aws_credential_types::provider::error::CredentialsError;
use aws_sdk_cloudformation::Client;
use aws_sdk_cloudformation::types::Stack;
use honeybee_core::Hive;
use honeybee_core::ports::Outside;

use crate::api::Api;
use crate::calls::CallLimits;
use crate::fault::{Fault, Kind, explain};
use crate::signed::Signed;
use crate::store::Buckets;
use crate::{deployment, sdk};

/// Why a stack could not be reached. Each message ends with its cure.
#[derive(Debug, thiserror::Error)]
pub enum ConnectError {
    #[error(
        "found no AWS credentials. Run `aws configure` or `aws configure sso`, or choose a profile \
         with --profile or AWS_PROFILE"
    )]
    NoCredentials,
    #[error(
        "found no credentials for the AWS profile {profile}. Check its name with \
         `aws configure list-profiles`, or set it up with `aws configure --profile {profile}`"
    )]
    EmptyProfile { profile: String },
    #[error("your AWS SSO session has expired or was never started. Run `{login}`")]
    SsoSession { login: String },
    #[error("your AWS session has expired or was never started: {cause}. Run `{login}`")]
    LoginSession { login: String, cause: String },
    #[error(
        "could not use your AWS credentials: {cause}. Renew them with `aws sso login` or \
         `aws configure`, or choose others with --profile"
    )]
    BadCredentials { cause: String },
    #[error("no AWS region is set. Give the stack's with --region or AWS_REGION")]
    NoRegion,
    #[error(
        "could not reach CloudFormation in {region}: {cause}. Check the spelling of the region, \
         and your network"
    )]
    Unreachable { region: Region, cause: String },
    #[error(
        "you may not look up the stack {stack}: {cause}. Attach the policy that the stack outputs \
         as CallerPolicy to your user or role"
    )]
    Denied { stack: String, cause: String },
    #[error(
        "there is no stack {stack} in {region}. If it is in another region or account, give \
         --region or --profile; otherwise deploy it with `honeybee deploy`"
    )]
    UnknownStack { stack: String, region: Region },
    #[error(
        "the stack {stack} ({status}) is not a ready Honeybee stack: its output {cause}. Check the \
         name, or let its deploy finish"
    )]
    NotHoneybee { stack: String, status: String, cause: String },
}

/// A stack that has been found.
pub struct Connection {
    pub name: String,
    /// As CloudFormation gives it, such as `UPDATE_COMPLETE`.
    pub status: String,
    pub hive: Hive,
    /// Where a caller's changes must go. `None` where callers make them by themselves: on a stack
    /// of the first release, and on one that has no functions.
    pub api: Option<Arc<Api>>,
    pub(crate) config: SdkConfig,
    pub(crate) outputs: HashMap<String, String>,
}

/// `profile` and `region` default as they do for the AWS CLI.
pub async fn connect(
    stack: &str,
    profile: Option<&str>,
    region: Option<&str>,
) -> Result<Connection, ConnectError> {
    let config = configure(profile, region).await?;
    let found = describe(&config, stack).await?;
    let outputs: HashMap<_, _> = (found.outputs().iter())
        .filter_map(|output| output.output_key().zip(output.output_value()))
        .collect();
    let status = found.stack_status().map_or("no status", |status| status.as_str()).to_owned();
    let unready = |cause| ConnectError::NotHoneybee {
        stack: stack.to_owned(),
        status: status.clone(),
        cause,
    };
    let hive = deployment::hive(&outputs, &config, CallLimits::NONE)
        .map_err(|cause| unready(cause.to_string()))?;
    // This policy came with the release that took callers' writes away.
    let url = outputs.get("ApiUrl").filter(|_| outputs.contains_key("BeeAdminPolicy"));
    let signed = url.map(|url| Signed::new(&config, "execute-api", url)).transpose();
    let signed = signed.map_err(|fault| unready(format!("ApiUrl is no use: {}", fault.cause)))?;
    Ok(Connection {
        name: found.stack_name().unwrap_or(stack).to_owned(),
        status,
        hive,
        api: signed.map(|signed| Arc::new(Api(signed))),
        config,
        outputs: outputs.into_iter().map(|(key, value)| (key.into(), value.into())).collect(),
    })
}

/// The buckets that a command reaches with its user's own credentials, rather than as a stack.
pub async fn users_buckets(
    profile: Option<&str>,
    region: Option<&str>,
) -> honeybee_core::Result<Arc<dyn Outside>> {
    let unusable = |cause| honeybee_core::Error::blocked("reach S3", cause, "Then try again");
    Ok(Arc::new(Buckets::of_user(&configure(profile, region).await.map_err(unusable)?)))
}

/// The SDK's settings, with credentials that have been seen to load.
pub async fn configure(
    profile: Option<&str>,
    region: Option<&str>,
) -> Result<SdkConfig, ConnectError> {
    let mut region = region.map(|name| Region::new(name.to_owned()));
    let mut loader = sdk::loader();
    if let Some(profile) = profile {
        // A profile that assumes a role calls STS, and so needs the region before the loader has it.
        if region.is_none() {
            region = DefaultRegionChain::builder().profile_name(profile).build().region().await;
        }
        // As with the AWS CLI, a profile that is asked for outranks keys in the environment.
        let credentials = ProfileFileCredentialsProvider::builder()
            .configure(&ProviderConfig::without_region().with_region(region.clone()))
            .profile_name(profile);
        loader = loader.profile_name(profile).credentials_provider(credentials.build());
    }
    if let Some(region) = region {
        loader = loader.region(region);
    }
    let config = loader.load().await;
    check_credentials(&config, profile).await?;
    Ok(config)
}

/// Asked for apart from any call, in whose error the reason would lie buried.
async fn check_credentials(config: &SdkConfig, profile: Option<&str>) -> Result<(), ConnectError> {
    let provider = config.credentials_provider().ok_or(ConnectError::NoCredentials)?;
    let Err(error) = provider.provide_credentials().await else { return Ok(()) };
    let profile = profile.map(str::to_owned).or_else(|| std::env::var("AWS_PROFILE").ok());
    let option = profile.as_ref().map(|name| format!(" --profile {name}")).unwrap_or_default();
    let cause = explain(&error);
    Err(match (error, profile) {
        (CredentialsError::CredentialsNotLoaded(_), None) => ConnectError::NoCredentials,
        (CredentialsError::CredentialsNotLoaded(_), Some(profile)) => {
            ConnectError::EmptyProfile { profile }
        }
        _ if mentions(&cause, "sso") => {
            ConnectError::SsoSession { login: format!("aws sso login{option}") }
        }
        _ if mentions(&cause, "login") => {
            ConnectError::LoginSession { login: format!("aws login{option}"), cause }
        }
        // Without one, a profile cannot assume its role.
        _ if config.region().is_none() => ConnectError::NoRegion,
        _ => ConnectError::BadCredentials { cause },
    })
}

/// The SDK keeps the types of its SSO and login errors private.
fn mentions(cause: &str, topic: &str) -> bool {
    cause.split(|letter: char| !letter.is_alphabetic()).any(|word| word.eq_ignore_ascii_case(topic))
}

async fn describe(config: &SdkConfig, stack: &str) -> Result<Stack, ConnectError> {
    let region = config.region().cloned().ok_or(ConnectError::NoRegion)?;
    let described = Client::new(config).describe_stacks().stack_name(stack).send().await;
    let stack = stack.to_owned();
    match described.map_err(Fault::from) {
        Ok(described) => (described.stacks.and_then(|mut stacks| stacks.pop()))
            .ok_or(ConnectError::UnknownStack { stack, region }),
        Err(fault) if fault.is("ValidationError") => {
            Err(ConnectError::UnknownStack { stack, region })
        }
        Err(Fault { kind, cause, .. }) => Err(match kind {
            Kind::BadCredentials => ConnectError::BadCredentials { cause },
            Kind::Denied => ConnectError::Denied { stack, cause },
            Kind::Passing | Kind::NoResource | Kind::Invalid => {
                ConnectError::Unreachable { region, cause }
            }
        }),
    }
}
