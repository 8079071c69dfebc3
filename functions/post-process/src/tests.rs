//! The stored structures against models in memory, through a real store and many steps.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use honeybee_core::Hive;
use honeybee_core::entry::{Entry, Home};
use honeybee_core::ids::JobId;
use honeybee_core::index::{Index, prefix};
use honeybee_core::section::{self, Segment};
use honeybee_core::settings::Settings;
use honeybee_core::urls::Host;
use honeybee_local::LocalHive;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::disk_queue::DiskQueue;
use crate::frontier::{Frontier, Room};

fn with_hive<T>(test: impl AsyncFnOnce(&Hive) -> T) -> T {
    let folder = tempfile::tempdir().unwrap();
    let hive = LocalHive::open(folder.path()).unwrap().hive(Settings::local());
    tokio::runtime::Runtime::new().unwrap().block_on(test(&hive))
}

fn segment(hive: &Hive) -> Segment {
    Segment::new(hive, &JobId::new(hive.now(), 0), hive.entropy.next().to_string())
}

/// What the next step would read, and how many bytes that is.
async fn commit<T: Serialize + DeserializeOwned>(segment: Segment, state: &T) -> (T, usize) {
    segment.finish().await.unwrap();
    let stored = serde_json::to_vec(state).unwrap();
    (serde_json::from_slice(&stored).unwrap(), stored.len())
}

fn entry(host: u64, seq: u64) -> Entry {
    Entry::given(format!("http://h{host}.test/{seq}").parse().unwrap(), seq, Home::default())
}

/// Spread like a fingerprint, except that each two in a row share a prefix.
fn value(number: u64) -> u128 {
    u128::from((number / 2).wrapping_mul(0x9E37_79B9_7F4A_7C15)) << 64 | u128::from(number)
}

proptest! {
    #![proptest_config(Config { cases: 12, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn an_index_finds_all_that_was_added_and_nothing_else(
        lots in vec(prop_oneof![9 => 0..40u64, 1 => 60_000..70_000u64], 1..10),
    ) {
        with_hive(async |hive| {
            let (mut index, mut added) = (Index::default(), 0);
            for lot in lots {
                let mut segment = segment(hive);
                index.add(hive, &mut segment, (added..added + lot).map(value).collect()).await.unwrap();
                added += lot;
                (index, _) = commit(segment, &index).await;

                let asked: Vec<u64> = (0..added + 50).step_by(2 + added as usize / 200 * 2).collect();
                let found = index.find(hive, asked.iter().map(|&n| prefix(value(n))).collect()).await;
                let expected = asked.iter().flat_map(|&n| [n, n + 1]).filter(|&n| n < added).map(value);
                assert_eq!(BTreeSet::from_iter(found.unwrap()), expected.collect());
            }
            let sketch = index.sketch(hive).await.unwrap();
            assert_eq!(index.values(), added);
            assert!((0..added).all(|number| sketch.may_hold(value(number))));
        });
    }

    #[test]
    fn a_disk_queue_keeps_its_order(steps in vec((0..2500usize, 0..30usize, prop_oneof![0..9u64, 0..3000u64]), 1..12)) {
        with_hive(async |hive| {
            let (mut queue, mut model, mut next) = (DiskQueue::default(), VecDeque::new(), 0);
            for (take, give_back, add) in steps {
                for seq in next..next + add {
                    queue.push_back(entry(0, seq));
                    model.push_back(entry(0, seq));
                }
                next += add;
                let taken = queue.take(hive, take).await.unwrap();
                assert_eq!(taken, model.drain(..take.min(model.len())).collect::<Vec<_>>());
                for entry in taken.into_iter().rev().take(give_back) {
                    model.push_front(entry.clone());
                    queue.push_front(entry);
                }
                let mut segment = segment(hive);
                queue.store(hive, &mut segment).await.unwrap();
                (queue, _) = commit(segment, &queue).await;
            }
            assert_eq!(queue.take(hive, usize::MAX).await.unwrap(), Vec::from(model));
        });
    }

    #[test]
    fn a_damaged_section_is_never_read_as_another(content in vec(any::<u8>(), 1..200)) {
        let stored = with_hive(async |hive| {
            let mut segment = Segment::new(hive, &JobId::new(hive.now(), 0), "one".to_owned());
            segment.add_bytes(&content).await.unwrap();
            segment.finish().await.unwrap();
            hive.store.read("one", 0..1000).await.unwrap()
        });
        for at in 0..stored.len() {
            let mut flipped = stored.to_vec();
            flipped[at] ^= 0x10;
            for damaged in [&flipped, &stored[..at]] {
                prop_assert!(section::decode(damaged, String::new).ok().is_none_or(|read| read == content));
            }
        }
    }
}

#[test]
fn a_block_that_is_out_of_order_is_damage_and_not_an_endless_merge() {
    with_hive(async |hive| {
        let mut first = segment(hive);
        let section = first.add_bytes([[9; 16], [9; 16], [1; 16]].as_flattened()).await.unwrap();
        first.finish().await.unwrap();
        let run = serde_json::json!({"values": 1, "blocks": [{"first": 0, "last": 0, "section": section}]});
        let mut index: Index = serde_json::from_value(serde_json::json!({"runs": [run]})).unwrap();
        let error = index.add(hive, &mut segment(hive), vec![1]).await.unwrap_err();
        assert!(matches!(error, honeybee_core::Error::Damaged { .. }), "{error}");
    });
}

#[test]
fn a_trickle_of_entries_leaves_a_small_state() {
    with_hive(async |hive| {
        let (mut queue, mut size) = (DiskQueue::default(), 0);
        for seq in 0..100 {
            let mut segment = segment(hive);
            queue.push_back(entry(0, seq));
            queue.store(hive, &mut segment).await.unwrap();
            (queue, size) = commit(segment, &queue).await;
        }
        assert!(size < 800, "{size}");
    });
}

#[test]
fn a_host_at_the_end_of_a_sorted_list_is_in_the_first_batch() {
    with_hive(async |hive| {
        let mut frontier = Frontier::default();
        for host in 0..3 {
            let mut segment = segment(hive);
            frontier.add(
                (0..[3000, 3000, 5][host as usize]).map(|seq| entry(host, seq)).collect(),
                hive.now(),
            );
            frontier.start_backlogs(250);
            frontier.store(hive, &mut segment).await.unwrap();
            (frontier, _) = commit(segment, &frontier).await;
        }
        let room = Room { urls: 100, for_lone_host: 20, for_each_host: 300, backlog: 250 };
        let mut shares = BTreeMap::new();
        for entry in frontier.take_batch(hive, room).await.unwrap() {
            *shares.entry(Host::of(entry.url())).or_insert(0) += 1;
        }
        assert_eq!(shares.into_values().collect::<Vec<_>>(), [25, 25, 5]);
    });
}
