//! Portable Bees: other machines that make a hive's requests.
//!
//! A portable Bee is a [`Transport`](crate::Transport) at the far end of a socket. A step claims one for
//! its batch and sends each request through it, and all else stays with the step. So the limits
//! for each host, the lease and the store work as they do without one, and the Bee keeps no state.

mod frames;
mod link;
mod remote;
pub mod wire;

pub use frames::frames;
pub use link::{Dial, Link, Reply, over_http};
pub use remote::{Remote, Tally, greet};
