//! Reads a response's body within the limits on its size and its time.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use futures::{StreamExt, TryStreamExt};
use honeybee_core::{Failure, Reason};
use honeybee_net::{Pieces, coding};
use http::HeaderMap;
use tokio::time::Instant;

use super::buffer::Buffer;
use super::gate::too_large;
use super::{Downloader, Halt};

/// Less than this within `--timeout` is a drip, not progress.
const USEFUL_BYTES: usize = 1024;
/// A body that a crawl happened upon gets this many times `--timeout` for each MiB.
const TIMEOUTS_PER_MIB: u32 = 10;

pub struct Body<'a> {
    downloader: &'a Downloader,
    pieces: Pieces,
    /// The decoded bytes so far, with those of earlier tries.
    pub size: u64,
    limit: Option<u64>,
    /// Under `--limit-rate`, the bytes as sent that have not had their time yet.
    unpaid: Option<Arc<AtomicU64>>,
    /// Bytes since the last useful amount, and the time spent waiting for them. Time that we
    /// spend storing is not the server's fault, so only waits are counted.
    recent_bytes: usize,
    recent_wait: Duration,
    total_wait: Duration,
}

impl<'a> Body<'a> {
    pub fn new(
        downloader: &'a Downloader,
        headers: &HeaderMap,
        raw: Pieces,
        size: u64,
        limit: Option<u64>,
    ) -> Self {
        let (recent_wait, total_wait) = (Duration::ZERO, Duration::ZERO);
        let unpaid = downloader.pace.as_ref().map(|_| Arc::<AtomicU64>::default());
        let raw = match unpaid.clone() {
            Some(sum) => {
                raw.inspect_ok(move |it| _ = sum.fetch_add(it.len() as u64, Relaxed)).boxed()
            }
            None => raw,
        };
        let pieces = coding::decode(headers, raw);
        Self { downloader, pieces, size, limit, unpaid, recent_bytes: 0, recent_wait, total_wait }
    }

    /// Reads until `buffer` has more than `enough` bytes. Returns whether the body ended first.
    pub(super) async fn fill(
        &mut self,
        buffer: &mut Buffer<'_>,
        enough: usize,
    ) -> Result<bool, Halt> {
        let spec = &self.downloader.spec;
        while buffer.len() <= enough {
            let started = Instant::now();
            let patience = spec.timeout.saturating_sub(self.recent_wait);
            let next = tokio::time::timeout(patience, self.pieces.try_next());
            let next =
                self.downloader.abort.run_until_cancelled(next).await.ok_or(Halt::Stopped)?;
            let Some(piece) = next.map_err(|_| too_slow(spec.timeout))?? else { return Ok(true) };

            self.size += piece.len() as u64;
            if let Some(limit) = self.limit.filter(|&limit| self.size > limit) {
                return Err(too_large(limit).into());
            }
            self.recent_bytes += piece.len();
            self.recent_wait += started.elapsed();
            self.total_wait += started.elapsed();
            let mebibytes = (self.size >> 20) as u32 + 1;
            let allowed = spec.timeout.saturating_mul(TIMEOUTS_PER_MIB.saturating_mul(mebibytes));
            let is_crawl = spec.kind == honeybee_core::spec::Kind::Crawl;
            if is_crawl && self.total_wait > allowed {
                return Err(too_slow(spec.timeout).into());
            }
            if self.recent_bytes >= USEFUL_BYTES {
                (self.recent_bytes, self.recent_wait) = (0, Duration::ZERO);
            }
            let pushed = self.downloader.abort.run_until_cancelled(buffer.push(&piece)).await;
            pushed.ok_or(Halt::Stopped)??;
            if let Some((pace, unpaid)) = self.downloader.pace.as_ref().zip(self.unpaid.as_ref()) {
                let paid = pace.pay(unpaid.swap(0, Relaxed));
                self.downloader.abort.run_until_cancelled(paid).await.ok_or(Halt::Stopped)?;
            }
            // A bomb inflates from bytes already read, and would never let other tasks run.
            tokio::task::coop::consume_budget().await;
        }
        Ok(false)
    }

    /// What has not been read.
    pub fn rest(self) -> Pieces {
        self.pieces
    }
}

pub fn too_slow(timeout: Duration) -> Failure {
    Failure::new(Reason::Timeout, format!("the body came too slowly for --timeout {timeout:?}"))
}

/// Reads a short unwanted body to its end, so that its connection can be used again.
pub async fn drain(mut body: Pieces) {
    const MAX_BYTES: usize = 64 << 10;
    let read = async {
        let mut bytes = 0;
        while bytes < MAX_BYTES
            && let Some(Ok(piece)) = body.next().await
        {
            bytes += piece.len();
        }
    };
    // If it takes longer, a new connection is the cheaper way.
    let _ = tokio::time::timeout(Duration::from_millis(200), read).await;
}
