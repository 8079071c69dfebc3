//! What a step adds to its job's usage.

use super::{Commit, Step};
use crate::Settings;
use crate::meter::Reading;
use crate::usage::{MB_PER_PROCESSOR, Usage};

impl Step {
    /// What the worker has used since its last bill.
    pub(super) fn bill(&self, commit: &Commit) -> Usage {
        let now = self.hive.now();
        let elapsed = now.since(std::mem::replace(&mut self.tenure.billed_at.lock(), now));
        tracing::debug!(took = ?elapsed, "a step commits");
        let Reading { mut step, bodies } = std::mem::take(&mut *self.tenure.meter.lock());
        step += still_to_come(commit);
        let (lanes, steps) = self.share_of_a_stacks();
        let mut usage = step.times(lanes * steps);
        usage += bodies;
        let held = elapsed.as_secs_f64() * self.hive.settings.billed_mb as f64 * lanes;
        // Lambda would have slowed a step that used more of a processor than its memory pays for.
        let computed =
            self.hive.clock.take_processor_time().as_secs_f64() * MB_PER_PROCESSOR as f64;
        usage += Usage { gb_seconds: held.max(computed) / 1024.0, ..Usage::default() };
        usage
    }

    /// A laptop runs more lanes in shorter steps than a stack would, because they cost it nothing.
    /// So one of its steps stands for this share of a stack's lane, and of that lane's step.
    fn share_of_a_stacks(&self) -> (f64, f64) {
        let Some(on_a_stack) = self.job.registration.as_ref().and_then(|job| job.lanes_on_a_stack)
        else {
            return (1.0, 1.0);
        };
        let lanes = f64::from(on_a_stack) / f64::from(self.job.active_lanes);
        (lanes.min(1.0), self.slice().div_duration_f64(Settings::stack().longest_slice).min(1.0))
    }
}

/// The commit itself, the sending of the next message, and this one's receipt and removal. The
/// units are those of items of the usual size.
fn still_to_come(commit: &Commit) -> Usage {
    let (table_read_units, table_write_units) = match commit {
        Commit::Crawled { .. } => (2.0, 2.0),
        Commit::Processed(processed) if !processed.records.is_empty() => (3.0, 9.0),
        _ => (3.0, 7.0),
    };
    Usage {
        invocations: 1.0,
        queue_requests: 3.0,
        table_read_units,
        table_write_units,
        ..Usage::default()
    }
}
