//! Turns a panic in a third-party parser into a refusal.
//!
//! The Parquet and workbook libraries index and unwrap on values that come from the file.

use std::cell::Cell;
use std::panic::{self, AssertUnwindSafe};

use crate::Error;

thread_local! {
    static IS_CONTAINED: Cell<bool> = const { Cell::new(false) };
}

/// Runs `parse`, reporting a panic as damage to a file of this `format`. After an error the
/// caller must not use the parser again.
pub(crate) fn contain<T>(
    format: &'static str,
    parse: impl FnOnce() -> Result<T, Error>,
) -> Result<T, Error> {
    let was_contained = IS_CONTAINED.replace(true);
    let outcome = panic::catch_unwind(AssertUnwindSafe(parse));
    IS_CONTAINED.set(was_contained);
    outcome.unwrap_or_else(|_| Err(Error::damaged(format, "its parts contradict each other")))
}

/// Keeps the crash report of a parser's panic, with unescaped content of the file, from being
/// printed above the refusal. The panic hook belongs to the process, so this is for `main` to call.
pub fn silence_parser_panics() {
    let previous = panic::take_hook();
    panic::set_hook(Box::new(move |info| {
        if !IS_CONTAINED.get() {
            previous(info);
        }
    }));
}
