//! The queue, on SQS: one standard queue for each function.

use std::time::Duration;

use async_trait::async_trait;
use aws_config::SdkConfig;
use aws_sdk_sqs::Client;
use honeybee_core::Result;
use honeybee_core::message::{BeeKind, Event, Message};
use honeybee_core::ports::{Delivery, MAX_DELAY, Queue};

use crate::fault::Fault;

/// A long poll, so that every SQS server is asked, yet well inside one try's timeout.
const POLL_SECONDS: i32 = 2;
/// SQS hides a message for at most twelve hours from its receipt.
const MAX_HIDE: Duration = Duration::from_secs(11 * 3600);

#[derive(Debug)]
pub struct QueueUrls {
    pub register: String,
    pub bee: String,
    pub post_process: String,
    /// A stack need not have the other Bees.
    pub small_bee: Option<String>,
    pub render_bee: Option<String>,
    /// The Bee whose messages this process receives.
    pub own_bee: BeeKind,
}

pub struct SqsQueue {
    client: Client,
    urls: QueueUrls,
}

impl SqsQueue {
    pub fn new(config: &SdkConfig, urls: QueueUrls) -> Self {
        Self { client: Client::new(config), urls }
    }

    /// The queue that this process receives from.
    fn url(&self, event: Event) -> &str {
        self.url_for(event, self.urls.own_bee)
    }

    fn url_for(&self, event: Event, bee: BeeKind) -> &str {
        let other = match bee {
            BeeKind::Standard => None,
            BeeKind::Small => self.urls.small_bee.as_ref(),
            BeeKind::Render => self.urls.render_bee.as_ref(),
        };
        match event {
            Event::PrepareCrawl => &self.urls.register,
            Event::Crawl => other.unwrap_or(&self.urls.bee),
            Event::PostProcess => &self.urls.post_process,
        }
    }
}

#[async_trait]
impl Queue for SqsQueue {
    async fn send(&self, message: &Message, delay: Duration) -> Result<()> {
        let url = self.url_for(message.event, message.bee);
        let request = (self.client.send_message().queue_url(url))
            .message_body(message.encode())
            .delay_seconds(seconds(delay.min(MAX_DELAY)));
        request.send().await.map_err(|e| Fault::from(e).during(format!("send to {url}")))?;
        Ok(())
    }

    async fn receive(&self, event: Event, hide: Duration) -> Result<Option<Delivery>> {
        let url = self.url(event);
        let request = (self.client.receive_message().queue_url(url))
            .max_number_of_messages(1)
            .visibility_timeout(seconds(hide.min(MAX_HIDE)))
            .wait_time_seconds(POLL_SECONDS);
        let received = request.send().await;
        let received =
            received.map_err(|e| Fault::from(e).during(format!("receive from {url}")))?;
        let first = received.messages.and_then(|mut messages| messages.pop());
        first.map(|message| delivery(message.body, message.receipt_handle)).transpose()
    }

    async fn hide(&self, delivery: &Delivery, hide: Duration) -> Result<()> {
        let url = self.url(delivery.message.event);
        let request = (self.client.change_message_visibility().queue_url(url))
            .receipt_handle(&delivery.receipt)
            .visibility_timeout(seconds(hide.min(MAX_HIDE)));
        match request.send().await.map_err(Fault::from) {
            Err(fault) if !is_gone(&fault) => Err(fault.during(format!("hide a message of {url}"))),
            _ => Ok(()),
        }
    }

    async fn delete(&self, delivery: &Delivery) -> Result<()> {
        let url = self.url(delivery.message.event);
        let request = self.client.delete_message().queue_url(url).receipt_handle(&delivery.receipt);
        match request.send().await.map_err(Fault::from) {
            Err(fault) if !is_gone(&fault) => Err(fault.during(format!("delete from {url}"))),
            _ => Ok(()),
        }
    }
}

/// The SDK and Lambda's events each have a type for a message, with every field optional.
pub fn delivery(body: Option<String>, receipt: Option<String>) -> Result<Delivery> {
    let message = Message::decode(&body.unwrap_or_default())?;
    Ok(Delivery { message, receipt: receipt.unwrap_or_default() })
}

/// Rounded up: a message that came early would find nothing to do, and use up a receive.
fn seconds(duration: Duration) -> i32 {
    duration.as_secs_f64().ceil() as i32
}

/// SQS has several ways to say that a receipt no longer names a hidden message. The last is its
/// answer to an expired receipt; our other parameters are always in range.
fn is_gone(fault: &Fault) -> bool {
    [
        "ReceiptHandleIsInvalid",
        "MessageNotInflight",
        "AWS.SimpleQueueService.MessageNotInflight",
        "InvalidParameterValue",
    ]
    .iter()
    .any(|code| fault.is(code))
}
