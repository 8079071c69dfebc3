//! A folder, or a prefix in a bucket, that an export writes into.
//!
//! Only `--sync` replaces or removes a file, and only one that is still as an export wrote it.

use std::path::PathBuf;
use std::sync::Arc;

use honeybee_bodies::files::{Files, Original, marked_digest};
use honeybee_bodies::read::Body;
use honeybee_core::ports::Store;
use honeybee_core::upload::download;
use honeybee_core::urls::stable_hash;
use honeybee_core::{Entry, JobId, names};

use super::ledger::{Ledger, Line};
use super::sha256_of;
use crate::lines::LineSet;
use crate::{Error, Result};

/// Where an export goes.
pub struct Target {
    pub store: Arc<dyn Store>,
    /// The same folder, unless it is in a bucket.
    pub path: Option<PathBuf>,
    /// The `--format`.
    pub format: &'static str,
    pub sync: bool,
}

/// What an export did in its folder, in files.
#[derive(Debug, Default)]
pub struct Changes {
    pub written: u64,
    /// They were there already.
    pub unchanged: u64,
    /// They got a suffix, since a file with other content has their name.
    pub displaced: u64,
    pub removed: u64,
    /// An earlier export wrote them and this one did not. `--sync` would remove them.
    pub stale: u64,
    /// As `stale`, but someone has changed them, so they stay in any case.
    pub edited: u64,
}

pub struct Folder {
    job: JobId,
    store: Arc<dyn Store>,
    is_bucket: bool,
    files: Files,
    ledger: Ledger,
    sync: bool,
    /// In lower case, since the folder may be copied to where case does not tell names apart.
    names: LineSet,
    changes: Changes,
}

impl Folder {
    pub async fn open(job: &JobId, Target { path, store, format, sync }: Target) -> Result<Self> {
        // An earlier try may have been cut off in the middle of a file.
        store.sweep(job).await?;
        let files = Files::new(store.clone(), String::new(), job.clone());
        let ledger = match &path {
            Some(path) => Ledger::open(path, format)?,
            None => Ledger::fetch(&store, format).await?,
        };
        let (job, is_bucket, names) = (job.clone(), path.is_none(), LineSet::new()?);
        Ok(Self { job, store, is_bucket, files, ledger, sync, names, changes: Changes::default() })
    }

    /// The first release kept no ledger. Its exports are known by their marks and by how they
    /// start, since a file that `get` downloaded has a mark too.
    pub(crate) async fn adopt(&self, extension: &str, start: &[u8]) -> Result<()> {
        if !self.ledger.is_new {
            return Ok(());
        }
        let mut after = None;
        loop {
            let mut names = self.store.list("", after.as_deref()).await?;
            for name in names.iter().filter(|name| name.ends_with(extension)) {
                if let Some(sha256) = self.store.stat(name).await?.as_ref().and_then(marked_digest)
                    && self.store.read(name, 0..start.len() as u64).await? == start
                {
                    self.ledger.add(name, "", &sha256)?;
                }
            }
            let Some(last) = names.pop() else { return Ok(()) };
            after = Some(last);
        }
    }

    /// `original` must have its digest.
    pub(crate) async fn add(
        &mut self,
        original: Original<'_>,
        name: &str,
        body: Body,
    ) -> Result<()> {
        let sha256 = original.sha256.expect("the caller knows it");
        let name_taken = !self.names.insert(&name.to_lowercase())?;
        let entry = Entry { name_taken, ..original.entry()? };
        // The answers to different requests are not versions of one file.
        let url = &match original.payload {
            Some(_) => format!("{} {:016x}", original.url, stable_hash(&entry.request.exact())),
            None => original.url.to_owned(),
        };
        let no_name =
            |why| Error::Failed(format!("could not save {name}: {why}. Use an empty folder"));
        for (position, name) in names::candidates(name, &entry).enumerate() {
            if self.sync {
                self.make_way(&name, url, sha256).await?;
            }
            match self.digest(&name).await? {
                Some(held) if held != sha256 => continue,
                Some(_) => {
                    self.ledger.keep(&name, sha256)?;
                    self.changes.unchanged += 1;
                }
                None => {
                    self.ledger.add(&name, url, sha256)?;
                    let address = self.files.copy(original, &name, body).await?;
                    let address = address.map_err(|failure| no_name(failure.to_string()))?;
                    // It differs if a folder has the name.
                    let saved = &address[self.store.address("").len()..];
                    if !self.ledger.keep(saved, sha256)? {
                        self.ledger.add(saved, url, sha256)?;
                        self.ledger.keep(saved, sha256)?;
                    }
                    self.changes.written += 1;
                }
            }
            self.changes.displaced += u64::from(position > 0);
            return Ok(());
        }
        Err(no_name("other files have taken every name that it could have".to_owned()))
    }

    /// Removes what earlier exports left under this name, and their copies of this body under others.
    async fn make_way(&self, name: &str, url: &str, sha256: &str) -> Result<()> {
        for line in self.ledger.rivals(name, url)? {
            if (line.name == name) != (line.sha256 == sha256) && self.is_untouched(&line).await? {
                self.remove(&line).await?;
            }
        }
        Ok(())
    }

    async fn is_untouched(&self, line: &Line) -> Result<bool> {
        Ok(self.digest(&line.name).await?.as_ref() == Some(&line.sha256))
    }

    async fn remove(&self, line: &Line) -> Result<()> {
        self.store.delete(std::slice::from_ref(&line.name)).await?;
        self.ledger.remove(line)
    }

    /// `None` if there is no such file.
    async fn digest(&self, name: &str) -> Result<Option<String>> {
        let Some(stat) = self.store.stat(name).await? else { return Ok(None) };
        // An object cannot be edited, only replaced, and its mark goes with it.
        if let Some(sha256) = marked_digest(&stat).filter(|_| self.is_bucket) {
            return Ok(Some(sha256));
        }
        let body = download(self.store.clone(), name.to_owned(), 0..stat.size);
        Ok(Some(sha256_of(body).await?))
    }

    /// Deals with the files of earlier exports, once this one has stopped. If it is not whole, or
    /// has no files, it removes none.
    pub async fn tidy(&mut self, is_whole: bool) -> Result<()> {
        let removes = self.sync && is_whole && self.changes.written + self.changes.unchanged > 0;
        let mut position = 0;
        while let Some((next, line)) = self.ledger.next_stale(position)? {
            position = next;
            match self.digest(&line.name).await? {
                None => self.ledger.remove(&line)?,
                // Another version has taken its place.
                Some(held) if held != line.sha256 && self.ledger.lists(&line.name, &held)? => {
                    self.ledger.remove(&line)?;
                }
                Some(held) if held != line.sha256 => self.changes.edited += 1,
                Some(_) if removes => {
                    self.remove(&line).await?;
                    self.changes.removed += 1;
                }
                Some(_) => self.changes.stale += 1,
            }
        }
        Ok(())
    }

    /// Ends an export, also one that has failed or was interrupted.
    pub async fn close(self) -> Result<Changes> {
        let swept = self.store.sweep(&self.job).await;
        self.files.sync().await?;
        self.ledger.save()?;
        self.ledger.send_back(&self.store, &self.job).await?;
        swept?;
        Ok(self.changes)
    }
}
