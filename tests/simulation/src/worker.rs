//! A worker: a process that is started for one message, and runs the real stage for it.

use std::sync::Arc;

use honeybee_bee::Bee;
use honeybee_core::message::Event;
use honeybee_core::ports::Delivery;
use honeybee_core::step::{self, Invocation, Stage};
use honeybee_post_process::PostProcess;
use honeybee_register::Register;
use tokio::time::sleep;

use crate::history::Actor;
use crate::process::Process;
use crate::web::SimulatedWeb;
use crate::world::World;
use crate::{bees, faulty, weather};

/// Starts a worker, and perhaps another with a copy of the message, at once or much later.
pub fn deliver(world: &Arc<World>, delivery: Delivery) {
    if world.upsets_message() {
        let delay = weather::spell(world.scenario.settings.lease, &world.dice);
        let copy = work(world.clone(), delivery.clone());
        world.spawn(async move {
            sleep(delay).await;
            copy.await;
        });
    }
    world.spawn(work(world.clone(), delivery));
}

async fn work(world: Arc<World>, delivery: Delivery) {
    let process = Process::start(&world, Actor::Worker);
    process.note(|| format!("receives {}", delivery.message.encode()));
    let hive = faulty::hive(&process);
    let stage: Box<dyn Stage> = match delivery.message.event {
        Event::PrepareCrawl => Box::new(Register),
        Event::Crawl => {
            let web = Arc::new(SimulatedWeb { process: process.clone(), bee: None });
            let bee =
                Bee::with_transport(&hive.settings, web).dialling(bees::dial(process.clone()));
            Box::new(bee.fetching_ahead(Arc::new(PostProcess)))
        }
        Event::PostProcess => Box::new(PostProcess),
    };
    let lifetime = world.scenario.invocation;
    let invocation = Invocation {
        deadline: lifetime.map(|lifetime| world.now() + lifetime),
        shutdown: process.shutdown.clone(),
        on_commit: None,
        heartbeats: tokio::runtime::Handle::current(),
    };
    let main = process.run(async {
        if step::handle(&hive, &*stage, &delivery, &invocation).await?.acknowledge {
            hive.queue.delete(&delivery).await?;
        }
        Ok::<_, honeybee_core::Error>(())
    });
    let outcome = match lifetime {
        Some(lifetime) => tokio::time::timeout(lifetime, main).await.ok().flatten(),
        None => main.await,
    };
    process.note(|| format!("ends with {outcome:?}"));
}
