//! The store, on S3: a bucket, or a prefix in one.

mod begun;
mod buckets;
mod parts;

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use aws_sdk_s3::presigning::PresigningConfig;
use aws_sdk_s3::types::{Delete, ObjectIdentifier};
pub use buckets::Buckets;
use bytes::Bytes;
use honeybee_core::ports::{Draft, Label, MAX_OBJECTS, Placed, Stat, Store};
use honeybee_core::{Error, JobId, Result};

use self::begun::Begun;
use self::buckets::Bucket;
use crate::fault::{Fault, Kind, explain};
use crate::sdk;

const MAX_KEY_BYTES: usize = 1024;
/// The name of the metadata that holds a label's mark, in hex.
const MARK: &str = "honeybee-mark";
/// How often to try what the SDK does not repeat by itself.
const TRIES: u32 = 3;

const ASK_FOR_ACCESS: &str = "This is done with your own AWS credentials. Have them allowed it in \
    that bucket, or choose others with --profile";

#[derive(Clone)]
pub struct S3Store {
    bucket: Arc<Bucket>,
    /// Empty, or ends with `/`.
    prefix: String,
    replaces: bool,
    /// For a command that uses its user's credentials. A stack leaves drafts to a lifecycle rule.
    begun: Option<Begun>,
}

impl S3Store {
    /// The object's key in the bucket.
    fn locate(&self, key: &str) -> Result<String> {
        let (cause, cure) = if key.split('/').any(|segment| matches!(segment, "" | "." | "..")) {
            ("a segment of its key is empty, `.` or `..`", "Give it another name")
        } else if self.prefix.len() + key.len() > MAX_KEY_BYTES {
            ("S3 allows a key 1,024 bytes", "Use a shorter prefix or file name")
        } else {
            return Ok(format!("{}{key}", self.prefix));
        };
        Err(Error::blocked(format!("use {}", self.address(key)), cause, cure))
    }

    fn failed(&self, verb: &str, key: &str, fault: impl Into<Fault>) -> Error {
        let fault = fault.into();
        if fault.is("NoSuchKey") || fault.is("NoSuchUpload") {
            return Error::Missing(self.address(key));
        }
        self.explain(format!("{verb} {}", self.address(key)), fault)
    }

    fn explain(&self, action: String, fault: Fault) -> Error {
        match fault.kind {
            Kind::Denied if self.begun.is_some() => {
                Error::blocked(action, fault.cause, ASK_FOR_ACCESS)
            }
            _ => fault.during(action),
        }
    }

    /// The value of `If-None-Match`.
    fn condition(&self) -> Option<String> {
        (!self.replaces).then(|| "*".to_owned())
    }

    async fn forget(&self, draft: &Draft) {
        if let Some(begun) = &self.begun {
            begun.forget(draft).await;
        }
    }
}

#[async_trait]
impl Store for S3Store {
    fn address(&self, key: &str) -> String {
        format!("s3://{}/{}{key}", self.bucket.name, self.prefix)
    }

    fn replacing(&self) -> Arc<dyn Store> {
        Arc::new(Self { replaces: true, ..self.clone() })
    }

    fn part_size(&self, parts: u32) -> usize {
        parts::size(parts)
    }

    async fn read(&self, key: &str, range: Range<u64>) -> Result<Bytes> {
        // HTTP cannot ask for no bytes, but a missing object must still be told from an empty range.
        if range.is_empty() {
            let stat = self.stat(key).await?;
            return stat.map(|_| Bytes::new()).ok_or_else(|| Error::Missing(self.address(key)));
        }
        // S3 ignores a range that it cannot parse, and would send the whole object.
        let [first, last] = [range.start, range.end - 1].map(|offset| offset.min(i64::MAX as u64));
        let client = self.bucket.client().await?;
        let request = (client.get_object().bucket(&self.bucket.name))
            .key(self.locate(key)?)
            .range(format!("bytes={first}-{last}"));
        let mut tries = 1;
        loop {
            let body = match request.clone().send().await.map_err(Fault::from) {
                Ok(object) => object.body,
                Err(fault) if fault.status == Some(416) => return Ok(Bytes::new()),
                Err(fault) => return Err(self.failed("read", key, fault)),
            };
            // The SDK's retries end once the headers have come.
            match body.collect().await {
                Ok(body) => return Ok(body.into_bytes()),
                Err(_) if tries < TRIES => tries += 1,
                Err(error) => {
                    let action = format!("read {}", self.address(key));
                    return Err(Error::unavailable(action, explain(&error)));
                }
            }
        }
    }

    async fn stat(&self, key: &str) -> Result<Option<Stat>> {
        let client = self.bucket.client().await?;
        let request = client.head_object().bucket(&self.bucket.name).key(self.locate(key)?);
        match request.send().await.map_err(Fault::from) {
            Ok(head) => Ok(Some(Stat {
                size: head.content_length.unwrap_or(0).unsigned_abs(),
                mark: head.metadata.and_then(|metadata| hex::decode(metadata.get(MARK)?).ok()),
            })),
            Err(fault) if fault.status == Some(404) => Ok(None),
            Err(fault) => Err(self.failed("look for", key, fault)),
        }
    }

    async fn put(&self, key: &str, body: Bytes, label: &Label) -> Result<Placed> {
        let located = self.locate(key)?;
        let mut tries = 1;
        loop {
            let client = self.bucket.client().await?;
            let request = (client.put_object().bucket(&self.bucket.name).key(&located))
                .set_if_none_match(self.condition())
                .set_content_type(content_type(label))
                .set_metadata(metadata(label))
                .body(body.clone().into());
            let sent = request.customize().config_override(time_to_send(&body)).send().await;
            match sent.map_err(Fault::from) {
                Ok(_) => return Ok(Placed::Created),
                Err(fault) if fault.status == Some(412) => return Ok(Placed::Taken),
                // Another write to the key was under way. The next try learns how it ended.
                Err(fault) if fault.status == Some(409) && tries < TRIES => tries += 1,
                Err(fault) => return Err(self.failed("write", key, fault)),
            }
        }
    }

    async fn upload_url(&self, key: &str, valid_for: Duration) -> Result<Option<String>> {
        let lifetime = PresigningConfig::expires_in(valid_for).map_err(|error| {
            Error::blocked("sign an upload URL", error, "Ask for a shorter-lived one")
        })?;
        let client = self.bucket.client().await?;
        let request = client.put_object().bucket(&self.bucket.name).key(self.locate(key)?);
        let signed = request.presigned(lifetime).await;
        Ok(Some(signed.map_err(|e| self.failed("sign a URL for", key, e))?.uri().to_owned()))
    }

    async fn begin(&self, key: &str, owner: &JobId, label: &Label) -> Result<Draft> {
        match &self.begun {
            Some(begun) => begun.add(self, key, owner, label).await,
            None => self.create_upload(key, label).await,
        }
    }

    async fn put_part(&self, key: &str, draft: &Draft, part: Bytes) -> Result<()> {
        self.upload_part(key, draft, part).await
    }

    async fn finish(&self, key: &str, draft: &Draft, label: &Label) -> Result<Placed> {
        let placed = self.complete_upload(key, draft, label).await?;
        if placed == Placed::Created {
            self.forget(draft).await;
        }
        Ok(placed)
    }

    async fn abandon(&self, key: &str, draft: &Draft) -> Result<()> {
        self.abort_upload(key, draft).await?;
        self.forget(draft).await;
        Ok(())
    }

    /// Those of another process are left to the bucket's lifecycle rule.
    async fn sweep(&self, owner: &JobId) -> Result<()> {
        let Some(begun) = &self.begun else { return Ok(()) };
        for (key, draft) in begun.of(owner).await {
            self.abandon(&key, &draft).await?;
        }
        Ok(())
    }

    /// S3 answers a write only once it is durable.
    async fn sync(&self) -> Result<()> {
        Ok(())
    }

    async fn list(&self, prefix: &str, after: Option<&str>) -> Result<Vec<String>> {
        let client = self.bucket.client().await?;
        let mut pages = (client.list_objects_v2().bucket(&self.bucket.name))
            .prefix(format!("{}{prefix}", self.prefix))
            .set_start_after(after.map(|after| format!("{}{after}", self.prefix)))
            .into_paginator()
            .send();
        let mut keys = Vec::new();
        // A page may be short and yet not the last.
        while keys.len() < MAX_OBJECTS
            && let Some(page) =
                pages.try_next().await.map_err(|e| self.failed("list", prefix, e))?
        {
            let found = page.contents().iter().filter_map(|o| o.key()?.strip_prefix(&self.prefix));
            // The console shows a folder by making an empty object whose key ends with `/`.
            keys.extend(found.filter(|key| !key.is_empty() && !key.ends_with('/')).map(Into::into));
        }
        keys.truncate(MAX_OBJECTS);
        Ok(keys)
    }

    async fn delete(&self, keys: &[String]) -> Result<()> {
        let Some(first) = keys.first() else { return Ok(()) };
        let mut delete = Delete::builder().quiet(true);
        for key in keys {
            let object = ObjectIdentifier::builder().key(self.locate(key)?);
            delete = delete.objects(object.build().expect("its key is set"));
        }
        let delete = delete.build().expect("it has objects");
        let client = self.bucket.client().await?;
        let request = client.delete_objects().bucket(&self.bucket.name).delete(delete);
        let answer = request.send().await.map_err(|e| self.failed("delete", first, e))?;

        // The call succeeds even if every object in it fails.
        let Some(refusal) = answer.errors().first() else { return Ok(()) };
        let action =
            format!("delete s3://{}/{}", self.bucket.name, refusal.key().unwrap_or_default());
        Err(self.explain(action, Fault::of_member(refusal.code(), refusal.message())))
    }
}

/// A type comes from whatever site was crawled, and only a short, plain one is safe to sign.
fn content_type(label: &Label) -> Option<String> {
    let is_plain = |text: &String| text.bytes().all(|byte| (b' '..=b'~').contains(&byte));
    label.content_type.clone().filter(|text| text.len() <= 256 && is_plain(text))
}

fn metadata(label: &Label) -> Option<HashMap<String, String>> {
    label.mark.as_ref().map(|mark| [(MARK.to_owned(), hex::encode(mark))].into())
}

/// A try's timeout covers sending the body, which may be over a home uplink.
fn time_to_send(body: &Bytes) -> aws_sdk_s3::config::Builder {
    const SLOWEST_BYTES_PER_SECOND: u64 = 64 << 10;
    within(sdk::PATIENCE + Duration::from_secs(body.len() as u64 / SLOWEST_BYTES_PER_SECOND))
}

fn within(attempt: Duration) -> aws_sdk_s3::config::Builder {
    aws_sdk_s3::Config::builder().timeout_config(sdk::timeouts(attempt))
}
