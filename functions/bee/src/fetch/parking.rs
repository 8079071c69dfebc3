//! Keeps a download's connection open between two steps of one process.
//!
//! A large download is suspended at the end of each slice so that its progress is committed. Were
//! it to ask again each time, it would pay for a new connection, and fail on a link that works once.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use honeybee_core::entry::{Hop, Partial};

use crate::web::Response;

/// If the next step has not come by then, another worker has it.
const KEEP_FOR: Duration = Duration::from_secs(5);

/// The rest of a download, as the answer to a request for it would be.
pub struct Parked {
    pub hop: Hop,
    pub response: Response,
}

/// A draft, and how much of it is written.
type Place = (String, u64);

fn place(partial: &Partial) -> Place {
    (partial.draft.id.clone(), partial.draft.size)
}

/// The default keeps nothing, for a step whose connections must not outlive it.
#[derive(Clone, Default)]
pub struct Parking(Option<Arc<Mutex<HashMap<Place, Parked>>>>);

impl Parking {
    pub fn open() -> Self {
        Self(Some(Arc::default()))
    }

    fn places(&self) -> Option<MutexGuard<'_, HashMap<Place, Parked>>> {
        Some(self.0.as_ref()?.lock().expect("nothing panics while holding this"))
    }

    pub fn park(&self, partial: &Partial, parked: Parked) {
        let Some(mut places) = self.places() else { return };
        places.insert(place(partial), parked);
        let (parking, partial) = (self.clone(), partial.clone());
        tokio::spawn(async move {
            tokio::time::sleep(KEEP_FOR).await;
            parking.take(&partial);
        });
    }

    pub fn take(&self, partial: &Partial) -> Option<Parked> {
        self.places()?.remove(&place(partial))
    }

    /// Where the download's redirects had led, if it is here.
    pub fn hop(&self, partial: &Partial) -> Option<Hop> {
        self.places()?.get(&place(partial)).map(|parked| parked.hop.clone())
    }
}
