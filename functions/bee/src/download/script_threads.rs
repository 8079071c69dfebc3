//! The threads that users' scripts run on, so that none holds up other pages.
//!
//! They are not tokio's, because each keeps an engine, which a few busy threads make best use of.

use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::pin::pin;
use std::sync::{Arc, mpsc};
use std::thread::JoinHandle;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::{Semaphore, oneshot};

/// A script that runs for longer than this lets the next page start beside it. Each may hold much
/// memory, so only a few do so at once.
const SLOW: Duration = Duration::from_millis(100);
const MAX_SLOW: usize = 3;

/// The engine cannot be interrupted inside one built-in call, such as a search of a huge string.
/// After this long the page fails, and the thread is left to end when it can.
const PATIENCE: Duration = Duration::from_secs(30);
/// A script that has left this many threads behind gets no other until one of them ends.
const MAX_STUCK: usize = 4;

/// A script's own limit, and room for the Rust that it calls from there.
const STACK_BYTES: usize = 4 * honeybee_extract::limits::MAX_SCRIPT_STACK;

pub struct ScriptThreads {
    /// The permits of all that reads pages, one for each processor.
    processors: Arc<Semaphore>,
    slow: Semaphore,
    patience: Duration,
    idle: Mutex<Vec<Thread>>,
    stuck: Mutex<Vec<(Arc<str>, JoinHandle<()>)>>,
}

/// It ends once this is dropped and its work is done.
struct Thread {
    work: mpsc::Sender<Box<dyn FnOnce() + Send>>,
    handle: JoinHandle<()>,
}

#[derive(Debug, thiserror::Error)]
pub enum Unfinished {
    #[error("it was still inside a built-in function after {0:?}")]
    Stuck(Duration),
    #[error("it was not run, since it is still stuck on {MAX_STUCK} other pages")]
    StuckElsewhere,
    #[error("it was not run, since no thread could be started: {0}")]
    NoThread(#[from] io::Error),
}

impl ScriptThreads {
    pub fn new(processors: Arc<Semaphore>) -> Self {
        let (idle, stuck) = Default::default();
        Self { processors, slow: Semaphore::new(MAX_SLOW), patience: PATIENCE, idle, stuck }
    }

    /// Does `work`, which runs `script`.
    pub async fn run<T: Send + 'static>(
        &self,
        script: &Arc<str>,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> Result<T, Unfinished> {
        let processor = self.processors.acquire().await;
        let thread = self.thread_for(script)?;
        let (reply, replied) = oneshot::channel();
        let work = move || drop(reply.send(catch_unwind(AssertUnwindSafe(work))));
        thread.work.send(Box::new(work)).expect("a thread lives as long as its sender");

        let mut replied = pin!(tokio::time::timeout(self.patience, replied));
        let room_for_slow = async {
            tokio::time::sleep(SLOW).await;
            self.slow.acquire().await
        };
        let replied = tokio::select! {
            biased;
            replied = &mut replied => replied,
            _slow = room_for_slow => {
                drop(processor);
                replied.await
            }
        };
        let Ok(Ok(outcome)) = replied else {
            self.stuck.lock().push((script.clone(), thread.handle));
            return Err(Unfinished::Stuck(self.patience));
        };
        let done = outcome.unwrap_or_else(|panic| resume_unwind(panic));
        self.idle.lock().push(thread);
        Ok(done)
    }

    fn thread_for(&self, script: &Arc<str>) -> Result<Thread, Unfinished> {
        let mut stuck = self.stuck.lock();
        stuck.retain(|(_, handle)| !handle.is_finished());
        if stuck.iter().filter(|(own, _)| own == script).count() >= MAX_STUCK {
            return Err(Unfinished::StuckElsewhere);
        }
        if let Some(thread) = self.idle.lock().pop() {
            return Ok(thread);
        }
        let (work, queue) = mpsc::channel::<Box<dyn FnOnce() + Send>>();
        let builder = std::thread::Builder::new().name("script".into()).stack_size(STACK_BYTES);
        Ok(Thread { work, handle: builder.spawn(|| queue.into_iter().for_each(|work| work()))? })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn one_processor() -> ScriptThreads {
        ScriptThreads::new(Arc::new(Semaphore::new(1)))
    }

    #[tokio::test]
    async fn a_slow_script_lets_the_next_page_pass() {
        let (threads, script) = (one_processor(), Arc::from("a"));
        let (release, released) = mpsc::channel();
        let (slow, next) = tokio::join!(
            threads.run(&script, move || released.recv()),
            threads.run(&script, move || release.send("passed")),
        );
        assert_eq!((slow.unwrap(), next.unwrap()), (Ok("passed"), Ok(())));
    }

    #[tokio::test]
    async fn a_script_that_cannot_be_stopped_takes_only_so_many_threads() {
        let mut threads = ScriptThreads { patience: Duration::from_millis(1), ..one_processor() };
        let (stuck, other, mut releases) = (Arc::from("a"), Arc::from("b"), Vec::new());
        for _ in 0..MAX_STUCK {
            let (release, released) = mpsc::channel::<()>();
            releases.push(release);
            let outcome = threads.run(&stuck, move || released.recv()).await;
            assert!(matches!(outcome, Err(Unfinished::Stuck(_))));
        }
        threads.patience = PATIENCE;
        assert!(matches!(threads.run(&stuck, || 1).await, Err(Unfinished::StuckElsewhere)));
        assert_eq!(threads.run(&other, || 1).await.unwrap(), 1);

        releases.clear();
        while threads.run(&stuck, || 1).await.is_err() {
            tokio::task::yield_now().await;
        }
    }
}
