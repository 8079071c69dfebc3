//! Takes a successful response's body to the store.
//!
//! A body that is small, or is to be scraped or packed, is held whole. Any other is streamed to a
//! file in parts, and can be carried on from the end of any of them.

use std::sync::{Arc, Mutex};

use bytes::Bytes;
use futures::{StreamExt, TryStreamExt};
use honeybee_core::Error;
use honeybee_core::entry::{Entry, Hop, Partial, Role};
use honeybee_core::record::{Reason, Record};
use honeybee_core::spec::{Kind, StoreMode};
use honeybee_core::urls::names;
use honeybee_extract::{Link, LinkKind, Page};
use http::header::{ACCEPT_RANGES, CONTENT_RANGE, ETAG, LAST_MODIFIED};
use http::{HeaderMap, StatusCode};

use super::body::{Body, too_large};
use super::coding::{self, Coding, Pieces};
use super::digests::Digests;
use super::files::{Kept, Opened};
use super::parking::Parked;
use super::{Halt, Kit, Stored, headers};
use crate::Failure;
use crate::warc::Capture;
use crate::web::Response;

/// Every request may hold this much without asking.
const SMALL_BYTES: usize = 256 << 10;
/// The largest body that is scraped or packed, which is the largest that a sitemap may be. A larger
/// one is kept as a file.
const MAX_HELD_BYTES: usize = 50 << 20;
const MAX_LIVE_BYTES: u64 = 32 << 20;

struct Download<'a> {
    kit: &'a Kit,
    entry: &'a Entry,
    hop: &'a Hop,
    private: bool,
    limit: Option<u64>,
    status: StatusCode,
    headers: HeaderMap,
    content_type: Option<String>,
    /// The decoded size of the whole body, if the server has said it.
    total: Option<u64>,
    body: Body<'a>,
    buffer: Vec<u8>,
}

pub(super) async fn store(
    kit: &Kit,
    entry: &Entry,
    hop: &Hop,
    response: Response,
    partial: &mut Option<Box<Partial>>,
) -> Result<Stored, Halt> {
    let Response { status, headers, private, body } = response;
    let codings = coding::codings(&headers);
    let asked_for_range = partial.is_some();
    let resumed = partial.as_deref().and_then(|partial| resume(partial, entry, status, &headers));
    if resumed.is_none() {
        if let Some(stale) = partial.take() {
            kit.files.abandon(&stale).await?;
        }
        let is_all = headers::content_range(&headers).is_some_and(|(start, total)| {
            start == 0 && Some(total) == headers::content_length(&headers)
        });
        if !status.is_success() || (status == StatusCode::PARTIAL_CONTENT && !is_all) {
            return Err(Failure::new(Reason::Truncated, "the server sent the wrong part").into());
        }
    }
    let total = match &resumed {
        Some((_, total)) => Some(*total),
        None => headers::content_length(&headers).filter(|_| codings.is_empty()),
    };
    let content_type = headers::content_type(&headers);
    let limit = kit.spec.max_size.or_else(|| live_stream_limit(&headers, content_type.as_deref()));
    let least = if entry.role == Role::Sitemap { MAX_HELD_BYTES as u64 } else { 0 };
    let limit = limit.map(|limit| limit.max(least));
    if let Some(limit) = limit.filter(|&limit| total.is_some_and(|total| total > limit)) {
        return Err(too_large(limit).into());
    }

    let as_sent = Tee::default();
    let keeps_as_sent = kit.spec.store == StoreMode::Warc && codings == [Coding::Gzip];
    let body = if keeps_as_sent { as_sent.around(body) } else { body };
    let offset = partial.as_ref().map_or(0, |partial| partial.draft.size);
    let body = Body::new(kit, &headers, body, offset, limit);
    let buffer =
        Vec::with_capacity(total.map_or(0, |total| total.min(SMALL_BYTES as u64) as usize));
    let mut download = Download {
        kit,
        entry,
        hop,
        private,
        limit,
        status,
        headers,
        content_type,
        total,
        body,
        buffer,
    };

    let (record, page) = if let Some((digests, _)) = resumed {
        download.status = StatusCode::OK;
        (download.stream(digests, partial, true).await?, Page::default())
    } else {
        let (is_whole, reserved) = download.hold().await?;
        if is_whole {
            download.keep_whole(as_sent.take()).await?
        } else {
            drop((reserved, as_sent.take()));
            // A server that has ignored or mishandled `Range` would make us start again for ever.
            let offers_ranges = download.headers.get(ACCEPT_RANGES).is_some_and(|v| v == "bytes");
            let digests = Digests::new(entry.checksum.as_ref());
            let may_suspend = offers_ranges && !asked_for_range && entry.progress.attempts == 0;
            (download.stream(digests, partial, may_suspend).await?, Page::default())
        }
    };
    Ok(Stored { record, page })
}

/// The digests so far and the size of the whole, if this response is the rest of `partial`.
fn resume(
    partial: &Partial,
    entry: &Entry,
    status: StatusCode,
    headers: &HeaderMap,
) -> Option<(Digests, u64)> {
    let (start, total) = headers::content_range(headers)?;
    let is_same_version = match headers::validator(headers) {
        Some(validator) => validator == partial.validator,
        // A 206 must repeat an `ETag`, but may leave out a date (RFC 9110, 15.3.7).
        None => !partial.validator.starts_with('"') && partial.total.is_some(),
    };
    let is_the_rest = status == StatusCode::PARTIAL_CONTENT
        && start == partial.draft.size
        && is_same_version
        && partial.total.is_none_or(|before| before == total)
        && coding::codings(headers).is_empty();
    let digests = Digests::restore(entry.checksum.as_ref(), &partial.digests)?;
    is_the_rest.then_some((digests, total))
}

/// A camera or a radio station says that it will never end, so it has a limit even in a `get`.
fn live_stream_limit(headers: &HeaderMap, content_type: Option<&str>) -> Option<u64> {
    let is_live = ["multipart/x-mixed-replace", "text/event-stream"]
        .iter()
        .any(|live| content_type.is_some_and(|given| given.starts_with(live)))
        || headers.keys().any(|name| name.as_str().starts_with("icy-"));
    is_live.then_some(MAX_LIVE_BYTES)
}

impl<'a> Download<'a> {
    fn may_be_sitemap(&self) -> bool {
        self.entry.role == Role::Sitemap
            || (self.kit.spec.kind == Kind::Crawl && self.entry.seq.is_some())
    }

    fn is_wanted(&self) -> bool {
        self.kit.reading.reader.wants(
            self.content_type.as_deref(),
            &self.buffer,
            self.may_be_sitemap(),
        )
    }

    /// Reads as much as is worth holding. Returns whether that is all, and the memory it takes.
    async fn hold(&mut self) -> Result<(bool, Option<tokio::sync::SemaphorePermit<'a>>), Halt> {
        if self.body.fill(&mut self.buffer, SMALL_BYTES).await? {
            return Ok((true, None));
        }
        let most = if self.kit.spec.store == StoreMode::Warc || self.is_wanted() {
            MAX_HELD_BYTES
        } else {
            // One part is one request if it is all, and three if it is sent as a part.
            self.kit.files.part_size(0)
        };
        let expected = self.total.map_or(most, |total| total.try_into().unwrap_or(usize::MAX));
        if expected > most {
            return Ok((false, None));
        }
        let reserved = self
            .kit
            .reserve((expected as u64).min(self.limit.unwrap_or(u64::MAX)) as usize)
            .await?;
        if self.total.is_some() {
            self.buffer.reserve_exact(expected.saturating_sub(self.buffer.len()));
        }
        Ok((self.body.fill(&mut self.buffer, most).await?, Some(reserved)))
    }

    fn name(&self) -> String {
        names::natural(&self.kit.spec, self.entry, self.content_type.as_deref())
    }

    fn record(&self, size: u64, sha256: &[u8]) -> Record {
        Record {
            status: Some(self.status.as_u16()),
            content_type: self.content_type.clone(),
            etag: headers::kept(&self.headers, ETAG),
            last_modified: headers::kept(&self.headers, LAST_MODIFIED),
            bytes: Some(size),
            sha256: Some(hex::encode(sha256)),
            ..Record::default()
        }
    }

    fn file_record(&self, kept: Kept) -> Record {
        Record { path: Some(kept.address), ..self.record(kept.size, &kept.sha256) }
    }

    async fn keep_whole(mut self, as_sent: Option<Vec<u8>>) -> Result<(Record, Page), Halt> {
        let (kit, entry) = (self.kit, self.entry);
        let mut digests = Digests::new(entry.checksum.as_ref());
        digests.update(&self.buffer);
        let sha256 = digests.verify(entry.checksum.as_ref())?;

        let content_type = self.content_type.as_deref();
        let (is_wanted, may_be_sitemap) = (self.is_wanted(), self.may_be_sitemap());
        let body = Bytes::from(std::mem::take(&mut self.buffer));
        let mut page = Page::default();
        if is_wanted {
            page = kit.reading.read(&self.hop.url, content_type, &body, may_be_sitemap).await;
        }
        let refresh = headers::refresh(&self.headers, &self.hop.url);
        page.links.extend(refresh.map(|url| Link { url, kind: LinkKind::Page }));
        page.nofollow |= self.headers.get_all("x-robots-tag").iter().any(|value| {
            honeybee_extract::header_forbids_following(&headers::text(value.as_bytes()))
        });

        let record = match kit.spec.store {
            StoreMode::None => self.record(self.body.size, &sha256),
            StoreMode::Files => {
                let name = self.name();
                let kept = kit.files.put(entry, &name, body, sha256, content_type).await??;
                self.file_record(kept)
            }
            StoreMode::Warc => {
                let (url, status, headers) = (&self.hop.url, self.status, &self.headers);
                let capture = Capture { url, status, headers, body: &body, sha256, as_sent };
                let warc = Some(kit.pack.add(capture).await?);
                Record { warc, ..self.record(self.body.size, &sha256) }
            }
        };
        Ok((record, page))
    }

    async fn stream(
        mut self,
        digests: Digests,
        partial: &mut Option<Box<Partial>>,
        may_suspend: bool,
    ) -> Result<Record, Halt> {
        if self.kit.spec.store == StoreMode::None {
            return self.discard(digests).await;
        }
        let (files, name) = (&self.kit.files, self.name());
        let validator = headers::validator(&self.headers)
            .filter(|_| coding::codings(&self.headers).is_empty())
            .map(str::to_owned);
        let may_suspend = may_suspend && validator.is_some();
        let mut current = match partial.take() {
            Some(current) => current,
            None => match files.open(self.entry, &name, self.content_type.as_deref()).await?? {
                Opened::Kept(kept) => return Ok(self.file_record(kept)),
                Opened::Draft(key, draft) => Box::new(Partial {
                    key,
                    draft,
                    validator: validator.clone().unwrap_or_default(),
                    total: self.total,
                    digests: Vec::new(),
                }),
            },
        };
        let halt = match self.write_parts(&mut current, digests, may_suspend).await {
            Ok(kept) => return Ok(self.file_record(kept)),
            // A worker that died before its commit has ended the draft. The next try starts anew,
            // and finds the file if that worker finished it.
            Err(Halt::Hive(Error::Missing(_))) => return Err(Halt::Stopped),
            Err(halt) => halt,
        };
        let is_final = matches!(&halt, Halt::Failed(failure) if !failure.may_pass);
        let has_more = self.total.is_none_or(|total| current.draft.size < total);
        if validator.is_some() && current.draft.parts > 0 && has_more && !is_final {
            if matches!(halt, Halt::Stopped) && !self.kit.abort.is_cancelled() {
                self.park(&current);
            }
            *partial = Some(current);
        } else {
            files.abandon(&current).await?;
        }
        Err(halt)
    }

    fn park(self, partial: &Partial) {
        let Some(total) = self.total else { return };
        let range = format!("bytes {}-{}/{total}", partial.draft.size, total - 1);
        let mut headers = self.headers;
        headers.insert(CONTENT_RANGE, range.try_into().expect("digits make a header's value"));
        let body = futures::stream::iter([Ok(self.buffer.into())]).chain(self.body.rest()).boxed();
        let response =
            Response { status: StatusCode::PARTIAL_CONTENT, headers, private: self.private, body };
        self.kit.parking.park(partial, Parked { hop: self.hop.clone(), response });
    }

    async fn write_parts(
        &mut self,
        partial: &mut Partial,
        mut digests: Digests,
        may_suspend: bool,
    ) -> Result<Kept, Halt> {
        let (kit, entry) = (self.kit, self.entry);
        let mut ended = false;
        while !ended || !self.buffer.is_empty() {
            let part_size = kit.files.part_size(partial.draft.parts);
            let _reserved = kit.reserve(part_size).await?;
            self.buffer.reserve(part_size.saturating_sub(self.buffer.len()) + SMALL_BYTES);
            ended = ended || self.body.fill(&mut self.buffer, part_size).await?;
            if ended && self.total.is_some_and(|total| total != self.body.size) {
                return Err(Failure::new(Reason::Truncated, "the body is not whole").into());
            }
            let rest = self.buffer.split_off(part_size.min(self.buffer.len()));
            let part = Bytes::from(std::mem::replace(&mut self.buffer, rest));
            digests.update(&part);
            kit.files.append(partial, part).await?;
            partial.digests = digests.save();
            if may_suspend && !ended && kit.suspend.is_cancelled() {
                return Err(Halt::Stopped);
            }
        }
        let sha256 = digests.verify(entry.checksum.as_ref())?;
        let content_type = self.content_type.as_deref();
        Ok(kit.files.close(entry, &self.name(), partial, sha256, content_type).await??)
    }

    async fn discard(mut self, mut digests: Digests) -> Result<Record, Halt> {
        loop {
            let ended = self.body.fill(&mut self.buffer, SMALL_BYTES).await?;
            digests.update(&self.buffer);
            self.buffer.clear();
            if ended {
                return Ok(
                    self.record(self.body.size, &digests.verify(self.entry.checksum.as_ref())?)
                );
            }
        }
    }
}

/// A copy of a body as it was sent, given up if it grows too large to be worth keeping.
#[derive(Default)]
struct Tee(Arc<Mutex<Option<Vec<u8>>>>);

impl Tee {
    const MAX_BYTES: usize = 4 << 20;

    fn around(&self, body: Pieces) -> Pieces {
        let copy = self.0.clone();
        *copy.lock().expect("nothing panics while holding this") = Some(Vec::new());
        let keep = move |piece: &Bytes| {
            let mut copy = copy.lock().expect("nothing panics while holding this");
            copy.take_if(|copy| copy.len() + piece.len() > Self::MAX_BYTES);
            copy.iter_mut().for_each(|copy| copy.extend_from_slice(piece));
        };
        body.inspect_ok(keep).boxed()
    }

    fn take(&self) -> Option<Vec<u8>> {
        self.0.lock().expect("nothing panics while holding this").take()
    }
}
