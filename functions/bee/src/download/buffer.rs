//! Holds a body, or a part of one, while it arrives.
//!
//! Memory is taken as bytes come, and a body that finds none left goes on in a temporary file. So
//! only a buffer that is complete waits for memory, and only for others that are being stored.

use std::io;
use std::sync::Arc;

use bytes::Bytes;
use honeybee_core::descriptors::{self, BODY_FILES};
use honeybee_core::{Error, Result};
use tokio::fs::File;
use tokio::io::{AsyncReadExt, AsyncSeekExt, AsyncWriteExt};
use tokio::sync::{Semaphore, SemaphorePermit};

/// Every request may hold this much without asking.
pub const SMALL_BYTES: usize = 256 << 10;

/// What the buffers of a process share.
pub struct Budget {
    /// The bytes in each of the next two.
    half: usize,
    arriving: Semaphore,
    read_back: Semaphore,
    /// Each takes a descriptor, and up to a page or a part of disk. Further bodies wait for one.
    files: Semaphore,
}

pub struct Buffer<'a> {
    budget: &'a Budget,
    /// The size of the whole body, if it is known, beyond which no room is made.
    expected: usize,
    /// The first bytes, and the permit for the room that they take beyond [`SMALL_BYTES`].
    memory: Vec<u8>,
    permit: Option<SemaphorePermit<'a>>,
    /// The bytes after those.
    file: Option<(File, SemaphorePermit<'a>)>,
    len: usize,
}

/// A buffer's bytes, which count against the budget until this is dropped.
pub struct Held<'a> {
    pub bytes: Bytes,
    _permit: Option<SemaphorePermit<'a>>,
}

impl Budget {
    pub fn new(bytes: usize) -> Arc<Self> {
        let half = bytes / 2;
        let [arriving, read_back, files] = [half, half, BODY_FILES].map(Semaphore::new);
        Arc::new(Self { half, arriving, read_back, files })
    }
}

impl<'a> Buffer<'a> {
    pub fn new(budget: &'a Budget, expected: Option<u64>) -> Self {
        let expected = expected.and_then(|size| size.try_into().ok());
        let memory = Vec::with_capacity(expected.unwrap_or(0).min(SMALL_BYTES));
        let expected = expected.unwrap_or(usize::MAX);
        Self { budget, expected, memory, permit: None, file: None, len: 0 }
    }

    pub fn len(&self) -> usize {
        self.len
    }

    /// The first bytes: at least [`SMALL_BYTES`] of them, or all.
    pub fn start(&self) -> &[u8] {
        &self.memory
    }

    pub async fn push(&mut self, mut piece: &[u8]) -> Result<()> {
        self.len += piece.len();
        if self.file.is_none() {
            let fits = self.make_room(self.len) || self.make_room(SMALL_BYTES);
            let room = if fits { self.memory.capacity() - self.memory.len() } else { 0 };
            let kept = piece.split_off(..room.min(piece.len())).unwrap_or_default();
            self.memory.extend_from_slice(kept);
        }
        if piece.is_empty() { Ok(()) } else { self.spill(piece).await.map_err(no_room) }
    }

    /// Whether the memory now has room for `bytes` in all.
    fn make_room(&mut self, bytes: usize) -> bool {
        if bytes <= self.memory.capacity() {
            return true;
        }
        // Each growth is a copy, so room that is free grows faster than room that is paid for.
        let capacity = match self.memory.capacity() {
            room if bytes <= SMALL_BYTES => (room * 4).min(SMALL_BYTES).max(bytes),
            room => (room * 3 / 2).min(self.expected).max(bytes),
        };
        let paid = SMALL_BYTES + self.permit.as_ref().map_or(0, SemaphorePermit::num_permits);
        if capacity > paid {
            let Ok(more) = self.budget.arriving.try_acquire_many((capacity - paid) as u32) else {
                return false;
            };
            match &mut self.permit {
                Some(permit) => permit.merge(more),
                None => self.permit = Some(more),
            }
        }
        self.memory.reserve_exact(capacity - self.memory.len());
        true
    }

    async fn spill(&mut self, piece: &[u8]) -> io::Result<()> {
        let (file, _) = match &mut self.file {
            Some(file) => file,
            empty => {
                let permit = self.budget.files.acquire().await.map_err(io::Error::other)?;
                empty.insert((tempfile::tempfile()?.into(), permit))
            }
        };
        file.write_all(piece).await
    }

    /// Empties the buffer.
    pub async fn take(&mut self) -> Result<Held<'a>> {
        let empty = Self { expected: self.expected, ..Self::new(self.budget, None) };
        let Self { budget, mut memory, mut permit, file, len, .. } = std::mem::replace(self, empty);
        if let Some((mut file, _place)) = file {
            let read_back = async {
                let all = budget.read_back.acquire_many(len.min(budget.half) as u32).await;
                permit = Some(all.map_err(io::Error::other)?);
                let start = memory.len();
                memory.reserve_exact(len - start);
                memory.resize(len, 0);
                file.flush().await?;
                file.rewind().await?;
                file.read_exact(&mut memory[start..]).await
            };
            read_back.await.map_err(no_room)?;
        }
        Ok(Held { bytes: memory.into(), _permit: permit })
    }
}

fn no_room(cause: io::Error) -> Error {
    let action = "keep a body in a temporary file";
    if descriptors::are_exhausted(&cause) {
        return Error::unavailable(action, cause);
    }
    Error::blocked(action, cause, "Make room in the temporary folder, or name another with TMPDIR")
}

#[cfg(test)]
mod tests {
    use super::*;

    const MIB: usize = 1 << 20;

    async fn filled<'a>(budget: &'a Budget, bytes: &[u8]) -> Buffer<'a> {
        let mut buffer = Buffer::new(budget, None);
        for piece in bytes.chunks(100_000) {
            buffer.push(piece).await.unwrap();
        }
        buffer
    }

    #[tokio::test]
    async fn a_body_takes_only_what_has_arrived_and_never_waits_for_an_unfinished_one() {
        let budget = Budget::new(4 * MIB);
        let body: Vec<u8> = (0..3 * MIB).map(|at| (at % 251) as u8).collect();
        let slow = filled(&budget, &body[..300_000]).await;
        assert!(budget.arriving.available_permits() > 2 * MIB - 300_000);

        let greedy = filled(&budget, &body).await;
        let mut last = filled(&budget, &body).await;
        assert!(greedy.file.is_some() && last.start().len() >= SMALL_BYTES);
        assert!(last.take().await.unwrap().bytes == body);

        drop((slow, greedy));
        let free = [&budget.arriving, &budget.read_back, &budget.files];
        assert_eq!(free.map(Semaphore::available_permits), [2 * MIB, 2 * MIB, BODY_FILES]);
    }
}
