//! What an origin's robots.txt and tdmrep.json mean for one request.

use honeybee_core::Spec;
use honeybee_core::preferences::{Preferences, Signals, Source};

use super::PendingRequest;
use crate::memory::Memory;
use crate::policy::purpose;
use crate::policy::robots::{self, Access, RobotsState, SiteFile};

/// Whether the request may be made, and the file that decides it or is still to be fetched.
pub fn access(memory: &Memory, spec: &Spec, pending: &PendingRequest) -> (SiteFile, Access) {
    let (entry, url) = (&*pending.entry, pending.hop.url());
    let state = |file: SiteFile| memory.robots(&file.key(url));
    let wants_sitemaps = spec.sitemaps && entry.seq.is_some();
    let access = robots::access(state(SiteFile::Robots), spec.robots, wants_sitemaps, url);
    if access != Access::Allowed || !purpose::governs(spec, entry) {
        return (SiteFile::Robots, access);
    }
    let known = SiteFile::ALL.map(|file| (file, robots::knowledge(state(file))));
    known.into_iter().find(|(_, access)| *access != Access::Allowed).unwrap_or_else(|| {
        let refusal = purpose::refusal(spec, entry, || signals(memory, pending));
        (SiteFile::Robots, refusal.map_or(Access::Allowed, Access::Refused))
    })
}

/// What is known of the owner's preferences before the request is made.
pub fn signals(memory: &Memory, pending: &PendingRequest) -> Signals {
    let (url, mut signals) = (pending.hop.url(), Signals::default());
    for file in SiteFile::ALL {
        if let Some(RobotsState::Known(rules)) = memory.robots(&file.key(url)) {
            rules.add_usage(url, &mut signals);
        }
    }
    if pending.entry.no_image_ai {
        signals.add(Source::Parent, Preferences::without_images());
    }
    signals
}
