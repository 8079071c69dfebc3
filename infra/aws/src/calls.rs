//! How many calls on AWS a process makes at once. The SDK opens a connection for each.

use honeybee_core::descriptors::{BUCKET_CALLS, TABLE_CALLS};
use tokio::sync::Semaphore;

#[derive(Clone, Copy)]
pub struct CallLimits {
    pub table: usize,
    /// For each bucket.
    pub bucket: usize,
}

impl CallLimits {
    /// A function runs one step, which reads ahead by fewer calls than these.
    pub const FUNCTION: Self = Self { table: TABLE_CALLS, bucket: BUCKET_CALLS };

    /// A command may run hundreds of steps. Their reads ahead, which wait for their readers, could
    /// take every permit and leave none for what those readers must do first.
    pub const NONE: Self = Self { table: Semaphore::MAX_PERMITS, bucket: Semaphore::MAX_PERMITS };
}
