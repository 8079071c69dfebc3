//! Puts bodies into files, and never over anything.
//!
//! A file carries a mark that says which job got it from which URL. By that a later job knows what
//! it already has, and a worker knows the file that its dead predecessor left.

use std::sync::Arc;

use bytes::{Bytes, BytesMut};
use futures::TryStreamExt;
use futures::stream::BoxStream;
use honeybee_core::entry::{Home, Partial};
use honeybee_core::ports::{Draft, Label, Placed, Stat, Store};
use honeybee_core::record::BodyInfo;
use honeybee_core::upload::download;
use honeybee_core::urls::stable_hash;
use honeybee_core::{Entry, Error, FORMAT, Failure, JobId, Payload, Reason, Record, Result, names};
use honeybee_net::date;
use sha2::{Digest, Sha256};

use crate::digests::{Digests, Sha256Digest};

pub struct Files {
    store: Arc<dyn Store>,
    prefix: String,
    job: JobId,
    /// `--remote-time`.
    keeps_times: bool,
}

/// The headers that are kept with a file.
#[derive(Clone, Copy, Default)]
pub struct About<'a> {
    pub content_type: Option<&'a str>,
    pub last_modified: Option<&'a str>,
}

/// A whole file.
pub struct Kept {
    pub address: String,
    pub size: u64,
    pub sha256: Sha256Digest,
}

/// What is known of a body that is to be copied.
#[derive(Clone, Copy)]
pub struct Original<'a> {
    pub url: &'a str,
    pub payload: Option<&'a Arc<Payload>>,
    pub bytes: Option<u64>,
    pub sha256: Option<&'a str>,
    pub last_modified: Option<&'a str>,
}

impl<'a> From<&'a Record> for Original<'a> {
    fn from(record: &'a Record) -> Self {
        Self {
            url: &record.url,
            payload: record.request.as_ref(),
            bytes: record.bytes,
            sha256: record.sha256.as_deref(),
            last_modified: record.last_modified.as_deref(),
        }
    }
}

impl<'a> Original<'a> {
    /// For a file that no one URL gave. `url` only tells it from others.
    pub fn named(url: &'a str) -> Self {
        Self { url, payload: None, bytes: None, sha256: None, last_modified: None }
    }

    /// An entry that gives its file the names and the mark that a download would.
    pub fn entry(&self) -> Result<Entry> {
        let url = self.url.parse().map_err(|cause| Error::damaged("a record", cause))?;
        let mut entry = Entry::given(url, 0, Home::default());
        entry.request.payload = self.payload.cloned();
        Ok(entry)
    }
}

pub enum Opened {
    Kept(Kept),
    Draft(String, Draft),
}

/// A body's size and digest.
type Content = (u64, Sha256Digest);

/// 57 bytes, which ext4 keeps inside the inode. A store that marks a file before its last part
/// gets the first 17 only.
#[derive(Debug, PartialEq)]
struct Mark {
    job: u64,
    url: u64,
    content: Option<Content>,
}

impl Mark {
    fn encode(&self) -> Vec<u8> {
        let mut bytes = [&[FORMAT][..], &self.job.to_be_bytes(), &self.url.to_be_bytes()].concat();
        if let Some((size, sha256)) = self.content {
            bytes.extend(size.to_be_bytes().into_iter().chain(sha256));
        }
        bytes
    }

    /// `None` for a file that is not ours, or has been cut or added to.
    fn of(stat: &Stat) -> Option<Self> {
        let bytes = stat.mark.as_deref()?.strip_prefix(&[1])?;
        let number = |at: usize| Some(u64::from_be_bytes(*bytes.get(at..)?.first_chunk()?));
        let content = number(16).zip(bytes.get(24..).and_then(|rest| rest.try_into().ok()));
        let mark = Self { job: number(0)?, url: number(8)?, content };
        content.is_none_or(|(size, _)| size == stat.size).then_some(mark)
    }
}

/// The digest that a file had when Honeybee wrote it, in hexadecimal.
pub fn marked_digest(stat: &Stat) -> Option<String> {
    Some(hex::encode(Mark::of(stat)?.content?.1))
}

fn no_name() -> Failure {
    Failure::new(Reason::FileName, "other files have taken every name that it could have")
}

impl Files {
    pub fn new(store: Arc<dyn Store>, prefix: String, job: JobId) -> Self {
        Self { store, prefix, job, keeps_times: false }
    }

    #[must_use]
    pub fn keeping_times(self, keeps_times: bool) -> Self {
        Self { keeps_times, ..self }
    }

    pub async fn sync(&self) -> Result<()> {
        self.store.sync().await
    }

    pub fn part_size(&self, parts: u32) -> usize {
        self.store.part_size(parts)
    }

    fn keys(&self, entry: &Entry, name: &str) -> impl Iterator<Item = String> + use<> {
        let prefix = self.prefix.clone();
        names::candidates(name, entry).map(move |name| format!("{prefix}{name}"))
    }

    fn mark(&self, entry: &Entry, content: Option<Content>) -> Mark {
        Mark {
            job: stable_hash(self.job.as_str()),
            url: stable_hash(&entry.request.exact()),
            content,
        }
    }

    fn label(&self, entry: &Entry, content: Option<Content>, about: About) -> Label {
        let mark = Some(self.mark(entry, content).encode());
        let modified = about.last_modified.filter(|_| self.keeps_times).and_then(date::parse);
        Label { mark, content_type: about.content_type.map(str::to_owned), modified }
    }

    /// The file that an earlier job has put here for this URL.
    pub async fn find_earlier(&self, entry: &Entry, name: &str) -> Result<Option<BodyInfo>> {
        let ours = self.mark(entry, None);
        // The earlier list may have had another order, and so have given it the plain name, or
        // the one with a suffix.
        let first_in_line = Entry { name_taken: false, ..entry.clone() };
        for (position, key) in self.keys(&first_in_line, name).enumerate() {
            let Some(stat) = self.store.stat(&key).await? else {
                if position == 0 {
                    continue;
                }
                break;
            };
            let Some(mark) = Mark::of(&stat).filter(|mark| mark.url == ours.url) else { continue };
            if mark.job == ours.job {
                break;
            }
            if entry.checksum.is_some() && self.digest(entry, &key, stat.size).await?.is_none() {
                continue;
            }
            return Ok(Some(BodyInfo {
                path: Some(self.store.address(&key)),
                bytes: Some(stat.size),
                sha256: mark.content.map(|(_, sha256)| hex::encode(sha256)),
                ..BodyInfo::default()
            }));
        }
        Ok(None)
    }

    /// `None` if the file does not have the entry's checksum.
    async fn digest(&self, entry: &Entry, key: &str, size: u64) -> Result<Option<Sha256Digest>> {
        let mut digests = Digests::new(entry.checksum.as_ref());
        let mut pieces = download(self.store.clone(), key.to_owned(), 0..size);
        while let Some(piece) = pieces.try_next().await? {
            digests.update(&piece);
        }
        Ok(digests.verify(entry.checksum.as_ref()).ok())
    }

    /// The file at `key`, if it will do: this job got it from this URL, or it has `content`.
    async fn reuse(
        &self,
        entry: &Entry,
        key: &str,
        stat: &Stat,
        content: Option<Content>,
    ) -> Result<Option<Kept>> {
        let ours = self.mark(entry, None);
        let mark = Mark::of(stat).filter(|mark| (mark.job, mark.url) == (ours.job, ours.url));
        if mark.is_none() && content.is_none_or(|(size, _)| size != stat.size) {
            return Ok(None);
        }
        let Some(sha256) = self.digest(entry, key, stat.size).await? else { return Ok(None) };
        let found = Some((stat.size, sha256));
        let will_do = found == content
            || mark.is_some_and(|mark| mark.content.is_none() || mark.content == found);
        Ok(will_do.then(|| Kept { address: self.store.address(key), size: stat.size, sha256 }))
    }

    async fn reuse_if_there(
        &self,
        entry: &Entry,
        key: &str,
        content: Content,
    ) -> Result<Option<Kept>> {
        match self.store.stat(key).await? {
            Some(stat) => self.reuse(entry, key, &stat, Some(content)).await,
            None => Ok(None),
        }
    }

    pub async fn put(
        &self,
        entry: &Entry,
        name: &str,
        body: Bytes,
        sha256: Sha256Digest,
        about: About<'_>,
    ) -> Result<Result<Kept, Failure>> {
        let size = body.len() as u64;
        let label = self.label(entry, Some((size, sha256)), about);
        for key in self.keys(entry, name) {
            if self.store.put(&key, body.clone(), &label).await? == Placed::Created {
                return Ok(Ok(Kept { address: self.store.address(&key), size, sha256 }));
            }
            if let Some(kept) = self.reuse_if_there(entry, &key, (size, sha256)).await? {
                return Ok(Ok(kept));
            }
        }
        Ok(Err(no_name()))
    }

    /// Chooses the name for a file that comes in parts, which S3 needs before the first of them.
    pub async fn open(
        &self,
        entry: &Entry,
        name: &str,
        about: About<'_>,
    ) -> Result<Result<Opened, Failure>> {
        for key in self.keys(entry, name) {
            if let Some(stat) = self.store.stat(&key).await? {
                if let Some(kept) = self.reuse(entry, &key, &stat, None).await? {
                    return Ok(Ok(Opened::Kept(kept)));
                }
            } else if !self.clashes_with_a_folder(&key).await? {
                let label = self.label(entry, None, about);
                let draft = self.store.begin(&key, &self.job, &label).await?;
                return Ok(Ok(Opened::Draft(key, draft)));
            }
        }
        Ok(Err(no_name()))
    }

    async fn clashes_with_a_folder(&self, key: &str) -> Result<bool> {
        for (slash, _) in key.match_indices('/').filter(|(at, _)| *at >= self.prefix.len()) {
            if self.store.stat(&key[..slash]).await?.is_some() {
                return Ok(true);
            }
        }
        Ok(!self.store.list(&format!("{key}/"), None).await?.is_empty())
    }

    pub async fn append(&self, partial: &mut Partial, part: Bytes) -> Result<()> {
        partial.draft.append(&*self.store, &partial.key, part).await
    }

    pub async fn close(
        &self,
        entry: &Entry,
        name: &str,
        partial: &Partial,
        sha256: Sha256Digest,
        about: About<'_>,
    ) -> Result<Result<Kept, Failure>> {
        let Partial { key, draft, .. } = partial;
        let content = (draft.size, sha256);
        let label = self.label(entry, Some(content), about);
        // A name that was passed over may turn out to hold these very bytes.
        for other in self.keys(entry, name) {
            if other == *key && self.store.finish(key, draft, &label).await? == Placed::Created {
                return Ok(Ok(Kept { address: self.store.address(key), size: draft.size, sha256 }));
            }
            if let Some(kept) = self.reuse_if_there(entry, &other, content).await? {
                self.abandon(partial).await?;
                return Ok(Ok(kept));
            }
        }
        let error = "another file took its name while it was being downloaded";
        Ok(Err(Failure { is_transient: true, ..Failure::new(Reason::FileName, error) }))
    }

    pub async fn abandon(&self, partial: &Partial) -> Result<()> {
        self.store.abandon(&partial.key, &partial.draft).await
    }

    /// Copies a body here, under the same rules as a download. Returns its address.
    pub async fn copy(
        &self,
        original: Original<'_>,
        name: &str,
        mut pieces: BoxStream<'_, Result<Bytes>>,
    ) -> Result<Result<String, Failure>> {
        let (entry, Original { bytes, sha256, .. }) = (&original.entry()?, original);
        let about = About { content_type: None, last_modified: original.last_modified };
        let earlier = self.find_earlier(entry, name).await?;
        if let Some(path) =
            earlier.filter(|file| file.sha256.as_deref() == sha256).and_then(|file| file.path)
        {
            return Ok(Ok(path));
        }
        // A small body under a free name needs no draft, which would take most of its time.
        let is_small = bytes.is_some_and(|size| size <= self.part_size(0) as u64);
        if is_small && self.store.stat(&format!("{}{name}", self.prefix)).await?.is_none() {
            let body = Bytes::from(pieces.try_collect::<Vec<_>>().await?.concat());
            let sha256 = Sha256::digest(&body).into();
            return Ok(self.put(entry, name, body, sha256, about).await?.map(|kept| kept.address));
        }
        let mut partial = match self.open(entry, name, about).await? {
            Ok(Opened::Draft(key, draft)) => Partial {
                key,
                draft,
                validator: String::new(),
                total: None,
                digests: Vec::new(),
                first: Default::default(),
            },
            Ok(Opened::Kept(kept)) => return Ok(Ok(kept.address)),
            Err(failure) => return Ok(Err(failure)),
        };
        let mut digests = Digests::new(None);
        let appending = async {
            // S3 takes no small part but the last, whatever pieces the body comes in.
            let mut held = BytesMut::new();
            while let Some(piece) = pieces.try_next().await? {
                digests.update(&piece);
                held.extend_from_slice(&piece);
                while let size = self.part_size(partial.draft.parts)
                    && held.len() >= size
                {
                    self.append(&mut partial, held.split_to(size).freeze()).await?;
                }
            }
            if !held.is_empty() {
                self.append(&mut partial, held.freeze()).await?;
            }
            Ok(())
        };
        if let Err(error) = appending.await {
            self.abandon(&partial).await?;
            return Err(error);
        }
        let sha256 = digests.verify(None).expect("there is no checksum to differ from");
        Ok(self.close(entry, name, &partial, sha256, about).await?.map(|kept| kept.address))
    }
}
