//! The network, as one request and its response. A simulation puts its own web here.

mod client;
mod dns;
pub mod guard;
mod tls;

use std::sync::Arc;

use async_trait::async_trait;
use bytes::Bytes;
pub use client::HttpWeb;
use futures::stream::BoxStream;
use http::{HeaderMap, StatusCode};
use url::Url;

use crate::Failure;

/// A `GET`.
pub struct Request {
    pub url: Url,
    pub headers: HeaderMap,
    pub allow_private: bool,
    pub route: Arc<Route>,
}

/// How a job's requests travel. Jobs with the same route share connections.
#[derive(Default, PartialEq, Eq, Hash)]
pub struct Route {
    pub proxy: Option<Url>,
    /// Certificate authorities to trust beside the system's, as PEM.
    pub authorities: Option<String>,
}

pub struct Response {
    pub status: StatusCode,
    pub headers: HeaderMap,
    /// Whether it came from a private address.
    pub private: bool,
    /// As sent, content codings and all. It ends with an error if it is not whole.
    pub body: BoxStream<'static, Result<Bytes, Failure>>,
}

#[async_trait]
pub trait Web: Send + Sync {
    /// Follows no redirect, makes no second try, and has no time limit.
    async fn send(&self, request: Request) -> Result<Response, Failure>;
}
