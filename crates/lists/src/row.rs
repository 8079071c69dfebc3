//! One entry of a list, whatever the list's format.

use serde_json::{Map, Value};
use url::Url;

use crate::limits::MAX_META_BYTES;
use crate::{Error, NotAUrl};

pub(crate) type RowStream = Box<dyn Iterator<Item = Result<Row, Error>> + Send>;

/// One entry of a list.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Row {
    /// The line or row on which it starts, from 1, as an editor or Excel shows it.
    pub line: u64,
    /// The caller decides whether a row that is no URL refuses the list or is skipped.
    pub url: Result<Url, NotAUrl>,
    /// The other columns, in order.
    pub meta: Map<String, Value>,
}

impl Row {
    pub(crate) fn new(
        line: u64,
        url: Result<Url, NotAUrl>,
        meta: Map<String, Value>,
    ) -> Result<Self, Error> {
        if serde_json::to_vec(&meta).expect("a map has only string keys").len() > MAX_META_BYTES {
            return Err(Error::MetaTooLarge { line });
        }
        Ok(Self { line, url, meta })
    }
}
