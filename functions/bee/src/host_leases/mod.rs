//! Taking turns at a host, across all the jobs and workers of a hive.
//!
//! Hosts are spread over a few items, and a step leases all its hosts in one item by one write, so
//! the cost follows batches rather than hosts. Such a lease lasts as long as the step's own, so it
//! needs no heartbeat.

mod shard;
mod tickets;

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use futures::future::{join_all, try_join_all};
use honeybee_core::ports::{Key, Write};
use honeybee_core::urls::stable_hash;
use honeybee_core::{
    Batch, Host, HostLimits, JobId, LaneId, Layout, Result, Spec, Step, Timestamp, Versioned,
};

use self::shard::{Party, Seat, Shard, Standing};
use self::tickets::Ticket;
use crate::policy::throttle::HostState;

/// A multiple of the usual lane counts, so that a job's lanes do not share items.
const SHARDS: u64 = 64;
/// A lease this old is checked for life even if it is in no one's way.
const OLD_LEASE: Duration = Duration::from_secs(1200);
/// How many jobs stay awake in a host's line. With two, the next is at hand when one has its turn.
const JOBS_AWAKE: usize = 2;
/// For how many of a shard's hosts one call reads tickets, so that cost still follows batches.
const MAX_CROWDED_HOSTS: usize = 4;

pub enum Answer {
    Granted {
        limits: HostLimits,
        state: HostState,
    },
    /// The lane is near the front of the line, and should ask again soon.
    InLine,
    /// The lane will be told when it gets near the front.
    Ticketed,
}

/// A host that a step has finished with.
pub struct Return {
    pub host: Host,
    pub state: HostState,
    /// Whether the lane has more for it, and so takes a place at the back of the line.
    pub wants_more: bool,
}

pub struct HostLeases<'a> {
    step: &'a Step,
    party: Party,
    layout: Layout,
    /// The time on the lane's tickets.
    pub since: Timestamp,
    has_tickets: bool,
    may_sleep: bool,
}

/// What one call changes beside its shard.
#[derive(Default)]
struct Calls {
    writes: Vec<Write>,
    lanes: BTreeSet<(JobId, LaneId)>,
    hosts_read: usize,
}

impl<'a> HostLeases<'a> {
    pub fn new(step: &'a Step, spec: &Spec, layout: Layout, batch: &Batch) -> Self {
        let (job, lane) = (step.job.id.clone(), step.lane_id);
        Self {
            step,
            party: Party { job, lane, limits: spec.host_limits, split: layout.split },
            layout,
            since: batch.waiting_since.unwrap_or(step.hive.now()),
            has_tickets: batch.waiting_since.is_some(),
            // Such a batch is not handed back while it waits, so its lane would not hear a call.
            may_sleep: !batch.is_on_trial(step),
        }
    }

    /// For a caller that waits within its step, and so takes no ticket.
    pub fn staying_awake(self) -> Self {
        Self { may_sleep: false, ..self }
    }

    /// Leases those of the hosts that are free, and joins the line for the others.
    pub async fn ask(&self, hosts: Vec<Host>) -> Result<Vec<(Host, Answer)>> {
        let shards = by_shard(hosts, |host| host).into_iter();
        let answers = try_join_all(shards.map(|(key, hosts)| self.ask_shard(key, hosts))).await?;
        let (answers, called): (Vec<_>, Vec<_>) = answers.into_iter().unzip();
        self.announce(called.into_iter().flatten().collect()).await;
        Ok(answers.into_iter().flatten().collect())
    }

    /// Returns those of the hosts that someone else is waiting for.
    pub async fn give_back(&self, returns: Vec<Return>) -> Result<Vec<Host>> {
        let shards = by_shard(returns, |returned| &returned.host).into_iter();
        let awaited = try_join_all(shards.map(|(key, returns)| self.return_to_shard(key, returns)));
        let (hosts, next): (Vec<_>, Vec<_>) = awaited.await?.into_iter().flatten().unzip();
        self.announce(next.into_iter().flatten().collect()).await;
        Ok(hosts)
    }

    async fn announce(&self, lanes: BTreeSet<(JobId, LaneId)>) {
        join_all(lanes.iter().map(|(job, lane)| self.step.announce_turn(job, *lane))).await;
    }

    fn seat(&self, host: &Host) -> Seat {
        Seat(stable_hash(host.as_str()) as u32, self.layout.part_of_lane(host, self.party.lane))
    }

    /// Puts a lane in line for long enough that it can come back after being turned away.
    fn line_up(&self, shard: &mut Shard, party: &Party, seat: Seat) {
        let keep_for = self.step.slice() / 2 + Duration::from_secs(2);
        shard.wait(party, seat, self.step.hive.now(), keep_for);
    }

    async fn ask_shard(
        &self,
        key: Key,
        hosts: Vec<Host>,
    ) -> Result<(Vec<(Host, Answer)>, BTreeSet<(JobId, LaneId)>)> {
        let hive = &self.step.hive;
        let seats: Vec<Seat> = hosts.iter().map(|host| self.seat(host)).collect();
        hive.coordinate(|| async {
            let mut shard = hive.item_or_default::<Shard>(key.clone()).await?;
            let before = shard.value.clone();
            self.evict_the_dead(&mut shard, &seats).await?;
            shard.prune(hive.now());
            let (mut answers, mut calls) = (Vec::new(), Calls::default());
            for (host, &seat) in hosts.iter().zip(&seats) {
                answers.push((host.clone(), self.ask_seat(&mut shard, seat, &mut calls).await?));
            }
            if shard.value != before {
                calls.writes.push(shard.put(hive));
            } else if !calls.writes.is_empty() {
                // A ticket is called only if it is left while the line is still full.
                calls.writes.extend(shard.unchanged());
            }
            Ok((calls.writes, (answers, calls.lanes)))
        })
        .await
    }

    async fn ask_seat(&self, shard: &mut Shard, seat: Seat, calls: &mut Calls) -> Result<Answer> {
        let (hive, token) = (&self.step.hive, self.step.token);
        let is_in_line = |shard: &Shard| shard.line(seat).any(|party| *party == self.party);
        let was_in_line = is_in_line(shard);
        let reads_tickets = calls.hosts_read < MAX_CROWDED_HOSTS;
        if let Some(limits) = shard.offer(&self.party, token, seat) {
            shard.seat(&self.party, token, seat, hive.now());
            if reads_tickets && (was_in_line || self.has_tickets) {
                self.fill_line(shard, seat, calls).await?;
            }
            let state = shard.notes.get(&seat.0).copied().unwrap_or_default();
            return Ok(Answer::Granted { limits, state });
        }
        if !was_in_line && reads_tickets && self.may_sleep {
            let others_have_tickets = self.fill_line(shard, seat, calls).await?;
            if !is_in_line(shard) && (others_have_tickets || !self.has_room(shard, seat)) {
                let ticket = Ticket { party: self.party.clone(), seat };
                let key = ticket.key(self.since);
                if hive.item::<Ticket>(&key).await?.is_none() {
                    calls.writes.push(Versioned::new(key, ticket).put(hive));
                }
                return Ok(Answer::Ticketed);
            }
        }
        self.line_up(shard, &self.party, seat);
        Ok(Answer::InLine)
    }

    fn has_room(&self, shard: &Shard, seat: Seat) -> bool {
        shard.jobs_in_line(seat).into_iter().filter(|job| **job != self.party.job).count()
            < JOBS_AWAKE
    }

    /// Calls tickets until the line is full. Returns whether any is left.
    async fn fill_line(&self, shard: &mut Shard, seat: Seat, calls: &mut Calls) -> Result<bool> {
        calls.hosts_read += 1;
        let places = JOBS_AWAKE.saturating_sub(shard.jobs_in_line(seat).len());
        let tickets = tickets::first(&self.step.hive, seat, places + 1).await?;
        for ticket in tickets.iter().take(places) {
            calls.writes.push(ticket.delete());
            let is_own = ticket.party == self.party;
            if !(is_own && shard.is_held_by(self.step.token, seat)) {
                self.line_up(shard, &ticket.party, ticket.seat);
            }
            calls.lanes.extend((!is_own).then(|| (ticket.party.job.clone(), ticket.party.lane)));
        }
        Ok(tickets.len() > places)
    }

    async fn evict_the_dead(&self, shard: &mut Shard, wanted: &[Seat]) -> Result<()> {
        let hive = &self.step.hive;
        for position in 0..shard.claims.len() {
            let claim = &shard.claims[position];
            let Standing::Holding(token) = claim.standing else { continue };
            let matters = wanted.iter().any(|&seat| claim.wants_host(seat))
                || claim.since + OLD_LEASE < hive.now();
            if token == self.step.token || !matters {
                continue;
            }
            let lease = hive.lane(&claim.party.job, claim.party.lane).await?.step_state.lease;
            if lease.is_some_and(|lease| lease.token == token && lease.until > hive.now()) {
                continue;
            }
            // It could have started a request just now, and left no note of it.
            let ready_at = hive.now() + claim.party.limits.interval;
            for Seat(host, _) in std::mem::take(&mut shard.claims[position].seats) {
                let note = shard.notes.entry(host).or_default();
                note.ready_at = note.ready_at.max(ready_at);
            }
        }
        Ok(())
    }

    /// Returns the hosts that others want, each with the lane that is first in its line.
    async fn return_to_shard(
        &self,
        key: Key,
        returns: Vec<Return>,
    ) -> Result<Vec<(Host, Option<(JobId, LaneId)>)>> {
        let hive = &self.step.hive;
        hive.coordinate(|| async {
            let mut shard = hive.item_or_default::<Shard>(key.clone()).await?;
            let now = hive.now();
            shard.claims.retain(|claim| claim.standing != Standing::Holding(self.step.token));
            for returned in &returns {
                let seat = self.seat(&returned.host);
                if returned.wants_more || returned.state.restrains(now) {
                    shard.note(seat, returned.state);
                } else if shard.notes.get(&seat.0).is_some_and(|note| note.ready_at <= now) {
                    shard.notes.remove(&seat.0);
                }
                if returned.wants_more && self.has_room(&shard, seat) {
                    self.line_up(&mut shard, &self.party, seat);
                }
            }
            shard.prune(now);
            let awaited = returns.iter().filter_map(|Return { host, .. }| {
                let (seat, mut claims) = (self.seat(host), shard.claims.iter());
                claims.find(|claim| claim.party != self.party && claim.wants_host(seat))?;
                let next = shard.line(seat).next().filter(|party| **party != self.party);
                Some((host.clone(), next.map(|party| (party.job.clone(), party.lane))))
            });
            Ok((vec![shard.put(hive)], awaited.collect()))
        })
        .await
    }
}

fn by_shard<T>(items: Vec<T>, host: impl Fn(&T) -> &Host) -> BTreeMap<Key, Vec<T>> {
    let mut shards: BTreeMap<Key, Vec<T>> = BTreeMap::new();
    for item in items {
        let shard = stable_hash(host(&item).family()) % SHARDS;
        let key = Key { partition: format!("hosts/{shard:02}"), sort: "turns".to_owned() };
        shards.entry(key).or_default().push(item);
    }
    shards
}
