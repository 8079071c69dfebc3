//! An allowance of steps or bytes, shared by everything that works on one page.

use std::cell::Cell;

use serde_json::Value;

/// Reading this much text takes about as long as moving to another node.
pub(super) const BYTES_PER_STEP: usize = 8;

/// Output is counted as JSON text, plus these amounts, so that many tiny values cannot fill memory.
const VALUE_OVERHEAD: usize = 8;
pub(super) const COLLECTION_OVERHEAD: usize = 32;

#[derive(Debug)]
pub(crate) struct Budget {
    /// `None` once more was asked for than there was.
    left: Cell<Option<usize>>,
}

impl Budget {
    pub fn new(amount: usize) -> Budget {
        Budget { left: Cell::new(Some(amount)) }
    }

    /// Returns whether there was enough. After one refusal, everything is refused.
    pub fn spend(&self, amount: usize) -> bool {
        self.left.update(|left| left?.checked_sub(amount));
        !self.is_exceeded()
    }

    /// Spends the steps that reading `text` takes. Matches may nest, so it can be read many times.
    pub fn spend_on_reading(&self, text: &str) -> bool {
        self.spend(text.len() / BYTES_PER_STEP)
    }

    pub fn exhaust(&self) {
        self.left.set(None);
    }

    /// Spends what `value` adds to the output. The JSON parser has limited its depth.
    pub fn spend_on(&self, value: &Value) -> bool {
        match value {
            Value::String(text) => self.spend_on_text(text),
            Value::Array(values) => {
                self.spend(COLLECTION_OVERHEAD) && values.iter().all(|value| self.spend_on(value))
            }
            Value::Object(members) => {
                self.spend(COLLECTION_OVERHEAD)
                    && members
                        .iter()
                        .all(|(key, value)| self.spend_on_text(key) && self.spend_on(value))
            }
            Value::Null | Value::Bool(_) | Value::Number(_) => self.spend(2 * VALUE_OVERHEAD),
        }
    }

    pub fn spend_on_text(&self, text: &str) -> bool {
        let escaped_length = |byte| match byte {
            b'"' | b'\\' | b'\n' | b'\r' | b'\t' => 2,
            0..0x20 => 6,
            _ => 1,
        };
        self.spend(VALUE_OVERHEAD + text.bytes().map(escaped_length).sum::<usize>())
    }

    pub fn is_exceeded(&self) -> bool {
        self.left.get().is_none()
    }
}
