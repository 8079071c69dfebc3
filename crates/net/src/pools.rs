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
    idle: usize,
    /// These include the requests of pools that have been dropped.
    in_flight: usize,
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
    /// The most idle connections that it can have: one for each request that ended, until the next.
    idle: usize,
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
    /// Whether other connections were given up to make room for its own.
    pub has_displaced: bool,
    key: PoolKey,
    pools: Pools,
}

impl Pools {
    pub fn new(max_sockets: usize) -> Self {
        let state =
            State { by_origin: LruCache::unbounded(), idle: 0, in_flight: 0, last_shortage: None };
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
        if pool.idle > 0 {
            pool.idle -= 1;
            state.idle -= 1;
        }
        state.in_flight += 1;
        let (is_frugal, idle_before) = (state.was_short_within(FRUGAL_FOR), state.idle);
        while (is_frugal || state.idle > self.max_sockets.saturating_sub(state.in_flight))
            && state.by_origin.len() > 1
            && let Some((_, oldest)) = state.by_origin.pop_lru()
        {
            state.idle -= oldest.idle;
        }
        let has_displaced = state.idle < idle_before;
        Ok(Loan { client, is_waiting: true, has_displaced, key, pools: self.clone() })
    }

    /// Closes every idle connection, since the process has run out of descriptors.
    pub fn note_shortage(&self) {
        let mut state = self.state.lock();
        state.by_origin.clear();
        (state.idle, state.last_shortage) = (0, Some(Instant::now()));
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
        let state = &mut *self.pools.state.lock();
        state.in_flight -= 1;
        let Some(pool) = state.by_origin.peek_mut(&self.key) else { return };
        // A failure counts too, or the pools of dead hosts would never be dropped.
        pool.idle += 1;
        state.idle += 1;
        if self.is_waiting {
            pool.clients.retain(|client| !Arc::ptr_eq(client, &self.client));
            pool.is_wary = true;
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::VecDeque;

    use honeybee_core::descriptors::Sockets;

    use super::*;
    use crate::tls::Trust;

    fn lend(pools: &Pools, host: usize, built: &mut usize) -> Loan {
        let (origin, route) = (format!("https://{host}.test"), Arc::default());
        let key = PoolKey { origin, allow_private: false, offers_http2: true, route };
        let build = || {
            *built += 1;
            let tls = Trust::new(None).into_config(true);
            reqwest::Client::builder().tls_backend_preconfigured(tls).build()
        };
        let mut loan = pools.lend(key, build).unwrap();
        loan.is_waiting = false;
        loan
    }

    #[test]
    fn hosts_that_are_asked_in_turn_keep_their_connections_even_if_all_answer_at_once() {
        let (pools, mut built) = (Pools::new(8), 0);
        for _ in 0..3 {
            drop(Vec::from_iter((0..8).map(|host| lend(&pools, host, &mut built))));
        }
        assert_eq!(built, 8);
    }

    #[test]
    fn a_few_hosts_more_than_can_be_busy_at_once_push_none_out() {
        let Sockets { busy, kept } = Sockets::of(32);
        let (pools, mut built, mut loans) = (Pools::new(kept), 0, VecDeque::new());
        for host in (0..busy + 2).cycle().take(5 * busy) {
            if loans.len() == busy {
                loans.pop_front();
            }
            loans.push_back(lend(&pools, host, &mut built));
        }
        assert_eq!(built, busy + 2);
    }

    #[test]
    fn idle_connections_get_the_sockets_that_requests_leave() {
        let pools = Pools::new(8);
        let _long_downloads = Vec::from_iter((100..103).map(|host| lend(&pools, host, &mut 0)));
        let clients = Vec::from_iter((0..20).map(|host| {
            let mut loan = lend(&pools, host, &mut 0);
            loan.is_waiting = host < 10;
            assert_eq!(loan.has_displaced, host >= 5);
            Arc::downgrade(&loan.client)
        }));
        let kept = (0..20).filter(|&host| clients[host].strong_count() > 0);
        assert_eq!(Vec::from_iter(kept), [15, 16, 17, 18, 19]);
        assert_eq!(pools.state.lock().by_origin.len(), 5, "the pools of dead hosts are dropped");
    }

    #[test]
    fn after_a_shortage_only_the_latest_host_keeps_its_connection() {
        let pools = Pools::new(8);
        pools.note_shortage();
        let loans = Vec::from_iter((0..3).map(|host| lend(&pools, host, &mut 0)));
        let clients = Vec::from_iter(loans.into_iter().map(|loan| Arc::downgrade(&loan.client)));
        assert_eq!(Vec::from_iter(clients.iter().map(|it| it.strong_count())), [0, 0, 1]);
    }
}
