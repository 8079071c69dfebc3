//! Carries a download on by `Range`, and never joins two versions of a body.

use honeybee_bodies::digests::Digests;
use honeybee_core::entry::{Entry, Partial};
use honeybee_net::{coding, headers};
use http::header::{IF_RANGE, RANGE};
use http::{HeaderMap, StatusCode};

pub fn ask_for_the_rest(headers: &mut HeaderMap, partial: &Partial) {
    if let Ok(range) = format!("bytes={}-", partial.draft.size).try_into()
        && let Ok(validator) = partial.validator.as_str().try_into()
    {
        headers.insert(RANGE, range);
        headers.insert(IF_RANGE, validator);
    }
}

/// The digests so far and the size of the whole, if this response is the rest of `partial`.
pub fn the_rest(
    partial: &Partial,
    entry: &Entry,
    status: StatusCode,
    headers: &HeaderMap,
) -> Option<(Digests, u64)> {
    let (start, total) = headers::content_range(headers)?;
    let is_same_version = match headers::validator(headers) {
        Some(validator) => validator == partial.validator,
        // A 206 must repeat an `ETag`, but may leave out a date (RFC 9110, 15.3.7).
        None => !partial.validator.starts_with('"') && partial.total.is_some(),
    };
    let is_the_rest = status == StatusCode::PARTIAL_CONTENT
        && start == partial.draft.size
        && is_same_version
        && partial.total.is_none_or(|before| before == total)
        && coding::codings(headers).is_empty();
    let digests = Digests::restore(entry.checksum.as_ref(), &partial.digests)?;
    is_the_rest.then_some((digests, total))
}
