//! A WACZ 1.1.1 package: a ZIP file of a WARC file, its index, a list of pages and their digests.
//!
//! The ZIP file itself compresses nothing, so that a replayer can read any part by range.

use std::fs::File;
use std::io::{self, BufWriter, Seek, Write};

use honeybee_core::media_type;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipWriter};

use super::warc::{self, Metered};
use super::{Export, cdx, is_html};
use crate::Result;
use crate::lines::LineSet;

const PACKAGE_NAME: &str = "datapackage.json";

pub async fn write(export: &Export<'_>, out: impl Write + Seek) -> Result<u64> {
    fill(export, ZipWriter::new(out)).await
}

/// For a writer that cannot go back. Each file's size and checksum then follow the file.
pub async fn stream(export: &Export<'_>, out: impl Write) -> Result<u64> {
    fill(export, ZipWriter::new_stream(out)).await
}

async fn fill(export: &Export<'_>, mut zip: ZipWriter<impl Write + Seek>) -> Result<u64> {
    let Export { hive, job, .. } = export;
    let (lines, mut pages) = (LineSet::new()?, BufWriter::new(tempfile::tempfile()?));
    let header = json!({"format": "json-pages-1.0", "id": "pages", "title": "All Pages"});
    writeln!(pages, "{header}")?;

    let name = format!("{}.warc.gz", job.id);
    let mut archive = Part::start(&mut zip, "archive", &name)?;
    let written = warc::write(export, &mut archive.out, |record, response| {
        let is_body = response.status.is_success();
        let media_type =
            record.content_type.as_deref().and_then(media_type::essence).filter(|_| is_body);
        lines.insert(&cdx::line(response, media_type.as_deref(), &name))?;
        if is_body && is_html(record) && !record.url.is_empty() && response.request.is_plain_get() {
            let (id, url) = (response.offset.to_string(), &response.request.url);
            let title = record.title.as_deref().unwrap_or(url.as_str());
            let page = json!({"id": id, "url": url, "ts": response.date, "title": title});
            writeln!(pages, "{page}")?;
        }
        Ok(())
    });
    let bodies = written.await?;
    let mut resources = vec![archive.resource()];

    let mut contents = BufWriter::new(tempfile::tempfile()?);
    let mut blocks = Part::start(&mut zip, "indexes", cdx::BLOCKS_NAME)?;
    cdx::write(&lines, &mut blocks.out, &mut contents)?;
    resources.push(blocks.resource());
    resources.push(Part::start(&mut zip, "indexes", "index.idx")?.fill(contents)?);
    resources.push(Part::start(&mut zip, "pages", "pages.jsonl")?.fill(pages)?);

    let package = serde_json::to_vec_pretty(&json!({
        "profile": "data-package",
        "wacz_version": "1.1.1",
        "title": job.name.as_deref().unwrap_or(job.id.as_str()),
        "created": hive.wall().to_string(),
        "software": honeybee_core::PRODUCT,
        "resources": resources,
    }))
    .map_err(io::Error::from)?;
    let digest = json!({"path": PACKAGE_NAME, "hash": labelled(Sha256::new_with_prefix(&package))});
    zip.start_file(PACKAGE_NAME, options())?;
    zip.write_all(&package)?;
    zip.start_file("datapackage-digest.json", options())?;
    write!(zip, "{digest}")?;
    zip.finish()?;
    Ok(bodies)
}

/// A file of the package that is being written.
struct Part<'a, W: Write + Seek> {
    name: &'a str,
    path: String,
    out: Metered<&'a mut ZipWriter<W>>,
}

impl<'a, W: Write + Seek> Part<'a, W> {
    fn start(zip: &'a mut ZipWriter<W>, folder: &str, name: &'a str) -> Result<Self> {
        let path = format!("{folder}/{name}");
        zip.start_file(&path, options().large_file(true))?;
        Ok(Self { name, path, out: Metered::new(zip) })
    }

    fn fill(mut self, temporary: BufWriter<File>) -> Result<Value> {
        let mut file = temporary.into_inner().map_err(io::Error::from)?;
        file.rewind()?;
        io::copy(&mut file, &mut self.out)?;
        Ok(self.resource())
    }

    /// Its entry in the package's list.
    fn resource(self) -> Value {
        let (bytes, hash) = (self.out.bytes, labelled(self.out.sha256));
        json!({"name": self.name, "path": self.path, "hash": hash, "bytes": bytes})
    }
}

fn options() -> SimpleFileOptions {
    SimpleFileOptions::default().compression_method(CompressionMethod::Stored)
}

fn labelled(sha256: Sha256) -> String {
    format!("sha256:{}", hex::encode(sha256.finalize()))
}
