//! Which lane a URL belongs to, and the fingerprints by which a lane remembers it.

use std::hash::Hasher;

use serde::{Deserialize, Serialize};
use siphasher::sip128::{Hasher128, SipHasher13};
use url::{Position, Url};

use super::{Host, canonical};
use crate::{LaneId, Request};

/// A hash that is the same in every job and every release.
pub fn stable_hash(text: &str) -> u64 {
    siphasher::sip::SipHasher13::new().hash(text.as_bytes())
}

/// What a fingerprint says about its text. The numbers are stored.
#[derive(Clone, Copy, Debug)]
pub enum Fact {
    /// The canonical URL has been admitted here, or posted to its own lane.
    Seen = 1,
    /// The user gave this very URL.
    Given = 2,
    /// The canonical URL has been counted as left out.
    LeftOut = 3,
    /// A URL has this file name.
    FileName = 4,
    /// A body has this digest.
    Body = 5,
    Origin = 6,
    /// A start URL has this scope.
    Scope = 7,
}

/// How a job's URLs are spread over its lanes. It is stored with the job and never changes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Layout {
    pub lanes: u16,
    /// How many lanes share one host, each with its part of the host's limits.
    pub split: u16,
    /// Keys the fingerprints, so that a site cannot choose URLs that collide.
    pub salt: u64,
}

impl Layout {
    pub fn lane(&self, url: &Url) -> LaneId {
        let first = stable_hash(Host::of(url).family()) % u64::from(self.lanes);
        LaneId((first as u16 + self.part(url)) % self.lanes + 1)
    }

    /// The lane to which `from` posts a link that belongs to `to`.
    ///
    /// If every lane posted to every other, posts would grow as the square of the lanes. So a link
    /// is passed on, one hexadecimal digit of the lane's number at a time, and a lane has at most
    /// fifteen neighbours for each digit.
    pub fn next_hop(&self, from: LaneId, to: LaneId) -> LaneId {
        let (from, to) = (from.0 - 1, to.0 - 1);
        let with_digit = |mask: u16| from & !mask | to & mask;
        // If raising the lowest digit would name no lane, a higher one can be lowered first.
        let mut hops = [0x00f, 0x0f0, 0xf00].map(with_digit).into_iter();
        LaneId(hops.find(|&hop| hop != from && hop < self.lanes).unwrap_or(to) + 1)
    }

    /// Which part of its host's limits a URL uses.
    pub fn part(&self, url: &Url) -> u16 {
        match self.split {
            1 => 0,
            split => (stable_hash(&canonical(url)) % u64::from(split)) as u16,
        }
    }

    /// The part of a host's limits that a lane uses, also for redirects that lead it there.
    pub fn part_of_lane(&self, host: &Host, lane: LaneId) -> u16 {
        let first = (stable_hash(host.family()) % u64::from(self.lanes)) as u16;
        (lane.0 - 1 + self.lanes - first) % self.lanes % self.split
    }

    pub fn fact(&self, fact: Fact, text: &str) -> u128 {
        let mut hasher = SipHasher13::new_with_keys(self.salt, fact as u64);
        hasher.write(text.as_bytes());
        hasher.finish128().as_u128()
    }

    /// Equal for two requests that a crawl takes for one.
    pub fn fingerprint(&self, request: &Request) -> u128 {
        self.fact(Fact::Seen, &request.canonical())
    }

    /// Equal for two requests of the user's own, which are one only if they are so to the letter.
    pub fn given(&self, request: &Request) -> u128 {
        self.fact(Fact::Given, &request.exact())
    }

    /// Stands for a URL's scheme, host and port.
    pub fn origin(&self, url: &Url) -> u64 {
        self.fact(Fact::Origin, &url[..Position::AfterPort]) as u64
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_link_reaches_any_lane_in_three_hops_through_few_neighbours() {
        for (lanes, most_neighbours) in [(16, 15), (17, 16), (300, 31), (1024, 33)] {
            let layout = Layout { lanes, split: 1, salt: 1 };
            for from in (1..=lanes).step_by(7).chain([lanes]).map(LaneId) {
                let mut neighbours = std::collections::BTreeSet::new();
                for to in (1..=lanes).map(LaneId).filter(|&to| to != from) {
                    neighbours.insert(layout.next_hop(from, to));
                    assert_eq!((0..3).fold(from, |at, _| layout.next_hop(at, to)), to);
                }
                assert!(neighbours.len() <= most_neighbours, "{lanes}: {neighbours:?}");
                assert!(neighbours.iter().all(|lane| (1..=lanes).contains(&lane.0)));
            }
        }
    }

    #[test]
    fn a_split_host_gives_each_of_its_lanes_one_part() {
        let layout = Layout { lanes: 8, split: 4, salt: 1 };
        let mut lanes = std::collections::BTreeSet::new();
        for page in 0..100 {
            let url = format!("http://a.test/{page}").parse().unwrap();
            assert_eq!(layout.part_of_lane(&Host::of(&url), layout.lane(&url)), layout.part(&url));
            lanes.insert(layout.lane(&url));
        }
        assert_eq!(lanes.len(), 4);
    }
}
