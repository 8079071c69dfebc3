//! Counts a step's calls on the ports in the units that AWS bills.

use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use bytes::Bytes;
use parking_lot::Mutex;

use crate::message::{Event, Message};
use crate::ports::{
    Delivery, Draft, Item, Key, Label, Order, Outside, Placed, Queue, Stat, Store, Table, Write,
    Written,
};
use crate::usage::Usage;
use crate::{Hive, JobId, Result, keys};

/// The size of the first thousand parts of an S3 upload.
const STACK_PART_BYTES: usize = 8 << 20;

#[derive(Clone, Default, derive_more::Deref)]
pub struct Meter(Arc<Mutex<Reading>>);

#[derive(Clone, Copy, Default)]
pub struct Reading {
    /// What any step uses, whatever it fetched.
    pub step: Usage,
    /// What follows the files and the bytes, however they are divided into steps.
    pub bodies: Usage,
}

impl Meter {
    /// The same hive, with every call counted here.
    pub fn attach(&self, hive: &Hive) -> Hive {
        Hive {
            table: self.around(hive.table.clone()),
            queue: self.around(hive.queue.clone()),
            store: self.around(hive.store.clone()),
            outside: self.around(hive.outside.clone()),
            ..hive.clone()
        }
    }

    fn around<P: ?Sized>(&self, port: Arc<P>) -> Arc<Metered<P>> {
        Arc::new(Metered { port, meter: self.clone() })
    }
}

struct Metered<P: ?Sized> {
    port: Arc<P>,
    meter: Meter,
}

fn units<'a>(items: impl IntoIterator<Item = &'a Item>, unit_bytes: usize) -> f64 {
    const NAMES_AND_REVISION: usize = 40;
    let size = |item: &Item| {
        item.key.partition.len() + item.key.sort.len() + item.body.len() + NAMES_AND_REVISION
    };
    items.into_iter().map(size).sum::<usize>().div_ceil(unit_bytes).max(1) as f64
}

#[async_trait]
impl Table for Metered<dyn Table> {
    async fn get(&self, key: &Key) -> Result<Option<Item>> {
        let item = self.port.get(key).await?;
        self.meter.lock().step.table_read_units += units(&item, 4096);
        Ok(item)
    }

    async fn list(
        &self,
        partition: &str,
        order: Order,
        after: Option<&str>,
        limit: usize,
    ) -> Result<Vec<Item>> {
        let items = self.port.list(partition, order, after, limit).await?;
        self.meter.lock().step.table_read_units += units(&items, 4096);
        Ok(items)
    }

    async fn write(&self, writes: Vec<Write>) -> Result<Written> {
        self.writing(&writes).write(writes).await
    }

    async fn write_unsynced(&self, writes: Vec<Write>) -> Result<Written> {
        self.writing(&writes).write_unsynced(writes).await
    }
}

impl Metered<dyn Table> {
    fn writing(&self, writes: &[Write]) -> &dyn Table {
        let each = writes.iter().map(|write| match write {
            Write::Put { item, .. } => units([item], 1024),
            Write::Check { .. } | Write::Delete { .. } => 1.0,
        });
        let transaction_factor = if writes.len() > 1 { 2.0 } else { 1.0 };
        self.meter.lock().step.table_write_units += each.sum::<f64>() * transaction_factor;
        &*self.port
    }
}

impl Metered<dyn Queue> {
    fn request(&self) -> &dyn Queue {
        self.meter.lock().step.queue_requests += 1.0;
        &*self.port
    }
}

#[async_trait]
impl Queue for Metered<dyn Queue> {
    async fn send(&self, message: &Message, delay: Duration) -> Result<()> {
        self.request().send(message, delay).await
    }

    async fn receive(&self, event: Event, hide: Duration) -> Result<Option<Delivery>> {
        self.request().receive(event, hide).await
    }

    async fn hide(&self, delivery: &Delivery, hide: Duration) -> Result<()> {
        self.request().hide(delivery, hide).await
    }

    async fn delete(&self, delivery: &Delivery) -> Result<()> {
        self.request().delete(delivery).await
    }
}

impl Metered<dyn Store> {
    fn count(&self, key: &str, add: impl FnOnce(&mut Usage)) -> &dyn Store {
        let reading = &mut *self.meter.lock();
        add(if keys::is_a_steps_own(key) { &mut reading.step } else { &mut reading.bodies });
        &*self.port
    }

    fn reading(&self, key: &str) -> &dyn Store {
        self.count(key, |usage| usage.store_reads += 1.0)
    }

    fn writing(&self, key: &str) -> &dyn Store {
        self.count(key, |usage| usage.store_writes += 1.0)
    }
}

#[async_trait]
impl Store for Metered<dyn Store> {
    fn address(&self, key: &str) -> String {
        self.port.address(key)
    }

    fn replacing(&self) -> Arc<dyn Store> {
        self.meter.around(self.port.replacing())
    }

    fn part_size(&self, parts: u32) -> usize {
        self.port.part_size(parts)
    }

    async fn read(&self, key: &str, range: Range<u64>) -> Result<Bytes> {
        self.reading(key).read(key, range).await
    }

    async fn stat(&self, key: &str) -> Result<Option<Stat>> {
        self.reading(key).stat(key).await
    }

    async fn put(&self, key: &str, body: Bytes, label: &Label) -> Result<Placed> {
        self.writing(key).put(key, body, label).await
    }

    async fn upload_url(&self, key: &str, valid_for: Duration) -> Result<Option<String>> {
        self.port.upload_url(key, valid_for).await
    }

    async fn begin(&self, key: &str, owner: &JobId, label: &Label) -> Result<Draft> {
        self.writing(key).begin(key, owner, label).await
    }

    async fn put_part(&self, key: &str, draft: &Draft, part: Bytes) -> Result<()> {
        // A laptop's parts are smaller, and so many of them would have been one.
        let share = self.port.part_size(draft.parts) as f64 / STACK_PART_BYTES as f64;
        self.meter.lock().bodies.store_writes += share.min(1.0);
        self.port.put_part(key, draft, part).await
    }

    async fn finish(&self, key: &str, draft: &Draft, label: &Label) -> Result<Placed> {
        // S3 is asked for the list of the parts first.
        self.writing(key);
        self.writing(key).finish(key, draft, label).await
    }

    async fn abandon(&self, key: &str, draft: &Draft) -> Result<()> {
        self.port.abandon(key, draft).await
    }

    async fn sweep(&self, owner: &JobId) -> Result<()> {
        self.port.sweep(owner).await
    }

    async fn sync(&self) -> Result<()> {
        self.port.sync().await
    }

    async fn list(&self, prefix: &str, after: Option<&str>) -> Result<Vec<String>> {
        // S3 prices a listing as a write.
        self.writing(prefix).list(prefix, after).await
    }

    async fn delete(&self, keys: &[String]) -> Result<()> {
        self.port.delete(keys).await
    }
}

#[async_trait]
impl Outside for Metered<dyn Outside> {
    async fn open(&self, place: &str) -> Result<Arc<dyn Store>> {
        Ok(self.meter.around(self.port.open(place).await?))
    }
}
