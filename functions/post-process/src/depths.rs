//! Under `--depth`: the shortest way that a lane knows to each URL.
//!
//! Lanes do not wait for each other, and `retry` opens new ways, so a page can be reached by a long
//! way first. When a shorter one turns up, the page's stored links are judged again from there.

use std::collections::{BTreeMap, HashMap};

use honeybee_core::index::{Index, prefix};
use honeybee_core::pages::{self, Pages};
use honeybee_core::{Entry, Hive, Manifest, Result, Role, Segment, Step, Visit};
use serde::{Deserialize, Serialize};

use crate::disk_queue::DiskQueue;

/// A step reads no further manifest once it has this much of links to judge again.
const MAX_LINK_BYTES: usize = 16 << 20;

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Depths {
    /// A URL's [key](pages::key), and a depth at which it was reached.
    index: Index,
    /// Entries for known URLs, each at a smaller depth than was known.
    shortcuts: DiskQueue,
}

/// Earlier visits, at their new depths.
#[derive(Default)]
pub struct Revisits {
    pub visits: Vec<Visit>,
    /// Links that were only tested for being too deep, and have had their one record since.
    pub only_tested: u64,
}

impl Depths {
    pub fn has_shortcuts(&self) -> bool {
        !self.shortcuts.is_empty()
    }

    pub async fn shortest(&self, hive: &Hive, keys: Vec<u64>) -> Result<HashMap<u64, u32>> {
        let mut shortest = HashMap::new();
        for value in self.index.find(hive, keys).await? {
            let depth = shortest.entry(prefix(value)).or_insert(u32::MAX);
            *depth = (value as u32).min(*depth);
        }
        Ok(shortest)
    }

    /// Moves up the pages to which a shorter way was found while they were in the frontier.
    pub async fn correct(&self, step: &Step, visits: &mut [Visit]) -> Result<()> {
        let layout = step.layout()?;
        let keys: Vec<u64> =
            visits.iter().map(|it| pages::key(&layout, &it.entry.request)).collect();
        let shortest = self.shortest(&step.hive, keys.clone()).await?;
        for (Visit { entry, .. }, key) in visits.iter_mut().zip(keys) {
            entry.depth = shortest.get(&key).map_or(entry.depth, |&depth| depth.min(entry.depth));
        }
        Ok(())
    }

    /// The earlier visits that some of the shortcuts lead to. Their links are added to `manifest`.
    pub async fn revisit(
        &mut self,
        step: &Step,
        pages: &Pages,
        manifest: &mut Manifest,
    ) -> Result<Revisits> {
        let (hive, layout) = (&step.hive, step.layout()?);
        let mut shortcuts = self.shortcuts.take(hive, hive.settings.intake).await?;
        shortcuts.sort_by_key(|entry| std::cmp::Reverse(entry.depth));
        let keyed = shortcuts.into_iter().map(|entry| (pages::key(&layout, &entry.request), entry));
        let shortcuts: HashMap<u64, Entry> = keyed.collect();
        let mut by_position: BTreeMap<u64, Vec<u64>> = BTreeMap::new();
        for mark in pages.find(hive, shortcuts.keys().copied().collect()).await? {
            by_position.entry(mark.log_position()).or_default().push(mark.key());
        }

        let (mut revisits, mut bytes) = (Revisits::default(), 0);
        for (position, keys) in by_position {
            if bytes >= MAX_LINK_BYTES {
                keys.iter().for_each(|key| self.shortcuts.push_back(shortcuts[key].clone()));
                continue;
            }
            let earlier = step.manifest_at(position).await?;
            let mut moved = HashMap::new();
            for mut visit in earlier.visits {
                let key = pages::key(&layout, &visit.entry.request);
                let Some(shortcut) = shortcuts.get(&key) else { continue };
                let is_tested = |entry: &Entry| entry.role == Role::Check;
                revisits.only_tested += u64::from(is_tested(&visit.entry) && !is_tested(shortcut));
                visit.entry.depth = visit.entry.depth.min(shortcut.depth);
                for position in &mut visit.found.links {
                    *position = *moved.entry(*position).or_insert_with(|| {
                        let link = earlier.links[*position as usize].clone();
                        bytes += size_of_val(&link) + link.size();
                        manifest.links.push(link);
                        manifest.links.len() as u32 - 1
                    });
                }
                revisits.visits.push(visit);
            }
        }
        Ok(revisits)
    }

    /// Takes in what admission has learnt, and writes all that has changed.
    pub async fn store(
        &mut self,
        hive: &Hive,
        segment: &mut Segment,
        depths: Vec<(u64, u32)>,
        shortcuts: Vec<Entry>,
    ) -> Result<()> {
        let value = |(key, depth): (u64, u32)| u128::from(key) << 64 | u128::from(depth);
        self.index.add(hive, segment, depths.into_iter().map(value).collect()).await?;
        shortcuts.into_iter().for_each(|entry| self.shortcuts.push_back(entry));
        self.shortcuts.store(hive, segment).await
    }
}
