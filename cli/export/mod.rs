//! Writes a job's bodies out: into a [`folder`], or as one archive, in [`warc`] or [`wacz`].
//!
//! Records pass through one at a time. What must be remembered of each goes to [`scratch`], so
//! memory does not grow with the job.

mod cdx;
pub mod folder;
pub mod wacz;
pub mod warc;

use anyhow::{Context, Result};
use futures::stream::BoxStream;
use futures::{StreamExt, TryStreamExt};
use honeybee_bee::stored::{self, Body, Stored};
use honeybee_core::Hive;
use honeybee_core::job::Job;
use honeybee_core::record::Record;
use indicatif::ProgressBar;
use url::Url;

/// What is exported. Each format returns how many bodies or pages it wrote.
pub struct Export<'a> {
    pub hive: &'a Hive,
    pub job: &'a Job,
    /// Counts the records that have been read.
    pub bar: ProgressBar,
}

impl Export<'_> {
    /// Every record. The bodies that are `wanted` come quickest.
    fn records(&self, wanted: fn(&Record) -> bool) -> BoxStream<'_, honeybee_core::Result<Stored>> {
        stored::read_all(self.hive, self.job, wanted).inspect_ok(|_| self.bar.inc(1)).boxed()
    }

    async fn body(&self, stored: &Stored) -> Result<Body> {
        let body = stored.body(self.hive).await?;
        body.with_context(|| format!("{} has no stored body", stored.record.url))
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

/// The content type without its parameters, in lower case.
fn media_type(record: &Record) -> Option<String> {
    Some(record.content_type.as_ref()?.split(';').next()?.trim().to_ascii_lowercase())
}

fn is_html(record: &Record) -> bool {
    matches!(media_type(record).as_deref(), Some("text/html" | "application/xhtml+xml"))
}
