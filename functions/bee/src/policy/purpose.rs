//! Which URLs `--purpose` keeps a job from asking for. What it does ask for is judged again by its
//! response, before anything is stored.

use honeybee_core::preferences::Signals;
use honeybee_core::spec::Kind;
use honeybee_core::{Entry, Failure, Role, Spec};

/// Whether the origin's files must be known first. A link that is only tested keeps no content.
pub fn governs(spec: &Spec, entry: &Entry) -> bool {
    spec.purpose.is_some() && entry.role != Role::Check
}

/// A crawl's start pages and sitemaps are read even if robots.txt refuses them, since they may be the
/// only way to the paths that it allows. A download under way must get the chance to drop its draft.
pub fn refusal(spec: &Spec, entry: &Entry, signals: impl FnOnce() -> Signals) -> Option<Failure> {
    let leads_on = entry.role == Role::Sitemap || (spec.kind == Kind::Crawl && entry.seq.is_some());
    if !governs(spec, entry) || leads_on || entry.progress.partial.is_some() {
        return None;
    }
    signals().refusal_in_advance(spec.purpose)
}
