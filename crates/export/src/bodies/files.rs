//! A file for each body, named as a crawl names its files.

use futures::TryStreamExt;
use honeybee_bodies::files::Original;
use honeybee_core::{Request, names};

use super::{Export, Folder, parse_url, sha256_of};
use crate::Result;
use crate::lines::LineSet;

pub async fn write(export: &Export<'_>, folder: &mut Folder) -> Result<u64> {
    let (folder_pages, mut records, mut bodies) = (LineSet::new()?, export.bodies(), 0);
    while let Some(stored) = records.try_next().await? {
        let record = &stored.record;
        // The relative links of a page that `/a` led to at `/a/` work only inside the folder.
        let as_folder =
            record.final_url.as_ref().filter(|url| url.strip_suffix('/') == Some(&record.url));
        let url = as_folder.unwrap_or(&record.url);
        let sha256 = match &record.sha256 {
            Some(sha256) => sha256.clone(),
            None => sha256_of(export.body(&stored).await?).await?,
        };
        let request = Request { url: parse_url(url)?, payload: record.request.clone() };
        if url.ends_with('/') && !folder_pages.insert(&format!("{} {sha256}", request.exact()))? {
            export.leave_out(super::REPEATED);
            continue;
        }
        let name = names::mirrored(&request, record.content_type.as_deref());
        let original = Original { sha256: Some(&sha256), ..record.into() };
        folder.add(original, &name, export.body(&stored).await?).await?;
        bodies += 1;
    }
    Ok(bodies)
}
