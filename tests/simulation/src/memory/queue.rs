//! The queue, in memory.

use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use async_trait::async_trait;
use honeybee_core::Result;
use honeybee_core::ids::JobId;
use honeybee_core::message::{Event, Message};
use honeybee_core::ports::{Delivery, MAX_DELAY, Queue};
use tokio::sync::Notify;
use tokio::time::Instant;

#[derive(Default)]
pub struct MemoryQueue {
    /// Each message, and when it is next visible.
    messages: Mutex<Vec<(Delivery, Instant)>>,
    receipts: AtomicU64,
    changed: Notify,
}

impl MemoryQueue {
    pub fn is_empty(&self) -> bool {
        self.messages.lock().unwrap().is_empty()
    }

    pub fn purge(&self, job: &JobId) {
        self.messages.lock().unwrap().retain(|(delivery, _)| delivery.message.args.job != *job);
        self.changed.notify_waiters();
    }

    /// Waits for a message for any of `events`, and hides it for `hide`.
    pub async fn next(&self, events: &[Event], hide: Duration) -> Delivery {
        loop {
            let changed = self.changed.notified();
            let soonest = {
                let mut messages = self.messages.lock().unwrap();
                let wanted = messages.iter_mut().filter(|(d, _)| events.contains(&d.message.event));
                match wanted.min_by_key(|(_, visible)| *visible) {
                    Some((delivery, visible)) if *visible <= Instant::now() => {
                        *visible = Instant::now() + hide;
                        return delivery.clone();
                    }
                    soonest => soonest.map(|(_, visible)| *visible),
                }
            };
            match soonest {
                Some(visible) => _ = tokio::time::timeout_at(visible, changed).await,
                None => changed.await,
            }
        }
    }
}

#[async_trait]
impl Queue for MemoryQueue {
    async fn send(&self, message: &Message, delay: Duration) -> Result<()> {
        let receipt = self.receipts.fetch_add(1, Ordering::Relaxed).to_string();
        let delivery = Delivery { message: message.clone(), receipt };
        self.messages.lock().unwrap().push((delivery, Instant::now() + delay.min(MAX_DELAY)));
        self.changed.notify_waiters();
        Ok(())
    }

    async fn receive(&self, event: Event, hide: Duration) -> Result<Option<Delivery>> {
        Ok(tokio::time::timeout(Duration::from_secs(1), self.next(&[event], hide)).await.ok())
    }

    async fn hide(&self, delivery: &Delivery, hide: Duration) -> Result<()> {
        let mut messages = self.messages.lock().unwrap();
        if let Some((_, visible)) = messages.iter_mut().find(|(d, _)| d.receipt == delivery.receipt)
        {
            *visible = Instant::now() + hide;
        }
        self.changed.notify_waiters();
        Ok(())
    }

    async fn delete(&self, delivery: &Delivery) -> Result<()> {
        self.messages.lock().unwrap().retain(|(queued, _)| queued.receipt != delivery.receipt);
        Ok(())
    }
}
