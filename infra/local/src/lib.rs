//! Honeybee's ports on one machine: the table and the queue in SQLite, the store in files.
//! Of Honeybee's crates, it may depend only on `honeybee-core`.
//!
//! Any number of processes may use one hive at once.

mod busy;
mod clock;
mod database;
mod fault;
mod folder;
mod queue;
mod reserve;
mod table;

use std::fs::{self, DirBuilder};
use std::io;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use async_trait::async_trait;
use honeybee_core::ports::{Outside, Queue, Store, Table};
use honeybee_core::time::{Clock, SystemClock};
use honeybee_core::{Error, Hive, JobId, Result, Settings};
use tokio::sync::Notify;
use tokio::task::JoinError;

use crate::database::Database;
use crate::folder::Folder;
use crate::queue::SqliteQueue;
use crate::table::SqliteTable;

const DATABASE: &str = "hive.db";

/// A hive in a folder. Cheap to clone.
#[derive(Clone)]
pub struct LocalHive {
    database: Database,
    store: Folder,
    sent: Arc<Notify>,
}

impl LocalHive {
    /// Opens the hive in `dir`, and creates it if there is none. It blocks.
    pub fn open(dir: &Path) -> Result<Self> {
        Self::open_with_clock(dir, Arc::new(SystemClock))
    }

    /// `machine` stands for the machine's clock, which may be set back.
    pub fn open_with_clock(dir: &Path, machine: Arc<dyn Clock>) -> Result<Self> {
        let store = Folder::new(dir)?;
        let dir = store.root();
        create(dir).map_err(|cause| fault::file("create the hive", dir, cause))?;
        let database = Database::open(dir.join(DATABASE), machine)?;
        reserve::keep(dir);
        Ok(Self { database, store, sent: Arc::default() })
    }

    pub fn exists(dir: &Path) -> bool {
        dir.join(DATABASE).is_file()
    }

    /// Gives up the space that the hive keeps for deleting a job from a full disk.
    pub fn make_room(dir: &Path) {
        reserve::release(dir);
    }

    /// Fails for a hive that could be opened only for reading.
    pub fn check_writable(&self) -> Result<()> {
        self.database.check_writable()
    }

    pub async fn jobs_being_deleted(&self) -> Result<Vec<JobId>> {
        let ids = self.database.read(table::jobs_being_deleted).await?;
        Ok(ids.into_iter().filter_map(|id| id.parse().ok()).collect())
    }

    pub fn table(&self) -> Arc<dyn Table> {
        Arc::new(SqliteTable::new(self.database.clone()))
    }

    /// The object `key` is the file `DIR/key`.
    pub fn store(&self) -> Arc<dyn Store> {
        Arc::new(self.store.clone())
    }

    /// A queue that receives the messages of `only` that job, or of every job.
    pub fn queue(&self, only: Option<JobId>) -> Arc<dyn Queue> {
        Arc::new(SqliteQueue::new(self.database.clone(), only, self.sent.clone()))
    }

    /// All the ports together, with this machine's folders as the outside.
    pub fn hive(&self, settings: Settings) -> Hive {
        let hive =
            Hive::new(self.table(), self.queue(None), self.store(), Arc::new(Folders), settings);
        Hive { clock: self.database.clock().clone(), ..hive }
    }
}

struct Folders;

#[async_trait]
impl Outside for Folders {
    async fn open(&self, place: &str) -> Result<Arc<dyn Store>> {
        folder(Path::new(place))
    }
}

/// A user's folder as a store. The folder is created by the first write.
pub fn folder(path: &Path) -> Result<Arc<dyn Store>> {
    Ok(Arc::new(Folder::new(path)?))
}

/// A hive holds cookies and passwords, so it is kept from other users and out of repositories.
fn create(dir: &Path) -> io::Result<()> {
    if let Some(parent) = dir.parent() {
        fs::create_dir_all(parent)?;
    }
    DirBuilder::new().recursive(true).mode(0o700).create(dir)?;
    // In a folder with the user's own files, such as `.`, the rule would hide those too.
    if fs::read_dir(dir)?.next().is_none() {
        fs::write(dir.join(".gitignore"), "*\n")?;
    }
    Ok(())
}

/// One of the files that SQLite keeps beside a database.
fn beside(database: &Path, suffix: &str) -> PathBuf {
    let mut name = database.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}

/// Runs `work` on a thread that may block.
async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    match tokio::task::spawn_blocking(work).await.map_err(JoinError::try_into_panic) {
        Ok(result) => result,
        Err(Ok(panic)) => std::panic::resume_unwind(panic),
        Err(Err(shutdown)) => Err(Error::unavailable("use the disk", shutdown)),
    }
}
