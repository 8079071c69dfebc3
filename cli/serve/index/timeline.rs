//! A job's totals over time, thinned to what a plot can show.

use honeybee_core::{Hive, Job, LogEntry, Timestamp};
use serde::Serialize;

const MAX_POINTS: usize = 256;

/// The job's totals after one step.
#[derive(Clone, Serialize)]
pub struct Point {
    at: String,
    recorded: u64,
    skipped: u64,
    queued: u64,
}

/// Every `2^halvings`th entry of a log, and its last.
#[derive(Default)]
pub struct Timeline {
    kept: Vec<Point>,
    last: Option<Point>,
    halvings: u32,
    entries_read: u64,
}

impl Timeline {
    pub async fn catch_up(&mut self, hive: &Hive, job: &Job) -> honeybee_core::Result<()> {
        while self.entries_read < job.log_len {
            let entries = hive.known_log(job, self.entries_read).await?;
            for LogEntry { at, recorded, skipped, queued, .. } in entries {
                // An entry of an older release has no time.
                let point = Point { at: at.to_string(), recorded, skipped, queued };
                self.push((at != Timestamp::EPOCH).then_some(point));
            }
        }
        Ok(())
    }

    fn push(&mut self, point: Option<Point>) {
        self.last = point;
        if self.entries_read.trailing_zeros() >= self.halvings {
            self.kept.extend(self.last.take());
        }
        self.entries_read += 1;
        if self.kept.len() == MAX_POINTS {
            self.last = self.kept.pop();
            self.kept = self.kept.drain(..).step_by(2).collect();
            self.halvings += 1;
        }
    }

    pub fn points(&self) -> Vec<Point> {
        self.kept.iter().chain(&self.last).cloned().collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_log_is_thinned_evenly_and_keeps_its_ends() {
        let mut timeline = Timeline::default();
        for recorded in 0..3000 {
            timeline.push(Some(Point { at: String::new(), recorded, skipped: 0, queued: 0 }));
            let points = timeline.points();
            assert!(points.len() <= MAX_POINTS);
            assert_eq!((points[0].recorded, points[points.len() - 1].recorded), (0, recorded));
        }
        assert!(timeline.kept.windows(2).all(|pair| pair[1].recorded - pair[0].recorded == 16));
    }
}
