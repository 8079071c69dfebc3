//! What becomes of a batch whose workers have died.

use honeybee_core::lane::StepState;
use honeybee_core::spec::DeliveryMode;
use honeybee_core::{Batch, Reason};

#[derive(Debug, PartialEq)]
pub enum Verdict {
    Fetch,
    Split,
    Fail(Reason, &'static str),
}

/// What to do with a batch, given what became of the workers that claimed it before.
pub fn verdict(attempts: &StepState, batch: &Batch, delivery: DeliveryMode) -> Verdict {
    // Splitting costs a few steps, but failing a URL is final, so it takes more evidence.
    const DEATHS_TO_SPLIT: u32 = 2;
    const DEATHS_TO_FAIL: u32 = 5;
    if delivery == DeliveryMode::AtMostOnce && attempts.claims > 1 {
        let error = "its worker stopped while it held this URL, which may have been requested";
        return Verdict::Fail(Reason::WorkerDied, error);
    }
    match batch.entries.len() {
        1 if attempts.deaths >= DEATHS_TO_FAIL => {
            Verdict::Fail(Reason::Poison, "every worker that fetched this URL died")
        }
        2.. if attempts.deaths + u32::from(batch.suspect) >= DEATHS_TO_SPLIT => Verdict::Split,
        _ => Verdict::Fetch,
    }
}
