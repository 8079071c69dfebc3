//! Workers that race for one step, through the engine's own claim and commit.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use async_trait::async_trait;
use honeybee_core::ids::{JobId, LaneId, Token};
use honeybee_core::items::Versioned;
use honeybee_core::job::{Job, Phase};
use honeybee_core::lane::{Lane, Lease, Task};
use honeybee_core::message::{Event, Message};
use honeybee_core::ports::{Delivery, Queue, Written};
use honeybee_core::section::{Section, Segment};
use honeybee_core::settings::Settings;
use honeybee_core::step::{self, Commit, Handled, Invocation, Stage, Step};
use honeybee_core::time::Timestamp;
use honeybee_core::{Hive, Result, keys};
use tokio::sync::Notify;

use crate::{race, unique_id};

/// Uses the hive's table and store, and leaves no job in them. Messages stay in memory, so that
/// they can be counted and no deployed function gets them.
pub async fn claims(hive: Hive) {
    one_of_many_workers_does_the_step(Contest::new(&hive).await).await;
    one_of_many_workers_succeeds_a_dead_one(Contest::new(&hive).await).await;
    a_worker_that_was_taken_over_commits_nothing(Contest::new(&hive).await).await;
}

/// For ports that need no task on the caller's runtime, which this stops for a third of a lease.
pub async fn a_step_that_never_yields_keeps_its_lease(hive: Hive) {
    struct Computing;

    #[async_trait]
    impl Stage for Computing {
        async fn work(&self, step: &Step) -> Result<Commit> {
            let first_end = step.lease_until();
            while step.lease_until() == first_end {
                assert!(step.hive.now() < first_end, "the lease ran out");
                std::thread::sleep(Duration::from_millis(10));
            }
            Ok(Commit::Checkpoint { checkpoint: step.job.spec.clone(), rows: 1 })
        }
    }

    let mut contest = Contest::new(&hive).await;
    contest.hive.settings = hive.settings;
    assert!(contest.handle(Arc::new(Computing)).await.acknowledge);
}

async fn one_of_many_workers_does_the_step(contest: Contest) {
    let tokens = contest.race().await;
    assert_eq!(tokens.len(), 1, "the step was worked on by {tokens:?}");
    contest.assert_committed_by(tokens[0]).await;
}

async fn one_of_many_workers_succeeds_a_dead_one(contest: Contest) {
    contest.expire_lease(Token(0)).await;
    one_of_many_workers_does_the_step(contest).await;
}

async fn a_worker_that_was_taken_over_commits_nothing(contest: Contest) {
    let (zombie, successor) = (Worker::held(), Worker::held());
    let late = tokio::spawn(contest.clone().handle(zombie.clone()));
    contest.expire_lease(zombie.token().await).await;
    let current = tokio::spawn(contest.clone().handle(successor.clone()));
    let token = successor.token().await;

    zombie.release.notify_one();
    assert!(!late.await.unwrap().acknowledge, "a fenced worker deleted its successor's message");
    successor.release.notify_one();
    assert!(current.await.unwrap().acknowledge);
    contest.assert_committed_by(token).await;
}

/// A job whose first step is ready to be claimed.
#[derive(Clone)]
struct Contest {
    hive: Hive,
    job: JobId,
    section: Section,
    outbox: Arc<Outbox>,
}

impl Contest {
    async fn new(hive: &Hive) -> Self {
        let outbox = Arc::new(Outbox::default());
        // However slow the machine, no lease ends unless a check ends it.
        let settings = Settings { lease: Duration::from_secs(3600), ..(*hive.settings).clone() };
        let hive = Hive { queue: outbox.clone(), settings: settings.into(), ..hive.clone() };
        let id = unique_id();
        let section = Segment::single(&hive, &id, keys::work(&id) + "spec", &()).await.unwrap();
        let job = Versioned::new(
            Job::key(&id),
            Job::new(id.clone(), Default::default(), section.clone(), hive.now()),
        );
        let lane = Versioned::new(Lane::key(&id, LaneId::CONTROL), first_step());
        let written = hive.table.write(vec![job.put(&hive), lane.put(&hive)]).await.unwrap();
        assert_eq!(written, Written::Applied);
        Self { hive, job: id, section, outbox }
    }

    async fn handle(self, worker: Arc<dyn Stage>) -> Handled {
        let message = first_step().message(&self.job, LaneId::CONTROL).unwrap();
        let delivery = Delivery { message, receipt: String::new() };
        step::handle(&self.hive, &*worker, &delivery, &Invocation::default()).await.unwrap()
    }

    /// Gives the step's message to many workers at once. Returns the tokens of those that worked.
    async fn race(&self) -> Vec<Token> {
        let workers = race(|_| {
            let (contest, worker) = (self.clone(), Arc::new(Worker::default()));
            worker.release.notify_one();
            async move {
                contest.handle(worker.clone()).await;
                *worker.token.lock().unwrap()
            }
        });
        workers.await.into_iter().flatten().collect()
    }

    async fn expire_lease(&self, token: Token) {
        let mut lane = self.hive.lane(&self.job, LaneId::CONTROL).await.unwrap();
        lane.step_state.lease = Some(Lease { token, until: Timestamp::EPOCH });
        let written = self.hive.table.write(vec![lane.put(&self.hive)]).await.unwrap();
        assert_eq!(written, Written::Applied);
    }

    async fn assert_committed_by(self, token: Token) {
        let job = self.hive.job(&self.job).await.unwrap().unwrap();
        let lane = self.hive.lane(&self.job, LaneId::CONTROL).await.unwrap();
        assert_eq!(job.phase, Phase::Registering { rows: token.0 });
        assert_eq!(lane.step, first_step().step + 1);
        assert_eq!(lane.task, Task::Prepare { checkpoint: Some(self.section) });
        let next = lane.message(&self.job, LaneId::CONTROL).unwrap();
        assert!(lane.step_state.sent && self.outbox.0.lock().unwrap().contains(&next));

        let written = self.hive.table.write(vec![job.delete(), lane.delete()]).await.unwrap();
        assert_eq!(written, Written::Applied);
    }
}

fn first_step() -> Lane {
    let mut lane = Lane::default();
    lane.advance(Task::Prepare { checkpoint: None });
    lane
}

/// A stage that waits to be released, and then commits its token as the count of rows.
#[derive(Default)]
struct Worker {
    token: Mutex<Option<Token>>,
    started: Notify,
    release: Notify,
}

impl Worker {
    fn held() -> Arc<Self> {
        Arc::default()
    }

    /// Waits until it has claimed the step.
    async fn token(&self) -> Token {
        self.started.notified().await;
        self.token.lock().unwrap().unwrap()
    }
}

#[async_trait]
impl Stage for Worker {
    async fn work(&self, step: &Step) -> Result<Commit> {
        *self.token.lock().unwrap() = Some(step.token);
        self.started.notify_one();
        self.release.notified().await;
        Ok(Commit::Checkpoint { checkpoint: step.job.spec.clone(), rows: step.token.0 })
    }
}

/// A queue that only notes what is sent.
#[derive(Default)]
struct Outbox(Mutex<Vec<Message>>);

#[async_trait]
impl Queue for Outbox {
    async fn send(&self, message: &Message, _delay: Duration) -> Result<()> {
        self.0.lock().unwrap().push(message.clone());
        Ok(())
    }

    async fn receive(&self, _event: Event, _hide: Duration) -> Result<Option<Delivery>> {
        Ok(None)
    }

    async fn hide(&self, _delivery: &Delivery, _hide: Duration) -> Result<()> {
        Ok(())
    }

    async fn delete(&self, _delivery: &Delivery) -> Result<()> {
        Ok(())
    }
}
