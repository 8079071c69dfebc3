//! The places outside a hive that this process reads and writes: folders, and its user's buckets.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use async_trait::async_trait;
use honeybee_core::Result;
use honeybee_core::ports::{Outside, Store};
use tokio::sync::{Mutex, OnceCell};

#[derive(Default)]
pub struct Places {
    profile: Option<String>,
    region: Option<String>,
    /// No credentials are looked for until a bucket is named.
    buckets: OnceCell<Arc<dyn Outside>>,
    /// Each is opened once, so that one step can sweep up the drafts of another.
    prefixes: Mutex<HashMap<String, Arc<dyn Store>>>,
}

impl Places {
    pub fn new(profile: Option<String>, region: Option<String>) -> Self {
        Self { profile, region, ..Self::default() }
    }
}

#[async_trait]
impl Outside for Places {
    async fn open(&self, address: &str) -> Result<Arc<dyn Store>> {
        if !address.starts_with("s3://") {
            return honeybee_local::folder(Path::new(address));
        }
        let connect = || crate::aws::users_buckets(self.profile.as_deref(), self.region.as_deref());
        let buckets = self.buckets.get_or_try_init(connect).await?;
        let mut prefixes = self.prefixes.lock().await;
        if !prefixes.contains_key(address) {
            prefixes.insert(address.to_owned(), buckets.open(address).await?);
        }
        Ok(prefixes[address].clone())
    }
}

/// The address, if `-o` names a place in S3.
pub fn in_s3(output: &Path) -> Option<&str> {
    output.to_str().filter(|address| address.starts_with("s3://"))
}
