//! Whether a response's body is to be read at all, judged by its headers.

use honeybee_core::{Failure, Reason, Role, media_type};
use honeybee_net::headers;
use http::HeaderMap;

/// The largest that the sitemap protocol allows, which `--max-size` does not lower.
pub const MAX_SITEMAP_BYTES: u64 = 50 << 20;
/// The largest body that is scraped, packed or judged whole. A larger one is kept as a file.
pub const MAX_HELD_BYTES: usize = MAX_SITEMAP_BYTES as usize;
const _: () = assert!(MAX_HELD_BYTES as u64 == honeybee_documents::MAX_DOCUMENT_BYTES);
const MAX_LIVE_BYTES: u64 = 32 << 20;

/// The most that the body may be, decoded. It fails at once if its `total` is known to be more.
pub fn size_limit(
    max_size: Option<u64>,
    role: Role,
    headers: &HeaderMap,
    total: Option<u64>,
) -> Result<Option<u64>, Failure> {
    let limit = max_size.or_else(|| is_live(headers).then_some(MAX_LIVE_BYTES));
    let least = if role == Role::Sitemap { MAX_SITEMAP_BYTES } else { 0 };
    match (limit.map(|limit| limit.max(least)), total) {
        (Some(limit), Some(total)) if total > limit => Err(too_large(limit)),
        (limit, _) => Ok(limit),
    }
}

/// A camera or a radio station says that it will never end, so it has a limit even in a `get`.
fn is_live(headers: &HeaderMap) -> bool {
    let essence = headers::content_type(headers).and_then(|value| media_type::essence(&value));
    matches!(essence.as_deref(), Some("multipart/x-mixed-replace" | "text/event-stream"))
        || headers.keys().any(|name| name.as_str().starts_with("icy-"))
}

pub fn too_large(limit: u64) -> Failure {
    Failure::new(Reason::TooLarge, format!("the body is over {limit} bytes; see --max-size"))
}
