//! Carries a download on by `Range`, and never joins two versions of a body.

use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use futures::{StreamExt, TryStreamExt, stream};
use honeybee_bodies::digests::Digests;
use honeybee_core::entry::Partial;
use honeybee_core::{Entry, Failure, Reason};
use honeybee_net::coding::{self, Coding};
use honeybee_net::headers::{self, ContentRange};
use honeybee_net::{Pieces, Request, Response, Transport};
use http::header::{CONTENT_LENGTH, CONTENT_RANGE, ETAG, IF_RANGE, LAST_MODIFIED, RANGE};
use http::{HeaderMap, StatusCode};

pub fn ask_for_the_rest(headers: &mut HeaderMap, start: u64, validator: &str) {
    if let Ok(range) = format!("bytes={start}-").try_into()
        && let Ok(validator) = validator.try_into()
    {
        headers.insert(RANGE, range);
        headers.insert(IF_RANGE, validator);
    }
}

/// Makes `headers` those of a response that holds a body from `start` to its end.
pub fn describe_the_rest(headers: &mut HeaderMap, start: u64, total: u64) {
    let range = format!("bytes {start}-{}/{total}", total - 1);
    headers.insert(CONTENT_RANGE, range.try_into().expect("digits make a header's value"));
    headers.insert(CONTENT_LENGTH, (total - start).into());
}

pub fn wrong_part() -> Failure {
    Failure::new(Reason::Truncated, "the server sent the wrong part")
}

/// The digests so far and the size of the whole, if this response is the rest of `partial`.
pub fn the_rest(partial: &Partial, entry: &Entry, response: &Response) -> Option<(Digests, u64)> {
    let (bytes, total) = range_of(response, &partial.validator, partial.total)?;
    let is_the_rest =
        bytes == (partial.draft.size..total) && coding::codings(&response.headers).is_empty();
    let digests = Digests::restore(entry.checksum.as_ref(), &partial.digests)?;
    is_the_rest.then_some((digests, total))
}

/// The bytes that a response holds and the size of the whole, if it is a 206 of this version.
pub fn range_of(
    Response { status, headers, .. }: &Response,
    validator: &str,
    known_total: Option<u64>,
) -> Option<(Range<u64>, u64)> {
    let ContentRange { bytes, total } = headers::content_range(headers)?;
    let total = total.or(known_total)?;
    let is_same_version = match [ETAG, LAST_MODIFIED].map(|name| headers::kept(headers, name)) {
        // A 206 must repeat an `ETag`, but may leave out a date (RFC 9110, 15.3.7).
        [None, None] => !validator.starts_with('"') && known_total.is_some(),
        validators => validators.iter().flatten().any(|own| own == validator),
    };
    let fits = bytes.end <= total && known_total.is_none_or(|known| known == total);
    (*status == StatusCode::PARTIAL_CONTENT && is_same_version && fits).then_some((bytes, total))
}

/// Asks for a body range by range. A server may send less than it was asked for, or start earlier.
pub struct Ranges {
    pub transport: Arc<dyn Transport>,
    pub request: Request,
    /// The wait before each further request.
    pub interval: Duration,
    pub validator: String,
}

struct Reader {
    ranges: Ranges,
    total: u64,
    codings: Vec<Coding>,
    body: Pieces,
    /// Where the next piece of `body` starts, and where `body` is to end.
    position: u64,
    end: u64,
    /// The first byte that has not been handed on.
    wanted: u64,
}

impl Ranges {
    /// Makes a 206 that holds the byte at `start` into one that holds all from there on. Any other
    /// response is left as it is.
    pub fn complete(mut self, mut response: Response, start: u64, total: Option<u64>) -> Response {
        let range = range_of(&response, &self.validator, total);
        let is_inexact = |(bytes, total): &(Range<u64>, u64)| {
            bytes.contains(&start) && *bytes != (start..*total)
        };
        let Some((bytes, total)) = range.filter(is_inexact) else { return response };
        self.request.render = None;
        describe_the_rest(&mut response.headers, start, total);
        let reader = Reader {
            ranges: self,
            total,
            codings: coding::codings(&response.headers),
            body: response.body,
            position: bytes.start,
            end: bytes.end,
            wanted: start,
        };
        let pieces = stream::try_unfold(reader, |mut reader| async {
            Ok(reader.next().await?.map(|piece| (piece, reader)))
        });
        Response { body: pieces.boxed(), ..response }
    }
}

impl Reader {
    async fn next(&mut self) -> Result<Option<Bytes>, Failure> {
        loop {
            match self.body.try_next().await? {
                Some(piece) => {
                    let known = self.wanted.saturating_sub(self.position).min(piece.len() as u64);
                    self.position += piece.len() as u64;
                    self.wanted = self.wanted.max(self.position);
                    return Ok(Some(piece.slice(known as usize..)));
                }
                None if self.position != self.end => return Err(wrong_part()),
                None if self.position == self.total => return Ok(None),
                None => self.ask_again().await?,
            }
        }
    }

    async fn ask_again(&mut self) -> Result<(), Failure> {
        let Ranges { transport, request, interval, validator } = &self.ranges;
        let mut request = request.clone();
        ask_for_the_rest(&mut request.headers, self.wanted, validator);
        tokio::time::sleep(*interval).await;
        let response = transport.send(request).await?;
        let (bytes, _) = range_of(&response, validator, Some(self.total))
            .filter(|(bytes, _)| bytes.contains(&self.wanted))
            .filter(|_| coding::codings(&response.headers) == self.codings)
            .ok_or_else(wrong_part)?;
        (self.body, self.position, self.end) = (response.body, bytes.start, bytes.end);
        Ok(())
    }
}
