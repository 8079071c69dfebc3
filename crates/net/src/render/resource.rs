//! A response that is held whole and decoded, which is how the browser takes one.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use bytes::Bytes;
use futures::{StreamExt, TryStreamExt, stream};
use honeybee_core::{Failure, Reason, media_type};
use http::header::{
    ACCEPT_RANGES, CONTENT_ENCODING, CONTENT_LENGTH, CONTENT_TYPE, ETAG, LAST_MODIFIED, LOCATION,
    TRANSFER_ENCODING,
};
use http::{HeaderMap, HeaderValue, StatusCode};
use url::Url;

use super::MAX_PAGE_BYTES;
use crate::transport::Response;
use crate::{coding, headers};

pub(super) const HTML: &str = "text/html";
pub(super) const XHTML: &str = "application/xhtml+xml";

#[derive(Clone)]
pub(super) struct Resource {
    pub status: StatusCode,
    pub headers: HeaderMap,
    pub private: bool,
    pub body: Bytes,
}

/// Bytes that several bodies may share.
pub(super) struct Budget {
    limit: u64,
    spent: AtomicU64,
}

impl Budget {
    pub fn new(limit: u64) -> Self {
        Self { limit, spent: AtomicU64::new(0) }
    }

    pub fn spend(&self, bytes: usize) -> Result<(), Failure> {
        let spent = self.spent.fetch_add(bytes as u64, Relaxed) + bytes as u64;
        if spent > self.limit { Err(too_large(self.limit)) } else { Ok(()) }
    }
}

pub(super) fn too_large(limit: u64) -> Failure {
    let cure = if limit < MAX_PAGE_BYTES { "see --max-size" } else { "--render takes no more" };
    Failure::new(Reason::TooLarge, format!("the body is over {limit} bytes; {cure}"))
}

/// Whether it is a whole HTML page.
pub fn is_page(response: &Response) -> bool {
    matches!(response.status.as_u16(), 200..=203)
        && headers::content_type(&response.headers).is_some_and(|value| media_type::is_html(&value))
}

impl Resource {
    pub async fn read(response: Response, budget: &Budget) -> Result<Self, Failure> {
        let Response { status, mut headers, private, body, .. } = response;
        let (mut pieces, mut body) = (coding::decode(&headers, body), Vec::new());
        while let Some(piece) = pieces.try_next().await? {
            budget.spend(piece.len())?;
            body.extend_from_slice(&piece);
            // A bomb inflates from bytes already read, and would never let other tasks run.
            tokio::task::coop::consume_budget().await;
        }
        for name in [CONTENT_ENCODING, CONTENT_LENGTH, TRANSFER_ENCODING] {
            headers.remove(name);
        }
        Ok(Self { status, headers, private, body: body.into() })
    }

    /// This page's response with its DOM for a body, less the headers that spoke of the old one.
    pub fn rendered_as(mut self, dom: String, media_type: &str) -> Response {
        for name in [ETAG, LAST_MODIFIED, ACCEPT_RANGES] {
            self.headers.remove(name);
        }
        for name in ["content-md5", "content-digest", "repr-digest", "digest"] {
            self.headers.remove(name);
        }
        let content_type = HeaderValue::try_from(format!("{media_type}; charset=utf-8"));
        self.headers.insert(CONTENT_TYPE, content_type.expect("a media type is ASCII"));
        Self { body: dom.into(), ..self }.into_response()
    }

    /// This page's response as a redirect, which the Bee follows under the rules for any other.
    pub fn redirected_to(mut self, url: &Url) -> Response {
        self.headers.insert(LOCATION, url.as_str().try_into().expect("a URL is ASCII"));
        Self { status: StatusCode::FOUND, body: Bytes::new(), ..self }.into_response()
    }

    fn into_response(self) -> Response {
        let Self { status, headers, private, body } = self;
        Response {
            status,
            headers,
            private,
            body: stream::iter([Ok(body)]).boxed(),
            rendered: None,
        }
    }
}
