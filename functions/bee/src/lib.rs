//! The Bee: fetches a batch, stores the bodies, and scrapes links and fields. It depends on `core`,
//! `net`, `bodies`, `extract` and `documents`.
//!
//! This file is the stage, which reads and writes the hive. The `scheduler` takes a batch and
//! returns a manifest, `download` makes each of its requests, and [`policy`] has their decisions.

mod ahead;
mod aliases;
mod batch;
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
mod task;
mod webhook;

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use honeybee_core::message::BeeKind;
use honeybee_core::visit::Found;
use honeybee_core::{
    Batch, Commit, Error, Failure, Manifest, Reason, Record, Result, Settings, Spec, Stage, Step,
    Task, Visit,
};
use honeybee_net::portable::{Dial, over_http};
use honeybee_net::render::Renderer;
use honeybee_net::{HttpClient, Transport};
use rustix::time::{ClockId, clock_gettime};

use crate::batch::{Fetched, Start, crawled};
use crate::bee_lease::Fetcher;
use crate::download::{Resources, SuspendedDownloads};
use crate::login::Access;
use crate::memory::Memory;
use crate::policy::poison::{self, Verdict};
use crate::policy::sizing::{self, Load};

/// One for each process.
#[derive(Clone)]
pub struct Bee {
    resources: Resources,
    dial: Dial,
    post_process: Option<Arc<dyn Stage>>,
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
        (Self { resources, dial: Arc::new(over_http), post_process: None }, renderer)
    }

    pub fn with_transport(settings: &Settings, transport: Arc<dyn Transport>) -> Self {
        let resources = Resources::new(settings, transport);
        Self { resources, dial: Arc::new(over_http), post_process: None }
    }

    /// This Bee, with another way to reach portable ones.
    pub fn dialling(self, dial: Dial) -> Self {
        Self { dial, ..self }
    }

    /// This Bee, able to fetch a lane's next batch while `post_process` takes in the last.
    pub fn fetching_ahead(self, post_process: Arc<dyn Stage>) -> Self {
        Self { post_process: Some(post_process), ..self }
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
                let lost = Batch { entries: lost, ..batch };
                let error =
                    "its worker stopped while it held this URL, which may have been requested";
                Manifest { unfinished, ..fail_all(lost, &Failure::new(Reason::WorkerDied, error)) }
            }
            Verdict::Poison => {
                let error = "every worker that fetched this URL died";
                fail_all(batch, &Failure::new(Reason::Poison, error))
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
                return self.crawl(&resources, step, spec, batch, *allowance).await;
            }
            Verdict::Fetch => {
                let fetcher = bee_lease::choose(step, &spec, &batch, &self.dial).await;
                // The job will pause, and `resume` must not take the batch for one that was sent.
                if let Err(Error::Blocked { .. }) = fetcher {
                    step.discount_claim().await?;
                }
                return match fetcher? {
                    Fetcher::Here => {
                        self.crawl(&self.resources, step, spec, batch, *allowance).await
                    }
                    Fetcher::Through(lease) => {
                        let resources = self.resources.through(Arc::new(lease.remote.clone()));
                        let commit = self.crawl(&resources, step, spec, batch, *allowance).await?;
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

impl Bee {
    async fn crawl(
        &self,
        resources: &Resources,
        step: &Step,
        spec: Spec,
        mut batch: Batch,
        allowance: u64,
    ) -> Result<Commit> {
        let is_on_trial = batch.is_on_trial(step);
        let mut memory = Memory::load(step).await?;
        match login::ensure(resources, step, &spec, &batch, &mut memory).await? {
            Access::Open => {}
            Access::Wait(until) => return Ok(Commit::Postponed { until }),
            Access::Denied(failure) => {
                let manifest = fail_all(batch, &failure);
                return crawled(step, &manifest, None, step.lane.bee).await;
            }
        }
        let (started, reserve) = ((step.hive.now(), processor_time()), batch.take_reserve());
        let start = Start { spec, memory, allowance, unrecorded: HashSet::new() };
        let mut fetched = Fetched::fetch(resources, step, start, batch).await?;
        // Handing the batch back untried would clear it, and its poison would kill for ever.
        if is_on_trial && fetched.manifest.turned_away {
            let Manifest { holds, wait, .. } = fetched.manifest;
            let until = holds.into_values().chain(wait.map(|wait| wait.until)).min();
            return Ok(Commit::Postponed { until: until.unwrap_or(step.hive.now()) });
        }
        let elapsed = step.hive.now().since(started.0);
        let load = Load { slice: step.slice(), elapsed, processor: processor_time() - started.1 };
        let own = step.hive.settings.bee;
        fetched.bee = sizing::next(own, sizing::fits(fetched.spec()), &fetched.manifest, &load);
        ahead::fetch_on(resources, self.post_process.as_ref(), step.clone(), fetched, reserve).await
    }
}

/// That of the whole process. A function runs one step at a time.
fn processor_time() -> Duration {
    clock_gettime(ClockId::ProcessCPUTime).try_into().unwrap_or_default()
}

fn untouched(batch: Batch) -> Manifest {
    Manifest { unfinished: batch.entries, ..Manifest::default() }
}

fn fail_all(batch: Batch, failure: &Failure) -> Manifest {
    let charged = batch.uncharged();
    let visits = batch.entries.into_iter().map(|mut entry| {
        entry.progress.charged = true;
        let record = Record::unrequested(&entry, failure.clone());
        Visit { entry, record, found: Found::default() }
    });
    Manifest { visits: visits.collect(), charged, ..Manifest::default() }
}
