//! Takes a successful response's body to the store.
//!
//! A body that is small, or is to be scraped or packed, is held whole. Any other is streamed to a
//! file in parts, and can be carried on from the end of any of them.

mod stream;

use std::borrow::Cow;

use honeybee_bodies::digests::Digests;
use honeybee_bodies::files::{About, Kept};
use honeybee_bodies::warc::Capture;
use honeybee_core::entry::{FirstResponse, Partial};
use honeybee_core::names::{self, Served};
use honeybee_core::preferences::Signals;
use honeybee_core::record::BodyInfo;
use honeybee_core::spec::{DeliveryMode, Kind, StoreMode};
use honeybee_core::{Entry, Failure, Hop, Role, media_type};
use honeybee_documents as documents;
use honeybee_extract::limits::MAX_SCRIPT_TIME;
use honeybee_extract::{
    Call, Document, Link, LinkKind, Page, Parts, Reader, header_forbids_following,
};
use honeybee_media::{Sample, dimensions, is_mislabelled_html};
use honeybee_net::browsing::Rendered;
use honeybee_net::coding::{self, Coding};
use honeybee_net::headers::{self, ContentRange};
use honeybee_net::{Response, disposition, packed};
use http::header::{CONTENT_ENCODING, ETAG, LAST_MODIFIED, REFRESH, TRANSFER_ENCODING};
use http::{HeaderMap, StatusCode};

use super::body::{Body, too_slow};
use super::buffer::{Buffer, SMALL_BYTES};
use super::gate::{self, MAX_HELD_BYTES};
use super::tee::Tee;
use super::{Downloaded, Downloader, Halt, expect, resume};
use crate::policy::rendering::Plan;

struct Download<'a> {
    downloader: &'a Downloader,
    entry: &'a Entry,
    hop: &'a Hop,
    private: bool,
    status: StatusCode,
    headers: HeaderMap,
    content_type: Option<String>,
    /// The decoded size of the whole body, if the server has said it.
    total: Option<u64>,
    body: Body<'a>,
    buffer: Buffer<'a>,
    signals: Signals,
    first: FirstResponse,
    /// How many it may use.
    connections: u32,
    plan: Plan,
    rendered: Option<Box<Rendered>>,
}

pub(super) async fn save(
    downloader: &Downloader,
    entry: &Entry,
    hop: &Hop,
    mut response: Response,
    signals: Signals,
    (connections, plan): (u32, Plan),
    partial: &mut Option<Box<Partial>>,
) -> Result<Downloaded, Halt> {
    keep_own_coding(downloader, entry, hop, &mut response).await?;
    let asked_for_range = partial.is_some();
    let resumed = partial.as_deref().and_then(|it| resume::the_rest(it, entry, &response));
    let Response { status, mut headers, private, body, rendered } = response;
    let codings = coding::codings(&headers);
    if resumed.is_none() {
        if let Some(stale) = partial.take() {
            downloader.store.files.abandon(&stale).await?;
        }
        let is_all =
            headers::content_range(&headers).is_some_and(|ContentRange { bytes, total }| {
                bytes.start == 0
                    && total == Some(bytes.end)
                    && total == headers::content_length(&headers)
            });
        if !status.is_success() || (status == StatusCode::PARTIAL_CONTENT && !is_all) {
            return Err(resume::wrong_part().into());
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
    let body = if keeps_as_sent {
        // Readers of archives know neither `x-gzip` nor a transfer coding.
        headers.insert(CONTENT_ENCODING, (&Coding::Gzip).into());
        headers.remove(TRANSFER_ENCODING);
        as_sent.around(body)
    } else {
        body
    };
    let is_invariant = !headers::varies(&headers);
    let offset = partial.as_ref().map_or(0, |partial| partial.draft.size);
    let body = Body::new(downloader, &headers, body, offset, limit);
    let buffer = Buffer::new(&downloader.resources.buffers, total);
    let mut first = partial.as_ref().map(|partial| partial.first.clone()).unwrap_or_default();
    first.last_modified = headers::kept(&headers, LAST_MODIFIED).or(first.last_modified);
    if downloader.spec.content_disposition && resumed.is_none() {
        first.file_name = disposition::file_name(&headers);
    }
    let mut download = Download {
        downloader,
        entry,
        hop,
        private,
        status,
        headers,
        content_type,
        total,
        body,
        buffer,
        signals,
        first,
        connections,
        plan,
        rendered,
    };

    if resumed.is_none() {
        if download.hold().await? {
            return download.keep_whole(as_sent.take()).await;
        }
        download.read_first_tags();
        download.first = download.inspect(download.buffer.start(), false)?;
    }
    let mut page = download.page_of_headers(resumed.is_some());
    if download.is_refused() {
        if let Some(stale) = partial.take() {
            downloader.store.files.abandon(&stale).await?;
        }
        return Ok(download.refused(page, false));
    }
    let signals = download.signals.clone();
    let kind = download.document_kind();
    let body = if let Some((digests, _)) = resumed {
        download.stream(digests, partial, true).await?
    } else {
        drop(as_sent.take());
        // A server that has ignored or mishandled `Range` would make us start again for ever.
        let may_suspend = headers::accepts_ranges(&download.headers)
            && !asked_for_range
            && entry.progress.attempts == 0;
        download.stream(Digests::new(entry.checksum.as_ref()), partial, may_suspend).await?
    };
    page.scraped.unconverted = kind.and_then(|kind| kind.refusal(body.bytes?));
    Ok(Downloaded { status, body, page, is_invariant, signals, ..Downloaded::default() })
}

/// Leaves a compressed file as it is, unless the job is to read it or a browser would load it.
async fn keep_own_coding(
    downloader: &Downloader,
    entry: &Entry,
    hop: &Hop,
    response: &mut Response,
) -> Result<(), Halt> {
    let Downloader { spec, extractor, abort, .. } = downloader;
    if !response.headers.contains_key(CONTENT_ENCODING) {
        return Ok(());
    }
    let names = [entry.url().path(), hop.url().path()];
    // A page about an archive, or the login page before one, may have the archive's name.
    let content_type = headers::content_type(&response.headers);
    let is_packed_page = spec.kind == Kind::Get && names.iter().any(|name| name.contains(".html."));
    let is_read = extractor.wants(content_type.as_deref(), &[], false) && !is_packed_page;
    if entry.role == Role::Asset && spec.store == StoreMode::Warc {
        return Ok(());
    }
    let range = headers::content_range(&response.headers);
    let starts_the_file = range.is_none_or(|range| range.bytes.start == 0);
    let judged = packed::keep_own_coding(response, &names, starts_the_file, is_read);
    let judged = abort.run_until_cancelled(tokio::time::timeout(spec.timeout, judged)).await;
    Ok(judged.ok_or(Halt::Stopped)?.map_err(|_| too_slow(spec.timeout))??)
}

impl<'a> Download<'a> {
    fn may_be_sitemap(&self) -> bool {
        self.entry.role == Role::Sitemap
            || (self.downloader.spec.kind == Kind::Crawl && self.entry.seq.is_some())
    }

    /// `None` unless the job has a script, and this is a page for it.
    fn script_call(&self) -> Option<Call> {
        let Entry { role, meta, seq, .. } = self.entry;
        (self.downloader.spec.extract.script.is_some() && *role == Role::Page).then(|| Call {
            status: self.status.as_u16(),
            meta: meta.clone(),
            keeps_log: *seq == Some(0),
            time_limit: MAX_SCRIPT_TIME,
        })
    }

    fn is_wanted(&self) -> bool {
        self.downloader.extractor.wants(
            self.content_type.as_deref(),
            self.buffer.start(),
            self.may_be_sitemap(),
        )
    }

    fn is_kept(&self) -> bool {
        self.downloader.keep.covers(self.entry.url(), self.hop.url())
    }

    fn parts(&self) -> Parts {
        self.downloader.parts(self.entry, self.hop)
    }

    fn is_refused(&self) -> bool {
        self.signals.refusal(self.downloader.spec.purpose, self.content_type.as_deref()).is_some()
    }

    fn refused(self, page: Page, nofollow: bool) -> Downloaded {
        let Self { status, content_type, signals, .. } = self;
        let body = BodyInfo { content_type, ..BodyInfo::default() };
        let page = page.without_content();
        Downloaded { status, body, page, nofollow, signals, ..Downloaded::default() }
    }

    fn add_usage_tags(&mut self, page: &Page) {
        for tag in &page.usage_tags {
            tag.add_to(&mut self.signals, &self.downloader.agent_name(self.entry, self.hop.url()));
        }
    }

    /// A page that is too large to scrape may still refuse the job's purpose in its head.
    fn read_first_tags(&mut self) {
        if self.downloader.spec.purpose.is_some() {
            let start = &self.buffer.start()[..self.buffer.start().len().min(SMALL_BYTES)];
            let document = Document::new(self.hop.url(), self.content_type.as_deref(), start);
            self.add_usage_tags(&Reader::default().read(&document, false));
        }
    }

    /// What the selectors find if the body is not read. A part's length is not the body's.
    fn page_of_headers(&self, is_part: bool) -> Page {
        let is_page = matches!(self.entry.role, Role::Page | Role::Detail);
        if !is_page || !self.downloader.spec.extract.reads_headers() {
            return Page::default();
        }
        let mut headers = self.headers.clone();
        if let Some(total) = self.total.filter(|_| is_part) {
            headers.insert(http::header::CONTENT_LENGTH, total.into());
        }
        self.downloader.extractor.read_headers(self.hop.url(), &headers, self.parts())
    }

    /// What kind of document it is, if the job converts those.
    fn document_kind(&self) -> Option<documents::Kind> {
        let is_asked = self.downloader.spec.extract.markdown && self.entry.role != Role::Sitemap;
        if !is_asked || self.is_refused() || !self.is_kept() {
            return None;
        }
        let start = self.buffer.start();
        let document = Document::new(self.hop.url(), self.content_type.as_deref(), start);
        if start.is_empty() && self.total.is_some_and(|total| total > 0) {
            // Its start came in an earlier step.
            return documents::Kind::labelled(&document);
        }
        documents::Kind::of(&document)
    }

    /// Reads as much as is worth holding. Returns whether that is all.
    async fn hold(&mut self) -> Result<bool, Halt> {
        if self.body.fill(&mut self.buffer, SMALL_BYTES).await? {
            return Ok(true);
        }
        if (self.is_refused() || !self.is_kept()) && !self.is_wanted() {
            return Ok(false);
        }
        let is_judged = self.downloader.spec.expect.is_some();
        let is_read = is_judged || self.is_wanted() || self.document_kind().is_some();
        let most = if self.downloader.spec.store == StoreMode::Warc || is_read {
            MAX_HELD_BYTES
        } else {
            // One part is one request if it is all, and three if it is sent as a part.
            self.downloader.store.files.part_size(0)
        };
        if self.total.is_some_and(|total| total > most as u64) {
            return Ok(false);
        }
        self.body.fill(&mut self.buffer, most).await
    }

    /// The file's name, and the entry that stands in line for it.
    fn name(&self) -> (Cow<'a, Entry>, String) {
        let name = |file_name| {
            let served = Served { content_type: self.content_type.as_deref(), file_name };
            names::natural(&self.downloader.spec, self.entry, served)
        };
        match self.first.file_name.as_deref().map(|own| name(Some(own))) {
            // `name_taken` was said of the name that the URL gives.
            Some(own) if own != name(None) => {
                (Cow::Owned(Entry { name_taken: false, ..self.entry.clone() }), own)
            }
            _ => (Cow::Borrowed(self.entry), name(None)),
        }
    }

    fn about(&self) -> About<'_> {
        let last_modified = self.first.last_modified.as_deref();
        About { content_type: self.content_type.as_deref(), last_modified }
    }

    fn is_judged(&self) -> bool {
        self.entry.role != Role::Sitemap && self.is_kept() && !self.is_refused()
    }

    fn check_size(&self, size: u64) -> Result<(), Failure> {
        if self.is_judged() { expect::check_size(&self.downloader.spec, size) } else { Ok(()) }
    }

    /// Judges the body or its start, and adds what that shows to what the headers said.
    fn inspect(&self, bytes: &[u8], is_all: bool) -> Result<FirstResponse, Failure> {
        let (spec, content_type) = (&self.downloader.spec, self.content_type.as_deref());
        if self.is_judged() {
            expect::check_kind(spec, Sample { bytes, is_all, content_type })?;
        }
        let size = if is_all { Some(self.body.size) } else { self.total };
        size.map_or(Ok(()), |size| self.check_size(size))?;
        // A page about a file, such as a wiki has, may bear that file's name.
        let is_for_a_file = spec.kind == Kind::Get || self.entry.role == Role::Asset;
        let is_mislabelled = |name: &str| is_mislabelled_html(name, content_type, bytes);
        let mislabelled = is_for_a_file
            && (is_mislabelled(self.entry.url().path()) || is_mislabelled(&self.name().1));
        Ok(FirstResponse { dimensions: dimensions(bytes), mislabelled, ..self.first.clone() })
    }

    fn info(&self, size: u64, sha256: &[u8]) -> BodyInfo {
        BodyInfo {
            content_type: self.content_type.clone(),
            etag: headers::kept(&self.headers, ETAG),
            last_modified: self.first.last_modified.clone(),
            dimensions: self.first.dimensions,
            mislabelled: self.first.mislabelled,
            bytes: Some(size),
            sha256: Some(hex::encode(sha256)),
            ..BodyInfo::default()
        }
    }

    fn file_info(&self, kept: Kept) -> BodyInfo {
        BodyInfo { path: Some(kept.address), ..self.info(kept.size, &kept.sha256) }
    }

    async fn keep_whole(mut self, as_sent: Option<Vec<u8>>) -> Result<Downloaded, Halt> {
        let (downloader, entry) = (self.downloader, self.entry);
        let (is_wanted, may_be_sitemap) = (self.is_wanted(), self.may_be_sitemap());
        let kind = self.document_kind();
        let held = self.buffer.take().await?;
        let body = held.bytes.clone();
        let content_type = self.content_type.clone();
        let document = Document::new(self.hop.url(), content_type.as_deref(), &body);
        downloader.check_session(entry, &document)?;
        self.first = self.inspect(&body, true)?;
        let mut digests = Digests::new(entry.checksum.as_ref());
        digests.update(&body);
        let sha256 = digests.verify(entry.checksum.as_ref())?;

        let mut page = if is_wanted && !kind.is_some_and(documents::Kind::is_binary) {
            let document = Document { headers: &self.headers, parts: self.parts(), ..document };
            let call = self.script_call();
            let is_stoppable = call.is_some();
            tokio::select! {
                biased;
                page = downloader.extractor.read(&document, &body, may_be_sitemap, call) => page,
                // Many pages may be waiting for a script that takes seconds over each.
                () = downloader.abort.cancelled(), if is_stoppable => return Err(Halt::Stopped),
            }
        } else {
            self.page_of_headers(false)
        };
        let is_html = content_type.as_deref().is_some_and(media_type::is_html);
        if let Some(lack) = self.plan.lack(&page, &downloader.spec.extract).filter(|_| is_html) {
            return Err(Halt::Lacking(lack));
        }
        if let Some(kind) = kind.filter(|_| page.scraped.markdown.is_none() && !self.is_refused()) {
            let document = Document::new(self.hop.url(), content_type.as_deref(), &body);
            downloader.convert(entry, self.hop, kind, &document).await?.add_to(&mut page.scraped);
        }
        if !downloader.link_budget.admits(&page, body.len()) && !entry.progress.heavy {
            if downloader.spec.delivery_of(&self.hop.request) == DeliveryMode::AtLeastOnce {
                return Err(Halt::Deferred);
            }
            page.links_dropped += std::mem::take(&mut page.links).len() as u64;
            page.hypertext = None;
        }
        let refresh = self.headers.get(REFRESH).map(|value| headers::text(value.as_bytes()));
        let refresh = refresh.as_deref().and_then(honeybee_extract::refresh_url);
        let refresh = refresh.and_then(|url| headers::resolve(url.as_bytes(), self.hop.url()).ok());
        let has_script = downloader.spec.extract.script.is_some();
        let kind = if has_script { LinkKind::Unfollowed } else { LinkKind::Page };
        page.links.extend(refresh.map(|url| Link::get(url, kind)));
        let nofollow = self.forbids_following(&page);
        self.add_usage_tags(&page);
        if self.is_refused() {
            return Ok(self.refused(page, nofollow));
        }
        if page.script_error.is_some() {
            let Self { status, signals, .. } = self;
            return Ok(Downloaded { status, page, signals, ..Downloaded::default() });
        }

        let mut info = match downloader.spec.store {
            _ if !self.is_kept() => self.info(self.body.size, &sha256),
            StoreMode::None => self.info(self.body.size, &sha256),
            StoreMode::Files => {
                let (owner, name) = self.name();
                let kept =
                    downloader.store.files.put(&owner, &name, body, sha256, self.about()).await??;
                self.file_info(kept)
            }
            StoreMode::Warc => {
                let (url, status, headers) = (self.hop.url(), self.status, &self.headers);
                let capture = Capture { url, status, headers, body: &body, sha256, as_sent };
                let warc = Some(
                    downloader.store.pack.add(capture, &entry.request, &self.hop.request).await?,
                );
                BodyInfo { warc, ..self.info(self.body.size, &sha256) }
            }
        };
        match self.rendered.take() {
            Some(rendered) if self.is_kept() => {
                let (owner, name) = self.name();
                info.rendition = downloader.keep_rendition(&owner, &name, *rendered).await?;
            }
            Some(_) => info.rendition.rendered = true,
            None => {
                info.rendition.shell =
                    page.is_shell && entry.role != Role::Asset && !self.first.mislabelled
            }
        }
        let is_invariant = !headers::varies(&self.headers);
        let Self { status, signals, .. } = self;
        Ok(Downloaded { status, body: info, page, nofollow, is_invariant, signals })
    }

    fn forbids_following(&self, page: &Page) -> bool {
        let agent = self.downloader.agent_name(self.entry, self.hop.url());
        let mut tags = self.headers.get_all("x-robots-tag").iter();
        page.forbids_following(&agent)
            || tags.any(|tag| header_forbids_following(&headers::text(tag.as_bytes()), &agent))
    }
}
