//! What is wrong with a script, and on which of its lines.

use std::fmt;

use rquickjs::{CaughtError, Coerced, Ctx, Exception};

/// The name under which the engine knows the user's script, and so writes it in a stack trace.
pub(super) const FILE_NAME: &str = "script.js";

/// An exception's message may hold a whole page, and a record's error is one sentence.
const MAX_MESSAGE_BYTES: usize = 240;

/// Why a script is refused, or has failed on a page.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub struct ScriptError {
    pub(super) line: Option<u32>,
    pub(super) message: String,
}

impl ScriptError {
    pub(super) fn new(message: impl Into<String>) -> Self {
        Self { line: None, message: message.into() }
    }

    /// Takes the exception that `error` stands for out of the engine.
    pub(super) fn caught(ctx: &Ctx, error: rquickjs::Error) -> Self {
        let (thrown, stack) = match CaughtError::from_error(ctx, error) {
            CaughtError::Exception(error) => (error.clone().into_value(), error.stack()),
            CaughtError::Value(value) => (value, None),
            CaughtError::Error(error) => return Self::new(error.to_string()),
        };
        let text = thrown.get::<Coerced<rquickjs::String>>();
        let text = text.and_then(|text| text.to_string_lossy()).unwrap_or_default();
        // Describing it runs the script's own code, which may have thrown again.
        ctx.catch();
        let text =
            text[..text.floor_char_boundary(MAX_MESSAGE_BYTES)].replace(char::is_control, " ");
        Self {
            line: stack.as_deref().and_then(innermost_line),
            message: if thrown.is_error() { text } else { format!("it threw {text}") },
        }
    }

    /// The engine throws `null` when it has no memory left even for an error.
    pub(super) fn is_out_of_memory(&self) -> bool {
        self.message == "it threw null" || self.message.starts_with("InternalError: out of memory")
    }
}

impl fmt::Display for ScriptError {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.line {
            Some(line) => write!(f, "line {line}: {}", self.message),
            None => f.write_str(&self.message),
        }
    }
}

/// The line of the script that is running now, if one is.
pub(super) fn current_line(ctx: Ctx) -> Option<u32> {
    innermost_line(&Exception::from_message(ctx, "").ok()?.stack()?)
}

/// Frames are written as `at page (script.js:3:14)`, the innermost first.
fn innermost_line(stack: &str) -> Option<u32> {
    stack.lines().find_map(|frame| frame.rsplit_once(FILE_NAME)?.1.split(':').nth(1)?.parse().ok())
}
