//! The list, kept in a folder, of the files that exports have written there.
//!
//! It is a file rather than an attribute on each, so that it outlasts a copy or a git checkout.
//! A line is added before its file is written, so an export that is killed leaves none unlisted.
//! An object cannot be added to, so a bucket's list is kept in a temporary folder until the end.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use futures::TryStreamExt;
use honeybee_core::ports::{Placed, Store};
use honeybee_core::upload::{Upload, download};
use honeybee_core::{Error, JobId};
use rusqlite::{Connection, OptionalExtension, params};
use serde::{Deserialize, Serialize};
use tempfile::TempDir;

use crate::{Result, scratch};

const NAME: &str = ".honeybee-export.jsonl";
const VERSION: u64 = 1;

#[derive(Serialize, Deserialize)]
pub struct Line {
    format: u64,
    /// The `--format` that wrote it.
    export: String,
    pub name: String,
    url: String,
    pub sha256: String,
}

pub struct Ledger {
    path: PathBuf,
    /// The `--format` of this export, which leaves the files of the others alone.
    export: &'static str,
    db: Connection,
    /// Whether the folder had none.
    pub is_new: bool,
    /// Where `path` is, if the list belongs in a bucket.
    stand_in: Option<TempDir>,
}

impl Ledger {
    pub fn open(folder: &Path, export: &'static str) -> Result<Self> {
        let db = scratch::open(
            "CREATE TABLE files (export, name, url, sha256, is_current, UNIQUE (name, sha256, export));
             CREATE INDEX by_url ON files (url)",
        )?;
        let path = folder.join(NAME);
        let ledger = Self { is_new: !path.exists(), path, export, db, stand_in: None };
        if ledger.is_new {
            return Ok(ledger);
        }
        for line in BufReader::new(File::open(&ledger.path)?).split(b'\n') {
            // The file of a line that was cut short or mangled counts as the user's own.
            let Ok(line) = serde_json::from_slice::<Line>(&line?) else { continue };
            Error::check_format(line.format, || ledger.path.display().to_string())?;
            ledger.insert(&line)?;
        }
        Ok(ledger)
    }

    /// The list of a prefix in a bucket.
    pub async fn fetch(store: &Arc<dyn Store>, export: &'static str) -> Result<Self> {
        let folder = tempfile::tempdir()?;
        if let Some(stat) = store.stat(NAME).await? {
            let mut copy = File::create(folder.path().join(NAME))?;
            let mut pieces = download(store.clone(), NAME.to_owned(), 0..stat.size);
            while let Some(piece) = pieces.try_next().await? {
                copy.write_all(&piece)?;
            }
        }
        let ledger = Self::open(folder.path(), export)?;
        Ok(Self { stand_in: Some(folder), ..ledger })
    }

    /// Puts a list that was [fetched](Self::fetch) and has been saved back in its bucket.
    pub async fn send_back(&self, store: &Arc<dyn Store>, owner: &JobId) -> Result<()> {
        if self.stand_in.is_none() || (self.is_new && !self.path.exists()) {
            return Ok(());
        }
        let mut upload = Upload::new(store.replacing(), owner.clone(), NAME.to_owned());
        if self.path.exists() {
            for line in BufReader::new(File::open(&self.path)?).lines() {
                upload.write((line? + "\n").as_bytes()).await?;
            }
        }
        let (Placed::Created | Placed::Taken) = upload.place().await?;
        Ok(())
    }

    fn insert(&self, Line { export, name, url, sha256, .. }: &Line) -> Result<()> {
        let insert = "INSERT OR IGNORE INTO files VALUES (?, ?, ?, ?, FALSE)";
        self.db.prepare_cached(insert)?.execute([export, name, url, sha256])?;
        Ok(())
    }

    pub fn add(&self, name: &str, url: &str, sha256: &str) -> Result<()> {
        let [export, name, url, sha256] = [self.export, name, url, sha256].map(str::to_owned);
        let line = Line { format: VERSION, export, name, url, sha256 };
        self.path.parent().map_or(Ok(()), fs::create_dir_all)?;
        File::options().create(true).append(true).open(&self.path)?.write_all(&line.to_bytes())?;
        self.insert(&line)
    }

    /// Notes that a file belongs to this export. Returns whether it is listed.
    pub fn keep(&self, name: &str, sha256: &str) -> Result<bool> {
        let update =
            "UPDATE files SET is_current = TRUE WHERE name = ? AND sha256 = ? AND export = ?";
        Ok(self.db.prepare_cached(update)?.execute([name, sha256, self.export])? > 0)
    }

    pub fn lists(&self, name: &str, sha256: &str) -> Result<bool> {
        let select = "SELECT 1 FROM files WHERE name = ? AND sha256 = ?";
        Ok(self.db.prepare_cached(select)?.exists([name, sha256])?)
    }

    pub fn remove(&self, line: &Line) -> Result<()> {
        let delete = "DELETE FROM files WHERE name = ? AND sha256 = ? AND export = ?";
        self.db.prepare_cached(delete)?.execute([&line.name, &line.sha256, &line.export])?;
        Ok(())
    }

    /// The files of earlier exports that have this name, or are of this URL.
    pub fn rivals(&self, name: &str, url: &str) -> Result<Vec<Line>> {
        let select =
            "SELECT * FROM files WHERE (name = ? OR url = ?) AND +export = ? AND NOT is_current";
        let mut select = self.db.prepare_cached(select)?;
        Ok(select.query_map([name, url, self.export], Line::read)?.collect::<Result<_, _>>()?)
    }

    /// The next file that this export has not kept, and the position to go on from.
    pub fn next_stale(&self, after: i64) -> Result<Option<(i64, Line)>> {
        let select = "SELECT *, rowid AS position FROM files \
                      WHERE rowid > ? AND +export = ? AND NOT is_current ORDER BY rowid LIMIT 1";
        let read = |row: &rusqlite::Row| Ok((row.get("position")?, Line::read(row)?));
        Ok(self
            .db
            .prepare_cached(select)?
            .query_one(params![after, self.export], read)
            .optional()?)
    }

    /// Writes the list anew, without the lines that were removed.
    pub fn save(&self) -> Result<()> {
        if scratch::count(&self.db, "files")? == 0 {
            if self.path.exists() {
                fs::remove_file(&self.path)?;
            }
            return Ok(());
        }
        let draft = self.path.with_extension("new");
        let mut out = BufWriter::new(File::create(&draft)?);
        let mut select = self.db.prepare("SELECT * FROM files ORDER BY name, sha256, export")?;
        for line in select.query_map([], Line::read)? {
            out.write_all(&line?.to_bytes())?;
        }
        out.into_inner().map_err(io::Error::from)?.sync_all()?;
        Ok(fs::rename(draft, &self.path)?)
    }
}

impl Line {
    fn read(row: &rusqlite::Row) -> rusqlite::Result<Self> {
        let (export, name, url, sha256) = (row.get(0)?, row.get(1)?, row.get(2)?, row.get(3)?);
        Ok(Self { format: VERSION, export, name, url, sha256 })
    }

    fn to_bytes(&self) -> Vec<u8> {
        (serde_json::to_string(self).expect("a line has only string keys") + "\n").into_bytes()
    }
}
