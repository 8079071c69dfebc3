//! A file of an export that is made in a temporary one first, since a folder needs its digest.

use std::fs::File;
use std::io::{self, BufWriter, Read, Seek};

use futures::{StreamExt, stream};
use honeybee_bodies::files::Original;
use sha2::{Digest, Sha256};

use super::Folder;
use super::warc::Metered;
use crate::Result;

const PIECE_BYTES: u64 = 1 << 20;

pub type Spool = Metered<BufWriter<File>>;

pub fn new() -> Result<Spool> {
    Ok(Metered::new(BufWriter::with_capacity(256 << 10, tempfile::tempfile()?)))
}

impl Folder {
    /// `original` says only what the file is of.
    pub(crate) async fn add_spool(
        &mut self,
        original: Original<'_>,
        name: &str,
        spool: Spool,
    ) -> Result<()> {
        let (bytes, sha256) = (spool.bytes, hex::encode(spool.sha256.clone().finalize()));
        let mut file = spool.into_inner().into_inner().map_err(io::Error::from)?;
        file.rewind()?;
        let pieces = stream::iter(0..bytes.div_ceil(PIECE_BYTES)).map(move |_| {
            let mut piece = Vec::new();
            let read = (&file).take(PIECE_BYTES).read_to_end(&mut piece);
            read.map_err(|cause| {
                honeybee_core::Error::unavailable("read a temporary file", cause)
            })?;
            Ok(piece.into())
        });
        let original = Original { bytes: Some(bytes), sha256: Some(&sha256), ..original };
        self.add(original, name, pieces.boxed()).await
    }

    /// As [`Self::add_spool`], for a file that is in memory.
    pub(crate) async fn add_bytes(
        &mut self,
        original: Original<'_>,
        name: &str,
        bytes: Vec<u8>,
    ) -> Result<()> {
        let sha256 = hex::encode(Sha256::digest(&bytes));
        let original =
            Original { bytes: Some(bytes.len() as u64), sha256: Some(&sha256), ..original };
        self.add(original, name, stream::iter([Ok(bytes.into())]).boxed()).await
    }
}
