//! What a job asks of a server, apart from the headers that every hop works out anew.

use serde::{Deserialize, Serialize};
use url::Url;

/// A `GET`, which is stored as its bare URL.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Request {
    pub url: Url,
}

impl Request {
    pub fn get(url: Url) -> Self {
        Self { url }
    }
}
