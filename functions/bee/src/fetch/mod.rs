//! One request, from its headers to its stored body.

mod body;
pub mod coding;
mod cookies;
mod digests;
mod download;
pub mod files;
pub mod headers;
mod kit;
mod pack;
pub mod parking;
mod reading;
pub mod unpack;

use std::time::Duration;

use honeybee_core::Result;
use honeybee_core::entry::{Entry, Hop, Partial, Role};
use honeybee_core::record::{Reason, Record};
use honeybee_extract::{Page, Robots};
use http::StatusCode;
pub use kit::Kit;
use tokio::time::Instant;

use self::body::Body;
use crate::Failure;
use crate::pace::Sign;
use crate::web::{Request, Response};

/// As browsers allow. RFC 9309 asks for five on the way to robots.txt.
pub const MAX_REDIRECTS: u32 = 20;
const MAX_ROBOTS_REDIRECTS: u32 = 5;
const MAX_ROBOTS_BYTES: usize = 512 << 10;

/// How a request ended, and what it showed of its host.
pub struct Fetched<T> {
    pub end: End<T>,
    pub sign: Sign,
    pub status: Option<StatusCode>,
    /// Whether the response came from a private address.
    pub private: bool,
}

pub enum End<T> {
    Done(T),
    Redirected(Hop),
    Failed(Failure),
    /// The step ended first.
    Stopped,
}

/// A body that is stored whole.
pub struct Stored {
    /// The fields of the record that describe the body.
    pub record: Record,
    pub page: Page,
}

/// Why a download did not end with a body.
enum Halt {
    Failed(Failure),
    Stopped,
    Hive(honeybee_core::Error),
}

impl From<Failure> for Halt {
    fn from(failure: Failure) -> Self {
        Self::Failed(failure)
    }
}

impl From<honeybee_core::Error> for Halt {
    fn from(error: honeybee_core::Error) -> Self {
        Self::Hive(error)
    }
}

impl Halt {
    fn into_end<T>(self) -> Result<End<T>> {
        match self {
            Self::Failed(failure) => Ok(End::Failed(failure)),
            Self::Stopped => Ok(End::Stopped),
            Self::Hive(error) => Err(error),
        }
    }
}

/// Asks for an entry's body at `hop`. What could be carried on later is left in `partial`.
pub async fn page(
    kit: &Kit,
    entry: &Entry,
    hop: &Hop,
    partial: &mut Option<Box<Partial>>,
) -> Result<Fetched<Stored>> {
    let mut headers = headers::for_request(kit, entry, hop);
    headers::negotiate(&mut headers, &kit.spec, entry, partial.as_deref());
    let condition = kit.condition(entry, hop).filter(|_| partial.is_none());
    if let Some(condition) = condition {
        headers::make_conditional(&mut headers, condition);
    }
    let render = kit.render().filter(|_| entry.role == Role::Page && partial.is_none());
    let request = Request { render, ..kit.request(hop, headers) };
    let (response, sign) = match partial.as_deref().and_then(|partial| kit.parking.take(partial)) {
        Some(parked) => (parked.response, Sign::Nothing),
        None => match send(kit, request, entry.progress.attempts).await {
            Ok(answer) => answer,
            Err(fetched) => return fetched.cast(),
        },
    };
    let (status, private) = (response.status, response.private);
    let refused_range = status == StatusCode::RANGE_NOT_SATISFIABLE && partial.is_some();
    let is_unmodified = status == StatusCode::NOT_MODIFIED && condition.is_some();
    let end = if is_unmodified || (status.is_success() && entry.role == Role::Check) {
        End::Done(without_body(response).await)
    } else if status.is_success() || refused_range {
        let stored = download::store(kit, entry, hop, response, partial).await;
        stored.map(End::Done).or_else(Halt::into_end)?
    } else {
        turn_away(response, hop, MAX_REDIRECTS).await.map_or_else(End::Failed, End::Redirected)
    };
    Ok(Fetched { end, sign, status: Some(status), private })
}

async fn without_body(response: Response) -> Stored {
    let (status, content_type) =
        (response.status.as_u16(), headers::content_type(&response.headers));
    body::drain(response.body).await;
    Stored {
        record: Record { status: Some(status), content_type, ..Record::default() },
        page: Page::default(),
    }
}

/// Asks for robots.txt at `hop`, on behalf of `entry`.
pub async fn robots(kit: &Kit, entry: &Entry, hop: &Hop) -> Result<Fetched<Robots>> {
    let request = kit.request(hop, headers::for_request(kit, entry, hop));
    let (response, mut sign) = match send(kit, request, 0).await {
        Ok(answer) => answer,
        Err(fetched) => return fetched.cast(),
    };
    // A small static file says nothing of how long the host takes over a page.
    if let Sign::Answered { latency } = &mut sign {
        *latency = None;
    }
    let (status, private) = (response.status, response.private);
    let end = if status.is_success() {
        let mut body = Body::new(kit, &response.headers, response.body, 0, None);
        let mut text = Vec::new();
        match body.fill(&mut text, MAX_ROBOTS_BYTES).await {
            Ok(_) => End::Done(Robots::parse(&text, &hop.url, kit.product_token())),
            Err(halt) => halt.into_end()?,
        }
    } else {
        let is_unavailable = status.is_server_error() || status == StatusCode::TOO_MANY_REQUESTS;
        match turn_away(response, hop, MAX_ROBOTS_REDIRECTS).await {
            // RFC 9309, 2.3.1: where there is no file, there are no rules.
            Err(_) if !is_unavailable => End::Done(Robots::default()),
            Err(failure) => End::Failed(failure),
            Ok(hop) => End::Redirected(hop),
        }
    };
    Ok(Fetched { end, sign, status: Some(status), private })
}

/// A request that got no response.
struct Unanswered(Halt, Sign);

impl Unanswered {
    fn cast<T>(self) -> Result<Fetched<T>> {
        Ok(Fetched { end: self.0.into_end()?, sign: self.1, status: None, private: false })
    }
}

async fn send(kit: &Kit, request: Request, attempts: u32) -> Result<(Response, Sign), Unanswered> {
    let (url, is_rendered) = (request.url.clone(), request.render.is_some());
    let started = Instant::now();
    let sent = kit
        .abort
        .run_until_cancelled(tokio::time::timeout(kit.spec.timeout, kit.web.send(request)));
    let failure = match sent.await {
        Some(Ok(Ok(response))) => {
            kit.cookies.store(&url, &response.headers);
            let sign = match response.status {
                StatusCode::TOO_MANY_REQUESTS | StatusCode::SERVICE_UNAVAILABLE => {
                    let retry_after = headers::retry_after(&response.headers, kit.hive.now());
                    let is_down =
                        response.status == StatusCode::SERVICE_UNAVAILABLE && retry_after.is_none();
                    Sign::Overloaded { retry_after, is_down }
                }
                // The time that a browser takes says nothing of the host.
                _ => Sign::Answered { latency: (!is_rendered).then(|| started.elapsed()) },
            };
            return Ok((response, sign));
        }
        Some(Ok(Err(failure))) => failure,
        Some(Err(_)) => {
            Failure::new(Reason::Timeout, format!("no response in {:?}", kit.spec.timeout))
        }
        None => return Err(Unanswered(Halt::Stopped, Sign::Nothing)),
    };
    let silent =
        || Sign::Silent { failure: failure.clone(), max_strikes: kit.spec.retries.max(3) + 1 };
    let sign = match failure.reason {
        Reason::Connect => silent(),
        Reason::Dns if failure.may_pass => silent(),
        Reason::Dns | Reason::PrivateAddress => Sign::NotSent,
        // One URL that always hangs is no evidence against its host, however often it does.
        Reason::Timeout if attempts == 0 => silent(),
        _ => Sign::Nothing,
    };
    Err(Unanswered(failure.into(), sign))
}

/// Deals with a response whose body is not wanted: a redirect or an error.
pub async fn turn_away(response: Response, from: &Hop, max_redirects: u32) -> Result<Hop, Failure> {
    let Response { status, headers, private, body } = response;
    body::drain(body).await;
    let is_redirect = matches!(status.as_u16(), 301 | 302 | 303 | 307 | 308);
    let location = headers::location(&headers, &from.url).filter(|_| is_redirect);
    let url = location.ok_or_else(|| Failure::from_status(status))??;
    if from.redirects >= max_redirects {
        return Err(Failure::new(Reason::Redirect, format!("more than {max_redirects} redirects")));
    }
    Ok(Hop { url, redirects: from.redirects + 1, may_be_private: from.may_be_private && private })
}

impl Sign {
    /// How long the host asked to be left alone.
    pub fn retry_after(&self) -> Option<Duration> {
        if let Self::Overloaded { retry_after, .. } = self { *retry_after } else { None }
    }
}
