//! Makes the requests of one page, with no more rights than the page has.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

use base64::prelude::{BASE64_STANDARD, Engine};
use honeybee_core::request::MAX_BODY_BYTES;
use honeybee_core::{Failure, Host, Payload, Reason};
use http::header::{
    ACCEPT, ACCEPT_ENCODING, ACCEPT_LANGUAGE, CONTENT_TYPE, COOKIE, IF_MODIFIED_SINCE,
    IF_NONE_MATCH, REFERER, USER_AGENT,
};
use http::{HeaderMap, HeaderName, HeaderValue, Method, StatusCode};
use parking_lot::Mutex;
use serde::Deserialize;
use tokio::sync::Semaphore;
use url::Url;

use super::cache::Cache;
use super::gates::Gates;
use super::resource::{Budget, Resource};
use crate::browsing::{BrowserCookie, Exchange};
use crate::header_text::to_text;
use crate::headers::text;
use crate::transport::{Render, Request, Transport, Upload};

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
    fn is_wanted(&self, shows_images: bool) -> bool {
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
        let is_shown = shows_images && matches!(self.resource_type.as_str(), "Image" | "Font");
        (WANTED.contains(&self.resource_type.as_str()) || is_shown) && !is_decoration
    }
}

/// What the pages of one process share.
pub(super) struct Network {
    pub transport: Arc<dyn Transport>,
    pub gates: Gates,
    pub cache: Cache,
}

pub(super) struct Relay<'a> {
    network: &'a Network,
    render: &'a Render,
    /// The request for the page itself.
    page: &'a Request,
    allow_private: bool,
    /// The requests that a public address has redirected.
    led_from_public: Mutex<HashSet<String>>,
    at_once: Semaphore,
    requests: AtomicUsize,
    bytes: Budget,
    exchanges: Mutex<Vec<Exchange>>,
    /// The requests for its site's scripts and data that have no usable answer, or none yet.
    unanswered: AtomicUsize,
    /// Whether it has loaded a frame from another origin than the page's.
    has_foreign_frames: AtomicBool,
    /// The status with which the last request that held a password was turned down.
    login_refusal: Mutex<Option<StatusCode>>,
}

impl<'a> Relay<'a> {
    pub fn new(
        network: &'a Network,
        render: &'a Render,
        page: &'a Request,
        page_is_private: bool,
    ) -> Self {
        Self {
            network,
            render,
            page,
            allow_private: page.allow_private && page_is_private,
            led_from_public: Mutex::default(),
            at_once: Semaphore::new(MAX_AT_ONCE),
            requests: AtomicUsize::new(0),
            bytes: Budget::new(MAX_BYTES),
            exchanges: Mutex::default(),
            unanswered: AtomicUsize::new(0),
            has_foreign_frames: AtomicBool::new(false),
            login_refusal: Mutex::default(),
        }
    }

    pub fn user_agent(&self) -> Option<String> {
        self.page.headers.get(USER_AGENT).map(|agent| text(agent.as_bytes()))
    }

    /// Whether a request that is not for the page itself is to be made. A frame's is on the same site.
    pub fn wants(&self, paused: &Paused) -> bool {
        let is_own_frame = || paused.request.url.parse().is_ok_and(|url| self.is_on_site(&url));
        paused.is_wanted(self.render.browsing.actions.screenshot)
            || (paused.resource_type == "Document"
                && paused.request.method == "GET"
                && is_own_frame())
    }

    pub fn is_on_site(&self, url: &Url) -> bool {
        // As for a browser, the ports of one address are one site.
        url.host() == self.page.url.host()
            || Host::of(url).site() == Host::of(&self.page.url).site()
    }

    pub async fn fetch(&self, paused: Paused) -> Result<Resource, Failure> {
        let id = paused.request_id.clone();
        let is_static =
            matches!(paused.resource_type.as_str(), "Script" | "Stylesheet" | "Image" | "Font");
        let is_needed = matches!(paused.resource_type.as_str(), "Script" | "XHR" | "Fetch")
            && paused.request.url.parse().is_ok_and(|url| self.is_on_site(&url));
        self.unanswered.fetch_add(is_needed.into(), Relaxed);
        let is_frame = paused.resource_type == "Document";
        let request = self.admit(paused)?;
        let is_foreign = is_frame && request.url.origin() != self.page.url.origin();
        self.has_foreign_frames.fetch_or(is_foreign, Relaxed);
        let sent = request.send.iter().flat_map(|it| self.login_fields_in(&it.body));
        let logs_in = sent.into_iter().any(|field| !names_the_user(&field));
        let browsing = &self.render.browsing;
        let asked = browsing.keeps_requests.then(|| request.clone());
        let is_conditional =
            [IF_NONE_MATCH, IF_MODIFIED_SINCE].iter().any(|it| request.headers.contains_key(it));
        let resource = match browsing
            .job
            .as_ref()
            .filter(|_| is_static && request.send.is_none() && !is_conditional)
        {
            Some(job) => self.network.cache.get(job, request, |request| self.send(request)).await?,
            None => self.send(request).await?,
        };
        let is_usable = !matches!(resource.status.as_u16(), 429 | 500..);
        self.unanswered.fetch_sub((is_needed && is_usable).into(), Relaxed);
        if logs_in {
            *self.login_refusal.lock() = Some(resource.status).filter(|it| it.as_u16() >= 400);
        }
        if resource.status.is_redirection() && !resource.private {
            self.led_from_public.lock().insert(id);
        }
        self.exchanges.lock().extend(asked.and_then(|request| exchange(request, &resource)));
        Ok(resource)
    }

    async fn send(&self, request: Request) -> Result<Resource, Failure> {
        let _place = self.at_once.acquire().await;
        let _permit = self.network.gates.enter(&request.url, self.render.limits).await;
        Resource::read(self.network.transport.send(request).await?, &self.bytes).await
    }

    pub fn has_foreign_frames(&self) -> bool {
        self.has_foreign_frames.load(Relaxed)
    }

    pub fn has_unanswered(&self) -> bool {
        self.unanswered.load(Relaxed) > 0
    }

    pub fn login_refusal(&self) -> Option<StatusCode> {
        *self.login_refusal.lock()
    }

    pub fn take_exchanges(&self) -> Vec<Exchange> {
        std::mem::take(&mut self.exchanges.lock())
    }

    /// The names of the login's fields whose values are in `text`: as they were typed, or as a form
    /// or JSON would spell them.
    fn login_fields_in(&self, text: &[u8]) -> Vec<String> {
        let holds = |value: &str| {
            let is_in_json = String::from_utf8_lossy(text)
                .contains(serde_json::json!(value).to_string().trim_matches('"'));
            is_in_json || url::form_urlencoded::parse(text).any(|(_, own)| own == value)
        };
        let found = self.render.browsing.login.iter().filter(|(_, it)| it.len() >= 4 && holds(it));
        found.map(|(name, _)| name.to_lowercase()).collect()
    }

    /// Only a user's name may be in a URL, and only within the site.
    fn would_leak_login(&self, url: &Url, body: &[u8]) -> bool {
        let is_safe =
            self.is_on_site(url) && (url.scheme() == "https" || self.page.url.scheme() == "http");
        let in_url = self.login_fields_in(url.query().unwrap_or_default().as_bytes());
        in_url.iter().any(|field| !is_safe || !names_the_user(field))
            || !(is_safe || self.login_fields_in(body).is_empty())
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

        if self.would_leak_login(&url, &body) {
            return Err(refusal(
                "it would send a login's value to another site, in the clear or in a URL",
            ));
        }
        let headers = headers_for(&url, &request.headers, self.page, &self.render.browsing.cookies);
        let is_led =
            redirected_request_id.is_some_and(|id| self.led_from_public.lock().contains(&id));
        Ok(Request {
            send: (method != Method::GET).then(|| Upload { method, body: body.into() }),
            ..Request::get(url, headers, self.allow_private && !is_led, self.page.route.clone())
        })
    }
}

fn names_the_user(field: &str) -> bool {
    let has = |words: &[&str]| words.iter().any(|word| field.contains(word));
    has(&["user", "mail", "login", "name"])
        && !has(&["pass", "pw", "secret", "pin", "key", "token"])
}

/// The browser's headers and, for the page's own origin only, those that the page was asked with.
fn headers_for(
    url: &Url,
    asked: &BTreeMap<String, String>,
    page: &Request,
    jar: &[BrowserCookie],
) -> HeaderMap {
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
        let typed = given.remove(COOKIE);
        // What a script sets for itself stands, but not what the browser adds to every request.
        for own in headers.keys().filter(|name| ![USER_AGENT, ACCEPT_LANGUAGE].contains(name)) {
            given.remove(own);
        }
        given.extend(
            merge_cookies(headers.get(COOKIE), typed, jar).map(|cookies| (COOKIE, cookies)),
        );
    }
    given.insert(ACCEPT_ENCODING, HeaderValue::from_static(crate::coding::ALL));
    headers.extend(given);
    headers
}

/// Adds what was typed with `--header` to the browser's cookies. That is whatever the page was asked
/// with that is not from the `jar`. It stays out of the browser, which would send it to any port.
fn merge_cookies(
    browser: Option<&HeaderValue>,
    page: Option<HeaderValue>,
    jar: &[BrowserCookie],
) -> Option<HeaderValue> {
    fn name(pair: &str) -> &str {
        pair.split_once('=').map_or("", |(name, _)| name)
    }
    let (browser, page) =
        (browser.map(|it| text(it.as_bytes())).unwrap_or_default(), text(page?.as_bytes()));
    let mut pairs: Vec<&str> =
        browser.split(';').map(str::trim).filter(|it| !it.is_empty()).collect();
    let known: HashSet<&str> =
        pairs.iter().copied().map(name).chain(jar.iter().map(|it| it.name.as_str())).collect();
    pairs.extend(page.split(';').map(str::trim).filter(|pair| !known.contains(name(pair))));
    let mut merged =
        HeaderValue::from_bytes(pairs.join("; ").as_bytes()).ok().filter(|it| !it.is_empty())?;
    merged.set_sensitive(true);
    Some(merged)
}

/// `None` for what a replayer would never ask for, or could not look up.
fn exchange(Request { url, headers, send, .. }: Request, resource: &Resource) -> Option<Exchange> {
    let payload = match send {
        Some(Upload { method, body }) => {
            let body = String::from_utf8(body.into())
                .ok()
                .filter(|it| it.len() <= MAX_BODY_BYTES && method != Method::OPTIONS)?;
            Some(Payload::new(method, Some(body), crate::headers::content_type(&headers)))
        }
        None => None,
    };
    let Resource { status, headers, body, .. } = resource;
    Some(Exchange {
        url,
        payload,
        status: status.as_u16(),
        headers: to_text(headers),
        body: body.to_vec(),
    })
}
