//! One WARC file with the bodies that a job's records name, and no others.
//!
//! A packed response is copied as it is. One that was kept as a file gets headers from its record.
//! Each redirect is made again from its record's status and URLs. A request follows each response.

use std::io::{self, Write};
use std::sync::Arc;

use flate2::Compression;
use flate2::write::GzEncoder;
use futures::TryStreamExt;
use honeybee_bodies::read::{Member, StoredBody};
use honeybee_bodies::warc;
use honeybee_core::entry::Redirect;
use honeybee_core::rendering::Requested;
use honeybee_core::{Payload, Record, Request};
use http::header::{CONTENT_TYPE, ETAG, LAST_MODIFIED, LOCATION};
use http::{HeaderMap, HeaderName, StatusCode};
use sha2::{Digest, Sha256};

use super::{Export, final_url, parse_url};
use crate::Result;
use crate::lines::LineSet;

/// The lowest level that stores what does not compress, rather than making it longer.
const LEVEL: Compression = Compression::new(2);

/// A response that has been written.
pub struct Response {
    /// What it answers.
    pub request: Request,
    id: String,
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

    pub(crate) fn into_inner(self) -> W {
        self.inner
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
    let (mut records, written, mut bodies) = (export.bodies(), LineSet::new()?, 0);
    while let Some(stored) = records.try_next().await? {
        let record = &stored.record;
        let place = record.warc.as_ref().map(|place| format!("{} {}", place.key, place.offset));
        if !written.insert(&place.map_or(record.identity(), Into::into))? {
            // Another URL led to the same page, whose one response is in the archive already.
            if record.final_url.is_some() {
                let date = record.fetched_at.as_deref().unwrap_or_default();
                for response in redirects(export, record, date, &written, out)? {
                    index(record, &response)?;
                }
            }
            continue;
        }
        let response = match stored.member(hive).await? {
            Some(member) => {
                let (offset, length) = (out.bytes, member.gzipped.len() as u64);
                out.write_all(&member.gzipped)?;
                let Member { id, url, date, payload_digest, .. } = member;
                let request = Request { url: parse_url(&url)?, payload: last_payload(record) };
                Response {
                    request,
                    id,
                    date,
                    status: status(record),
                    payload_digest,
                    offset,
                    length,
                }
            }
            None => file(export, &stored, out).await?,
        };
        add_request(export, &response, out)?;
        index(record, &response)?;
        for redirect in redirects(export, record, &response.date, &written, out)? {
            index(record, &redirect)?;
        }
        for requested in &record.requested {
            if let Some((own, response)) = add_requested(export, requested, &written, out).await? {
                index(&own, &response)?;
            }
        }
        bodies += 1;
    }
    Ok(bodies)
}

/// Copies a response that a rendered page got, unless the same one is `written` already. Returns a
/// record that has only its type.
async fn add_requested(
    export: &Export<'_>,
    Requested { url, request, status, content_type, warc }: &Requested,
    written: &LineSet,
    out: &mut Metered<impl Write>,
) -> Result<Option<(Record, Response)>> {
    if !written.insert(&format!("{} {}", warc.key, warc.offset))? {
        return Ok(None);
    }
    let mut record = Record::default();
    (record.warc, record.content_type) = (Some(warc.clone()), content_type.clone());
    let stored = StoredBody::from(record);
    let Some(Member { gzipped, id, date, payload_digest, .. }) = stored.member(export.hive).await?
    else {
        return Ok(None);
    };
    let request = Request { url: url.clone(), payload: request.clone() };
    if !written.insert(&format!("{} {payload_digest}", request.exact()))? {
        return Ok(None);
    }
    let (offset, length) = (out.bytes, gzipped.len() as u64);
    out.write_all(&gzipped)?;
    let status = StatusCode::from_u16(*status).unwrap_or_default();
    let response = Response { request, id, date, status, payload_digest, offset, length };
    add_request(export, &response, out)?;
    Ok(Some((stored.record, response)))
}

/// What the last request of the record's redirects was sent with.
fn last_payload(record: &Record) -> Option<Arc<Payload>> {
    record.request.clone().filter(|_| record.final_method.is_none())
}

fn add_request(export: &Export, response: &Response, out: &mut impl Write) -> Result<()> {
    let identity = warc::identity(export.hive, &response.date);
    Ok(out.write_all(&warc::request(&identity, &response.request, Some(&response.id)))?)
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
    let (request, id) = (Request { url, payload: last_payload(record) }, identity.id);
    Ok(Response {
        request,
        id,
        date,
        status,
        payload_digest: warc::labelled(&sha256),
        offset,
        length,
    })
}

async fn copy_body(export: &Export<'_>, stored: &StoredBody, out: &mut impl Write) -> Result<()> {
    let mut body = export.body(stored).await?;
    while let Some(piece) = body.try_next().await? {
        out.write_all(&piece)?;
    }
    Ok(())
}

/// Writes those of a record's redirects that are not `written` yet.
fn redirects(
    export: &Export,
    record: &Record,
    date: &str,
    written: &LineSet,
    out: &mut Metered<impl Write>,
) -> Result<Vec<Response>> {
    let last = Request { url: final_url(record)?, payload: last_payload(record) };
    let (chain, mut payload, mut responses) = (chain(record)?, record.request.clone(), Vec::new());
    let targets = chain.iter().skip(1).map(|next| &next.url).chain([&last.url]);
    for (hop, to) in chain.iter().zip(targets) {
        let request = Request { url: hop.url.clone(), payload: payload.clone() };
        payload = payload.filter(|payload| !hop.makes_a_get_of(&payload.method));
        // A page that sets a cookie by a detour to itself would be replayed as a loop.
        if request != last && written.insert(&format!("{} to {to}", request.exact()))? {
            let status = StatusCode::from_u16(hop.status).unwrap_or(StatusCode::FOUND);
            responses.push(redirect(export, request, status, to, date, out)?);
        }
    }
    Ok(responses)
}

/// The first release kept only where a chain ended, so one redirect stands for all that it lacks.
fn chain(record: &Record) -> Result<Vec<Redirect>> {
    let (url, mut chain) = (parse_url(&record.url)?, record.redirects.clone());
    if record.final_url.is_some() && chain.first().is_none_or(|first| first.url != url) {
        let status = match (&record.request, &record.final_method) {
            (None, _) => StatusCode::FOUND,
            (Some(_), Some(_)) => StatusCode::SEE_OTHER,
            (Some(_), None) => StatusCode::TEMPORARY_REDIRECT,
        };
        chain.insert(0, Redirect { url, status: status.as_u16() });
    }
    Ok(chain)
}

fn redirect(
    export: &Export,
    request: Request,
    status: StatusCode,
    to: &url::Url,
    date: &str,
    out: &mut Metered<impl Write>,
) -> Result<Response> {
    let (url, sha256, offset) = (&request.url, Sha256::digest([]).into(), out.bytes);
    let headers = &headers([(LOCATION, Some(to.as_str()))]);
    let capture = warc::Capture { url, status, headers, body: &[], sha256, as_sent: None };
    let identity = warc::identity(export.hive, date);
    out.write_all(&warc::response(&identity, &capture))?;
    let response = Response {
        request,
        id: identity.id,
        date: identity.date,
        status,
        payload_digest: warc::labelled(&sha256),
        offset,
        length: out.bytes - offset,
    };
    add_request(export, &response, out)?;
    Ok(response)
}

fn headers<const N: usize>(pairs: [(HeaderName, Option<&str>); N]) -> HeaderMap {
    pairs.into_iter().filter_map(|(name, value)| Some((name, value?.parse().ok()?))).collect()
}
