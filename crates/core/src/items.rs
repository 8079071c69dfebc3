//! Typed items in the table, and the loop that changes them: read, decide, write if unchanged.

use std::time::Duration;

use derive_more::{Deref, DerefMut};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::ports::{Item, Key, Order, Revision, Write, Written};
use crate::{Error, FORMAT, Hive, Result};

/// A value, with the revision at which it was read.
#[derive(Clone, Debug, Deref, DerefMut)]
pub struct Versioned<T> {
    key: Key,
    revision: Option<Revision>,
    #[deref]
    #[deref_mut]
    pub value: T,
}

#[derive(Serialize, Deserialize)]
struct Envelope<T> {
    format: u64,
    value: T,
}

impl<T> Versioned<T> {
    /// A value whose item does not exist yet.
    pub fn new(key: Key, value: T) -> Self {
        Self { key, revision: None, value }
    }

    pub fn key(&self) -> &Key {
        &self.key
    }

    /// A write that fails its transaction if the item has changed since it was read.
    pub fn unchanged(&self) -> Option<Write> {
        Some(Write::Check { key: self.key.clone(), expect: self.revision? })
    }

    pub fn delete(&self) -> Write {
        Write::Delete { key: self.key.clone() }
    }
}

impl<T: Serialize> Versioned<T> {
    /// A write that stores the value, unless the item has changed since it was read.
    pub fn put(&self, hive: &Hive) -> Write {
        let envelope = Envelope { format: FORMAT.into(), value: &self.value };
        let body = serde_json::to_string(&envelope).expect("items have only string keys");
        let item = Item { key: self.key.clone(), revision: Revision(hive.entropy.next()), body };
        Write::Put { item, expect: self.revision }
    }
}

impl<T: DeserializeOwned> Versioned<T> {
    fn decode(Item { key, revision, body }: Item) -> Result<Self> {
        let what = || format!("the table's item {}/{}", key.partition, key.sort);
        let damaged = |cause| Error::damaged(what(), cause);
        let envelope: Envelope<&serde_json::value::RawValue> =
            serde_json::from_str(&body).map_err(damaged)?;
        Error::check_format(envelope.format, what)?;
        let value = serde_json::from_str(envelope.value.get()).map_err(damaged)?;
        Ok(Self { key, revision: Some(revision), value })
    }
}

impl Hive {
    pub async fn item<T: DeserializeOwned>(&self, key: &Key) -> Result<Option<Versioned<T>>> {
        self.table.get(key).await?.map(Versioned::decode).transpose()
    }

    /// An absent item reads as the default, and is created when it is first put.
    pub async fn item_or_default<T>(&self, key: Key) -> Result<Versioned<T>>
    where
        T: DeserializeOwned + Default,
    {
        Ok(self.item(&key).await?.unwrap_or_else(|| Versioned::new(key, T::default())))
    }

    pub async fn items<T: DeserializeOwned>(
        &self,
        partition: &str,
        order: Order,
        after: Option<&str>,
        limit: usize,
    ) -> Result<Vec<Versioned<T>>> {
        let items = self.table.list(partition, order, after, limit).await?;
        items.into_iter().map(Versioned::decode).collect()
    }

    /// Runs `decide` and applies the writes that it returns, again and again until they apply.
    ///
    /// A write can land and still report a conflict or a fault, so `decide` must recognise its
    /// own earlier work in what it reads.
    pub async fn transact<T, F>(&self, decide: impl Fn() -> F) -> Result<T>
    where
        F: Future<Output = Result<(Vec<Write>, T)>>,
    {
        self.until_applied(decide, |writes| self.table.write(writes)).await
    }

    /// As [`Self::transact`], for what only tells running workers of each other. On a laptop it
    /// does not wait for the disk.
    pub async fn coordinate<T, F>(&self, decide: impl Fn() -> F) -> Result<T>
    where
        F: Future<Output = Result<(Vec<Write>, T)>>,
    {
        self.until_applied(decide, |writes| self.table.write_unsynced(writes)).await
    }

    async fn until_applied<T, F, W>(
        &self,
        decide: impl Fn() -> F,
        write: impl Fn(Vec<Write>) -> W,
    ) -> Result<T>
    where
        F: Future<Output = Result<(Vec<Write>, T)>>,
        W: Future<Output = Result<Written>>,
    {
        const MAX_CONFLICTS: u32 = 60;
        const MAX_FAULTS: u32 = 3;
        let mut faults = 0;
        for round in 0..MAX_CONFLICTS {
            let attempt = async {
                let (writes, value) = decide().await?;
                let applied = writes.is_empty() || write(writes).await? == Written::Applied;
                Ok(applied.then_some(value))
            };
            match attempt.await {
                Ok(Some(value)) => return Ok(value),
                Ok(None) => {}
                Err(Error::Unavailable { .. }) if faults < MAX_FAULTS => faults += 1,
                Err(error) => return Err(error),
            }
            tokio::time::sleep(self.jitter(Duration::from_millis(1 << round.min(8)))).await;
        }
        Err(Error::unavailable("write to the table", "other writers kept getting there first"))
    }
}
