//! The SQLite file that holds the table and the queue, and the threads that may block on it.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use honeybee_core::time::Clock;
use honeybee_core::{Error, FORMAT, Result};
use parking_lot::Mutex;
use rusqlite::config::DbConfig;
use rusqlite::{Connection, ErrorCode, MAIN_DB, Transaction, TransactionBehavior};
use url::Url;

use crate::busy::{self, when_free};
use crate::clock::SteadyClock;
use crate::{fault, reserve};

/// On a disk that is nearly full, the log starts over after this many pages and not 1,000.
const SHORT_LOG_PAGES: u32 = 16;

/// A message's id is its receipt. `AUTOINCREMENT` keeps a late delete from hitting a new message.
const SCHEMA: &str = "
    CREATE TABLE IF NOT EXISTS items (
        part     TEXT    NOT NULL,
        sort     TEXT    NOT NULL,
        revision INTEGER NOT NULL,
        body     TEXT    NOT NULL,
        PRIMARY KEY (part, sort)
    ) WITHOUT ROWID;
    CREATE TABLE IF NOT EXISTS messages (
        id         INTEGER PRIMARY KEY AUTOINCREMENT,
        event      TEXT    NOT NULL,
        job        TEXT    NOT NULL,
        visible_ms INTEGER NOT NULL,
        body       TEXT    NOT NULL
    );
    CREATE INDEX IF NOT EXISTS messages_by_time ON messages (event, visible_ms);";

/// What a write must outlast.
#[derive(Clone, Copy, PartialEq)]
pub enum Outlast {
    PowerCut,
    /// The log is one file, so such a write also becomes durable with the next one that is.
    Crash,
}

#[derive(Clone)]
pub struct Database(Arc<Connections>);

/// Reads have a connection of their own, so that they never wait for a writer's sync.
struct Connections {
    path: PathBuf,
    reader: Mutex<Connection>,
    /// An error is why the file could only be read.
    writer: Result<Mutex<Connection>, rusqlite::ffi::Error>,
    clock: Arc<SteadyClock>,
}

impl Database {
    /// A file that cannot be written to, or whose disk is full, is opened for reading.
    pub fn open(path: PathBuf, machine: Arc<dyn Clock>) -> Result<Self> {
        let failed = |cause| fault::database("open", &path, cause);
        let (reader, writer) = match when_free(&path, || connect_writer(&path)) {
            Ok(writer) => (connect(&path, busy::PATIENCE).map_err(failed)?, Ok(writer.into())),
            Err(rusqlite::Error::SqliteFailure(cause, _)) if is_unwritable(cause.code) => {
                let unwritable = |_| failed(rusqlite::Error::SqliteFailure(cause, None));
                (snapshot(&path).map_err(unwritable)?, Err(cause))
            }
            Err(cause) => return Err(failed(cause)),
        };
        let format = format_of(&reader).map_err(failed)?;
        Error::check_format(format.into(), || path.display().to_string())?;
        let clock = Arc::new(SteadyClock::new(machine));
        clock.read_mark(&reader).map_err(failed)?;
        Ok(Self(Arc::new(Connections { path, reader: reader.into(), writer, clock })))
    }

    pub fn clock(&self) -> &Arc<SteadyClock> {
        &self.0.clock
    }

    pub fn check_writable(&self) -> Result<()> {
        self.0.writer().map(drop)
    }

    /// A read waits for no writer, and costs less than a hand-over to another thread would.
    pub async fn read<T>(
        &self,
        query: impl FnOnce(&Connection) -> rusqlite::Result<T>,
    ) -> Result<T> {
        tokio::task::coop::consume_budget().await;
        let reader = self.0.reader.lock();
        (self.0.clock.read_mark(&reader).and_then(|()| query(&reader)))
            .map_err(|cause| fault::database("read", &self.0.path, cause))
    }

    /// Runs `change` in a transaction, to its end even if the caller stops waiting.
    pub async fn write<T: Send + 'static>(
        &self,
        outlast: Outlast,
        change: impl FnOnce(&Connection) -> rusqlite::Result<T> + Send + 'static,
    ) -> Result<T> {
        let shared = self.0.clone();
        crate::blocking(move || {
            let writer = shared.writer()?.lock();
            (shared.transact(&writer, outlast, change))
                .map_err(|cause| fault::database("write to", &shared.path, cause))
        })
        .await
    }
}

impl Connections {
    fn writer(&self) -> Result<&Mutex<Connection>> {
        let failure = |&cause| rusqlite::Error::SqliteFailure(cause, None);
        (self.writer.as_ref())
            .map_err(|cause| fault::database("write to", &self.path, failure(cause)))
    }

    fn transact<T>(
        &self,
        writer: &Connection,
        outlast: Outlast,
        change: impl FnOnce(&Connection) -> rusqlite::Result<T>,
    ) -> rusqlite::Result<T> {
        let is_durable = outlast == Outlast::PowerCut;
        writer.pragma_update(None, "synchronous", if is_durable { "FULL" } else { "NORMAL" })?;
        let begin = || Transaction::new_unchecked(writer, TransactionBehavior::Immediate);
        let transaction = when_free(&self.path, begin)?;
        let changes = writer.total_changes();
        let value = change(&transaction)?;
        // Every durable write raises the mark, so that the next process's job ids sort after ours.
        if writer.total_changes() > changes && (self.clock.is_mark_stale() || is_durable) {
            self.clock.raise_mark(&transaction)?;
        }
        transaction.commit().map(|()| value)
    }
}

fn connect(path: &Path, patience: Duration) -> rusqlite::Result<Connection> {
    let connection = Connection::open(path)?;
    connection.busy_timeout(patience)?;
    // On macOS a plain sync stops at the drive's cache.
    connection.pragma_update(None, "fullfsync", true)?;
    Ok(connection)
}

fn connect_writer(path: &Path) -> rusqlite::Result<Connection> {
    let mut writer = connect(path, busy::SILENCE)?;
    // SQLite would read such a file, but leave a log beside it that has the same permissions.
    if writer.is_readonly(MAIN_DB)? && !has_log(path) {
        let cause = rusqlite::ffi::Error::new(rusqlite::ffi::SQLITE_READONLY);
        return Err(rusqlite::Error::SqliteFailure(cause, None));
    }
    if format_of(&writer)? == 0 {
        initialise(&mut writer)?;
    }
    if reserve::is_short(path) {
        writer.pragma_update(None, "wal_autocheckpoint", SHORT_LOG_PAGES)?;
    }
    Ok(writer)
}

fn is_unwritable(code: ErrorCode) -> bool {
    use ErrorCode::{CannotOpen, DiskFull, ReadOnly, SystemIoFailure};
    matches!(code, CannotOpen | DiskFull | ReadOnly | SystemIoFailure)
}

fn has_log(path: &Path) -> bool {
    crate::beside(path, "-wal").metadata().is_ok_and(|log| log.len() > 0)
}

/// The table as it is now, in memory. Even a reader needs a file of shared memory to take part in
/// SQLite's locking, so without one the database is read once, quickly and with no lock.
fn snapshot(path: &Path) -> rusqlite::Result<Connection> {
    let mut source =
        Url::from_file_path(path).map_err(|()| rusqlite::Error::InvalidPath(path.to_owned()))?;
    source.set_query(Some(if has_log(path) { "mode=ro&vfs=unix-none" } else { "immutable=1" }));
    let copy = Connection::open_in_memory()?;
    copy.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
    // In this mode, the index of the log is kept on the heap.
    copy.pragma_update(None, "locking_mode", "EXCLUSIVE")?;
    copy.execute_batch(SCHEMA)?;
    copy.execute("ATTACH ?1 AS stored", [source.as_str()])?;
    let format: u32 = copy.pragma_query_value(Some("stored"), "user_version", |row| row.get(0))?;
    copy.pragma_update(None, "user_version", format)?;
    if format <= u32::from(FORMAT) {
        copy.execute_batch("INSERT INTO main.items SELECT * FROM stored.items")?;
    }
    copy.execute_batch("DETACH stored")?;
    Ok(copy)
}

fn format_of(connection: &Connection) -> rusqlite::Result<u32> {
    connection.pragma_query_value(None, "user_version", |row| row.get(0))
}

fn initialise(connection: &mut Connection) -> rusqlite::Result<()> {
    connection.pragma_update(None, "journal_mode", "WAL")?;
    let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
    if format_of(&transaction)? == 0 {
        transaction.execute_batch(SCHEMA)?;
        transaction.pragma_update(None, "user_version", FORMAT)?;
    }
    transaction.commit()
}
