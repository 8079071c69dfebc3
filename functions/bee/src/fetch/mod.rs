//! One request, from its headers to its stored body.

mod body;
pub mod coding;
mod cookies;
mod digests;
mod download;
pub mod files;
mod headers;
mod kit;
mod pack;
pub mod parking;
pub mod unpack;

use std::time::Duration;

use honeybee_hive::Result;
use honeybee_hive::entry::{Entry, Hop, Partial};
use honeybee_hive::record::{Reason, Record};
use honeybee_page::{Page, Robots};
use http::{HeaderMap, StatusCode};
pub use kit::Kit;
use tokio::time::Instant;

use self::body::Body;
use crate::Failure;

use crate::pace::Sign;
use crate::web::{Request, Response};

/// As browsers allow. RFC 9309 asks for five on the way to robots.txt.
const MAX_REDIRECTS: u32 = 20;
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
    Hive(honeybee_hive::Error),
}

impl From<Failure> for Halt {
    fn from(failure: Failure) -> Self {
        Self::Failed(failure)
    }
}

impl From<honeybee_hive::Error> for Halt {
    fn from(error: honeybee_hive::Error) -> Self {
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
    let parked = kit.parking.as_ref().zip(partial.as_deref());
    let (response, sign) =
        match parked.and_then(|(lot, partial)| lot.take(&parking::place(partial))) {
            Some(parked) => (parked.response, Sign::Nothing),
            None => match send(kit, hop, headers, entry.progress.attempts).await {
                Ok(answer) => answer,
                Err(fetched) => return fetched.cast(),
            },
        };
    let (status, private) = (response.status, response.private);
    let refused_range = status == StatusCode::RANGE_NOT_SATISFIABLE && partial.is_some();
    let end = if status.is_success() || refused_range {
        let stored = download::store(kit, entry, hop, response, partial).await;
        stored.map(End::Done).or_else(Halt::into_end)?
    } else {
        turn_away(response, hop, MAX_REDIRECTS).await
    };
    Ok(Fetched { end, sign, status: Some(status), private })
}

/// Asks for robots.txt at `hop`, on behalf of `entry`.
pub async fn robots(kit: &Kit, entry: &Entry, hop: &Hop) -> Result<Fetched<Robots>> {
    let headers = headers::for_request(kit, entry, hop);
    let (response, mut sign) = match send(kit, hop, headers, 0).await {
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
            End::Failed(_) if !is_unavailable => End::Done(Robots::default()),
            end => end,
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

async fn send(
    kit: &Kit,
    hop: &Hop,
    headers: HeaderMap,
    attempts: u32,
) -> Result<(Response, Sign), Unanswered> {
    let allow_private = kit.allows_private(hop.may_be_private);
    let request = Request::get(hop.url.clone(), headers, allow_private, kit.route.clone());
    let started = Instant::now();
    let sent = kit
        .abort
        .run_until_cancelled(tokio::time::timeout(kit.spec.timeout, kit.web.send(request)));
    let failure = match sent.await {
        Some(Ok(Ok(response))) => {
            kit.cookies.store(&hop.url, &response.headers);
            let sign = match response.status {
                StatusCode::TOO_MANY_REQUESTS | StatusCode::SERVICE_UNAVAILABLE => {
                    let retry_after = headers::retry_after(&response.headers, kit.hive.now());
                    let is_down =
                        response.status == StatusCode::SERVICE_UNAVAILABLE && retry_after.is_none();
                    Sign::Overloaded { retry_after, is_down }
                }
                _ => Sign::Answered { latency: Some(started.elapsed()) },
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
async fn turn_away<T>(response: Response, from: &Hop, max_redirects: u32) -> End<T> {
    let Response { status, headers, private, body } = response;
    body::drain(body).await;
    let is_redirect = matches!(status.as_u16(), 301 | 302 | 303 | 307 | 308);
    match headers::location(&headers, &from.url).filter(|_| is_redirect) {
        None => End::Failed(Failure::from_status(status)),
        Some(Err(failure)) => End::Failed(failure),
        Some(Ok(_)) if from.redirects >= max_redirects => End::Failed(Failure::new(
            Reason::Redirect,
            format!("more than {max_redirects} redirects"),
        )),
        Some(Ok(url)) => End::Redirected(Hop {
            url,
            redirects: from.redirects + 1,
            may_be_private: from.may_be_private && private,
        }),
    }
}

impl Sign {
    /// How long the host asked to be left alone.
    pub fn retry_after(&self) -> Option<Duration> {
        if let Self::Overloaded { retry_after, .. } = self { *retry_after } else { None }
    }
}
