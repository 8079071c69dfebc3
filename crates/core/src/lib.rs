//! What Honeybee's stages share: the stored types, the URL rules and the commit protocol.
//! It depends on no other Honeybee crate.
//!
//! A [`Hive`] is a table, a queue and a store behind three [`ports`]. A [`job`]'s URLs are split
//! into [`lane`]s, and a lane advances one [`step`] at a time. `docs/architecture.md` tells how
//! the parts fit.

pub mod baseline;
pub mod batch;
pub mod bees;
pub mod caveat;
pub mod commonest;
pub mod compare;
pub mod counts;
pub mod crawl;
pub mod descriptors;
pub mod entry;
mod error;
pub mod failure;
mod hive;
pub mod hypertext;
pub mod ids;
pub mod index;
pub mod items;
pub mod job;
pub mod keys;
pub mod lane;
mod lockout;
pub mod log;
pub mod login;
pub mod media_type;
pub mod message;
mod meter;
pub mod names;
pub mod outcome;
pub mod pages;
pub mod paging;
pub mod ports;
pub mod preferences;
pub mod probe;
pub mod record;
pub mod rendering;
pub mod request;
pub mod results;
pub mod round;
pub mod row;
pub mod section;
pub mod settings;
pub mod spec;
mod spec_format;
pub mod status;
pub mod step;
pub mod time;
pub mod unconverted;
pub mod unreadable;
pub mod upload;
pub mod urls;
pub mod usage;
pub mod verdict;
pub mod visit;
mod warc_place;
pub mod webhook;

pub use batch::{Batch, Manifest};
pub use entry::{Entry, Hop, Role};
pub use error::{BoxError, Error, Result};
pub use failure::Failure;
pub use hive::{Entropy, Hive};
pub use ids::{JobId, LaneId, ScheduleId};
pub use items::Versioned;
pub use job::{Job, Phase};
pub use lane::{Lane, Task};
pub use log::{Cursor, LogEntry};
pub use outcome::{Outcome, Reason};
pub use record::Record;
pub use request::{Payload, Request};
pub use section::{Section, Segment};
pub use settings::{Limits, Settings};
pub use spec::{HostLimits, Secrets, Spec};
pub use step::{Commit, Stage, Step};
pub use time::Timestamp;
pub use urls::{Host, Layout};
pub use visit::{Link, LinkKind, Visit};

/// The version of every message, item and section that this build writes, but for some specs.
pub const FORMAT: u8 = 1;

/// The newest format of a section that this build reads. Only a spec is ever written in it.
const SPEC_FORMAT: u8 = 2;

/// How Honeybee names itself to others, such as in `User-Agent`.
pub const PRODUCT: &str = concat!("Honeybee/", env!("CARGO_PKG_VERSION"));

/// For `skip_serializing_if`: stored values leave out what has its default.
pub(crate) fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
