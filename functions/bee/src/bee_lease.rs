//! Who fetches a step's batch: this process, or a portable Bee that the step claims and frees.

use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use honeybee_core::bees::{Down, Holder, PortableBee, Roster, Waiter};
use honeybee_core::message::BeeKind;
use honeybee_core::{Batch, Error, Result, Spec, Step, Timestamp};
use honeybee_net::portable::{Dial, Remote, Tally};
use honeybee_net::render::find_browser;

/// A Bee that is down is tried again after as long as it has been down, within these bounds.
const MIN_RETRY: Duration = Duration::from_secs(1);
const MAX_RETRY: Duration = Duration::from_secs(300);
/// A job is paused once all its Bees have been down for this long.
const MAX_OUTAGE: Duration = Duration::from_secs(3600);
/// A lane looks again at least this often, since a Bee may have been added.
const MAX_WAIT: Duration = Duration::from_secs(30);
/// How late a lane may be in asking again, and keep its place in the line.
const GRACE: Duration = Duration::from_secs(3);

/// `B` is the Bee: as the roster has it, and then as the step holds it.
pub enum Fetcher<B = BeeLease> {
    Here,
    /// The stack's function that has a browser.
    RenderBee,
    Through(B),
    Wait(Timestamp),
}

pub struct BeeLease {
    pub remote: Remote,
    renders: bool,
}

pub async fn choose(step: &Step, spec: &Spec, batch: &Batch, dial: &Dial) -> Result<Fetcher> {
    let hive = &step.hive;
    let offer = hive.transact(|| async {
        let mut roster = hive.live_roster().await?;
        let before = roster.value.clone();
        let offer = offer(step, spec, &mut roster)?;
        Ok((if roster.value == before { vec![] } else { vec![roster.put(hive)] }, offer))
    });
    let bee = match offer.await? {
        Fetcher::Here => return Ok(Fetcher::Here),
        Fetcher::RenderBee => return Ok(Fetcher::RenderBee),
        Fetcher::Wait(until) => return Ok(Fetcher::Wait(until)),
        Fetcher::Through(bee) => bee,
    };
    let access = bee.access.read(hive).await?;
    let link = dial(&bee.url, &access)
        .map_err(|cause| Error::unavailable("make a client for a portable Bee", cause))?;
    let remote = Remote::new(&bee.url, link, spec.timeout, step.wind_down.clone());
    // A Bee that is known to be down before it is sent a URL costs none, even under at-most-once.
    let greeting = remote.greet().await;
    let greeting = greeting.map_err(|fault| remote.tally.fault.set(fault.to_string())).ok();
    let renders = greeting.as_ref().map_or(bee.renders, |greeting| greeting.renders);
    let lease = BeeLease { remote, renders };
    let only_gets = batch.entries.iter().all(|entry| entry.request.is_plain_get());
    if let Some(option) = greeting.and_then(|greeting| greeting.lacks(spec, only_gets)) {
        lease.free(step).await?;
        let cause = format!("the portable Bee {} is too old to know --{option}", bee.url);
        let cure = "Upgrade it, or remove it with `honeybee bees remove`";
        return Err(Error::blocked("fetch", cause, cure));
    }
    if lease.remote.tally.fault.get().is_some() || (spec.render && !renders) {
        lease.free(step).await?;
        return Ok(Fetcher::Wait(hive.now()));
    }
    Ok(Fetcher::Through(lease))
}

fn offer(step: &Step, spec: &Spec, roster: &mut Roster) -> Result<Fetcher<PortableBee>> {
    let (now, job, lane) = (step.hive.now(), step.job.id.clone(), step.lane_id);
    if let Some(bee) = roster.bees.iter().find(|bee| is_held_by(bee, step)) {
        return Ok(Fetcher::Through(bee.clone()));
    }
    if roster.bees.is_empty() {
        if step.job.uses_bees {
            let cure =
                "Add one with `honeybee bees add`; a new job would fetch from the hive itself";
            return Err(Error::blocked("fetch", "the job's portable Bees have been removed", cure));
        }
        match spec.render.then(find_browser) {
            None | Some(Ok(_)) => return Ok(Fetcher::Here),
            Some(Err(why)) if step.hive.settings.is_local => return Err(no_browser(why)),
            Some(Err(why)) if step.hive.settings.bee == Some(BeeKind::Render) => {
                return Err(no_browser(why));
            }
            Some(Err(_)) if step.hive.settings.has_render_bee => return Ok(Fetcher::RenderBee),
            // It waits in the line, where a `work` process that has a browser will find it.
            Some(Err(_)) => {}
        }
    }
    if let Some(why) = roster.lacks_a_browser(now).filter(|_| spec.render) {
        return Err(no_browser(why));
    }

    let mut waiter = Waiter { job: job.clone(), lane, renders: spec.render, until: now };
    roster.line.retain(|other| other.until > now);
    let place = roster.line.iter().position(|other| (&other.job, other.lane) == (&job, lane));
    if let Some(position) = bee_for(roster, &waiter, place, now) {
        place.map(|place| roster.line.remove(place));
        roster.bees[position].holder = Some(Holder { job, lane, token: step.token });
        return Ok(Fetcher::Through(roster.bees[position].clone()));
    }

    let soon = now + (step.slice() / 10).max(Duration::from_millis(250));
    let suitable = roster.bees.iter().filter(|bee| bee.renders || !spec.render);
    let until =
        match suitable.map(|bee| bee.down.as_ref()).collect::<Option<Vec<&Down>>>().as_deref() {
            Some(all @ [first, ..]) if all.iter().all(|down| down.since + MAX_OUTAGE < now) => {
                let cause =
                    format!("every portable Bee has been down for an hour ({})", first.error);
                return Err(Error::blocked(
                    "fetch",
                    cause,
                    "Mend one, and add it again with `honeybee bees add`",
                ));
            }
            Some(all) => {
                all.iter().map(|down| down.retry_at).fold(now + MAX_WAIT, Timestamp::min).max(soon)
            }
            None => soon,
        };
    waiter.until = until + GRACE;
    match place {
        Some(place) => roster.line[place] = waiter,
        None => roster.line.push(waiter),
    }
    Ok(Fetcher::Wait(until))
}

/// The Bee that is left for `waiter` once each lane that is ahead of it has had one.
fn bee_for(
    roster: &Roster,
    waiter: &Waiter,
    place: Option<usize>,
    now: Timestamp,
) -> Option<usize> {
    let is_free = |bee: &PortableBee| {
        bee.holder.is_none() && bee.down.as_ref().is_none_or(|down| down.retry_at <= now)
    };
    let mut free: Vec<_> = roster.bees.iter().enumerate().filter(|(_, bee)| is_free(bee)).collect();
    let mut take = |waiter: &Waiter| {
        let first = free.iter().position(|(_, bee)| bee.renders || !waiter.renders)?;
        Some(free.remove(first).0)
    };
    for ahead in roster.line.iter().take(place.unwrap_or(usize::MAX)) {
        take(ahead);
    }
    take(waiter)
}

fn is_held_by(bee: &PortableBee, step: &Step) -> bool {
    bee.holder.as_ref().is_some_and(|holder| holder.token == step.token)
}

fn no_browser(why: impl Into<honeybee_core::BoxError>) -> Error {
    Error::blocked("render a page", why, "Then resume the job")
}

impl BeeLease {
    /// Gives the Bee back, as idle or as down, and puts it last among those to be chosen.
    pub async fn free(&self, step: &Step) -> Result<()> {
        let (hive, Tally { requests, bytes, fault }) = (&step.hive, &*self.remote.tally);
        hive.transact(|| async {
            let (mut roster, now) = (hive.roster().await?, hive.now());
            let Some(position) = roster.bees.iter().position(|bee| is_held_by(bee, step)) else {
                return Ok((vec![], ()));
            };
            let mut bee = roster.bees.remove(position);
            let since = bee.down.map_or(now, |down| down.since);
            let retry_at = now + now.since(since).clamp(MIN_RETRY, MAX_RETRY);
            bee.down = fault.get().map(|error| Down { since, retry_at, error: error.clone() });
            (bee.holder, bee.renders) = (None, self.renders);
            bee.totals.batches += u64::from(requests.load(Relaxed) > 0);
            bee.totals.requests += requests.load(Relaxed);
            bee.totals.bytes += bytes.load(Relaxed);
            bee.totals.failures += u64::from(bee.down.is_some());
            roster.bees.push(bee);
            Ok((vec![roster.put(hive)], ()))
        })
        .await
    }
}
