//! Passes over the URLs whose files an earlier `get` has left in the same place.

use futures::{StreamExt, TryStreamExt, stream};
use honeybee_core::names::{self, Served};
use honeybee_core::spec::{Kind, StoreMode};
use honeybee_core::visit::Found;
use honeybee_core::{Entry, Record, Result};

use super::Scheduler;

const PARALLEL_SEARCHES: usize = 32;

impl Scheduler<'_> {
    /// Records those URLs, and returns the others.
    pub(super) async fn without_earlier_files(
        &mut self,
        entries: Vec<Entry>,
    ) -> Result<Vec<Entry>> {
        let downloader = self.downloader.clone();
        let spec = &downloader.spec;
        let fills_a_folder =
            spec.kind == Kind::Get && spec.store == StoreMode::Files && spec.output.is_some();
        // Only a response can tell whether its owner has opted out.
        if !fills_a_folder || spec.since.is_some() || spec.purpose.is_some() {
            return Ok(entries);
        }
        let search = |mut entry: Entry| async {
            if std::mem::replace(&mut entry.progress.searched, true) {
                return Ok((entry, None));
            }
            let name = names::natural(spec, &entry, Served::default());
            let record = match downloader.store.files.find_earlier(&entry, &name).await? {
                Some(file) => downloader.if_as_expected(Record::existing(&entry, file)).await?,
                None => None,
            };
            Result::Ok((entry, record))
        };
        let mut searched = stream::iter(entries).map(search).buffered(PARALLEL_SEARCHES);
        let mut others = Vec::new();
        while let Some((entry, record)) = searched.try_next().await? {
            match record {
                Some(record) => self.visit(entry, record, Found::default()),
                None => others.push(entry),
            }
        }
        Ok(others)
    }
}
