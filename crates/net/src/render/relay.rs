//! Makes the requests of one page, with no more rights than the page has.

use std::collections::{BTreeMap, HashSet};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use base64::prelude::{BASE64_STANDARD, Engine};
use honeybee_core::{Failure, HostLimits, Reason};
use http::header::{
    ACCEPT, ACCEPT_ENCODING, CONTENT_TYPE, COOKIE, IF_MODIFIED_SINCE, IF_NONE_MATCH, REFERER,
    USER_AGENT,
};
use http::{HeaderMap, HeaderName, HeaderValue, Method};
use parking_lot::Mutex;
use serde::Deserialize;
use tokio::sync::Semaphore;
use url::Url;

use super::gates::Gates;
use super::resource::{Budget, Resource};
use crate::headers::text;
use crate::transport::{Request, Transport, Upload};

const MAX_REQUESTS: usize = 1000;
/// Sent and received, in all. In Base64 it still fits the 100 MiB that Chromium takes as a message.
const MAX_BYTES: u64 = 64 << 20;
const MAX_HEADERS: usize = 256;
/// So that one page cannot fill a host's line ahead of the other tabs.
const MAX_AT_ONCE: usize = 8;
/// The kinds of request that can change the DOM, as Chromium names them. A worker's script is
/// `Other`.
const WANTED: [&str; 6] = ["Script", "Stylesheet", "XHR", "Fetch", "Preflight", "Other"];

/// A request that the browser holds until we answer it.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Paused {
    pub request_id: String,
    pub frame_id: String,
    pub resource_type: String,
    pub request: Asked,
    /// The request whose redirect this follows.
    redirected_request_id: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Asked {
    pub url: String,
    pub method: String,
    headers: BTreeMap<String, String>,
    #[serde(default)]
    post_data_entries: Vec<Part>,
}

#[derive(Deserialize)]
struct Part {
    /// In Base64. A stream has none.
    bytes: Option<String>,
}

impl Paused {
    pub fn is_wanted(&self) -> bool {
        let header = |wanted: &str| {
            let found =
                self.request.headers.iter().find(|(name, _)| name.eq_ignore_ascii_case(wanted));
            found.map(|(_, value)| value.as_str())
        };
        // Icons, prefetches and endless streams of events pass for other kinds.
        let is_decoration = header("sec-purpose").is_some()
            || header("accept").is_some_and(|accepted| {
                accepted == "text/event-stream"
                    || (self.resource_type == "Other" && accepted.starts_with("image/"))
            });
        WANTED.contains(&self.resource_type.as_str()) && !is_decoration
    }
}

pub(super) struct Relay<'a> {
    transport: &'a dyn Transport,
    gates: &'a Gates,
    limits: HostLimits,
    /// The request for the page itself.
    page: &'a Request,
    allow_private: bool,
    /// The requests that a public address has redirected.
    led_from_public: Mutex<HashSet<String>>,
    at_once: Semaphore,
    requests: AtomicUsize,
    bytes: Budget,
}

impl<'a> Relay<'a> {
    pub fn new(
        transport: &'a dyn Transport,
        gates: &'a Gates,
        limits: HostLimits,
        page: &'a Request,
        page_is_private: bool,
    ) -> Self {
        Self {
            transport,
            gates,
            limits,
            page,
            allow_private: page.allow_private && page_is_private,
            led_from_public: Mutex::default(),
            at_once: Semaphore::new(MAX_AT_ONCE),
            requests: AtomicUsize::new(0),
            bytes: Budget::new(MAX_BYTES),
        }
    }

    pub fn user_agent(&self) -> Option<String> {
        self.page.headers.get(USER_AGENT).map(|agent| text(agent.as_bytes()))
    }

    pub async fn fetch(&self, paused: Paused) -> Result<Resource, Failure> {
        let id = paused.request_id.clone();
        let request = self.admit(paused)?;
        let _place = self.at_once.acquire().await;
        let _permit = self.gates.enter(&request.url, self.limits).await;
        let response = self.transport.send(request).await?;
        if response.status.is_redirection() && !response.private {
            self.led_from_public.lock().insert(id);
        }
        Resource::read(response, &self.bytes).await
    }

    fn admit(
        &self,
        Paused { request, redirected_request_id, .. }: Paused,
    ) -> Result<Request, Failure> {
        let refusal = |why: &str| Failure::new(Reason::Render, why);
        if self.requests.fetch_add(1, Relaxed) >= MAX_REQUESTS {
            return Err(refusal("the page has made too many requests"));
        }
        let url =
            Url::parse(&request.url).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let mut url = url.ok_or_else(|| refusal("it is not for an http or https URL"))?;
        url.set_fragment(None);
        let method = Method::try_from(request.method.as_str());
        let method = method.map_err(|_| refusal("its method is not one"))?;
        let parts = request.post_data_entries.into_iter();
        let parts: Option<Vec<_>> =
            parts.map(|part| BASE64_STANDARD.decode(part.bytes?).ok()).collect();
        let body = parts.ok_or_else(|| refusal("its body is a stream"))?.concat();
        self.bytes.spend(body.len())?;

        let headers = headers_for(&url, &request.headers, self.page);
        let is_led =
            redirected_request_id.is_some_and(|id| self.led_from_public.lock().contains(&id));
        Ok(Request {
            send: (method != Method::GET).then(|| Upload { method, body: body.into() }),
            ..Request::get(url, headers, self.allow_private && !is_led, self.page.route.clone())
        })
    }
}

/// The browser's headers and, for the page's own origin only, those that the page was asked with.
fn headers_for(url: &Url, asked: &BTreeMap<String, String>, page: &Request) -> HeaderMap {
    let parse = |(name, value): (&String, &String)| {
        Some((HeaderName::try_from(name).ok()?, HeaderValue::from_bytes(value.as_bytes()).ok()?))
    };
    let mut headers: HeaderMap = asked.iter().filter_map(parse).take(MAX_HEADERS).collect();
    let mut given = HeaderMap::new();
    if url.origin() == page.url.origin() {
        given = page.headers.clone();
        for about_the_page in [ACCEPT, CONTENT_TYPE, IF_NONE_MATCH, IF_MODIFIED_SINCE, REFERER] {
            given.remove(about_the_page);
        }
        if let Some(cookies) = merge_cookies(headers.get(COOKIE), given.get(COOKIE)) {
            given.insert(COOKIE, cookies);
        }
    }
    given.insert(ACCEPT_ENCODING, HeaderValue::from_static(crate::coding::ALL));
    headers.extend(given);
    headers
}

/// The browser's cookies are the newer. The job's stay out of the browser, where a script could
/// copy them into the page.
fn merge_cookies(browser: Option<&HeaderValue>, job: Option<&HeaderValue>) -> Option<HeaderValue> {
    fn name(pair: &str) -> &str {
        pair.split_once('=').map_or("", |(name, _)| name)
    }
    let (browser, job) = (text(browser?.as_bytes()), text(job?.as_bytes()));
    let mut pairs: Vec<&str> = browser.split(';').map(str::trim).collect();
    let newer: HashSet<&str> = pairs.iter().copied().map(name).collect();
    pairs.extend(job.split(';').map(str::trim).filter(|pair| !newer.contains(name(pair))));
    let mut merged = HeaderValue::from_bytes(pairs.join("; ").as_bytes()).ok()?;
    merged.set_sensitive(true);
    Some(merged)
}
