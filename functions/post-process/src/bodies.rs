//! Finds bodies that a lane has fetched before.
//!
//! The index holds sixteen bytes for each distinct body: half a fingerprint of its digest, and
//! where its record is. Only a repeat pays for reading that record.

use std::collections::{BTreeSet, HashMap, HashSet};

use futures::{StreamExt, TryStreamExt, stream};
use honeybee_core::index::prefix;
use honeybee_core::urls::Fact;
use honeybee_core::{Layout, Outcome, Record, Result, Step, Visit};
use serde::Deserialize;

const PARALLEL_READS: usize = 8;

/// A body that the lane has not had before.
pub struct NewBody(u64);

impl NewBody {
    /// The value for the index. The step's place in the log is not known before the commit, but it
    /// is the lane's first from the length that the log has now.
    pub fn found_in(self, step: &Step, section: usize) -> u128 {
        u128::from(self.0) << 64 | u128::from(step.job.log_len) << 16 | section as u128
    }
}

fn digest(record: &Record) -> Option<&String> {
    record.sha256.as_ref().filter(|_| record.outcome.is_success() && !record.not_kept)
}

fn key(layout: &Layout, sha256: &str) -> u64 {
    prefix(layout.fact(Fact::Body, sha256))
}

/// What to look up in the index for these visits.
pub fn keys(layout: &Layout, visits: &[Visit]) -> HashSet<u64> {
    visits.iter().filter_map(|visit| digest(&visit.record)).map(|it| key(layout, it)).collect()
}

/// Sets `duplicate_of` where it applies, and tells for each visit whether its body is new. `found`
/// is what the index has under their [`keys`].
pub async fn mark_duplicates(
    step: &Step,
    found: &[u128],
    visits: &mut [Visit],
) -> Result<Vec<Option<NewBody>>> {
    let layout = step.layout()?;
    let key = |sha256: &String| key(&layout, sha256);
    let wanted: BTreeSet<u64> = found.iter().map(|&value| prefix(value)).collect();
    let places: BTreeSet<u64> = found.iter().map(|&value| value as u64).collect();

    let mut first_urls = HashMap::new();
    let mut sections =
        stream::iter(places).map(|place| originals(step, place)).buffered(PARALLEL_READS);
    while let Some(originals) = sections.try_next().await? {
        first_urls
            .extend(originals.into_iter().filter(|(sha256, _)| wanted.contains(&key(sha256))));
    }

    let mark = |Visit { record, .. }: &mut Visit| {
        let sha256 = digest(record)?.clone();
        record.duplicate_of = first_urls.get(&sha256).cloned();
        record.duplicate_of.is_none().then(|| {
            let body = NewBody(key(&sha256));
            first_urls.insert(sha256, record.url.clone());
            body
        })
    };
    Ok(visits.iter_mut().map(mark).collect())
}

/// The digest and URL of each record in a section that was the first with its body.
async fn originals(step: &Step, place: u64) -> Result<Vec<(String, String)>> {
    #[derive(Deserialize)]
    struct Line {
        url: String,
        outcome: Outcome,
        sha256: Option<String>,
        duplicate_of: Option<String>,
        #[serde(default)]
        not_kept: bool,
    }

    let (hive, entry) = (&step.hive, step.own_log_entry(place >> 16).await?);
    let missing = || step.damaged("a record that the index names is not in the log");
    let section = entry.records.get(usize::from(place as u16)).ok_or_else(missing)?;
    let bytes = section.read_bytes(hive).await?;
    let mut originals = Vec::new();
    for line in serde_json::Deserializer::from_slice(&bytes).into_iter::<Line>() {
        let line = line.map_err(|cause| section.damaged(hive, cause))?;
        if line.outcome.is_success() && line.duplicate_of.is_none() && !line.not_kept {
            originals.extend(line.sha256.map(|sha256| (sha256, line.url)));
        }
    }
    Ok(originals)
}
