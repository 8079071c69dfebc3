//! `--expect` and `--min-size`: whether a body is worth keeping.

use futures::TryStreamExt;
use honeybee_bodies::read::read_body;
use honeybee_core::{Error, Failure, Reason, Record, Result, Spec};
use honeybee_media::{Sample, dimensions, shortfall};

use super::Downloader;
use super::buffer::Buffer;
use super::gate::MAX_HELD_BYTES;

pub fn check_size(spec: &Spec, size: u64) -> Result<(), Failure> {
    match spec.min_size.filter(|&least| size < least) {
        Some(least) => Err(unexpected(format!("it has {size} bytes, and --min-size is {least}"))),
        None => Ok(()),
    }
}

pub fn check_kind(spec: &Spec, sample: Sample) -> Result<(), Failure> {
    let error = spec.expect.as_ref().and_then(|expected| shortfall(expected, sample));
    error.map(unexpected).map_or(Ok(()), Err)
}

fn unexpected(error: String) -> Failure {
    Failure::new(Reason::Unexpected, error)
}

impl Downloader {
    /// The record of a file that an earlier job left, unless this job would not have kept it.
    pub async fn if_as_expected(&self, mut record: Record) -> Result<Option<Record>> {
        if check_size(&self.spec, record.bytes.unwrap_or(0)).is_err() {
            return Ok(None);
        }
        if self.spec.expect.is_none() {
            return Ok(Some(record));
        }
        let mut buffer = Buffer::new(&self.resources.buffers, record.bytes);
        let read = async {
            let Some(mut body) = read_body(&self.hive, &record).await? else { return Ok(()) };
            while buffer.len() <= MAX_HELD_BYTES
                && let Some(piece) = body.try_next().await?
            {
                buffer.push(&piece).await?;
            }
            Ok(())
        };
        match read.await {
            Err(Error::Missing(_) | Error::Damaged { .. }) => return Ok(None),
            read => read?,
        }
        let held = buffer.take().await?;
        let bytes = &held.bytes;
        let sample = Sample { bytes, is_all: bytes.len() <= MAX_HELD_BYTES, content_type: None };
        (record.width, record.height) = dimensions(bytes).map(|it| (it.width, it.height)).unzip();
        Ok(check_kind(&self.spec, sample).is_ok().then_some(record))
    }
}
