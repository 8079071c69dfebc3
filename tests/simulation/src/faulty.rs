//! The ports as one process sees them: every call takes time, may go wrong, and is witnessed.

use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use bytes::Bytes;
use honeybee_core::ids::JobId;
use honeybee_core::message::{Event, Message};
use honeybee_core::ports::{
    Delivery, Draft, Item, Key, Label, Order, Outside, Placed, Queue, Stat, Store, Table, Write,
    Written,
};
use honeybee_core::{Hive, Result};

use crate::memory::MemoryStore;
use crate::process::{Access, Process};
use crate::weather;

pub fn hive(process: &Arc<Process>) -> Hive {
    let ports = Arc::new(Faulty { process: process.clone(), store: process.world.store.clone() });
    let sound = process.world.hive();
    Hive {
        table: ports.clone(),
        queue: ports.clone(),
        store: ports.clone(),
        outside: ports,
        clock: process.clone(),
        ..sound
    }
}

struct Faulty {
    process: Arc<Process>,
    store: MemoryStore,
}

/// Makes `$call` through the process. It may run twice, or after the caller is gone, so each run
/// gets its own copy of the values that it names.
macro_rules! call {
    ($self:ident, $access:ident, $name:expr, |$($value:ident),*| $call:expr) => {
        $self.process.call(Access::$access, || $name, || {
            $(let $value = $value.to_owned();)*
            async move { $call.await }
        })
        .await
    };
}

fn describe(writes: &[Write]) -> String {
    let describe = |write: &Write| match write {
        Write::Put { item, .. } => format!("put {}/{}", item.key.partition, item.key.sort),
        Write::Check { key, .. } => format!("check {}/{}", key.partition, key.sort),
        Write::Delete { key } => format!("delete {}/{}", key.partition, key.sort),
    };
    writes.iter().map(describe).collect::<Vec<_>>().join(", ")
}

#[async_trait]
impl Table for Faulty {
    async fn get(&self, key: &Key) -> Result<Option<Item>> {
        let table = &self.process.world.table;
        call!(self, Read, format!("get {}/{}", key.partition, key.sort), |table, key| table
            .get(&key))
    }

    async fn list(
        &self,
        partition: &str,
        order: Order,
        after: Option<&str>,
        limit: usize,
    ) -> Result<Vec<Item>> {
        let (table, after) = (&self.process.world.table, after.map(str::to_owned));
        call!(self, Read, format!("list {partition}"), |table, partition, after| {
            table.list(&partition, order, after.as_deref(), limit)
        })
    }

    async fn write(&self, writes: Vec<Write>) -> Result<Written> {
        let (world, writer) = (&self.process.world, self.process.id);
        call!(self, Write, describe(&writes), |world, writes| world.write(writer, writes))
    }
}

#[async_trait]
impl Queue for Faulty {
    async fn send(&self, message: &Message, mut delay: Duration) -> Result<()> {
        let world = &self.process.world;
        world.history().send(self.process.id, message);
        if world.upsets_message() {
            delay += weather::spell(world.scenario.settings.lease, &world.dice);
        }
        let queue = &world.queue;
        call!(self, Write, format!("send {} in {delay:?}", message.encode()), |queue, message| {
            queue.send(&message, delay)
        })
    }

    async fn receive(&self, _event: Event, _hide: Duration) -> Result<Option<Delivery>> {
        panic!("a stage polled the queue")
    }

    async fn hide(&self, delivery: &Delivery, hide: Duration) -> Result<()> {
        let queue = &self.process.world.queue;
        call!(self, Write, format!("hide for {hide:?}"), |queue, delivery| queue
            .hide(&delivery, hide))
    }

    async fn delete(&self, delivery: &Delivery) -> Result<()> {
        let queue = &self.process.world.queue;
        call!(self, Write, "acknowledge".to_owned(), |queue, delivery| queue.delete(&delivery))
    }
}

#[async_trait]
impl Outside for Faulty {
    async fn open(&self, place: &str) -> Result<Arc<dyn Store>> {
        Ok(Arc::new(Self { process: self.process.clone(), store: self.store.at(place) }))
    }
}

#[async_trait]
impl Store for Faulty {
    fn address(&self, key: &str) -> String {
        self.store.address(key)
    }

    fn replacing(&self) -> Arc<dyn Store> {
        Arc::new(Self { process: self.process.clone(), store: self.store.that_replaces() })
    }

    fn part_size(&self, parts: u32) -> usize {
        self.store.part_size(parts)
    }

    async fn read(&self, key: &str, range: Range<u64>) -> Result<Bytes> {
        let store = &self.store;
        call!(self, Read, format!("read {key}"), |store, key, range| store.read(&key, range))
    }

    async fn stat(&self, key: &str) -> Result<Option<Stat>> {
        let store = &self.store;
        call!(self, Read, format!("stat {key}"), |store, key| store.stat(&key))
    }

    async fn put(&self, key: &str, body: Bytes, label: &Label) -> Result<Placed> {
        let store = &self.store;
        call!(self, Fill, format!("put {key}"), |store, key, body, label| store
            .put(&key, body, &label))
    }

    async fn upload_url(&self, key: &str, valid_for: Duration) -> Result<Option<String>> {
        self.store.upload_url(key, valid_for).await
    }

    async fn begin(&self, key: &str, owner: &JobId, label: &Label) -> Result<Draft> {
        let store = &self.store;
        call!(self, Fill, format!("begin {key}"), |store, key, owner, label| {
            store.begin(&key, &owner, &label)
        })
    }

    async fn put_part(&self, key: &str, draft: &Draft, part: Bytes) -> Result<()> {
        let store = &self.store;
        call!(
            self,
            Fill,
            format!("put a part of {key} after {draft:?}"),
            |store, key, draft, part| { store.put_part(&key, &draft, part) }
        )
    }

    async fn finish(&self, key: &str, draft: &Draft, label: &Label) -> Result<Placed> {
        let store = &self.store;
        call!(self, Write, format!("finish {key} from {draft:?}"), |store, key, draft, label| {
            store.finish(&key, &draft, &label)
        })
    }

    async fn abandon(&self, key: &str, draft: &Draft) -> Result<()> {
        let store = &self.store;
        call!(self, Write, format!("abandon {draft:?}"), |store, key, draft| store
            .abandon(&key, &draft))
    }

    async fn sweep(&self, owner: &JobId) -> Result<()> {
        let store = &self.store;
        call!(self, Write, "sweep".to_owned(), |store, owner| store.sweep(&owner))
    }

    async fn sync(&self) -> Result<()> {
        self.store.sync().await
    }

    async fn list(&self, prefix: &str, after: Option<&str>) -> Result<Vec<String>> {
        let (store, after) = (&self.store, after.map(str::to_owned));
        call!(self, Read, format!("list {prefix}"), |store, prefix, after| {
            store.list(&prefix, after.as_deref())
        })
    }

    async fn delete(&self, keys: &[String]) -> Result<()> {
        let store = &self.store;
        call!(self, Write, format!("delete {keys:?}"), |store, keys| store.delete(&keys))
    }
}
