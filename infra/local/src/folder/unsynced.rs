//! What has been written and is not durable yet, and the cheapest way to make it so.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use parking_lot::Mutex;
use rustix::fs::OFlags;

use super::file;

/// Beyond this many files, one sync of the file system beats a sync of each. It is not used for
/// fewer because it also waits for what other programs have written.
#[cfg(target_os = "linux")]
const FEW: usize = 16;

/// Once this much has been written, the disk starts on it while the crawl goes on. A step's own
/// sync, which everything waits for, then has little left to do.
const WRITE_BACK_BYTES: usize = 16 << 20;

pub struct Unsynced {
    root: PathBuf,
    /// The nearest folder at or above the root that we did not have to make.
    anchor: PathBuf,
    files: Mutex<BTreeSet<PathBuf>>,
    /// Held through a sync, so that a caller whose files another has taken waits for that one.
    /// It keeps the error of a write-back, which the kernel reports only once.
    syncing: Mutex<Option<io::Error>>,
    bytes: AtomicUsize,
}

impl Unsynced {
    pub fn new(root: &Path) -> Self {
        let anchor = root.ancestors().find(|folder| folder.is_dir()).unwrap_or(root).to_owned();
        let (files, syncing, bytes) = Default::default();
        Self { root: root.to_owned(), anchor, files, syncing, bytes }
    }

    pub fn add(&self, path: PathBuf) {
        let mut files = self.files.lock();
        #[cfg(target_os = "linux")]
        if files.len() > FEW {
            return;
        }
        files.insert(path);
    }

    /// Notes bytes that have been written to a file that was added.
    pub fn wrote(self: &Arc<Self>, bytes: usize) {
        let before = self.bytes.fetch_add(bytes, Ordering::Relaxed);
        if before < WRITE_BACK_BYTES && before + bytes >= WRITE_BACK_BYTES {
            let this = self.clone();
            tokio::task::spawn_blocking(move || {
                let mut failure = this.syncing.lock();
                *failure = failure.take().or_else(|| this.sync_now().err());
            });
        }
    }

    pub fn sync(&self) -> io::Result<()> {
        let mut failure = self.syncing.lock();
        failure.take().map_or_else(|| self.sync_now(), Err)
    }

    fn sync_now(&self) -> io::Result<()> {
        self.bytes.store(0, Ordering::Relaxed);
        let files = std::mem::take(&mut *self.files.lock());
        if files.is_empty() {
            return Ok(());
        }
        // The next caller may be waiting on these files too, and must not be told that all is well.
        self.flush(&files).inspect_err(|_| self.files.lock().extend(files))
    }

    fn flush(&self, files: &BTreeSet<PathBuf>) -> io::Result<()> {
        let Some(root) = file::if_present(File::open(&self.root))? else { return Ok(()) };
        #[cfg(target_os = "linux")]
        if files.len() > FEW {
            return Ok(rustix::fs::syncfs(root)?);
        }
        let mut folders = BTreeSet::new();
        for path in files {
            if let Some((file, _)) = if_ours(file::open(path, OFlags::RDONLY))? {
                rustix::fs::fsync(file)?;
            }
            // Any folder above may be new, made by us or by a rival that has not synced yet.
            let above = path.ancestors().skip(1);
            folders.extend(above.take_while(|folder| folder.starts_with(&self.anchor)));
        }
        for path in folders.into_iter().filter(|path| **path != self.root && path.is_dir()) {
            if let Some(folder) = if_ours(file::if_present(File::open(path)))? {
                where_supported(rustix::fs::fsync(folder).map_err(io::Error::from))?;
            }
        }
        // Last, because on macOS only this call empties the drive's cache.
        where_supported(root.sync_all())
    }
}

/// What we may not read, we did not write.
fn if_ours<T>(opened: io::Result<Option<T>>) -> io::Result<Option<T>> {
    match opened {
        Err(error) if error.kind() == ErrorKind::PermissionDenied => Ok(None),
        opened => opened,
    }
}

/// Some network file systems cannot sync a folder, and have no need to.
fn where_supported(synced: io::Result<()>) -> io::Result<()> {
    match synced {
        Err(error) if matches!(error.kind(), ErrorKind::InvalidInput | ErrorKind::Unsupported) => {
            Ok(())
        }
        synced => synced,
    }
}
