//! `--since`: asks only for what has changed, and says how each page differs.
//!
//! Before the requests, this finds the batch's earlier records, for their validators. After them, a
//! page that was not modified gets its earlier links, fields and body. The body is copied, so that
//! no job depends on another; if any of it has gone, the page is simply fetched again.

mod bodies;
mod identity;

use std::collections::{BTreeMap, BTreeSet, HashMap};

use futures::{StreamExt, TryStreamExt, stream};
use honeybee_bodies::BodyStore;
use honeybee_core::baseline::{Baselines, Mark};
use honeybee_core::compare::{BLANK, Compare};
use honeybee_core::crawl::Keep;
use honeybee_core::outcome::Change;
use honeybee_core::unconverted::MarkdownReason;
use honeybee_core::{
    Batch, Entry, Error, Hive, Hop, JobId, Layout, Link, LogEntry, Manifest, Outcome, Record,
    Result, Role, Secrets, Section, Spec, Step, Visit, pages,
};
use http::StatusCode;
use indexmap::IndexSet;

use self::bodies::Destination;
use self::identity::{Likeness, Logins};
use crate::download::Validators;

const PARALLEL_READS: usize = 8;
/// A byte of body to copy weighs this much less than one of memory, so that a step copies about
/// a GiB at most.
const BYTES_PER_WEIGHT: u64 = 32;
/// About what a page's links take.
const LINKS_WEIGHT: usize = 2048;

pub struct Recrawl {
    marks: HashMap<u64, Vec<Mark>>,
    conditions: HashMap<String, Condition>,
    /// Whether the earlier job's files are in the same `-o`, and so can stay where they are.
    shares_output: bool,
    likeness: Likeness,
}

/// What makes the request for one URL conditional.
pub struct Condition {
    /// Where its redirects ended, which is the URL that the validators are of.
    url: String,
    pub validators: Validators,
    /// What the page will add to the step's work if it has not been modified.
    pub weight: usize,
    manifest: Section,
}

/// `None` if the earlier job has lost what was asked for.
fn unless_gone<T>(read: Result<T>) -> Result<Option<T>> {
    match read {
        Err(Error::Missing(_) | Error::Damaged { .. }) => Ok(None),
        read => read.map(Some),
    }
}

impl Recrawl {
    pub async fn load(
        step: &Step,
        spec: &Spec,
        secrets: &Secrets,
        batch: &Batch,
    ) -> Result<Option<Self>> {
        let (hive, registration) = (&step.hive, step.registration()?);
        let (Some(earlier), Some(baselines)) = (&spec.since, &registration.baselines) else {
            return Ok(None);
        };
        let baselines: Baselines = baselines.read(hive).await?;
        let keys =
            batch.entries.iter().map(|entry| pages::key(&registration.layout, &entry.request));
        let marks = baselines.find(hive, step.lane_id, keys.collect()).await?;
        let mut recrawl = Self {
            marks,
            conditions: HashMap::new(),
            shares_output: false,
            likeness: Likeness::Different,
        };

        let Some(job) = hive.job(earlier).await? else { return Ok(Some(recrawl)) };
        let old: Option<Spec> = unless_gone(job.spec.read(hive).await)?;
        if let Some(old) = old.filter(|old| spec.can_reuse(old))
            && let Some(old_secrets) = unless_gone(old.read_secrets(hive).await)?
            && let likeness = identity::compare((&old, &old_secrets), (spec, secrets))
            && likeness != Likeness::Different
        {
            recrawl.likeness = likeness;
            recrawl.shares_output = spec.output.is_some() && spec.output == old.output;
            recrawl.read_conditions(hive, spec, earlier, batch).await?;
        }
        Ok(Some(recrawl))
    }

    async fn read_conditions(
        &mut self,
        hive: &Hive,
        spec: &Spec,
        earlier: &JobId,
        batch: &Batch,
    ) -> Result<()> {
        let may_ask = |entry: &&Entry| {
            !entry.progress.unconditional && entry.checksum.is_none() && entry.role != Role::Check
        };
        let wanted: BTreeSet<&str> =
            batch.entries.iter().filter(may_ask).map(|entry| entry.url().as_str()).collect();
        let numbers: BTreeSet<u64> =
            self.marks.values().flatten().map(|mark| mark.log_entry()).collect();
        let shares_output = self.shares_output;
        let read = |number| {
            let wanted = &wanted;
            async move {
                let mut conditions = Vec::new();
                let entry = hive.item::<LogEntry>(&LogEntry::key(earlier, number)).await?;
                let Some(LogEntry { records, manifest: Some(manifest), .. }) =
                    entry.map(|entry| entry.value).filter(|entry| is_current(spec, entry))
                else {
                    return Ok(conditions);
                };
                for section in &records {
                    let (records, _) =
                        unless_gone(hive.read_records(section).await)?.unwrap_or_default();
                    let records =
                        records.into_iter().filter(|record| wanted.contains(record.url.as_str()));
                    conditions.extend(
                        records
                            .filter_map(|record| Condition::of(record, &manifest, shares_output)),
                    );
                }
                Result::Ok(conditions)
            }
        };
        let reads: Vec<_> = numbers.into_iter().map(read).collect();
        self.conditions.extend(stream::iter(reads).buffered(PARALLEL_READS).try_concat().await?);
        Ok(())
    }

    /// What the earlier job knows of an entry's body, if that came from `hop`.
    pub fn condition(&self, entry: &Entry, hop: &Hop) -> Option<&Condition> {
        let known = self.conditions.get(entry.url().as_str())?;
        (known.url == hop.url().as_str() && entry.request.is_plain_get()).then_some(known)
    }

    /// Fills in the pages that were not modified.
    pub async fn fill_in(
        &self,
        step: &Step,
        spec: &Spec,
        store: &BodyStore,
        manifest: &mut Manifest,
    ) -> Result<()> {
        let hive = &step.hive;
        let to = Destination { hive, spec, store, shares_output: self.shares_output };
        let mut by_manifest: BTreeMap<&Section, Vec<Visit>> = BTreeMap::new();
        let is_bare = |record: &Record| {
            record.outcome.is_success() && record.status == Some(StatusCode::NOT_MODIFIED.as_u16())
        };
        for visit in std::mem::take(&mut manifest.visits) {
            match self.conditions.get(visit.entry.url().as_str()).filter(|_| is_bare(&visit.record))
            {
                Some(condition) => by_manifest.entry(&condition.manifest).or_default().push(visit),
                None => manifest.visits.push(visit),
            }
        }

        let mut links: IndexSet<Link> = manifest.links.drain(..).collect();
        let mut logins = Logins::default();
        for (section, visits) in by_manifest {
            let old: Manifest = unless_gone(section.read(hive).await)?.unwrap_or_default();
            let mut earlier: HashMap<String, Visit> = old
                .visits
                .into_iter()
                .map(|visit| (visit.record.identity().into_owned(), visit))
                .collect();
            let (mut filled, mut lost) = (Vec::new(), Vec::new());
            for mut visit in visits {
                match earlier.remove(&visit.record.url) {
                    Some(earlier)
                        if has_same_input(spec, &earlier.entry, &visit.entry)
                            && self.is_for_us(hive, &earlier, &visit, &mut logins).await? =>
                    {
                        inherit(&mut visit, earlier, &old.links, &mut links);
                        visit.record = visit.record.heeding(&visit.found.signals, spec.purpose);
                        // A page that is now refused is asked for again, and dropped as any other.
                        let is_kept = visit.record.outcome.is_success();
                        if is_kept { &mut filled } else { &mut lost }.push(visit);
                    }
                    _ => lost.push(visit),
                }
            }
            let (copied, gone) = bodies::copy(&to, filled).await?;
            manifest.visits.extend(copied);
            manifest.unfinished.extend(lost.into_iter().chain(gone).map(
                |Visit { mut entry, .. }| {
                    entry.progress.unconditional = true;
                    entry.progress.attempts -= 1;
                    entry
                },
            ));
        }
        manifest.links.extend(links);
        Ok(())
    }

    /// Whether this visit would have been sent the body that the earlier one was, and read it alike.
    async fn is_for_us(
        &self,
        hive: &Hive,
        earlier: &Visit,
        visit: &Visit,
        logins: &mut Logins,
    ) -> Result<bool> {
        let pair = [earlier, visit].map(|visit| visit.entry.home.login.as_ref());
        let [then, now] =
            [earlier, visit].map(|it| (it.entry.role == Role::Detail, it.entry.may_be_detail));
        Ok((self.likeness == Likeness::Same || earlier.found.is_invariant)
            && then == now
            && logins.are_equal(hive, pair).await?)
    }

    /// Sets the record's `change`, or marks it as unchanged.
    pub fn compare(&self, layout: &Layout, by: Compare, keep: &Keep, visit: &mut Visit) {
        let Visit { entry, record, .. } = visit;
        let Some(marks) = self.marks.get(&pages::key(layout, &entry.request)) else {
            let is_added = record.sha256.is_some() && by.watches(record);
            record.change = is_added.then_some(Change::Added);
            return;
        };
        let had = |digest: &str| marks.iter().any(|mark| mark.had(layout, digest));
        if record.sha256.is_none() {
            let was_watched =
                if by == Compare::Fields { !had(BLANK) } else { keep.matches(entry.url()) };
            let is_gone = was_watched && matches!(record.status, Some(404 | 410));
            record.change = is_gone.then_some(Change::Gone);
        } else if by.digests(record).any(|it| had(&it)) || (record.not_kept && !by.watches(record))
        {
            record.outcome = Outcome::Unchanged;
        } else {
            record.change = Some(Change::Changed);
        }
    }
}

/// Whether this extractor would make the same of the entry's pages, in what matters to the job.
///
/// The version is not the job's, since a job or a schedule may outlive an upgrade. A job reuses only
/// the results of one with the same options, so no older result hides in a newer job's manifest.
fn is_current(spec: &Spec, entry: &LogEntry) -> bool {
    entry.extractor == honeybee_extract::VERSION
        || !(spec.extract.markdown || spec.purpose.is_some())
}

impl Condition {
    fn of(record: Record, manifest: &Section, shares_output: bool) -> Option<(String, Self)> {
        // Another try at converting it could go differently.
        if record.markdown_reason == Some(MarkdownReason::Timeout) {
            return None;
        }
        // Only a `GET` is answered with 304.
        record
            .etag
            .as_ref()
            .or(record.last_modified.as_ref())
            .filter(|_| record.request.is_none())?;
        let to_copy = record.bytes.filter(|_| !shares_output).unwrap_or(0) / BYTES_PER_WEIGHT;
        let weight = record.scraped_weight() + LINKS_WEIGHT + to_copy as usize;
        let Record { url, final_url, etag, last_modified, .. } = record;
        let (validators, manifest) = (Validators { etag, last_modified }, manifest.clone());
        Some((url.clone(), Self { url: final_url.unwrap_or(url), validators, weight, manifest }))
    }
}

/// A script reads a page's `meta` as well as its body.
fn has_same_input(spec: &Spec, earlier: &Entry, entry: &Entry) -> bool {
    spec.extract.script.is_none() || earlier.meta == entry.meta
}

/// Gives a visit all that an earlier one read from the same body.
fn inherit(visit: &mut Visit, earlier: Visit, old_links: &[Link], links: &mut IndexSet<Link>) {
    let own = earlier.found.own_links(old_links);
    let positions = own.map(|link| links.insert_full(link.clone()).0 as u32);
    visit.found.inherit(&earlier.found, positions.collect());
    visit.record = std::mem::take(&mut visit.record).with_body_of(earlier.record);
}
