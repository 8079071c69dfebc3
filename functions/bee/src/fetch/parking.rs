//! Keeps a download's connection open between two steps of one process.
//!
//! A large download is suspended at the end of each slice so that its progress is committed. Were
//! it to ask again each time, it would pay for a new connection, and fail on a link that works once.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use honeybee_hive::entry::{Hop, Partial};

use crate::web::Response;

/// If the next step has not come by then, another worker has it.
const KEEP_FOR: Duration = Duration::from_secs(5);

/// The rest of a download, as the answer to a request for it would be.
pub struct Parked {
    pub hop: Hop,
    pub response: Response,
}

/// A draft, and how much of it is written.
pub type Place = (String, u64);

pub fn place(partial: &Partial) -> Place {
    (partial.draft.id.clone(), partial.draft.size)
}

#[derive(Clone, Default)]
pub struct Parking(Arc<Mutex<HashMap<Place, Parked>>>);

impl Parking {
    fn places(&self) -> MutexGuard<'_, HashMap<Place, Parked>> {
        self.0.lock().expect("nothing panics while holding this")
    }

    pub fn park(&self, place: Place, parked: Parked) {
        self.places().insert(place.clone(), parked);
        let parking = self.clone();
        tokio::spawn(async move {
            tokio::time::sleep(KEEP_FOR).await;
            parking.take(&place);
        });
    }

    pub fn take(&self, place: &Place) -> Option<Parked> {
        self.places().remove(place)
    }

    /// Where the download's redirects had led, if it is here.
    pub fn hop(&self, place: &Place) -> Option<Hop> {
        self.places().get(place).map(|parked| parked.hop.clone())
    }
}
