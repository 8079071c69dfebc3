//! A folder that an export writes into.
//!
//! Nothing is overwritten, and a second export into one folder finds the files of the first.

use std::sync::Arc;

use honeybee_bodies::files::{Files, Original};
use honeybee_bodies::read::Body;
use honeybee_core::ports::Store;
use honeybee_core::{Entry, names};

use super::Export;
use crate::lines::LineSet;
use crate::{Error, Result};

pub struct Folder {
    files: Files,
    /// In lower case, since the folder may be copied to where case does not tell names apart.
    names: LineSet,
    written: u64,
}

impl Folder {
    pub async fn open(export: &Export<'_>, store: Arc<dyn Store>) -> Result<Self> {
        // An earlier try may have been cut off in the middle of a file.
        store.sweep(&export.job.id).await?;
        let files = Files::new(store, String::new(), export.job.id.clone());
        Ok(Self { files, names: LineSet::new()?, written: 0 })
    }

    pub async fn add(&mut self, original: Original<'_>, name: &str, body: Body) -> Result<()> {
        let name_taken = !self.names.insert(&name.to_lowercase())?;
        let entry = Entry { name_taken, ..original.entry()? };
        let name = names::candidates(name, &entry).next().expect("there is always a candidate");
        let copied = self.files.copy(original, &name, body).await?;
        copied.map_err(|failure| {
            Error::Failed(format!("could not save {name}: {failure}. Use an empty folder"))
        })?;
        self.written += 1;
        Ok(())
    }

    pub async fn finish(self) -> Result<u64> {
        self.files.sync().await?;
        Ok(self.written)
    }
}
