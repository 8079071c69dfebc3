//! What one document may cost.

use std::time::Duration;

use honeybee_core::{Settings, descriptors};
use serde::{Deserialize, Serialize};

/// A larger file is not converted. It is also the most that the Bee holds of a body.
pub const MAX_DOCUMENT_BYTES: u64 = 50 << 20;
const MAX_MEMORY_BYTES: usize = 1 << 30;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Limits {
    /// How many documents are converted at once.
    pub processes: usize,
    /// The resident memory of each process.
    pub memory_bytes: usize,
    /// Processor time, so that a document fares the same on a busy machine as on an idle one.
    pub cpu_seconds: u64,
    /// For a process that is stuck without computing.
    pub wall_time: Duration,
}

impl Limits {
    pub fn of(settings: &Settings) -> Self {
        let processors = std::thread::available_parallelism().map_or(1, usize::from);
        let memory_bytes = settings.converter_bytes.min(MAX_MEMORY_BYTES);
        Self {
            processes: (settings.converter_bytes / memory_bytes)
                .min(processors)
                .min(descriptors::CONVERTERS),
            memory_bytes,
            cpu_seconds: 30,
            // The smallest Bee has 0.29 of a processor, and takes 104 s over those 30.
            wall_time: Duration::from_secs(240),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bees_converters_and_buffers_leave_it_a_third_of_its_memory() {
        for megabytes in [512, 1769, 5000, 10_240] {
            let settings = Settings::stack().with_memory(megabytes);
            let Limits { processes, memory_bytes, .. } = Limits::of(&settings);
            let taken = processes * memory_bytes + settings.buffer_bytes;
            assert!(processes >= 1 && memory_bytes >= 200 << 20, "{megabytes}");
            assert!(taken as u64 <= (megabytes << 20) * 2 / 3, "{megabytes}");
        }
    }
}
