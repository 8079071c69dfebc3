//! Copies the bodies of pages that were not modified from the earlier job.

use futures::{StreamExt, TryStreamExt, stream};
use honeybee_bodies::read::read_body;
use honeybee_bodies::{BodyStore, unpack};
use honeybee_core::names::Served;
use honeybee_core::record::WarcPlace;
use honeybee_core::{Hive, Result, Spec, Visit, names};

use super::unless_gone;

/// Members of a pack that lie within this much of each other are read by one request.
const WINDOW_BYTES: u64 = 8 << 20;
const PARALLEL_FILES: usize = 16;

pub struct Destination<'a> {
    pub hive: &'a Hive,
    pub spec: &'a Spec,
    pub store: &'a BodyStore,
    pub shares_output: bool,
}

/// The visits, each of which names its earlier body: those that now name their own, and those
/// whose earlier body has gone.
pub async fn copy(to: &Destination<'_>, visits: Vec<Visit>) -> Result<(Vec<Visit>, Vec<Visit>)> {
    let (mut packed, others): (Vec<_>, Vec<_>) =
        visits.into_iter().partition(|visit| visit.record.warc.is_some());
    packed.sort_by_key(|visit| visit.record.warc.as_ref().map(|place| place.offset));
    let (mut window, mut results) = (Window::default(), Vec::new());
    for mut visit in packed {
        let is_copied = copy_member(to, &mut visit, &mut window).await?;
        results.push((is_copied, visit));
    }
    let files = stream::iter(others).map(|mut visit| async move {
        let is_copied = unless_gone(copy_file(to, &mut visit).await)?;
        Result::Ok((is_copied == Some(true), visit))
    });
    results.extend(files.buffered(PARALLEL_FILES).try_collect::<Vec<_>>().await?);

    let (mut copied, mut gone) = (Vec::new(), Vec::new());
    for (is_copied, visit) in results {
        if is_copied { &mut copied } else { &mut gone }.push(visit);
    }
    Ok((copied, gone))
}

/// The part of a pack that was read last.
#[derive(Default)]
struct Window {
    key: String,
    offset: u64,
    bytes: bytes::Bytes,
}

impl Window {
    fn member(&self, place: &WarcPlace) -> Option<&[u8]> {
        let start = place.offset.checked_sub(self.offset).filter(|_| place.key == self.key)?;
        self.bytes.get(start as usize..(start + place.length) as usize)
    }
}

async fn copy_member(to: &Destination<'_>, visit: &mut Visit, window: &mut Window) -> Result<bool> {
    let Some(place) = &mut visit.record.warc else { return Ok(false) };
    if window.member(place).is_none() {
        let range = place.offset..place.offset + place.length.max(WINDOW_BYTES);
        let bytes = unless_gone(to.hive.store.read(&place.key, range).await)?.unwrap_or_default();
        *window = Window { key: place.key.clone(), offset: place.offset, bytes };
    }
    // Damage would otherwise be handed on from run to run.
    let whole = window.member(place).filter(|member| unpack::read_member(member).is_ok());
    let Some(member) = whole else { return Ok(false) };
    *place = to.store.pack.add_member(member).await?;
    Ok(true)
}

async fn copy_file(to: &Destination<'_>, Visit { entry, record, .. }: &mut Visit) -> Result<bool> {
    let Some(path) = &record.path else { return Ok(true) };
    if to.shares_output {
        let (folder, name) = path.rsplit_once('/').unwrap_or_default();
        let stat = to.hive.outside.open(folder).await?.stat(name).await?;
        return Ok(stat.map(|stat| stat.size) == record.bytes);
    }
    let Some(body) = read_body(to.hive, record).await? else { return Ok(false) };
    let served = Served { content_type: record.content_type.as_deref(), file_name: None };
    let name = names::natural(to.spec, entry, served);
    record.path = to.store.files.copy((&*record).into(), &name, body).await?.ok();
    Ok(record.path.is_some())
}
