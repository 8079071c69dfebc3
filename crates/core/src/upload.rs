//! Writes an object of any size in constant memory.

use std::sync::Arc;

use bytes::Bytes;

use crate::ports::{Draft, Label, Placed, Store};
use crate::{Error, JobId, Result};

/// An object that is being written. A small one costs a single request.
pub struct Upload {
    store: Arc<dyn Store>,
    owner: JobId,
    key: String,
    draft: Option<Draft>,
    buffer: Vec<u8>,
}

impl Upload {
    pub fn new(store: Arc<dyn Store>, owner: JobId, key: String) -> Self {
        Self { store, owner, key, draft: None, buffer: Vec::new() }
    }

    pub fn key(&self) -> &str {
        &self.key
    }

    /// How many bytes have been written.
    pub fn position(&self) -> u64 {
        self.draft.as_ref().map_or(0, |draft| draft.size) + self.buffer.len() as u64
    }

    pub async fn write(&mut self, mut bytes: &[u8]) -> Result<()> {
        while !bytes.is_empty() {
            let part_size = self.store.part_size(self.draft.as_ref().map_or(0, |d| d.parts));
            let (now, later) = bytes.split_at(bytes.len().min(part_size - self.buffer.len()));
            // An object that has filled one part is likely to fill the next.
            if self.draft.is_some() {
                self.buffer.reserve_exact(part_size - self.buffer.len());
            }
            self.buffer.extend_from_slice(now);
            bytes = later;
            if self.buffer.len() == part_size {
                self.flush().await?;
            }
        }
        Ok(())
    }

    async fn flush(&mut self) -> Result<()> {
        let draft = match self.draft.take() {
            Some(draft) => draft,
            None => self.store.begin(&self.key, &self.owner, &Label::default()).await?,
        };
        let part = std::mem::take(&mut self.buffer).into();
        self.draft.insert(draft).append(&*self.store, &self.key, part).await
    }

    /// As [`Self::place`], for a name that no one else uses. With nothing written, it makes none.
    pub async fn finish(mut self) -> Result<()> {
        if self.position() > 0 {
            // If the name is taken, a repeat of our own request took it.
            let (Placed::Created | Placed::Taken) = self.place().await?;
        }
        Ok(())
    }

    /// Makes the object visible and durable, unless its name is taken. Nothing may follow it.
    pub async fn place(&mut self) -> Result<Placed> {
        if self.draft.is_some() && !self.buffer.is_empty() {
            self.flush().await?;
        }
        let (label, body) = (Label::default(), std::mem::take(&mut self.buffer));
        let placed = match &self.draft {
            Some(draft) => self.store.finish(&self.key, draft, &label).await?,
            None => self.store.put(&self.key, body.into(), &label).await?,
        };
        self.store.sync().await?;
        Ok(placed)
    }
}

impl Draft {
    /// Writes the next part, and counts it.
    pub async fn append(&mut self, store: &dyn Store, key: &str, part: Bytes) -> Result<()> {
        let size = part.len() as u64;
        store.put_part(key, self, part).await?;
        self.parts += 1;
        self.size += size;
        Ok(())
    }
}

/// Reads `range` of an object in pieces, and fails if the object ends before it does.
pub fn download(
    store: Arc<dyn Store>,
    key: String,
    range: std::ops::Range<u64>,
) -> futures::stream::BoxStream<'static, Result<Bytes>> {
    const PIECE: u64 = 8 << 20;
    Box::pin(futures::stream::try_unfold(range, move |left| {
        let (store, key) = (store.clone(), key.clone());
        async move {
            if left.is_empty() {
                return Ok(None);
            }
            let piece = store.read(&key, left.start..left.end.min(left.start + PIECE)).await?;
            if piece.is_empty() {
                return Err(Error::damaged(store.address(&key), "it is cut short"));
            }
            let left = left.start + piece.len() as u64..left.end;
            Ok(Some((piece, left)))
        }
    }))
}
