//! Taking turns at a host, across all the jobs and workers of a hive.
//!
//! Hosts are spread over a few items, and a step claims all its hosts in one item by one write, so
//! the cost follows batches rather than hosts. A claim lasts as long as the lease of the step that
//! made it, so it needs no heartbeat of its own.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use futures::future::try_join_all;
use honeybee_core::Result;
use honeybee_core::ids::{JobId, LaneId, Token};
use honeybee_core::ports::Key;
use honeybee_core::spec::{HostLimits, Spec};
use honeybee_core::step::Step;
use honeybee_core::time::Timestamp;
use honeybee_core::urls::{Host, Layout, stable_hash};
use serde::{Deserialize, Serialize};

use crate::policy::throttle::HostState;

/// A multiple of the usual lane counts, so that a job's lanes do not share items.
const SHARDS: u64 = 64;
/// These keep an item under the table's limit.
const MAX_HELD: usize = 6_000;
const MAX_AWAITED: usize = 4_000;
const MAX_NOTES: usize = 3_000;
const KEEP_NOTES: Duration = Duration::from_secs(600);
/// A claim this old is checked for life even if it is in no one's way.
const OLD_CLAIM: Duration = Duration::from_secs(1200);

/// Leave to use a host.
pub struct Grant {
    pub limits: HostLimits,
    pub state: HostState,
}

/// A host that a step has finished with.
pub struct Return {
    pub host: Host,
    pub state: HostState,
    /// Whether the lane has more for it, and so takes a place at the back of the line.
    pub wants_more: bool,
}

/// A host, and which part of its limits. Two hosts that hash alike merely take turns.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
struct Seat(u32, u16);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Party {
    job: JobId,
    lane: LaneId,
    limits: HostLimits,
    split: u16,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct HostLease {
    party: Party,
    standing: Standing,
    since: Timestamp,
    seats: BTreeSet<Seat>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Standing {
    Holding(Token),
    Waiting { until: Timestamp },
}

impl HostLease {
    fn wants_host(&self, Seat(host, _): Seat) -> bool {
        self.seats.range(Seat(host, 0)..=Seat(host, u16::MAX)).next().is_some()
    }

    fn is_wait_of(&self, party: &Party) -> bool {
        self.party == *party && matches!(self.standing, Standing::Waiting { .. })
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
struct Shard {
    /// The oldest first, which is the order of the line.
    claims: Vec<HostLease>,
    notes: BTreeMap<u32, HostState>,
}

impl Shard {
    fn prune(&mut self, now: Timestamp) {
        self.claims.retain(|claim| match claim.standing {
            Standing::Waiting { until } if until <= now => false,
            _ => !claim.seats.is_empty(),
        });
        self.notes.retain(|_, note| note.ready_at + KEEP_NOTES > now);
        if self.notes.len() > MAX_NOTES {
            let mut notes: Vec<_> = std::mem::take(&mut self.notes).into_iter().collect();
            notes.sort_by_key(|(_, note)| std::cmp::Reverse(note.ready_at));
            self.notes.extend(notes.into_iter().take(MAX_NOTES));
        }
    }

    fn seats(&self, holding: bool) -> usize {
        let claims = self.claims.iter();
        let chosen = claims.filter(|c| matches!(c.standing, Standing::Holding(_)) == holding);
        chosen.map(|claim| claim.seats.len()).sum()
    }

    /// The limits under which `party` may take a seat now, if it may.
    fn offer(&self, party: &Party, token: Token, seat: Seat) -> Option<HostLimits> {
        let interested = || self.claims.iter().filter(|claim| claim.wants_host(seat));
        let limits = interested().fold(party.limits, |all, one| all.strictest(one.party.limits));
        let mut ahead = true;
        for claim in interested() {
            if claim.standing == Standing::Holding(token) {
                return Some(limits.share(party.split));
            }
            ahead &= !claim.is_wait_of(party);
            let can_share = claim.party.job == party.job
                && !claim.seats.contains(&seat)
                && limits.connections >= u32::from(party.split);
            if !can_share && (ahead || matches!(claim.standing, Standing::Holding(_))) {
                return None;
            }
        }
        (self.seats(true) < MAX_HELD).then(|| limits.share(party.split))
    }

    fn seat(&mut self, party: &Party, token: Token, seat: Seat, now: Timestamp) {
        for claim in self.claims.iter_mut().filter(|claim| claim.is_wait_of(party)) {
            claim.seats.remove(&seat);
        }
        self.add(party, Standing::Holding(token), seat, now);
    }

    /// Joins the line, or keeps the place in it that `party` has.
    fn wait(&mut self, party: &Party, seat: Seat, now: Timestamp, keep_for: Duration) {
        let standing = Standing::Waiting { until: now + keep_for };
        let full = self.seats(false) >= MAX_AWAITED;
        match self.claims.iter_mut().find(|c| c.is_wait_of(party) && c.seats.contains(&seat)) {
            Some(claim) => match claim.standing {
                // Asking again soon changes nothing, and so writes nothing.
                Standing::Waiting { until } if until.since(now) > keep_for * 3 / 4 => {}
                _ => claim.standing = standing,
            },
            None if full => {}
            None => self.add(party, standing, seat, now),
        }
    }

    fn add(&mut self, party: &Party, standing: Standing, seat: Seat, now: Timestamp) {
        match self.claims.iter_mut().find(|c| c.party == *party && c.standing == standing) {
            Some(claim) => _ = claim.seats.insert(seat),
            None => self.claims.push(HostLease {
                party: party.clone(),
                standing,
                since: now,
                seats: BTreeSet::from([seat]),
            }),
        }
    }

    fn note(&mut self, Seat(host, _): Seat, mut note: HostState) {
        let before = self.notes.get(&host).copied().unwrap_or_default();
        note.ready_at = note.ready_at.max(before.ready_at);
        self.notes.insert(host, note);
    }
}

pub struct HostLeases<'a> {
    step: &'a Step,
    party: Party,
    layout: Layout,
}

impl<'a> HostLeases<'a> {
    pub fn new(step: &'a Step, spec: &Spec, layout: Layout) -> Self {
        let (job, lane) = (step.job.id.clone(), step.lane_id);
        let party = Party { job, lane, limits: spec.host_limits, split: layout.split };
        Self { step, party, layout }
    }

    /// Claims those of the hosts that are free, and joins the line for the others.
    pub async fn ask(&self, hosts: Vec<Host>) -> Result<Vec<(Host, Grant)>> {
        let shards = by_shard(hosts, |host| host).into_iter();
        let grants = try_join_all(shards.map(|(key, hosts)| self.ask_shard(key, hosts))).await?;
        Ok(grants.into_iter().flatten().collect())
    }

    /// Returns those of the hosts that someone else is waiting for.
    pub async fn give_back(&self, returns: Vec<Return>) -> Result<Vec<Host>> {
        let shards = by_shard(returns, |returned| &returned.host).into_iter();
        Ok(try_join_all(shards.map(|(key, returns)| self.return_to_shard(key, returns)))
            .await?
            .concat())
    }

    fn seat(&self, host: &Host) -> Seat {
        Seat(stable_hash(host.as_str()) as u32, self.layout.part_of_lane(host, self.party.lane))
    }

    /// Long enough for a lane that was turned away to come back.
    fn keep_place_for(&self) -> Duration {
        self.step.slice() / 2 + Duration::from_secs(2)
    }

    async fn ask_shard(&self, key: Key, hosts: Vec<Host>) -> Result<Vec<(Host, Grant)>> {
        let (hive, token) = (&self.step.hive, self.step.token);
        let seats: Vec<Seat> = hosts.iter().map(|host| self.seat(host)).collect();
        hive.coordinate(|| async {
            let mut shard = hive.item_or_default::<Shard>(key.clone()).await?;
            let before = shard.value.clone();
            self.evict_the_dead(&mut shard, &seats).await?;
            let now = hive.now();
            shard.prune(now);
            let mut grants = Vec::new();
            for (host, &seat) in hosts.iter().zip(&seats) {
                let Some(limits) = shard.offer(&self.party, token, seat) else {
                    shard.wait(&self.party, seat, now, self.keep_place_for());
                    continue;
                };
                shard.seat(&self.party, token, seat, now);
                let note = shard.notes.get(&seat.0).copied().unwrap_or_default();
                grants.push((host.clone(), Grant { limits, state: note }));
            }
            let writes = if shard.value == before { vec![] } else { vec![shard.put(hive)] };
            Ok((writes, grants))
        })
        .await
    }

    async fn evict_the_dead(&self, shard: &mut Shard, wanted: &[Seat]) -> Result<()> {
        let hive = &self.step.hive;
        for position in 0..shard.claims.len() {
            let claim = &shard.claims[position];
            let Standing::Holding(token) = claim.standing else { continue };
            let matters = wanted.iter().any(|&seat| claim.wants_host(seat))
                || claim.since + OLD_CLAIM < hive.now();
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

    async fn return_to_shard(&self, key: Key, returns: Vec<Return>) -> Result<Vec<Host>> {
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
                if returned.wants_more {
                    shard.wait(&self.party, seat, now, self.keep_place_for());
                }
            }
            shard.prune(now);
            let others = || shard.claims.iter().filter(|claim| claim.party != self.party);
            let is_awaited = |host: &&Host| others().any(|claim| claim.wants_host(self.seat(host)));
            let awaited = returns.iter().map(|returned| &returned.host).filter(is_awaited);
            Ok((vec![shard.put(hive)], awaited.cloned().collect()))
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

#[cfg(test)]
mod tests {
    use super::*;

    const NOW: Timestamp = Timestamp::EPOCH;
    const WHILE: Duration = Duration::from_secs(3);
    const SEAT: Seat = Seat(7, 0);

    fn party(job: u64, lane: u16, connections: u32, split: u16) -> Party {
        let limits = HostLimits { connections, interval: Duration::ZERO };
        Party { job: JobId::new(NOW, job), lane: LaneId(lane), limits, split }
    }

    #[test]
    fn jobs_take_turns_under_the_strictest_limits() {
        let (lax, strict) = (party(1, 1, 8, 1), party(2, 1, 2, 1));
        let mut shard = Shard::default();
        shard.seat(&lax, Token(1), SEAT, NOW);
        assert_eq!(shard.offer(&strict, Token(2), SEAT), None);
        shard.wait(&strict, SEAT, NOW, WHILE);

        shard.claims.remove(0);
        shard.wait(&lax, SEAT, NOW, WHILE);
        assert_eq!(shard.offer(&lax, Token(3), SEAT), None, "the other is first in line");
        assert_eq!(shard.offer(&strict, Token(2), SEAT), Some(strict.limits));

        shard.claims.swap(0, 1);
        assert_eq!(shard.offer(&lax, Token(3), SEAT), Some(strict.limits));
        shard.prune(NOW + WHILE);
        assert_eq!(shard.offer(&lax, Token(3), SEAT), Some(lax.limits));
    }

    #[test]
    fn the_lanes_of_a_split_host_hold_their_shares_at_once() {
        let mut shard = Shard::default();
        shard.seat(&party(1, 1, 64, 2), Token(1), SEAT, NOW);
        let second = party(1, 2, 64, 2);
        assert_eq!(shard.offer(&second, Token(2), Seat(7, 1)).unwrap().connections, 32);
        assert_eq!(shard.offer(&second, Token(2), SEAT), None);
    }

    #[test]
    fn a_full_shard_fits_in_an_item() {
        let seats = |count| (0..count as u32).map(|n| Seat(u32::MAX - n, 1023));
        let mut shard = Shard::default();
        seats(MAX_HELD).for_each(|seat| shard.seat(&party(1, 1, 4, 1), Token(1), seat, NOW));
        seats(MAX_HELD).for_each(|seat| shard.wait(&party(2, 1, 4, 1), seat, NOW, WHILE));
        let note = serde_json::from_str("[1800000000000000,[2000,30000,30000]]").unwrap();
        seats(MAX_HELD).for_each(|seat| shard.note(seat, note));
        shard.prune(NOW);
        let size = serde_json::to_string(&shard).unwrap().len();
        assert!(size < honeybee_core::ports::MAX_ITEM_BYTES * 9 / 10, "{size}");
    }
}
