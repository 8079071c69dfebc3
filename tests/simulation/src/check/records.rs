//! Each URL has one record, the record is true, and its body is whole.

use std::collections::{BTreeMap, BTreeSet};

use futures::TryStreamExt;
use honeybee_core::Hive;
use honeybee_core::counts::Counts;
use honeybee_core::job::Job;
use honeybee_core::log::Cursor;
use honeybee_core::outcome::{Change, Outcome, Reason};
use honeybee_core::record::Record;
use url::Url;

use crate::breach::{Breach, Verdict, ensure};
use crate::history::History;
use crate::scenario::{Act, Plan};
use crate::site::{Resource, Site};
use crate::weather::Fault;
use crate::world::World;

pub async fn check(world: &World, history: &History, job: &Job) -> Verdict {
    let (hive, site) = (world.hive(), &world.scenario.site);
    let plan = &world.scenario.plans[history.plans[&job.id]];
    let records = read(&hive, job).await?;
    // A job that is cancelled before its list has been read admits nothing.
    if job.registration.is_some() || !plan.has(Act::Cancel) {
        cover_what_was_found(&records, plan, site)?;
    }
    add_up_to_the_counts(&records, job)?;
    keep_their_failures(&hive, job, &records).await?;

    for (url, record) in &records {
        let (_, resource) = site.resolve(url);
        ensure!(is_true(record, resource, plan, history), "{url} is {resource}, not {record:?}");
        let seq = plan.urls.iter().position(|given| given == url).map(|place| place as u64);
        ensure!(record.seq == seq, "{url} has the place {:?} in the list, not {seq:?}", record.seq);
        if record.outcome.is_success() {
            says_how_it_changed(record, history.baselines.get(&history.plans[&job.id]))?;
            let body = honeybee_bodies::read::read_body(&hive, record).await?;
            let body = body.ok_or_else(|| Breach::new(format!("{url} has no body")))?;
            let body = body.try_collect::<Vec<_>>().await?.concat();
            ensure!(record.bytes == Some(body.len() as u64), "{url} has the wrong size");
            ensure!(resource.versions().contains(&body.into()), "{url} has a body never served");
        }
    }
    if plan.keeps_files { no_file_is_there_twice(world, history, job) } else { Ok(()) }
}

async fn read(hive: &Hive, job: &Job) -> Result<BTreeMap<Url, Record>, Breach> {
    let (mut records, mut cursor) = (BTreeMap::new(), Cursor::default());
    while !cursor.is_at_end_of(job) {
        for record in hive.records(job, &mut cursor).await? {
            let url: Url = record.url.parse().unwrap();
            ensure!(records.insert(url.clone(), record).is_none(), "{url} has two records");
        }
    }
    Ok(records)
}

/// A job has the URLs that its fetched pages lead to, by the shortest way, within its depth.
fn cover_what_was_found(records: &BTreeMap<Url, Record>, plan: &Plan, site: &Site) -> Verdict {
    let is_fetched = |url: &&Url| records.get(*url).is_some_and(|it| it.outcome.is_success());
    let mut found: BTreeSet<&Url> = plan.urls.iter().collect();
    let mut level: Vec<&Url> = plan.urls.iter().collect();
    for _ in 0..if plan.is_crawl { plan.depth.unwrap_or(site.linked.len() as u32) } else { 0 } {
        let links =
            level.into_iter().filter(is_fetched).flat_map(|url| site.resolve(url).1.links());
        level = links.filter(|url| found.insert(url)).collect();
    }
    for url in &found {
        ensure!(records.contains_key(url), "{url} is within reach, and has no record");
    }
    for url in records.keys() {
        ensure!(found.contains(url), "{url} has a record, and is not within reach");
    }
    Ok(())
}

/// A limit or a cancel that stops a `retry` turns no failure into a skip.
async fn keep_their_failures(hive: &Hive, job: &Job, records: &BTreeMap<Url, Record>) -> Verdict {
    let mut position = 0;
    while job.round > 0 && position < job.log_len {
        for entry in hive.log(&job.id, position).await? {
            position += 1;
            for section in &entry.records {
                let (written, _) = hive.read_records(section).await?;
                for Record { url, .. } in written.iter().filter(|it| it.outcome.is_failure()) {
                    let reason = records[&url.parse().unwrap()].reason;
                    ensure!(
                        !reason.is_some_and(Reason::is_stop),
                        "{url} failed, and is {reason:?}"
                    );
                }
            }
        }
    }
    Ok(())
}

fn says_how_it_changed(record: &Record, baseline: Option<&BTreeMap<String, String>>) -> Verdict {
    let expected = match baseline.map(|digests| digests.get(&record.url)) {
        None => (Outcome::Fetched, None),
        Some(None) => (Outcome::Fetched, Some(Change::Added)),
        Some(digest) if digest == record.sha256.as_ref() => (Outcome::Unchanged, None),
        Some(Some(_)) => (Outcome::Fetched, Some(Change::Changed)),
    };
    ensure!((record.outcome, record.change) == expected, "{record:?} should be {expected:?}");
    Ok(())
}

fn add_up_to_the_counts(records: &BTreeMap<Url, Record>, job: &Job) -> Verdict {
    let mut counts = Counts {
        listed: job.counts.listed,
        taken_in: job.counts.listed,
        admitted: records.len() as u64,
        given: records.values().filter(|record| record.seq.is_some()).count() as u64,
        left_out: job.counts.left_out.clone(),
        ..Counts::default()
    };
    records.values().for_each(|record| counts.count(record));
    // No record says whether a retry got to it.
    counts.untried = job.counts.untried.clone();
    // Which redirects are kept depends on the order of the steps.
    counts.redirects = job.counts.redirects.clone();
    ensure!(job.counts == counts, "the job has {:?}, and its records {counts:?}", job.counts);
    Ok(())
}

/// Whether the resource, the job's options or the run's faults account for the record.
fn is_true(record: &Record, resource: &Resource, plan: &Plan, history: &History) -> bool {
    let faults = || history.processes.iter().flat_map(|life| &life.faults);
    let Some(reason) = record.reason else {
        return match resource {
            Resource::Private => !plan.obeys_robots,
            Resource::Page { .. } | Resource::Flaky { .. } | Resource::Large { .. } => true,
            _ => false,
        };
    };
    let froze = faults()
        .any(|fault| matches!(fault, Fault::FreezeBefore | Fault::FreezeAfter | Fault::Suspend));
    let anyone_died = history.processes.iter().any(|life| life.died.is_some());
    let was_stopped = !plan.acts.is_empty() || plan.max_seconds.is_some() || plan.max_usd.is_some();
    let lost_a_bee = history.processes.iter().any(|life| life.lost_its_bee);
    match (reason, resource) {
        (Reason::HttpStatus, Resource::NotFound) => true,
        (Reason::HttpStatus | Reason::Truncated, Resource::Flaky { times, .. }) => {
            record.attempts as usize > plan.retries && (*times > plan.retries || froze)
        }
        (Reason::Timeout, _) => *resource == Resource::Hangs || froze,
        (Reason::Robots, Resource::Private) => plan.obeys_robots,
        // An innocent URL is blamed only if it was alone in a batch whose workers kept dying.
        (Reason::Poison, _) => *resource == Resource::Poison || history.casualties() >= 4,
        (Reason::WorkerDied, _) => {
            plan.at_most_once
                && (history.casualties() > 0 || was_stopped || anyone_died || lost_a_bee)
        }
        (Reason::MaxPages, _) => plan.max_pages.is_some(),
        (Reason::MaxTime, _) => plan.max_seconds.is_some(),
        (Reason::MaxCost, _) => plan.max_usd.is_some(),
        (Reason::Cancelled, _) => plan.has(Act::Cancel),
        _ => false,
    }
}

/// A worker that is taken over leaves files, which its successor must adopt rather than repeat.
fn no_file_is_there_twice(world: &World, history: &History, job: &Job) -> Verdict {
    let Some(location) = &job.location else { return Ok(()) };
    let folder = &format!("{}/", location.trim_end_matches('/'));
    let (objects, _) = world.store.contents();
    let files: Vec<_> = objects.iter().filter(|file| file.starts_with(folder)).collect();
    let delivered = history.exchanges_of(&job.id).filter(|it| it.delivered || it.is_unmodified);
    let urls: BTreeSet<_> =
        delivered.map(|exchange| &exchange.url).filter(|url| url.path() != "/robots.txt").collect();
    // Each URL that leads to the shared page may have a file of it.
    let site = &world.scenario.site;
    let redirected =
        site.linked.iter().filter(|url| Some(site.resolve(url).0) == site.shared.as_ref());
    ensure!(
        files.len() <= urls.len() + redirected.count(),
        "{} URLs gave the files {files:?}",
        urls.len()
    );
    Ok(())
}
