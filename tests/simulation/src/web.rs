//! The simulated web, as one worker reaches it. Every request goes into the history.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use bytes::Bytes;
use futures::{StreamExt, stream};
use honeybee_core::failure::Failure;
use honeybee_core::outcome::Reason;
use honeybee_net::{Request, Response, Transport};
use http::header::{
    ACCEPT_RANGES, CONTENT_LENGTH, CONTENT_RANGE, CONTENT_TYPE, ETAG, IF_NONE_MATCH, IF_RANGE,
    LOCATION, RANGE, RETRY_AFTER,
};
use http::{HeaderMap, HeaderName, StatusCode};
use tokio::time::sleep;

use crate::history::{Call, Exchange};
use crate::process::Process;
use crate::site::{LARGE_BYTES, ROBOTS, Resource, Trouble};

/// What a 429 asks for.
pub const BACK_OFF: Duration = Duration::from_secs(3);

const PIECE_BYTES: usize = 48 << 10;
/// A large file takes several slices at this pace.
const PIECE_TIME: Duration = Duration::from_millis(450);

pub struct SimulatedWeb {
    pub process: Arc<Process>,
    pub bee: Option<usize>,
}

#[async_trait]
impl Transport for SimulatedWeb {
    async fn send(&self, request: Request) -> Result<Response, Failure> {
        let (process, world) = (&self.process, &self.process.world);
        let is_stale = process.is_frozen() || process.is_behind();
        process.awake().await;
        if request.send.is_some() {
            return Ok(receive_call(process, &request.headers).await);
        }
        process.note(|| format!("GET {} {:?}", request.url, request.headers.get(RANGE)));
        let (number, earlier) =
            world.history().request(process.id, &request.url, is_stale, world.now());
        let connection = Connection { process: process.clone(), number };
        connection.update(|exchange| exchange.bee = self.bee);
        sleep(world.dice.millis(5..=world.scenario.slowest_page_ms)).await;
        process.awake().await;

        if request.url.path() == "/robots.txt" {
            return Ok(Answer::ok("text/plain", ROBOTS.into()).over(connection));
        }
        let resource = &world.scenario.site.resources[&request.url];
        // Some pages are edited between a job and the one that runs `--since` it.
        let is_later = world.history().life(process.id).claim.as_ref().unwrap().job.since.is_some();
        let version = usize::from(is_later && request.url.path().ends_with("/0.html"));
        let page = || {
            Answer::ok("text/html", resource.versions().remove(version))
                .with(ETAG, format!("\"{version}\""))
        };
        let answer = match resource {
            Resource::Flaky { trouble, times, .. } if earlier < *times => match trouble {
                Trouble::ServerError => Answer::bare(StatusCode::INTERNAL_SERVER_ERROR),
                Trouble::CutShort => Answer { is_cut_short: true, ..page() },
                Trouble::TooManyRequests => {
                    connection.update(|exchange| exchange.refused = Some(world.now()));
                    Answer::bare(StatusCode::TOO_MANY_REQUESTS)
                        .with(RETRY_AFTER, BACK_OFF.as_secs())
                }
            },
            Resource::Page { .. } | Resource::Flaky { .. } | Resource::Private => page(),
            Resource::Redirect(target) => Answer::bare(StatusCode::FOUND).with(LOCATION, target),
            Resource::NotFound => Answer::bare(StatusCode::NOT_FOUND),
            Resource::Hangs => std::future::pending().await,
            Resource::Poison => process.die().await,
            Resource::Large { resumable, changes_after } => {
                let version = usize::from(world.clock.elapsed() >= *changes_after);
                large(resource.versions().remove(version), version, *resumable, &request.headers)
            }
        };
        if answer
            .headers
            .get(ETAG)
            .is_some_and(|tag| request.headers.get(IF_NONE_MATCH) == Some(tag))
        {
            connection.update(|exchange| exchange.is_unmodified = true);
            return Ok(Answer::bare(StatusCode::NOT_MODIFIED).over(connection));
        }
        Ok(answer.over(connection))
    }
}

/// The receiver of every webhook.
async fn receive_call(process: &Process, headers: &HeaderMap) -> Response {
    let (_, round) = headers["webhook-id"].to_str().unwrap().rsplit_once('_').unwrap();
    let round = round.parse().expect("a call's id ends in the round that it reports");
    let world = &process.world;
    let is_taken = {
        let mut history = world.history();
        let job = &history.life(process.id).claim.as_ref().expect("a caller has a claim").job.id;
        let refusals = world.scenario.plans[history.plans[job]].webhook_refusals;
        let is_taken = history.calls_of(job).count() >= refusals.expect("the job has a webhook");
        history.calls.push(Call { worker: process.id, round, is_taken });
        is_taken
    };
    process.note(|| format!("calls the webhook; taken: {is_taken}"));
    sleep(world.dice.millis(5..=4000)).await;
    process.awake().await;
    let status = if is_taken { StatusCode::NO_CONTENT } else { StatusCode::BAD_GATEWAY };
    Response {
        rendered: None,
        status,
        headers: HeaderMap::new(),
        private: false,
        body: stream::empty().boxed(),
    }
}

fn large(body: Bytes, version: usize, resumable: bool, request: &HeaderMap) -> Answer {
    let (content_type, etag) = ("application/octet-stream", format!("\"{version}\""));
    if !resumable {
        return Answer::ok(content_type, body);
    }
    let is_unchanged = request.get(IF_RANGE).is_none_or(|validator| *validator == *etag);
    let range = request.get(RANGE).filter(|_| is_unchanged).map(|range| range.to_str().unwrap());
    let answer = match range.map(|range| range["bytes=".len()..].trim_end_matches('-')) {
        None => Answer::ok(content_type, body),
        Some(start) => {
            let rest = Answer::ok(content_type, body.slice(start.parse::<usize>().unwrap()..));
            let range = format!("bytes {start}-{}/{LARGE_BYTES}", LARGE_BYTES - 1);
            Answer { status: StatusCode::PARTIAL_CONTENT, ..rest.with(CONTENT_RANGE, range) }
        }
    };
    answer.with(ETAG, etag).with(ACCEPT_RANGES, "bytes")
}

#[derive(Default)]
struct Answer {
    status: StatusCode,
    headers: HeaderMap,
    body: Bytes,
    is_cut_short: bool,
}

impl Answer {
    fn bare(status: StatusCode) -> Self {
        Self { status, ..Self::default() }
    }

    fn ok(content_type: &str, body: Bytes) -> Self {
        let head =
            Self::default().with(CONTENT_TYPE, content_type).with(CONTENT_LENGTH, body.len());
        Self { body, ..head }
    }

    fn with(mut self, name: HeaderName, value: impl ToString) -> Self {
        self.headers.insert(name, value.to_string().parse().unwrap());
        self
    }

    fn over(self, connection: Connection) -> Response {
        let Self { status, headers, body, is_cut_short } = self;
        connection.update(|exchange| exchange.is_resumed = status == StatusCode::PARTIAL_CONTENT);
        let sent = if is_cut_short { body.slice(..body.len() / 2) } else { body };
        let pieces =
            stream::try_unfold((sent, connection), move |(mut left, connection)| async move {
                if left.len() > PIECE_BYTES {
                    sleep(PIECE_TIME).await;
                }
                connection.process.awake().await;
                if !left.is_empty() {
                    return Ok(Some((
                        left.split_to(left.len().min(PIECE_BYTES)),
                        (left, connection),
                    )));
                }
                if is_cut_short {
                    return Err(Failure::new(Reason::Truncated, "the connection broke"));
                }
                connection.update(|exchange| exchange.delivered = status.is_success());
                Ok(None)
            });
        Response { rendered: None, status, headers, private: false, body: pieces.boxed() }
    }
}

/// Open until it is dropped.
struct Connection {
    process: Arc<Process>,
    number: usize,
}

impl Connection {
    fn update(&self, change: impl FnOnce(&mut Exchange)) {
        change(&mut self.process.world.history().exchanges[self.number]);
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        self.update(|exchange| _ = exchange.ended.get_or_insert(self.process.world.now()));
    }
}
