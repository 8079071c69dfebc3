//! Holds the requests of all tabs together to each host's limits.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use honeybee_core::{Host, HostLimits};
use parking_lot::Mutex;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::{Instant, sleep_until};
use url::Url;

#[derive(Default)]
pub(super) struct Gates(Mutex<HashMap<(Host, u32, Duration), Arc<Gate>>>);

struct Gate {
    connections: Arc<Semaphore>,
    next_start: tokio::sync::Mutex<Instant>,
}

/// One of a host's connections, until it is dropped.
pub(super) struct Permit {
    _connection: OwnedSemaphorePermit,
    _gate: Arc<Gate>,
}

impl Gates {
    /// Waits until a request for `url` may start. Those who came first go first.
    pub async fn enter(&self, url: &Url, limits: HostLimits) -> Permit {
        let gate = self.gate(Host::of(url), limits);
        let connection = gate.connections.clone().acquire_owned().await;
        let mut next_start = gate.next_start.lock().await;
        sleep_until(*next_start).await;
        *next_start = Instant::now() + limits.interval;
        drop(next_start);
        Permit { _connection: connection.expect("a gate is never closed"), _gate: gate }
    }

    fn gate(&self, host: Host, HostLimits { connections, interval }: HostLimits) -> Arc<Gate> {
        let now = Instant::now();
        let mut gates = self.0.lock();
        // A gate that is unused and open is the same as a new one.
        gates.retain(|_, gate| {
            Arc::strong_count(gate) > 1 || gate.next_start.try_lock().is_ok_and(|next| *next > now)
        });
        let new = || {
            let connections = Arc::new(Semaphore::new(connections as usize));
            Arc::new(Gate { connections, next_start: now.into() })
        };
        gates.entry((host, connections, interval)).or_insert_with(new).clone()
    }
}
