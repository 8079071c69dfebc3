//! The memory for pages whose links are far larger than the page, as under a long `<base>`.
//!
//! Other pages' links are bounded by their bodies. These are charged to a budget of the whole
//! process, until their step has written its manifest.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use honeybee_core::hypertext::Hypertext;
use honeybee_extract::{Link, Page};
use parking_lot::Mutex;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

/// A page's links may take this much, and this many times its body, without being charged.
const FREE_BYTES: usize = 256 << 10;
const FREE_BODIES: usize = 4;

/// One step's share.
pub struct LinkBudget {
    process: Arc<Semaphore>,
    held: Mutex<Vec<OwnedSemaphorePermit>>,
    is_spent: AtomicBool,
}

impl LinkBudget {
    pub fn new(process: Arc<Semaphore>) -> Self {
        Self { process, held: Mutex::default(), is_spent: AtomicBool::new(false) }
    }

    /// Whether the step should start no more requests.
    pub fn is_spent(&self) -> bool {
        self.is_spent.load(Relaxed)
    }

    /// Whether the step can keep the page's links. The first page that does not fit is kept all
    /// the same, so that every step gets somewhere.
    pub fn admits(&self, page: &Page, body_bytes: usize) -> bool {
        let size = |link: &Link| size_of::<Link>() + link.size();
        let bytes: usize = page.links.iter().map(size).sum();
        let bytes = bytes + page.hypertext.as_ref().map_or(0, Hypertext::weight);
        if bytes <= FREE_BYTES + FREE_BODIES * body_bytes {
            return true;
        }
        match self.process.clone().try_acquire_many_owned(bytes.try_into().unwrap_or(u32::MAX)) {
            Ok(permit) => {
                self.held.lock().push(permit);
                true
            }
            Err(_) => !self.is_spent.swap(true, Relaxed),
        }
    }
}
