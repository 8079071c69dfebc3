//! A sorted set of lines that may be larger than memory.

use rusqlite::Connection;

use crate::{Result, scratch};

pub struct LineSet(Connection);

impl LineSet {
    pub fn new() -> Result<Self> {
        scratch::open("CREATE TABLE lines (line TEXT PRIMARY KEY) WITHOUT ROWID").map(Self)
    }

    /// Returns whether the line is new.
    pub fn insert(&self, line: &str) -> Result<bool> {
        let mut insert = self.0.prepare_cached("INSERT OR IGNORE INTO lines VALUES (?)")?;
        Ok(insert.execute([line])? == 1)
    }

    /// In the order of their bytes.
    pub fn for_each(&self, mut visit: impl FnMut(String) -> Result<()>) -> Result<()> {
        let mut select = self.0.prepare("SELECT line FROM lines ORDER BY line")?;
        select.query_map([], |row| row.get(0))?.try_for_each(|line| visit(line?))
    }
}
