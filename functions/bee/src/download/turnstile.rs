//! Lets responses on to be read a few at a time, so that new requests go out in between.
//!
//! The runtime takes tasks in order. If hundreds of responses came together, the requests that
//! replace them would wait until all had been inflated, scanned and stored. Those would then be
//! answered together too, and the processors and the network would take turns at standing still.

use tokio::sync::Semaphore;

const PLACES_PER_PROCESSOR: usize = 4;

pub struct Turnstile(Semaphore);

impl Turnstile {
    pub fn new(processors: usize) -> Self {
        Self(Semaphore::new(PLACES_PER_PROCESSOR * processors))
    }

    /// Returns once the tasks that are ready have run. A place waits for a processor, and never for
    /// a server, so a slow body holds up no other.
    pub async fn pass(&self) {
        let _place = self.0.acquire().await;
        tokio::task::yield_now().await;
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;
    use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

    use super::*;

    #[tokio::test]
    async fn the_next_request_does_not_wait_for_a_crowd_of_responses() {
        let shared = Arc::new((Turnstile::new(1), AtomicUsize::new(0)));
        let respond = |shared: Arc<(Turnstile, AtomicUsize)>| async move {
            shared.0.pass().await;
            let own = shared.1.fetch_add(1, Relaxed);
            tokio::spawn(async move { shared.1.load(Relaxed) - own }).await.unwrap()
        };
        let crowd = (0..50).map(|_| tokio::spawn(respond(shared.clone())));
        let read_meanwhile = futures::future::try_join_all(crowd).await.unwrap();
        assert_eq!(read_meanwhile.into_iter().max(), Some(PLACES_PER_PROCESSOR));
    }
}
