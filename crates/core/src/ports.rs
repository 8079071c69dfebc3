//! The three things that the engine needs from the world: a table, a queue and a store.
//!
//! The comments here are the contract. `tests/contract` holds every set of adapters to it.

use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use bytes::Bytes;
use serde::{Deserialize, Serialize};

use crate::message::{Event, Message};
use crate::{JobId, Result, ScheduleId, Timestamp};

/// The largest body of an item: DynamoDB's limit, less room for the key.
pub const MAX_ITEM_BYTES: usize = 390_000;
/// The most writes in one transaction.
pub const MAX_WRITES: usize = 100;
/// The longest that a message can be delayed.
pub const MAX_DELAY: Duration = Duration::from_secs(900);
/// The most objects that one call lists or deletes.
pub const MAX_OBJECTS: usize = 1000;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Key {
    pub partition: String,
    pub sort: String,
}

/// A random number that the writer chooses anew for every write of an item.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Revision(pub u64);

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Item {
    pub key: Key,
    pub revision: Revision,
    pub body: String,
}

#[derive(Clone, Debug)]
pub enum Write {
    /// Stores the item if its revision is `expect`, or if it is absent and `expect` is `None`.
    Put { item: Item, expect: Option<Revision> },
    /// Changes nothing, but holds the transaction to the item's revision.
    Check { key: Key, expect: Revision },
    /// Removes the item if it is there.
    Delete { key: Key },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub enum Written {
    Applied,
    /// A condition failed, or another transaction was in the way. Read again.
    Conflict,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Order {
    Ascending,
    Descending,
}

/// Small documents with conditional writes. Every read sees every write that came before it.
#[async_trait]
pub trait Table: Send + Sync {
    async fn get(&self, key: &Key) -> Result<Option<Item>>;

    /// The items of a partition that come after `after` in `order`. Fewer than `limit` means all.
    async fn list(
        &self,
        partition: &str,
        order: Order,
        after: Option<&str>,
        limit: usize,
    ) -> Result<Vec<Item>>;

    /// Applies all of up to [`MAX_WRITES`] writes to distinct items, or none.
    async fn write(&self, writes: Vec<Write>) -> Result<Written>;

    /// As [`Self::write`], but a power cut that ends every worker may undo it, unless a `write`
    /// has followed.
    async fn write_unsynced(&self, writes: Vec<Write>) -> Result<Written> {
        self.write(writes).await
    }
}

/// One receipt of a message.
#[derive(Clone, Debug)]
pub struct Delivery {
    pub message: Message,
    pub receipt: String,
}

/// Messages that arrive at least once, in any order.
#[async_trait]
pub trait Queue: Send + Sync {
    /// The message stays hidden for `delay`, or for [`MAX_DELAY`] if that is shorter.
    async fn send(&self, message: &Message, delay: Duration) -> Result<()>;

    /// Waits a while for a message for one stage, and hides it for `hide`.
    async fn receive(&self, event: Event, hide: Duration) -> Result<Option<Delivery>>;

    /// Hides the message until `hide` from now. A message that is gone is no error.
    async fn hide(&self, delivery: &Delivery, hide: Duration) -> Result<()>;

    /// Removes the message. If another has received it since, it may or may not be removed. A
    /// message that is gone is no error.
    async fn delete(&self, delivery: &Delivery) -> Result<()>;
}

/// What is kept beside an object's bytes.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Label {
    pub content_type: Option<String>,
    /// Up to 64 bytes that [`Store::stat`] gives back, where the file system can keep them.
    pub mark: Option<Vec<u8>>,
    /// The time that a file is given. A bucket keeps its own.
    pub modified: Option<Timestamp>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Stat {
    pub size: u64,
    pub mark: Option<Vec<u8>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub enum Placed {
    Created,
    /// Something has the name already, or stands where a folder above it would.
    Taken,
}

/// An object that is being written in parts, and that no reader can see yet.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Draft {
    pub id: String,
    /// How many parts are written, and the sum of their sizes.
    pub parts: u32,
    pub size: u64,
}

/// Objects that appear whole or not at all, and are replaced only through [`Store::replacing`].
///
/// A key is segments joined by `/`, none of them empty, `.` or `..`. A call on an object or a
/// draft that is not there fails with [`Error::Missing`](crate::Error::Missing), unless it says
/// otherwise.
#[async_trait]
pub trait Store: Send + Sync {
    /// The path or `s3://` URL under which a user finds the object.
    fn address(&self, key: &str) -> String;

    /// The same objects, but [`Self::put`] and [`Self::finish`] take the place of one that has the
    /// name, in one step. It is for users' places: the hive's own objects are never replaced.
    fn replacing(&self) -> Arc<dyn Store>;

    /// The size of a draft's part when `parts` come before it. Only the last may be smaller.
    fn part_size(&self, parts: u32) -> usize;

    /// The bytes in `range`, cut short at the object's end.
    async fn read(&self, key: &str, range: Range<u64>) -> Result<Bytes>;

    /// `None` if no object has this key.
    async fn stat(&self, key: &str) -> Result<Option<Stat>>;

    async fn put(&self, key: &str, body: Bytes, label: &Label) -> Result<Placed>;

    /// A URL to which anyone who has it can `PUT` the object, if the store has such things.
    async fn upload_url(&self, key: &str, valid_for: Duration) -> Result<Option<String>>;

    /// Starts a draft with no parts.
    async fn begin(&self, key: &str, owner: &JobId, label: &Label) -> Result<Draft>;

    /// Writes the part that follows those that `draft` counts, over any earlier try at it.
    async fn put_part(&self, key: &str, draft: &Draft, part: Bytes) -> Result<()>;

    /// Makes an object of the parts that `draft` counts, and ends the draft unless the name is
    /// taken. The label is this call's where the store allows, and that of `begin` otherwise.
    async fn finish(&self, key: &str, draft: &Draft, label: &Label) -> Result<Placed>;

    /// Ends a draft. One that is gone is no error.
    async fn abandon(&self, key: &str, draft: &Draft) -> Result<()>;

    /// Ends the drafts that a job's dead workers left, unless the store does so by itself.
    async fn sweep(&self, owner: &JobId) -> Result<()>;

    /// Makes all that was written through this value outlast a power cut.
    async fn sync(&self) -> Result<()>;

    /// The first keys, up to [`MAX_OBJECTS`], under a prefix that is empty or ends with `/`, and
    /// after `after`. Fewer means all.
    async fn list(&self, prefix: &str, after: Option<&str>) -> Result<Vec<String>>;

    /// Removes up to [`MAX_OBJECTS`] objects. One that is gone is no error.
    async fn delete(&self, keys: &[String]) -> Result<()>;
}

/// Opens the places outside the hive where users keep lists and want files.
#[async_trait]
pub trait Outside: Send + Sync {
    /// `place` is an absolute folder or `s3://BUCKET[/PREFIX]`. Keys are relative to it.
    async fn open(&self, place: &str) -> Result<Arc<dyn Store>>;
}

/// What wakes a hive that runs no code while it is idle, when one of its schedules is due.
#[async_trait]
pub trait Timers: Send + Sync {
    /// Has register ticked for a new schedule, from `at` on, again and again until it is reset.
    async fn start(&self, schedule: &ScheduleId, at: Timestamp) -> Result<()>;

    /// Holds the ticks back until `at`. A timer that is gone stays gone, and is no error.
    async fn reset(&self, schedule: &ScheduleId, at: Timestamp) -> Result<()>;

    /// One that is gone is no error.
    async fn remove(&self, schedule: &ScheduleId) -> Result<()>;
}
