//! Keeps bodies, as files or in WARC packs, and reads them back. It depends on `core` and `net`.
//!
//! Nothing is ever overwritten, and a body that is read back is checked against its record.

pub mod digests;
pub mod files;
mod pack;
pub mod read;
pub mod unpack;
pub mod warc;

pub use files::Files;
use honeybee_core::{Result, Spec, Step, keys};
pub use pack::Pack;

/// Where one step's bodies go.
pub struct BodyStore {
    pub files: Files,
    pub pack: Pack,
}

impl BodyStore {
    pub async fn open(step: &Step, spec: &Spec) -> Result<Self> {
        let (hive, job) = (&step.hive, &step.job.id);
        let (store, prefix) = spec.open_files(hive, job).await?;
        Ok(Self {
            files: Files::new(store, prefix, job.clone()).keeping_times(spec.remote_time),
            pack: Pack::new(hive, job, format!("{}{}.warc.gz", keys::packs(job), step.name())),
        })
    }

    /// Makes every body durable, which must come before the manifest that names them.
    pub async fn sync(&self) -> Result<()> {
        self.pack.finish().await?;
        self.files.sync().await
    }
}
