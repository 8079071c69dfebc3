//! A lane's cookies, kept as RFC 6265 says.

use std::sync::{Mutex, MutexGuard};

use cookie_store::{Cookie, CookieDomain, CookieStore, StoreAction};
use honeybee_core::spec;
use honeybee_net::headers::text;
use http::HeaderMap;
use http::header::SET_COOKIE;
use url::Url;

const MAX_COOKIE_BYTES: usize = 4096;
/// When servers have set more than this, the jar goes back to what the user gave.
const MAX_COOKIES: usize = 3000;
/// More would make a request that servers refuse.
const MAX_HEADER_BYTES: usize = 16 << 10;

pub struct Jar {
    given: Vec<spec::Cookie>,
    state: Mutex<State>,
}

struct State {
    store: CookieStore,
    count: usize,
    changed: bool,
}

impl State {
    fn new(store: CookieStore) -> Self {
        Self { count: store.iter_any().count(), store, changed: false }
    }

    fn holding(given: &[spec::Cookie]) -> Self {
        let cookies =
            given.iter().filter_map(|given| Cookie::parse(&given.header, &given.url).ok());
        Self::new(store_of(cookies.map(Cookie::into_owned)))
    }
}

fn store_of(cookies: impl Iterator<Item = Cookie<'static>>) -> CookieStore {
    let Ok(store) =
        CookieStore::from_cookies(cookies.map(Ok::<_, std::convert::Infallible>), false);
    store
}

impl Jar {
    pub fn new(given: Vec<spec::Cookie>, remembered: Option<&[Cookie<'static>]>) -> Self {
        let state = match remembered {
            Some(cookies) => State::new(store_of(cookies.iter().cloned())),
            None => State::holding(&given),
        };
        Self { given, state: Mutex::new(state) }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().expect("nothing panics while holding this")
    }

    /// The `name=value` pairs for a request, those with longer paths first.
    pub fn pairs(&self, url: &Url) -> Vec<String> {
        let state = self.state();
        let mut cookies = state.store.matches(url);
        cookies.sort_by_key(|cookie| (std::cmp::Reverse(cookie.path.len()), cookie.name()));
        let mut bytes = 0;
        let pairs = cookies.iter().map(|cookie| format!("{}={}", cookie.name(), cookie.value()));
        pairs
            .take_while(|pair| {
                bytes += pair.len();
                bytes <= MAX_HEADER_BYTES
            })
            .collect()
    }

    pub fn store(&self, url: &Url, headers: &HeaderMap) {
        for header in headers.get_all(SET_COOKIE).iter().filter(|h| h.len() <= MAX_COOKIE_BYTES) {
            let Ok(cookie) = Cookie::parse(text(header.as_bytes()), url) else { continue };
            if is_for_a_public_suffix(&cookie, url) {
                continue;
            }
            let mut state = self.state();
            if state.count >= MAX_COOKIES + self.given.len() {
                *state = State::holding(&self.given);
            }
            if let Ok(action) = state.store.insert(cookie, url) {
                state.count += usize::from(matches!(action, StoreAction::Inserted));
                state.changed = true;
            }
        }
    }

    /// All the cookies, if a server has changed any.
    pub fn changed(&self) -> Option<Vec<Cookie<'static>>> {
        let state = self.state();
        state.changed.then(|| state.store.iter_unexpired().cloned().collect())
    }
}

/// A cookie for `co.uk` would go to every site under it.
fn is_for_a_public_suffix(cookie: &Cookie, url: &Url) -> bool {
    let CookieDomain::Suffix(domain) = &cookie.domain else { return false };
    url.host_str() != Some(domain) && psl::domain_str(domain).is_none()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cookies_reach_their_own_site_only_and_outlive_the_step() {
        let jar = Jar::new(Vec::new(), None);
        let set = ["own=1", "site=2; Domain=shop.co.uk", "all=3; Domain=co.uk", "deep=4; Path=/a"];
        let headers = set.map(|value| (SET_COOKIE, value.parse().unwrap())).into_iter().collect();
        jar.store(&"http://www.shop.co.uk/".parse().unwrap(), &headers);

        let stored = serde_json::to_string(&jar.changed()).unwrap();
        let jar = Jar::new(Vec::new(), Some(&serde_json::from_str::<Vec<_>>(&stored).unwrap()));
        let sent = |url: &str| jar.pairs(&url.parse().unwrap()).join("; ");
        assert_eq!(sent("http://www.shop.co.uk/a/b"), "deep=4; own=1; site=2");
        assert_eq!(sent("http://img.shop.co.uk/"), "site=2");
        assert_eq!(sent("http://other.co.uk/"), "");
    }
}
