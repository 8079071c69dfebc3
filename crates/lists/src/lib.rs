//! Reads lists of URLs and other text files as people and spreadsheets save them.
//! It depends on no other Honeybee crate.
//!
//! [`read`] tells a list's format from its content and streams its [`Row`]s. Whatever has to be
//! inferred (encoding, separator, header, URL column) is inferred once, from a sample at the top,
//! so memory does not grow with the list. `docs/lists.md` gives the rules as users see them.
//! [`Templates`] generates rows instead.

mod address;
mod columns;
mod error;
mod excerpt;
mod keyed;
mod limits;
mod padding;
mod panics;
mod parquet;
mod row;
mod sample;
mod source;
mod table;
mod templates;
mod text;
mod workbook;

use std::fmt;

pub use crate::address::{NotAUrl, parse_address};
use crate::columns::Wanted;
pub use crate::error::Error;
pub use crate::limits::{MAX_LIST_BYTES, MAX_URL_BYTES};
pub use crate::panics::silence_parser_panics;
pub use crate::row::Row;
use crate::row::RowStream;
use crate::source::Content;
pub use crate::source::Source;
pub use crate::templates::{Templates, Values, VarError, placeholders};
pub use crate::text::decode_text;

/// What the user said about a list.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// The column that holds the URLs: its name in any letter case, or its number from 1.
    pub url_column: Option<String>,
}

/// Opens a list. Reading it blocks, both here and in [`Rows`].
///
/// # Errors
///
/// If the source is no list, has no rows, or does not show which column holds the URLs. Damage
/// further down is reported by [`Rows`] on reaching it.
pub fn read(source: Source, options: &Options) -> Result<Rows, Error> {
    let wanted = options.url_column.as_deref().map(Wanted::parse);
    let wanted = wanted.as_ref();
    let (mut rest, unread) = match source.open()? {
        Content::Text(stream) => (text::rows(stream, wanted)?, Vec::new()),
        Content::Parquet(source) => parquet::rows(source, wanted)?,
        Content::Workbook(source) => {
            let (records, unread) = workbook::records(source)?;
            (table::rows(records, wanted)?, unread)
        }
    };
    let first = rest.next().ok_or(Error::Empty)??;
    Ok(Rows { stream: Some(Box::new(std::iter::once(Ok(first)).chain(rest))), unread })
}

/// The rows of a list, in order. There is at least one, and an error is the last item.
pub struct Rows {
    stream: Option<RowStream>,
    unread: Vec<String>,
}

impl Rows {
    /// The parts of the file that the rows leave out, such as `column "tags"` or `sheet "May"`.
    /// They are safe to print.
    pub fn unread(&self) -> &[String] {
        &self.unread
    }
}

impl Iterator for Rows {
    type Item = Result<Row, Error>;

    fn next(&mut self) -> Option<Self::Item> {
        let item = self.stream.as_mut()?.next();
        if !matches!(item, Some(Ok(_))) {
            self.stream = None;
        }
        item
    }
}

impl std::iter::FusedIterator for Rows {}

impl fmt::Debug for Rows {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Rows").finish_non_exhaustive()
    }
}
