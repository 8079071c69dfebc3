//! A queue of entries that lives in the store, and of which a step reads only the ends.

use std::collections::VecDeque;

use honeybee_core::{Entry, Hive, Result, Section, Segment};
use serde::{Deserialize, Serialize};

const CHUNK_ENTRIES: usize = 2048;
const CHUNK_BYTES: usize = 1 << 20;
/// One call takes no more once it has read this much.
const MAX_TAKE_BYTES: usize = 16 << 20;

#[derive(Default, Serialize, Deserialize)]
pub struct DiskQueue {
    chunks: VecDeque<Chunk>,
    /// What this step has put before and after the chunks, until [`DiskQueue::store`].
    #[serde(skip)]
    front: VecDeque<Entry>,
    #[serde(skip)]
    back: VecDeque<Entry>,
}

/// Lines `start..end` of a section of JSON Lines.
#[derive(Serialize, Deserialize)]
struct Chunk {
    section: Section,
    start: usize,
    end: usize,
}

impl Chunk {
    fn len(&self) -> usize {
        self.end - self.start
    }

    /// Its first `limit` entries, and the size of their lines.
    async fn read(&self, hive: &Hive, limit: usize) -> Result<(Vec<Entry>, usize)> {
        let bytes = self.section.read_bytes(hive).await?;
        let count = limit.min(self.len());
        let lines = bytes.split(|&byte| byte == b'\n').skip(self.start).take(count);
        let mut size = 0;
        let entries = lines.inspect(|line| size += line.len()).map(serde_json::from_slice);
        match entries.collect::<Result<Vec<Entry>, _>>() {
            Ok(entries) if entries.len() == count => Ok((entries, size)),
            Ok(_) => Err(self.section.damaged(hive, "it has too few entries")),
            Err(cause) => Err(self.section.damaged(hive, cause)),
        }
    }
}

impl FromIterator<Entry> for DiskQueue {
    fn from_iter<I: IntoIterator<Item = Entry>>(entries: I) -> Self {
        Self { back: entries.into_iter().collect(), ..Self::default() }
    }
}

impl DiskQueue {
    pub fn is_empty(&self) -> bool {
        self.front.is_empty() && self.chunks.is_empty() && self.back.is_empty()
    }

    pub fn len(&self) -> usize {
        self.front.len() + self.chunks.iter().map(Chunk::len).sum::<usize>() + self.back.len()
    }

    pub fn push_front(&mut self, entry: Entry) {
        self.front.push_front(entry);
    }

    pub fn push_back(&mut self, entry: Entry) {
        self.back.push_back(entry);
    }

    /// Takes over all of another queue, in no promised order.
    pub fn absorb(&mut self, other: Self) {
        self.chunks.extend(other.chunks);
        self.back.extend(other.front.into_iter().chain(other.back));
    }

    /// Up to `limit` entries from the front; fewer if they are very large.
    pub async fn take(&mut self, hive: &Hive, limit: usize) -> Result<Vec<Entry>> {
        let mut taken: Vec<Entry> = self.front.drain(..limit.min(self.front.len())).collect();
        let mut bytes = 0;
        while let Some(chunk) = self.chunks.front_mut() {
            if taken.len() == limit || bytes >= MAX_TAKE_BYTES {
                return Ok(taken);
            }
            let (entries, size) = chunk.read(hive, limit - taken.len()).await?;
            chunk.start += entries.len();
            bytes += size;
            taken.extend(entries);
            self.chunks.pop_front_if(|chunk| chunk.len() == 0);
        }
        taken.extend(self.back.drain(..(limit - taken.len()).min(self.back.len())));
        Ok(taken)
    }

    /// Writes what this step has added. A small last chunk is merged with what follows it, so that
    /// a trickle of links does not leave a chunk for every step.
    pub async fn store(&mut self, hive: &Hive, segment: &mut Segment) -> Result<()> {
        let worth_merging = |last: &mut Chunk, new: usize| {
            last.len() <= 2 * new && last.len() + new <= CHUNK_ENTRIES
        };
        while let Some(last) = self.chunks.pop_back_if(|last| worth_merging(last, self.back.len()))
        {
            let (entries, size) = last.read(hive, usize::MAX).await?;
            entries.into_iter().rev().for_each(|entry| self.back.push_front(entry));
            if size >= CHUNK_BYTES / 2 {
                break;
            }
        }
        let mut chunks = write(segment, std::mem::take(&mut self.front)).await?;
        chunks.append(&mut self.chunks);
        chunks.append(&mut write(segment, std::mem::take(&mut self.back)).await?);
        self.chunks = chunks;
        Ok(())
    }
}

async fn write(segment: &mut Segment, mut entries: VecDeque<Entry>) -> Result<VecDeque<Chunk>> {
    let mut chunks = VecDeque::new();
    while !entries.is_empty() {
        let (mut lines, mut end) = (Vec::new(), 0);
        while end < CHUNK_ENTRIES
            && lines.len() < CHUNK_BYTES
            && let Some(entry) = entries.pop_front()
        {
            serde_json::to_writer(&mut lines, &entry).expect("entries have only string keys");
            lines.push(b'\n');
            end += 1;
        }
        chunks.push_back(Chunk { section: segment.add_bytes(&lines).await?, start: 0, end });
    }
    Ok(chunks)
}
