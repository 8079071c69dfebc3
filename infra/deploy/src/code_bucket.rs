//! The private bucket from which CloudFormation reads a stack's template and its functions' code.

use std::time::Duration;

use aws_sdk_s3::config::RequestChecksumCalculation;
use aws_sdk_s3::config::timeout::TimeoutConfig;
use aws_sdk_s3::presigning::PresigningConfig;
use aws_sdk_s3::types::{CreateBucketConfiguration, PublicAccessBlockConfiguration};
use bytes::Bytes;
use sha2::{Digest, Sha256};

use crate::bucket;
use crate::error::{During, Result};
use crate::target::Target;

/// For one try at one function's code, on a slow line.
const UPLOAD_TIMEOUT: Duration = Duration::from_mins(30);

/// Each stack has its own, so that removing one stack cannot take another's code.
pub struct CodeBucket<'a> {
    target: &'a Target,
    name: String,
}

/// A file that is named after its content, so the same code is no change to a stack.
pub struct Artifact {
    pub key: String,
    bytes: Bytes,
}

impl Artifact {
    pub fn new(name: &str, bytes: Bytes) -> Self {
        Self { key: format!("{}-{name}", hex::encode(&Sha256::digest(&bytes)[..16])), bytes }
    }
}

impl<'a> CodeBucket<'a> {
    pub fn of(target: &'a Target) -> Self {
        // A stack's name may be too long for a bucket's, and may have capitals.
        let digest = Sha256::digest(format!("{}/{}", target.region, target.name));
        let name = format!("honeybee-code-{}-{}", target.account, hex::encode(&digest[..8]));
        Self { target, name }
    }

    pub async fn exists(&self) -> Result<bool> {
        bucket::exists(self.target, &self.name).await
    }

    pub async fn remove(&self) -> Result<()> {
        bucket::remove(self.target, &self.name, &|_| ()).await
    }

    pub(crate) async fn create(&self) -> Result<()> {
        let Target { s3, region, account, .. } = self.target;
        let action = format!("create the bucket {}, for the stack's code", self.name);
        // S3 refuses to be told its first region.
        let location = (region != "us-east-1").then(|| {
            CreateBucketConfiguration::builder().location_constraint(region.as_str().into()).build()
        });
        let create = s3.create_bucket().bucket(&self.name);
        create.set_create_bucket_configuration(location).send().await.during(&action)?;
        let private = PublicAccessBlockConfiguration::builder()
            .block_public_acls(true)
            .block_public_policy(true)
            .ignore_public_acls(true)
            .restrict_public_buckets(true);
        let block = s3.put_public_access_block().bucket(&self.name).expected_bucket_owner(account);
        block.public_access_block_configuration(private.build()).send().await.during(&action)?;
        Ok(())
    }

    pub(crate) fn uri(&self, artifact: &Artifact) -> String {
        format!("s3://{}/{}", self.name, artifact.key)
    }

    /// The address for CloudFormation. Presigning is how the SDK tells a region's own host.
    pub(crate) async fn url(&self, artifact: &Artifact) -> Result<String> {
        let lifetime = PresigningConfig::expires_in(Duration::from_mins(1));
        let request = self.target.s3.get_object().bucket(&self.name).key(&artifact.key);
        let presigned = request.presigned(lifetime.expect("it is under a week")).await;
        let presigned = presigned.during("address the template")?;
        Ok(presigned.uri().split('?').next().unwrap_or_default().to_owned())
    }

    /// Does nothing if the artifact is there already.
    pub(crate) async fn upload(&self, artifact: &Artifact) -> Result<()> {
        let Target { s3, account, .. } = self.target;
        let head = s3.head_object().bucket(&self.name).expected_bucket_owner(account);
        if head.key(&artifact.key).send().await.is_ok() {
            return Ok(());
        }
        // The signature covers the body's SHA-256 already.
        let patient = aws_sdk_s3::Config::builder()
            .request_checksum_calculation(RequestChecksumCalculation::WhenRequired)
            .timeout_config(
                TimeoutConfig::builder().operation_attempt_timeout(UPLOAD_TIMEOUT).build(),
            );
        let put = s3.put_object().bucket(&self.name).expected_bucket_owner(account);
        let put = put.key(&artifact.key).body(artifact.bytes.clone().into());
        let uploaded = put.customize().config_override(patient).send().await;
        uploaded.during(&format!("upload {}", self.uri(artifact)))?;
        Ok(())
    }

    /// The code in use must stay, since CloudFormation reads it again to undo a failed upgrade.
    pub(crate) async fn keep_only(&self, keys: &[&str]) -> Result<()> {
        let Target { s3, account, .. } = self.target;
        let listing = s3.list_objects_v2().bucket(&self.name).expected_bucket_owner(account);
        let page = listing.send().await.during("list the stack's older code")?;
        let found = page.contents().iter().filter_map(|object| object.key());
        let older: Vec<_> =
            found.filter(|key| !keys.contains(key)).map(|key| (Some(key), None)).collect();
        if older.is_empty() {
            return Ok(());
        }
        bucket::delete_objects(self.target, &self.name, &older).await
    }
}
