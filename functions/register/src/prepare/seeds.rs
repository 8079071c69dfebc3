//! Names the files of a list, and assigns its entries to lanes.

use std::collections::{BTreeMap, HashMap, HashSet};

use honeybee_core::job::Seeds;
use honeybee_core::spec::{Kind, ScopeMode, StoreMode};
use honeybee_core::urls::{Scope, stable_hash};
use honeybee_core::{
    Entry, Hive, Host, LaneId, Layout, Section, Segment, Settings, Spec, Step, keys, names,
};
use serde::{Deserialize, Serialize};

use super::rows::Given;
use crate::Error;

/// Past this many distinct names, which of two equal ones gets the suffix is left to the Bees.
const MAX_NAMES: usize = 7_000_000;
const MAX_LOGINS: usize = 1000;
const MAX_CHUNK_BYTES: usize = 32 << 20;
/// A host that is allowed more connections than this is worth another lane.
const CONNECTIONS_PER_LANE: u32 = 32;
/// A laptop's lanes share one network, and each would judge all of the host's links.
const CONNECTIONS_PER_LOCAL_LANE: u32 = 128;

pub struct SeedWriter<'a> {
    step: &'a Step,
    spec: &'a Spec,
    sharding: Option<Sharding>,
    seeds: Seeds,
    segment: Segment,
    secrets: Segment,
    logins: HashMap<String, Section>,
    names: HashSet<u64>,
    chunk: Vec<Entry>,
    chunk_bytes: usize,
}

impl<'a> SeedWriter<'a> {
    pub fn new(step: &'a Step, spec: &'a Spec, sharding: Option<Sharding>, seeds: Seeds) -> Self {
        let id = &step.job.id;
        let secrets = Segment::new(&step.hive, id, keys::secrets(id) + &step.name());
        let (logins, names, chunk, chunk_bytes) = Default::default();
        Self {
            step,
            spec,
            sharding,
            seeds,
            segment: step.segment(),
            secrets,
            logins,
            names,
            chunk,
            chunk_bytes,
        }
    }

    /// Takes note of a URL's file name, and writes its entry if no earlier step has.
    pub async fn add(
        &mut self,
        Given { mut entry, login, .. }: Given,
        is_new: bool,
    ) -> Result<(), Error> {
        if self.spec.kind == Kind::Get && self.spec.store == StoreMode::Files {
            // Lower case, because many file systems do not tell `A` from `a`.
            let name =
                stable_hash(&names::natural(self.spec, &entry, Default::default()).to_lowercase());
            entry.name_taken = self.names.contains(&name);
            if self.names.len() < MAX_NAMES {
                self.names.insert(name);
            }
        }
        if !is_new {
            return Ok(());
        }
        if let Some(login) = login {
            entry.home.login = Some(self.store_login(login).await?);
        }
        if self.chunk.len() >= self.step.hive.settings.intake || self.chunk_bytes >= MAX_CHUNK_BYTES
        {
            self.write_chunk(true).await?;
        }
        self.chunk_bytes += entry.weight();
        self.chunk.push(entry);
        Ok(())
    }

    async fn store_login(&mut self, login: String) -> Result<Section, Error> {
        if let Some(section) = self.logins.get(&login) {
            return Ok(section.clone());
        }
        if self.logins.len() == MAX_LOGINS {
            let error =
                format!("the URLs have over {MAX_LOGINS} different passwords. Split the list");
            return Err(Error::Invalid(error));
        }
        let section = self.secrets.add(&login).await?;
        self.logins.insert(login, section.clone());
        Ok(section)
    }

    async fn write_chunk(&mut self, has_more: bool) -> Result<Sharding, Error> {
        let new = || Sharding::new(&self.step.hive, self.spec, &self.chunk, has_more);
        let sharding @ Sharding { layout, .. } = *self.sharding.get_or_insert_with(new);
        if self.spec.kind == Kind::Crawl && self.spec.scope == ScopeMode::Path {
            share_scopes(&mut self.chunk);
        }
        let mut lanes: BTreeMap<LaneId, Vec<&Entry>> = BTreeMap::new();
        for entry in &mut self.chunk {
            entry.home.origin = layout.origin(entry.url());
            lanes.entry(layout.lane(entry.url())).or_default().push(entry);
        }
        for (lane, entries) in lanes {
            let section = self.segment.add(&entries).await?;
            self.seeds.entry(lane).or_default().push(section);
        }
        self.chunk.clear();
        self.chunk_bytes = 0;
        Ok(sharding)
    }

    /// The seeds can be read once the segment that is returned is finished.
    pub async fn finish(mut self, has_more: bool) -> Result<(Sharding, Seeds, Segment), Error> {
        let sharding = self.write_chunk(has_more).await?;
        self.secrets.finish().await?;
        Ok((sharding, self.seeds, self.segment))
    }
}

/// A start URL inside another's folder gets that one's scope. Otherwise it would hide its links from
/// the wider crawl, and naming one more URL would make a job smaller.
fn share_scopes(entries: &mut [Entry]) {
    let own = |entry: &Entry| Scope::around(entry.url(), ScopeMode::Path);
    let scopes: HashSet<Scope> = entries.iter().map(own).collect();
    for entry in entries {
        entry.scope = own(entry).wider().into_iter().find(|scope| scopes.contains(scope));
    }
}

/// How a job's URLs are divided among lanes.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Sharding {
    pub layout: Layout,
    pub lanes_on_a_stack: Option<u16>,
}

impl Sharding {
    /// Judges by the first URLs of the list.
    fn new(hive: &Hive, spec: &Spec, first: &[Entry], has_more: bool) -> Self {
        let split_under = |settings: &Settings| {
            let per_lane = match spec.lanes {
                None if settings.is_local => CONNECTIONS_PER_LOCAL_LANE,
                _ => CONNECTIONS_PER_LANE,
            };
            (spec.host_limits.connections / per_lane).max(1) as u16
        };
        let family = |entry: &Entry| Host::of(entry.url()).family().to_owned();
        let sites = first.iter().map(family).collect::<HashSet<_>>().len();
        let may_grow = has_more || (spec.kind == Kind::Crawl && spec.scope == ScopeMode::Any);
        let lanes_under = |settings: &Settings| {
            let split = usize::from(split_under(settings));
            let wanted = (sites.div_ceil(settings.sites_per_lane) * split).next_power_of_two();
            let wanted = wanted.max(settings.fewest_lanes.into()).min(settings.lanes.into()) as u16;
            spec.lanes.unwrap_or(if may_grow { settings.lanes } else { wanted })
        };
        let (lanes, split) = (lanes_under(&hive.settings), split_under(&hive.settings));
        Self {
            layout: Layout { lanes, split: lanes.min(split), salt: hive.entropy.next() },
            lanes_on_a_stack: hive.settings.is_local.then(|| lanes_under(&Settings::stack())),
        }
    }
}
