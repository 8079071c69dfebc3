//! What a converter and its process say to each other. Each sends one line of JSON, and then bytes:
//! the document on standard input, and its Markdown on standard output.

use honeybee_core::unconverted::Unconverted;
use serde::{Deserialize, Serialize};
use url::Url;

use crate::kind::Kind;
use crate::limits::Limits;

/// The only argument of a binary that is to convert a document.
pub const FLAG: &str = "--convert-document";
/// The exit status of a process that has found itself over its limit on memory.
pub const OUT_OF_MEMORY: i32 = 3;

#[derive(Serialize, Deserialize)]
pub struct Request {
    /// The worker's process id.
    pub worker: u32,
    pub limits: Limits,
    pub kind: Kind,
    pub url: Url,
    pub content_type: Option<String>,
    pub bytes: usize,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Reply {
    pub title: Option<String>,
    pub author: Option<String>,
    pub date: Option<String>,
    /// Empty if there is none. It follows the line of JSON.
    #[serde(skip)]
    pub markdown: String,
    pub truncated: bool,
    pub unconverted: Option<Unconverted>,
}

impl From<Unconverted> for Reply {
    fn from(unconverted: Unconverted) -> Self {
        Self { unconverted: Some(unconverted), ..Self::default() }
    }
}
