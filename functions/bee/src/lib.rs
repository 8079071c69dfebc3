//! The Bee: fetches a batch, stores the bodies, and scrapes links and fields. It depends on `core`,
//! `net`, `bodies`, `extract` and `documents`.
//!
//! This file is the stage, which reads and writes the hive. The `scheduler` takes a batch and
//! returns a manifest, `download` makes each of its requests, and [`policy`] has their decisions.

mod aliases;
mod bee_lease;
mod download;
mod host_leases;
mod inherit;
mod login;
mod memory;
pub mod policy;
mod probe;
mod recrawl;
mod scheduler;
mod webhook;

use std::borrow::Cow;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use honeybee_core::message::BeeKind;
use honeybee_core::visit::Found;
use honeybee_core::{
    Batch, Commit, Entry, Error, Failure, Manifest, Reason, Record, Result, Section, Settings,
    Spec, Stage, Step, Task, Visit,
};
use honeybee_net::portable::{Dial, over_http};
use honeybee_net::render::Renderer;
use honeybee_net::{HttpClient, Transport};
use rustix::time::{ClockId, clock_gettime};

use crate::bee_lease::Fetcher;
use crate::download::{Downloader, Resources, SuspendedDownloads};
use crate::login::Access;
use crate::memory::Memory;
use crate::policy::poison::{self, Verdict};
use crate::policy::sizing::{self, Load};
use crate::recrawl::Recrawl;
use crate::scheduler::Scheduler;

/// One for each process.
#[derive(Clone)]
pub struct Bee {
    resources: Resources,
    dial: Dial,
}

impl Bee {
    /// A Bee on the network, and its browser, for the caller to close.
    pub fn new(settings: &Settings) -> (Self, Arc<Renderer>) {
        let renderer = Arc::new(Renderer::new(Arc::new(HttpClient::new(settings))));
        let mut resources = Resources::new(settings, renderer.clone());
        // A function is frozen between steps, and could not close what it had kept open.
        if settings.is_local {
            resources.suspended = SuspendedDownloads::open();
        }
        (Self { resources, dial: Arc::new(over_http) }, renderer)
    }

    pub fn with_transport(settings: &Settings, transport: Arc<dyn Transport>) -> Self {
        Self { resources: Resources::new(settings, transport), dial: Arc::new(over_http) }
    }

    /// This Bee, with another way to reach portable ones.
    pub fn dialling(self, dial: Dial) -> Self {
        Self { dial, ..self }
    }
}

#[async_trait]
impl Stage for Bee {
    async fn work(&self, step: &Step) -> Result<Commit> {
        let (batch, allowance) = match &step.lane.task {
            Task::Crawl { batch, allowance } => (batch, allowance),
            // Only the Bee may read secrets or make requests, so these steps are its too.
            Task::Inherit => return inherit::copy_secrets(step).await,
            Task::Notify => return webhook::notify(&*self.resources.transport, step).await,
            _ => return Err(step.misrouted()),
        };
        let (batch, spec): (Batch, Spec) = futures::try_join!(batch.read(&step.hive), step.spec())?;

        let manifest = match poison::verdict(&step.lane.step_state, &batch, &spec) {
            Verdict::Lose => {
                let (lost, unfinished) =
                    batch.entries.into_iter().partition(|entry| poison::is_once(entry, &spec));
                let error =
                    "its worker stopped while it held this URL, which may have been requested";
                Manifest { unfinished, ..fail_all(lost, &Failure::new(Reason::WorkerDied, error)) }
            }
            Verdict::Poison => {
                let error = "every worker that fetched this URL died";
                fail_all(batch.entries, &Failure::new(Reason::Poison, error))
            }
            Verdict::Split => Manifest { poisoned: true, ..untouched(batch) },
            Verdict::Fetch if step.job.halt(step.hive.now()).is_some() => untouched(batch),
            // It has probably run out of memory.
            Verdict::Fetch
                if step.hive.settings.bee == Some(BeeKind::Small) && batch.is_on_trial(step) =>
            {
                return Ok(Commit::Moved(BeeKind::Standard));
            }
            Verdict::Fetch if spec.is_probe => {
                probe::write_pack(step).await?;
                let resources = self.resources.through(Arc::new(probe::MadeUpSite));
                return crawl(&resources, step, spec, batch, *allowance).await;
            }
            Verdict::Fetch => {
                let fetcher = bee_lease::choose(step, &spec, &batch, &self.dial).await;
                // The job will pause, and `resume` must not take the batch for one that was sent.
                if let Err(Error::Blocked { .. }) = fetcher {
                    step.discount_claim().await?;
                }
                return match fetcher? {
                    Fetcher::Here => crawl(&self.resources, step, spec, batch, *allowance).await,
                    Fetcher::Through(lease) => {
                        let resources = self.resources.through(Arc::new(lease.remote.clone()));
                        let commit = crawl(&resources, step, spec, batch, *allowance).await?;
                        lease.free(step).await.map(|()| commit)
                    }
                    Fetcher::Wait(until) => Ok(Commit::Postponed { until }),
                    Fetcher::RenderBee => Ok(Commit::Moved(BeeKind::Render)),
                };
            }
        };
        crawled(step, &manifest, None, step.lane.bee).await
    }
}

async fn crawl(
    resources: &Resources,
    step: &Step,
    spec: Spec,
    batch: Batch,
    allowance: u64,
) -> Result<Commit> {
    let is_on_trial = batch.is_on_trial(step);
    let mut memory = Memory::load(step).await?;
    match login::ensure(resources, step, &spec, &batch, &mut memory).await? {
        Access::Open => {}
        Access::Wait(until) => return Ok(Commit::Postponed { until }),
        Access::Denied(failure) => {
            return crawled(step, &fail_all(batch.entries, &failure), None, step.lane.bee).await;
        }
    }
    let started = (step.hive.now(), processor_time());
    let fetched = fetch(resources, step, spec, batch, memory, allowance).await?;
    // Handing the batch back untried would clear it, and its poison would kill for ever.
    if is_on_trial && fetched.manifest.turned_away {
        let Manifest { holds, wait, .. } = fetched.manifest;
        let until = holds.into_values().chain(wait.map(|wait| wait.until)).min();
        return Ok(Commit::Postponed { until: until.unwrap_or(step.hive.now()) });
    }
    let elapsed = step.hive.now().since(started.0);
    let load = Load { slice: step.slice(), elapsed, processor: processor_time() - started.1 };
    let bee =
        sizing::next(step.hive.settings.bee, &fetched.downloader.spec, &fetched.manifest, &load);
    sync(step, fetched, bee).await
}

/// That of the whole process. A function runs one step at a time.
fn processor_time() -> Duration {
    clock_gettime(ClockId::ProcessCPUTime).try_into().unwrap_or_default()
}

/// A batch whose requests have ended, and of which nothing is durable yet.
struct FetchedBatch {
    manifest: Manifest,
    aliases: Vec<aliases::Alias>,
    memory: Memory,
    downloader: Arc<Downloader>,
    recrawl: Option<Recrawl>,
}

async fn fetch(
    resources: &Resources,
    step: &Step,
    spec: Spec,
    batch: Batch,
    mut memory: Memory,
    allowance: u64,
) -> Result<FetchedBatch> {
    if batch.entries.iter().any(|entry| poison::is_once(entry, &spec)) {
        step.sync_claim().await?;
    }
    let secrets = spec.read_secrets(&step.hive).await?;
    let recrawl = Recrawl::load(step, &spec, &secrets, &batch).await?;
    let downloader = Downloader::new(resources, step, spec, secrets, &batch, &memory).await?;
    let downloader = Arc::new(downloader);
    let scheduler =
        Scheduler::new(step, downloader.clone(), recrawl.as_ref(), &mut memory, allowance, &batch)?;
    let (manifest, aliases) = scheduler.run(batch).await?;
    Ok(FetchedBatch { manifest, aliases, memory, downloader, recrawl })
}

async fn sync(step: &Step, fetched: FetchedBatch, bee: BeeKind) -> Result<Commit> {
    let FetchedBatch { mut manifest, aliases, mut memory, downloader, recrawl } = fetched;
    if let Some(recrawl) = &recrawl {
        recrawl.fill_in(step, &downloader.spec, &downloader.store, &mut manifest).await?;
    }
    let compare = downloader.spec.compare;
    for Visit { record, .. } in &mut manifest.visits {
        record.digest = compare.digest(record).map(Cow::into_owned);
    }
    aliases::resolve(step, &mut manifest, aliases).await?;
    if let Some(recrawl) = &recrawl {
        let layout = step.layout()?;
        manifest
            .visits
            .iter_mut()
            .for_each(|visit| recrawl.compare(&layout, compare, &downloader.keep, visit));
    }
    if let Some(cookies) = downloader.cookies.changed() {
        memory.set_cookies(cookies);
    }
    downloader.store.sync().await?;
    crawled(step, &manifest, memory.save(step).await?, bee).await
}

async fn crawled(
    step: &Step,
    manifest: &Manifest,
    memory: Option<Section>,
    bee: BeeKind,
) -> Result<Commit> {
    let mut segment = step.segment();
    let manifest = segment.add(manifest).await?;
    segment.finish().await?;
    Ok(Commit::Crawled { manifest, memory: memory.or_else(|| step.lane.memory.clone()), bee })
}

fn untouched(batch: Batch) -> Manifest {
    Manifest { unfinished: batch.entries, ..Manifest::default() }
}

fn fail_all(entries: Vec<Entry>, failure: &Failure) -> Manifest {
    let charged = entries.iter().filter(|entry| !entry.progress.charged).count() as u64;
    let visits = entries.into_iter().map(|mut entry| {
        entry.progress.charged = true;
        let record = Record::unrequested(&entry, failure.clone());
        Visit { entry, record, found: Found::default() }
    });
    Manifest { visits: visits.collect(), charged, ..Manifest::default() }
}
