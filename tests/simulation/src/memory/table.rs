//! The table, in memory.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Mutex;

use async_trait::async_trait;
use honeybee_core::Result;
use honeybee_core::ports::{Item, Key, MAX_ITEM_BYTES, MAX_WRITES, Order, Table, Write, Written};

#[derive(Default)]
pub struct MemoryTable(Mutex<BTreeMap<Key, Item>>);

impl MemoryTable {
    pub fn keys(&self) -> Vec<Key> {
        self.0.lock().unwrap().keys().cloned().collect()
    }
}

fn key_of(write: &Write) -> &Key {
    match write {
        Write::Put { item: Item { key, .. }, .. }
        | Write::Check { key, .. }
        | Write::Delete { key } => key,
    }
}

#[async_trait]
impl Table for MemoryTable {
    async fn get(&self, key: &Key) -> Result<Option<Item>> {
        Ok(self.0.lock().unwrap().get(key).cloned())
    }

    async fn list(
        &self,
        partition: &str,
        order: Order,
        after: Option<&str>,
        limit: usize,
    ) -> Result<Vec<Item>> {
        let items = self.0.lock().unwrap();
        let items = items.values().filter(|item| item.key.partition == partition);
        let follows = |item: &&Item| match order {
            Order::Ascending => after.is_none_or(|after| *item.key.sort > *after),
            Order::Descending => after.is_none_or(|after| *item.key.sort < *after),
        };
        Ok(match order {
            Order::Ascending => items.filter(follows).take(limit).cloned().collect(),
            Order::Descending => items.rev().filter(follows).take(limit).cloned().collect(),
        })
    }

    async fn write(&self, writes: Vec<Write>) -> Result<Written> {
        let distinct = writes.iter().map(key_of).collect::<BTreeSet<_>>().len();
        assert!(distinct == writes.len() && distinct <= MAX_WRITES, "DynamoDB refuses {writes:?}");

        let mut items = self.0.lock().unwrap();
        let holds = |write: &Write| {
            let revision = items.get(key_of(write)).map(|item| item.revision);
            match write {
                Write::Put { expect, .. } => revision == *expect,
                Write::Check { expect, .. } => revision == Some(*expect),
                Write::Delete { .. } => true,
            }
        };
        if !writes.iter().all(holds) {
            return Ok(Written::Conflict);
        }
        for write in writes {
            match write {
                Write::Put { item, .. } => {
                    assert!(item.body.len() <= MAX_ITEM_BYTES, "{:?} is too large", item.key);
                    items.insert(item.key.clone(), item);
                }
                Write::Delete { key } => _ = items.remove(&key),
                Write::Check { .. } => {}
            }
        }
        Ok(Written::Applied)
    }
}
