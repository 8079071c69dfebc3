//! A sorted set of lines that goes to a temporary file once it outgrows a small cache.

use anyhow::{Context, Result};
use rusqlite::Connection;

const FAULT: &str = "could not use a temporary file. Make room for it, or set TMPDIR";

pub struct Scratch(Connection);

impl Scratch {
    pub fn new() -> Result<Self> {
        // A database without a name is gone when it is closed, so nothing is ever committed.
        let database = Connection::open("").context(FAULT)?;
        let setup = "PRAGMA journal_mode = OFF; PRAGMA cache_size = -32768;
            CREATE TABLE lines (line TEXT PRIMARY KEY) WITHOUT ROWID; BEGIN";
        database.execute_batch(setup).context(FAULT)?;
        Ok(Self(database))
    }

    /// Returns whether the line is new.
    pub fn insert(&self, line: &str) -> Result<bool> {
        let mut insert = self.0.prepare_cached("INSERT OR IGNORE INTO lines VALUES (?)")?;
        Ok(insert.execute([line]).context(FAULT)? == 1)
    }

    /// In the order of their bytes.
    pub fn for_each(&self, mut visit: impl FnMut(String) -> Result<()>) -> Result<()> {
        let mut select = self.0.prepare("SELECT line FROM lines ORDER BY line")?;
        let mut lines = select.query_map([], |row| row.get(0)).context(FAULT)?;
        lines.try_for_each(|line| visit(line.context(FAULT)?))
    }
}
