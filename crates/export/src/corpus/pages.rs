//! A job's distinct pages, each with its Markdown.
//!
//! They are kept in the order of their URLs, so an export does not depend on which was fetched first.

use futures::TryStreamExt;
use honeybee_bodies::read::StoredBody;
use honeybee_core::record::Scraped;
use honeybee_core::spec::ExtractOptions;
use honeybee_core::unconverted::MarkdownReason;
use honeybee_core::{Record, Settings};
use honeybee_documents::{Converter, Kind, Limits, MAX_DOCUMENT_BYTES, may_be_document};
use honeybee_extract::{Document, Reader};
use rusqlite::{Connection, params};

use super::unlink::without_links;
use super::{source, text};
use crate::bodies::{Export, REPEATED, final_url, has_body, is_html, why_bodiless};
use crate::{Result, scratch};

/// What becomes of the targets of links and images.
#[derive(Clone, Copy, PartialEq)]
pub enum Links {
    Keep,
    None,
}

pub struct Pages {
    db: Connection,
    count: i64,
    /// How many of them lack some of their text.
    pub partial: u64,
}

impl Pages {
    /// Of the URLs that have one body, the shortest stands for all.
    pub async fn collect(export: &Export<'_>, links: Links) -> Result<Self> {
        let db =
            scratch::open("CREATE TABLE pages (digest TEXT PRIMARY KEY, url TEXT, record TEXT)")?;
        let options = ExtractOptions { markdown: true, ..ExtractOptions::default() };
        let reader = Reader::new(&options).expect("there is no selector to refuse");
        let converter = Converter::new(Limits::of(&Settings::local()));
        let (mut records, mut partial) = (export.records(needs_converting), 0);
        while let Some(mut stored) = records.try_next().await? {
            if needs_converting(&stored.record) {
                convert(export, &reader, &converter, &mut stored).await?;
            }
            let mut page = stored.record;
            if links == Links::None {
                page.markdown = page.markdown.as_deref().map(without_links);
            }
            if text(&page).trim().is_empty() {
                export.leave_out(why_textless(&page));
            } else if !insert(&db, &page)? {
                export.leave_out(REPEATED);
            } else if page.scrape_truncated || page.markdown_reason.is_some() {
                partial += 1;
            }
        }
        db.execute_batch("CREATE TABLE sorted AS SELECT digest FROM pages ORDER BY url, digest")?;
        Ok(Self { count: scratch::count(&db, "sorted")?, db, partial })
    }

    pub fn count(&self) -> u64 {
        self.count as u64
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = Result<Record>> {
        (1..=self.count).map(|number| Ok(read(&self.db, number)?))
    }

    pub(super) fn into_stream(self) -> impl futures::Stream<Item = Result<Record>> {
        scratch::rows(self.db, self.count, read)
    }
}

/// Returns whether the page's body is new.
fn insert(db: &Connection, page: &Record) -> Result<bool> {
    let digest = page.sha256.as_ref().unwrap_or(&page.url);
    let is_new = !db.prepare_cached("SELECT 1 FROM pages WHERE digest = ?")?.exists([digest])?;
    let record = serde_json::to_string(page).expect("records have only string keys");
    let upsert = "INSERT INTO pages VALUES (?1, ?2, ?3) ON CONFLICT DO UPDATE SET url = ?2, record = ?3 \
                  WHERE (length(?2), ?2) < (length(url), url)";
    db.prepare_cached(upsert)?.execute(params![digest, source(page), record])?;
    Ok(is_new)
}

fn read(db: &Connection, number: i64) -> rusqlite::Result<Record> {
    let select = "SELECT record FROM sorted JOIN pages USING (digest) WHERE sorted.rowid = ?";
    let record: String = db.prepare_cached(select)?.query_one([number], |row| row.get(0))?;
    Ok(serde_json::from_str(&record).expect("it was written as a record"))
}

fn is_too_large(record: &Record) -> bool {
    record.bytes.is_none_or(|bytes| bytes > MAX_DOCUMENT_BYTES)
}

fn needs_converting(record: &Record) -> bool {
    let is_judged = record.markdown.is_some() || record.markdown_reason.is_some();
    !is_judged && has_body(record) && may_be_document(record.content_type.as_deref())
}

/// Fills in what the record would have, had its job run with `--markdown`. For a document that
/// gives no Markdown, or only some, that includes its `markdown_reason`.
async fn convert(
    export: &Export<'_>,
    reader: &Reader,
    converter: &Converter,
    stored: &mut StoredBody,
) -> Result<()> {
    let (url, bytes) = (&final_url(&stored.record)?, stored.record.bytes.unwrap_or(0));
    let content_type = stored.record.content_type.as_deref();
    let mut scraped = Scraped::default();
    if bytes > MAX_DOCUMENT_BYTES {
        let kind = Kind::labelled(&Document::new(url, content_type, &[]));
        scraped.unconverted = kind.and_then(|kind| kind.refusal(bytes));
    } else {
        let body = export.body(stored).await?.try_collect::<Vec<_>>().await?.concat();
        let document = Document::new(url, content_type, &body);
        let kind = Kind::of(&document);
        if !kind.is_some_and(Kind::is_binary) {
            scraped = reader.read(&document, false).scraped;
        }
        if let Some(kind) = kind.filter(|_| scraped.markdown.is_none()) {
            converter.convert(kind, &document).await?.add_to(&mut scraped);
        }
    }
    let record = &mut stored.record;
    (record.title, record.markdown) = (scraped.title, scraped.markdown);
    record.anchors = scraped.anchors;
    record.set_metadata(scraped.metadata);
    record.scrape_truncated = scraped.truncated;
    (record.markdown_reason, record.markdown_error) =
        scraped.unconverted.map(|it| (it.reason, it.error)).unzip();
    Ok(())
}

fn why_textless(record: &Record) -> String {
    let why = match record {
        Record { markdown_reason: Some(reason), .. } => match reason {
            MarkdownReason::Scanned => "scanned",
            MarkdownReason::Encrypted => "encrypted",
            MarkdownReason::Damaged => "damaged",
            MarkdownReason::TooLarge => "too large to convert",
            MarkdownReason::Timeout => "too slow to convert",
        },
        Record { markdown: Some(_), .. } => "with no content",
        Record { sha256: None, .. } => return why_bodiless(record),
        _ if is_too_large(record) => "too large to convert",
        // A URL that led to another's page has that one's digest, and none of its text.
        Record { final_url: Some(_), .. } if is_html(record) => REPEATED,
        _ if is_html(record) => return why_bodiless(record),
        _ => "neither a page nor a document",
    };
    why.to_owned()
}
