//! `--split`: fetches the ranges of one body side by side, and hands them on in order.
//!
//! To the rest of the download it is one fast response. So digests, parts and resuming work as for
//! any other, at the price of holding the ranges that come before their turn in memory.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use bytes::Bytes;
use futures::{StreamExt, TryStreamExt, stream};
use honeybee_core::entry::Partial;
use honeybee_core::{Entry, Failure, Hop, Timestamp};
use honeybee_net::{Pieces, Request, Response, Route, Transport, coding, headers};
use http::StatusCode;
use http::header::{IF_RANGE, RANGE};
use tokio::sync::{OwnedSemaphorePermit, mpsc};
use tokio::time::Instant;
use tokio_util::task::AbortOnDropHandle;

use super::Downloader;
use super::resume::{range_of, wrong_part};
use crate::policy::throttle::Share;

const MIN_RANGE_BYTES: u64 = 512 << 10;
/// What one download holds at most, in all its ranges together.
const MAX_HELD_BYTES: u64 = 64 << 20;
/// The least and the most wait after a range has failed. The job's timeout ends a long one.
const PAUSE: Duration = Duration::from_millis(500);
const MAX_PAUSE: Duration = Duration::from_secs(3600);

impl Downloader {
    /// Leaves a response as it is if it is small, or could not be told from another version.
    pub(super) fn split(
        &self,
        entry: &Entry,
        hop: &Hop,
        mut response: Response,
        partial: Option<&Partial>,
        share: Option<Share>,
    ) -> Response {
        let Some(reader) = share.and_then(|it| self.reader(entry, hop, &mut response, partial, it))
        else {
            return response;
        };
        let pieces = stream::try_unfold(reader, |mut reader| async {
            Ok(reader.next().await?.map(|piece| (piece, reader)))
        });
        Response { body: pieces.boxed(), ..response }
    }

    fn reader(
        &self,
        entry: &Entry,
        hop: &Hop,
        response: &mut Response,
        partial: Option<&Partial>,
        share: Share,
    ) -> Option<Reader> {
        let (validator, bytes) = match partial.filter(|_| response.status != StatusCode::OK) {
            Some(Partial { validator, total, .. }) => {
                let (bytes, total) = range_of(response, validator, *total)?;
                (validator.clone(), Some(bytes).filter(|bytes| bytes.end == total)?)
            }
            None if response.status == StatusCode::OK => (
                headers::validator(&response.headers, self.hive.wall())?,
                0..headers::content_length(&response.headers)?,
            ),
            None => return None,
        };
        // Ranges are read ahead of the pace, so they must not come to more than a second of it.
        let most = self.pace.as_ref().map_or(u64::MAX, |pace| pace.bytes_per_second);
        let (left, memory) = (bytes.end - bytes.start, &self.resources.range_bytes);
        let held = left.min(most).min(MAX_HELD_BYTES).min(memory.available_permits() as u64);
        let width = u64::from(share.connections).min(held / MIN_RANGE_BYTES);
        if width < 2
            || !hop.request.is_plain_get()
            || !coding::codings(&response.headers).is_empty()
        {
            return None;
        }
        let permits = [
            memory.clone().try_acquire_many_owned(held as u32).ok()?,
            self.resources.sockets.clone().try_acquire_many_owned(width as u32 - 1).ok()?,
        ];
        let mut request = self.page_request(entry, hop, None, None);
        request.headers.insert(IF_RANGE, validator.as_str().try_into().ok()?);
        // HTTP/2 would carry them all on one connection.
        request.route = Arc::new(Route { http1: true, ..Route::clone(&request.route) });
        let transport = self.resources.transport.clone();
        // A whole number of rounds, so that all connections are busy to the end.
        let size = left.div_ceil(left.div_ceil(held) * width);
        Some(Reader {
            source: Arc::new(Source {
                transport,
                request,
                validator,
                total: bytes.end,
                now: self.hive.wall(),
                has_failed: AtomicBool::new(false),
            }),
            first: Some(std::mem::replace(&mut response.body, stream::empty().boxed())),
            first_end: bytes.start + size,
            ahead: VecDeque::new(),
            position: bytes.start,
            unasked: bytes.start + size,
            size,
            width: width as usize,
            interval: share.interval,
            next_start: Instant::now() + share.interval,
            _permits: permits,
        })
    }
}

/// One version of a body.
struct Source {
    transport: Arc<dyn Transport>,
    request: Request,
    validator: String,
    total: u64,
    now: Timestamp,
    /// Once a range has failed, the later ones are not asked for until the reader has heard of it.
    has_failed: AtomicBool,
}

/// What a range's task reports. `Answered` comes first if anything does but `Failed`.
enum Event {
    Answered,
    Piece(Bytes),
    /// With the time after which the range may be asked for again, unless that is no use.
    Failed(Failure, Option<Duration>),
}

struct Ahead {
    events: mpsc::UnboundedReceiver<Event>,
    end: u64,
    _task: AbortOnDropHandle<()>,
}

struct Reader {
    source: Arc<Source>,
    /// The response that began the download, which holds all the rest. It is given up at
    /// `first_end` only if the server has answered for all the ranges that have been asked for.
    first: Option<Pieces>,
    first_end: u64,
    ahead: VecDeque<Ahead>,
    /// The first byte that has not been handed on, and the first that has not been asked for.
    position: u64,
    unasked: u64,
    size: u64,
    width: usize,
    interval: Duration,
    next_start: Instant,
    _permits: [OwnedSemaphorePermit; 2],
}

impl Reader {
    async fn next(&mut self) -> Result<Option<Bytes>, Failure> {
        loop {
            self.ask();
            if let Some(piece) = self.next_of_first().await? {
                return Ok(Some(piece));
            }
            let Some(range) = self.ahead.front_mut() else { return Ok(None) };
            match range.events.recv().await {
                Some(Event::Answered) => {}
                Some(Event::Piece(piece)) => {
                    self.position += piece.len() as u64;
                    return Ok(Some(piece));
                }
                None if self.position == range.end => _ = self.ahead.pop_front(),
                None => return Err(wrong_part()),
                // It may allow fewer connections than it is asked for.
                Some(Event::Failed(_, Some(pause))) if self.width > 1 => {
                    self.ahead.clear();
                    self.source.has_failed.store(false, Ordering::Relaxed);
                    (self.width, self.unasked) = (self.width / 2, self.position);
                    self.next_start = Instant::now() + pause.max(self.interval);
                }
                Some(Event::Failed(failure, _)) => return Err(failure),
            }
        }
    }

    async fn next_of_first(&mut self) -> Result<Option<Bytes>, Failure> {
        let Some(first) = &mut self.first else { return Ok(None) };
        let Some(mut piece) = first.try_next().await? else {
            return if self.position == self.source.total { Ok(None) } else { Err(wrong_part()) };
        };
        if self.position + piece.len() as u64 >= self.first_end && !self.ahead.is_empty() {
            if self.are_all_answered().await {
                piece.truncate((self.first_end - self.position) as usize);
                self.first = None;
            } else {
                self.ahead.clear();
                self.unasked = self.source.total;
            }
        }
        self.position += piece.len() as u64;
        Ok(Some(piece))
    }

    async fn are_all_answered(&mut self) -> bool {
        for range in &mut self.ahead {
            if !matches!(range.events.recv().await, Some(Event::Answered)) {
                return false;
            }
        }
        true
    }

    /// Starts as many ranges as there are connections for.
    fn ask(&mut self) {
        while self.ahead.len() + usize::from(self.first.is_some()) < self.width
            && self.unasked < self.source.total
        {
            let range = self.unasked..(self.unasked + self.size).min(self.source.total);
            let (source, start) = (self.source.clone(), self.next_start.max(Instant::now()));
            (self.unasked, self.next_start) = (range.end, start + self.interval);
            let (report, events) = mpsc::unbounded_channel();
            let task = tokio::spawn(async move {
                tokio::time::sleep_until(start).await;
                // Nobody listens to a range that has been given up.
                let report = |event| _ = report.send(event);
                if !source.has_failed.load(Ordering::Relaxed)
                    && let Err((failure, pause)) = source.fetch(range, &report).await
                {
                    source.has_failed.store(true, Ordering::Relaxed);
                    report(Event::Failed(failure, pause));
                }
            });
            self.ahead.push_back(Ahead {
                events,
                end: self.unasked,
                _task: AbortOnDropHandle::new(task),
            });
        }
    }
}

impl Source {
    async fn fetch(
        &self,
        range: Range<u64>,
        report: &(impl Fn(Event) + Sync),
    ) -> Result<(), (Failure, Option<Duration>)> {
        let passing = |failure| (failure, Some(PAUSE));
        let mut request = self.request.clone();
        let bytes = format!("bytes={}-{}", range.start, range.end - 1);
        request.headers.insert(RANGE, bytes.try_into().expect("digits make a header's value"));
        let mut response = self.transport.send(request).await.map_err(passing)?;
        if matches!(response.status.as_u16(), 429 | 500..) {
            let asked = headers::retry_after(&response.headers, self.now).unwrap_or_default();
            let pause = Some(asked.clamp(PAUSE, MAX_PAUSE));
            return Err((Failure::from_status(response.status), pause));
        }
        let held = range_of(&response, &self.validator, Some(self.total)).map(|(bytes, _)| bytes);
        if held.as_ref() != Some(&range) || !coding::codings(&response.headers).is_empty() {
            return Err((wrong_part(), None));
        }
        report(Event::Answered);
        let mut left = range.end - range.start;
        while let Some(piece) = response.body.try_next().await.map_err(passing)? {
            left = left.checked_sub(piece.len() as u64).ok_or_else(|| (wrong_part(), None))?;
            // A piece shares a buffer that can be many times its size.
            report(Event::Piece(Bytes::copy_from_slice(&piece)));
        }
        Ok(())
    }
}
