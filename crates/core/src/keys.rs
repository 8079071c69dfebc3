//! Where things are in the store. The stack's roles grant access by these first segments.

use crate::JobId;

/// The engine's own objects: batches, manifests, records, queues and seen sets.
pub fn work(job: &JobId) -> String {
    format!("work/{job}/")
}

/// WARC packs.
pub fn packs(job: &JobId) -> String {
    format!("packs/{job}/")
}

/// Space that a local hive gives up so that a job can be deleted from a full disk.
pub const RESERVE: &str = "hive.db-reserve";

pub const FILES: &str = "files/";

/// Files, when the job names no other place for them.
pub fn files(job: &JobId) -> String {
    format!("{FILES}{job}/")
}

/// Headers, cookies and passwords. Register writes here, and only the Bee reads.
pub fn secrets(job: &JobId) -> String {
    format!("secrets/{job}/")
}

/// The token of a portable Bee.
pub fn bee(id: &JobId) -> String {
    format!("secrets/bees/{id}")
}

/// The list as the user gave it, passwords and all, until it has been read.
pub fn lists(job: &JobId) -> String {
    format!("lists/{job}/")
}

/// A list that was uploaded before its job existed.
pub fn upload(name: &str) -> String {
    format!("uploads/{name}")
}

pub fn is_upload(key: &str) -> bool {
    key.starts_with(&upload(""))
}

/// Every prefix that belongs to a job.
pub fn all(job: &JobId) -> [String; 5] {
    [secrets(job), lists(job), files(job), packs(job), work(job)]
}

/// Whether a key is of an object that a step writes one of, rather than of a file.
pub(crate) fn is_a_steps_own(key: &str) -> bool {
    ["work/", "packs/", "secrets/", "lists/"].iter().any(|prefix| key.starts_with(prefix))
}
