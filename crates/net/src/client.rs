//! The network, through reqwest.
//!
//! One reqwest client cannot be told how many sockets to keep in all, and Lambda allows 1,024
//! descriptors. So each origin has a client of its own, and the oldest are dropped to make room.

use std::error::Error;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use async_trait::async_trait;
use futures::{StreamExt, TryStreamExt};
use honeybee_core::failure::Failure;
use honeybee_core::outcome::Reason;
use honeybee_core::settings::{PrivateAddresses, Settings};
use http::Method;
use http::header::CONTENT_LENGTH;
use lru::LruCache;
use url::{Position, Url};

use crate::dns::{Dns, Resolver, is_localhost};
use crate::transport::{Request, Response, Route, Transport, Upload};
use crate::{guard, tls};

const MAX_HEADERS: usize = 256;
const MAX_HTTP2_HEADER_BYTES: u32 = 256 << 10;

pub struct HttpClient {
    dns: Arc<Dns>,
    allow_private_proxy: bool,
    max_kept_sockets: usize,
    pools: Mutex<Pools>,
}

struct Pools {
    /// Bounded by the sum of their sockets, not by their number.
    by_origin: LruCache<PoolKey, Pool>,
    sockets: usize,
}

/// A connection that was made with the guard off must not serve a request that has it on.
#[derive(PartialEq, Eq, Hash)]
struct PoolKey {
    origin: String,
    allow_private: bool,
    route: Arc<Route>,
}

struct Pool {
    /// Each request holds a reference until its body ends, so the count is the requests in flight.
    client: Arc<reqwest::Client>,
    /// The most that were in flight at once, and so the most sockets that it can have.
    sockets: usize,
}

impl HttpClient {
    pub fn new(settings: &Settings) -> Self {
        Self {
            dns: Arc::new(Dns::system()),
            allow_private_proxy: settings.private_addresses != PrivateAddresses::Never,
            max_kept_sockets: settings.sockets / 2,
            pools: Mutex::new(Pools { by_origin: LruCache::unbounded(), sockets: 0 }),
        }
    }

    fn client(&self, request: &Request) -> reqwest::Result<Arc<reqwest::Client>> {
        let key = PoolKey {
            origin: request.url[..Position::AfterPort].to_owned(),
            allow_private: request.allow_private,
            route: request.route.clone(),
        };
        let pools = &mut *self.pools.lock().expect("nothing panics while holding this");
        let mut pool = match pools.by_origin.pop(&key) {
            Some(pool) => pool,
            None => Pool { client: Arc::new(self.build(request)?), sockets: 0 },
        };
        if Arc::strong_count(&pool.client) > pool.sockets {
            pool.sockets += 1;
            pools.sockets += 1;
        }
        while pools.sockets > self.max_kept_sockets
            && let Some((_, oldest)) = pools.by_origin.pop_lru()
        {
            pools.sockets -= oldest.sockets;
        }
        let client = pool.client.clone();
        pools.by_origin.put(key, pool);
        Ok(client)
    }

    fn build(&self, request: &Request) -> reqwest::Result<reqwest::Client> {
        let Route { proxy, authorities } = &*request.route;
        let speaks_tls = proxy.iter().chain([&request.url]).any(|url| url.scheme() == "https");
        let tls = if speaks_tls { tls::trusting(authorities.as_deref()) } else { tls::unused() };
        let allow_private =
            if proxy.is_some() { self.allow_private_proxy } else { request.allow_private };
        let builder = reqwest::Client::builder()
            .tls_backend_preconfigured(tls)
            .dns_resolver(Resolver { dns: self.dns.clone(), allow_private })
            .redirect(reqwest::redirect::Policy::none())
            // Shared among a name's addresses, so that a dead one leaves time for the next.
            .connect_timeout(Duration::from_secs(24))
            .pool_idle_timeout(Duration::from_secs(30))
            .http1_title_case_headers()
            .http1_max_headers(MAX_HEADERS)
            .http1_allow_obsolete_multiline_headers_in_responses(true)
            .http1_allow_spaces_after_header_name_in_responses(true)
            .http1_ignore_invalid_headers_in_responses(true)
            .http2_max_header_list_size(MAX_HTTP2_HEADER_BYTES)
            // A proxy from the environment would get round the guard unseen.
            .no_proxy();
        match proxy {
            Some(proxy) => builder.proxy(reqwest::Proxy::all(proxy.clone())?).build(),
            None => builder.build(),
        }
    }

    /// A proxy looks names up itself. Asking our own resolver as well tells it where the user is
    /// going, so that is done only where the operator forbids all private addresses.
    async fn is_private_behind_proxy(&self, url: &Url) -> bool {
        let name = url.host_str().unwrap_or_default();
        let addresses = match guard::literal(url) {
            Some(address) => vec![address],
            None if self.allow_private_proxy => return is_localhost(name),
            None => self.dns.look_up(name).await.unwrap_or_default(),
        };
        !addresses.into_iter().all(guard::is_public)
    }
}

#[async_trait]
impl Transport for HttpClient {
    async fn send(&self, request: Request) -> Result<Response, Failure> {
        // An address that is spelt out never reaches the resolver, which checks all others.
        let spells_private = |url| guard::literal(url).is_some_and(|ip| !guard::is_public(ip));
        let proxy = request.route.proxy.as_ref();
        if !self.allow_private_proxy && proxy.is_some_and(spells_private) {
            return Err(guard::refusal("the proxy's address"));
        }
        let known_private = match proxy {
            Some(_) => self.is_private_behind_proxy(&request.url).await,
            None => spells_private(&request.url),
        };
        if known_private && !request.allow_private {
            return Err(guard::refusal(request.url.host_str().unwrap_or_default()));
        }

        let client = self.client(&request).map_err(classify)?;
        let sending = match request.send {
            None => client.get(request.url),
            Some(upload) => with_upload(&client, request.url, upload),
        };
        let sent = sending.headers(request.headers).send();
        let mut response = sent.await.map_err(classify)?;
        let peer = response.remote_addr().filter(|_| proxy.is_none());
        Ok(Response {
            status: response.status(),
            headers: std::mem::take(response.headers_mut()),
            private: known_private || peer.is_some_and(|peer| !guard::is_public(peer.ip())),
            body: response
                .bytes_stream()
                .map_err(move |error| {
                    let _in_flight = &client;
                    let error = format!("the body broke off: {}", root_cause(&error));
                    Failure::new(Reason::Truncated, error)
                })
                .boxed(),
        })
    }
}

fn with_upload(client: &reqwest::Client, url: Url, upload: Upload) -> reqwest::RequestBuilder {
    let Upload { method, body } = upload;
    // Some servers answer 411 to an empty body whose length is not stated.
    let states_length = body.is_empty() && matches!(method, Method::POST | Method::PUT);
    let request = client.request(method, url).body(body);
    if states_length { request.header(CONTENT_LENGTH, 0) } else { request }
}

/// An error and its causes. `io::Error::source` skips the error that it wraps; this does not.
fn causes<'a>(error: &'a reqwest::Error) -> impl Iterator<Item = &'a (dyn Error + 'static)> {
    std::iter::successors(Some(error as &(dyn Error + 'static)), |&error| {
        match error.downcast_ref::<std::io::Error>().and_then(|io| io.get_ref()) {
            Some(inner) => Some(inner as &(dyn Error + 'static)),
            None => error.source(),
        }
    })
}

/// The outer errors name the URL, which for a proxy can hold a password.
fn root_cause(error: &reqwest::Error) -> String {
    causes(error).skip(1).last().map_or_else(|| "no cause given".to_owned(), ToString::to_string)
}

pub(crate) fn classify(error: reqwest::Error) -> Failure {
    if let Some(failure) = causes(&error).find_map(|cause| cause.downcast_ref::<Failure>()) {
        return failure.clone();
    }
    let cause = root_cause(&error);
    match causes(&error).find_map(|cause| cause.downcast_ref::<rustls::Error>()) {
        Some(rustls::Error::InvalidCertificate(fault)) => {
            Failure::new(Reason::Certificate, tls::explain(fault))
        }
        Some(_) => Failure::new(Reason::Tls, format!("TLS failed: {cause}")),
        None if error.is_timeout() => Failure::new(Reason::Timeout, "could not connect in time"),
        None if error.is_connect() => {
            Failure::new(Reason::Connect, format!("could not connect: {cause}"))
        }
        None if error.is_builder() => {
            Failure::new(Reason::Network, format!("could not make a request: {cause}")).permanent()
        }
        None => Failure::new(Reason::Network, format!("no valid response: {cause}")),
    }
}
