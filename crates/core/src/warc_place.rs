//! Where a stored response is.

use serde::{Deserialize, Serialize};

/// The gzip member of a pack that holds one response.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct WarcPlace {
    pub key: String,
    pub offset: u64,
    pub length: u64,
}
