//! Puts a request together, sends it, and sorts its response.

use std::time::Duration;

use honeybee_core::Result;
use honeybee_core::entry::{Entry, Hop, Partial, Role};
use honeybee_core::failure::Failure;
use honeybee_core::outcome::Reason;
use honeybee_core::record::BodyInfo;
use honeybee_core::settings::PrivateAddresses;
use honeybee_core::spec::{Spec, StoreMode};
use honeybee_extract::Robots;
use honeybee_net::{Render, Request, Response, coding, headers};
use http::header::{ACCEPT, ACCEPT_ENCODING, COOKIE, IF_MODIFIED_SINCE, IF_NONE_MATCH, USER_AGENT};
use http::{HeaderValue, StatusCode};
use tokio::time::Instant;

use super::body::{Body, drain};
use super::{Downloaded, Downloader, End, Fetched, Halt, Validators, resume, save};
use crate::policy::credentials::secret;
use crate::policy::throttle::Signal;
use crate::policy::{redirect, robots};

impl Downloader {
    /// Asks for an entry's body at `hop`. What could be carried on later is left in `partial`.
    pub async fn page(
        &self,
        entry: &Entry,
        hop: &Hop,
        validators: Option<Validators>,
        partial: &mut Option<Box<Partial>>,
    ) -> Result<Fetched<Downloaded>> {
        let is_conditional = validators.is_some() && partial.is_none();
        let suspended = partial.as_deref().and_then(|it| self.resources.suspended.take(it));
        let (response, signal) = match suspended {
            Some(suspended) => (Ok(suspended.response), Signal::Nothing),
            None => {
                let request = self.page_request(entry, hop, validators, partial.as_deref());
                self.send(request, entry.progress.attempts).await
            }
        };
        let response = match response {
            Ok(response) => response,
            Err(halt) => return unanswered(halt, signal),
        };
        let (status, private) = (response.status, response.private);
        let refused_range = status == StatusCode::RANGE_NOT_SATISFIABLE && partial.is_some();
        let is_unmodified = status == StatusCode::NOT_MODIFIED && is_conditional;
        let end = if is_unmodified || (status.is_success() && entry.role == Role::Check) {
            let content_type = headers::content_type(&response.headers);
            drain(response.body).await;
            let body = BodyInfo { content_type, ..BodyInfo::default() };
            End::Done(Downloaded { status, body, ..Downloaded::default() })
        } else if status.is_success() || refused_range {
            let saved = save::save(self, entry, hop, response, partial).await;
            saved.map(End::Done).or_else(Halt::into_end)?
        } else {
            let next = redirect::next_hop(&response, hop, redirect::MAX_REDIRECTS);
            drain(response.body).await;
            next.map_or_else(End::Failed, End::Redirected)
        };
        Ok(Fetched { end, signal, status: Some(status), private })
    }

    /// Asks for robots.txt at `hop`, on behalf of `entry`.
    pub async fn robots(&self, entry: &Entry, hop: &Hop) -> Result<Fetched<Robots>> {
        let (response, mut signal) = self.send(self.request(entry, hop), 0).await;
        let response = match response {
            Ok(response) => response,
            Err(halt) => return unanswered(halt, signal),
        };
        // A small static file says nothing of how long the host takes over a page.
        if let Signal::Answered { latency } = &mut signal {
            *latency = None;
        }
        let (status, private) = (response.status, response.private);
        let end = if status.is_success() {
            let mut body = Body::new(self, &response.headers, response.body, 0, None);
            let (mut text, agent) = (Vec::new(), robots::product_token(&self.spec.user_agent));
            match body.fill(&mut text, robots::MAX_BYTES).await {
                Ok(_) => End::Done(Robots::parse(&text, hop.url(), agent)),
                Err(halt) => halt.into_end()?,
            }
        } else {
            let next = redirect::next_hop(&response, hop, robots::MAX_REDIRECTS);
            drain(response.body).await;
            match next {
                Ok(hop) => End::Redirected(hop),
                Err(_) if robots::is_absent(status) => End::Done(Robots::default()),
                Err(failure) => End::Failed(failure),
            }
        };
        Ok(Fetched { end, signal, status: Some(status), private })
    }

    fn request(&self, entry: &Entry, hop: &Hop) -> Request {
        let mut headers = self.credentials.headers_for(entry, hop.url());
        let typed = headers.get_all(COOKIE).iter().map(|value| headers::text(value.as_bytes()));
        let cookies: Vec<String> = typed.chain(self.cookies.pairs(hop.url())).collect();
        if let Some(value) = secret(&cookies.join("; ")).filter(|value| !value.is_empty()) {
            headers.insert(COOKIE, value);
        }
        if let Ok(agent) = HeaderValue::from_str(&self.spec.user_agent) {
            headers.entry(USER_AGENT).or_insert(agent);
        }
        headers.entry(ACCEPT).or_insert(HeaderValue::from_static("*/*"));
        let allow_private = match self.resources.private_addresses {
            PrivateAddresses::Never => false,
            PrivateAddresses::WhenGiven => hop.may_be_private,
            PrivateAddresses::Always => true,
        };
        Request::get(hop.url().clone(), headers, allow_private, self.route.clone())
    }

    fn page_request(
        &self,
        entry: &Entry,
        hop: &Hop,
        validators: Option<Validators>,
        partial: Option<&Partial>,
    ) -> Request {
        let mut request = self.request(entry, hop);
        let codings = match self.spec.store {
            // Only a body that is sent as it is can be resumed.
            _ if partial.is_some() || entry.progress.long => "identity",
            // A pack keeps the body as it came, and every reader of archives knows gzip.
            StoreMode::Warc => "gzip",
            StoreMode::Files | StoreMode::None => coding::ALL,
        };
        request.headers.entry(ACCEPT_ENCODING).or_insert(HeaderValue::from_static(codings));
        if let Some(partial) = partial {
            resume::ask_for_the_rest(&mut request.headers, partial);
            return request;
        }
        if let Some(Validators { etag, last_modified }) = validators {
            for (name, value) in [(IF_NONE_MATCH, etag), (IF_MODIFIED_SINCE, last_modified)] {
                if let Some(Ok(value)) = value.map(HeaderValue::try_from) {
                    request.headers.insert(name, value);
                }
            }
        }
        Request { render: self.render().filter(|_| entry.role == Role::Page), ..request }
    }

    fn render(&self) -> Option<Render> {
        let Spec { wait_for, timeout, max_size, host_limits, .. } = &self.spec;
        self.spec.render.then(|| Render {
            wait_for: wait_for.clone(),
            timeout: *timeout,
            limits: host_limits.share(self.credentials.layout.split),
            max_size: *max_size,
        })
    }

    async fn send(&self, request: Request, attempts: u32) -> (Result<Response, Halt>, Signal) {
        let (url, is_rendered) = (request.url.clone(), request.render.is_some());
        let started = Instant::now();
        let sent = tokio::time::timeout(self.spec.timeout, self.resources.transport.send(request));
        let failure = match self.abort.run_until_cancelled(sent).await {
            Some(Ok(Ok(response))) => {
                self.cookies.store(&url, &response.headers);
                let retry_after = headers::retry_after(&response.headers, self.hive.now());
                // The time that a browser takes says nothing of the host.
                let latency = (!is_rendered).then(|| started.elapsed());
                let signal = Signal::of_response(response.status, retry_after, latency);
                return (Ok(response), signal);
            }
            Some(Ok(Err(failure))) => failure,
            Some(Err(_)) => no_response(self.spec.timeout),
            None => return (Err(Halt::Stopped), Signal::Nothing),
        };
        let signal = Signal::of_failure(&failure, attempts, self.spec.retries);
        (Err(failure.into()), signal)
    }
}

fn no_response(timeout: Duration) -> Failure {
    Failure::new(Reason::Timeout, format!("no response in {timeout:?}"))
}

fn unanswered<T>(halt: Halt, signal: Signal) -> Result<Fetched<T>> {
    Ok(Fetched { end: halt.into_end()?, signal, status: None, private: false })
}
