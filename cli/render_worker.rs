//! Renders a stack's pages, which its functions cannot.
//!
//! The functions get most of a stack's messages first. One that gets a batch to render puts its
//! lane in the roster's line, and this takes the step from there, with no message in hand.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use honeybee_core::message::{Event, Message};
use honeybee_core::ports::{Delivery, Queue};
use honeybee_core::{Hive, Result, Task};
use honeybee_register::service::bees;

/// Tells the stack that there is a browser, and returns the steps that wait for one.
pub async fn waiting_steps(hive: &Hive) -> Result<Vec<Delivery>> {
    let (roster, mut steps) = (bees::announce_browser(hive).await?, Vec::new());
    for waiter in
        roster.line.iter().filter(|waiter| roster.bees.is_empty() && waiter.until > hive.now())
    {
        let lane = hive.lane(&waiter.job, waiter.lane).await?;
        // The message that has been sent is what brings the step back if this worker dies.
        if matches!(lane.task, Task::Crawl { .. })
            && lane.step_state.sent
            && lane.step_state.lease.is_none()
        {
            let message = lane.message(&waiter.job, waiter.lane);
            steps.extend(message.map(|message| Delivery { message, receipt: String::new() }));
        }
    }
    Ok(steps)
}

/// The hive on which to handle those steps, which have no receipt to hide or delete.
pub fn without_receipts(hive: &Hive) -> Hive {
    Hive { queue: Arc::new(SendOnly(hive.queue.clone())), ..hive.clone() }
}

struct SendOnly(Arc<dyn Queue>);

#[async_trait]
impl Queue for SendOnly {
    async fn send(&self, message: &Message, delay: Duration) -> Result<()> {
        self.0.send(message, delay).await
    }

    async fn receive(&self, _: Event, _: Duration) -> Result<Option<Delivery>> {
        Ok(None)
    }

    async fn hide(&self, _: &Delivery, _: Duration) -> Result<()> {
        Ok(())
    }

    async fn delete(&self, _: &Delivery) -> Result<()> {
        Ok(())
    }
}
