//! What a Bee is given, and what it gives back.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use url::Url;

use crate::entry::Entry;
use crate::index::Index;
use crate::is_default;
use crate::record::Record;
use crate::request::Request;
use crate::time::Timestamp;
use crate::urls::Host;

/// The most hosts in one batch, which bounds the size of a claim on them.
pub const MAX_HOSTS: usize = 1024;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Batch {
    pub entries: Vec<Entry>,
    /// The lane's seen set, if the Bee may go on with the links that it finds.
    pub seen: Option<Index>,
    /// Whether other URLs of the lane are waiting for this batch to end.
    pub holds_others_up: bool,
    /// Whether these URLs were in a batch that killed its workers.
    pub suspect: bool,
}

/// Every entry of the batch is in `visits` or `unfinished`, once.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Manifest {
    pub visits: Vec<Visit>,
    /// Entries not reached, and those that are to be tried again or carried on.
    pub unfinished: Vec<Entry>,
    /// The distinct links of all the visits.
    pub links: Vec<Link>,
    /// Hosts that are not to be asked again before a time.
    pub holds: BTreeMap<Host, Timestamp>,
    /// How much of the batch's allowance was used.
    pub charged: u64,
    /// Whether the batch keeps killing its workers, and `unfinished` should be split.
    pub poisoned: bool,
    /// Whether nothing was done, because none of the batch's hosts could be asked in time.
    #[serde(default, skip_serializing_if = "is_default")]
    pub turned_away: bool,
}

/// A URL that has its record.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Visit {
    pub entry: Entry,
    pub record: Record,
    #[serde(default, skip_serializing_if = "is_default")]
    pub found: Found,
}

/// Where a page leads.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Found {
    /// Positions in [`Manifest::links`].
    pub links: Vec<u32>,
    /// Links beyond the limit for one page.
    #[serde(skip_serializing_if = "is_default")]
    pub dropped: u64,
    #[serde(skip_serializing_if = "is_default")]
    pub nofollow: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub is_sitemap: bool,
    /// Whether the page came from a private address that it was allowed to come from.
    #[serde(skip_serializing_if = "is_default")]
    pub private: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Link(pub Request, pub LinkKind);

impl Link {
    pub fn url(&self) -> &Url {
        &self.0.url
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum LinkKind {
    Page,
    /// A link to a page that `--follow` did not select.
    Unfollowed,
    /// Selected by `--next`.
    Next,
    Asset,
    /// An entry of a sitemap or a feed.
    Listed,
    Sitemap,
}
