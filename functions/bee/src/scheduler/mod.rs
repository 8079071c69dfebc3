//! Takes a batch, keeps many requests in flight, and returns a manifest.
//!
//! One loop acts on every decision. Each task makes one request and comes back, so a redirect is
//! simply the next request in its own host's queue, and passes that host's rules like any other.

mod agenda;
mod completion;
mod deadlines;
mod dispatch;
mod earlier_files;
mod known_pages;
mod links;
mod rendering;
mod session;
mod shortage;
mod site_files;
mod turns;

use std::collections::{BTreeMap, BTreeSet, HashSet, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use honeybee_core::batch::MAX_HOSTS;
use honeybee_core::crawl::Rules;
use honeybee_core::visit::Found;
use honeybee_core::{
    Batch, Entry, Error, Hop, Host, Layout, Manifest, Record, Result, Step, Timestamp, Visit, pages,
};
use honeybee_extract::Robots;
use indexmap::IndexMap;
use tokio::sync::Semaphore;
use tokio::task::JoinSet;
use url::{Position, Url};

use self::agenda::Agenda;
use self::deadlines::Deadlines;
use self::known_pages::KnownPages;
use self::links::{Follower, Links};
use self::session::SendBacks;
use self::shortage::Shortage;
use crate::aliases::Alias;
use crate::download::{Downloaded, Downloader, Fetched};
use crate::host_leases::HostLeases;
use crate::memory::Memory;
use crate::policy::poison;
use crate::policy::throttle::{Share, Throttle};
use crate::recrawl::Recrawl;

/// A step starts no more requests once its manifest takes this much memory.
const MAX_MANIFEST_BYTES: usize = 32 << 20;

pub struct Scheduler<'a> {
    step: &'a Step,
    downloader: Arc<Downloader>,
    recrawl: Option<&'a Recrawl>,
    rules: Rules,
    layout: Layout,
    leases: HostLeases<'a>,
    memory: &'a mut Memory,
    deadlines: Deadlines,
    hosts: IndexMap<Host, HostQueue, foldhash::fast::RandomState>,
    agenda: Agenda,
    /// The hosts at which it is not our turn yet.
    unleased: BTreeSet<usize>,
    /// The keys of the robots.txt and tdmrep.json files that are on their way.
    awaited_robots: HashSet<String>,
    tasks: JoinSet<Result<Completion>>,
    /// When each request in flight started, in the order of starting.
    in_flight: BTreeMap<u64, Timestamp>,
    dispatched: u64,
    /// How many more URLs may be counted against `--max-pages`.
    allowance: u64,
    /// One socket that no other step can take, so that slow hosts keep no job from starting.
    own_socket: Arc<Semaphore>,
    shortage: Option<Shortage>,
    known_pages: Option<KnownPages>,
    aliases: Vec<Alias>,
    links: Links,
    send_backs: SendBacks,
    manifest: Manifest,
    manifest_bytes: usize,
}

/// What came of a batch.
pub struct Scheduled {
    pub manifest: Manifest,
    pub aliases: Vec<Alias>,
    /// In a crawl, the keys of the pages that it fetched.
    pub pages: HashSet<u64>,
}

/// What waits for one host.
#[derive(Default)]
struct HostQueue {
    /// `None` until it is our turn at the host.
    throttle: Option<Throttle>,
    /// Until then: when to ask for it again, the pause before that, and whether we will be called.
    ask_at: Timestamp,
    pause: Duration,
    has_ticket: bool,
    robots: VecDeque<PendingRequest>,
    pages: VecDeque<PendingRequest>,
}

/// One request to make for an entry: for its body, or for the robots.txt that governs it.
struct PendingRequest {
    entry: Box<Entry>,
    hop: Hop,
    /// Whether the redirects up to `hop` were followed in an earlier step.
    resumed: bool,
    /// How long its response took to start, once it has come.
    latency: Option<Duration>,
    /// In a crawl, the [key](pages::key) of the page at `hop`, once it is queued.
    key: u64,
    /// Whether robots.txt has allowed it, since it was queued.
    is_allowed: bool,
}

/// A request that has ended.
struct Completion {
    number: u64,
    queue: usize,
    pending: PendingRequest,
    share: Option<Share>,
    reply: Reply,
}

enum Reply {
    Page { fetched: Box<Fetched<Downloaded>>, advanced: bool },
    Robots(Fetched<Robots>),
}

impl PendingRequest {
    fn new(mut entry: Entry) -> Self {
        let first = Hop::first(entry.request.clone(), entry.may_be_private);
        let resumed = entry.progress.hop.take();
        entry.progress.due = None;
        Self {
            entry: Box::new(entry),
            resumed: resumed.is_some(),
            latency: None,
            key: 0,
            is_allowed: false,
            hop: resumed.map_or(first, |hop| *hop),
        }
    }

    /// The entry, for a later step to go on with from here.
    fn into_entry(self) -> Entry {
        let mut entry = *self.entry;
        entry.progress.hop = (self.hop.redirects > 0).then(|| Box::new(self.hop));
        entry
    }
}

impl<'a> Scheduler<'a> {
    pub fn new(
        step: &'a Step,
        downloader: Arc<Downloader>,
        recrawl: Option<&'a Recrawl>,
        memory: &'a mut Memory,
        allowance: u64,
        batch: &Batch,
    ) -> Result<Self> {
        let (spec, layout) = (&downloader.spec, step.layout()?);
        let has_logins = !downloader.credentials.logins.is_empty();
        Ok(Self {
            deadlines: Deadlines::new(step, spec, batch.hosts()),
            rules: Rules::new(spec).map_err(|cause| step.damaged(cause))?,
            leases: HostLeases::new(step, spec, layout, batch),
            own_socket: Arc::new(Semaphore::new(1)),
            known_pages: batch.pages.clone().map(|pages| KnownPages::new(pages, has_logins)),
            shortage: None,
            aliases: Vec::new(),
            layout,
            step,
            downloader,
            recrawl,
            memory,
            hosts: IndexMap::default(),
            agenda: Agenda::default(),
            unleased: BTreeSet::new(),
            awaited_robots: HashSet::new(),
            tasks: JoinSet::new(),
            in_flight: BTreeMap::new(),
            dispatched: 0,
            allowance,
            links: Links::default(),
            send_backs: SendBacks::default(),
            manifest: Manifest::default(),
            manifest_bytes: 0,
        })
    }

    /// `unrecorded` has the keys of pages that the lane has fetched, and that `batch` does not know of.
    pub async fn run(mut self, batch: Batch, unrecorded: HashSet<u64>) -> Result<Scheduled> {
        let step = self.step;
        self.known_pages = self.known_pages.map(|known| known.with_unrecorded(unrecorded));
        // After a death, a link that the Bee took itself could be the poison, and escape a split.
        if let Some(seen) = batch.seen.as_ref().filter(|_| step.lane.step_state.deaths == 0) {
            let (spec, rules) = (&self.downloader.spec, self.rules.clone());
            let follower = Follower::new(step, spec, rules, seen, &batch, self.allowance);
            self.links.follower = Some(follower.await?);
        }
        self.manifest.visits.reserve_exact(batch.entries.len());
        let is_once = |entry| poison::is_once(entry, &self.downloader.spec);
        let may_shed = batch.holds_others_up && !batch.entries.iter().any(is_once);
        for entry in self.without_earlier_files(batch.entries).await? {
            let hop = entry
                .progress
                .partial
                .as_deref()
                .and_then(|partial| self.downloader.resources.suspended.hop(partial));
            let pending = PendingRequest::new(entry);
            self.queue(PendingRequest { hop: hop.unwrap_or(pending.hop), ..pending });
        }
        self.lease_hosts().await?;
        self.deadlines.start(step.hive.now(), may_shed);

        let mut last_completion = step.hive.now();
        loop {
            if self.deadlines.update(step, &self.downloader) {
                self.lease_hosts().await?;
            }
            if let Some(known) = &mut self.known_pages {
                known.load_if_needed(&step.hive).await?;
            }
            // Nothing starts while an answer is unread, since it may ask for a wait.
            if self.complete_ended().await? {
                last_completion = step.hive.now();
                continue;
            }
            let now = step.hive.now();
            let next = self.dispatch(now);
            if self.tasks.is_empty() {
                let patience = step.hive.settings.patience;
                let worth_waiting = |at: &Timestamp| *at <= last_completion + patience;
                if !next.filter(worth_waiting).is_some_and(|at| self.is_open(at)) {
                    break;
                }
            }
            let wake = [next, self.deadlines.next_change(now), self.next_look_at_tickets(now)];
            let wake = wake.into_iter().flatten().min();
            let pause = wake.map_or(Duration::from_secs(60), |wake| wake.since(now));
            tokio::select! {
                biased;
                Some(joined) = self.tasks.join_next() => {
                    self.complete(joined).await?;
                    self.complete_ended().await?;
                    last_completion = step.hive.now();
                }
                () = step.wind_down.cancelled(), if !self.deadlines.is_winding_down() => {}
                () = tokio::time::sleep(pause) => {}
            }
        }
        self.finish().await
    }

    /// Completes the requests that have ended. Returns whether there were any.
    async fn complete_ended(&mut self) -> Result<bool> {
        let in_flight = self.tasks.len();
        while let Some(joined) = self.tasks.try_join_next() {
            self.complete(joined).await?;
        }
        Ok(self.tasks.len() < in_flight)
    }

    /// Whether new URLs may be started at `time`.
    fn is_open(&self, time: Timestamp) -> bool {
        self.manifest_bytes < MAX_MANIFEST_BYTES
            && !self.send_backs.ends_step
            && !self.downloader.link_budget.is_spent()
            && self.deadlines.is_open(time, self.oldest_start())
    }

    fn oldest_start(&self) -> Option<Timestamp> {
        self.in_flight.values().next().copied()
    }

    fn queue(&mut self, mut pending: PendingRequest) {
        if let Some(known) = &mut self.known_pages {
            pending.key = pages::key(&self.layout, &pending.hop.request);
            known.expect(&pending);
        }
        let host = Host::of(pending.hop.url());
        if self.hosts.len() >= 2 * MAX_HOSTS && !self.hosts.contains_key(&host) {
            return self.manifest.unfinished.push(pending.into_entry());
        }
        pending.is_allowed = false;
        let pages = &mut self.wake(host).pages;
        // A redirect goes first, since signed URLs expire. So does what the next pages will learn from.
        if pending.hop.redirects > 0 || pending.entry.progress.lack.is_some() {
            pages.push_front(pending)
        } else {
            pages.push_back(pending)
        }
    }

    fn queue_robots(&mut self, pending: PendingRequest) {
        self.wake(Host::of(pending.hop.url())).robots.push_back(pending);
    }

    /// The host's queue, which is to be looked at again.
    fn wake(&mut self, host: Host) -> &mut HostQueue {
        let slot = self.hosts.entry(host);
        let index = slot.index();
        self.agenda.wake(index);
        slot.or_insert_with(|| {
            self.unleased.insert(index);
            HostQueue::default()
        })
    }

    fn visit(&mut self, entry: Entry, record: Record, found: Found) {
        self.manifest_bytes += 2 * entry.weight() + found.weight() + record.scraped_weight();
        let visit = Visit { entry, record, found };
        for entry in self.links.follow(&visit) {
            self.queue(PendingRequest::new(entry));
        }
        self.manifest.visits.push(visit);
    }

    async fn finish(mut self) -> Result<Scheduled> {
        self.manifest.turned_away = self.dispatched == 0
            && self.manifest.visits.is_empty()
            && self.aliases.is_empty()
            && !self.deadlines.is_winding_down()
            && self.hosts.values().any(|queue| !queue.pages.is_empty());
        self.return_hosts().await?;
        // A shortage that lets nothing through would otherwise hand the batch round for ever.
        if let Some(shortage) = self.shortage.filter(|it| it.unsent == self.dispatched) {
            self.step.discount_claim().await?;
            return Err(Error::unavailable("make any request", shortage.failure));
        }
        self.manifest.extractor = honeybee_extract::VERSION;
        self.manifest.took_no_links = self.links.follower.is_none();
        Ok(Scheduled {
            manifest: Manifest { links: self.links.into_table(), ..self.manifest },
            aliases: self.aliases,
            pages: self.known_pages.map(KnownPages::into_fetched).unwrap_or_default(),
        })
    }
}

fn origin(url: &Url) -> &str {
    &url[..Position::AfterPort]
}
