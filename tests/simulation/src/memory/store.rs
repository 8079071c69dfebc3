//! The store, in memory, with S3's rules for parts.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use async_trait::async_trait;
use bytes::Bytes;
use honeybee_core::ids::JobId;
use honeybee_core::ports::{Draft, Label, MAX_OBJECTS, Outside, Placed, Stat, Store};
use honeybee_core::{Error, Result};

/// A view of the objects under one folder.
#[derive(Clone)]
pub struct MemoryStore {
    root: String,
    first_part: usize,
    replaces: bool,
    disk: Arc<Mutex<Disk>>,
}

#[derive(Default)]
struct Disk {
    /// By address.
    objects: BTreeMap<String, (Bytes, Label)>,
    /// By id, which starts with the root and the owner.
    drafts: BTreeMap<String, BTreeMap<u32, Bytes>>,
    drafts_begun: u64,
}

impl MemoryStore {
    pub fn new(root: &str, first_part: usize) -> Self {
        Self { root: root.to_owned(), first_part, replaces: false, disk: Arc::default() }
    }

    pub fn that_replaces(&self) -> Self {
        Self { replaces: true, ..self.clone() }
    }

    /// Another folder of the same disk.
    pub fn at(&self, root: &str) -> Self {
        Self { root: root.to_owned(), ..self.clone() }
    }

    /// The address of every object and the id of every draft, in any folder.
    pub fn contents(&self) -> (Vec<String>, Vec<String>) {
        let disk = self.disk();
        (disk.objects.keys().cloned().collect(), disk.drafts.keys().cloned().collect())
    }

    fn disk(&self) -> MutexGuard<'_, Disk> {
        self.disk.lock().unwrap()
    }

    fn place(&self, key: &str, body: Bytes, label: &Label) -> Placed {
        let (mut disk, address) = (self.disk(), self.address(key));
        if !self.replaces && disk.objects.contains_key(&address) {
            return Placed::Taken;
        }
        disk.objects.insert(address, (body, label.clone()));
        Placed::Created
    }

    fn missing(&self, key: &str) -> Error {
        Error::Missing(self.address(key))
    }
}

#[async_trait]
impl Outside for MemoryStore {
    async fn open(&self, place: &str) -> Result<Arc<dyn Store>> {
        Ok(Arc::new(self.at(place)))
    }
}

#[async_trait]
impl Store for MemoryStore {
    fn address(&self, key: &str) -> String {
        format!("{}/{key}", self.root)
    }

    fn replacing(&self) -> Arc<dyn Store> {
        Arc::new(self.that_replaces())
    }

    /// Parts grow fast, so that a segment may have several and a large file does not have many.
    fn part_size(&self, parts: u32) -> usize {
        (self.first_part << (3 * parts.min(4))).min(64 << 10)
    }

    async fn read(&self, key: &str, range: Range<u64>) -> Result<Bytes> {
        let disk = self.disk();
        let (body, _) = disk.objects.get(&self.address(key)).ok_or_else(|| self.missing(key))?;
        let end = range.end.min(body.len() as u64);
        Ok(body.slice(range.start.min(end) as usize..end as usize))
    }

    async fn stat(&self, key: &str) -> Result<Option<Stat>> {
        let disk = self.disk();
        let object = disk.objects.get(&self.address(key));
        Ok(object.map(|(body, label)| Stat { size: body.len() as u64, mark: label.mark.clone() }))
    }

    async fn put(&self, key: &str, body: Bytes, label: &Label) -> Result<Placed> {
        Ok(self.place(key, body, label))
    }

    async fn upload_url(&self, _key: &str, _valid_for: Duration) -> Result<Option<String>> {
        Ok(None)
    }

    async fn begin(&self, _key: &str, owner: &JobId, _label: &Label) -> Result<Draft> {
        let mut disk = self.disk();
        disk.drafts_begun += 1;
        let id = format!("{}/{owner}-{}", self.root, disk.drafts_begun);
        disk.drafts.insert(id.clone(), BTreeMap::new());
        Ok(Draft { id, parts: 0, size: 0 })
    }

    async fn put_part(&self, key: &str, draft: &Draft, part: Bytes) -> Result<()> {
        let mut disk = self.disk();
        disk.drafts.get_mut(&draft.id).ok_or_else(|| self.missing(key))?.insert(draft.parts, part);
        Ok(())
    }

    async fn finish(&self, key: &str, draft: &Draft, label: &Label) -> Result<Placed> {
        let Some(parts) = self.disk().drafts.get(&draft.id).cloned() else {
            // As the S3 adapter answers when the SDK has repeated a call that landed.
            return self.stat(key).await?.map(|_| Placed::Taken).ok_or_else(|| self.missing(key));
        };
        let parts: Vec<Bytes> = (0..draft.parts).map(|number| parts[&number].clone()).collect();
        for (number, part) in (0..draft.parts.saturating_sub(1)).zip(&parts) {
            assert_eq!(part.len(), self.part_size(number), "part {number} of {key} is not full");
        }
        let placed = self.place(key, parts.concat().into(), label);
        if placed == Placed::Created {
            self.disk().drafts.remove(&draft.id);
        }
        Ok(placed)
    }

    async fn abandon(&self, _key: &str, draft: &Draft) -> Result<()> {
        self.disk().drafts.remove(&draft.id);
        Ok(())
    }

    async fn sweep(&self, owner: &JobId) -> Result<()> {
        let prefix = format!("{}/{owner}-", self.root);
        self.disk().drafts.retain(|id, _| !id.starts_with(&prefix));
        Ok(())
    }

    async fn sync(&self) -> Result<()> {
        Ok(())
    }

    async fn list(&self, prefix: &str, after: Option<&str>) -> Result<Vec<String>> {
        let (disk, root) = (self.disk(), self.address(""));
        let keys = disk.objects.keys().filter_map(|address| address.strip_prefix(&root));
        let keys = keys.filter(|key| key.starts_with(prefix) && Some(*key) > after);
        Ok(keys.take(MAX_OBJECTS).map(str::to_owned).collect())
    }

    async fn delete(&self, keys: &[String]) -> Result<()> {
        assert!(keys.len() <= MAX_OBJECTS);
        let mut disk = self.disk();
        keys.iter().for_each(|key| _ = disk.objects.remove(&self.address(key)));
        Ok(())
    }
}
