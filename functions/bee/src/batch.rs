//! One batch, from its requests to its stored manifest.

use std::borrow::Cow;
use std::collections::HashSet;
use std::sync::Arc;

use honeybee_core::message::BeeKind;
use honeybee_core::{Batch, Commit, Manifest, Result, Section, Spec, Step, Visit};

use crate::aliases::{self, Alias};
use crate::download::{Downloader, Resources};
use crate::memory::Memory;
use crate::policy::poison;
use crate::recrawl::Recrawl;
use crate::scheduler::{Scheduled, Scheduler};

/// What fetching a batch takes, beside its URLs.
pub struct Start {
    pub spec: Spec,
    pub memory: Memory,
    /// How many URLs may be counted against `--max-pages`.
    pub allowance: u64,
    /// The keys of the pages that the batch before has fetched, if it is not recorded yet.
    pub unrecorded: HashSet<u64>,
}

/// A batch whose requests have ended, and of which nothing is durable yet.
pub struct Fetched {
    pub manifest: Manifest,
    /// The function for the lane's next batch.
    pub bee: BeeKind,
    aliases: Vec<Alias>,
    pages: HashSet<u64>,
    memory: Memory,
    downloader: Arc<Downloader>,
    recrawl: Option<Recrawl>,
}

impl Fetched {
    pub async fn fetch(
        resources: &Resources,
        step: &Step,
        Start { spec, mut memory, allowance, unrecorded }: Start,
        batch: Batch,
    ) -> Result<Self> {
        if batch.entries.iter().any(|entry| poison::is_once(entry, &spec)) {
            step.sync_claim().await?;
        }
        let secrets = spec.read_secrets(&step.hive).await?;
        let recrawl = Recrawl::load(step, &spec, &secrets, &batch).await?;
        let downloader = Downloader::new(resources, step, spec, secrets, &batch, &memory).await?;
        let downloader = Arc::new(downloader);
        let (shared, earlier) = (downloader.clone(), recrawl.as_ref());
        let scheduler = Scheduler::new(step, shared, earlier, &mut memory, allowance, &batch)?;
        let Scheduled { manifest, aliases, pages } = scheduler.run(batch, unrecorded).await?;
        if let Some(cookies) = downloader.cookies.changed() {
            memory.set_cookies(cookies);
        }
        Ok(Self { manifest, bee: BeeKind::Standard, aliases, pages, memory, downloader, recrawl })
    }

    pub fn spec(&self) -> &Spec {
        &self.downloader.spec
    }

    /// For a batch that is fetched before this one is committed. Its job has no page limit.
    pub fn start_of_next(&mut self, step: &Step) -> Start {
        Start {
            spec: self.spec().clone(),
            memory: self.memory.carried_on(step),
            allowance: u64::MAX,
            unrecorded: std::mem::take(&mut self.pages),
        }
    }

    /// Makes the bodies and the manifest durable.
    pub async fn sync(self, step: &Step) -> Result<(Commit, Manifest)> {
        let Self { mut manifest, bee, aliases, memory, downloader, recrawl, .. } = self;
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
            for visit in &mut manifest.visits {
                recrawl.compare(&layout, compare, &downloader.keep, visit);
            }
        }
        downloader.store.sync().await?;
        Ok((crawled(step, &manifest, memory.save(step).await?, bee).await?, manifest))
    }
}

pub async fn crawled(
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
