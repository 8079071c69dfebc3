//! Why a report could not be made.

use std::io;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The job cannot give what was asked of it. The message names the cure.
    #[error("{0}")]
    Refused(String),
    /// A body could not be written out. The message names the cure.
    #[error("{0}")]
    Failed(String),
    #[error(transparent)]
    Hive(#[from] honeybee_core::Error),
    /// The caller's writer failed.
    #[error(transparent)]
    Write(#[from] io::Error),
    #[error("could not use a temporary file: {0}. Set TMPDIR to a folder that has room")]
    Scratch(rusqlite::Error),
}

impl From<rusqlite::Error> for Error {
    fn from(cause: rusqlite::Error) -> Self {
        Self::Scratch(cause)
    }
}

impl From<zip::result::ZipError> for Error {
    fn from(cause: zip::result::ZipError) -> Self {
        Self::Write(cause.into())
    }
}
