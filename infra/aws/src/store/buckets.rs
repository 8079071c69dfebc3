//! Opens buckets: the stack's own, and those that users name with `s3://`.

use std::collections::HashMap;
use std::sync::Arc;

use async_trait::async_trait;
use aws_config::{Region, SdkConfig};
use aws_sdk_s3::Client;
use aws_sdk_s3::config::{RequestChecksumCalculation, ResponseChecksumValidation};
use derive_more::Deref;
use honeybee_core::ports::{Outside, Store};
use honeybee_core::{Error, Result, keys};
use tokio::sync::{Mutex, OnceCell, Semaphore, SemaphorePermit};

use super::S3Store;
use super::begun::Begun;
use crate::calls::CallLimits;
use crate::fault::{Fault, Kind};

/// Any region will say where a bucket is.
const FIRST_REGION: Region = Region::from_static("us-east-1");

pub struct Buckets {
    home: Client,
    /// The name of the stack's own bucket.
    own: Option<String>,
    known: Mutex<HashMap<String, Arc<Bucket>>>,
    is_users: bool,
    calls: CallLimits,
}

impl Buckets {
    pub fn of_user(config: &SdkConfig) -> Self {
        Self { is_users: true, ..Self::new(config, CallLimits::NONE) }
    }

    pub fn new(config: &SdkConfig, calls: CallLimits) -> Self {
        let config = aws_sdk_s3::config::Builder::from(config)
            .region(config.region().cloned().unwrap_or(FIRST_REGION))
            // Another server that speaks S3 seldom has a name in DNS for each bucket.
            .force_path_style(config.endpoint_url().is_some())
            // The signature covers each body's SHA-256 already. An added checksum would have to
            // be declared when a draft begins, and be kept for every part.
            .request_checksum_calculation(RequestChecksumCalculation::WhenRequired)
            .response_checksum_validation(ResponseChecksumValidation::WhenRequired);
        let home = Client::from_conf(config.build());
        Self { home, own: None, known: Mutex::default(), is_users: false, calls }
    }

    /// The stack's bucket, which is in our own region. From now on [`Outside::open`] refuses it.
    pub fn own(&mut self, name: String) -> S3Store {
        self.own = Some(name.clone());
        let regional = OnceCell::from(self.home.clone());
        let bucket = Arc::new(Bucket { regional, ..self.bucket(name) });
        S3Store { bucket, prefix: String::new(), replaces: false, begun: None }
    }

    fn bucket(&self, name: String) -> Bucket {
        let calls = Semaphore::new(self.calls.bucket);
        Bucket { name, home: self.home.clone(), regional: OnceCell::new(), calls }
    }
}

#[async_trait]
impl Outside for Buckets {
    /// Makes no request, so a stage may open a place that its role has no business in.
    async fn open(&self, place: &str) -> Result<Arc<dyn Store>> {
        let (name, prefix) = split(place).ok_or_else(|| {
            let cure = "Give a place of the form s3://BUCKET/PREFIX";
            Error::blocked(format!("open {place}"), "it names no bucket", cure)
        })?;
        // A function's role reaches more of it than its callers may, such as other jobs' lists.
        let is_for_files = prefix.starts_with(keys::FILES) && !prefix.contains("/../");
        if self.own.as_deref() == Some(name) && !is_for_files {
            let cure = "Name a bucket of the parameter ReadBuckets or WriteBuckets";
            return Err(Error::blocked(format!("open {place}"), "it is the stack's own", cure));
        }
        let mut known = self.known.lock().await;
        if !known.contains_key(name) {
            // The idle connections to the buckets of earlier jobs close with them.
            known.retain(|_, bucket| Arc::strong_count(bucket) > 1);
        }
        let bucket = (known.entry(name.to_owned()))
            .or_insert_with_key(|name| Arc::new(self.bucket(name.clone())));
        let begun = self.is_users.then(Begun::default);
        Ok(Arc::new(S3Store { bucket: bucket.clone(), prefix, replaces: false, begun }))
    }
}

pub struct Bucket {
    pub name: String,
    home: Client,
    regional: OnceCell<Client>,
    calls: Semaphore,
}

/// A client, and the right to one of its connections. Its holder must not ask for a second.
#[derive(Deref)]
pub struct Call<'a> {
    #[deref]
    client: &'a Client,
    _permit: SemaphorePermit<'a>,
}

impl Bucket {
    /// A client for the bucket's region, since the SDK follows no redirect to another.
    pub async fn client(&self) -> Result<Call<'_>> {
        let find = || async {
            let Some(region) = self.region().await? else { return Result::Ok(self.home.clone()) };
            let config = self.home.config().to_builder().region(Region::new(region));
            Ok(Client::from_conf(config.build()))
        };
        let client = self.regional.get_or_try_init(find).await?;
        Ok(Call { client, _permit: self.calls.acquire().await.expect("it is never closed") })
    }

    /// S3 names the region even in a refusal.
    async fn region(&self) -> Result<Option<String>> {
        let error = match self.home.head_bucket().bucket(&self.name).send().await {
            Ok(head) => return Ok(head.bucket_region),
            Err(error) => error,
        };
        let region = error.raw_response().and_then(|raw| raw.headers().get("x-amz-bucket-region"));
        let region = region.map(str::to_owned);
        let action = format!("open s3://{}", self.name);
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
