//! Writes a job's bodies out: as [`files`], a [`mirror`] or a [`webdataset`] in a [`Folder`], or as
//! one archive, in [`warc`], [`wacz`] or [`zip`].

mod body_query;
mod cdx;
pub mod files;
mod folder;
mod ledger;
pub mod mirror;
pub(crate) mod spool;
pub mod wacz;
pub mod warc;
pub mod webdataset;
pub mod zip;

use std::cell::RefCell;
use std::collections::BTreeMap;

use futures::{Stream, TryStreamExt, future};
use honeybee_bodies::read::{self, Body, StoredBody};
use honeybee_core::{Hive, Job, Record, media_type};
use sha2::{Digest, Sha256};
use url::Url;

pub use self::folder::{Changes, Folder, Target};
use crate::{Error, Result};

/// Why a URL that has a body is left out.
pub(crate) const REPEATED: &str = "with the same body as another";

/// What is exported.
pub struct Export<'a> {
    pub hive: &'a Hive,
    pub job: &'a Job,
    /// Called for each record that has been read.
    pub on_record: &'a dyn Fn(),
    /// How many URLs were left out, by the words that follow the number.
    pub left_out: RefCell<BTreeMap<String, u64>>,
}

impl Export<'_> {
    /// Every record. The bodies that are `wanted` come quickest.
    pub(crate) fn records(
        &self,
        wanted: fn(&Record) -> bool,
    ) -> impl Stream<Item = honeybee_core::Result<StoredBody>> + Unpin {
        read::read_all(self.hive, self.job, wanted).inspect_ok(|_| (self.on_record)())
    }

    /// The records that have a body. The others are counted as left out.
    fn bodies(&self) -> impl Stream<Item = honeybee_core::Result<StoredBody>> + Unpin {
        self.records(has_body).try_filter(|StoredBody { record, .. }| {
            if !has_body(record) {
                self.leave_out(why_bodiless(record));
            }
            future::ready(has_body(record))
        })
    }

    pub(crate) async fn body(&self, stored: &StoredBody) -> Result<Body> {
        let body = stored.body(self.hive).await?;
        body.ok_or_else(|| Error::Failed(format!("{} has no stored body", stored.record.url)))
    }

    /// All of a body, or `None` if it has over `most` bytes.
    async fn whole_body(&self, stored: &StoredBody, most: usize) -> Result<Option<Vec<u8>>> {
        let (mut body, mut bytes) = (self.body(stored).await?, Vec::new());
        while let Some(piece) = body.try_next().await? {
            if bytes.len() + piece.len() > most {
                return Ok(None);
            }
            bytes.extend_from_slice(&piece);
        }
        Ok(Some(bytes))
    }

    pub(crate) fn leave_out(&self, why: impl Into<String>) {
        *self.left_out.borrow_mut().entry(why.into()).or_default() += 1;
    }
}

pub(crate) fn has_body(record: &Record) -> bool {
    record.warc.is_some() || record.path.is_some()
}

pub(crate) fn why_bodiless(record: &Record) -> String {
    match record.reason {
        Some(reason) => format!("{} ({reason})", record.outcome),
        None if record.checked => "only checked".to_owned(),
        None => "fetched but not kept".to_owned(),
    }
}

async fn sha256_of(mut body: Body) -> Result<String> {
    let mut digest = Sha256::new();
    while let Some(piece) = body.try_next().await? {
        digest.update(&piece);
    }
    Ok(hex::encode(digest.finalize()))
}

/// Where the body came from.
pub(crate) fn final_url(record: &Record) -> Result<Url> {
    parse_url(record.final_url.as_ref().unwrap_or(&record.url))
}

fn parse_url(url: &str) -> Result<Url> {
    Ok(url.parse().map_err(|cause| honeybee_core::Error::damaged("a record's URL", cause))?)
}

pub(crate) fn is_html(record: &Record) -> bool {
    record.content_type.as_deref().is_some_and(media_type::is_html)
}
