//! A job's last steps: its end, and its removal.

use honeybee_core::ports::{MAX_OBJECTS, Order, Write};
use honeybee_core::spec::ListSource;
use honeybee_core::{Commit, JobId, Lane, LogEntry, Result, Step, keys};

use crate::jobs::remove_objects;
use crate::{news, receipts, results, retention, schedules, service};

/// One step removes at most this many chunks of objects or items, and leaves the rest to the next.
const CHUNKS_PER_STEP: usize = 50;
const ITEMS_PER_CHUNK: usize = 200;

pub async fn finish(step: &Step) -> Result<Commit> {
    let (hive, id) = (&step.hive, &step.job.id);
    if step.job.registration.is_none() {
        schedules::stop_if_refused(hive, &step.job).await?;
        remove_lists(step).await?;
    }
    if let Some(schedule) = step.job.schedule.as_ref().filter(|_| step.job.login_stops_schedule()) {
        schedules::stop(hive, schedule).await?;
    }
    hive.store.sweep(id).await?;
    // A job that is being deleted may be so damaged that even its options cannot be read.
    let news = match step.spec().await {
        Ok(spec) => {
            if let Some(destination) = &spec.results
                && let Some(progress) = results::write_some(step, destination).await?
            {
                return Ok(Commit::WroteResults(progress));
            }
            if spec.output.is_some() {
                spec.open_files(hive, id).await?.0.sweep(id).await?;
            }
            news::of(step, &spec).await?
        }
        Err(_) if step.job.deleting => None,
        Err(error) => return Err(error),
    };
    retention::delete_old_runs(hive, &step.job).await?;
    Ok(Commit::Finished(news))
}

/// A list can hold passwords, so it is kept no longer than it is needed.
pub async fn remove_lists(step: &Step) -> Result<()> {
    while remove_objects(&step.hive, &keys::lists(&step.job.id)).await? {}
    let uploads: Vec<_> = service::named_uploads(lists_of(step).await?).collect();
    for keys in uploads.chunks(MAX_OBJECTS) {
        step.hive.store.delete(keys).await?;
    }
    match &step.job.schedule {
        Some(schedule) => schedules::remove_if_stopped(&step.hive, schedule).await,
        None => Ok(()),
    }
}

/// None if the job's options are damaged, or gone because an earlier try at deleting got that far.
async fn lists_of(step: &Step) -> Result<Vec<ListSource>> {
    match step.spec().await {
        Ok(spec) => Ok(spec.lists),
        Err(error) if error.is_transient() => Err(error),
        Err(_) => Ok(Vec::new()),
    }
}

pub async fn delete(step: &Step) -> Result<Commit> {
    receipts::remove(&step.hive, &step.job).await?;
    // An upload can hold passwords too.
    for list in lists_of(step).await? {
        if let ListSource::Stored { key, .. } = list
            && keys::is_upload(&key)
        {
            step.hive.store.delete(&[key]).await?;
        }
    }
    for _ in 0..CHUNKS_PER_STEP {
        if !remove_some(step, &step.job.id).await? {
            return Ok(Commit::Deleted);
        }
    }
    Ok(Commit::Deleting)
}

/// Whether there may be more to remove.
async fn remove_some(step: &Step, id: &JobId) -> Result<bool> {
    let hive = &step.hive;
    for prefix in keys::all(id) {
        if remove_objects(hive, &prefix).await? {
            return Ok(true);
        }
    }
    let own = Lane::key(id, step.lane_id);
    for partition in [LogEntry::partition(id), Lane::partition(id)] {
        let items = hive.table.list(&partition, Order::Ascending, None, ITEMS_PER_CHUNK).await?;
        let has_more = items.len() == ITEMS_PER_CHUNK;
        // One at a time, since a transaction costs double and these need none.
        for key in items.into_iter().map(|item| item.key).filter(|key| *key != own) {
            hive.transact(|| async { Ok((vec![Write::Delete { key: key.clone() }], ())) }).await?;
        }
        if has_more {
            return Ok(true);
        }
    }
    Ok(false)
}
