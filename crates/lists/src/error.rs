//! Why a list or a text file is refused as a whole.

use std::{fmt, io};

use crate::excerpt::excerpt;
use crate::limits::{KIB, MAX_COLUMNS, MAX_GZIP_RATIO, MAX_META_BYTES, MAX_ROW_BYTES, MIB};

/// A file that cannot be read. The message names the cause and the cure, and is safe to print:
/// text taken from the file is shortened, escaped and cleared of passwords.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    #[error("the file could not be read: {0}")]
    Io(io::Error),

    #[error("this is a folder; name a file in it")]
    Folder,

    #[error("the list is empty; put one URL on each line")]
    Empty,

    #[error("this is a binary file (it has NUL bytes); save it as UTF-8 text")]
    Binary,

    #[error("line {line} is not UTF-8, as the text above it is; save the whole file as UTF-8")]
    NotUtf8 { line: u64 },

    #[error("this is {what}, which cannot be read; {cure}")]
    Unsupported { what: &'static str, cure: &'static str },

    #[error("the {format} is damaged or cut short ({detail}); save or copy it again")]
    Damaged { format: &'static str, detail: String },

    #[error("{what} is over the limit of {} MiB; save the list as CSV", limit_bytes / MIB)]
    TooLarge { what: &'static str, limit_bytes: u64 },

    #[error("the gzip file unpacks to over {MAX_GZIP_RATIO} times its size; unpack it first")]
    GzipBomb,

    #[error("line {line} is longer than {} KiB; put one URL on each line", MAX_ROW_BYTES / KIB)]
    RowTooLong { line: u64 },

    #[error("line {line} has more than {MAX_COLUMNS} columns; remove those that are not needed")]
    TooManyColumns { line: u64 },

    #[error(
        "line {line} has over {} KiB beside its URL; shorten or remove the other columns",
        MAX_META_BYTES / KIB
    )]
    MetaTooLarge { line: u64 },

    #[error("line {line} is not valid JSON ({detail}); correct it")]
    Json { line: u64, detail: String },

    #[error(
        "line {line}: {separator:?} could be part of the URL or start another column; pass \
         `--url-column 1` to split there, or add a first line `url` to keep each line whole"
    )]
    AmbiguousSeparator { line: u64, separator: char },

    #[error("several columns hold URLs ({candidates}); choose one with --url-column")]
    AmbiguousColumn { candidates: String },

    #[error("none of the columns ({columns}) holds URLs; choose one with --url-column")]
    NoUrlColumn { columns: String },

    #[error("there is no column {wanted}; --url-column can name or number {columns}")]
    NoSuchColumn { wanted: String, columns: String },
}

impl Error {
    pub(crate) fn check_size(what: &'static str, bytes: u64, limit_bytes: u64) -> Result<(), Self> {
        if bytes > limit_bytes { Err(Self::TooLarge { what, limit_bytes }) } else { Ok(()) }
    }

    /// A parser's complaint may repeat the file's content, so it is treated as the user's text.
    pub(crate) fn damaged(format: &'static str, cause: impl fmt::Display) -> Self {
        Self::Damaged { format, detail: excerpt(&cause.to_string()) }
    }
}

/// Recovers a refusal that one of this crate's readers had to pass through [`io::Read`].
impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        error.downcast().unwrap_or_else(Self::Io)
    }
}
