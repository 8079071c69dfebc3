//! A file for each page's Markdown, under front matter.

use std::sync::Arc;

use bytes::Bytes;
use futures::{StreamExt, TryStreamExt, stream};
use honeybee_bodies::files::Original;
use honeybee_bodies::read::StoredBody;
use honeybee_core::ports::Store;
use honeybee_core::spec::ExtractOptions;
use honeybee_core::{Record, Request, names};
use honeybee_extract::limits::MAX_TEXT_BYTES;
use honeybee_extract::{Document, Reader};
use sha2::{Digest, Sha256};

use super::folder::Folder;
use super::{Export, final_url, has_body, is_html};
use crate::Result;
use crate::lines::LineSet;

/// Pages with the same body get one file, and those with no content get none.
pub async fn write(export: &Export<'_>, store: Arc<dyn Store>) -> Result<u64> {
    let mut folder = Folder::open(export, store).await?;
    let options = ExtractOptions { markdown: true, ..ExtractOptions::default() };
    let reader = Reader::new(&options).expect("there is no selector to refuse");
    let digests = LineSet::new()?;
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
        let payload = stored.record.request.clone();
        let page = names::mirrored(
            &Request { url: final_url(&stored.record)?, payload },
            Some("text/html"),
        );
        let stem = page.strip_suffix(".html").or(page.strip_suffix(".htm")).unwrap_or(&page);
        let (bytes, sha256) = (Some(text.len() as u64), hex::encode(Sha256::digest(&text)));
        let file = Original { bytes, sha256: Some(&sha256), ..(&stored.record).into() };
        folder.add(file, &format!("{stem}.md"), stream::iter([Ok(text)]).boxed()).await?;
    }
    folder.finish().await
}

fn needs_converting(record: &Record) -> bool {
    let may_be_html = is_html(record) || record.content_type.is_none() || record.title.is_some();
    let fits = record.bytes.is_some_and(|bytes| bytes <= MAX_TEXT_BYTES as u64);
    record.markdown.is_none() && has_body(record) && may_be_html && fits
}

/// Fills in what the record would have, had its job run with `--markdown`.
async fn convert(export: &Export<'_>, reader: &Reader, stored: &mut StoredBody) -> Result<()> {
    let body = export.body(stored).await?.try_collect::<Vec<_>>().await?.concat();
    let record = &mut stored.record;
    let (url, content_type) = (&final_url(record)?, record.content_type.as_deref());
    let page = reader.read(&Document::new(url, content_type, &body), false);
    (record.title, record.markdown) = (page.scraped.title, page.scraped.markdown);
    record.scrape_truncated = page.scraped.truncated;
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
