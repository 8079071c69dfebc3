//! The links that a step finds, and those of them that it goes on with itself.

use std::collections::HashSet;

use honeybee_core::crawl::Rules;
use honeybee_core::index::{Index, Sketch};
use honeybee_core::{Batch, Entry, LaneId, Layout, Link, Request, Result, Role, Spec, Step, Visit};
use indexmap::IndexMap;

#[derive(Default)]
pub struct Links {
    /// Each distinct link, and whether the follower has made up its mind about it.
    table: IndexMap<Link, bool, foldhash::fast::RandomState>,
    pub follower: Option<Follower>,
}

/// Takes the links that are surely new, so that a chain of pages is not a step for each. Whatever
/// it leaves, post-process finds in the manifest.
pub struct Follower {
    rules: Rules,
    layout: Layout,
    lane: LaneId,
    seen: Sketch,
    taken: HashSet<u128>,
    room: usize,
    is_idempotent: bool,
}

impl Follower {
    pub async fn new(
        step: &Step,
        spec: &Spec,
        rules: Rules,
        seen: &Index,
        batch: &Batch,
        allowance: u64,
    ) -> Result<Self> {
        // A quick host's links must not use up what `--max-pages` allows for a slow host's URLs.
        let spare = allowance.saturating_sub(batch.uncharged()).try_into().unwrap_or(usize::MAX);
        let most_urls = step.hive.settings.batch_urls_for_hosts(batch.hosts());
        Ok(Self {
            rules,
            layout: step.layout()?,
            lane: step.lane_id,
            seen: seen.sketch(&step.hive).await?,
            taken: HashSet::new(),
            room: most_urls.saturating_sub(batch.entries.len()).min(spare),
            is_idempotent: spec.idempotent,
        })
    }

    fn take(&mut self, request: &Request) -> bool {
        // If this worker died, only its batch would show what may have been sent.
        if !request.is_plain_get() && !self.is_idempotent {
            return false;
        }
        let url = &request.url;
        let facts =
            [Some(self.layout.fingerprint(request)), self.rules.file_name(&self.layout, request)];
        let facts = facts.into_iter().flatten();
        let is_new = |fact| !self.seen.may_hold(fact) && !self.taken.contains(&fact);
        let takes = facts.clone().all(is_new) && self.layout.lane(url) == self.lane;
        if takes {
            self.taken.extend(facts);
            self.room -= 1;
        }
        takes
    }
}

impl Links {
    /// The positions of the links in the table. The memory that new ones take is added to `bytes`.
    pub fn number(&mut self, links: impl Iterator<Item = Link>, bytes: &mut usize) -> Vec<u32> {
        let number = |link: Link| {
            let size = size_of::<Link>() + link.size();
            let slot = self.table.entry(link);
            let position = slot.index();
            slot.or_insert_with(|| {
                *bytes += size;
                false
            });
            position as u32
        };
        links.map(number).collect()
    }

    /// The entries that this step should add to its batch after `visit`.
    pub fn follow(&mut self, visit: &Visit) -> Vec<Entry> {
        let mut entries = Vec::new();
        let Some(follower) = &mut self.follower else { return entries };
        let Some(source) = follower.rules.source(visit) else { return entries };
        for &position in &visit.found.links {
            let Some((link, settled @ false)) = self.table.get_index_mut(position as usize) else {
                continue;
            };
            if follower.room == 0 {
                break;
            }
            *settled = true;
            if !follower.rules.waits_for_its_level(link)
                && let Ok(role) = follower.rules.check(&source, link)
                && role != Role::Check
                && follower.take(&link.0)
            {
                entries.push(source.entry(link, role));
            }
        }
        entries
    }

    pub fn into_table(self) -> Vec<Link> {
        self.table.into_keys().collect()
    }
}
