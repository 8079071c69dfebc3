//! The network, through reqwest.

use std::error::Error;
use std::num::NonZero;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use futures::{StreamExt, stream};
use honeybee_core::settings::PrivateAddresses;
use honeybee_core::{Failure, Reason, Settings, descriptors};
use http::header::{CONTENT_LENGTH, HOST};
use http::{Method, Version};
use lru::LruCache;
use parking_lot::Mutex;
use url::{Position, Url};

use crate::dns::{Dns, Resolver, is_localhost};
use crate::guard;
use crate::pools::{Loan, MAX_STREAMS, PoolKey, Pools};
use crate::tls::{self, Trust};
use crate::transport::{Pieces, Request, Response, Route, Transport, Upload};

const MAX_HEADERS: usize = 256;
const MAX_HTTP2_HEADER_BYTES: u32 = 256 << 10;
/// The connection's window holds a full one for each of its streams, so a stream that is not being
/// read cannot block the others.
const HTTP2_STREAM_WINDOW: u32 = 2 << 20;
const HTTP2_CONNECTION_WINDOW: u32 = MAX_STREAMS as u32 * HTTP2_STREAM_WINDOW;
/// A connection that has been silent for this long is pinged, and has as long again to answer.
const HTTP2_PING: Duration = Duration::from_secs(10);
const MAX_HTTP1_ORIGINS: NonZero<usize> = NonZero::new(10_000).unwrap();
/// How long after a shortage of descriptors a failure to connect is put down to it.
const SHORTAGE_DOUBT: Duration = Duration::from_secs(1);
/// A connection is closed by a task of its own. Without a pause for those, the first requests of a
/// batch would all open their sockets before any that they displace is closed.
const CLOSING_TIME: Duration = Duration::from_millis(10);

pub struct HttpClient {
    dns: Arc<Dns>,
    allow_private_proxy: bool,
    pools: Pools,
    /// The origins that have refused HTTP/2, or broken its rules.
    http1_origins: Mutex<LruCache<String, ()>>,
}

impl HttpClient {
    pub fn new(settings: &Settings) -> Self {
        Self {
            dns: Arc::new(Dns::system()),
            allow_private_proxy: settings.private_addresses != PrivateAddresses::Never,
            pools: Pools::new(descriptors::Sockets::of(settings.sockets).kept),
            http1_origins: Mutex::new(LruCache::sparse(MAX_HTTP1_ORIGINS)),
        }
    }

    /// A server that requires HTTP/1.1, or has no room on its connection, has not acted on the
    /// request (RFC 9113, 8.7). So that is sent again at once, over HTTP/1.1.
    async fn exchange(&self, request: &Request) -> reqwest::Result<(reqwest::Response, Loan)> {
        let origin = &request.url[..Position::AfterPort];
        // HTTP/2 takes the host from the URL, and servers refuse a header that differs from it.
        let needs_http1 = request.route.http1
            || request.headers.contains_key(HOST)
            || self.http1_origins.lock().get(origin).is_some();
        let error = match self.attempt(request, !needs_http1).await {
            Err(error) if !needs_http1 => error,
            result => return result,
        };
        let fault = causes(&error).find_map(|cause| cause.downcast_ref::<h2::Error>());
        let reason = fault.and_then(h2::Error::reason);
        let is_closing = fault.is_some_and(|fault| fault.is_go_away() && fault.is_remote());
        if matches!(reason, Some(h2::Reason::HTTP_1_1_REQUIRED | h2::Reason::PROTOCOL_ERROR)) {
            self.http1_origins.lock().put(origin.to_owned(), ());
        }
        match reason {
            Some(h2::Reason::HTTP_1_1_REQUIRED | h2::Reason::REFUSED_STREAM) => {
                self.attempt(request, false).await
            }
            Some(h2::Reason::NO_ERROR) if is_closing => self.attempt(request, false).await,
            _ => Err(error),
        }
    }

    async fn attempt(
        &self,
        request: &Request,
        offers_http2: bool,
    ) -> reqwest::Result<(reqwest::Response, Loan)> {
        let key = PoolKey {
            origin: request.url[..Position::AfterPort].to_owned(),
            allow_private: request.allow_private,
            offers_http2,
            route: request.route.clone(),
        };
        let mut loan = self.pools.lend(key, || self.build(request, offers_http2))?;
        if loan.has_displaced {
            tokio::time::sleep(CLOSING_TIME).await;
        }
        let sending = match request.send.clone() {
            None => loan.client.get(request.url.clone()),
            Some(upload) => with_upload(&loan.client, request.url.clone(), upload),
        };
        let response = sending.headers(request.headers.clone()).send().await?;
        loan.is_waiting = false;
        Ok((response, loan))
    }

    fn build(&self, request: &Request, offers_http2: bool) -> reqwest::Result<reqwest::Client> {
        let Route { authorities, insecure, .. } = &*request.route;
        let proxy = request.route.proxy_for(&request.url);
        let trust = Trust::new(authorities.as_deref());
        let trust = if *insecure { trust.without_checking(&request.url) } else { trust };
        let allow_private =
            if proxy.is_some() { self.allow_private_proxy } else { request.allow_private };
        let builder = reqwest::Client::builder()
            .tls_backend_preconfigured(trust.into_config(offers_http2))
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
            .http2_initial_stream_window_size(HTTP2_STREAM_WINDOW)
            .http2_initial_connection_window_size(HTTP2_CONNECTION_WINDOW)
            .http2_keep_alive_interval(HTTP2_PING)
            .http2_keep_alive_timeout(HTTP2_PING)
            // A proxy from the environment would get round the guard unseen.
            .no_proxy();
        match proxy {
            Some(proxy) => builder.proxy(reqwest::Proxy::all(proxy.clone())?).build(),
            None => builder.build(),
        }
    }

    /// Of a name's addresses, only the last one's error is told, and that can hide a shortage.
    fn blame(&self, error: reqwest::Error) -> Failure {
        let failure = classify(error);
        if failure.is_shortage {
            self.pools.note_shortage();
        } else if failure.reason == Reason::Connect && self.pools.was_short_within(SHORTAGE_DOUBT) {
            return Failure::shortage();
        }
        failure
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
        let proxy = request.route.proxy_for(&request.url);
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

        let (mut response, loan) =
            self.exchange(&request).await.map_err(|error| self.blame(error))?;
        let peer = response.remote_addr().filter(|_| proxy.is_none());
        Ok(Response {
            status: response.status(),
            headers: std::mem::take(response.headers_mut()),
            private: known_private || peer.is_some_and(|peer| !guard::is_public(peer.ip())),
            body: pieces(response, loan),
            rendered: None,
        })
    }
}

fn pieces(response: reqwest::Response, loan: Loan) -> Pieces {
    let pieces = stream::try_unfold((response, loan), |(mut response, mut loan)| async {
        // Under HTTP/1.1, a body that stalls takes its own connection with it and no other.
        loan.is_waiting = response.version() == Version::HTTP_2;
        let piece = response.chunk().await.map_err(|error| {
            Failure::new(Reason::Truncated, format!("the body broke off: {}", root_cause(&error)))
        })?;
        loan.is_waiting = false;
        Ok(piece.map(|piece| (piece, (response, loan))))
    });
    pieces.boxed()
}

fn with_upload(client: &reqwest::Client, url: Url, upload: Upload) -> reqwest::RequestBuilder {
    let Upload { method, body } = upload;
    // Some servers answer 411 to an empty body whose length is not stated.
    let states_length =
        body.is_empty() && matches!(method, Method::POST | Method::PUT | Method::PATCH);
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
    let system = causes(&error).filter_map(|cause| cause.downcast_ref::<std::io::Error>()).last();
    if error.is_connect() && system.is_some_and(descriptors::are_exhausted) {
        return Failure::shortage();
    }
    let cause = root_cause(&error);
    match causes(&error).find_map(|cause| cause.downcast_ref::<rustls::Error>()) {
        Some(rustls::Error::InvalidCertificate(fault)) => {
            Failure::new(Reason::Certificate, tls::explain(fault))
        }
        Some(_) => Failure::new(Reason::Tls, format!("TLS failed: {cause}")),
        None if error.is_timeout() && error.is_connect() => {
            Failure::new(Reason::Timeout, "could not connect in time")
        }
        None if error.is_timeout() => Failure::new(Reason::Timeout, "the connection went silent"),
        None if error.is_connect() => {
            Failure::new(Reason::Connect, format!("could not connect: {cause}"))
        }
        None if error.is_builder() => {
            Failure::new(Reason::Network, format!("could not make a request: {cause}")).permanent()
        }
        None => Failure::new(Reason::Network, format!("no valid response: {cause}")),
    }
}
