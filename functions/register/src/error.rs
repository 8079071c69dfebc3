//! Why an operation was not carried out.

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// Bad input. Nothing was queued.
    #[error("{0}")]
    Invalid(String),
    #[error("there is no job {0:?}")]
    NoSuchJob(String),
    /// The job is not in a state for this.
    #[error("{0}")]
    Conflict(String),
    /// The operation may be half done. Repeating it finishes it.
    #[error(transparent)]
    Hive(#[from] honeybee_core::Error),
}
