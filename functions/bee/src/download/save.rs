//! Takes a successful response's body to the store.
//!
//! A body that is small, or is to be scraped or packed, is held whole. Any other is streamed to a
//! file in parts, and can be carried on from the end of any of them.

use std::sync::{Arc, Mutex};

use bytes::Bytes;
use futures::{StreamExt, TryStreamExt};
use honeybee_bodies::digests::Digests;
use honeybee_bodies::files::{Kept, Opened};
use honeybee_bodies::warc::Capture;
use honeybee_core::entry::{Entry, Hop, Partial, Role};
use honeybee_core::failure::Failure;
use honeybee_core::outcome::Reason;
use honeybee_core::record::BodyInfo;
use honeybee_core::spec::{DeliveryMode, Kind, StoreMode};
use honeybee_core::{Error, names};
use honeybee_extract::{Link, LinkKind, Page};
use honeybee_net::coding::{self, Coding};
use honeybee_net::{Pieces, Response, headers};
use http::header::{ACCEPT_RANGES, CONTENT_RANGE, ETAG, LAST_MODIFIED};
use http::{HeaderMap, StatusCode};
use tokio::sync::SemaphorePermit;

use super::body::Body;
use super::suspended::Suspended;
use super::{Downloaded, Downloader, Halt, gate, resume};

/// Every request may hold this much without asking.
const SMALL_BYTES: usize = 256 << 10;
/// The largest body that is scraped or packed. A larger one is kept as a file.
const MAX_HELD_BYTES: usize = gate::MAX_SITEMAP_BYTES as usize;

struct Download<'a> {
    downloader: &'a Downloader,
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

pub(super) async fn save(
    downloader: &Downloader,
    entry: &Entry,
    hop: &Hop,
    response: Response,
    partial: &mut Option<Box<Partial>>,
) -> Result<Downloaded, Halt> {
    let Response { status, headers, private, body } = response;
    let codings = coding::codings(&headers);
    let asked_for_range = partial.is_some();
    let resumed =
        partial.as_deref().and_then(|partial| resume::the_rest(partial, entry, status, &headers));
    if resumed.is_none() {
        if let Some(stale) = partial.take() {
            downloader.store.files.abandon(&stale).await?;
        }
        let is_all = headers::content_range(&headers).is_some_and(|(start, total)| {
            start == 0 && Some(total) == headers::content_length(&headers)
        });
        if !status.is_success() || (status == StatusCode::PARTIAL_CONTENT && !is_all) {
            return Err(Failure::new(Reason::Truncated, "the server sent the wrong part").into());
        }
    }
    // The record is of the whole body, however many parts it came in.
    let status = if resumed.is_some() { StatusCode::OK } else { status };
    let total = match &resumed {
        Some((_, total)) => Some(*total),
        None => headers::content_length(&headers).filter(|_| codings.is_empty()),
    };
    let content_type = headers::content_type(&headers);
    let limit = gate::size_limit(downloader.spec.max_size, entry.role, &headers, total)?;

    let as_sent = Tee::default();
    let keeps_as_sent = downloader.spec.store == StoreMode::Warc && codings == [Coding::Gzip];
    let body = if keeps_as_sent { as_sent.around(body) } else { body };
    let offset = partial.as_ref().map_or(0, |partial| partial.draft.size);
    let body = Body::new(downloader, &headers, body, offset, limit);
    let buffer =
        Vec::with_capacity(total.map_or(0, |total| total.min(SMALL_BYTES as u64) as usize));
    let mut download = Download {
        downloader,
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

    let (body, page) = if let Some((digests, _)) = resumed {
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
    Ok(Downloaded { status, body, page })
}

/// Waits until the process has memory to spare for a large buffer.
async fn reserve(downloader: &Downloader, bytes: usize) -> Result<SemaphorePermit<'_>, Halt> {
    let Downloader { hive, resources, abort, .. } = downloader;
    let permit = resources.buffer_bytes.acquire_many(bytes.min(hive.settings.buffer_bytes) as u32);
    abort.run_until_cancelled(permit).await.and_then(Result::ok).ok_or(Halt::Stopped)
}

impl<'a> Download<'a> {
    fn may_be_sitemap(&self) -> bool {
        self.entry.role == Role::Sitemap
            || (self.downloader.spec.kind == Kind::Crawl && self.entry.seq.is_some())
    }

    fn is_wanted(&self) -> bool {
        self.downloader.extractor.wants(
            self.content_type.as_deref(),
            &self.buffer,
            self.may_be_sitemap(),
        )
    }

    /// Reads as much as is worth holding. Returns whether that is all, and the memory it takes.
    async fn hold(&mut self) -> Result<(bool, Option<SemaphorePermit<'a>>), Halt> {
        if self.body.fill(&mut self.buffer, SMALL_BYTES).await? {
            return Ok((true, None));
        }
        let most = if self.downloader.spec.store == StoreMode::Warc || self.is_wanted() {
            MAX_HELD_BYTES
        } else {
            // One part is one request if it is all, and three if it is sent as a part.
            self.downloader.store.files.part_size(0)
        };
        let expected = self.total.map_or(most, |total| total.try_into().unwrap_or(usize::MAX));
        if expected > most {
            return Ok((false, None));
        }
        let reserved = reserve(
            self.downloader,
            (expected as u64).min(self.limit.unwrap_or(u64::MAX)) as usize,
        )
        .await?;
        if self.total.is_some() {
            self.buffer.reserve_exact(expected.saturating_sub(self.buffer.len()));
        }
        Ok((self.body.fill(&mut self.buffer, most).await?, Some(reserved)))
    }

    fn name(&self) -> String {
        names::natural(&self.downloader.spec, self.entry, self.content_type.as_deref())
    }

    fn info(&self, size: u64, sha256: &[u8]) -> BodyInfo {
        BodyInfo {
            content_type: self.content_type.clone(),
            etag: headers::kept(&self.headers, ETAG),
            last_modified: headers::kept(&self.headers, LAST_MODIFIED),
            bytes: Some(size),
            sha256: Some(hex::encode(sha256)),
            ..BodyInfo::default()
        }
    }

    fn file_info(&self, kept: Kept) -> BodyInfo {
        BodyInfo { path: Some(kept.address), ..self.info(kept.size, &kept.sha256) }
    }

    async fn keep_whole(mut self, as_sent: Option<Vec<u8>>) -> Result<(BodyInfo, Page), Halt> {
        let (downloader, entry) = (self.downloader, self.entry);
        let mut digests = Digests::new(entry.checksum.as_ref());
        digests.update(&self.buffer);
        let sha256 = digests.verify(entry.checksum.as_ref())?;

        let content_type = self.content_type.as_deref();
        let (is_wanted, may_be_sitemap) = (self.is_wanted(), self.may_be_sitemap());
        let body = Bytes::from(std::mem::take(&mut self.buffer));
        let mut page = Page::default();
        if is_wanted {
            page = downloader
                .extractor
                .read(self.hop.url(), content_type, &body, may_be_sitemap)
                .await;
        }
        if !downloader.link_budget.admits(&page, body.len()) && !entry.progress.heavy {
            if downloader.spec.delivery == DeliveryMode::AtLeastOnce {
                return Err(Halt::Deferred);
            }
            page.links_dropped += std::mem::take(&mut page.links).len() as u64;
        }
        let refresh = headers::refresh(&self.headers, self.hop.url());
        page.links.extend(refresh.map(|url| Link { url, kind: LinkKind::Page }));
        page.nofollow |= self.headers.get_all("x-robots-tag").iter().any(|value| {
            honeybee_extract::header_forbids_following(&headers::text(value.as_bytes()))
        });

        let info = match downloader.spec.store {
            StoreMode::None => self.info(self.body.size, &sha256),
            StoreMode::Files => {
                let name = self.name();
                let kept =
                    downloader.store.files.put(entry, &name, body, sha256, content_type).await??;
                self.file_info(kept)
            }
            StoreMode::Warc => {
                let (url, status, headers) = (self.hop.url(), self.status, &self.headers);
                let capture = Capture { url, status, headers, body: &body, sha256, as_sent };
                let warc = Some(downloader.store.pack.add(capture).await?);
                BodyInfo { warc, ..self.info(self.body.size, &sha256) }
            }
        };
        Ok((info, page))
    }

    async fn stream(
        mut self,
        digests: Digests,
        partial: &mut Option<Box<Partial>>,
        may_suspend: bool,
    ) -> Result<BodyInfo, Halt> {
        if self.downloader.spec.store == StoreMode::None {
            return self.discard(digests).await;
        }
        let (files, name) = (&self.downloader.store.files, self.name());
        let validator = headers::validator(&self.headers)
            .filter(|_| coding::codings(&self.headers).is_empty())
            .map(str::to_owned);
        let may_suspend = may_suspend && validator.is_some();
        let mut current = match partial.take() {
            Some(current) => current,
            None => match files.open(self.entry, &name, self.content_type.as_deref()).await?? {
                Opened::Kept(kept) => return Ok(self.file_info(kept)),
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
            Ok(kept) => return Ok(self.file_info(kept)),
            // A worker that died before its commit has ended the draft. The next try starts anew,
            // and finds the file if that worker finished it.
            Err(Halt::Hive(Error::Missing(_))) => return Err(Halt::Stopped),
            Err(halt) => halt,
        };
        let is_final = matches!(&halt, Halt::Failed(failure) if !failure.is_transient);
        let has_more = self.total.is_none_or(|total| current.draft.size < total);
        if validator.is_some() && current.draft.parts > 0 && has_more && !is_final {
            if matches!(halt, Halt::Stopped) && !self.downloader.abort.is_cancelled() {
                self.keep_connection(&current);
            }
            *partial = Some(current);
        } else {
            files.abandon(&current).await?;
        }
        Err(halt)
    }

    fn keep_connection(self, partial: &Partial) {
        let Some(total) = self.total else { return };
        let range = format!("bytes {}-{}/{total}", partial.draft.size, total - 1);
        let mut headers = self.headers;
        headers.insert(CONTENT_RANGE, range.try_into().expect("digits make a header's value"));
        let body = futures::stream::iter([Ok(self.buffer.into())]).chain(self.body.rest()).boxed();
        let response =
            Response { status: StatusCode::PARTIAL_CONTENT, headers, private: self.private, body };
        self.downloader
            .resources
            .suspended
            .keep(partial, Suspended { hop: self.hop.clone(), response });
    }

    async fn write_parts(
        &mut self,
        partial: &mut Partial,
        mut digests: Digests,
        may_suspend: bool,
    ) -> Result<Kept, Halt> {
        let (downloader, entry) = (self.downloader, self.entry);
        let mut ended = false;
        while !ended || !self.buffer.is_empty() {
            let part_size = downloader.store.files.part_size(partial.draft.parts);
            let _reserved = reserve(self.downloader, part_size).await?;
            self.buffer.reserve(part_size.saturating_sub(self.buffer.len()) + SMALL_BYTES);
            ended = ended || self.body.fill(&mut self.buffer, part_size).await?;
            if ended && self.total.is_some_and(|total| total != self.body.size) {
                return Err(Failure::new(Reason::Truncated, "the body is not whole").into());
            }
            let rest = self.buffer.split_off(part_size.min(self.buffer.len()));
            let part = Bytes::from(std::mem::replace(&mut self.buffer, rest));
            digests.update(&part);
            downloader.store.files.append(partial, part).await?;
            partial.digests = digests.save();
            if may_suspend && !ended && downloader.suspend.is_cancelled() {
                return Err(Halt::Stopped);
            }
        }
        let sha256 = digests.verify(entry.checksum.as_ref())?;
        let content_type = self.content_type.as_deref();
        Ok(downloader
            .store
            .files
            .close(entry, &self.name(), partial, sha256, content_type)
            .await??)
    }

    async fn discard(mut self, mut digests: Digests) -> Result<BodyInfo, Halt> {
        loop {
            let ended = self.body.fill(&mut self.buffer, SMALL_BYTES).await?;
            digests.update(&self.buffer);
            self.buffer.clear();
            if ended {
                return Ok(
                    self.info(self.body.size, &digests.verify(self.entry.checksum.as_ref())?)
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
