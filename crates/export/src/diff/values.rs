//! The `old` and `new` of a page whose text or fields differ.

use std::collections::HashMap;
use std::hash::Hash;

use futures::TryStreamExt;
use honeybee_core::compare::{Compare, digest_of_row};
use honeybee_core::{Hive, Job, Record};
use rusqlite::Connection;
use serde_json::Value;

use crate::{Result, scratch};

/// Fills in the differences. The last of the `runs` is the new job, and of the others the newest
/// that read a page has its old value.
pub async fn add(db: &mut Connection, hive: &Hive, runs: &[Job], compare: Compare) -> Result<()> {
    db.execute_batch("CREATE INDEX by_page ON differences (page)")?;
    for (number, run) in runs.iter().enumerate() {
        let (side, lacking) =
            if number + 1 < runs.len() { ("old", "added") } else { ("new", "gone") };
        let mut records = hive.all_records(run);
        while let Some(record) = records.try_next().await? {
            if record.outcome.is_success() {
                set(db, side, lacking, record, compare)?;
            }
        }
    }
    Ok(())
}

fn set(db: &Connection, side: &str, lacking: &str, record: Record, compare: Compare) -> Result<()> {
    let page = scratch::key_of(&record);
    let mut select =
        db.prepare_cached("SELECT 1 FROM differences WHERE page = ? AND change != ?")?;
    if select.exists([&page, lacking])? {
        // A list may hold two spellings of one page, so a row's own has the last word.
        let sql = format!(
            "UPDATE differences SET {side} = ? WHERE page = ? AND (url = ? OR {side} IS NULL)"
        );
        let url = record.url.clone();
        db.prepare_cached(&sql)?.execute([value(record, compare).to_string(), page, url])?;
    }
    Ok(())
}

fn value(record: Record, compare: Compare) -> Value {
    let Record { text, fields, items, detail, .. } = record;
    match (compare, items) {
        (Compare::Text, _) => text.into(),
        (_, Some(mut items)) => {
            items.extend(fields.into_iter().chain(detail));
            items.into()
        }
        (_, None) => fields.or(detail).into(),
    }
}

/// Two texts without the lines that both have, or two lists without the items that both have.
pub fn without_shared(old: Value, new: Value) -> (Value, Value) {
    match (old, new) {
        (Value::String(old), Value::String(new)) => {
            let lines = [&old, &new].map(|text| text.lines().collect::<Vec<_>>());
            let [old, new] = unshared(lines, |line| *line).map(|lines| lines.join("\n").into());
            (old, new)
        }
        (Value::Array(old), Value::Array(new)) => {
            unshared([old, new], |item| item.as_object().map(digest_of_row))
                .map(Value::Array)
                .into()
        }
        others => others,
    }
}

/// A part that one side has twice and the other once is left once.
fn unshared<T, K: Hash + Eq>(mut sides: [Vec<T>; 2], key: impl Fn(&T) -> K) -> [Vec<T>; 2] {
    let tally = |parts: &Vec<T>| {
        let mut counts: HashMap<K, usize> = HashMap::new();
        parts.iter().for_each(|part| *counts.entry(key(part)).or_default() += 1);
        counts
    };
    let others = [tally(&sides[1]), tally(&sides[0])];
    for (parts, mut other) in sides.iter_mut().zip(others) {
        parts.retain(|part| {
            let shared = other.get_mut(&key(part)).filter(|count| **count > 0);
            shared.map(|count| *count -= 1).is_none()
        });
    }
    sides
}
