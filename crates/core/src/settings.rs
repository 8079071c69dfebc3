//! What differs between a laptop and a stack. The operator sets these; a job cannot.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::descriptors;
use crate::message::BeeKind;

/// A batch of more hosts than this gets more URLs and a longer slice than a laptop's usually do.
pub const FEW_HOSTS: usize = 100;
/// A batch of many hosts has this many URLs for each, so that its connections are used again.
const URLS_PER_HOST: usize = 20;

/// Which private addresses may be fetched.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PrivateAddresses {
    Never,
    /// Those that the user gave, and those that a private page leads to.
    WhenGiven,
    Always,
}

/// What ends a job before it runs out of URLs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Limits {
    pub pages: Option<u64>,
    pub time: Option<Duration>,
    pub usd: Option<f64>,
}

impl Limits {
    /// Each of these, or where it is not set, the other's.
    #[must_use]
    pub fn or(self, other: Self) -> Self {
        let Self { pages, time, usd } = self;
        Self { pages: pages.or(other.pages), time: time.or(other.time), usd: usd.or(other.usd) }
    }
}

#[derive(Clone, Debug)]
pub struct Settings {
    /// How long a claim holds without a heartbeat, and so how soon a dead worker is replaced.
    pub lease: Duration,
    /// How long a Bee starts requests before it commits; see [`Settings::slice`].
    pub shortest_slice: Duration,
    pub longest_slice: Duration,
    /// The longest that a Bee with nothing in flight waits, rather than delay a message.
    pub patience: Duration,
    /// The most URLs that one Bee step takes on, unless its lane is very large or wide.
    pub batch_urls: usize,
    /// The most rows or links that a step holds in memory at once.
    pub intake: usize,
    /// How much JSON of a new job's records goes into one part of its `--results`.
    pub results_part_bytes: usize,
    /// The most and the fewest lanes that a job gets unless it asks, and how many sites are worth
    /// another. A lane that waits costs nothing on a laptop, and is paid for on a stack.
    pub lanes: u16,
    pub fewest_lanes: u16,
    pub sites_per_lane: usize,
    /// The most sockets that a process keeps open to sites.
    pub sockets: usize,
    /// The most batches that `work` fetches at once. Each has one socket of its own beside those.
    pub bee_steps: usize,
    /// How much memory a process spends on large bodies: half as they arrive, and half on those
    /// that it reads back from temporary files.
    pub buffer_bytes: usize,
    /// The most memory that the processes which convert documents take together.
    pub converter_bytes: usize,
    /// The memory that a step's time is billed for. On a laptop, that of a stack's Bee.
    pub billed_mb: u64,
    /// The limits of a job that sets none.
    pub default_limits: Limits,
    pub private_addresses: PrivateAddresses,
    /// Whether this is a laptop: a job may name a folder for its files, and nothing is billed.
    pub is_local: bool,
    /// Which of a stack's Bee functions this process is, if it is one.
    pub bee: Option<BeeKind>,
    /// Whether the stack has a Bee that renders.
    pub has_render_bee: bool,
}

impl Settings {
    pub fn local() -> Self {
        Self {
            lease: Duration::from_secs(6),
            shortest_slice: Duration::from_secs(1),
            longest_slice: Duration::from_secs(15),
            patience: Duration::from_secs(1),
            batch_urls: 2_000,
            intake: 50_000,
            results_part_bytes: 64 << 20,
            lanes: 16,
            fewest_lanes: 16,
            sites_per_lane: 100,
            sockets: 880,
            bee_steps: 64,
            buffer_bytes: 128 << 20,
            converter_bytes: 4 << 30,
            billed_mb: 512,
            default_limits: Limits::default(),
            private_addresses: PrivateAddresses::WhenGiven,
            is_local: true,
            bee: None,
            has_render_bee: false,
        }
    }

    pub fn stack() -> Self {
        Self {
            lease: Duration::from_secs(45),
            shortest_slice: Duration::from_secs(60),
            longest_slice: Duration::from_secs(60),
            patience: Duration::from_secs(2),
            batch_urls: 20_000,
            lanes: 8,
            fewest_lanes: 1,
            sockets: descriptors::SITE_SOCKETS,
            default_limits: Limits {
                pages: Some(10_000_000),
                time: Some(Duration::from_secs(24 * 3600)),
                usd: Some(10.0),
            },
            private_addresses: PrivateAddresses::Never,
            is_local: false,
            ..Self::local()
        }
    }

    /// These settings, for a function with so much memory.
    pub fn with_memory(self, megabytes: u64) -> Self {
        Self {
            billed_mb: megabytes,
            buffer_bytes: (megabytes as usize / 5) << 20,
            converter_bytes: (megabytes as usize * 2 / 5) << 20,
            // A request may hold a small body without asking, and a copy of it.
            sockets: self.sockets.min(megabytes as usize),
            ..self
        }
    }

    /// The most URLs in a batch of so many hosts. It is never more than on a stack.
    pub fn batch_urls_for_hosts(&self, hosts: usize) -> usize {
        let for_hosts = if hosts > FEW_HOSTS { hosts * URLS_PER_HOST } else { 0 };
        self.batch_urls.max(for_hosts.min(Self::stack().batch_urls))
    }

    /// The slice of a small Bee, whose steps would otherwise cost as much as its waiting.
    pub fn long_slice(&self) -> Duration {
        (self.longest_slice * 4).min(Duration::from_secs(240)).max(self.longest_slice)
    }

    /// The slice of a job that has run for `age`. It grows, so that a crash early on costs little
    /// and a week's crawl is not a million tiny packs.
    pub fn slice(&self, age: Duration) -> Duration {
        (age / 30).clamp(self.shortest_slice, self.longest_slice)
    }

    /// The shortest slice in which connecting to so many hosts is worth it.
    pub fn slice_for_hosts(&self, hosts: usize) -> Duration {
        (self.shortest_slice * hosts.div_ceil(FEW_HOSTS) as u32).min(self.longest_slice)
    }
}
