//! A file for each body, or for each page's Markdown, named as a crawl names its files.
//!
//! Nothing is overwritten, and a second export into one folder finds the files of the first.

use std::path::Path;

use anyhow::{Result, anyhow};
use bytes::Bytes;
use futures::{StreamExt, TryStreamExt, stream};
use honeybee_bee::Files;
use honeybee_bee::stored::{Body, Stored};
use honeybee_core::entry::{Entry, Home};
use honeybee_core::record::Record;
use honeybee_core::urls::names;
use honeybee_export::LineSet;
use honeybee_extract::limits::MAX_TEXT_BYTES;
use honeybee_extract::{Document, Reader, Selectors};
use sha2::{Digest, Sha256};

use super::{Export, final_url, has_body, is_html, parse_url};

pub async fn files(export: &Export<'_>, path: &Path) -> Result<u64> {
    let mut folder = Folder::open(export, path).await?;
    let (folder_pages, mut records) = (LineSet::new()?, export.records(has_body));
    while let Some(stored) = records.try_next().await? {
        let record = &stored.record;
        if !has_body(record) {
            continue;
        }
        // The relative links of a page that `/a` led to at `/a/` work only inside the folder.
        let as_folder =
            record.final_url.as_ref().filter(|url| url.strip_suffix('/') == Some(&record.url));
        let url = as_folder.unwrap_or(&record.url);
        let sha256 = record.sha256.as_deref().unwrap_or_default();
        if !url.ends_with('/') || folder_pages.insert(&format!("{url} {sha256}"))? {
            let name = names::mirrored(&parse_url(url)?, record.content_type.as_deref());
            folder.add(record, &name, export.body(&stored).await?).await?;
        }
    }
    folder.finish().await
}

/// Pages with the same body get one file, and those with no content get none.
pub async fn markdown(export: &Export<'_>, path: &Path) -> Result<u64> {
    let mut folder = Folder::open(export, path).await?;
    let (reader, digests) = (Reader::new(&Selectors::default(), false)?, LineSet::new()?);
    let reader = reader.with_markdown(true);
    let mut records = export.records(needs_converting);
    while let Some(mut stored) = records.try_next().await? {
        let record = &stored.record;
        let is_page = record.markdown.is_some() || needs_converting(record);
        if !is_page || !digests.insert(record.sha256.as_ref().unwrap_or(&record.url))? {
            continue;
        }
        if record.markdown.is_none() {
            convert(export, &reader, &mut stored).await?;
        }
        let Some(text) = document(&stored.record) else { continue };
        let page = names::mirrored(&final_url(&stored.record)?, Some("text/html"));
        let stem = page.strip_suffix(".html").or(page.strip_suffix(".htm")).unwrap_or(&page);
        let file = Record {
            bytes: Some(text.len() as u64),
            sha256: Some(hex::encode(Sha256::digest(&text))),
            ..stored.record
        };
        folder.add(&file, &format!("{stem}.md"), stream::iter([Ok(text)]).boxed()).await?;
    }
    folder.finish().await
}

fn needs_converting(record: &Record) -> bool {
    let may_be_html = is_html(record) || record.content_type.is_none() || record.title.is_some();
    let fits = record.bytes.is_some_and(|bytes| bytes <= MAX_TEXT_BYTES as u64);
    record.markdown.is_none() && has_body(record) && may_be_html && fits
}

/// Fills in what the record would have, had its job run with `--markdown`.
async fn convert(export: &Export<'_>, reader: &Reader, stored: &mut Stored) -> Result<()> {
    let body = export.body(stored).await?.try_collect::<Vec<_>>().await?.concat();
    let record = &mut stored.record;
    let (url, content_type) = (&final_url(record)?, record.content_type.as_deref());
    let page = reader.read(&Document { url, content_type, body: &body }, false);
    (record.title, record.markdown) = (page.title, page.markdown);
    record.scrape_truncated = page.scrape_truncated;
    Ok(())
}

/// The Markdown under its front matter, if there is any.
fn document(record: &Record) -> Option<Bytes> {
    let markdown = record.markdown.as_ref().filter(|markdown| !markdown.is_empty())?;
    let url = record.final_url.as_ref().unwrap_or(&record.url);
    let mut text = format!("---\nurl: {}\n", quoted(url));
    text.extend(record.title.as_ref().map(|title| format!("title: {}\n", quoted(title))));
    text.extend(record.scrape_truncated.then_some("truncated: true\n"));
    Some(format!("{text}---\n\n{markdown}").into())
}

/// A YAML string. A reader that takes front matter for Markdown finds no tag or link in it.
fn quoted(text: &str) -> String {
    let escape = |character: char| match character {
        '"' | '\\' => format!("\\{character}"),
        '<'
        | '['
        | '\0'..' '
        | '\x7f'..='\u{9f}'
        | '\u{2028}'
        | '\u{2029}'
        | '\u{fffe}'
        | '\u{ffff}' => {
            format!("\\u{:04x}", u32::from(character))
        }
        _ => character.to_string(),
    };
    format!("\"{}\"", text.chars().map(escape).collect::<String>())
}

struct Folder {
    files: Files,
    /// In lower case, since the folder may be copied to where case does not tell names apart.
    names: LineSet,
    written: u64,
}

impl Folder {
    async fn open(export: &Export<'_>, path: &Path) -> Result<Self> {
        let store = honeybee_local::folder(path)?;
        // An earlier try may have been cut off in the middle of a file.
        store.sweep(&export.job.id).await?;
        let files = Files::new(store, String::new(), export.job.id.clone());
        Ok(Self { files, names: LineSet::new()?, written: 0 })
    }

    async fn add(&mut self, record: &Record, name: &str, body: Body) -> Result<()> {
        let name_taken = !self.names.insert(&name.to_lowercase())?;
        let entry =
            Entry { name_taken, ..Entry::given(parse_url(&record.url)?, 0, Home::default()) };
        let name = names::candidates(name, &entry).next().expect("there is always a candidate");
        let copied = self.files.copy(record, &name, body).await?;
        copied
            .map_err(|failure| anyhow!("could not save {name}: {failure}. Use an empty folder"))?;
        self.written += 1;
        Ok(())
    }

    async fn finish(self) -> Result<u64> {
        self.files.sync().await?;
        Ok(self.written)
    }
}
