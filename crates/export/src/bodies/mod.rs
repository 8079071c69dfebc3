//! Writes a job's bodies out: as [`files`] or [`markdown`] in a folder, or as one archive, in
//! [`warc`] or [`wacz`].

mod body_query;
mod cdx;
pub mod files;
mod folder;
pub mod markdown;
pub mod wacz;
pub mod warc;

use futures::stream::BoxStream;
use futures::{StreamExt, TryStreamExt};
use honeybee_bodies::read::{self, Body, StoredBody};
use honeybee_core::{Hive, Job, Record, media_type};
use url::Url;

use crate::{Error, Result};

/// What is exported. Each format returns how many bodies or pages it wrote.
pub struct Export<'a> {
    pub hive: &'a Hive,
    pub job: &'a Job,
    /// Called for each record that has been read.
    pub on_record: &'a (dyn Fn() + Sync),
}

impl Export<'_> {
    /// Every record. The bodies that are `wanted` come quickest.
    fn records(
        &self,
        wanted: fn(&Record) -> bool,
    ) -> BoxStream<'_, honeybee_core::Result<StoredBody>> {
        read::read_all(self.hive, self.job, wanted).inspect_ok(|_| (self.on_record)()).boxed()
    }

    async fn body(&self, stored: &StoredBody) -> Result<Body> {
        let body = stored.body(self.hive).await?;
        body.ok_or_else(|| Error::Failed(format!("{} has no stored body", stored.record.url)))
    }
}

fn has_body(record: &Record) -> bool {
    record.warc.is_some() || record.path.is_some()
}

/// Where the body came from.
fn final_url(record: &Record) -> Result<Url> {
    parse_url(record.final_url.as_ref().unwrap_or(&record.url))
}

fn parse_url(url: &str) -> Result<Url> {
    Ok(url.parse().map_err(|cause| honeybee_core::Error::damaged("a record's URL", cause))?)
}

fn is_html(record: &Record) -> bool {
    record.content_type.as_deref().is_some_and(media_type::is_html)
}
