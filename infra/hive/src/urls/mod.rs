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
