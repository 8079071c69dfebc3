//! Gives each body of a mirror its file, before any is written.

use futures::TryStreamExt;
use honeybee_bodies::files::Original;
use honeybee_core::{Record, Request, media_type, names};
use rusqlite::{Connection, OptionalExtension};

use crate::bodies::{Export, final_url, has_body};
use crate::{Result, scratch};

/// `folded` is in lower case, since the folder may be copied to where case does not tell names apart.
const SCHEMA: &str = "
    CREATE TABLE taken (folded TEXT PRIMARY KEY) WITHOUT ROWID;
    CREATE TABLE files (key TEXT PRIMARY KEY, name TEXT, is_written INT) WITHOUT ROWID;
    CREATE TABLE redirects (key TEXT PRIMARY KEY, ending TEXT) WITHOUT ROWID";

/// With no server to say what a file is, a browser goes by these. The first of each is the usual one.
const EXTENSIONS: [(&str, &[&str]); 6] = [
    ("text/html", &["html", "htm"]),
    ("application/xhtml+xml", &["xhtml", "html"]),
    ("text/css", &["css"]),
    ("text/javascript", &["js", "mjs"]),
    ("application/javascript", &["js", "mjs"]),
    ("image/svg+xml", &["svg"]),
];

pub struct Names(Connection);

/// A link cannot repeat any request but a `GET`.
pub fn is_linkable(record: &Record) -> bool {
    record.request.is_none() || record.final_method.is_some()
}

impl Names {
    pub async fn assign(export: &Export<'_>) -> Result<Self> {
        let names = Self(scratch::open(SCHEMA)?);
        let records = || {
            let all = export.hive.all_records(export.job);
            all.try_filter(|record| std::future::ready(has_body(record) && is_linkable(record)))
        };
        // Folders come first, since a file can take another name and a folder cannot.
        let mut all = records();
        while let Some(record) = all.try_next().await? {
            let name = natural(&record)?;
            for (slash, _) in name.match_indices('/') {
                names.take(&name[..slash])?;
            }
        }
        let mut all = records();
        while let Some(record) = all.try_next().await? {
            names.add(&record)?;
        }
        Ok(names)
    }

    /// Returns whether the name was free.
    fn take(&self, name: &str) -> Result<bool> {
        let mut insert = self.0.prepare_cached("INSERT OR IGNORE INTO taken VALUES (?)")?;
        Ok(insert.execute([name.to_lowercase()])? == 1)
    }

    fn add(&self, record: &Record) -> Result<()> {
        let url = final_url(record)?;
        let ending = scratch::key(url.as_str());
        let passed = record.redirects.iter().map(|redirect| redirect.url.as_str());
        let mut redirect =
            self.0.prepare_cached("INSERT OR IGNORE INTO redirects VALUES (?, ?)")?;
        for url in passed.chain(record.final_url.as_ref().map(|_| record.url.as_str())) {
            redirect.execute([&scratch::key(url), &ending])?;
        }
        if self.0.prepare_cached("SELECT 1 FROM files WHERE key = ?")?.exists([&ending])? {
            return Ok(());
        }
        for name in names::candidates(&natural(record)?, &Original::named(url.as_str()).entry()?) {
            if self.take(&name)? {
                self.0
                    .prepare_cached("INSERT INTO files VALUES (?, ?, FALSE)")?
                    .execute([&ending, &name])?;
                break;
            }
        }
        Ok(())
    }

    /// The file that a link to `url` leads to.
    pub fn of(&self, url: &str) -> Result<Option<String>> {
        let select = "SELECT coalesce((SELECT name FROM files WHERE key = ?1),
            (SELECT name FROM redirects JOIN files ON files.key = ending WHERE redirects.key = ?1))";
        Ok(self.0.prepare_cached(select)?.query_one([scratch::key(url)], |row| row.get(0))?)
    }

    /// The name of the file for `url`, the first time that it is asked for.
    pub fn claim(&self, url: &str) -> Result<Option<String>> {
        let update =
            "UPDATE files SET is_written = TRUE WHERE key = ? AND NOT is_written RETURNING name";
        Ok(self
            .0
            .prepare_cached(update)?
            .query_one([scratch::key(url)], |row| row.get(0))
            .optional()?)
    }
}

fn natural(record: &Record) -> Result<String> {
    let content_type = record.content_type.as_deref();
    let name = names::mirrored(&Request::get(final_url(record)?), content_type);
    let essence = content_type.and_then(media_type::essence).unwrap_or_default();
    let own = name.rsplit('.').next().unwrap_or_default().to_ascii_lowercase();
    Ok(match EXTENSIONS.iter().find(|(kind, _)| *kind == essence) {
        Some((_, extensions)) if !extensions.contains(&own.as_str()) => {
            format!("{name}.{}", extensions[0])
        }
        _ => name,
    })
}
