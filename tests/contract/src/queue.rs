//! What a [`Queue`] must do.
//!
//! Nothing here has to happen soon. That a message is hidden or gone is shown by a later one that
//! arrives without it, and that it waited, by a least time.

use std::sync::Arc;
use std::time::Duration;

use honeybee_core::ids::{JobId, LaneId};
use honeybee_core::message::{Args, Event, Message};
use honeybee_core::ports::{Delivery, MAX_DELAY, Queue};
use tokio::time::Instant;

use crate::{RIVALS, race, unique_id};

const SECOND: Duration = Duration::from_secs(1);
/// Longer than any run of these checks.
const LONG: Duration = Duration::from_secs(600);
/// A service's clock need not tick with ours.
const SLACK: Duration = Duration::from_millis(100);

/// Nothing else may receive from the queue meanwhile. Messages that are in it already are hidden.
pub async fn queue(queue: Arc<dyn Queue>) {
    let fresh = || Mail { queue: queue.clone(), job: unique_id() };
    a_message_reaches_its_own_stage(fresh()).await;
    a_delayed_message_waits(fresh()).await;
    a_received_message_comes_back_when_its_time_is_up(fresh()).await;
    hiding_counts_from_now(fresh()).await;
    a_stale_receipt_is_no_error_and_the_newest_deletes(fresh()).await;
    a_message_that_is_gone_is_no_error_and_hits_no_other(fresh()).await;
    racing_receivers_get_a_message_each(fresh()).await;
}

/// The messages of one job.
#[derive(Clone)]
struct Mail {
    queue: Arc<dyn Queue>,
    job: JobId,
}

impl Mail {
    fn message(&self, event: Event, step: u64) -> Message {
        Message {
            event,
            args: Args { job: self.job.clone(), lane: LaneId(7), step },
            bee: Default::default(),
        }
    }

    async fn send(&self, step: u64, delay: Duration) {
        self.queue.send(&self.message(Event::Crawl, step), delay).await.unwrap();
    }

    async fn receive_for(&self, event: Event, hide: Duration) -> Delivery {
        let started = Instant::now();
        loop {
            match self.queue.receive(event, hide).await.unwrap() {
                Some(delivery) if delivery.message.args.job == self.job => return delivery,
                Some(stranger) => self.queue.hide(&stranger, LONG).await.unwrap(),
                None => assert!(started.elapsed() < LONG / 5, "a message never came"),
            }
        }
    }

    async fn receive(&self, step: u64, hide: Duration) -> Delivery {
        let delivery = self.receive_for(Event::Crawl, hide).await;
        assert_eq!(delivery.message, self.message(Event::Crawl, step));
        delivery
    }

    async fn take(&self, step: u64) {
        self.queue.delete(&self.receive(step, LONG).await).await.unwrap();
    }

    /// No message shows within a second.
    async fn assert_quiet(&self) {
        self.send(u64::MAX, 2 * SECOND).await;
        self.take(u64::MAX).await;
    }
}

async fn a_message_reaches_its_own_stage(mail: Mail) {
    for event in Event::ALL {
        mail.queue.send(&mail.message(event, 1), Duration::ZERO).await.unwrap();
    }
    for event in Event::ALL.into_iter().rev() {
        let delivery = mail.receive_for(event, LONG).await;
        assert_eq!(delivery.message, mail.message(event, 1));
        mail.queue.delete(&delivery).await.unwrap();
    }
}

async fn a_delayed_message_waits(mail: Mail) {
    let sent = Instant::now();
    mail.send(1, 100 * MAX_DELAY).await;
    mail.send(2, SECOND).await;
    mail.take(2).await;
    assert!(sent.elapsed() + SLACK >= SECOND, "a delayed message came early");
}

async fn a_received_message_comes_back_when_its_time_is_up(mail: Mail) {
    mail.send(1, Duration::ZERO).await;
    let asked = Instant::now();
    mail.receive(1, SECOND).await;
    mail.take(1).await;
    assert!(asked.elapsed() + SLACK >= SECOND, "a received message came back early");
}

async fn hiding_counts_from_now(mail: Mail) {
    mail.send(1, Duration::ZERO).await;
    let delivery = mail.receive(1, LONG).await;
    mail.queue.hide(&delivery, Duration::ZERO).await.unwrap();

    let delivery = mail.receive(1, LONG).await;
    mail.queue.hide(&delivery, SECOND).await.unwrap();
    let delivery = mail.receive(1, 2 * SECOND).await;
    mail.queue.hide(&delivery, LONG).await.unwrap();
    mail.send(2, 3 * SECOND).await;
    mail.take(2).await;
    mail.queue.delete(&delivery).await.unwrap();
}

async fn a_stale_receipt_is_no_error_and_the_newest_deletes(mail: Mail) {
    mail.send(1, Duration::ZERO).await;
    let stale = mail.receive(1, SECOND).await;
    let current = mail.receive(1, LONG).await;
    mail.queue.delete(&stale).await.unwrap();
    mail.queue.delete(&current).await.unwrap();
    mail.queue.hide(&current, Duration::ZERO).await.unwrap();
    mail.assert_quiet().await;
}

async fn a_message_that_is_gone_is_no_error_and_hits_no_other(mail: Mail) {
    mail.send(1, Duration::ZERO).await;
    let gone = mail.receive(1, LONG).await;
    mail.queue.delete(&gone).await.unwrap();
    mail.send(2, Duration::ZERO).await;
    mail.queue.hide(&gone, LONG).await.unwrap();
    mail.queue.delete(&gone).await.unwrap();
    mail.take(2).await;
}

async fn racing_receivers_get_a_message_each(mail: Mail) {
    let sent: Vec<_> = (0..RIVALS as u64).collect();
    for &step in &sent {
        mail.send(step, Duration::ZERO).await;
    }
    let deliveries = race(|_| {
        let mail = mail.clone();
        async move { mail.receive_for(Event::Crawl, LONG).await }
    });
    let mut received = Vec::new();
    for delivery in deliveries.await {
        received.push(delivery.message.args.step);
        mail.queue.delete(&delivery).await.unwrap();
    }
    received.sort_unstable();
    assert_eq!(received, sent);
}
