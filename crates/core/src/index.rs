//! A set of 128-bit values that grows without being rewritten: a lane's seen URLs and bodies,
//! and a list's file names.
//!
//! The set is sorted runs of immutable blocks. A new run is merged with those near its size, so a
//! value is rewritten a logarithmic number of times, and only a block of each run is in memory.

use futures::{StreamExt, TryStreamExt, stream};
use serde::{Deserialize, Serialize};

use crate::{Hive, Result, Section, Segment};

const BLOCK_VALUES: usize = 1 << 16;
const PARALLEL_READS: usize = 4;

/// The upper half of a value, by which it is looked up.
pub fn prefix(value: u128) -> u64 {
    (value >> 64) as u64
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Index {
    /// The oldest and largest first.
    runs: Vec<Run>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct Run {
    values: u64,
    blocks: Vec<Block>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Block {
    /// The prefixes of its first and last value.
    first: u64,
    last: u64,
    section: Section,
}

impl Block {
    async fn read(&self, hive: &Hive) -> Result<Vec<[u8; 16]>> {
        match self.section.read_bytes(hive).await?.as_chunks() {
            (values @ [_, ..], [])
                if values.is_sorted_by_key(|&value| u128::from_be_bytes(value)) =>
            {
                Ok(values.to_vec())
            }
            _ => Err(self.section.damaged(hive, "a block is not a sorted run of values")),
        }
    }
}

impl Index {
    pub fn values(&self) -> u64 {
        self.runs.iter().map(|run| run.values).sum()
    }

    fn blocks(&self) -> impl Iterator<Item = &Block> {
        self.runs.iter().flat_map(|run| &run.blocks)
    }

    /// Every value that has one of the prefixes. Only blocks that could hold one are read.
    pub async fn find(&self, hive: &Hive, mut prefixes: Vec<u64>) -> Result<Vec<u128>> {
        prefixes.sort_unstable();
        prefixes.dedup();
        let searches: Vec<_> = self.blocks().map(|block| search(hive, block, &prefixes)).collect();
        stream::iter(searches).buffered(PARALLEL_READS).try_concat().await
    }

    /// Adds values. The index can be read again once `segment` is finished.
    pub async fn add(
        &mut self,
        hive: &Hive,
        segment: &mut Segment,
        mut new: Vec<u128>,
    ) -> Result<()> {
        if new.is_empty() {
            return Ok(());
        }
        new.sort_unstable();
        let mut total = new.len() as u64;
        let mut inputs = vec![Input { values: new, blocks: Vec::new().into_iter() }];
        while let Some(run) = self.runs.pop_if(|run| run.values <= 2 * total) {
            total += run.values;
            inputs.push(Input { values: Vec::new(), blocks: run.blocks.into_iter() });
        }
        self.runs.push(merge(hive, segment, inputs).await?);
        Ok(())
    }

    pub async fn sketch(&self, hive: &Hive) -> Result<Sketch> {
        self.load(hive, top).await.map(Sketch)
    }

    /// What `keep` makes of every value, in order.
    pub async fn load<T: Ord>(&self, hive: &Hive, keep: impl Fn(u128) -> T) -> Result<Vec<T>> {
        let mut kept = Vec::new();
        for block in self.blocks() {
            let values = block.read(hive).await?;
            kept.extend(values.into_iter().map(|value| keep(u128::from_be_bytes(value))));
        }
        kept.sort_unstable();
        Ok(kept)
    }
}

async fn search(hive: &Hive, block: &Block, prefixes: &[u64]) -> Result<Vec<u128>> {
    let prefixes = &prefixes[prefixes.partition_point(|&wanted| wanted < block.first)..];
    let prefixes = &prefixes[..prefixes.partition_point(|&wanted| wanted <= block.last)];
    if prefixes.is_empty() {
        return Ok(Vec::new());
    }
    let values = block.read(hive).await?;
    let matches = |&wanted: &u64| {
        let start = values.partition_point(|&value| prefix(u128::from_be_bytes(value)) < wanted);
        let rest = values[start..].iter().map(|&value| u128::from_be_bytes(value));
        rest.take_while(move |&value| prefix(value) == wanted)
    };
    Ok(prefixes.iter().flat_map(matches).collect())
}

/// What is left of one sorted input to a merge.
struct Input {
    values: Vec<u128>,
    blocks: std::vec::IntoIter<Block>,
}

async fn merge(hive: &Hive, segment: &mut Segment, mut inputs: Vec<Input>) -> Result<Run> {
    let mut run = Run::default();
    let mut merged = Vec::new();
    loop {
        for input in inputs.iter_mut().filter(|input| input.values.is_empty()) {
            if let Some(block) = input.blocks.next() {
                input.values.extend(block.read(hive).await?.into_iter().map(u128::from_be_bytes));
            }
        }
        // No input has anything unread below the smallest of their last values.
        let bound = inputs.iter().filter_map(|input| input.values.last().copied()).min();
        for input in &mut inputs {
            let count = input.values.partition_point(|&value| Some(value) <= bound);
            merged.extend(input.values.drain(..count));
        }
        merged.sort();
        while merged.len() >= BLOCK_VALUES || (bound.is_none() && !merged.is_empty()) {
            let values: Vec<u128> = merged.drain(..merged.len().min(BLOCK_VALUES)).collect();
            let bytes: Vec<[u8; 16]> = values.iter().map(|value| value.to_be_bytes()).collect();
            run.values += values.len() as u64;
            run.blocks.push(Block {
                first: prefix(values[0]),
                last: prefix(values[values.len() - 1]),
                section: segment.add_bytes(bytes.as_flattened()).await?,
            });
        }
        if bound.is_none() {
            return Ok(run);
        }
    }
}

fn top(value: u128) -> u32 {
    (value >> 96) as u32
}

/// Four bytes of each value of an index: enough to be sure that a value is *not* in it.
pub struct Sketch(Vec<u32>);

impl Sketch {
    pub fn may_hold(&self, value: u128) -> bool {
        self.0.binary_search(&top(value)).is_ok()
    }
}
