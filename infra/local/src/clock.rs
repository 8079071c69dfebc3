//! A clock that never goes back, so that no lease or wait grows when the machine's is set back.
//!
//! Within a process, the monotonic clock carries the time on. Processes agree through a high-water
//! mark in the table.

use std::sync::Arc;
use std::time::{Duration, Instant};

use honeybee_core::time::Clock;
use honeybee_core::{FORMAT, Timestamp};
use parking_lot::Mutex;
use rusqlite::{Connection, OptionalExtension};

/// How often a process that uses the table reads the mark, and how often a writer raises it.
const PERIOD: Duration = Duration::from_millis(500);

pub struct SteadyClock {
    machine: Arc<dyn Clock>,
    /// The latest time that is known to have come, and when that was.
    latest: Mutex<(Timestamp, Instant)>,
    reads: Pace,
    writes: Pace,
}

impl SteadyClock {
    pub fn new(machine: Arc<dyn Clock>) -> Self {
        let latest = Mutex::new((machine.now(), Instant::now()));
        Self { machine, latest, reads: Pace::default(), writes: Pace::default() }
    }

    fn at_least(&self, time: Timestamp) -> Timestamp {
        let mut latest = self.latest.lock();
        let instant = Instant::now();
        let carried = latest.0 + instant.duration_since(latest.1);
        if time > carried {
            *latest = (time, instant);
        }
        time.max(carried)
    }

    /// Catches up with the other processes, unless it has just done so.
    pub fn read_mark(&self, connection: &Connection) -> rusqlite::Result<()> {
        const SELECT: &str = "SELECT body ->> 'value' FROM items
            WHERE part = 'clock' AND sort = 'mark' AND body ->> 'format' = ?1";
        if self.reads.is_due() {
            let mut select = connection.prepare_cached(SELECT)?;
            let micros: Option<i64> = select.query_row([FORMAT], |row| row.get(0)).optional()?;
            self.at_least(Timestamp::EPOCH + Duration::from_micros(micros.unwrap_or(0) as u64));
        }
        Ok(())
    }

    pub fn is_mark_stale(&self) -> bool {
        self.writes.is_due()
    }

    /// A mark of another format is left as it is.
    pub fn raise_mark(&self, connection: &Connection) -> rusqlite::Result<()> {
        const UPSERT: &str = "INSERT INTO items
            VALUES ('clock', 'mark', 0, json_object('format', ?1, 'value', ?2))
            ON CONFLICT DO UPDATE SET body = excluded.body
            WHERE body ->> 'format' = ?1 AND body ->> 'value' < ?2";
        let micros = self.now().since(Timestamp::EPOCH).as_micros() as i64;
        connection.prepare_cached(UPSERT)?.execute((FORMAT, micros)).map(drop)
    }
}

impl Clock for SteadyClock {
    fn now(&self) -> Timestamp {
        self.at_least(self.machine.now())
    }

    fn wall(&self) -> Timestamp {
        self.machine.wall()
    }

    fn take_processor_time(&self) -> Duration {
        self.machine.take_processor_time()
    }
}

/// Is due at first, and then once in each [`PERIOD`].
#[derive(Default)]
struct Pace(Mutex<Option<Instant>>);

impl Pace {
    fn is_due(&self) -> bool {
        let mut last = self.0.lock();
        let is_due = last.is_none_or(|last| last.elapsed() >= PERIOD);
        if is_due {
            *last = Some(Instant::now());
        }
        is_due
    }
}
