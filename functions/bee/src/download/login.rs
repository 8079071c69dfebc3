//! The requests of a login, and the responses that show that its session has ended.

use bytes::Bytes;
use honeybee_core::crawl::is_logout;
use honeybee_core::spec::ExtractOptions;
use honeybee_core::{Entry, Error, Failure, Hop, Reason, Result, Role};
use honeybee_extract::Document;
use honeybee_net::browsing::{Browsing, Login};
use honeybee_net::{Render, Request, Response, coding, headers};
use http::header::{ACCEPT, ACCEPT_ENCODING, CONTENT_TYPE, ORIGIN, REFERER};
use http::{HeaderValue, StatusCode};
use url::Url;

use super::body::{Body, drain};
use super::buffer::Buffer;
use super::exchange::unanswered;
use super::request::set_default;
use super::{Downloader, End, Fetched, Halt};
use crate::policy::login_page::{LoginPage, MAX_PAGE_BYTES};
use crate::policy::throttle::Signal;
use crate::policy::{self, accept, redirect, referrer};

/// What a browser would show. It is never stored.
pub struct Shown {
    pub status: StatusCode,
    pub content_type: Option<String>,
    pub body: Bytes,
}

impl Downloader {
    /// `from` is the page whose form led here, and `body` is sent for as long as `hop` is its POST.
    pub fn login_request(
        &self,
        entry: &Entry,
        hop: &Hop,
        from: Option<&Url>,
        body: Option<&Bytes>,
    ) -> Request {
        let mut request = self.request(entry, hop);
        let headers = &mut request.headers;
        set_default(headers, ACCEPT, accept::of(hop.url(), Role::Page, &ExtractOptions::default()));
        set_default(headers, ACCEPT_ENCODING, coding::ALL);
        if let Some(referrer) = from.and_then(|page| referrer::of(page.as_str(), hop.url())) {
            set_default(headers, REFERER, &referrer);
        }
        if let (Some(upload), Some(page), Some(body)) = (&mut request.send, from, body) {
            upload.body = body.clone();
            set_default(headers, ORIGIN, &page.origin().ascii_serialization());
            // A type that the user gave is that of the job's own bodies.
            let own = hop.request.payload.as_ref().and_then(|it| it.content_type.as_deref());
            if let Some(Ok(own)) = own.map(HeaderValue::from_str) {
                headers.insert(CONTENT_TYPE, own);
            }
        }
        request
    }

    /// An error page is shown like any other, unless its status says that the site is down.
    pub async fn login_response(&self, request: Request, hop: &Hop) -> Result<Fetched<Shown>> {
        let (response, mut signal) = self.send(request, 0).await;
        let response = match response {
            Ok(response) => response,
            Err(Halt::Failed(failure)) if failure.is_shortage => {
                return Err(Error::unavailable("log in", failure));
            }
            Err(halt) => return unanswered(halt, signal),
        };
        // A password is slow to check on purpose, which says nothing of the host.
        if let Signal::Answered { latency } = &mut signal {
            *latency = None;
        }
        let (status, private) = (response.status, response.private);
        let end = match redirect::next_hop(&response, hop, redirect::MAX_REDIRECTS) {
            Err(failure) if failure.reason == Reason::HttpStatus && !failure.is_transient => {
                let content_type = headers::content_type(&response.headers);
                let mut body = Body::new(self, &response.headers, response.body, 0, None);
                let mut buffer = Buffer::new(&self.resources.buffers, None);
                match body.fill(&mut buffer, MAX_PAGE_BYTES).await {
                    Ok(_) => {
                        End::Done(Shown { status, content_type, body: buffer.take().await?.bytes })
                    }
                    Err(halt) => halt.into_end()?,
                }
            }
            next => {
                drain(response.body).await;
                next.map_or_else(End::Failed, End::Redirected)
            }
        };
        Ok(Fetched { end, signal, status: Some(status), private })
    }

    pub async fn browser_login(
        &self,
        entry: &Entry,
        hop: &Hop,
        values: &[(String, String)],
    ) -> Result<Fetched<Login>> {
        let mut render = Render { wait_for: None, ..self.render(hop.url()) };
        render.browsing = Browsing {
            job: render.browsing.job,
            cookies: render.browsing.cookies,
            login: values.to_vec(),
            ..Browsing::default()
        };
        let request =
            Request { render: Some(render), ..self.login_request(entry, hop, None, None) };
        let (response, signal) = self.send(request, 0).await;
        let Response { status, private, rendered, .. } = match response {
            Ok(response) => response,
            Err(halt) => return unanswered(halt, signal),
        };
        let unfinished = || {
            End::Failed(policy::login::failed(
                "the browser did not get to fill in its form. If it is a portable Bee's, upgrade that",
            ))
        };
        let end = rendered.and_then(|it| it.login).map_or_else(unfinished, End::Done);
        Ok(Fetched { end, signal, status: Some(status), private })
    }

    /// `None` if the job has no login, or if the login page is the very thing that was asked for.
    fn login_page_for(&self, entry: &Entry) -> Option<&LoginPage> {
        self.login_page.as_ref().filter(|page| !page.is_at(entry.url()))
    }

    /// Where a response leads that is no success, unless that is to log in or to log out.
    pub(super) fn within_session(
        &self,
        entry: &Entry,
        hop: &Hop,
        status: StatusCode,
        next: Result<Hop, Failure>,
    ) -> Result<Hop, Failure> {
        match (self.login_page_for(entry), next) {
            (Some(page), Ok(next)) if page.is_at(next.url()) => Err(sent_back()),
            (Some(page), _)
                if status == StatusCode::UNAUTHORIZED && page.is_on_site_of(hop.url()) =>
            {
                Err(Failure::new(Reason::Login, "it answers 401 Unauthorized"))
            }
            (_, Ok(next)) if self.login_page.is_some() && is_logout(next.url()) => {
                Err(Failure::new(Reason::Logout, "it redirects to a URL that would log out"))
            }
            (_, next) => next,
        }
    }

    /// Fails a page that has the login form in place of its own content.
    pub(super) fn check_session(&self, entry: &Entry, document: &Document) -> Result<(), Failure> {
        let page = self.login_page_for(entry).filter(|page| page.is_on_site_of(document.url));
        if page.is_some_and(|page| page.is_shown_by(document)) { Err(sent_back()) } else { Ok(()) }
    }
}

fn sent_back() -> Failure {
    Failure::new(Reason::Login, "it leads back to the login page")
}
