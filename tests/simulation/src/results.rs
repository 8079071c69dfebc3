//! Whenever a job has ended, its `--results` hold each of its records once.

use futures::TryStreamExt;
use honeybee_core::{Hive, Job, Spec};
use parquet::file::reader::{FileReader, SerializedFileReader};
use parquet::record::Field;

use crate::breach::{Verdict, ensure};

/// Where all the jobs write theirs.
pub const PLACE: &str = "/results";

pub async fn check(hive: &Hive, job: &Job) -> Verdict {
    if !job.has_run() || job.deleting || job.spec.read::<Spec>(hive).await?.results.is_none() {
        return Ok(());
    }
    let id = &job.id;
    let records = hive
        .all_records(job)
        .map_ok(|record| [Some(record.url), Some(record.outcome.to_string()), record.sha256]);
    let mut recorded: Vec<_> = records.try_collect().await?;
    let Some(folder) = job.results_folder() else {
        ensure!(recorded.is_empty(), "job {id} has ended, and does not say where its results are");
        return Ok(());
    };
    let (store, mut written) = (hive.outside.open(folder).await?, Vec::new());
    for name in store.list("", None).await? {
        let file = SerializedFileReader::new(store.read(&name, 0..u64::MAX).await?).unwrap();
        for row in file.get_row_iter(None).unwrap() {
            let row = row.unwrap();
            written.push(["url", "outcome", "sha256"].map(|column| {
                match row.get_column_iter().find(|(name, _)| *name == column).unwrap().1 {
                    Field::Str(text) => Some(text.clone()),
                    _ => None,
                }
            }));
        }
    }
    recorded.sort();
    written.sort();
    ensure!(written == recorded, "job {id} has the results {written:?}, not {recorded:?}");
    Ok(())
}
