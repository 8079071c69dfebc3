//! What Lambda's event sources do on a stack: takes messages and hands each to its stage.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use honeybee_bee::Bee;
use honeybee_core::message::Event;
use honeybee_core::ports::Delivery;
use honeybee_core::step::{self, Handled, Invocation};
use honeybee_core::{Commit, Error, Hive, LogEntry, Result, Settings, Stage, Step};
use honeybee_net::render::{Renderer, find_browser};
use honeybee_post_process::PostProcess;
use honeybee_register::Register;
use tokio::sync::{RwLock, Semaphore, mpsc};
use tokio_util::sync::{CancellationToken, DropGuard};

use crate::exit::Interrupted;
use crate::{print, render_worker};

/// How many steps of a stage run at once. A Bee mostly waits; the others compute, and each holds
/// its share of a lane in memory.
fn capacity(event: Event, settings: &Settings) -> usize {
    match event {
        Event::Crawl => settings.bee_steps,
        Event::PrepareCrawl | Event::PostProcess => 2,
    }
}

/// A register step that takes longer than this, as one that reads a large list does, makes way for
/// other jobs' steps. So many may run beside the [`capacity`].
const SLOW: Duration = Duration::from_millis(300);
const MAX_SLOW_STEPS: usize = 14;

/// Keeps `place` until the guard is dropped, or until the step is slow and `aside` has room for it.
fn make_way_when_slow(place: impl Send + 'static, aside: Arc<Semaphore>) -> DropGuard {
    let done = CancellationToken::new();
    tokio::spawn(done.clone().run_until_cancelled_owned(async move {
        tokio::time::sleep(SLOW).await;
        let _aside = aside.acquire().await;
        drop(place);
        std::future::pending::<()>().await;
    }));
    done.drop_guard()
}

/// Post-process, kept to its [`capacity`] whether a message or a Bee calls for it.
struct LimitedPostProcess(Semaphore);

#[async_trait]
impl Stage for LimitedPostProcess {
    async fn work(&self, step: &Step) -> Result<Commit> {
        let _place = self.0.acquire().await;
        PostProcess.work(step).await
    }
}

pub struct Worker {
    /// One for each message that was not stale: what it added to its job's log, or an error
    /// that will not pass by itself.
    pub reports: mpsc::UnboundedReceiver<Result<Option<LogEntry>>>,
    shared: Arc<Shared>,
    renderer: Arc<Renderer>,
}

struct Shared {
    hive: Hive,
    reports: mpsc::UnboundedSender<Result<Option<LogEntry>>>,
    /// Each step holds this for reading, so it can be written only when there is none.
    steps: Arc<RwLock<()>>,
    stop: CancellationToken,
    /// A child of `stop`.
    stop_fetching: CancellationToken,
}

impl Worker {
    pub fn start(hive: Hive) -> Self {
        Self::start_for(hive, &Event::ALL)
    }

    pub fn start_for(hive: Hive, events: &[Event]) -> Self {
        let (sender, reports) = mpsc::unbounded_channel();
        let stop = CancellationToken::new();
        let (steps, stop_fetching) = (Arc::default(), stop.child_token());
        let shared = Arc::new(Shared { hive, reports: sender, steps, stop, stop_fetching });
        let settings = &shared.hive.settings;
        let places = Semaphore::new(capacity(Event::PostProcess, settings));
        let post_process = Arc::new(LimitedPostProcess(places));
        let (bee, renderer) = Bee::new(settings);
        let bee = bee.fetching_ahead(post_process.clone());
        for &event in events {
            let stage: Arc<dyn Stage> = match event {
                Event::PrepareCrawl => Arc::new(Register),
                Event::Crawl => Arc::new(bee.clone()),
                Event::PostProcess => post_process.clone(),
            };
            if event == Event::Crawl && !settings.is_local && find_browser().is_ok() {
                tokio::spawn(shared.clone().render_for_the_stack(stage.clone()));
            }
            tokio::spawn(shared.clone().poll(event, stage));
        }
        Self { reports, shared, renderer }
    }

    /// For a server: prints the errors that will not pass by themselves, and never returns.
    pub async fn report_errors(worker: Option<&mut Self>) {
        if let Some(worker) = worker {
            while let Some(report) = worker.reports.recv().await {
                report.err().iter().for_each(|error| print::note(format!("error: {error}")));
            }
        }
        std::future::pending().await
    }

    pub fn is_busy(&self) -> bool {
        self.shared.steps.try_write().is_err()
    }

    /// Has the Bees commit what they hold, and take no more. Records are still written.
    pub fn stop_fetching(&self) {
        self.shared.stop_fetching.cancel();
    }

    /// Takes no more messages, and waits for the steps in hand.
    pub async fn stop(&self) {
        self.shared.stop.cancel();
        drop(self.shared.steps.write().await);
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        self.shared.stop.cancel();
        // The process may exit without waiting for the tasks that share the browser.
        self.renderer.close_blocking();
    }
}

impl Shared {
    async fn poll(self: Arc<Self>, event: Event, stage: Arc<dyn Stage>) {
        let stop = if event == Event::Crawl { &self.stop_fetching } else { &self.stop };
        let room = Arc::new(Semaphore::new(capacity(event, &self.hive.settings)));
        let aside = Arc::new(Semaphore::new(MAX_SLOW_STEPS));
        let next = async || {
            let permit = room.clone().acquire_owned().await;
            (permit, self.hive.queue.receive(event, self.hive.settings.lease).await)
        };
        while let Some((permit, received)) = stop.run_until_cancelled(next()).await {
            match received {
                Ok(Some(delivery)) if event == Event::PrepareCrawl => {
                    let permit = make_way_when_slow(permit, aside.clone());
                    self.spawn(self.hive.clone(), stage.clone(), delivery, permit).await
                }
                Ok(Some(delivery)) => {
                    self.spawn(self.hive.clone(), stage.clone(), delivery, permit).await
                }
                Ok(None) => {}
                Err(error) => {
                    self.report(Err(error));
                    tokio::time::sleep(Duration::from_secs(1)).await;
                }
            }
        }
    }

    async fn render_for_the_stack(self: Arc<Self>, stage: Arc<dyn Stage>) {
        let hive = render_worker::without_receipts(&self.hive);
        while let Some(steps) =
            self.stop_fetching.run_until_cancelled(render_worker::waiting_steps(&hive)).await
        {
            match steps {
                Ok(steps) => {
                    for delivery in steps {
                        self.spawn(hive.clone(), stage.clone(), delivery, ()).await;
                    }
                }
                Err(error) => self.report(Err(error)),
            }
            tokio::time::sleep(Duration::from_secs(1)).await;
        }
    }

    /// Handles a message, and keeps `permit` until that is done.
    async fn spawn(
        self: &Arc<Self>,
        hive: Hive,
        stage: Arc<dyn Stage>,
        delivery: Delivery,
        permit: impl Send + 'static,
    ) {
        let (shared, running) = (self.clone(), self.steps.clone().read_owned().await);
        tokio::spawn(async move {
            match shared.handle(&hive, &*stage, &delivery).await {
                Ok(Handled { was_stale: true, .. }) => {}
                handled => shared.report(handled.map(|handled| handled.logged)),
            }
            drop((permit, running));
        });
    }

    async fn handle(&self, hive: &Hive, stage: &dyn Stage, delivery: &Delivery) -> Result<Handled> {
        let reports = self.reports.clone();
        let invocation = Invocation {
            shutdown: self.stop_fetching.clone(),
            on_commit: Some(Arc::new(move |handled| _ = reports.send(Ok(handled.logged)))),
            ..Invocation::default()
        };
        let handled = step::handle(hive, stage, delivery, &invocation).await?;
        if handled.acknowledge {
            hive.queue.delete(delivery).await?;
        }
        Ok(handled)
    }

    fn report(&self, result: Result<Option<LogEntry>>) {
        match result {
            Err(error @ (Error::Unavailable { .. } | Error::LeaseLost)) => {
                tracing::warn!(%error, "a message will come again");
            }
            // No one listens once the command is on its way out.
            result => _ = self.reports.send(result),
        }
    }
}

/// Ctrl-C, or the signal that a service manager stops a program with.
pub struct Interrupts([tokio::signal::unix::Signal; 2]);

impl Interrupts {
    pub fn listen() -> std::io::Result<Self> {
        use tokio::signal::unix::{SignalKind, signal};
        Ok(Self([signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?]))
    }

    pub async fn next(&mut self) {
        let [interrupt, terminate] = &mut self.0;
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    }

    /// `None` if an interrupt comes first.
    pub async fn or<T>(&mut self, work: impl Future<Output = T>) -> Option<T> {
        tokio::select! {
            value = work => Some(value),
            () = self.next() => None,
        }
    }
}

/// Does `work`, unless an interrupt comes first.
pub async fn interruptible<T>(work: impl Future<Output = anyhow::Result<T>>) -> anyhow::Result<T> {
    Interrupts::listen()?.or(work).await.unwrap_or_else(|| Err(Interrupted.into()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn slow_steps_make_way_while_there_is_room_aside() {
        let [room, aside] = [2, 1].map(|places| Arc::new(Semaphore::new(places)));
        let start = || make_way_when_slow(room.clone().try_acquire_owned().unwrap(), aside.clone());
        let free_later = async || {
            tokio::time::sleep(2 * SLOW).await;
            (room.available_permits(), aside.available_permits())
        };
        let steps = [start(), start()];
        assert_eq!(free_later().await, (1, 0));
        drop(steps);
        assert_eq!(free_later().await, (2, 1));
    }
}
