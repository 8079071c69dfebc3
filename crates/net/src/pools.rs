//! The connections that are kept alive.
//!
//! One reqwest client cannot be told how many sockets to keep in all, and Lambda allows 1,024
//! descriptors. So each origin has clients of its own, and the oldest are dropped to make room.

use std::hash::{Hash, Hasher};
use std::sync::Arc;
use std::time::{Duration, Instant};

use lru::LruCache;
use parking_lot::Mutex;

use crate::transport::Route;

/// The fewest streams that RFC 9113 advises a server to allow on a connection.
pub const MAX_STREAMS: usize = 100;
/// For this long after the process ran out of descriptors, only one origin keeps idle connections.
const FRUGAL_FOR: Duration = Duration::from_secs(60);

#[derive(Clone)]
pub struct Pools {
    max_sockets: usize,
    state: Arc<Mutex<State>>,
}

struct State {
    /// Bounded by the sum of their sockets, not by their number.
    by_origin: LruCache<PoolKey, Pool>,
    sockets: usize,
    last_shortage: Option<Instant>,
}

/// A connection that was made with the guard off must not serve a request that has it on.
#[derive(Clone, PartialEq, Eq)]
pub struct PoolKey {
    pub origin: String,
    pub allow_private: bool,
    pub offers_http2: bool,
    pub route: Arc<Route>,
}

// A route can hold a large file of certificates, and an origin seldom has two routes.
impl Hash for PoolKey {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.origin.hash(state);
    }
}

#[derive(Default)]
struct Pool {
    /// Each [`Loan`] holds a reference, so a client's count tells its requests in flight.
    clients: Vec<Arc<reqwest::Client>>,
    /// Whether a request has gone unanswered, after which none shares a client with another.
    is_wary: bool,
    /// The most requests that were in flight at once, and so the most sockets that it can have.
    sockets: usize,
}

/// One of an origin's clients, until the body of one request has ended.
///
/// A client's requests share one HTTP/2 connection. That can die without a word, and a server can
/// keep requests waiting behind the few that it takes at once. So if a request fails, or is given
/// up while it waits for the server, its client is dropped and later ones each get their own.
pub struct Loan {
    pub client: Arc<reqwest::Client>,
    /// Whether the server owes an answer, or the next piece of one.
    pub is_waiting: bool,
    key: PoolKey,
    pools: Pools,
}

impl Pools {
    pub fn new(max_sockets: usize) -> Self {
        let state = State { by_origin: LruCache::unbounded(), sockets: 0, last_shortage: None };
        Self { max_sockets, state: Arc::new(Mutex::new(state)) }
    }

    pub fn lend(
        &self,
        key: PoolKey,
        build: impl FnOnce() -> reqwest::Result<reqwest::Client>,
    ) -> reqwest::Result<Loan> {
        let state = &mut *self.state.lock();
        let pool = state.by_origin.get_or_insert_mut(key.clone(), Pool::default);
        let in_flight = |client: &Arc<reqwest::Client>| Arc::strong_count(client) - 1;
        let most = if pool.is_wary { 1 } else { MAX_STREAMS };
        let client = match pool.clients.iter().find(|client| in_flight(client) < most) {
            Some(client) => client.clone(),
            None => pool.clients.push_mut(Arc::new(build()?)).clone(),
        };
        if pool.clients.iter().map(in_flight).sum::<usize>() > pool.sockets {
            pool.sockets += 1;
            state.sockets += 1;
        }
        let most = if state.was_short_within(FRUGAL_FOR) { 0 } else { self.max_sockets };
        while state.sockets > most
            && state.by_origin.len() > 1
            && let Some((_, oldest)) = state.by_origin.pop_lru()
        {
            state.sockets -= oldest.sockets;
        }
        Ok(Loan { client, is_waiting: true, key, pools: self.clone() })
    }

    /// Closes every idle connection, since the process has run out of descriptors.
    pub fn note_shortage(&self) {
        let last_shortage = Some(Instant::now());
        *self.state.lock() = State { by_origin: LruCache::unbounded(), sockets: 0, last_shortage };
    }

    pub fn was_short_within(&self, time: Duration) -> bool {
        self.state.lock().was_short_within(time)
    }
}

impl State {
    fn was_short_within(&self, time: Duration) -> bool {
        self.last_shortage.is_some_and(|at| at.elapsed() < time)
    }
}

impl Drop for Loan {
    fn drop(&mut self) {
        if self.is_waiting
            && let Some(pool) = self.pools.state.lock().by_origin.peek_mut(&self.key)
        {
            pool.clients.retain(|client| !Arc::ptr_eq(client, &self.client));
            pool.is_wary = true;
        }
    }
}
