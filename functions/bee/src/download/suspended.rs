//! Keeps a download's connection open between two steps of one process.
//!
//! A large download is suspended at the end of each slice so that its progress is committed. Were
//! it to ask again each time, it would pay for a new connection, and fail on a link that works once.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use honeybee_core::Hop;
use honeybee_core::entry::Partial;
use honeybee_net::Response;
use parking_lot::Mutex;

/// If the next step has not come by then, another worker has it.
const KEEP_FOR: Duration = Duration::from_secs(5);

/// The rest of a download, as the answer to a request for it would be.
pub struct Suspended {
    pub hop: Hop,
    pub response: Response,
    /// How many connections it was allowed, under `--split`.
    pub connections: u32,
}

/// A draft, and how much of it is written.
type DownloadKey = (String, u64);

fn key(partial: &Partial) -> DownloadKey {
    (partial.draft.id.clone(), partial.draft.size)
}

/// The default keeps nothing, for a step whose connections must not outlive it.
#[derive(Clone, Default)]
pub struct SuspendedDownloads(Option<Arc<Mutex<HashMap<DownloadKey, Suspended>>>>);

impl SuspendedDownloads {
    pub fn open() -> Self {
        Self(Some(Arc::default()))
    }

    pub fn keep(&self, partial: &Partial, download: Suspended) {
        let Some(mut downloads) = self.0.as_deref().map(Mutex::lock) else { return };
        downloads.insert(key(partial), download);
        let (suspended, partial) = (self.clone(), partial.clone());
        tokio::spawn(async move {
            tokio::time::sleep(KEEP_FOR).await;
            suspended.take(&partial);
        });
    }

    pub fn take(&self, partial: &Partial) -> Option<Suspended> {
        self.0.as_ref()?.lock().remove(&key(partial))
    }

    /// Where the download's redirects had led, if it is here.
    pub fn hop(&self, partial: &Partial) -> Option<Hop> {
        self.0.as_ref()?.lock().get(&key(partial)).map(|download| download.hop.clone())
    }
}
