//! Names the files of a list, and deals its entries out to lanes.

use std::collections::{BTreeMap, HashMap, HashSet};

use honeybee_hive::entry::Entry;
use honeybee_hive::ids::LaneId;
use honeybee_hive::job::Seeds;
use honeybee_hive::keys;
use honeybee_hive::section::{Section, Sheaf};
use honeybee_hive::settings::Settings;
use honeybee_hive::spec::{Kind, ScopeMode, Spec, StoreMode};
use honeybee_hive::step::Step;
use honeybee_hive::urls::{Host, Layout, names, stable_hash};

use super::rows::Given;
use crate::Error;

/// Past this many distinct names, which of two equal ones gets the suffix is left to the Bees.
const MAX_NAMES: usize = 7_000_000;
const MAX_LOGINS: usize = 1000;
const MAX_LOT_BYTES: usize = 32 << 20;
/// A host that is allowed more connections than this is worth another lane.
const CONNECTIONS_PER_LANE: u32 = 32;

pub struct SeedWriter<'a> {
    step: &'a Step,
    spec: &'a Spec,
    layout: Option<Layout>,
    seeds: Seeds,
    sheaf: Sheaf,
    secrets: Sheaf,
    logins: HashMap<String, Section>,
    names: HashSet<u64>,
    lot: Vec<Entry>,
    lot_bytes: usize,
}

impl<'a> SeedWriter<'a> {
    pub fn new(step: &'a Step, spec: &'a Spec, layout: Option<Layout>, seeds: Seeds) -> Self {
        let id = &step.job.id;
        let secrets = Sheaf::new(&step.hive, id, keys::secrets(id) + &step.name());
        let (logins, names, lot, lot_bytes) = Default::default();
        Self {
            step,
            spec,
            layout,
            seeds,
            sheaf: step.sheaf(),
            secrets,
            logins,
            names,
            lot,
            lot_bytes,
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
            let name = stable_hash(&names::natural(self.spec, &entry, None).to_lowercase());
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
        if self.lot.len() >= self.step.hive.settings.intake || self.lot_bytes >= MAX_LOT_BYTES {
            self.write_lot(true).await?;
        }
        self.lot_bytes += entry.weight();
        self.lot.push(entry);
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

    async fn write_lot(&mut self, has_more: bool) -> Result<Layout, Error> {
        let hive = &self.step.hive;
        let layout = *self.layout.get_or_insert_with(|| {
            layout(self.spec, &hive.settings, &self.lot, has_more, hive.entropy.next())
        });
        let mut lanes: BTreeMap<LaneId, Vec<&Entry>> = BTreeMap::new();
        for entry in &mut self.lot {
            entry.home.origin = layout.origin(&entry.url);
            lanes.entry(layout.lane(&entry.url)).or_default().push(entry);
        }
        for (lane, entries) in lanes {
            let section = self.sheaf.add(&entries).await?;
            self.seeds.entry(lane).or_default().push(section);
        }
        self.lot.clear();
        self.lot_bytes = 0;
        Ok(layout)
    }

    /// The seeds can be read once the sheaf that is returned is finished.
    pub async fn finish(mut self, has_more: bool) -> Result<(Layout, Seeds, Sheaf), Error> {
        let layout = self.write_lot(has_more).await?;
        self.secrets.finish().await?;
        Ok((layout, self.seeds, self.sheaf))
    }
}

/// Chooses the number of lanes from the first URLs of the list.
fn layout(spec: &Spec, settings: &Settings, first: &[Entry], has_more: bool, salt: u64) -> Layout {
    let split = (spec.host_limits.connections / CONNECTIONS_PER_LANE).max(1) as usize;
    let lanes = spec.lanes.unwrap_or_else(|| {
        if has_more || (spec.kind == Kind::Crawl && spec.scope == ScopeMode::Any) {
            return settings.lanes;
        }
        let family = |entry: &Entry| Host::of(&entry.url).family().to_owned();
        let sites = first.iter().map(family).collect::<HashSet<_>>().len();
        let wanted = (sites.div_ceil(settings.sites_per_lane) * split).next_power_of_two();
        wanted.max(settings.fewest_lanes.into()).min(settings.lanes.into()) as u16
    });
    Layout { lanes, split: lanes.min(split as u16), salt }
}
