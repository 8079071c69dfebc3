//! Finds where a table's titles and header end and its data begins.
//!
//! A row that is taken for a title or a header is dropped without a word, while one that is taken
//! for data is reported if it is no URL. So in doubt a row is data.

use std::cmp::Reverse;

use super::{Record, survey};
use crate::columns::{self, Naming, Wanted, same_name};
use crate::padding::trim;

/// What stands above the data.
pub(super) struct Top {
    /// The header's cells; none if there is no header.
    pub(super) names: Vec<String>,
    /// The index in the sample of the first record of data.
    pub(super) body_start: usize,
}

impl Top {
    pub(super) fn find(sample: &[Record], wanted: Option<&Wanted>) -> Self {
        let url_columns = match wanted {
            Some(Wanted::Index(index)) => vec![*index],
            _ => columns::candidates(&survey(&[], sample)),
        };
        let has_url = |record: &Record| {
            !record.is_comment() && url_columns.iter().any(|&column| record.has_url_in(column))
        };
        let above = &sample[..sample.iter().position(has_url).unwrap_or(sample.len())];
        let data = if above.len() < sample.len() { &sample[above.len()..] } else { sample };
        let indent = data.iter().map(Record::indent).min().unwrap_or(0);
        let shape = Shape { url_columns: &url_columns, width: usual_width(data), indent };

        match shape.named_header(above, wanted).or_else(|| shape.unnamed_header(above)) {
            Some(index) => Self { names: names(&above[index]), body_start: index + 1 },
            None => Self { names: Vec::new(), body_start: shape.count_titles(above) },
        }
    }
}

/// Whether `record` names a URL column and holds no URL.
pub(crate) fn is_named_header(record: &Record, wanted: Option<&Wanted>) -> bool {
    names(record).iter().any(|name| naming(name, wanted) != Naming::Other) && !record.has_url()
}

fn naming(name: &str, wanted: Option<&Wanted>) -> Naming {
    match wanted {
        Some(Wanted::Name(wanted)) if same_name(name, wanted) => Naming::Url,
        _ => Naming::of(name),
    }
}

/// NumPy and many scripts write the header as a comment: `# url,name`.
fn names(header: &Record) -> Vec<String> {
    let name = |index| match header.text(index).strip_prefix('#') {
        Some(rest) if index == 0 && !rest.is_empty() => trim(rest).to_owned(),
        _ => header.text(index).to_owned(),
    };
    (0..header.cells.len()).map(name).collect()
}

/// The median number of filled cells.
fn usual_width(records: &[Record]) -> usize {
    let mut widths: Vec<_> =
        records.iter().filter(|record| !record.is_comment()).map(Record::filled).collect();
    widths.sort_unstable();
    widths.get(widths.len().saturating_sub(1) / 2).copied().unwrap_or(0)
}

/// What the data looks like.
struct Shape<'a> {
    url_columns: &'a [usize],
    width: usize,
    indent: usize,
}

impl Shape<'_> {
    /// The widest row that names a URL column: the title `Links` loses to the header `id,url`.
    fn named_header(&self, above: &[Record], wanted: Option<&Wanted>) -> Option<usize> {
        let is_header = |record: &Record| {
            let fits = match record.filled() {
                filled if record.starts_with_hash() => filled > 1 && filled >= self.width,
                1 => self.width == 1 || self.url_columns.is_empty(),
                _ => true,
            };
            fits && is_named_header(record, wanted) && !self.has_broken_url(record)
        };
        // Of equals the first is taken, so that no row of data is dropped above a later one.
        let rank = |&index: &usize| {
            let record = &above[index];
            let naming = names(record).iter().map(|name| naming(name, wanted)).max();
            (!record.starts_with_hash(), record.filled().min(self.width), naming, Reverse(index))
        };
        (0..above.len()).filter(|&index| is_header(&above[index])).max_by_key(rank)
    }

    /// The first row of labels that spans a table of several columns.
    fn unnamed_header(&self, above: &[Record]) -> Option<usize> {
        if self.width < 2 {
            return None;
        }
        above.iter().position(|record| {
            let width = record.filled() + usize::from(record.text(0).is_empty());
            width >= self.width
                && !record.starts_with_hash()
                && (self.is_labels(record) || is_column_numbers(record))
        })
    }

    fn is_labels(&self, record: &Record) -> bool {
        let is_label = |text: &str| text.is_empty() || text.contains(char::is_alphabetic);
        record.cells.iter().all(|cell| is_label(&cell.text))
            && self.url_columns.iter().all(|&column| !record.text(column).is_empty())
            && !self.has_broken_url(record)
    }

    fn has_broken_url(&self, record: &Record) -> bool {
        self.url_columns.iter().any(|&column| resembles_url(record.text(column)))
    }

    /// The rows of one cell at the top of a table of several columns.
    fn count_titles(&self, above: &[Record]) -> usize {
        if self.width < 2 || self.url_columns.is_empty() {
            return 0;
        }
        // One cell further right is what is left of a row that lost its URL.
        let is_title = |record: &Record| {
            record.filled() == 1 && record.indent() <= self.indent && !self.has_broken_url(record)
        };
        above.iter().take_while(|record| record.is_comment() || is_title(record)).count()
    }
}

fn resembles_url(text: &str) -> bool {
    let first_word = text.split(' ').next().unwrap_or(text);
    first_word.contains(":/") || (first_word == text && text.contains(['/', '@']))
}

/// `0,1,2`: what pandas calls columns that have no names.
fn is_column_numbers(record: &Record) -> bool {
    let labels = record.cells.iter().skip_while(|cell| cell.text.is_empty());
    labels.enumerate().all(|(index, cell)| cell.text.parse() == Ok(index))
}
