//! The contract of `honeybee_core::ports`, as checks that every set of adapters must pass.
//! It may depend on any other crate.
//!
//! Each function panics at the first breach. Names are new on every run, so the services behind
//! the adapters may be shared and need not be empty.

mod claims;
mod queue;
mod store;
mod table;

pub use claims::{a_step_that_never_yields_keeps_its_lease, claims};
use honeybee_core::ids::JobId;
use honeybee_core::time::{Clock, SystemClock};
pub use queue::queue;
pub use store::store;
pub use table::table;

/// How many writers race for one thing.
const RIVALS: usize = 8;

fn unique_id() -> JobId {
    JobId::new(SystemClock.now(), rand::random())
}

/// Runs the rivals as tasks of their own, and returns what each came to, in order.
async fn race<F>(rival: impl FnMut(usize) -> F) -> Vec<F::Output>
where
    F: Future<Output: Send> + Send + 'static,
{
    let tasks = (0..RIVALS).map(rival).map(tokio::spawn);
    futures::future::try_join_all(tasks).await.expect("no rival panics")
}

/// The number of the one rival whose outcome is `won`.
#[track_caller]
fn sole_winner<T: PartialEq + std::fmt::Debug>(outcomes: &[T], won: T) -> usize {
    let winners: Vec<_> = (0..outcomes.len()).filter(|&rival| outcomes[rival] == won).collect();
    assert_eq!(winners.len(), 1, "exactly one rival must win: {outcomes:?}");
    winners[0]
}
