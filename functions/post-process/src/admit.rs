//! Decides which URLs are new. A URL that is admitted here will get exactly one record.
//!
//! A manifest can hold a great many links, so each loop over them gives other tasks their turns.

use std::collections::{BTreeMap, HashMap, HashSet};

use honeybee_core::counts::Counts;
use honeybee_core::crawl::{LeftOut, Rules, Source};
use honeybee_core::index::{Index, prefix};
use honeybee_core::spec::Kind;
use honeybee_core::urls::{Fact, Scope};
use honeybee_core::{
    Entry, LaneId, Layout, Link, LinkKind, Manifest, Request, Result, Role, Spec, Step, Visit,
};
use tokio::task::coop::consume_budget;
use url::Url;

use crate::bodies;
use crate::depths::Depths;

#[derive(Default)]
pub struct Admitted {
    /// For this lane's queue.
    pub entries: Vec<Entry>,
    /// Not admitted yet: links that wait for the pages of their parents' depth to be done.
    pub next_level: Vec<Entry>,
    /// For other lanes. A lane posts a URL once, however many of its pages link to it.
    pub outbox: BTreeMap<LaneId, Vec<Entry>>,
    /// For the lane's index.
    pub facts: Vec<u128>,
    /// What the index has of the visits' bodies, which are looked up in the same pass as the URLs.
    pub bodies: Vec<u128>,
    /// Under `--depth`: each URL that is nearer than was known, and those of them that are not new.
    pub depths: Vec<(u64, u32)>,
    pub shortcuts: Vec<Entry>,
    pub counts: Counts,
}

/// What the pages of a manifest make of one of its links.
#[derive(Clone, Copy)]
enum Fate {
    /// Taken from this source, which is the nearest to the start that would take it. One that
    /// would follow it comes before one that would only test it.
    Taken {
        source: usize,
        depth: u32,
        role: Role,
    },
    LeftOut(LeftOut),
}

pub async fn admit(
    step: &Step,
    spec: &Spec,
    index: &Index,
    depths: &Depths,
    manifest: &Manifest,
    revisits: &[Visit],
    arrivals: Vec<Entry>,
) -> Result<Admitted> {
    let rules = Rules::new(spec).map_err(|cause| step.damaged(cause))?;
    let (sources, fates) = judge_links(&rules, manifest, revisits).await;
    let visited = manifest.visits.iter().map(|visit| &visit.entry);
    let may_be_followed = |entry: &&Entry| entry.seq.is_none() && !manifest.took_no_links;
    let followed = visited.chain(&manifest.unfinished).filter(may_be_followed);
    let judged = manifest.links.iter().zip(fates).filter_map(|(link, fate)| Some((link, fate?)));

    let mut ledger = Ledger::new(step.layout()?, step.lane_id, &rules, spec);
    let followed: Vec<_> = followed.map(|entry| (ledger.ask_about(entry), entry.depth)).collect();
    let (mut entries, mut links) = (Vec::new(), Vec::new());
    for entry in arrivals {
        consume_budget().await;
        entries.push((ledger.ask_about(&entry), entry));
    }
    for (link, fate) in judged {
        consume_budget().await;
        links.push((ledger.ask_about_link(link, fate), link, fate));
    }
    if spec.depth.is_some() {
        ledger.shortest = depths.shortest(&step.hive, ledger.questions.clone()).await?;
    }
    let bodies = bodies::keys(&ledger.layout, &manifest.visits);
    ledger.questions.extend(&bodies);
    let found = index.find(&step.hive, std::mem::take(&mut ledger.questions)).await?;
    ledger.admitted.bodies.extend(found.iter().filter(|&&value| bodies.contains(&prefix(value))));
    ledger.known.extend(found);

    // First those that the Bee took by itself: they are in the manifest already.
    for (facts, depth) in followed {
        if ledger.admit(&facts).is_some() {
            ledger.reach(&facts, depth);
        }
    }
    for (facts, entry) in entries {
        consume_budget().await;
        ledger.admitted.counts.taken_in += u64::from(facts.is_given);
        ledger.take(&facts, ledger.layout.lane(entry.url()), entry.depth, || entry);
    }
    let mut left_out = Vec::new();
    for (facts, link, fate) in links {
        consume_budget().await;
        match fate {
            Fate::Taken { depth, .. } if !ledger.is_news(&facts, depth) => {
                left_out.extend(facts.left_out.map(|fact| (fact, LeftOut::Trap)));
            }
            Fate::Taken { source, role, depth } => {
                let (lane, entry) =
                    (ledger.layout.lane(link.url()), || sources[source].entry(link, role));
                let is_new = !ledger.known.contains(&facts.identity);
                if is_new && lane == step.lane_id && rules.waits_for_its_level(link) {
                    ledger.admitted.next_level.push(entry());
                } else {
                    ledger.take(&facts, lane, depth, entry);
                }
            }
            Fate::LeftOut(_) if ledger.known.contains(&facts.identity) => {}
            Fate::LeftOut(why) => left_out.extend(facts.left_out.map(|fact| (fact, why))),
        }
    }
    for (fact, why) in left_out {
        consume_budget().await;
        if ledger.learn(fact) {
            ledger.admitted.counts.leave_out(why, 1);
        }
    }
    if spec.kind == Kind::Crawl {
        let dropped = manifest.visits.iter().map(|visit| visit.found.dropped).sum();
        ledger.admitted.counts.leave_out(LeftOut::TooManyLinks, dropped);
    } else if spec.extract.script.is_some() {
        let followed = manifest.links.iter().filter(|link| link.1 == LinkKind::Page).count();
        ledger.admitted.counts.leave_out(LeftOut::NotACrawl, followed as u64);
    }
    ledger.admitted.entries.sort_by_key(|entry| entry.depth);
    Ok(ledger.admitted)
}

async fn judge_links<'a>(
    rules: &Rules,
    manifest: &'a Manifest,
    revisits: &'a [Visit],
) -> (Vec<Source<'a>>, Vec<Option<Fate>>) {
    let mut sources = Vec::new();
    let mut fates = vec![None; manifest.links.len()];
    for visit in manifest.visits.iter().chain(revisits) {
        let Some(source) = rules.source(visit) else { continue };
        for &position in &visit.found.links {
            let (link, fate) = (&manifest.links[position as usize], &mut fates[position as usize]);
            let depth = source.depth_of(link);
            let is_settled = |is_check: bool| matches!(*fate, Some(Fate::Taken { depth: best, role, .. }) if (role == Role::Check, best) <= (is_check, depth));
            if is_settled(false) {
                continue;
            }
            consume_budget().await;
            match rules.check(&source, link) {
                Ok(role) if is_settled(role == Role::Check) => {}
                Ok(role) => *fate = Some(Fate::Taken { source: sources.len(), depth, role }),
                Err(why) => *fate = fate.or(Some(Fate::LeftOut(why))),
            }
        }
        sources.push(source);
    }
    (sources, fates)
}

/// The fingerprints that bear on one URL.
struct Facts {
    /// If this is known, the URL is not new.
    identity: u128,
    is_given: bool,
    /// For a start URL of a crawl: what stops links to it from being admitted as well.
    seen: Option<u128>,
    file_name: Option<u128>,
    /// If the URL is not admitted and this is not known, it is counted as left out.
    left_out: Option<u128>,
    /// Under `--check-links`: a start URL's scope, or those that would hold a link to be tested.
    scopes: Vec<(u128, Scope)>,
}

/// The part of the index that this step needs, and what the step adds to it.
struct Ledger<'a> {
    layout: Layout,
    lane: LaneId,
    rules: &'a Rules,
    spec: &'a Spec,
    questions: Vec<u64>,
    known: HashSet<u128>,
    /// Under `--depth`, by the prefix of an identity.
    shortest: HashMap<u64, u32>,
    admitted: Admitted,
}

impl<'a> Ledger<'a> {
    fn new(layout: Layout, lane: LaneId, rules: &'a Rules, spec: &'a Spec) -> Self {
        let (questions, known, shortest, admitted) = Default::default();
        Self { layout, lane, rules, spec, questions, known, shortest, admitted }
    }

    fn scopes(&self, url: &Url) -> Vec<(u128, Scope)> {
        let scopes = self.rules.scopes_around(url).into_iter();
        scopes.map(|scope| (self.layout.fact(Fact::Scope, &scope.to_string()), scope)).collect()
    }

    fn found(&self, request: &Request, role: Role) -> Facts {
        let url = &request.url;
        Facts {
            identity: self.layout.fingerprint(request),
            is_given: false,
            seen: None,
            file_name: self.rules.file_name(&self.layout, request),
            left_out: None,
            scopes: if role == Role::Check { self.scopes(url) } else { Vec::new() },
        }
    }

    fn ask_about(&mut self, entry: &Entry) -> Facts {
        if entry.seq.is_none() {
            return self.ask(self.found(&entry.request, entry.role));
        }
        let scope = self.spec.extract.check_links.then(|| self.scopes(entry.url()).pop());
        self.ask(Facts {
            identity: self.layout.given(&entry.request),
            is_given: true,
            seen: (self.spec.kind == Kind::Crawl).then(|| self.layout.fingerprint(&entry.request)),
            file_name: self.rules.file_name(&self.layout, &entry.request),
            left_out: None,
            scopes: scope.flatten().into_iter().collect(),
        })
    }

    fn ask_about_link(&mut self, Link(request, ..): &Link, fate: Fate) -> Facts {
        let url = &request.url;
        let (left_out, role) = match fate {
            Fate::LeftOut(_) => {
                (Some(self.layout.fact(Fact::LeftOut, &request.canonical())), Role::Page)
            }
            Fate::Taken { role, .. } => {
                let is_trap = Rules::is_session_trap(url);
                (is_trap.then(|| self.layout.fact(Fact::LeftOut, url.as_str())), role)
            }
        };
        self.ask(Facts { left_out, ..self.found(request, role) })
    }

    fn ask(&mut self, facts: Facts) -> Facts {
        let all = [Some(facts.identity), facts.seen, facts.file_name, facts.left_out];
        let scopes = facts.scopes.iter().map(|(fact, _)| *fact);
        self.questions.extend(all.into_iter().flatten().chain(scopes).map(prefix));
        facts
    }

    /// Whether the fact is new.
    fn learn(&mut self, fact: u128) -> bool {
        let is_new = self.known.insert(fact);
        if is_new {
            self.admitted.facts.push(fact);
        }
        is_new
    }

    /// `None` if the URL is not new; otherwise, whether another has its file name.
    fn admit(&mut self, facts: &Facts) -> Option<bool> {
        if !self.learn(facts.identity) {
            return None;
        }
        self.admitted.counts.admitted += 1;
        self.admitted.counts.given += u64::from(facts.is_given);
        if let Some(seen) = facts.seen {
            self.learn(seen);
        }
        for (scope, _) in facts.scopes.iter().filter(|_| facts.is_given) {
            self.learn(*scope);
        }
        Some(facts.file_name.is_some_and(|name| !self.learn(name)))
    }

    /// Whether the URL is new, or nearer to the start than was known.
    fn is_news(&self, facts: &Facts, depth: u32) -> bool {
        !self.known.contains(&facts.identity)
            || self.shortest.get(&prefix(facts.identity)).is_some_and(|&known| depth < known)
    }

    fn reach(&mut self, facts: &Facts, depth: u32) {
        if self.spec.depth.is_some() {
            self.shortest.insert(prefix(facts.identity), depth);
            self.admitted.depths.push((prefix(facts.identity), depth));
        }
    }

    /// Queues a new URL or a shorter way, or sends it on to the lane that it belongs to.
    fn take(&mut self, facts: &Facts, lane: LaneId, depth: u32, entry: impl FnOnce() -> Entry) {
        if !self.is_news(facts, depth) {
            return;
        }
        self.reach(facts, depth);
        if lane != self.lane {
            self.learn(facts.identity);
            let hop = self.layout.next_hop(self.lane, lane);
            self.admitted.outbox.entry(hop).or_default().push(entry());
        } else if let Some(name_taken) = self.admit(facts) {
            let mut entry = entry();
            entry.name_taken |= name_taken;
            // Being tested would use up the URL's one record, and hide its links from its own site's crawl.
            let started = facts.scopes.iter().find(|(fact, _)| self.known.contains(fact));
            if let Some((_, scope)) = started.filter(|_| entry.role == Role::Check)
                && entry.scope.as_ref().is_some_and(|from| from.lacks(entry.url()).is_some())
                && self.rules.may_follow(&entry)
            {
                (entry.role, entry.scope) = (Role::Page, Some(scope.clone()));
            }
            self.admitted.entries.push(entry);
        } else {
            self.admitted.shortcuts.push(entry());
        }
    }
}
