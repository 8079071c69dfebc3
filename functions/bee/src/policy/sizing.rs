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

/// `own` is `None` for a worker that is no function.
pub fn next(own: Option<BeeKind>, spec: &Spec, manifest: &Manifest, load: &Load) -> BeeKind {
    let most = match own {
        None => return BeeKind::Standard,
        Some(BeeKind::Render) => return BeeKind::Render,
        Some(BeeKind::Standard) => IDLE,
        Some(BeeKind::Small) => STRAINED,
    };
    // A document's converter and a script's engine each take more memory than it has.
    let is_modest = !spec.render
        && !spec.extract.markdown
        && spec.extract.script.is_none()
        && spec.split.is_none()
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
