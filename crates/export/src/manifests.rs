//! Who links to what. A job keeps that only in the manifests that its log names.

use honeybee_core::{Hive, Job, Link, LinkKind, Manifest, Visit};
use rusqlite::Connection;

use crate::Result;

/// Adds each manifest, with the visits whose records count: by depth, and the list's URLs first.
/// `db` is borrowed mutably because a shared connection cannot be held across an `await`.
pub async fn add_each(
    hive: &Hive,
    job: &Job,
    db: &mut Connection,
    add: impl Fn(&Connection, &Manifest) -> Result<()>,
) -> Result<()> {
    let mut next = 0;
    while next < job.log_len {
        for entry in hive.known_log(job, next).await? {
            next += 1;
            let Some(section) = entry.manifest else { continue };
            let mut manifest: Manifest = section.read(hive).await?;
            let visits = &mut manifest.visits;
            visits.retain(|visit| job.is_current(entry.round, &visit.record));
            visits.sort_by_key(|Visit { entry, .. }| (entry.depth, entry.seq.is_none(), entry.seq));
            add(db, &manifest)?;
        }
    }
    Ok(())
}

/// The positions in `links` of those that stand in the page. The sitemaps that `--sitemaps` tries
/// are filed under the start page, which does not link to them.
pub fn held(visit: &Visit, links: &[Link]) -> impl Iterator<Item = usize> {
    let positions = visit.found.links.iter().map(|&position| position as usize);
    positions.filter(|&position| links[position].1 != LinkKind::Sitemap || visit.found.is_sitemap)
}
