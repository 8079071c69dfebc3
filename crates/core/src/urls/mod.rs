//! The rules about URLs. All of them are pure functions.

mod canonical;
mod layout;
pub mod names;
mod rules;
mod scope;
mod traps;

pub use canonical::canonical;
pub use layout::{Fact, Host, Layout, stable_hash};
pub use rules::{LeftOut, Rules, Source};
pub use scope::Scope;

/// Takes any user name and password out of a URL that has a host.
pub fn strip_login(url: &mut url::Url) {
    url.set_username("").and(url.set_password(None)).expect("a URL with a host can have no login");
}
