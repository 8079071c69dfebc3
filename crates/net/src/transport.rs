//! One request and its response. A simulation puts a transport of its own here.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use bytes::Bytes;
use futures::stream::BoxStream;
use honeybee_core::spec::Proxies;
use honeybee_core::{Failure, HostLimits};
use http::{HeaderMap, Method, StatusCode};
use hyper_util::client::proxy::matcher::Matcher;
use url::Url;

use crate::browsing::{Browsing, Rendered};

#[derive(Clone)]
pub struct Request {
    pub url: Url,
    pub headers: HeaderMap,
    pub allow_private: bool,
    pub route: Arc<Route>,
    /// `None` for a `GET`.
    pub send: Option<Upload>,
    /// If it is given, the body of an HTML page is its DOM once its scripts have run.
    pub render: Option<Render>,
}

/// The method and body of a request that is no `GET`.
#[derive(Clone)]
pub struct Upload {
    pub method: Method,
    pub body: Bytes,
}

/// How a page is to be rendered.
#[derive(Clone)]
pub struct Render {
    /// A CSS selector that must match first.
    pub wait_for: Option<String>,
    /// How long the caller waits for the response.
    pub timeout: Duration,
    /// What the page's own requests may use of each host.
    pub limits: HostLimits,
    pub max_size: Option<u64>,
    pub browsing: Browsing,
}

impl Request {
    /// A plain `GET`.
    pub fn get(url: Url, headers: HeaderMap, allow_private: bool, route: Arc<Route>) -> Self {
        Self { url, headers, allow_private, route, send: None, render: None }
    }
}

/// How a job's requests travel. Jobs with the same route share connections.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Route {
    /// For every URL, or else by the URL.
    pub proxy: Option<Url>,
    pub proxies: Option<Proxies>,
    /// Certificate authorities to trust beside the system's, as PEM.
    pub authorities: Option<String>,
    /// Whether a site's certificate goes unchecked.
    pub insecure: bool,
    /// Whether HTTP/2 is never offered.
    pub http1: bool,
}

impl Route {
    pub fn proxy_for(&self, url: &Url) -> Option<&Url> {
        let Some(Proxies { http, https, except }) = &self.proxies else {
            return self.proxy.as_ref();
        };
        // The matcher knows no ports, and no other separator than the comma.
        let port = format!(":{}", url.port_or_known_default().unwrap_or_default());
        let hosts = except.split([',', ' ']).map(|it| it.strip_suffix(&port).unwrap_or(it));
        let hosts = Vec::from_iter(hosts.filter(|it| !it.is_empty())).join(",");
        let matcher = Matcher::builder().all("http://proxy.invalid").no(hosts).build();
        let origin = url.origin().ascii_serialization().parse();
        let is_excepted =
            except.trim() == "*" || origin.is_ok_and(|it| matcher.intercept(&it).is_none());
        if url.scheme() == "https" { https } else { http }.as_ref().filter(|_| !is_excepted)
    }
}

/// A body as it arrives.
pub type Pieces = BoxStream<'static, Result<Bytes, Failure>>;

pub struct Response {
    pub status: StatusCode,
    pub headers: HeaderMap,
    /// Whether it came from a private address.
    pub private: bool,
    /// As sent, content codings and all. It ends with an error if it is not whole.
    pub body: Pieces,
    /// What the browser has beside the DOM, if this came from one.
    pub rendered: Option<Box<Rendered>>,
}

#[async_trait]
pub trait Transport: Send + Sync {
    /// Follows no redirect, repeats no request that a server took, and has no time limit.
    async fn send(&self, request: Request) -> Result<Response, Failure>;
}
