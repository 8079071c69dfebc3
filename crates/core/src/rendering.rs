//! What a job asks of a browser, and what a record says of that.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use url::Url;

use crate::warc_place::WarcPlace;
use crate::{Payload, is_default};

/// What is done on each page once it has settled.
#[serde_with::skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Actions {
    /// The most times that it is scrolled to its end.
    pub scroll: Option<u32>,
    pub click: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub screenshot: bool,
}

/// Why a page that came plainly seems to need its scripts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Lack {
    Shell,
    /// So many of the job's selectors matched nothing.
    Unmatched(u32),
}

/// What a record says of a page's scripts.
#[derive(Clone, Debug, Default)]
pub struct Rendition {
    pub rendered: bool,
    pub shell: bool,
    pub screenshot: Option<String>,
    pub more_to_load: bool,
    pub requests_failed: bool,
    pub requested: Vec<Requested>,
}

/// A request that a rendered page made, and where its response is.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Requested {
    pub url: Url,
    #[serde(default, skip_serializing_if = "is_default")]
    pub request: Option<Arc<Payload>>,
    pub status: u16,
    #[serde(default, skip_serializing_if = "is_default")]
    pub content_type: Option<String>,
    pub warc: WarcPlace,
}
