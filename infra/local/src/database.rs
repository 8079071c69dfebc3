//! The SQLite file that holds the table and the queue, and the threads that may block on it.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use honeybee_core::{Error, FORMAT, Result};
use rusqlite::{Connection, ErrorCode, TransactionBehavior};

use crate::fault;

/// How long to wait for another process's write.
const PATIENCE: Duration = Duration::from_secs(30);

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
#[derive(Clone, Copy)]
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
    writer: Mutex<Connection>,
}

impl Database {
    pub fn open(path: PathBuf) -> Result<Self> {
        let failed = |cause| fault::database("open", &path, cause);
        let mut writer = connect(&path).map_err(failed)?;
        let format = when_free(|| format_of(&writer)).map_err(failed)?;
        Error::check_format(format.into(), || path.display().to_string())?;
        if format == 0 {
            when_free(|| initialise(&mut writer)).map_err(failed)?;
        }
        let reader = connect(&path).map_err(failed)?;
        Ok(Self(Arc::new(Connections { path, reader: reader.into(), writer: writer.into() })))
    }

    /// A read waits for no writer, and costs less than a hand-over to another thread would.
    pub async fn read<T>(
        &self,
        query: impl FnOnce(&Connection) -> rusqlite::Result<T>,
    ) -> Result<T> {
        tokio::task::coop::consume_budget().await;
        let reader = self.0.reader.lock().unwrap_or_else(PoisonError::into_inner);
        query(&reader).map_err(|cause| fault::database("read", &self.0.path, cause))
    }

    /// Runs `change` to its end even if the caller stops waiting.
    pub async fn write<T: Send + 'static>(
        &self,
        outlast: Outlast,
        change: impl FnOnce(&mut Connection) -> rusqlite::Result<T> + Send + 'static,
    ) -> Result<T> {
        let shared = self.0.clone();
        let synchronous = match outlast {
            Outlast::PowerCut => "FULL",
            Outlast::Crash => "NORMAL",
        };
        crate::blocking(move || {
            let mut writer = shared.writer.lock().unwrap_or_else(PoisonError::into_inner);
            writer
                .pragma_update(None, "synchronous", synchronous)
                .and_then(|()| change(&mut writer))
                .map_err(|cause| fault::database("write to", &shared.path, cause))
        })
        .await
    }
}

fn connect(path: &Path) -> rusqlite::Result<Connection> {
    let connection = Connection::open(path)?;
    connection.busy_timeout(PATIENCE)?;
    // On macOS a plain sync stops at the drive's cache.
    connection.pragma_update(None, "fullfsync", true)?;
    Ok(connection)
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

/// While processes race to switch a new file to WAL, SQLite says "busy" without waiting.
fn when_free<T>(mut attempt: impl FnMut() -> rusqlite::Result<T>) -> rusqlite::Result<T> {
    let started = Instant::now();
    loop {
        let result = attempt();
        let code = result.as_ref().err().and_then(rusqlite::Error::sqlite_error_code);
        if code != Some(ErrorCode::DatabaseBusy) || started.elapsed() > PATIENCE {
            return result;
        }
        std::thread::sleep(Duration::from_millis(rand::random_range(1..10)));
    }
}
