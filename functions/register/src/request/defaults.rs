//! What an option is when a job does not give it. `validate` applies these, and `reopen` leaves
//! them out again.

use std::time::Duration;

use honeybee_core::spec::{Kind, RobotsMode, ScopeMode, StoreMode};

pub const RETRIES: u32 = 3;

/// A template is most often aimed at a search page, which is dear to serve.
pub fn rate(has_variables: bool) -> f64 {
    if has_variables { 1.0 } else { 10.0 }
}

pub fn per_host(split: Option<u32>) -> u32 {
    split.unwrap_or(1).max(4)
}

pub fn timeout(scrolls_or_clicks: bool) -> Duration {
    Duration::from_secs(if scrolls_or_clicks { 180 } else { 30 })
}

pub fn robots(kind: Kind) -> RobotsMode {
    if kind == Kind::Crawl { RobotsMode::Obey } else { RobotsMode::Ignore }
}

pub fn max_size(kind: Kind) -> Option<u64> {
    (kind == Kind::Crawl).then_some(32 << 20)
}

pub fn scope(selects_links: bool) -> ScopeMode {
    if selects_links { ScopeMode::Host } else { ScopeMode::Path }
}

pub fn store(kind: Kind, has_output: bool) -> StoreMode {
    if kind == Kind::Get || has_output { StoreMode::Files } else { StoreMode::Warc }
}
