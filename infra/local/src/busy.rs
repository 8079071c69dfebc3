//! Waits for another process that is writing to the database, and says so.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::{Duration, Instant};

use rusqlite::ErrorCode;

/// How long to wait in silence, and how long in all.
pub const SILENCE: Duration = Duration::from_secs(3);
pub const PATIENCE: Duration = Duration::from_secs(30);

pub const CURE: &str = "If it was stopped, as by Ctrl-Z, continue it or end it";

/// Repeats `attempt` while the database at `path` is busy.
pub fn when_free<T>(
    path: &Path,
    mut attempt: impl FnMut() -> rusqlite::Result<T>,
) -> rusqlite::Result<T> {
    let (started, mut has_told) = (Instant::now(), false);
    loop {
        let result = attempt();
        let code = result.as_ref().err().and_then(rusqlite::Error::sqlite_error_code);
        if code != Some(ErrorCode::DatabaseBusy) || started.elapsed() > PATIENCE {
            return result;
        }
        if !has_told && started.elapsed() >= SILENCE {
            has_told = true;
            let (writer, path) = (writer(path), path.display());
            tracing::warn!("waiting for {writer}, which is writing to {path}. {CURE}");
        }
        // While processes race to switch a new file to WAL, SQLite says "busy" without waiting.
        std::thread::sleep(Duration::from_millis(rand::random_range(1..10)));
    }
}

pub fn writer(path: &Path) -> String {
    writer_id(path).map_or_else(|| "another process".to_owned(), |id| format!("process {id}"))
}

/// A writer locks a byte of SQLite's shared memory. Asking with `fcntl` would mean opening that
/// file, and closing it would drop this process's own locks, so Linux's list is read instead.
fn writer_id(path: &Path) -> Option<u32> {
    let inode = format!(":{}", fs::metadata(crate::beside(path, "-shm")).ok()?.ino());
    fs::read_to_string("/proc/locks").ok()?.lines().find_map(|line| {
        match line.split_whitespace().collect::<Vec<_>>()[..] {
            [_, _, _, "WRITE", id, file, ..] if file.ends_with(&inode) => id.parse().ok(),
            _ => None,
        }
    })
}
