//! A file for each body, named as a crawl names its files.

use std::sync::Arc;

use futures::TryStreamExt;
use honeybee_core::ports::Store;
use honeybee_core::{Request, names};

use super::folder::Folder;
use super::{Export, has_body, parse_url};
use crate::Result;
use crate::lines::LineSet;

pub async fn write(export: &Export<'_>, store: Arc<dyn Store>) -> Result<u64> {
    let mut folder = Folder::open(export, store).await?;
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
        let request = Request { url: parse_url(url)?, payload: record.request.clone() };
        if !url.ends_with('/') || folder_pages.insert(&format!("{} {sha256}", request.exact()))? {
            let name = names::mirrored(&request, record.content_type.as_deref());
            folder.add(record.into(), &name, export.body(&stored).await?).await?;
        }
    }
    folder.finish().await
}
