//! Turns a panic in a third-party parser into a refusal.
//!
//! The Parquet and workbook libraries index and unwrap on values that come from the file.

use std::cell::Cell;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;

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
    silence_contained_panics();
    let was_contained = IS_CONTAINED.replace(true);
    let outcome = panic::catch_unwind(AssertUnwindSafe(parse));
    IS_CONTAINED.set(was_contained);
    outcome.unwrap_or_else(|_| Err(Error::damaged(format, "its parts contradict each other")))
}

/// The default hook would print a crash report, with unescaped content of the file, above the
/// refusal. Every other panic still goes to the hook that was there.
fn silence_contained_panics() {
    static INSTALL: Once = Once::new();
    INSTALL.call_once(|| {
        let previous = panic::take_hook();
        panic::set_hook(Box::new(move |info| {
            if !IS_CONTAINED.get() {
                previous(info);
            }
        }));
    });
}
