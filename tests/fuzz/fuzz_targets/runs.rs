//! Reading stored runs: a section as it is, and a sound section of anything as a block of an index,
//! a chunk of a queue and a page of records.
#![no_main]
#![allow(dead_code)]

#[path = "../../simulation/src/memory/mod.rs"]
mod memory;
#[path = "../../../functions/post-process/src/disk_queue.rs"]
mod disk_queue;

use std::sync::Arc;

use honeybee_core::Hive;
use honeybee_core::ids::JobId;
use honeybee_core::index::Index;
use honeybee_core::section::{self, Segment};
use honeybee_core::settings::Settings;
use memory::{MemoryQueue, MemoryStore, MemoryTable};
use serde_json::{from_value, json};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| futures::executor::block_on(read(bytes)));

async fn read(bytes: &[u8]) {
    let _ = section::decode(bytes, String::new);

    let store = Arc::new(MemoryStore::new("/hive", 1 << 20));
    let (table, queue) = (Arc::new(MemoryTable::default()), Arc::new(MemoryQueue::default()));
    let hive = &Hive::new(table, queue, store.clone(), store, Settings::local());
    let segment = |key: &str| Segment::new(hive, &JobId::new(hive.now(), 0), key.to_owned());
    let mut first = segment("first");
    let section = first.add_bytes(bytes).await.unwrap();
    first.finish().await.unwrap();
    assert_eq!(section.read_bytes(hive).await.unwrap(), bytes);
    let _ = hive.read_records(&section).await;

    let block = json!({"first": 0, "last": u64::MAX, "section": section});
    let run = json!({"values": 2, "blocks": [block, block]});
    let mut index: Index = from_value(json!({"runs": [run]})).unwrap();
    let _ = index.find(hive, vec![0, 1 << 63, u64::MAX]).await;
    let _ = index.sketch(hive).await;
    let _ = index.add(hive, &mut segment("second"), vec![1 << 100]).await;

    let chunk = json!({"section": section, "start": bytes.len() % 2, "end": 2});
    let mut queue: disk_queue::DiskQueue = from_value(json!({"chunks": [chunk]})).unwrap();
    if let Ok(entries) = queue.take(hive, 1).await {
        entries.into_iter().for_each(|entry| queue.push_back(entry));
        let _ = queue.store(hive, &mut segment("third")).await;
    }
}
