//! Keeps scripts, styles and images between a job's pages, as a browser's private cache would.

use std::sync::Arc;
use std::time::SystemTime;

use honeybee_core::Failure;
use http::header::SET_COOKIE;
use http::{StatusCode, Uri};
use http_cache_semantics::{AfterResponse, BeforeRequest, CacheOptions, CachePolicy};
use lru::LruCache;
use parking_lot::Mutex;
use url::Url;

use super::resource::Resource;
use crate::Request;

const MAX_BYTES: usize = 64 << 20;
/// What an entry takes beside its body.
const OVERHEAD: usize = 4096;

/// The job, the URL, and whether it was allowed to come from a private address.
type Key = (String, Url, bool);
/// It is locked while it is fetched, so tabs that start together ask once.
type Slot = Arc<tokio::sync::Mutex<Option<(CachePolicy, Resource)>>>;

pub(super) struct Cache(Mutex<State>);

struct State {
    /// With the bytes that each counts for.
    slots: LruCache<Key, (Slot, usize)>,
    bytes: usize,
}

impl Default for Cache {
    fn default() -> Self {
        Self(Mutex::new(State { slots: LruCache::unbounded(), bytes: 0 }))
    }
}

impl Cache {
    /// Answers a `GET`. It calls `fetch` unless it has a response that is fresh.
    pub async fn get<F: Future<Output = Result<Resource, Failure>>>(
        &self,
        job: &str,
        mut request: Request,
        fetch: impl FnOnce(Request) -> F,
    ) -> Result<Resource, Failure> {
        let Ok(uri) = request.url.as_str().parse::<Uri>() else { return fetch(request).await };
        let key = (job.to_owned(), request.url.clone(), request.allow_private);
        let slot = self.slot(&key, None);
        let mut held = slot.lock().await;
        let mut asked = http::Request::new(());
        (*asked.uri_mut(), *asked.headers_mut()) = (uri, request.headers.clone());
        let now = SystemTime::now();
        match held.as_ref().map(|(policy, kept)| (policy.before_request(&asked, now), kept)) {
            Some((BeforeRequest::Fresh(_), kept)) => return Ok(kept.clone()),
            Some((BeforeRequest::Stale { request: conditional, matches: true }, _)) => {
                request.headers = conditional.headers;
            }
            _ => {}
        }
        let resource = fetch(request).await?;
        let mut answer = http::Response::new(());
        (*answer.status_mut(), *answer.headers_mut()) = (resource.status, resource.headers.clone());
        let now = SystemTime::now();
        if let Some((policy, kept)) =
            held.as_mut().filter(|_| resource.status == StatusCode::NOT_MODIFIED)
        {
            if let AfterResponse::NotModified(renewed, _) =
                policy.after_response(&asked, &answer, now)
            {
                *policy = renewed;
            }
            return Ok(kept.clone());
        }
        let options = CacheOptions { shared: false, ..CacheOptions::default() };
        let policy = CachePolicy::new_options(&asked, &answer, now, options);
        *held = policy.is_storable().then(|| {
            let mut kept = resource.clone();
            kept.headers.remove(SET_COOKIE);
            (policy, kept)
        });
        self.slot(&key, Some(held.as_ref().map_or(0, |(_, kept)| kept.body.len())));
        Ok(resource)
    }

    /// Finds or makes a slot, and counts it for a body of `size` bytes if that is given.
    fn slot(&self, key: &Key, size: Option<usize>) -> Slot {
        let State { slots, bytes } = &mut *self.0.lock();
        let (slot, counted) = slots.get_or_insert_mut(key.clone(), Default::default);
        let (slot, size) =
            (slot.clone(), size.map_or(OVERHEAD.max(*counted), |size| size + OVERHEAD));
        *bytes = *bytes - std::mem::replace(counted, size) + size;
        while *bytes > MAX_BYTES
            && let Some((_, (_, freed))) = slots.pop_lru()
        {
            *bytes -= freed;
        }
        slot
    }
}
