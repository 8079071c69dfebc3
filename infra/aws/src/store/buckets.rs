//! Opens buckets: the stack's own, and those that users name with `s3://`.

use std::collections::HashMap;
use std::sync::Arc;

use async_trait::async_trait;
use aws_config::{Region, SdkConfig};
use aws_sdk_s3::Client;
use aws_sdk_s3::config::{RequestChecksumCalculation, ResponseChecksumValidation};
use honeybee_hive::ports::{Outside, Store};
use honeybee_hive::{Error, Result};
use tokio::sync::{Mutex, OnceCell};

use super::S3Store;
use crate::fault::{Fault, Kind};
use crate::sdk;

/// Any region will say where a bucket is.
const FIRST_REGION: Region = Region::from_static("us-east-1");

/// Opens `s3://BUCKET[/PREFIX]` with the credentials that this process has.
pub async fn open_s3(place: &str) -> Result<Arc<dyn Store>> {
    static AMBIENT: OnceCell<Buckets> = OnceCell::const_new();
    let load = || async { Buckets::new(&sdk::loader().load().await) };
    AMBIENT.get_or_init(load).await.open(place).await
}

pub struct Buckets {
    home: Client,
    /// For each bucket opened so far, a client for its region.
    known: Mutex<HashMap<String, Client>>,
}

impl Buckets {
    pub fn new(config: &SdkConfig) -> Self {
        let config = aws_sdk_s3::config::Builder::from(config)
            .region(config.region().cloned().unwrap_or(FIRST_REGION))
            // Another server that speaks S3 seldom has a name in DNS for each bucket.
            .force_path_style(config.endpoint_url().is_some())
            // The signature covers each body's SHA-256 already. An added checksum would have to
            // be declared when a draft begins, and be kept for every part.
            .request_checksum_calculation(RequestChecksumCalculation::WhenRequired)
            .response_checksum_validation(ResponseChecksumValidation::WhenRequired);
        Self { home: Client::from_conf(config.build()), known: Mutex::default() }
    }

    /// A bucket that is known to exist, in our own region.
    pub fn own(&self, bucket: String) -> S3Store {
        S3Store { client: self.home.clone(), bucket, prefix: String::new() }
    }

    async fn client(&self, bucket: &str) -> Result<Client> {
        let mut known = self.known.lock().await;
        if let Some(client) = known.get(bucket) {
            return Ok(client.clone());
        }
        let client = match self.region_of(bucket).await? {
            Some(region) => {
                let config = self.home.config().to_builder().region(Region::new(region));
                Client::from_conf(config.build())
            }
            None => self.home.clone(),
        };
        known.insert(bucket.to_owned(), client.clone());
        Ok(client)
    }

    /// The SDK follows no redirect to another region, but S3 names the right one even in a refusal.
    async fn region_of(&self, bucket: &str) -> Result<Option<String>> {
        let error = match self.home.head_bucket().bucket(bucket).send().await {
            Ok(head) => return Ok(head.bucket_region),
            Err(error) => error,
        };
        let region = error.raw_response().and_then(|raw| raw.headers().get("x-amz-bucket-region"));
        let region = region.map(str::to_owned);
        let action = format!("open s3://{bucket}");
        match Fault::from(error) {
            Fault { status: Some(404), .. } => {
                Err(Error::blocked(action, "there is no such bucket", "Check its name, or make it"))
            }
            _ if region.is_some() => Ok(region),
            // The objects may be open to us though the listing is not.
            Fault { kind: Kind::Denied, .. } => Ok(None),
            fault => Err(fault.during(action)),
        }
    }
}

#[async_trait]
impl Outside for Buckets {
    async fn open(&self, place: &str) -> Result<Arc<dyn Store>> {
        let (bucket, prefix) = split(place).ok_or_else(|| {
            let cure = "Give a place of the form s3://BUCKET/PREFIX";
            Error::blocked(format!("open {place}"), "it names no bucket", cure)
        })?;
        let client = self.client(bucket).await?;
        Ok(Arc::new(S3Store { client, bucket: bucket.to_owned(), prefix }))
    }
}

/// The bucket, and a prefix that is empty or ends with `/`.
fn split(place: &str) -> Option<(&str, String)> {
    let path = place.strip_prefix("s3://")?.trim_end_matches('/');
    let (bucket, prefix) = match path.split_once('/') {
        Some((bucket, prefix)) => (bucket, format!("{prefix}/")),
        None => (path, String::new()),
    };
    (!bucket.is_empty()).then_some((bucket, prefix))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_place_is_a_bucket_and_a_folder() {
        assert_eq!(split("s3://b"), Some(("b", String::new())));
        assert_eq!(split("s3://b/"), Some(("b", String::new())));
        assert_eq!(split("s3://b/x/y"), Some(("b", "x/y/".into())));
        assert_eq!(split("s3://b/x/y/"), Some(("b", "x/y/".into())));
        for no_bucket in ["s3://", "s3:///x", "/tmp/out"] {
            assert_eq!(split(no_bucket), None, "{no_bucket}");
        }
    }
}
