//! A job's bodies as one ZIP file. A file keeps its name, and a packed body is named as a crawl would.

use std::io::{Seek, Write};

use futures::TryStreamExt;
use honeybee_bodies::files::Original;
use honeybee_core::{Entry, names};
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipWriter};

use super::Export;
use crate::lines::LineSet;
use crate::{Error, Result};

pub async fn write(export: &Export<'_>, out: impl Write + Seek) -> Result<()> {
    let (mut zip, taken, mut records) = (ZipWriter::new(out), LineSet::new()?, export.bodies());
    let folder = export.job.location.as_deref().unwrap_or_default().trim_end_matches('/');
    while let Some(stored) = records.try_next().await? {
        let record = &stored.record;
        let entry = Original::from(record).entry()?;
        let own = record.path.as_deref().and_then(|it| it.strip_prefix(folder)?.strip_prefix('/'));
        let mirrored = || names::mirrored(&entry.request, record.content_type.as_deref());
        let name = free_name(&own.map_or_else(mirrored, str::to_owned), &entry, &taken)?;
        // What people download is mostly compressed already.
        let options = SimpleFileOptions::default().compression_method(CompressionMethod::Stored);
        zip.start_file(name, options.large_file(record.bytes >= Some(u32::MAX.into())))?;
        let mut body = export.body(&stored).await?;
        while let Some(piece) = body.try_next().await? {
            zip.write_all(&piece)?;
        }
    }
    zip.finish()?;
    Ok(())
}

fn free_name(natural: &str, entry: &Entry, taken: &LineSet) -> Result<String> {
    for name in names::candidates(natural, entry) {
        if taken.insert(&name.to_lowercase())? {
            return Ok(name);
        }
    }
    Err(Error::Failed(format!("too many files are named {natural}. Use `honeybee export`")))
}
