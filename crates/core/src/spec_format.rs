//! The format under which a job's options are stored.
//!
//! A worker passes over the keys that it does not know, and would run the job without them. So a
//! spec that has any key beyond the first release's is stored as format 2, which that release
//! refuses. An option that has its default is left out of the JSON, and so changes nothing.

use crate::{FORMAT, Hive, JobId, Result, SPEC_FORMAT, Section, Segment, Spec};

/// What the first release reads of a spec. This list never changes.
#[rustfmt::skip]
const FORMAT_1_KEYS: [&str; 34] = [
    "kind", "lists", "url_column", "checksum_column", "skip_invalid", "host_limits", "robots",
    "lanes", "delivery", "user_agent", "timeout", "retries", "max_size", "authorities", "secrets",
    "credential_header", "store", "output", "filename", "scope", "depth", "include", "exclude",
    "follow", "next", "assets", "sitemaps", "check_links", "fields", "each", "markdown", "render",
    "wait_for", "since",
];

impl Spec {
    /// The oldest format whose workers would do all that it asks.
    pub fn format(&self) -> u8 {
        let stored = serde_json::to_value(self).expect("a spec is plain data");
        let mut keys = stored.as_object().into_iter().flat_map(|keys| keys.keys());
        if keys.all(|key| FORMAT_1_KEYS.contains(&key.as_str())) { FORMAT } else { SPEC_FORMAT }
    }

    /// Stores it as a segment of its own.
    pub async fn save(&self, hive: &Hive, owner: &JobId, key: String) -> Result<Section> {
        let mut segment = Segment::new(hive, owner, key);
        let bytes = serde_json::to_vec(self).expect("a spec is plain data");
        let section = segment.add_in_format(&bytes, self.format()).await?;
        segment.finish().await?;
        Ok(section)
    }
}
