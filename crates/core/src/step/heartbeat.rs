//! Keeps a step's lease while the step works.

use std::sync::LazyLock;

use tokio::runtime::{Builder, Handle, Runtime};
use tokio::task::JoinSet;
use tracing::Instrument;

use super::{Commit, Stage, Step};
use crate::lane::Lease;
use crate::ports::Delivery;
use crate::{Error, Result};

/// A thread that does nothing else. A task beside the steps would not do: while one of them
/// computes, its runtime may fire no timer, and a step that outlasts its lease would never commit.
pub(super) fn own_thread() -> Handle {
    static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| {
        let mut builder = Builder::new_multi_thread();
        builder.worker_threads(1).thread_name("heartbeat").enable_all();
        builder.build().expect("a process can start a thread")
    });
    RUNTIME.handle().clone()
}

impl Step {
    /// Has the stage do its work, unless the lease is lost first.
    pub(super) async fn work_under_lease(
        &self,
        stage: &dyn Stage,
        delivery: &Delivery,
        heartbeats: &Handle,
    ) -> Result<Commit> {
        let (holder, delivery) = (self.clone(), delivery.clone());
        let mut heartbeat = JoinSet::new();
        let beating = async move { holder.keep_lease(&delivery).await };
        heartbeat.spawn_on(beating.in_current_span(), heartbeats);
        tokio::select! {
            biased;
            _ = heartbeat.join_next() => Err(Error::LeaseLost),
            worked = stage.work(self) => worked,
        }
    }

    /// Returns when the lease is lost, and at the latest when it runs out, since
    /// from then on another worker may have this one's turns at its hosts.
    async fn keep_lease(&self, delivery: &Delivery) {
        let beat = self.hive.settings.lease / 3;
        let left = || self.lease_until().since(self.hive.now());
        loop {
            let pause = left().saturating_sub(2 * beat).max(beat / 4);
            tokio::time::sleep(pause.min(left())).await;
            if left().is_zero() {
                return;
            }
            match tokio::time::timeout(beat.min(left()), self.renew(delivery)).await {
                Ok(Ok(())) => {}
                Ok(Err(Error::LeaseLost)) => return,
                Ok(Err(error)) => tracing::warn!(%error, "a heartbeat failed"),
                Err(_) => tracing::warn!("a heartbeat timed out"),
            }
        }
    }

    async fn renew(&self, delivery: &Delivery) -> Result<()> {
        let hive = &self.hive;
        let until = hive.now() + hive.settings.lease;
        hive.coordinate(|| async {
            let mut lane = self.held_lane().await?;
            lane.step_state.lease = Some(Lease { token: self.token, until });
            Ok((vec![lane.put(hive)], ()))
        })
        .await?;
        *self.tenure.lease_until.lock() = until;
        hive.queue.hide(delivery, hive.settings.lease).await?;

        let job = self.current_job().await?;
        // An ended job's limits are no reason to break off the call that tells of them.
        if job.pause.is_some() || (job.halt(hive.now()).is_some() && !job.has_ended()) {
            self.wind_down.cancel();
        }
        Ok(())
    }
}
