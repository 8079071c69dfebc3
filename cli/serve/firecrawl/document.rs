//! A record as Firecrawl's clients expect a page. The job's options tell which formats were asked for.

use anyhow::Result;
use base64::prelude::{BASE64_STANDARD, Engine};
use honeybee_core::spec::Kind;
use honeybee_core::{Hive, Record, Spec, media_type};
use honeybee_extract::{Document, html_text};
use serde_json::{Value, json};

use crate::short_jobs::{self, whole_body, without_nulls};

/// A crawl also fetches sitemaps, and reaches some pages a second time by a redirect.
pub fn is_page(spec: &Spec, record: &Record) -> bool {
    let is_scraped = record.markdown.is_some() || record.fields.is_some();
    let is_first =
        record.duplicate_of.is_none() && (record.title.is_some() || record.final_url.is_none());
    spec.kind == Kind::Get || (!short_jobs::is_sitemap(record) && (is_scraped || is_first))
}

pub async fn document(hive: &Hive, spec: &Spec, record: &Record) -> Result<Value> {
    let metadata = json!({
        "title": record.title, "description": record.description, "language": record.language,
        "sourceURL": record.url, "url": record.final_url.as_ref().unwrap_or(&record.url),
        "statusCode": record.status, "contentType": record.content_type, "error": record.error,
    });
    let mut document = json!({
        "markdown": record.markdown, "metadata": without_nulls(metadata),
        "warning": short_jobs::warning(record),
    });
    for (name, value) in record.fields.iter().flatten() {
        document[name] = value.clone();
    }
    if let Some(Value::Array(links)) = document.get_mut("links") {
        let mut seen = std::collections::HashSet::new();
        links.retain(|link| link.is_string() && seen.insert(link.to_string()));
    }
    let content_type = record.content_type.as_deref();
    if content_type.is_some_and(media_type::is_html)
        && let Some(body) = whole_body(hive, record).await?
    {
        document["rawHtml"] =
            html_text(&Document::new(&record.url.parse()?, content_type, &body)).into();
    }
    if spec.actions.screenshot
        && let Some(png) = whole_body(hive, &record.of_screenshot()).await?
    {
        document["screenshot"] =
            format!("data:image/png;base64,{}", BASE64_STANDARD.encode(png)).into();
    }
    Ok(without_nulls(document))
}
