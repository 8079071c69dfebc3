//! The store, as files under one folder.
//!
//! A small `put` or `read` and a `stat` are the hot path. They mostly touch the kernel's caches and
//! cost less than a hand-over to another thread, so they run inline.

mod draft;
mod file;
mod listing;
mod place;
mod unsynced;

use std::io;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use bytes::Bytes;
use honeybee_core::ports::{Draft, Label, Placed, Stat, Store};
use honeybee_core::{Error, JobId, Result};

use self::place::Placer;
use self::unsynced::Unsynced;
use crate::{blocking, fault};

const PART_BYTES: usize = 1 << 20;
const INLINE_BYTES: usize = 256 << 10;

/// How the names of drafts and temporary files begin.
const HIDDEN: &str = ".honeybee-";

#[derive(Clone)]
pub struct Folder {
    root: Arc<Path>,
    placer: Arc<Placer>,
    unsynced: Arc<Unsynced>,
}

impl Folder {
    pub fn new(root: &Path) -> Result<Self> {
        let absolute = std::path::absolute(root).map_err(|cause| {
            Error::blocked(format!("find the folder {root:?}"), cause, "Give its full path")
        })?;
        let unsynced = Arc::new(Unsynced::new(&absolute));
        Ok(Self { root: absolute.into(), placer: Arc::default(), unsynced })
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    fn path(&self, key: &str) -> Result<PathBuf> {
        if key.contains('\0') || key.split('/').any(|segment| matches!(segment, "" | "." | "..")) {
            return Err(Error::blocked(
                format!("use the name {key:?} in {}", self.root.display()),
                "it is not a plain relative path",
                "Use a name that stays inside the folder",
            ));
        }
        Ok(self.root.join(key))
    }

    /// Says what became of an attempt to give a file the name `path`.
    fn placed(&self, path: PathBuf, attempt: io::Result<()>) -> Result<Placed> {
        let placed = match attempt {
            Ok(()) => Placed::Created,
            // If the root itself is in the way, no other name would fare better.
            Err(cause) if file::name_is_unusable(&cause) && self.root.is_dir() => Placed::Taken,
            Err(cause) => return Err(fault::file("write", &path, cause)),
        };
        // Even a taken name: a worker that died before its sync may have put our file there.
        self.unsynced.add(path);
        Ok(placed)
    }

    fn put_now(&self, path: PathBuf, body: &[u8], label: &Label) -> Result<Placed> {
        let attempt = self.placer.create(&path, |file| {
            file.write_all_at(body, 0)?;
            file::set_label(file, label)
        });
        self.placed(path, attempt).inspect(|_| self.unsynced.wrote(body.len()))
    }

    async fn off_thread<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Self) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let folder = self.clone();
        blocking(move || work(&folder)).await
    }
}

#[async_trait]
impl Store for Folder {
    fn address(&self, key: &str) -> String {
        self.root.join(key).to_string_lossy().into_owned()
    }

    fn replacing(&self) -> Arc<dyn Store> {
        Arc::new(Self { placer: Arc::new(Placer::replacing()), ..self.clone() })
    }

    fn part_size(&self, _parts: u32) -> usize {
        PART_BYTES
    }

    async fn read(&self, key: &str, range: Range<u64>) -> Result<Bytes> {
        let path = self.path(key)?;
        let is_small = range.end.saturating_sub(range.start) <= INLINE_BYTES as u64;
        let read = move || match file::read(&path, range) {
            Ok(Some(bytes)) => Ok(bytes.into()),
            Ok(None) => Err(Error::Missing(path.display().to_string())),
            Err(cause) => Err(fault::file("read", &path, cause)),
        };
        if is_small { read() } else { blocking(read).await }
    }

    async fn stat(&self, key: &str) -> Result<Option<Stat>> {
        let path = self.path(key)?;
        file::stat(&path).map_err(|cause| fault::file("look at", &path, cause))
    }

    async fn put(&self, key: &str, body: Bytes, label: &Label) -> Result<Placed> {
        let path = self.path(key)?;
        if body.len() <= INLINE_BYTES {
            return self.put_now(path, &body, label);
        }
        let label = label.clone();
        self.off_thread(move |folder| folder.put_now(path, &body, &label)).await
    }

    async fn upload_url(&self, _key: &str, _valid_for: Duration) -> Result<Option<String>> {
        Ok(None)
    }

    async fn begin(&self, key: &str, owner: &JobId, _label: &Label) -> Result<Draft> {
        self.path(key)?;
        let owner = owner.clone();
        self.off_thread(move |folder| folder.begin_draft(&owner)).await
    }

    async fn put_part(&self, _key: &str, draft: &Draft, part: Bytes) -> Result<()> {
        let draft = draft.clone();
        self.off_thread(move |folder| folder.write_part(&draft, &part)).await
    }

    async fn finish(&self, key: &str, draft: &Draft, label: &Label) -> Result<Placed> {
        let (path, draft, label) = (self.path(key)?, draft.clone(), label.clone());
        self.off_thread(move |folder| folder.finish_draft(&draft, path, &label)).await
    }

    async fn abandon(&self, _key: &str, draft: &Draft) -> Result<()> {
        let path = self.draft_path(draft)?;
        blocking(move || remove(&path)).await
    }

    async fn sweep(&self, owner: &JobId) -> Result<()> {
        let owner = owner.clone();
        self.off_thread(move |folder| folder.sweep_drafts(&owner)).await
    }

    async fn sync(&self) -> Result<()> {
        self.off_thread(|folder| {
            folder.unsynced.sync().map_err(|cause| fault::file("sync", &folder.root, cause))
        })
        .await
    }

    async fn list(&self, prefix: &str, after: Option<&str>) -> Result<Vec<String>> {
        let top = match prefix {
            "" => self.root.to_path_buf(),
            _ => self.path(prefix.strip_suffix('/').unwrap_or(prefix))?,
        };
        let (prefix, after) = (prefix.to_owned(), after.unwrap_or_default().to_owned());
        blocking(move || {
            listing::list(&top, &prefix, &after).map_err(|cause| fault::file("list", &top, cause))
        })
        .await
    }

    async fn delete(&self, keys: &[String]) -> Result<()> {
        let paths = keys.iter().map(|key| self.path(key)).collect::<Result<Vec<_>>>()?;
        self.off_thread(move |folder| {
            for path in paths {
                remove(&path)?;
                for above in path.ancestors().skip(1).take_while(|above| **above != *folder.root) {
                    // This fails for a folder that still holds something.
                    if std::fs::remove_dir(above).is_err() {
                        break;
                    }
                }
            }
            Ok(())
        })
        .await
    }
}

fn remove(path: &Path) -> Result<()> {
    match std::fs::remove_file(path) {
        Err(cause) if !file::is_absent(&cause) && !path.is_dir() => {
            Err(fault::file("remove", path, cause))
        }
        _ => Ok(()),
    }
}
