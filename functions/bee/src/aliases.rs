//! Gives a URL that led to a page which its lane has fetched already that page's body and links.

use std::collections::{BTreeMap, HashMap};

use honeybee_core::hypertext::Hypertext;
use honeybee_core::pages::{self, Traits};
use honeybee_core::{Hop, Layout, Link, Manifest, Result, Role, Step, Visit};
use indexmap::IndexSet;

/// A step hands aliases back once the links that they have taken over weigh this much.
const MAX_INHERITED_BYTES: usize = 16 << 20;

/// A visit that lacks all that a response would have told.
pub struct Alias {
    pub visit: Visit,
    pub hop: Hop,
    pub original: Original,
}

/// Which manifest has the visit that fetched the page.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Original {
    Own,
    Earlier { log_position: u64 },
}

/// Adds each alias to the manifest, as a visit or else as unfinished.
pub async fn resolve(step: &Step, manifest: &mut Manifest, aliases: Vec<Alias>) -> Result<()> {
    if aliases.is_empty() {
        return Ok(());
    }
    let mut by_original: BTreeMap<Original, Vec<Alias>> = BTreeMap::new();
    for alias in aliases {
        by_original.entry(alias.original).or_default().push(alias);
    }
    let links = manifest.links.iter().cloned().collect();
    let mut resolver =
        Resolver { layout: step.layout()?, links, inherited: 0, done: Manifest::default() };
    for (original, aliases) in by_original {
        match original {
            Original::Own => resolver.resolve(aliases, manifest),
            Original::Earlier { log_position } => {
                resolver.resolve(aliases, &step.manifest_at(log_position).await?);
            }
        }
    }
    manifest.links = resolver.links.into_iter().collect();
    manifest.visits.append(&mut resolver.done.visits);
    manifest.unfinished.append(&mut resolver.done.unfinished);
    Ok(())
}

struct Resolver {
    layout: Layout,
    links: IndexSet<Link>,
    inherited: usize,
    done: Manifest,
}

impl Resolver {
    fn resolve(&mut self, aliases: Vec<Alias>, from: &Manifest) {
        let mut originals: HashMap<u64, Vec<(Traits, &Visit)>> = HashMap::new();
        for visit in &from.visits {
            let same =
                originals.entry(pages::key(&self.layout, &visit.last_request())).or_default();
            same.extend(Traits::of(visit).map(|traits| (traits, visit)));
        }
        for Alias { mut visit, hop, .. } in aliases {
            let mut same =
                originals.get(&pages::key(&self.layout, &hop.request)).into_iter().flatten();
            match same.find(|(traits, _)| traits.answers(visit.entry.role, &hop)) {
                Some((_, original)) if self.inherited < MAX_INHERITED_BYTES => {
                    self.inherit(&mut visit, original, &from.links);
                    visit.found.private = original.found.private && hop.may_be_private;
                    self.done.visits.push(visit);
                }
                // Under `--since`, a page that was not modified goes back if its old body is gone.
                _ => {
                    let progress = &mut visit.entry.progress;
                    progress.attempts -= u32::from(hop.redirects > 0);
                    progress.hop = (hop.redirects > 0).then(|| Box::new(hop));
                    self.done.unfinished.push(visit.entry);
                }
            }
        }
    }

    fn inherit(&mut self, visit: &mut Visit, original: &Visit, table: &[Link]) {
        visit.record = std::mem::take(&mut visit.record).into_alias_of(&original.record);
        visit.found.is_alias = true;
        if visit.entry.role == Role::Check {
            let ids = original.found.hypertext.as_ref().map(|page| page.ids.clone());
            visit.found.hypertext = ids.map(|ids| Hypertext { ids, ..Hypertext::default() }.into());
            self.inherited += visit.found.weight();
        } else {
            let links = original.found.own_links(table);
            let positions = links.map(|link| self.links.insert_full(link.clone()).0 as u32);
            visit.found.inherit(&original.found, positions.collect());
            self.inherited += visit.found.weight();
        }
    }
}
