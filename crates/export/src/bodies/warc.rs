//! One WARC file with the bodies that a job's records name, and no others.
//!
//! A packed response is copied as it is. One that was kept as a file gets headers from its record.
//! A job keeps no redirects, so a URL that was redirected gets a 302 straight to where they ended.

use std::io::{self, Write};

use flate2::Compression;
use flate2::write::GzEncoder;
use futures::TryStreamExt;
use honeybee_bodies::read::StoredBody;
use honeybee_bodies::warc;
use honeybee_core::Record;
use http::header::{CONTENT_TYPE, ETAG, LAST_MODIFIED, LOCATION};
use http::{HeaderMap, HeaderName, StatusCode};
use sha2::{Digest, Sha256};
use url::Url;

use super::{Export, final_url, has_body, parse_url};
use crate::Result;
use crate::lines::LineSet;

/// The lowest level that stores what does not compress, rather than making it longer.
const LEVEL: Compression = Compression::new(2);

/// A response that has been written.
pub struct Response {
    pub url: Url,
    /// In RFC 3339.
    pub date: String,
    pub status: StatusCode,
    pub payload_digest: String,
    pub offset: u64,
    pub length: u64,
}

/// Counts and hashes what is written.
pub struct Metered<W> {
    inner: W,
    pub bytes: u64,
    pub sha256: Sha256,
}

impl<W: Write> Metered<W> {
    pub fn new(inner: W) -> Self {
        Self { inner, bytes: 0, sha256: Sha256::new() }
    }
}

impl<W: Write> Write for Metered<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let written = self.inner.write(bytes)?;
        self.bytes += written as u64;
        self.sha256.update(&bytes[..written]);
        Ok(written)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.inner.flush()
    }
}

/// Tells `index` of each response.
pub async fn write(
    export: &Export<'_>,
    out: &mut Metered<impl Write>,
    mut index: impl FnMut(&Record, &Response) -> Result<()>,
) -> Result<u64> {
    let hive = export.hive;
    out.write_all(&warc::warcinfo(&warc::identity(hive, &hive.wall().to_string())))?;
    let (mut records, written, mut bodies) = (export.records(has_body), LineSet::new()?, 0);
    while let Some(stored) = records.try_next().await? {
        let record = &stored.record;
        if !has_body(record) {
            continue;
        }
        let place = record.warc.as_ref().map(|place| format!("{} {}", place.key, place.offset));
        if !written.insert(place.as_ref().unwrap_or(&record.url))? {
            // Another URL led to the same page, whose one response is in the archive already.
            if record.final_url.is_some() {
                let date = record.fetched_at.as_deref().unwrap_or_default();
                index(
                    record,
                    &redirect(export, parse_url(&record.url)?, &final_url(record)?, date, out)?,
                )?;
            }
            continue;
        }
        let response = match stored.member(hive).await? {
            Some(member) => {
                let (offset, length) = (out.bytes, member.gzipped.len() as u64);
                out.write_all(&member.gzipped)?;
                let (url, date) = (parse_url(&member.url)?, member.date);
                let payload_digest = member.payload_digest;
                Response { url, date, status: status(record), payload_digest, offset, length }
            }
            None => file(export, &stored, out).await?,
        };
        index(record, &response)?;
        if response.url.as_str() != record.url {
            index(
                record,
                &redirect(export, parse_url(&record.url)?, &response.url, &response.date, out)?,
            )?;
        }
        bodies += 1;
    }
    Ok(bodies)
}

/// A file that an earlier job downloaded has neither a status nor a time of its own.
fn status(record: &Record) -> StatusCode {
    let status = record.status.and_then(|status| StatusCode::from_u16(status).ok());
    status.filter(StatusCode::is_success).unwrap_or(StatusCode::OK)
}

async fn file(
    export: &Export<'_>,
    stored: &StoredBody,
    out: &mut Metered<impl Write>,
) -> Result<Response> {
    let record = &stored.record;
    let (url, status, offset) = (final_url(record)?, status(record), out.bytes);
    let date = record.fetched_at.clone().unwrap_or_else(|| export.job.created_at.to_string());
    let (size, sha256) = match record.bytes.zip(record.sha256.as_ref()) {
        Some((size, sha256)) => (
            size,
            hex::decode(sha256)
                .map_err(|cause| honeybee_core::Error::damaged("a record", cause))?,
        ),
        None => {
            let mut measured = Metered::new(io::sink());
            copy_body(export, stored, &mut measured).await?;
            (measured.bytes, measured.sha256.finalize().to_vec())
        }
    };
    let headers = headers([
        (CONTENT_TYPE, record.content_type.as_deref()),
        (ETAG, record.etag.as_deref()),
        (LAST_MODIFIED, record.last_modified.as_deref()),
    ]);
    let identity = warc::identity(export.hive, &date);

    let mut gzip = GzEncoder::new(&mut *out, LEVEL);
    gzip.write_all(&warc::response_head(&identity, &url, status, &headers, size, &sha256))?;
    copy_body(export, stored, &mut gzip).await?;
    gzip.write_all(b"\r\n\r\n")?;
    let length = gzip.finish()?.bytes - offset;
    Ok(Response { url, date, status, payload_digest: warc::labelled(&sha256), offset, length })
}

async fn copy_body(export: &Export<'_>, stored: &StoredBody, out: &mut impl Write) -> Result<()> {
    let mut body = export.body(stored).await?;
    while let Some(piece) = body.try_next().await? {
        out.write_all(&piece)?;
    }
    Ok(())
}

fn redirect(
    export: &Export,
    url: Url,
    to: &Url,
    date: &str,
    out: &mut Metered<impl Write>,
) -> Result<Response> {
    let (status, sha256, offset) = (StatusCode::FOUND, Sha256::digest([]).into(), out.bytes);
    let headers = &headers([(LOCATION, Some(to.as_str()))]);
    let capture = warc::Capture { url: &url, status, headers, body: &[], sha256, as_sent: None };
    out.write_all(&warc::response(&warc::identity(export.hive, date), &capture))?;
    let (date, payload_digest) = (date.to_owned(), warc::labelled(&sha256));
    Ok(Response { url, date, status, payload_digest, offset, length: out.bytes - offset })
}

fn headers<const N: usize>(pairs: [(HeaderName, Option<&str>); N]) -> HeaderMap {
    pairs.into_iter().filter_map(|(name, value)| Some((name, value?.parse().ok()?))).collect()
}
