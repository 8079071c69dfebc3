//! What can go wrong in the hive itself. A URL that fails is a record, not an error.

use crate::FORMAT;

pub type Result<T, E = Error> = std::result::Result<T, E>;
pub type BoxError = Box<dyn std::error::Error + Send + Sync>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// A fault that may pass by itself. A write that reports it may still have landed.
    #[error("could not {action}: {cause}")]
    Unavailable { action: String, cause: BoxError },
    /// A fault that lasts until someone mends it, such as a full disk or a missing permission.
    #[error("could not {action}: {cause}. {cure}")]
    Blocked { action: String, cause: BoxError, cure: String },
    #[error("{0} is missing. Restore it from a backup, or run the job again")]
    Missing(String),
    #[error("{what} is damaged: {cause}. Restore it from a backup, or run the job again")]
    Damaged { what: String, cause: BoxError },
    #[error(
        "{what} has format {found}, from a newer Honeybee; this one reads up to format {newest}. \
         Upgrade Honeybee"
    )]
    NewerFormat { what: String, found: u64, newest: u8 },
    #[error("another worker has taken this step over")]
    LeaseLost,
}

impl Error {
    pub fn unavailable(action: impl Into<String>, cause: impl Into<BoxError>) -> Self {
        Self::Unavailable { action: action.into(), cause: cause.into() }
    }

    pub fn blocked(
        action: impl Into<String>,
        cause: impl Into<BoxError>,
        cure: impl Into<String>,
    ) -> Self {
        Self::Blocked { action: action.into(), cause: cause.into(), cure: cure.into() }
    }

    pub fn damaged(what: impl Into<String>, cause: impl Into<BoxError>) -> Self {
        Self::Damaged { what: what.into(), cause: cause.into() }
    }

    /// Whether trying again, with nothing mended, could succeed.
    pub fn is_transient(&self) -> bool {
        matches!(self, Self::Unavailable { .. } | Self::LeaseLost)
    }

    /// Refuses data written by a later version, before anything tries to understand it.
    pub fn check_format(found: u64, what: impl FnOnce() -> String) -> Result<()> {
        Self::check_format_up_to(FORMAT, found, what)
    }

    pub(crate) fn check_format_up_to(
        newest: u8,
        found: u64,
        what: impl FnOnce() -> String,
    ) -> Result<()> {
        if found > u64::from(newest) {
            return Err(Self::NewerFormat { what: what(), found, newest });
        }
        Ok(())
    }
}
