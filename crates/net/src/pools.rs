//! The connections that are kept alive.
//!
//! One reqwest client cannot be told how many sockets to keep in all, and Lambda allows 1,024
//! descriptors. So each origin has a client of its own, and the oldest are dropped to make room.

use std::sync::{Arc, Mutex, MutexGuard};

use lru::LruCache;

use crate::transport::Route;

#[derive(Clone)]
pub struct Pools {
    max_sockets: usize,
    state: Arc<Mutex<State>>,
}

struct State {
    /// Bounded by the sum of their sockets, not by their number.
    by_origin: LruCache<PoolKey, Pool>,
    sockets: usize,
}

/// A connection that was made with the guard off must not serve a request that has it on.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct PoolKey {
    pub origin: String,
    pub allow_private: bool,
    pub offers_http2: bool,
    pub route: Arc<Route>,
}

struct Pool {
    /// Each [`Loan`] holds a reference, so the count is the requests in flight.
    client: Arc<reqwest::Client>,
    /// The most that were in flight at once, and so the most sockets that it can have.
    sockets: usize,
}

/// An origin's client, until the body of one request has ended.
///
/// All requests to an origin share one HTTP/2 connection, which can die without a word. So if a
/// request fails, or is given up while it waits for the server, the next gets a new client.
pub struct Loan {
    pub client: Arc<reqwest::Client>,
    /// Whether the server owes an answer, or the next piece of one.
    pub is_waiting: bool,
    key: PoolKey,
    pools: Pools,
}

impl Pools {
    pub fn new(max_sockets: usize) -> Self {
        let state = State { by_origin: LruCache::unbounded(), sockets: 0 };
        Self { max_sockets, state: Arc::new(Mutex::new(state)) }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().expect("nothing panics while holding this")
    }

    pub fn lend(
        &self,
        key: PoolKey,
        build: impl FnOnce() -> reqwest::Result<reqwest::Client>,
    ) -> reqwest::Result<Loan> {
        let state = &mut *self.state();
        let mut pool = match state.by_origin.pop(&key) {
            Some(pool) => pool,
            None => Pool { client: Arc::new(build()?), sockets: 0 },
        };
        if Arc::strong_count(&pool.client) > pool.sockets {
            pool.sockets += 1;
            state.sockets += 1;
        }
        while state.sockets > self.max_sockets
            && let Some((_, oldest)) = state.by_origin.pop_lru()
        {
            state.sockets -= oldest.sockets;
        }
        let client = pool.client.clone();
        state.by_origin.put(key.clone(), pool);
        Ok(Loan { client, is_waiting: true, key, pools: self.clone() })
    }
}

impl Drop for Loan {
    fn drop(&mut self) {
        if !self.is_waiting {
            return;
        }
        let state = &mut *self.pools.state();
        let is_ours = |pool: &Pool| Arc::ptr_eq(&pool.client, &self.client);
        if state.by_origin.peek(&self.key).is_some_and(is_ours) {
            state.sockets -= state.by_origin.pop(&self.key).map_or(0, |pool| pool.sockets);
        }
    }
}
