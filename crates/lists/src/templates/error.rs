//! Why a job's variables are refused.

use crate::limits::{MAX_LISTED_VALUES, MAX_URL_BYTES};

/// The message names the cause and the cure, and is safe to print.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum VarError {
    #[error("{0} is not a name; use letters, digits and _, and start with a letter")]
    Name(String),

    #[error("{0} is given twice; give all its values at once")]
    Twice(String),

    #[error("it has no values")]
    NoValues,

    #[error("it has over {MAX_LISTED_VALUES} values; split them, or give whole URLs with -i")]
    TooManyValues,

    #[error(
        "{0} is not a range, which stands alone and is of whole numbers: 1..20, 001..100, 20..1 \
         or 0..90:10. If it is a value, put it in a file or a job file's list"
    )]
    Range(String),

    #[error(
        "URL {number} has {{{name}}}, which has no values ({known}). Give them with --var \
         {name}=…, or write the braces as %7B and %7D if they are part of the URL"
    )]
    Undefined { number: usize, name: String, known: String },

    #[error(
        "no URL has {{{0}}} in its host, path or query, nor has the body. Check the spelling; the \
         URLs of a list are not filled"
    )]
    Unused(String),

    #[error("URL {number} has {{{name}}} before its host; a scheme or a login cannot vary")]
    BeforeHost { number: usize, name: String },

    #[error("URL {number} has {{{{{name}}}}}; write {{{name}}}")]
    DoubleBraces { number: usize, name: String },

    #[error("URL {number} is longer than {MAX_URL_BYTES} bytes")]
    TooLong { number: usize },
}
