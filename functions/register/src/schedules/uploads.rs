//! Moves uploads, which expire and belong to no one, in with a schedule's other lists.
//!
//! A call on the API has no time to copy gigabytes. It only chooses where each list will be, and
//! the first step of a run puts it there.

use futures::TryStreamExt;
use honeybee_core::spec::ListSource;
use honeybee_core::upload::{Upload, download};
use honeybee_core::{Hive, Result, ScheduleId, Step, keys};
use honeybee_lists::MAX_LIST_BYTES;

use crate::Error;
use crate::list_checks::{check_size, missing};

/// What stands before the upload's own key, in the key of a schedule's copy.
fn copy_prefix(id: &ScheduleId) -> String {
    format!("{}copy-of-", keys::lists(id))
}

/// Sees that each upload is there, and gives it a key among the schedule's lists.
pub async fn assign(hive: &Hive, id: &ScheduleId, lists: &mut [ListSource]) -> Result<(), Error> {
    for list in lists {
        if let ListSource::Stored { key, name } = list
            && keys::is_upload(key)
        {
            let size = hive.store.stat(key).await?.map(|stat| stat.size).filter(|&size| size > 0);
            check_size(name, size.ok_or_else(|| missing(name))?)?;
            *key = copy_prefix(id) + key;
        }
    }
    Ok(())
}

/// Does what no earlier try or run has done. Reading a list that is still missing refuses the run.
pub async fn take(step: &Step, id: &ScheduleId) -> Result<()> {
    let (store, mut taken) = (&step.hive.store, Vec::new());
    for list in step.spec().await?.lists {
        let ListSource::Stored { key, .. } = list else { continue };
        let Some(upload) = key.strip_prefix(&copy_prefix(id)).map(str::to_owned) else { continue };
        let stat = store.stat(&upload).await?;
        let Some(stat) = stat.filter(|stat| stat.size <= MAX_LIST_BYTES) else { continue };
        if store.stat(&key).await?.is_none() {
            let mut copy = Upload::new(store.clone(), step.job.id.clone(), key);
            let mut pieces = download(store.clone(), upload.clone(), 0..stat.size);
            while let Some(piece) = pieces.try_next().await? {
                copy.write(&piece).await?;
            }
            copy.finish().await?;
        }
        taken.push(upload);
    }
    if taken.is_empty() { Ok(()) } else { store.delete(&taken).await }
}
