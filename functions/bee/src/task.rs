//! The tasks that a step spawns.

use honeybee_core::{Error, Result};
use tokio::task::JoinError;

/// A panic in a step's task kills the step as any other death would, and is dealt with as one.
pub fn outcome<T>(joined: Result<Result<T>, JoinError>) -> Result<T> {
    match joined.map_err(JoinError::try_into_panic) {
        Ok(outcome) => outcome,
        Err(Ok(panic)) => std::panic::resume_unwind(panic),
        Err(Err(stopped)) => Err(Error::unavailable("fetch", stopped)),
    }
}
