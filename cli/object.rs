//! `-o s3://BUCKET/KEY`: an object that is uploaded while it is written, a part at a time.
//!
//! It appears only once it is whole. After an error or an interrupt, its parts are removed.

use std::io::{self, Write};
use std::sync::Arc;

use anyhow::{Result, bail};
use honeybee_core::ports::{Outside, Placed, Store};
use honeybee_core::upload::Upload;
use honeybee_core::{JobId, Timestamp};
use tokio::runtime::Handle;

use crate::backend::BackendArgs;
use crate::exit::{Interrupted, refuse};
use crate::print;
use crate::worker::{Interrupts, interruptible};

pub struct Object {
    store: Arc<dyn Store>,
    key: String,
    /// No job's id: the store is this object's alone, and so are all its drafts.
    owner: JobId,
}

/// What becomes of an object that has the name already.
#[derive(Clone, Copy, PartialEq)]
pub enum Existing {
    Replace,
    Refuse,
}

impl Object {
    pub async fn open(backend: &BackendArgs, address: &str, existing: Existing) -> Result<Self> {
        let is_plain = |key: &str| key.split('/').all(|part| !matches!(part, "" | "." | ".."));
        let parts = address.strip_prefix("s3://").and_then(|path| path.split_once('/'));
        let Some((bucket, key)) = parts.filter(|(bucket, key)| !bucket.is_empty() && is_plain(key))
        else {
            return Err(refuse(format!(
                "{address} names no object. Use -o s3://BUCKET/FOLDER/FILE"
            )));
        };
        let store = backend.places().open(&format!("s3://{bucket}")).await.map_err(refuse)?;
        // One who may write but not look learns of it from the write.
        if existing == Existing::Refuse && matches!(store.stat(key).await, Ok(Some(_))) {
            return Err(refuse(taken(address)));
        }
        let store = if existing == Existing::Replace { store.replacing() } else { store };
        Ok(Self { store, key: key.to_owned(), owner: JobId::new(Timestamp::EPOCH, 0) })
    }

    /// `produce` writes the content, and returns whether to keep it.
    pub async fn fill(
        self,
        produce: impl AsyncFnOnce(&mut (dyn Write + Send)) -> Result<bool>,
    ) -> Result<()> {
        let upload = Upload::new(self.store.clone(), self.owner.clone(), self.key.clone());
        let mut writer = Writer { upload, interrupts: Interrupts::listen()?, failure: None };
        let filling = async {
            let is_kept = produce(&mut writer).await;
            if writer.failure.take().map_or(is_kept, Err)?
                && writer.upload.place().await? == Placed::Taken
            {
                bail!(taken(&self.store.address(&self.key)));
            }
            Ok(())
        };
        interruptible(filling).await
    }
}

impl Drop for Object {
    fn drop(&mut self) {
        if let Err(error) = wait_for(self.store.sweep(&self.owner)) {
            print::note(format!("The parts of an unfinished upload are left: {error}"));
        }
    }
}

fn taken(address: &str) -> String {
    format!("{address} exists, and export overwrites nothing. Name another with -o")
}

/// Reports and archives write without yielding, so this waits for each part in their place.
struct Writer {
    upload: Upload,
    interrupts: Interrupts,
    failure: Option<anyhow::Error>,
}

impl Write for Writer {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        // Buffers and ZIP writers go on writing as they are dropped.
        if self.failure.is_some() {
            return Ok(bytes.len());
        }
        self.failure = wait_for(async {
            tokio::select! {
                biased;
                written = self.upload.write(bytes) => written.err().map(Into::into),
                () = self.interrupts.next() => Some(Interrupted.into()),
            }
        });
        match self.failure {
            Some(_) => Err(io::Error::other("the upload has stopped")),
            None => Ok(bytes.len()),
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn wait_for<T>(work: impl Future<Output = T>) -> T {
    tokio::task::block_in_place(|| Handle::current().block_on(work))
}
