//! The Bee: fetches a batch, stores the bodies, and scrapes links and fields.
//!
//! This file is the stage, which reads and writes the hive. The core is `flight`, which takes a
//! batch and returns a manifest, and `fetch`, which makes one request.

mod bearer;
mod failure;
mod fetch;
mod flight;
mod inherit;
mod memory;
mod pace;
pub mod portable;
mod since;
pub mod stored;
mod turns;
pub mod warc;
pub mod web;
mod webhook;

use std::sync::Arc;
use std::thread::available_parallelism;

use async_trait::async_trait;
pub use bearer::Bearer;
pub use failure::Failure;
pub use fetch::files::Files;
use honeybee_core::Result;
use honeybee_core::batch::{Batch, Found, Manifest, Visit};
use honeybee_core::lane::{Task, Turn};
use honeybee_core::record::{Reason, Record};
use honeybee_core::section::Section;
use honeybee_core::settings::{PrivateAddresses, Settings};
use honeybee_core::spec::{DeliveryMode, Spec};
use honeybee_core::step::{Commit, Stage, Step};
use tokio::sync::Semaphore;

use crate::fetch::Kit;
use crate::fetch::parking::Parking;
use crate::flight::Flight;
use crate::memory::Memory;
use crate::portable::Way;
use crate::turns::TableTurns;
use crate::web::render::{Renderer, TABS};
use crate::web::{HttpWeb, Web};

/// One for each process. Its connections outlive a step, and its budgets span all steps at once.
#[derive(Clone)]
pub struct Bee {
    web: Arc<dyn Web>,
    private_addresses: PrivateAddresses,
    requests: Arc<Semaphore>,
    tabs: Arc<Semaphore>,
    threads: Arc<Semaphore>,
    buffer_bytes: Arc<Semaphore>,
    parking: Parking,
}

impl Bee {
    /// A Bee on the real web, and its browser, for the caller to close.
    pub fn new(settings: &Settings) -> (Self, Arc<Renderer>) {
        // A function is frozen between steps, and could not close what it had parked.
        let parking = if settings.is_local { Parking::open() } else { Parking::default() };
        let web = Arc::new(Renderer::new(Arc::new(HttpWeb::new(settings))));
        (Self { parking, ..Self::with_web(settings, web.clone()) }, web)
    }

    pub fn with_web(settings: &Settings, web: Arc<dyn Web>) -> Self {
        Self {
            web,
            // The other half is for connections that are kept alive.
            requests: Arc::new(Semaphore::new(settings.sockets / 2)),
            buffer_bytes: Arc::new(Semaphore::new(settings.buffer_bytes)),
            parking: Parking::default(),
            tabs: Arc::new(Semaphore::new(TABS)),
            threads: Arc::new(Semaphore::new(available_parallelism().map_or(1, usize::from))),
            private_addresses: settings.private_addresses,
        }
    }

    /// This Bee, with its requests made by a portable one.
    fn through(&self, remote: impl Web + 'static) -> Self {
        // The hive's own network is out of that Bee's reach, and its operator decides about theirs.
        let private_addresses = match self.private_addresses {
            PrivateAddresses::Never => PrivateAddresses::WhenGiven,
            allowed => allowed,
        };
        let (parking, tabs) = (Parking::default(), Arc::new(Semaphore::new(TABS)));
        Self { web: Arc::new(remote), private_addresses, parking, tabs, ..self.clone() }
    }

    async fn fetch(&self, step: &Step, spec: Spec, batch: Batch, allowance: u64) -> Result<Commit> {
        if spec.delivery == DeliveryMode::AtMostOnce {
            step.sync_claim().await?;
        }
        let mut memory = Memory::load(step).await?;
        let kit = Arc::new(Kit::new(self, step, spec, &batch, &mut memory).await?);
        let turns = TableTurns::new(step, &kit.spec, kit.layout);
        let flight = Flight::new(step, kit.clone(), &turns, &mut memory, allowance, &batch);
        let is_on_trial = batch.suspect || step.lane.turn.deaths > 0;
        let mut manifest = flight.run(batch).await?;
        // Handing the batch back untried would clear it, and its poison would kill for ever.
        if is_on_trial && manifest.turned_away {
            let until = manifest.holds.into_values().min();
            return Ok(Commit::Postponed { until: until.unwrap_or(step.hive.now()) });
        }
        kit.finish(&mut manifest, &mut memory).await?;
        crawled(step, &manifest, memory.save(step).await?).await
    }
}

#[async_trait]
impl Stage for Bee {
    async fn work(&self, step: &Step) -> Result<Commit> {
        let (batch, allowance) = match &step.lane.task {
            Task::Crawl { batch, allowance } => (batch, allowance),
            // Only the Bee may read secrets or make requests, so these steps are its too.
            Task::Inherit => return inherit::copy_secrets(step).await,
            Task::Notify => return webhook::notify(&*self.web, step).await,
            _ => return Err(step.misrouted()),
        };
        let (batch, spec): (Batch, Spec) = futures::try_join!(batch.read(&step.hive), step.spec())?;

        let manifest = match verdict(&step.lane.turn, &batch, spec.delivery) {
            Verdict::Fail(reason, error) => fail_all(batch, reason, error),
            Verdict::Split => Manifest { poisoned: true, ..untouched(batch) },
            Verdict::Fetch if step.job.halt(step.hive.now()).is_some() => untouched(batch),
            Verdict::Fetch => {
                return match portable::choose(step, &spec).await? {
                    Way::Here => self.fetch(step, spec, batch, *allowance).await,
                    Way::Through(claim) => {
                        let bee = self.through(claim.remote.clone());
                        let commit = bee.fetch(step, spec, batch, *allowance).await?;
                        claim.free(step).await.map(|()| commit)
                    }
                    Way::Wait(until) => Ok(Commit::Postponed { until }),
                };
            }
        };
        crawled(step, &manifest, None).await
    }
}

async fn crawled(step: &Step, manifest: &Manifest, memory: Option<Section>) -> Result<Commit> {
    let mut sheaf = step.sheaf();
    let manifest = sheaf.add(manifest).await?;
    sheaf.finish().await?;
    Ok(Commit::Crawled { manifest, memory: memory.or_else(|| step.lane.memory.clone()) })
}

#[derive(Debug, PartialEq)]
enum Verdict {
    Fetch,
    Split,
    Fail(Reason, &'static str),
}

/// What to do with a batch, given what became of the workers that claimed it before.
fn verdict(turn: &Turn, batch: &Batch, delivery: DeliveryMode) -> Verdict {
    // Splitting costs a few steps, but failing a URL is final, so it takes more evidence.
    const DEATHS_TO_SPLIT: u32 = 2;
    const DEATHS_TO_FAIL: u32 = 5;
    if delivery == DeliveryMode::AtMostOnce && turn.claims > 1 {
        let error = "its worker stopped while it held this URL, which may have been requested";
        return Verdict::Fail(Reason::WorkerDied, error);
    }
    match batch.entries.len() {
        1 if turn.deaths >= DEATHS_TO_FAIL => {
            Verdict::Fail(Reason::Poison, "every worker that fetched this URL died")
        }
        2.. if turn.deaths + u32::from(batch.suspect) >= DEATHS_TO_SPLIT => Verdict::Split,
        _ => Verdict::Fetch,
    }
}

fn untouched(batch: Batch) -> Manifest {
    Manifest { unfinished: batch.entries, ..Manifest::default() }
}

fn fail_all(batch: Batch, reason: Reason, error: &str) -> Manifest {
    let charged = batch.entries.iter().filter(|entry| !entry.progress.charged).count() as u64;
    let visits = batch.entries.into_iter().map(|mut entry| {
        entry.progress.charged = true;
        let record = Record::of(&entry).not_fetched(reason, error);
        Visit { entry, record, found: Found::default() }
    });
    Manifest { visits: visits.collect(), charged, ..Manifest::default() }
}
