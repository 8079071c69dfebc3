//! A model of a very large crawl: the real stages, with many lanes, on the virtual clock.
//!
//! What lanes do to each other follows their steps, not their pages. So a page here stands for a
//! thousand, and each step is made to last as long as a full one was measured to.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use async_trait::async_trait;
use futures::{StreamExt, stream};
use honeybee_bee::Bee;
use honeybee_core::failure::Failure;
use honeybee_core::lane::Lane;
use honeybee_core::message::Event;
use honeybee_core::ports::{Item, Key, Order, Table, Write, Written};
use honeybee_core::settings::Settings;
use honeybee_core::step::{self, Commit, Invocation, Stage, Step};
use honeybee_core::{Entropy, Hive, Result};
use honeybee_net::{Request, Response, Transport};
use honeybee_post_process::PostProcess;
use honeybee_register::Register;
use honeybee_register::service::{Attachments, submit};
use http::header::CONTENT_TYPE;
use http::{HeaderMap, StatusCode};
use tokio::time::{Instant, sleep};
use tokio_util::sync::CancellationToken;

use crate::clock::VirtualClock;
use crate::dice::Dice;
use crate::memory::{MemoryQueue, MemoryStore, MemoryTable};

const PAGES_PER_PAGE: usize = 1000;
/// Enough for each step to have links for all its lane's neighbours.
const LINKS_PER_PAGE: usize = 4;
const HOSTS_PER_LANE: u64 = 100;
/// For a batch of 20,000 pages, with a whole processor; see `docs/performance.md`.
const BEE_STEP: Duration = Duration::from_secs(20);
const POST_PROCESS_STEP: Duration = Duration::from_secs(3);
const TABLE_CALL: Duration = Duration::from_millis(10);

/// What happened between the end of the lanes' first round of batches and that of their third.
#[derive(Default)]
struct Tally {
    batches: usize,
    posts: usize,
    writes: usize,
    conflicts: usize,
    /// Tries included, since DynamoDB bills and throttles those too.
    write_units: BTreeMap<Key, usize>,
    time: Duration,
}

struct Model {
    hive: Hive,
    queue: Arc<MemoryQueue>,
    lanes: usize,
    /// The batches that have been fetched, and when the first round was.
    progress: Mutex<(usize, Instant)>,
    tally: Mutex<Tally>,
    done: CancellationToken,
}

fn run(lanes: u16, bees: usize) -> Tally {
    let mut builder = tokio::runtime::Builder::new_current_thread();
    builder.enable_time().start_paused(true).build().unwrap().block_on(async {
        let (model, dice) = (Arc::new(Model::new(lanes)), Arc::new(Dice::new(1)));
        let web = Arc::new(EndlessWeb { dice, hosts: HOSTS_PER_LANE * u64::from(lanes) });
        let urls: Vec<_> = (0..40 * model.lanes).map(|_| web.any_url()).collect();
        let request = serde_json::json!({
            "kind": "crawl", "urls": urls, "scope": "any", "lanes": lanes, "robots": "ignore",
            "max_pages": 1u64 << 40, "max_cost": 1e6,
        });
        let request = serde_json::from_value(request).unwrap();
        submit(&model.hive, request, Attachments::default()).await.unwrap();

        tokio::spawn(model.clone().work(Event::PrepareCrawl, Register, Duration::ZERO));
        for _ in 0..bees {
            let bee = Bee::with_transport(&model.hive.settings, web.clone());
            tokio::spawn(model.clone().work(Event::Crawl, bee, BEE_STEP));
        }
        for _ in 0..bees.div_ceil(2) {
            tokio::spawn(model.clone().work(Event::PostProcess, PostProcess, POST_PROCESS_STEP));
        }
        tokio::time::timeout(Duration::from_hours(24), model.done.cancelled()).await.unwrap();
        std::mem::take(&mut *model.tally.lock().unwrap())
    })
}

impl Model {
    fn new(lanes: u16) -> Self {
        let settings = Settings::stack();
        let settings = Settings { batch_urls: settings.batch_urls / PAGES_PER_PAGE, ..settings };
        let (queue, store) =
            (Arc::<MemoryQueue>::default(), Arc::new(MemoryStore::new("", 1 << 16)));
        let table = Arc::new(MemoryTable::default());
        let hive = Hive {
            clock: Arc::new(VirtualClock::start()),
            entropy: Arc::new(Dice::new(2)),
            ..Hive::new(table, queue.clone(), store.clone(), store, settings)
        };
        let (progress, tally) = (Mutex::new((0, Instant::now())), Mutex::default());
        Self { hive, queue, lanes: lanes.into(), progress, tally, done: CancellationToken::new() }
    }

    /// One of a function's concurrent executions.
    async fn work(self: Arc<Self>, event: Event, stage: impl Stage, full_step: Duration) {
        let stage = Lasting { stage, full_step };
        loop {
            let delivery = self.queue.next(&[event], self.hive.settings.lease).await;
            let own = Lane::key(&delivery.message.args.job, delivery.message.args.lane);
            let table = Arc::new(Watched { model: self.clone(), own });
            let hive = Hive { table, ..self.hive.clone() };
            let heartbeats = tokio::runtime::Handle::current();
            let invocation = Invocation { heartbeats, ..Invocation::default() };
            let handled = step::handle(&hive, &stage, &delivery, &invocation).await;
            if handled.unwrap().acknowledge {
                hive.queue.delete(&delivery).await.unwrap();
                if event == Event::Crawl {
                    self.count_batch();
                }
            }
        }
    }

    fn count_batch(&self) {
        let (batches, since) = &mut *self.progress.lock().unwrap();
        let tally = &mut *self.tally.lock().unwrap();
        *batches += 1;
        tally.batches += 1;
        tally.time = since.elapsed();
        if *batches == self.lanes {
            (*tally, *since) = (Tally::default(), Instant::now());
        } else if *batches == 3 * self.lanes {
            self.done.cancel();
        }
    }
}

/// A stage whose steps take about `full_step`, so that lanes do not move in lockstep.
struct Lasting<S> {
    stage: S,
    full_step: Duration,
}

#[async_trait]
impl<S: Stage> Stage for Lasting<S> {
    async fn work(&self, step: &Step) -> Result<Commit> {
        sleep(self.full_step * (75 + step.hive.entropy.next() % 51) as u32 / 100).await;
        self.stage.work(step).await
    }
}

/// The table as the worker of one lane uses it.
struct Watched {
    model: Arc<Model>,
    own: Key,
}

#[async_trait]
impl Table for Watched {
    async fn get(&self, key: &Key) -> Result<Option<Item>> {
        let item = self.model.hive.table.get(key).await;
        sleep(TABLE_CALL / 2).await;
        item
    }

    async fn list(
        &self,
        of: &str,
        order: Order,
        after: Option<&str>,
        n: usize,
    ) -> Result<Vec<Item>> {
        self.model.hive.table.list(of, order, after, n).await
    }

    async fn write(&self, writes: Vec<Write>) -> Result<Written> {
        sleep(TABLE_CALL * writes.len().min(2) as u32).await;
        let written = self.model.hive.table.write(writes.clone()).await?;
        let tally = &mut *self.model.tally.lock().unwrap();
        tally.writes += 1;
        tally.conflicts += usize::from(written == Written::Conflict);
        for write in &writes {
            let Write::Put { item: Item { key, body, .. }, .. } = write else { continue };
            let is_post = key.partition == self.own.partition && *key != self.own;
            tally.posts += usize::from(is_post && written == Written::Applied);
            let units = body.len().div_ceil(1024) * writes.len().min(2);
            *tally.write_units.entry(key.clone()).or_default() += units;
        }
        Ok(written)
    }
}

/// Every page links to new ones, on any host.
struct EndlessWeb {
    dice: Arc<Dice>,
    hosts: u64,
}

impl EndlessWeb {
    fn any_url(&self) -> String {
        format!("http://h{}.test/{:x}", self.dice.next() % self.hosts, self.dice.next())
    }
}

#[async_trait]
impl Transport for EndlessWeb {
    async fn send(&self, _: Request) -> Result<Response, Failure> {
        let link = |_| format!("<a href={}>.</a>", self.any_url());
        let page: String = (0..LINKS_PER_PAGE).map(link).collect();
        Ok(Response {
            rendered: None,
            status: StatusCode::OK,
            headers: HeaderMap::from_iter([(CONTENT_TYPE, "text/html".parse().unwrap())]),
            private: false,
            body: stream::iter([Ok(page.into())]).boxed(),
        })
    }
}

#[test]
fn a_lane_posts_to_its_neighbours_and_not_to_every_lane() {
    let Tally { posts, batches, .. } = run(40, 8);
    assert!((10..=17).contains(&(posts / batches)), "{posts} posts for {batches} batches");
}

#[test]
#[ignore = "a model that takes minutes; `bench/run scale` prints it"]
fn a_billion_pages() {
    println!(
        "\n| lanes | Bees | pages a day | posts a batch | write units a batch | busiest item, units/s \
         | busiest partition, units/s | writes that conflict |\n{}|",
        "|---".repeat(8)
    );
    for (lanes, bees) in [(16, 16), (64, 16), (256, 16), (1024, 16), (1024, 256)] {
        let Tally { batches, posts, writes, conflicts, write_units, time } = run(lanes, bees);
        let mut partitions: BTreeMap<&str, usize> = BTreeMap::new();
        for (key, units) in &write_units {
            *partitions.entry(&key.partition).or_default() += units;
        }
        let rate = |count: usize| count as f64 / time.as_secs_f64();
        let (item, item_units) = write_units.iter().max_by_key(|(_, units)| **units).unwrap();
        let (partition, units) = partitions.iter().max_by_key(|(_, units)| **units).unwrap();
        let kind = |partition: &str| partition.split('/').next().unwrap_or_default().to_owned();
        println!(
            "| {lanes} | {bees} | {:.1} billion | {} | {} | {:.0} ({}) | {:.0} ({}) | {:.1}% |",
            rate(batches * Settings::stack().batch_urls) * 86_400.0 / 1e9,
            posts / batches,
            partitions.values().sum::<usize>() / batches,
            rate(*item_units),
            kind(&item.partition),
            rate(*units),
            kind(partition),
            100.0 * conflicts as f64 / writes as f64,
        );
    }
}
