//! Copies a stack's files to a local folder, as their records appear.

use std::path::Path;

use anyhow::{Result, anyhow};
use futures::{StreamExt, TryStreamExt, stream};
use honeybee_bodies::Files;
use honeybee_bodies::read::read_body;
use honeybee_core::{Hive, Job, Record, Spec, keys};

const PARALLEL_COPIES: usize = 8;

pub struct FileSync {
    pub folder: String,
    hive: Hive,
    files: Files,
    /// The address in the stack's bucket that stands for the folder.
    source: String,
}

impl FileSync {
    pub async fn new(hive: &Hive, job: &Job, folder: String) -> Result<Self> {
        let (spec, job): (Spec, _) = (job.spec.read(hive).await?, &job.id);
        let store = honeybee_local::folder(Path::new(&folder))?;
        // An earlier try may have been cut off in the middle of a file.
        store.sweep(job).await?;
        let files = Files::new(store, String::new(), job.clone()).keeping_times(spec.remote_time);
        Ok(Self {
            folder,
            hive: hive.clone(),
            files,
            source: hive.store.address(&keys::files(job)),
        })
    }

    /// Afterwards, each record's `path` is the local one.
    pub async fn copy(&self, records: &mut [Record]) -> Result<()> {
        let copies: Vec<_> = records.iter_mut().map(|record| self.copy_one(record)).collect();
        stream::iter(copies).buffer_unordered(PARALLEL_COPIES).try_collect::<()>().await?;
        Ok(self.files.sync().await?)
    }

    async fn copy_one(&self, record: &mut Record) -> Result<()> {
        self.copy_body(&mut record.of_screenshot()).await?;
        self.copy_body(record).await
    }

    async fn copy_body(&self, record: &mut Record) -> Result<()> {
        let name = record.path.as_ref().and_then(|path| path.strip_prefix(&self.source));
        let Some(name) = name else { return Ok(()) };
        let Some(body) = read_body(&self.hive, record).await? else { return Ok(()) };
        let copied = self.files.copy((&*record).into(), name, body).await?;
        record.path = Some(copied.map_err(|failure| anyhow!("could not save {name}: {failure}"))?);
        Ok(())
    }
}
