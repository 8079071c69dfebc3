//! One run of a scenario: starts its users and workers, and checks the hive once it is at rest.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use futures::FutureExt;
use honeybee_core::message::Event;

use crate::breach::{Breach, Verdict};
use crate::history::History;
use crate::scenario::Scenario;
use crate::world::World;
use crate::{bees, check, user, worker};

/// Far more than any job here needs, whatever the weather.
const MAX_TIME: Duration = Duration::from_secs(3 * 3600);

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
        let verdict = AssertUnwindSafe(play(&world)).catch_unwind().await;
        let history = world.history().clone();
        Run {
            verdict: verdict.unwrap_or_else(|panic| Err(Breach::from_panic(&*panic))),
            calls: world.calls.load(Ordering::Relaxed),
            history,
            trace: world.trace.iter().flat_map(|trace| trace.lock().unwrap().clone()).collect(),
        }
    })
}

async fn play(world: &Arc<World>) -> Verdict {
    bees::enrol(world).await;
    for number in 0..world.scenario.plans.len() {
        world.spawn(user::follow_plan(world.clone(), number));
    }
    loop {
        let settled = tokio::time::timeout(MAX_TIME, deliver_until_still(world)).await;
        settled.unwrap_or_else(|_| Err(Breach::new("the hive never came to rest")))?;
        if !user::mend_faults(world)? {
            return check::at_rest(world).await;
        }
    }
}

/// Starts a worker for each message, as Lambda does, until nothing is queued or running.
async fn deliver_until_still(world: &Arc<World>) -> Verdict {
    // As on SQS, a message is hidden for longer than a lease until its worker says otherwise.
    let hide = 4 * world.scenario.settings.lease;
    loop {
        if let Some(breach) = world.breach.get() {
            return Err(breach.clone());
        }
        if world.tasks.load(Ordering::Relaxed) == 0 && world.queue.is_empty() {
            return Ok(());
        }
        tokio::select! {
            biased;
            () = world.changed.notified() => {}
            delivery = world.queue.next(&Event::ALL, hide) => worker::deliver(world, delivery),
        }
    }
}
