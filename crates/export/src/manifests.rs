//! Who links to what. A job keeps that in the manifests that its log names, but a plain `get`
//! leaves it in its pages.

use std::collections::HashMap;

use futures::{StreamExt, TryStreamExt, stream};
use honeybee_bodies::read::read_body;
use honeybee_core::{Error, Hive, Job, Link, LinkKind, Manifest, Visit};
use honeybee_extract::{Document, Reader};
use rusqlite::Connection;

use crate::Result;

const PARALLEL_READS: usize = 8;

#[derive(Clone, Copy, PartialEq)]
pub enum Links {
    All,
    /// Only those that the manifests hold, so that no body is read.
    Recorded,
}

/// Adds each manifest, with the visits whose records count: by depth, and the list's URLs first.
/// `db` is borrowed mutably because a shared connection cannot be held across an `await`.
/// Returns how many pages' links are missing, because their bodies are gone or have been changed.
pub async fn add_each(
    hive: &Hive,
    job: &Job,
    wanted: Links,
    db: &mut Connection,
    add: impl Fn(&Connection, &Manifest) -> Result<()>,
) -> Result<u64> {
    let (mut next, mut gone) = (0, 0);
    while next < job.log_len {
        for entry in hive.known_log(job, next).await? {
            next += 1;
            let Some(section) = entry.manifest else { continue };
            let mut manifest: Manifest = section.read(hive).await?;
            let visits = &mut manifest.visits;
            visits.retain(|visit| job.is_current(entry.round, &visit.record));
            visits.sort_by_key(|Visit { entry, .. }| (entry.depth, entry.seq.is_none(), entry.seq));
            if wanted == Links::All {
                gone += read_links(hive, &mut manifest).await?;
            }
            add(db, &manifest)?;
        }
    }
    Ok(gone)
}

/// Adds the links that the job left in its pages. Returns how many of those could not be read.
async fn read_links(hive: &Hive, Manifest { visits, links, .. }: &mut Manifest) -> Result<u64> {
    let unread = visits.iter_mut().filter(|visit| visit.found.links_unread);
    let reads: Vec<_> = unread.map(|it| async { (links_of(hive, it).await, it) }).collect();
    let mut reads = stream::iter(reads).buffered(PARALLEL_READS);
    let (mut positions, mut gone) = (HashMap::new(), 0);
    while let Some((found, visit)) = reads.next().await {
        match found {
            Ok(found) => {
                let position = |link| {
                    *positions.entry(link).or_insert_with_key(|link: &Link| {
                        links.push(link.clone());
                        links.len() as u32 - 1
                    })
                };
                visit.found.links.splice(..0, found.into_iter().map(position));
            }
            Err(Error::Missing(_) | Error::Damaged { .. }) => gone += 1,
            Err(error) => return Err(error.into()),
        }
    }
    Ok(gone)
}

async fn links_of(hive: &Hive, visit: &Visit) -> honeybee_core::Result<Vec<Link>> {
    let Some(body) = read_body(hive, &visit.record).await? else { return Ok(Vec::new()) };
    let (body, request) = (body.try_collect::<Vec<_>>().await?.concat(), visit.last_request());
    let document = Document::new(&request.url, visit.record.content_type.as_deref(), &body);
    Ok(Reader::default().read(&document, false).links.into_iter().map(Into::into).collect())
}

/// The positions in `links` of those that stand in the page. The sitemaps that `--sitemaps` tries
/// are filed under the start page, which does not link to them.
pub fn held(visit: &Visit, links: &[Link]) -> impl Iterator<Item = usize> {
    let positions = visit.found.links.iter().map(|&position| position as usize);
    positions.filter(|&position| links[position].1 != LinkKind::Sitemap || visit.found.is_sitemap)
}
