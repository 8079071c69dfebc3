//! How a check says that a guarantee did not hold.

use std::any::Any;
use std::fmt;

pub type Verdict = Result<(), Breach>;

/// A guarantee that did not hold.
#[derive(Clone, Debug, PartialEq)]
pub struct Breach(String);

impl Breach {
    pub fn new(what: impl Into<String>) -> Self {
        Self(what.into())
    }

    pub fn from_panic(panic: &(dyn Any + Send)) -> Self {
        let text = panic.downcast_ref::<String>().map(String::as_str);
        let text = text.or(panic.downcast_ref::<&str>().copied()).unwrap_or_default();
        Self(format!("a panic: {text}"))
    }
}

impl fmt::Display for Breach {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// The checks read a hive without faults, so any error is the engine's doing.
impl From<honeybee_core::Error> for Breach {
    fn from(error: honeybee_core::Error) -> Self {
        Self(format!("the results cannot be read: {error}"))
    }
}

/// Returns a [`Breach`] unless the condition holds.
macro_rules! ensure {
    ($condition:expr, $($what:tt)+) => {
        let holds: bool = $condition;
        if !holds {
            return Err($crate::breach::Breach::new(format!($($what)+)));
        }
    };
}
pub(crate) use ensure;
