//! What makes a job exist in the table and the store, for a request and for a schedule's run alike.

use honeybee_core::job::Tolerance;
use honeybee_core::ports::{MAX_OBJECTS, Write};
use honeybee_core::spec::StoreMode;
use honeybee_core::{Hive, Job, JobId, Lane, LaneId, Limits, Result, Spec, Task, Versioned, keys};
use serde::{Deserialize, Serialize};

/// What a job's item says of its options. Its [`Spec`] has the rest.
#[derive(Clone, Serialize, Deserialize)]
pub struct JobSettings {
    pub name: Option<String>,
    pub limits: Limits,
    pub max_failures: Tolerance,
    pub has_webhook: bool,
    pub keep_runs: Option<u32>,
}

/// Stores the options of a job that does not exist yet.
pub async fn new_job(hive: &Hive, id: JobId, spec: &Spec, settings: JobSettings) -> Result<Job> {
    let JobSettings { name, limits, max_failures, has_webhook, keep_runs } = settings;
    let stored = spec.save(hive, &id, keys::work(&id) + "spec").await?;
    Ok(Job {
        name,
        location: match spec.store {
            StoreMode::Files => spec.output.clone().or(Some(hive.store.address(&keys::files(&id)))),
            StoreMode::Warc => Some(hive.store.address(&keys::packs(&id))),
            StoreMode::None => None,
        },
        since: spec.since.clone(),
        compare: spec.compare,
        has_webhook,
        insecure: spec.insecure,
        idempotent: spec.idempotent,
        keep_runs,
        is_probe: spec.is_probe,
        limits,
        default_limits: hive.settings.default_limits,
        max_failures,
        unmatched: spec.extract.selectors(),
        created_at: hive.wall(),
        ..Job::new(id, spec.kind, stored, hive.now())
    })
}

/// What makes a job exist, with `task` as its first step.
pub fn first_writes(hive: &Hive, job: &Job, task: Task) -> Vec<Write> {
    let mut control = Versioned::new(Lane::key(&job.id, LaneId::CONTROL), Lane::default());
    control.advance(task);
    vec![Versioned::new(Job::key(&job.id), job).put(hive), control.put(hive)]
}

/// Whether there may be more under the prefix.
pub async fn remove_objects(hive: &Hive, prefix: &str) -> Result<bool> {
    let keys = hive.store.list(prefix, None).await?;
    if !keys.is_empty() {
        hive.store.delete(&keys).await?;
    }
    Ok(keys.len() == MAX_OBJECTS)
}
