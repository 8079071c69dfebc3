//! The engine's own objects.
//!
//! All that a step writes goes into one immutable object, a *segment*, so that a step costs one
//! request however much it has to say. A *section* of it is one byte of format version and one
//! checksummed zstd frame, and is read by range.

use std::io::Read;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::upload::Upload;
use crate::{Error, FORMAT, Hive, JobId, Result, SPEC_FORMAT};

/// More than any section holds, so that a damaged one cannot exhaust memory.
const MAX_SECTION_BYTES: u64 = 512 << 20;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Section {
    key: String,
    offset: u64,
    length: u64,
}

/// A segment that is being written. Its sections can be read once it is finished.
pub struct Segment {
    upload: Upload,
    compressor: zstd::bulk::Compressor<'static>,
}

impl Segment {
    pub fn new(hive: &Hive, owner: &JobId, key: String) -> Self {
        let mut compressor = zstd::bulk::Compressor::new(1).expect("1 is a zstd level");
        compressor.include_checksum(true).expect("zstd has checksums");
        Self { upload: Upload::new(hive.store.clone(), owner.clone(), key), compressor }
    }

    /// A segment of one section.
    pub async fn single<T: Serialize + Sync + ?Sized>(
        hive: &Hive,
        owner: &JobId,
        key: String,
        value: &T,
    ) -> Result<Section> {
        let mut segment = Self::new(hive, owner, key);
        let section = segment.add(value).await?;
        segment.finish().await?;
        Ok(section)
    }

    pub async fn add<T: Serialize + Sync + ?Sized>(&mut self, value: &T) -> Result<Section> {
        self.add_bytes(&serde_json::to_vec(value).expect("sections have only string keys")).await
    }

    pub async fn add_bytes(&mut self, bytes: &[u8]) -> Result<Section> {
        self.add_in_format(bytes, FORMAT).await
    }

    pub(crate) async fn add_in_format(&mut self, bytes: &[u8], format: u8) -> Result<Section> {
        let frame = self
            .compressor
            .compress(bytes)
            .map_err(|cause| Error::unavailable("compress a section", cause))?;
        let offset = self.upload.position();
        self.upload.write(&[format]).await?;
        self.upload.write(&frame).await?;
        Ok(Section { key: self.upload.key().to_owned(), offset, length: frame.len() as u64 + 1 })
    }

    pub async fn finish(self) -> Result<()> {
        self.upload.finish().await
    }
}

impl Section {
    /// The segment that it is in.
    pub fn key(&self) -> &str {
        &self.key
    }

    pub async fn read<T: DeserializeOwned>(&self, hive: &Hive) -> Result<T> {
        let bytes = self.read_bytes(hive).await?;
        serde_json::from_slice(&bytes).map_err(|cause| self.damaged(hive, cause))
    }

    pub async fn read_bytes(&self, hive: &Hive) -> Result<Vec<u8>> {
        let range = self.offset..self.offset.saturating_add(self.length);
        let stored = hive.store.read(&self.key, range).await?;
        decode(&stored, || hive.store.address(&self.key))
    }

    pub fn damaged(&self, hive: &Hive, cause: impl Into<crate::BoxError>) -> Error {
        Error::damaged(hive.store.address(&self.key), cause)
    }
}

/// The content of a stored section. `what` names it in an error.
pub fn decode(stored: &[u8], what: impl Fn() -> String) -> Result<Vec<u8>> {
    let Some((&format, frame @ [_, ..])) = stored.split_first() else {
        return Err(Error::damaged(what(), "it is cut short"));
    };
    // Only a frame that starts as zstd's do vouches for the version byte before it.
    if !frame.starts_with(&0xFD2F_B528_u32.to_le_bytes()) {
        return Err(Error::damaged(what(), "a section does not start where it should"));
    }
    Error::check_format_up_to(SPEC_FORMAT, format.into(), &what)?;
    let mut bytes = Vec::new();
    zstd::Decoder::with_buffer(frame)
        .and_then(|decoder| decoder.take(MAX_SECTION_BYTES).read_to_end(&mut bytes))
        .map_err(|cause| Error::damaged(what(), cause))?;
    Ok(bytes)
}
