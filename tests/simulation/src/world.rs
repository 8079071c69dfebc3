//! What all the processes of a run share.

use std::panic::AssertUnwindSafe;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use futures::FutureExt;
use honeybee_core::ports::{Table, Write, Written};
use honeybee_core::time::{Clock, Timestamp};
use honeybee_core::{Hive, Result};
use tokio::sync::Notify;

use crate::breach::Breach;
use crate::clock::VirtualClock;
use crate::dice::Dice;
use crate::history::{History, ProcessId};
use crate::memory::{MemoryQueue, MemoryStore, MemoryTable};
use crate::scenario::Scenario;
use crate::weather::Fault;
use crate::{results, transaction};

/// Far more than any job here needs, whatever the weather.
const MAX_CALLS: u64 = 30_000;

pub struct World {
    pub scenario: Scenario,
    pub dice: Arc<Dice>,
    pub clock: VirtualClock,
    pub table: Arc<MemoryTable>,
    pub queue: Arc<MemoryQueue>,
    pub store: MemoryStore,
    history: Mutex<History>,
    pub trace: Option<Mutex<Vec<String>>>,
    pub calls: AtomicU64,
    pub tasks: AtomicU64,
    pub breach: OnceLock<Breach>,
    /// Told when a task ends or a guarantee is broken.
    pub changed: Notify,
}

impl World {
    pub fn new(scenario: Scenario, traced: bool) -> Self {
        Self {
            dice: Arc::new(Dice::new(scenario.seed)),
            clock: VirtualClock::start(),
            table: Arc::default(),
            queue: Arc::default(),
            store: MemoryStore::new("/hive", scenario.first_part_bytes),
            history: Mutex::default(),
            trace: traced.then(Mutex::default),
            calls: AtomicU64::new(0),
            tasks: AtomicU64::new(0),
            breach: OnceLock::new(),
            changed: Notify::new(),
            scenario,
        }
    }

    pub fn spawn(self: &Arc<Self>, task: impl Future<Output = ()> + Send + 'static) {
        self.tasks.fetch_add(1, Ordering::Relaxed);
        let world = self.clone();
        tokio::spawn(async move {
            if let Err(panic) = AssertUnwindSafe(task).catch_unwind().await {
                world.report(Breach::from_panic(&*panic));
            }
            world.tasks.fetch_sub(1, Ordering::Relaxed);
            world.changed.notify_one();
        });
    }

    /// Ends the run, with the first breach as its verdict.
    pub fn report(&self, breach: Breach) {
        self.breach.get_or_init(|| breach);
        self.changed.notify_one();
    }

    /// The hive without faults.
    pub fn hive(&self) -> Hive {
        Hive {
            table: self.table.clone(),
            queue: self.queue.clone(),
            store: Arc::new(self.store.clone()),
            outside: Arc::new(self.store.clone()),
            timers: None,
            clock: Arc::new(self.clock),
            entropy: self.dice.clone(),
            settings: Arc::new(self.scenario.settings.clone()),
        }
    }

    pub fn now(&self) -> Timestamp {
        self.clock.now()
    }

    pub fn history(&self) -> MutexGuard<'_, History> {
        self.history.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn note(&self, what: impl FnOnce() -> String) {
        if let Some(trace) = &self.trace {
            trace.lock().unwrap().push(format!(
                "{:9.3} {}",
                self.clock.elapsed().as_secs_f64(),
                what()
            ));
        }
    }

    pub fn next_fault(&self, caller: ProcessId) -> Option<Fault> {
        let number = self.calls.fetch_add(1, Ordering::Relaxed) + 1;
        if number > MAX_CALLS * self.scenario.plans.len() as u64 {
            self.report(Breach::new("the hive never came to rest"));
        }
        if self.history().job_ended_by(caller).is_some() {
            self.history().ending_calls.push(number);
        }
        self.scenario.weather.fault(number, &self.dice)
    }

    pub fn upsets_message(&self) -> bool {
        self.scenario.weather.upsets_message(self.calls.load(Ordering::Relaxed), &self.dice)
    }

    /// Writes to the table, and judges the change if it applies.
    pub async fn write(&self, writer: ProcessId, writes: Vec<Write>) -> Result<Written> {
        let written = self.table.write(writes.clone()).await?;
        if written == Written::Applied {
            for write in &writes {
                if let Write::Put { item, .. } = write {
                    self.note(|| format!("{writer}     = {}", item.body));
                }
            }
            if let Err(breach) =
                transaction::check(&mut self.history(), writer, &writes, self.now())
            {
                self.report(breach);
            }
            let ending = self.history().job_ended_by(writer).cloned();
            // A commit writes the job and its lane.
            if let Some(job) = ending.filter(|_| writes.len() > 1)
                && let Err(breach) = results::check(&self.hive(), &job).await
            {
                self.report(breach);
            }
        }
        Ok(written)
    }
}
