//! One process, a worker's or a user's, and the faults that strike it through its calls.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::task::Poll;
use std::time::Duration;

use futures::FutureExt;
use honeybee_core::time::{Clock, Timestamp};
use honeybee_core::{Error, Result};
use tokio::time::{Instant, sleep, sleep_until};
use tokio_util::sync::CancellationToken;

use crate::history::{Actor, ProcessId};
use crate::weather::{self, Fault};
use crate::world::World;

#[derive(Clone, Copy, PartialEq)]
pub enum Access {
    Read,
    Write,
    /// A write that takes room on the disk.
    Fill,
}

pub struct Process {
    pub id: ProcessId,
    pub world: Arc<World>,
    pub shutdown: CancellationToken,
    dead: CancellationToken,
    frozen_until: Mutex<Instant>,
    has_frozen: AtomicBool,
    clock_lag: Mutex<Duration>,
    has_reconnected: AtomicBool,
    cut_off_until: Mutex<Instant>,
}

impl Process {
    pub fn start(world: &Arc<World>, actor: Actor) -> Arc<Self> {
        let now = world.now();
        Arc::new(Self {
            id: world.history().start(actor, now),
            world: world.clone(),
            shutdown: CancellationToken::new(),
            dead: CancellationToken::new(),
            frozen_until: Instant::now().into(),
            has_frozen: AtomicBool::new(false),
            clock_lag: Mutex::default(),
            has_reconnected: AtomicBool::new(false),
            cut_off_until: Instant::now().into(),
        })
    }

    /// Runs the process's main task, except while it is frozen. `None` if it dies first.
    pub async fn run<T>(&self, main: impl Future<Output = T>) -> Option<T> {
        let (mut main, mut thaw) = (Box::pin(main), Box::pin(sleep(Duration::ZERO)));
        let unless_frozen = std::future::poll_fn(|context| {
            if self.is_frozen() {
                thaw.as_mut().reset(*self.frozen_until.lock().unwrap());
                std::task::ready!(thaw.poll_unpin(context));
            }
            if self.dead.is_cancelled() { Poll::Pending } else { main.poll_unpin(context) }
        });
        self.dead.run_until_cancelled(unless_frozen).await
    }

    pub fn is_frozen(&self) -> bool {
        *self.frozen_until.lock().unwrap() > Instant::now()
    }

    pub fn is_behind(&self) -> bool {
        !self.clock_lag.lock().unwrap().is_zero()
    }

    /// Holds back the tasks that the main one has spawned, wherever they touch the world.
    pub async fn awake(&self) {
        while self.is_frozen() {
            let until = *self.frozen_until.lock().unwrap();
            sleep_until(until).await;
        }
        if self.dead.is_cancelled() {
            std::future::pending().await
        }
    }

    pub async fn die<T>(&self) -> T {
        self.note(|| "dies".to_owned());
        self.world.history().processes[self.id.0].died = Some(self.world.now());
        self.dead.cancel();
        std::future::pending().await
    }

    pub fn note(&self, what: impl FnOnce() -> String) {
        self.world.note(|| format!("{} {}", self.id, what()));
    }

    /// Makes a call on a port, through whatever the weather does to it.
    pub async fn call<T, F>(
        &self,
        access: Access,
        name: impl Fn() -> String,
        effect: impl Fn() -> F,
    ) -> Result<T>
    where
        T: Send + 'static,
        F: Future<Output = Result<T>> + Send + 'static,
    {
        self.awake().await;
        sleep(self.latency()).await;
        self.awake().await;
        let fault = self.world.next_fault(self.id);
        self.note(|| fault.map_or_else(&name, |fault| format!("{} [{fault:?}]", name())));
        let result = match fault {
            _ if *self.cut_off_until.lock().unwrap() > Instant::now() => Err(unavailable()),
            None => effect().await,
            Some(fault) => self.suffer(fault, access, effect).await,
        };
        self.awake().await;
        result
    }

    /// A zombie's connections have gone cold, so its work may well outrun the heartbeat that would
    /// have stopped it.
    fn latency(&self) -> Duration {
        if self.is_behind() && !self.has_reconnected.swap(true, Ordering::Relaxed) {
            return self.world.scenario.settings.lease / 4;
        }
        let dice = &self.world.dice;
        let is_cold = self.has_frozen.load(Ordering::Relaxed) && dice.one_in(4);
        dice.millis(1..=if is_cold { 1500 } else { self.world.scenario.longest_call_ms })
    }

    async fn suffer<T, F>(&self, fault: Fault, access: Access, effect: impl Fn() -> F) -> Result<T>
    where
        T: Send + 'static,
        F: Future<Output = Result<T>> + Send + 'static,
    {
        let world = &self.world;
        world.history().processes[self.id.0].faults.push(fault);
        let spell = weather::spell(world.scenario.settings.lease, &world.dice);
        match fault {
            Fault::CrashBefore => self.die().await,
            Fault::CrashAfter => {
                let _unheard = effect().await;
                self.die().await
            }
            Fault::FreezeBefore => {
                self.freeze(spell);
                self.awake().await;
                effect().await
            }
            Fault::FreezeAfter => {
                self.freeze(spell);
                effect().await
            }
            Fault::Suspend => {
                let spell = 5 * world.scenario.settings.lease;
                *self.clock_lag.lock().unwrap() += spell;
                self.freeze(spell);
                self.awake().await;
                effect().await
            }
            Fault::Throttle => Err(unavailable()),
            Fault::Outage => {
                *self.cut_off_until.lock().unwrap() = Instant::now() + spell;
                Err(unavailable())
            }
            Fault::DiskFull if access == Access::Fill => {
                Err(Error::blocked("write", DISK_FULL, ""))
            }
            Fault::Stall => {
                sleep(spell).await;
                effect().await
            }
            Fault::LandThenFail => effect().await.and(Err(unavailable())),
            Fault::FailThenLand => {
                let late = effect();
                world.spawn(sleep(spell).then(|()| late).map(drop));
                Err(unavailable())
            }
            Fault::Repeat if access != Access::Read => {
                let _unheard = effect().await;
                sleep(spell / 10).await;
                effect().await
            }
            Fault::Interrupt => {
                self.shutdown.cancel();
                effect().await
            }
            Fault::DiskFull | Fault::Repeat => effect().await,
        }
    }

    fn freeze(&self, spell: Duration) {
        *self.frozen_until.lock().unwrap() = Instant::now() + spell;
        self.has_frozen.store(true, Ordering::Relaxed);
        self.world.history().freeze(self.id, self.world.now());
    }
}

impl Clock for Process {
    fn now(&self) -> Timestamp {
        self.world.now() - *self.clock_lag.lock().unwrap()
    }
}

pub const DISK_FULL: &str = "the simulated disk is full";
pub const UNAVAILABLE: &str = "the simulated service failed";

fn unavailable() -> Error {
    Error::unavailable("make a call", UNAVAILABLE)
}
