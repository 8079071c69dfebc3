//! Portable Bees: the real protocol at both ends, with no socket between them.

use std::io;
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use futures::StreamExt;
use honeybee_core::bees::Access;
use honeybee_net::portable::wire::{Greeting, Order};
use honeybee_net::portable::{Dial, Link, Reply, frames};
use honeybee_register::service;
use http::Method;
use tokio_util::io::StreamReader;
use url::Url;

use crate::process::Process;
use crate::web::SimulatedWeb;
use crate::world::World;

pub async fn enrol(world: &World) {
    for number in 0..world.scenario.bee_outages.len() {
        let url = format!("http://bees.test:{}/", number + 1).parse().unwrap();
        let access = Access { token: "token".to_owned(), authorities: None };
        service::bees::add(&world.hive(), &url, &access, false).await.unwrap();
    }
}

pub fn dial(process: Arc<Process>) -> Dial {
    Arc::new(move |url: &Url, _: &Access| {
        let number = usize::from(url.port().unwrap()) - 1;
        let outage = process.world.scenario.bee_outages[number].clone();
        Ok(Arc::new(SimulatedBee { process: process.clone(), number, outage }))
    })
}

#[derive(Clone)]
struct SimulatedBee {
    process: Arc<Process>,
    number: usize,
    outage: Range<Duration>,
}

impl SimulatedBee {
    fn unless_down<T>(&self, value: T) -> io::Result<T> {
        let world = &self.process.world;
        if !self.outage.contains(&world.clock.elapsed()) {
            return Ok(value);
        }
        world.history().processes[self.process.id.0].lost_its_bee = true;
        Err(io::ErrorKind::ConnectionReset.into())
    }
}

#[async_trait]
impl Link for SimulatedBee {
    async fn call(&self, method: Method, body: Vec<u8>) -> io::Result<Reply> {
        self.unless_down(())?;
        if method == Method::GET {
            let greeting = serde_json::to_vec(&Greeting::new(false))?;
            return Ok(Box::new(io::Cursor::new(greeting)));
        }
        let request = serde_json::from_slice::<Order>(&body)?.into_request(true).unwrap();
        let web = Arc::new(SimulatedWeb { process: self.process.clone(), bee: Some(self.number) });
        let bee = self.clone();
        let frames = frames(web, request, ()).map(move |frame| bee.unless_down(frame));
        Ok(Box::new(StreamReader::new(frames.boxed())))
    }
}
