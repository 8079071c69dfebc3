//! Which of a stack's Bee functions is to fetch a lane's batches.
//!
//! Lambda bills waiting by memory, and a polite crawl mostly waits. So a lane moves to the small Bee
//! once a batch has shown that it would fit there, and back as soon as one has not.

use std::time::Duration;

use honeybee_core::message::BeeKind;
use honeybee_core::{Manifest, Spec};

/// The small Bee has 7% of a processor. These are the shares below which a lane moves there, and
/// above which it moves back.
const IDLE: f64 = 0.03;
const STRAINED: f64 = 0.06;
const MAX_BODY_BYTES: u64 = 2 << 20;
const MAX_URLS_PER_SECOND: f64 = 30.0;

/// What a batch took.
pub struct Load {
    pub slice: Duration,
    pub elapsed: Duration,
    pub processor: Duration,
}

/// Whether the small Bee has the memory for a job's options. A document's converter and a script's
/// engine each take more.
pub fn fits(spec: &Spec) -> bool {
    !spec.render && !spec.extract.markdown && spec.extract.script.is_none() && spec.split.is_none()
}

/// `own` is `None` for a worker that is no function, and `fits` is what [`fits`] says of the job.
pub fn next(own: Option<BeeKind>, fits: bool, manifest: &Manifest, load: &Load) -> BeeKind {
    let most = match own {
        None => return BeeKind::Standard,
        Some(BeeKind::Render) => return BeeKind::Render,
        Some(BeeKind::Standard) => IDLE,
        Some(BeeKind::Small) => STRAINED,
    };
    let is_modest = fits
        && manifest.unfinished.iter().all(|it| it.progress.partial.is_none() && !it.progress.heavy)
        && manifest.visits.iter().all(|it| it.record.bytes.unwrap_or(0) <= MAX_BODY_BYTES)
        && manifest.visits.len() as f64
            <= MAX_URLS_PER_SECOND * load.elapsed.as_secs_f64().max(1.0);
    // A short batch is mostly the work of starting, and so tells nothing.
    let is_idle = match load.elapsed >= load.slice / 2 {
        true => load.processor.div_duration_f64(load.elapsed) <= most,
        false => own == Some(BeeKind::Small),
    };
    if is_modest && is_idle { BeeKind::Small } else { BeeKind::Standard }
}

#[cfg(test)]
mod tests {
    use honeybee_core::entry::Home;
    use honeybee_core::record::BodyInfo;
    use honeybee_core::{Entry, Record, Visit};

    use super::*;

    /// After a batch of 600 pages of so many bytes.
    fn after(own: BeeKind, fits: bool, bytes: u64, seconds: u64, processor_ms: u64) -> BeeKind {
        let entry = Entry::given("http://a.test/".parse().unwrap(), 0, Home::default());
        let body = BodyInfo { bytes: Some(bytes), ..BodyInfo::default() };
        let record = Record::fetched(&entry, Default::default(), body, Default::default());
        let visits = vec![Visit { entry, record, found: Default::default() }; 600];
        let load = Load {
            slice: Duration::from_secs(60),
            elapsed: Duration::from_secs(seconds),
            processor: Duration::from_millis(processor_ms),
        };
        next(Some(own), fits, &Manifest { visits, ..Manifest::default() }, &load)
    }

    #[test]
    fn a_lane_that_waits_moves_to_the_small_bee_and_stays_until_it_is_strained() {
        use BeeKind::{Small, Standard};
        assert_eq!(after(Standard, true, 9000, 60, 600), Small);
        assert_eq!(after(Standard, true, 9000, 60, 2400), Standard);
        assert_eq!(after(Small, true, 9000, 60, 2400), Small);
        assert_eq!(after(Small, true, 9000, 60, 4200), Standard);
        assert_eq!(after(Small, true, 3 << 20, 60, 600), Standard);
        assert_eq!(after(Standard, true, 9000, 25, 100), Standard);
        assert_eq!(after(Standard, false, 9000, 60, 600), Standard);
    }
}
