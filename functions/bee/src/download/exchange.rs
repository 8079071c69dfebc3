//! Sends a request, and sorts its response.

use std::time::Duration;

use honeybee_core::entry::Partial;
use honeybee_core::record::BodyInfo;
use honeybee_core::{Entry, Failure, Hop, Reason, Result, Role};
use honeybee_extract::{Robots, read_usage_headers};
use honeybee_net::{Request, Response, headers};
use http::{Method, StatusCode};
use tokio::time::Instant;

use super::body::{Body, drain};
use super::buffer::Buffer;
use super::resume::Ranges;
use super::{Downloaded, Downloader, End, Fetched, Halt, Terms, save};
use crate::policy::robots::SiteFile;
use crate::policy::throttle::Signal;
use crate::policy::{challenge, redirect, robots};

impl Downloader {
    /// Asks for an entry's body at `hop`. What could be carried on later is left in `partial`.
    pub async fn page(
        &self,
        entry: &Entry,
        hop: &Hop,
        Terms { validators, mut signals, share, plan }: Terms,
        partial: &mut Option<Box<Partial>>,
    ) -> Result<Fetched<Downloaded>> {
        let is_conditional = validators.is_some() && partial.is_none();
        let suspended = partial.as_deref().and_then(|it| self.resources.suspended.take(it));
        let connections = share.map_or(1, |share| share.connections);
        let suspended = suspended.filter(|it| it.connections == connections);
        let share = share.filter(|_| suspended.is_none());
        let (response, signal) = match suspended {
            Some(suspended) => (Ok(suspended.response), Signal::Nothing),
            None => {
                let mut request = self.page_request(entry, hop, validators, partial.as_deref());
                request.render =
                    (plan.renders && partial.is_none()).then(|| self.render(hop.url()));
                self.send(request, entry.progress.attempts).await
            }
        };
        let response = match response {
            Ok(response) => response,
            Err(halt) => return unanswered(halt, signal),
        };
        let (status, private) = (response.status, response.private);
        read_usage_headers(&response.headers, || self.agent_name(entry, hop.url()), &mut signals);
        let refused_range = status == StatusCode::RANGE_NOT_SATISFIABLE && partial.is_some();
        let is_unmodified = status == StatusCode::NOT_MODIFIED && is_conditional;
        // AWS WAF sends its challenge with 202, which only a link check must not take for the page.
        let challenge = challenge::failure(status, &response.headers)
            .filter(|_| !status.is_success() || self.spec.extract.check_links);
        let end = if let Some(failure) = challenge {
            drain(response.body).await;
            End::Failed(failure)
        } else if is_unmodified {
            let content_type = headers::content_type(&response.headers);
            drain(response.body).await;
            let body = BodyInfo { content_type, ..BodyInfo::default() };
            End::Done(Downloaded { status, body, signals, ..Downloaded::default() })
        } else if status.is_success() && entry.role == Role::Check {
            let content_type = headers::content_type(&response.headers);
            let body = BodyInfo { content_type, ..BodyInfo::default() };
            let done = |page| Downloaded { status, body, page, signals, ..Downloaded::default() };
            self.tested_page(hop, response)
                .await
                .map(done)
                .map(End::Done)
                .or_else(Halt::into_end)?
        } else if status.is_success() && hop.request.method() == Method::HEAD {
            let mut page =
                self.extractor.read_headers(hop.url(), &response.headers, self.parts(entry, hop));
            let content_type = headers::content_type(&response.headers);
            if signals.refusal(self.spec.purpose, content_type.as_deref()).is_some() {
                page = page.without_content();
            }
            drain(response.body).await;
            let body = BodyInfo { content_type, ..BodyInfo::default() };
            End::Done(Downloaded { status, body, page, signals, ..Downloaded::default() })
        } else if status.is_success() || refused_range {
            self.resources.turnstile.pass().await;
            let response = self.with_whole_range(entry, hop, response, partial.as_deref());
            let response = self.split(entry, hop, response, partial.as_deref(), share);
            let saved =
                save::save(self, entry, hop, response, signals, (connections, plan), partial).await;
            saved.map(End::Done).or_else(Halt::into_end)?
        } else {
            let next = redirect::next_hop(&response, hop, redirect::MAX_REDIRECTS);
            let next = self.within_session(entry, hop, status, next);
            drain(response.body).await;
            next.map_or_else(End::Failed, End::Redirected)
        };
        Ok(Fetched { end, signal, status: Some(status), private })
    }

    /// Asks at `hop` for the [`SiteFile`] that `entry` names.
    pub async fn robots(&self, entry: &Entry, hop: &Hop) -> Result<Fetched<Robots>> {
        let (response, mut signal) = self.send(self.robots_request(entry, hop), 0).await;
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
            let mut text = Buffer::new(&self.resources.buffers, None);
            let file = SiteFile::at(entry.url());
            let is_tdmrep = file == SiteFile::TdmRep;
            match body.fill(&mut text, robots::MAX_BYTES).await {
                // Unlike robots.txt, JSON cannot be read in part.
                Ok(false) if is_tdmrep && text.start().trim_ascii_start().starts_with(b"[") => {
                    let error = format!("it is over {} KiB", robots::MAX_BYTES >> 10);
                    End::Failed(Failure::new(Reason::TooLarge, error))
                }
                Ok(_) => {
                    let (agent, text) = (self.agent_name(entry, entry.url()), text.take().await?);
                    End::Done(match file {
                        SiteFile::Robots => Robots::parse(&text.bytes, hop.url(), &agent),
                        SiteFile::TdmRep => Robots::parse_tdmrep(&text.bytes),
                    })
                }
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

    /// Makes up for a 206 that holds other bytes than all those that are wanted.
    fn with_whole_range(
        &self,
        entry: &Entry,
        hop: &Hop,
        response: Response,
        partial: Option<&Partial>,
    ) -> Response {
        if response.status != StatusCode::PARTIAL_CONTENT || !hop.request.is_plain_get() {
            return response;
        }
        let (validator, start, total) = match partial {
            Some(partial) => (Some(partial.validator.clone()), partial.draft.size, partial.total),
            None => (headers::validator(&response.headers, self.hive.wall()), 0, None),
        };
        let Some(validator) = validator else { return response };
        let ranges = Ranges {
            transport: self.resources.transport.clone(),
            request: self.page_request(entry, hop, None, partial),
            interval: self.spec.host_limits.share(self.credentials.layout.split).interval,
            validator,
        };
        ranges.complete(response, start, total)
    }

    pub(super) async fn send(
        &self,
        request: Request,
        attempts: u32,
    ) -> (Result<Response, Halt>, Signal) {
        let (url, is_rendered) = (request.url.clone(), request.render.is_some());
        let started = Instant::now();
        let sent = tokio::time::timeout(self.spec.timeout, self.resources.transport.send(request));
        let failure = match self.abort.run_until_cancelled(sent).await {
            Some(Ok(Ok(response))) => {
                self.cookies.store(&url, &response.headers, self.hive.wall());
                if let Some(rendered) = &response.rendered {
                    self.cookies.store_changes(&rendered.cookies, self.hive.wall());
                }
                let retry_after = headers::retry_after(&response.headers, self.hive.wall());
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

pub(super) fn unanswered<T>(halt: Halt, signal: Signal) -> Result<Fetched<T>> {
    Ok(Fetched { end: halt.into_end()?, signal, status: None, private: false })
}
