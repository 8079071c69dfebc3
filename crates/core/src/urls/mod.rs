//! Pure functions of a URL: its canonical form, its host, its lane and its scope.

mod canonical;
mod host;
mod layout;
mod scope;

pub use canonical::canonical;
pub use canonical::normalise_escapes;
pub(crate) use canonical::{is_noise, is_session};
pub use host::Host;
pub use layout::{Fact, Layout, stable_hash};
pub use scope::Scope;

/// Takes any user name and password out of a URL that has a host.
pub fn strip_login(url: &mut url::Url) {
    url.set_username("").and(url.set_password(None)).expect("a URL with a host can have no login");
}

/// Drops a URL's fragment, unless it is the route of an app, such as `#/setup` or `#!/setup`.
///
/// The route `/` is the page itself.
pub fn keep_only_route(url: &mut url::Url) {
    let is_route = |route: &&str| {
        route
            .strip_prefix('!')
            .unwrap_or(route)
            .strip_prefix('/')
            .is_some_and(|rest| !rest.is_empty())
    };
    let route = url.fragment().filter(is_route).map(str::to_owned);
    url.set_fragment(route.as_deref());
}

/// Escapes the one character of a path that Chromium escapes and the URL standard does not.
pub fn escape_bars(url: &mut url::Url) {
    if url.path().contains('|') && matches!(url.scheme(), "http" | "https") {
        url.set_path(&url.path().replace('|', "%7C"));
    }
}
