//! What a lane knows of the job that `--since` names: which URLs had a body, a trace of what
//! [`Compare`](crate::compare::Compare) goes by, and where the rest is.
//!
//! It is the later job's own, so `change` comes out right even if the earlier job is deleted.

use std::collections::{BTreeMap, HashMap};

use serde::{Deserialize, Serialize};

use crate::index::{Index, prefix};
use crate::urls::Fact;
use crate::{Hive, LaneId, Layout, Result, Segment};

/// How many runs back a job looks for the pages that the last one did not get to.
pub const MAX_RUNS: usize = 8;

/// The bits of a mark that number the log entry. The other forty are of the body.
const ENTRY_BITS: u32 = 24;
/// The last number is for a body that a still earlier job had, and no log reaches it.
pub const NO_LOG_ENTRY: u64 = (1 << ENTRY_BITS) - 1;

#[derive(Default, Serialize, Deserialize)]
pub struct Baselines(BTreeMap<LaneId, Index>);

/// One URL that had a body, and one of its digests.
#[derive(Clone, Copy)]
pub struct Mark(u128);

impl Mark {
    pub fn new(layout: &Layout, key: u64, digest: &str, log_entry: u64) -> Self {
        let rest = trace(layout, digest) << ENTRY_BITS | log_entry;
        Self(u128::from(key) << 64 | u128::from(rest))
    }

    /// The entry of the earlier job's log that has the URL's record.
    pub fn log_entry(self) -> u64 {
        self.0 as u64 & NO_LOG_ENTRY
    }

    pub fn had(self, layout: &Layout, digest: &str) -> bool {
        self.0 as u64 >> ENTRY_BITS == trace(layout, digest)
    }
}

fn trace(layout: &Layout, digest: &str) -> u64 {
    layout.fact(Fact::Body, digest) as u64 >> ENTRY_BITS
}

impl Baselines {
    /// Gives a lane all its marks.
    pub async fn add(
        &mut self,
        hive: &Hive,
        segment: &mut Segment,
        lane: LaneId,
        marks: Vec<Mark>,
    ) -> Result<()> {
        let values = marks.into_iter().map(|mark| mark.0).collect();
        self.0.entry(lane).or_default().add(hive, segment, values).await
    }

    /// The marks that a lane has under each of these [keys](crate::pages::key).
    pub async fn find(
        &self,
        hive: &Hive,
        lane: LaneId,
        keys: Vec<u64>,
    ) -> Result<HashMap<u64, Vec<Mark>>> {
        let mut marks: HashMap<u64, Vec<Mark>> = HashMap::new();
        let Some(index) = self.0.get(&lane) else { return Ok(marks) };
        for value in index.find(hive, keys).await? {
            marks.entry(prefix(value)).or_default().push(Mark(value));
        }
        Ok(marks)
    }
}
