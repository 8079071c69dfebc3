//! What becomes of a batch whose workers have died.

use honeybee_core::lane::StepState;
use honeybee_core::spec::DeliveryMode;
use honeybee_core::{Batch, Entry, Spec};

#[derive(Debug, PartialEq)]
pub enum Verdict {
    Fetch,
    Split,
    /// Some of its entries may have been requested, and must not be again.
    Lose,
    Poison,
}

/// Whether no second worker may request the entry.
pub fn is_once(entry: &Entry, spec: &Spec) -> bool {
    spec.delivery_of(entry.next_request()) == DeliveryMode::AtMostOnce
}

/// What to do with a batch, given what became of the workers that claimed it before.
pub fn verdict(attempts: &StepState, batch: &Batch, spec: &Spec) -> Verdict {
    // Splitting costs a few steps, but failing a URL is final, so it takes more evidence.
    const DEATHS_TO_SPLIT: u32 = 2;
    const DEATHS_TO_FAIL: u32 = 5;
    if attempts.claims > 1 && batch.entries.iter().any(|entry| is_once(entry, spec)) {
        return Verdict::Lose;
    }
    match batch.entries.len() {
        1 if attempts.deaths >= DEATHS_TO_FAIL => Verdict::Poison,
        2.. if attempts.deaths + u32::from(batch.suspect) >= DEATHS_TO_SPLIT => Verdict::Split,
        _ => Verdict::Fetch,
    }
}
