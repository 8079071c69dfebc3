//! The job that `doctor` runs. Its one page is made up by the Bee, so it asks no site for anything.

use crate::message::Event;
use crate::{JobId, keys};

/// RFC 2606 keeps `.invalid` from ever naming a site.
pub const URL: &str = "http://honeybee.invalid/probe.txt";

/// Where the function that takes `event` leaves its [`PRODUCT`](crate::PRODUCT) during a probe.
pub fn version_key(job: &JobId, event: Event) -> String {
    format!("{}version-{}", keys::work(job), event.as_str())
}
