//! One table item of host leases: who holds each of its hosts, who is next, and the hosts' back-off.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use honeybee_core::ids::Token;
use honeybee_core::{HostLimits, JobId, LaneId, Timestamp};
use serde::{Deserialize, Serialize};

use crate::policy::throttle::HostState;

/// These keep an item under the table's limit.
const MAX_HELD: usize = 6_000;
const MAX_AWAITED: usize = 4_000;
const MAX_WAITERS: usize = 100;
const MAX_NOTES: usize = 3_000;
const KEEP_NOTES: Duration = Duration::from_secs(600);

/// A host, and which part of its limits. Two hosts that hash alike merely take turns.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Seat(pub u32, pub u16);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Party {
    pub job: JobId,
    pub lane: LaneId,
    pub limits: HostLimits,
    pub split: u16,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct HostLease {
    pub party: Party,
    pub standing: Standing,
    pub since: Timestamp,
    pub seats: BTreeSet<Seat>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Standing {
    Holding(Token),
    Waiting { until: Timestamp },
}

impl HostLease {
    pub fn wants_host(&self, Seat(host, _): Seat) -> bool {
        self.seats.range(Seat(host, 0)..=Seat(host, u16::MAX)).next().is_some()
    }

    fn is_wait_of(&self, party: &Party) -> bool {
        self.party == *party && matches!(self.standing, Standing::Waiting { .. })
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Shard {
    /// The oldest first, which is the order of the line.
    pub claims: Vec<HostLease>,
    pub notes: BTreeMap<u32, HostState>,
}

impl Shard {
    pub fn prune(&mut self, now: Timestamp) {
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

    fn waiters(&self) -> impl Iterator<Item = &HostLease> {
        self.claims.iter().filter(|claim| matches!(claim.standing, Standing::Waiting { .. }))
    }

    /// Those who wait for the seat's host, the first to be served first.
    pub fn line(&self, seat: Seat) -> impl Iterator<Item = &Party> {
        self.waiters().filter(move |claim| claim.wants_host(seat)).map(|claim| &claim.party)
    }

    pub fn is_held_by(&self, token: Token, seat: Seat) -> bool {
        self.claims.iter().any(|it| it.standing == Standing::Holding(token) && it.wants_host(seat))
    }

    pub fn jobs_in_line(&self, seat: Seat) -> BTreeSet<&JobId> {
        self.line(seat).map(|party| &party.job).collect()
    }

    /// The limits under which `party` may take a seat now, if it may.
    pub fn offer(&self, party: &Party, token: Token, seat: Seat) -> Option<HostLimits> {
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

    pub fn seat(&mut self, party: &Party, token: Token, seat: Seat, now: Timestamp) {
        for claim in self.claims.iter_mut().filter(|claim| claim.is_wait_of(party)) {
            claim.seats.remove(&seat);
        }
        self.add(party, Standing::Holding(token), seat, now);
    }

    /// Joins the line, or keeps the place in it that `party` has.
    pub fn wait(&mut self, party: &Party, seat: Seat, now: Timestamp, keep_for: Duration) {
        let standing = Standing::Waiting { until: now + keep_for };
        let full = self.seats(false) >= MAX_AWAITED || self.waiters().count() >= MAX_WAITERS;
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

    pub fn note(&mut self, Seat(host, _): Seat, mut note: HostState) {
        let before = self.notes.get(&host).copied().unwrap_or_default();
        note.ready_at = note.ready_at.max(before.ready_at);
        self.notes.insert(host, note);
    }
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
