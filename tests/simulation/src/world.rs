//! What all the processes of a run share, and the run itself.

use std::panic::AssertUnwindSafe;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::Duration;

use futures::FutureExt;
use honeybee_core::message::Event;
use honeybee_core::ports::{Table, Write, Written};
use honeybee_core::time::{Clock, Timestamp};
use honeybee_core::{Hive, Result};
use tokio::sync::Notify;

use crate::check::{self, Breach, Verdict};
use crate::clock::VirtualClock;
use crate::dice::Dice;
use crate::history::{History, ProcessId};
use crate::memory::{MemoryQueue, MemoryStore, MemoryTable};
use crate::scenario::Scenario;
use crate::weather::Fault;
use crate::{user, worker};

/// Far more than any job here needs, whatever the weather.
const MAX_TIME: Duration = Duration::from_secs(3 * 3600);
const MAX_CALLS: u64 = 20_000;

pub struct World {
    pub scenario: Scenario,
    pub dice: Arc<Dice>,
    pub clock: VirtualClock,
    pub table: Arc<MemoryTable>,
    pub queue: Arc<MemoryQueue>,
    pub store: MemoryStore,
    history: Mutex<History>,
    trace: Option<Mutex<Vec<String>>>,
    calls: AtomicU64,
    tasks: AtomicU64,
    breach: OnceLock<Breach>,
    /// Told when a task ends or a guarantee is broken.
    changed: Notify,
}

pub struct Run {
    pub verdict: Verdict,
    pub calls: u64,
    pub history: History,
    /// Every call and request, if they were asked for.
    pub trace: Vec<String>,
}

pub fn run(scenario: Scenario, traced: bool) -> Run {
    let mut builder = tokio::runtime::Builder::new_current_thread();
    let runtime = builder.enable_time().start_paused(true).build().unwrap();
    runtime.block_on(async {
        let world = Arc::new(World::new(scenario, traced));
        let verdict = AssertUnwindSafe(world.play()).catch_unwind().await;
        let history = world.history().clone();
        Run {
            verdict: verdict.unwrap_or_else(|panic| Err(Breach::from_panic(&*panic))),
            calls: world.calls.load(Ordering::Relaxed),
            history,
            trace: world.trace.iter().flat_map(|trace| trace.lock().unwrap().clone()).collect(),
        }
    })
}

impl World {
    fn new(scenario: Scenario, traced: bool) -> Self {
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

    async fn play(self: &Arc<Self>) -> Verdict {
        for number in 0..self.scenario.plans.len() {
            self.spawn(user::follow_plan(self.clone(), number));
        }
        loop {
            let settled = tokio::time::timeout(MAX_TIME, self.deliver_until_still()).await;
            settled.unwrap_or_else(|_| Err(Breach::new("the hive never came to rest")))?;
            if !user::mend_faults(self)? {
                return check::at_rest(self).await;
            }
        }
    }

    /// Starts a worker for each message, as Lambda does, until nothing is queued or running.
    async fn deliver_until_still(self: &Arc<Self>) -> Verdict {
        // As on SQS, a message is hidden for longer than a lease until its worker says otherwise.
        let hide = 4 * self.scenario.settings.lease;
        loop {
            if let Some(breach) = self.breach.get() {
                return Err(breach.clone());
            }
            if self.tasks.load(Ordering::Relaxed) == 0 && self.queue.is_empty() {
                return Ok(());
            }
            tokio::select! {
                biased;
                () = self.changed.notified() => {}
                delivery = self.queue.next(&Event::ALL, hide) => worker::deliver(self, delivery),
            }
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

    pub fn next_fault(&self) -> Option<Fault> {
        let number = self.calls.fetch_add(1, Ordering::Relaxed) + 1;
        if number > MAX_CALLS {
            self.report(Breach::new("the hive never came to rest"));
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
                check::transaction(&mut self.history(), writer, &writes, self.now())
            {
                self.report(breach);
            }
        }
        Ok(written)
    }
}
