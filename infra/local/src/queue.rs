//! The queue, in SQLite. Processes find one another's messages by polling.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use honeybee_core::message::{Event, Message};
use honeybee_core::ports::{Delivery, MAX_DELAY, Queue};
use honeybee_core::time::Clock;
use honeybee_core::{Error, JobId, Result, Timestamp};
use rusqlite::{Connection, OptionalExtension, params};
use tokio::runtime::Handle;
use tokio::sync::Notify;
use tokio::time::Instant;

use crate::database::{Database, Outlast};

const POLL: Duration = Duration::from_millis(15);
const LONGEST_WAIT: Duration = Duration::from_secs(1);

pub struct SqliteQueue {
    database: Database,
    only: Option<JobId>,
    /// Told of every send through this hive in this process.
    sent: Arc<Notify>,
}

impl SqliteQueue {
    pub fn new(database: Database, only: Option<JobId>, sent: Arc<Notify>) -> Self {
        Self { database, only, sent }
    }

    async fn take(&self, event: Event, hide: Duration) -> Result<Option<Delivery>> {
        // Most polls find nothing, and must not take the write lock to learn that.
        let (only, database) = (self.only.clone(), self.database.clone());
        let now = millis_from_now(&database, Duration::ZERO);
        let peek = move |connection: &Connection| oldest(connection, event, only.as_ref(), now);
        if self.database.read(peek.clone()).await?.is_none() {
            return Ok(None);
        }
        let taken = self.database.write(Outlast::Crash, move |connection| {
            let Some((id, body)) = peek(connection)? else { return Ok(None) };
            set_visible(connection, id, millis_from_now(&database, hide))?;
            Ok(Some((InTransit { id, undo: Some(database) }, body)))
        });
        let Some((in_transit, body)) = taken.await? else { return Ok(None) };
        let receipt = in_transit.arrive();
        Ok(Some(Delivery { message: Message::decode(&body)?, receipt }))
    }
}

#[async_trait]
impl Queue for SqliteQueue {
    async fn send(&self, message: &Message, delay: Duration) -> Result<()> {
        let visible = millis_from_now(&self.database, delay.min(MAX_DELAY));
        let row = (message.event.as_str(), message.args.job.to_string(), visible, message.encode());
        let insert = "INSERT INTO messages (event, job, visible_ms, body) VALUES (?1, ?2, ?3, ?4)";
        self.database
            .write(Outlast::Crash, move |connection| {
                connection.prepare_cached(insert)?.execute(row)
            })
            .await?;
        self.sent.notify_waiters();
        Ok(())
    }

    async fn receive(&self, event: Event, hide: Duration) -> Result<Option<Delivery>> {
        let deadline = Instant::now() + LONGEST_WAIT;
        loop {
            // Made before the look, so that a send just after it is not missed.
            let sent = self.sent.notified();
            let delivery = self.take(event, hide).await?;
            if delivery.is_some() || Instant::now() >= deadline {
                return Ok(delivery);
            }
            // A general worker that woke at once would win every message that it sent itself, and
            // leave nothing to its rivals.
            tokio::select! {
                () = sent, if self.only.is_some() => {}
                () = tokio::time::sleep(POLL) => {}
            }
        }
    }

    async fn hide(&self, delivery: &Delivery, hide: Duration) -> Result<()> {
        let (id, database) = (id_of(delivery)?, self.database.clone());
        let hide = move |connection: &Connection| {
            set_visible(connection, id, millis_from_now(&database, hide))
        };
        self.database.write(Outlast::Crash, hide).await
    }

    async fn delete(&self, delivery: &Delivery) -> Result<()> {
        let id = id_of(delivery)?;
        let delete = move |connection: &Connection| {
            connection.prepare_cached("DELETE FROM messages WHERE id = ?1")?.execute([id]).map(drop)
        };
        self.database.write(Outlast::Crash, delete).await
    }
}

/// A message that is hidden but not yet in its receiver's hands. If the receiver has stopped
/// waiting, this is dropped, and shows the message again.
struct InTransit {
    id: i64,
    undo: Option<Database>,
}

impl InTransit {
    /// Returns the receipt.
    fn arrive(mut self) -> String {
        self.undo = None;
        self.id.to_string()
    }
}

impl Drop for InTransit {
    fn drop(&mut self) {
        let (Some(database), Ok(runtime)) = (self.undo.take(), Handle::try_current()) else {
            return;
        };
        let (id, now) = (self.id, millis_from_now(&database, Duration::ZERO));
        let show = move |connection: &Connection| set_visible(connection, id, now);
        // Should this fail, the message still comes back when its time is up.
        runtime.spawn(async move { database.write(Outlast::Crash, show).await });
    }
}

/// The id and the body of the message that has been visible for longest.
fn oldest(
    connection: &Connection,
    event: Event,
    only: Option<&JobId>,
    now_ms: i64,
) -> rusqlite::Result<Option<(i64, String)>> {
    let values = params![event.as_str(), now_ms, only.map(JobId::as_str)];
    connection
        .prepare_cached(
            "SELECT id, body FROM messages
             WHERE event = ?1 AND visible_ms <= ?2 AND (?3 IS NULL OR job = ?3)
             ORDER BY visible_ms LIMIT 1",
        )?
        .query_row(values, |row| row.try_into())
        .optional()
}

fn set_visible(connection: &Connection, id: i64, at_ms: i64) -> rusqlite::Result<()> {
    let mut update =
        connection.prepare_cached("UPDATE messages SET visible_ms = ?2 WHERE id = ?1")?;
    update.execute([id, at_ms]).map(drop)
}

fn id_of(delivery: &Delivery) -> Result<i64> {
    delivery.receipt.parse().map_err(|cause| Error::damaged("a message's receipt", cause))
}

fn millis_from_now(database: &Database, wait: Duration) -> i64 {
    let time = database.clock().now() + wait;
    time.since(Timestamp::EPOCH).as_millis().try_into().unwrap_or(i64::MAX)
}
