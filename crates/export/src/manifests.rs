//! Who links to what. A job keeps that only in the manifests that its log names.

use std::collections::VecDeque;

use honeybee_core::batch::Manifest;
use honeybee_core::job::Job;
use honeybee_core::log::LogEntry;
use honeybee_core::visit::{Link, LinkKind, Visit};
use honeybee_core::{Error, Hive, Result};

/// Reads a job's manifests, one at a time.
pub struct Manifests<'a> {
    hive: &'a Hive,
    job: &'a Job,
    next: u64,
    /// Log entries from number `next` on.
    entries: VecDeque<LogEntry>,
}

impl<'a> Manifests<'a> {
    pub fn new(hive: &'a Hive, job: &'a Job) -> Self {
        Self { hive, job, next: 0, entries: VecDeque::new() }
    }

    /// The next manifest, with the visits whose records count: by depth, and the list's URLs first.
    pub async fn next(&mut self) -> Result<Option<Manifest>> {
        while self.next < self.job.log_len {
            if self.entries.is_empty() {
                self.entries = self.hive.log(&self.job.id, self.next).await?.into();
            }
            let missing = || Error::Missing(format!("the log of job {}", self.job.id));
            let entry = self.entries.pop_front().ok_or_else(missing)?;
            self.next += 1;
            let Some(section) = entry.manifest else { continue };
            let mut manifest: Manifest = section.read(self.hive).await?;
            manifest.visits.retain(|visit| self.job.is_current(entry.round, &visit.record));
            manifest
                .visits
                .sort_by_key(|Visit { entry, .. }| (entry.depth, entry.seq.is_none(), entry.seq));
            return Ok(Some(manifest));
        }
        Ok(None)
    }
}

/// The positions in `links` of those that stand in the page. The sitemaps that `--sitemaps` tries
/// are filed under the start page, which does not link to them.
pub fn held(visit: &Visit, links: &[Link]) -> impl Iterator<Item = usize> {
    let positions = visit.found.links.iter().map(|&position| position as usize);
    positions.filter(|&position| links[position].1 != LinkKind::Sitemap || visit.found.is_sitemap)
}
