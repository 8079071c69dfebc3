//! What makes a request with an `Idempotency-Key` create one job, however often it arrives.

use honeybee_core::ports::{Key, Write};
use honeybee_core::{Hive, Job, JobId, Result, Versioned};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::Error;

/// The job that a key has made.
#[derive(Serialize, Deserialize)]
struct Receipt {
    job: JobId,
    request: String,
}

/// A request and its key, as digests.
pub struct Idempotency {
    pub(crate) key: String,
    /// Salted with the key, since callers can read the table and a request may hold a password.
    request: String,
    /// As the first release stored it.
    unsalted: String,
}

impl Idempotency {
    pub fn new(key: &str, body: &[u8]) -> Self {
        Self {
            key: hex::encode(Sha256::digest(key)),
            request: hex::encode(Sha256::new().chain_update(key).chain_update(body).finalize()),
            unsalted: hex::encode(Sha256::digest(body)),
        }
    }

    pub(crate) async fn earlier_job(&self, hive: &Hive) -> Result<Option<JobId>, Error> {
        match self.standing_receipt(hive).await?.value {
            Some(earlier) if ![&self.request, &self.unsalted].contains(&&earlier.request) => {
                Err(Error::Conflict(
                    "this Idempotency-Key came with another request before. Use a new key".into(),
                ))
            }
            earlier => Ok(earlier.map(|earlier| earlier.job)),
        }
    }

    /// The write that gives the key to `job`, or else the job of a twin request that has it.
    pub(crate) async fn take(&self, hive: &Hive, job: &JobId) -> Result<Result<Write, JobId>> {
        let mut stored = self.standing_receipt(hive).await?;
        let twin = stored.replace(Receipt { job: job.clone(), request: self.request.clone() });
        Ok(twin.map_or_else(|| Ok(stored.put(hive)), |twin| Err(twin.job)))
    }

    /// A key whose job has been deleted is free again.
    async fn standing_receipt(&self, hive: &Hive) -> Result<Versioned<Option<Receipt>>> {
        let mut stored = hive.item_or_default::<Option<Receipt>>(item_key(&self.key)).await?;
        if let Some(receipt) = &stored.value
            && hive.job(&receipt.job).await?.is_none_or(|job| job.deleting)
        {
            stored.value = None;
        }
        Ok(stored)
    }
}

fn item_key(digest: &str) -> Key {
    Key { partition: "receipts".to_owned(), sort: digest.to_owned() }
}

/// Removes the receipt of a job that is being deleted, unless its key has made another job since.
pub async fn remove(hive: &Hive, job: &Job) -> Result<()> {
    let Some(key) = job.receipt.as_deref().map(item_key) else { return Ok(()) };
    hive.transact(|| async {
        let stored = hive.item::<Receipt>(&key).await?.filter(|receipt| receipt.job == job.id);
        Ok((stored.iter().map(Versioned::delete).collect(), ()))
    })
    .await
}
