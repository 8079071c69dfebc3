//! The Bee's decisions, one file for each. They do no input or output, and are told the time.

pub mod accept;
pub mod challenge;
pub mod cookies;
pub mod credentials;
pub mod cursor;
pub mod login;
pub mod login_page;
pub mod poison;
pub(crate) mod purpose;
pub mod redirect;
pub mod referrer;
pub mod rendering;
pub mod retry;
pub mod robots;
pub mod sizing;
pub mod throttle;
