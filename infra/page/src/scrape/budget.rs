//! An allowance of steps or bytes, shared by everything that works on one page.

use std::cell::Cell;

/// What a value costs besides its text, so that many empty ones are not free.
pub(super) const VALUE_OVERHEAD: usize = 8;

/// Reading this much text takes about as long as moving to another node.
pub(super) const BYTES_PER_STEP: usize = 8;

#[derive(Debug)]
pub(super) struct Budget {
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

    pub fn is_exceeded(&self) -> bool {
        self.left.get().is_none()
    }
}
