//! The Bee's core: takes a batch, keeps many requests in flight, and returns a manifest.
//!
//! One loop makes every decision. Each task makes one request and comes back, so a redirect is
//! simply the next errand in its own host's line, and passes that host's rules like any other.

mod landing;
mod launch;
mod links;
mod schedule;

use std::collections::{BTreeMap, HashSet, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use futures::{StreamExt, TryStreamExt, stream};
use honeybee_core::Result;
use honeybee_core::batch::{Batch, Found, MAX_HOSTS, Manifest, Visit};
use honeybee_core::entry::{Entry, Hop};
use honeybee_core::record::Record;
use honeybee_core::spec::{DeliveryMode, Kind, StoreMode};
use honeybee_core::step::Step;
use honeybee_core::time::Timestamp;
use honeybee_core::urls::{Host, names};
use honeybee_extract::Robots;
use indexmap::IndexMap;
use tokio::task::JoinSet;

use self::links::{Follower, Links};
use self::schedule::Schedule;
use crate::fetch::{Fetched, Kit, Stored};
use crate::memory::{Memory, RobotsState};
use crate::pace::Pace;
use crate::turns::{Return, Turns};

/// A step starts no more requests once its manifest takes this much memory.
const MAX_MANIFEST_BYTES: usize = 32 << 20;

pub struct Flight<'a> {
    step: &'a Step,
    kit: Arc<Kit>,
    turns: &'a dyn Turns,
    memory: &'a mut Memory,
    schedule: Schedule,
    /// In a fixed order, so that when sockets are short the same hosts keep theirs alive.
    lines: IndexMap<Host, Line>,
    /// The origins whose robots.txt is on its way.
    awaited_robots: HashSet<String>,
    tasks: JoinSet<Result<Landing>>,
    /// When each request in flight started, in the order of starting.
    in_flight: BTreeMap<u64, Timestamp>,
    launched: u64,
    /// How many more URLs may be counted against `--max-pages`.
    allowance: u64,
    links: Links,
    manifest: Manifest,
    manifest_bytes: usize,
}

/// What waits for one host.
#[derive(Default)]
struct Line {
    /// `None` until it is our turn at the host.
    pace: Option<Pace>,
    ask_at: Timestamp,
    robots: VecDeque<Errand>,
    pages: VecDeque<Errand>,
}

/// One request to make for an entry: for its body, or for the robots.txt that governs it.
struct Errand {
    entry: Box<Entry>,
    hop: Hop,
    /// Whether the redirects up to `hop` were followed in an earlier step.
    resumed: bool,
    /// How long its response took to start, once it has come.
    latency: Option<Duration>,
}

/// A request that has ended.
struct Landing {
    number: u64,
    line: usize,
    errand: Errand,
    what: Landed,
}

enum Landed {
    Page { fetched: Box<Fetched<Stored>>, advanced: bool },
    Robots(Fetched<Robots>),
}

impl Errand {
    fn new(mut entry: Entry) -> Self {
        let (url, may_be_private) = (entry.url.clone(), entry.may_be_private);
        let resumed = entry.progress.hop.take();
        entry.progress.due = None;
        Self {
            entry: Box::new(entry),
            resumed: resumed.is_some(),
            latency: None,
            hop: resumed.map_or(Hop { url, redirects: 0, may_be_private }, |hop| *hop),
        }
    }

    /// The entry, for a later step to go on with from here.
    fn shelve(self) -> Entry {
        let mut entry = *self.entry;
        entry.progress.hop = (self.hop.redirects > 0).then(|| Box::new(self.hop));
        entry
    }
}

impl<'a> Flight<'a> {
    pub fn new(
        step: &'a Step,
        kit: Arc<Kit>,
        turns: &'a dyn Turns,
        memory: &'a mut Memory,
        allowance: u64,
        batch: &Batch,
    ) -> Self {
        let hosts: HashSet<_> = batch.entries.iter().map(|entry| entry.url.host()).collect();
        Self {
            schedule: Schedule::new(step, &kit.spec, hosts.len()),
            step,
            kit,
            turns,
            memory,
            lines: IndexMap::new(),
            awaited_robots: HashSet::new(),
            tasks: JoinSet::new(),
            in_flight: BTreeMap::new(),
            launched: 0,
            allowance,
            links: Links::default(),
            manifest: Manifest::default(),
            manifest_bytes: 0,
        }
    }

    pub async fn run(mut self, batch: Batch) -> Result<Manifest> {
        let step = self.step;
        // After a death, a link that the Bee took itself could be the poison, and escape a split.
        if let Some(seen) = batch.seen.as_ref().filter(|_| step.lane.turn.deaths == 0) {
            self.links.follower = Some(Follower::new(step, &self.kit, seen, &batch).await?);
        }
        let may_shed = batch.holds_others_up && self.kit.spec.delivery == DeliveryMode::AtLeastOnce;
        for entry in self.without_earlier_files(batch.entries).await? {
            let hop =
                entry.progress.partial.as_deref().and_then(|partial| self.kit.parking.hop(partial));
            let errand = Errand::new(entry);
            self.queue(Errand { hop: hop.unwrap_or(errand.hop), ..errand });
        }
        self.ask_for_turns().await?;
        self.schedule.start(step.hive.now(), may_shed);

        let mut last_landing = step.hive.now();
        loop {
            if self.schedule.update(step, &self.kit) {
                self.ask_for_turns().await?;
            }
            let now = step.hive.now();
            let next = self.launch(now);
            if self.tasks.is_empty() {
                let patience = step.hive.settings.patience;
                let worth_waiting = |at: &Timestamp| *at <= last_landing + patience;
                if !next.filter(worth_waiting).is_some_and(|at| self.is_open(at)) {
                    break;
                }
            }
            let wake = next.into_iter().chain(self.schedule.next_change(now)).min();
            let pause = wake.map_or(Duration::from_secs(60), |wake| wake.since(now));
            tokio::select! {
                biased;
                Some(joined) = self.tasks.join_next() => {
                    self.land(joined).await?;
                    while let Some(joined) = self.tasks.try_join_next() {
                        self.land(joined).await?;
                    }
                    last_landing = step.hive.now();
                }
                () = step.wind_down.cancelled(), if !self.schedule.is_winding_down() => {}
                () = tokio::time::sleep(pause) => {}
            }
        }
        self.finish().await
    }

    /// Whether new URLs may be started at `time`.
    fn is_open(&self, time: Timestamp) -> bool {
        self.manifest_bytes < MAX_MANIFEST_BYTES && self.schedule.is_open(time, self.oldest_start())
    }

    fn oldest_start(&self) -> Option<Timestamp> {
        self.in_flight.values().next().copied()
    }

    /// Records the URLs whose files an earlier `get` left, and returns the others.
    async fn without_earlier_files(&mut self, entries: Vec<Entry>) -> Result<Vec<Entry>> {
        let kit = self.kit.clone();
        let spec = &kit.spec;
        let fills_a_folder =
            spec.kind == Kind::Get && spec.store == StoreMode::Files && spec.output.is_some();
        if !fills_a_folder || spec.since.is_some() {
            return Ok(entries);
        }
        let search = |mut entry: Entry| async {
            if std::mem::replace(&mut entry.progress.searched, true) {
                return Ok((entry, None));
            }
            let record =
                kit.files.find_earlier(&entry, &names::natural(spec, &entry, None)).await?;
            Result::Ok((entry, record))
        };
        let mut searched = stream::iter(entries).map(search).buffered(32);
        let mut others = Vec::new();
        while let Some((entry, record)) = searched.try_next().await? {
            match record {
                Some(record) => self.visit(entry, record, Found::default()),
                None => others.push(entry),
            }
        }
        Ok(others)
    }

    fn queue(&mut self, errand: Errand) {
        let host = Host::of(&errand.hop.url);
        if self.lines.len() >= 2 * MAX_HOSTS && !self.lines.contains_key(&host) {
            return self.manifest.unfinished.push(errand.shelve());
        }
        let pages = &mut self.lines.entry(host).or_default().pages;
        // A redirect goes first: signed URLs expire.
        if errand.hop.redirects > 0 { pages.push_front(errand) } else { pages.push_back(errand) }
    }

    fn queue_robots(&mut self, errand: Errand) {
        self.lines.entry(Host::of(&errand.hop.url)).or_default().robots.push_back(errand);
    }

    async fn ask_for_turns(&mut self) -> Result<()> {
        let now = self.step.hive.now();
        let mut hosts = Vec::new();
        for (host, line) in &mut self.lines {
            if line.pace.is_none() && line.ask_at <= now {
                line.ask_at = now + self.schedule.slice / 10;
                hosts.push(host.clone());
            }
        }
        for (host, grant) in self.turns.ask(hosts).await? {
            self.lines[&host].pace = Some(Pace::new(
                self.kit.limits_for_pages(grant.limits),
                grant.note,
                self.memory.health(&host),
            ));
        }
        Ok(())
    }

    fn visit(&mut self, entry: Entry, record: Record, found: Found) {
        self.manifest_bytes += 2 * entry.weight() + 4 * found.links.len() + record.scraped_weight();
        let visit = Visit { entry, record, found };
        for entry in self.links.follow(&visit) {
            self.queue(Errand::new(entry));
        }
        self.manifest.visits.push(visit);
    }

    async fn finish(mut self) -> Result<Manifest> {
        let now = self.step.hive.now();
        self.manifest.turned_away = self.launched == 0
            && self.manifest.visits.is_empty()
            && !self.schedule.is_winding_down()
            && self.lines.values().any(|line| !line.pages.is_empty());
        let mut returns = Vec::new();
        for (host, line) in self.lines {
            let ready_at = match &line.pace {
                // Its URLs are to fail, and need not wait for that.
                Some(pace) if pace.dead(now).is_some() => None,
                Some(pace) => Some(pace.note.ready_at)
                    .filter(|&ready_at| ready_at > now + self.step.hive.settings.patience / 2),
                None => Some(now + self.schedule.slice / 4),
            };
            self.manifest.holds.extend(ready_at.map(|until| (host.clone(), until)));
            for Errand { entry, hop, .. } in
                line.robots.into_iter().filter(|errand| errand.hop.redirects > 0)
            {
                let origin = launch::origin(&entry.url);
                let state = RobotsState::Redirected(self.memory.robots_failures(origin), hop);
                self.memory.set_robots(origin.to_owned(), state, now + landing::KEEP_ROBOTS);
                self.manifest.holds.extend(ready_at.map(|until| (Host::of(&entry.url), until)));
            }
            if let Some(pace) = line.pace {
                self.memory.set_health(&host, pace.health);
                let wants_more = !line.pages.is_empty() && !self.schedule.is_winding_down();
                returns.push(Return { host, note: pace.note, wants_more });
            }
            self.manifest.unfinished.extend(line.pages.into_iter().map(Errand::shelve));
        }
        let awaited = self.turns.give_back(returns).await?;
        // A parked download is still a connection, which the host's next user has not allowed for.
        let parking = &self.kit.parking;
        for partial in
            self.manifest.unfinished.iter().filter_map(|entry| entry.progress.partial.as_deref())
        {
            if parking.hop(partial).is_some_and(|hop| awaited.contains(&Host::of(&hop.url))) {
                parking.take(partial);
            }
        }
        Ok(Manifest { links: self.links.into_table(), ..self.manifest })
    }
}
