//! Keeps a body as it was sent beside the decoded one, for a pack.

use std::sync::Arc;

use bytes::Bytes;
use futures::{StreamExt, TryStreamExt};
use honeybee_net::Pieces;
use parking_lot::Mutex;

/// A copy of a body as it was sent, given up if it grows too large to be worth keeping.
#[derive(Default)]
pub struct Tee(Arc<Mutex<Option<Vec<u8>>>>);

impl Tee {
    const MAX_BYTES: usize = 4 << 20;

    pub fn around(&self, body: Pieces) -> Pieces {
        let copy = self.0.clone();
        *copy.lock() = Some(Vec::new());
        let keep = move |piece: &Bytes| {
            let mut copy = copy.lock();
            copy.take_if(|copy| copy.len() + piece.len() > Self::MAX_BYTES);
            copy.iter_mut().for_each(|copy| copy.extend_from_slice(piece));
        };
        body.inspect_ok(keep).boxed()
    }

    pub fn take(&self) -> Option<Vec<u8>> {
        self.0.lock().take()
    }
}
