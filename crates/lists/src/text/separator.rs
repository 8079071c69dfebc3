//! Decides whether lines have columns, and what separates them.
//!
//! Commas, semicolons and bars are all legal in a URL, so finding one proves nothing. A header
//! settles the matter; without one, the lines have to show that their URL ends at the separator.
//! A general sniffer does not fit: `csv-nose` splits `/?ids=1,2` and `/a;id=1` into columns.

use std::cmp::Reverse;

use super::Line;
use super::delimited::Records;
use crate::Error;
use crate::address::{Likeness, is_url};
use crate::columns::Wanted;
use crate::padding::{is_padding, trim};
use crate::table::{Record, is_named_header};

/// Of two that fit equally well, the later is taken.
const SEPARATORS: [char; 4] = ['\t', '|', ';', ','];

/// Removes Excel's `sep=;` line from the top of the sample, and returns what it declares.
pub(super) fn take_declared(sample: &mut Vec<Line>) -> Option<char> {
    let index = sample.iter().position(|line| !trim(&line.text).is_empty())?;
    let text = sample[index].text.trim_start_matches(|c| c == '"' || is_padding(c));
    let (key, value) = text.split_once('=')?;
    let separator = value.chars().next().filter(|&c| c != '"' && !c.is_alphanumeric())?;
    key.eq_ignore_ascii_case("sep").then(|| {
        sample.remove(index);
        separator
    })
}

/// The separator of the sample's columns, or none for a plain list.
pub(super) fn infer(sample: &[Line], wanted: Option<&Wanted>) -> Result<Option<char>, Error> {
    let best = SEPARATORS
        .into_iter()
        .filter(|&separator| sample.iter().any(|line| line.text.contains(separator)))
        .filter_map(|separator| Some((Trial::new(sample, separator).fit(wanted)?, separator)))
        .max_by_key(|(fit, _)| *fit);
    match best {
        Some((Fit { proof: Proof::Unclear { line }, .. }, separator)) if wanted.is_none() => {
            Err(Error::AmbiguousSeparator { line, separator })
        }
        best => Ok(best.map(|(_, separator)| separator)),
    }
}

/// How well a separator explains a sample. The fields are in order of weight.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Fit {
    proof: Proof,
    split_rows: usize,
    /// In `https://example.com/a;1,5` the URL ends at whichever comes first.
    url_bytes: Reverse<usize>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Proof {
    Unclear { line: u64 },
    Rows,
    Header,
}

/// What one line suggests about the first separator after its URL.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Hint {
    SurelyColumn,
    LikelyColumn,
    Unclear,
    PartOfUrl,
}

/// A sample, split at one separator.
struct Trial<'a> {
    sample: &'a [Line],
    separator: char,
    records: Vec<Record>,
}

impl<'a> Trial<'a> {
    fn new(sample: &'a [Line], separator: char) -> Self {
        // The sample may end inside a quoted cell. Real errors are met again when reading.
        let records = Records::new(sample.iter().cloned().map(Ok), Some(separator));
        let records = records.flatten().filter(|record| !record.is_blank()).collect();
        Self { sample, separator, records }
    }

    fn fit(&self, wanted: Option<&Wanted>) -> Option<Fit> {
        let has_url = |record: &Record| {
            !record.is_comment() && (record.has_url() || is_url(self.line_of(record)))
        };
        let above = &self.records[..self.records.iter().take_while(|it| !has_url(it)).count()];
        let data: Vec<_> = self.records.iter().filter(|record| has_url(record)).collect();
        let split: Vec<_> = data.iter().copied().filter(|it| it.cells.len() > 1).collect();

        let header = above.iter().rev().find(|record| {
            is_named_header(record, wanted) && (!record.starts_with_hash() || !split.is_empty())
        });
        let proof = match header {
            Some(header) if header.cells.len() > 1 && !header.starts_with_hash() => Proof::Header,
            // The lone header `url` says that there is one column; the title `Links` does not.
            Some(header) if header.text(0).eq_ignore_ascii_case("url") => return None,
            _ => self.proof_in_rows(above, data.len(), &split)?,
        };
        let urls = split.iter().flat_map(|record| &record.cells).filter(|cell| is_url(&cell.text));
        let url_bytes = Reverse(urls.map(|cell| cell.text.len()).sum());
        Some(Fit { proof, split_rows: split.len(), url_bytes })
    }

    /// `split` are those of the `url_rows` that have the separator.
    fn proof_in_rows(&self, above: &[Record], url_rows: usize, split: &[&Record]) -> Option<Proof> {
        let first = split.first()?;
        let hints: Vec<_> = split.iter().map(|record| self.hint(record)).collect();
        let sure = hints.iter().filter(|&&hint| hint == Hint::SurelyColumn).count();
        let is_usual = split.len() * 2 > url_rows;
        let is_as_wide = |record: &Record| record.cells.len() == first.cells.len();
        let has_labels = above.iter().any(|record| is_as_wide(record) && record.filled() > 1);
        if (sure > 0 && self.separator == '\t') || (is_usual && has_labels) || sure * 2 > url_rows {
            return Some(Proof::Rows);
        }

        if split.len() < url_rows {
            return None;
        }
        let is_regular = split.iter().all(|record| is_as_wide(record));
        if sure > 0 && is_regular {
            Some(Proof::Rows)
        } else if hints.contains(&Hint::PartOfUrl) || split.len() == 1 {
            None
        } else if is_regular && hints.contains(&Hint::LikelyColumn) {
            Some(Proof::Rows)
        } else {
            (is_regular || sure > 0).then_some(Proof::Unclear { line: first.line })
        }
    }

    fn hint(&self, record: &Record) -> Hint {
        let line = self.line_of(record);
        match line.split_once(self.separator) {
            Some((head, tail)) if is_url(line) && !line.contains('"') => {
                hint(head, tail, record.text(1))
            }
            // A trailing tab is padding.
            None if record.filled() == 1 && is_url(line) => Hint::PartOfUrl,
            _ if record.has_url() => Hint::SurelyColumn,
            _ => Hint::PartOfUrl,
        }
    }

    /// The first line of `record`.
    fn line_of(&self, record: &Record) -> &str {
        let index = self.sample.partition_point(|line| line.number < record.line);
        trim(&self.sample[index].text)
    }
}

/// Weighs a line that is a URL both whole and up to its first separator, where `head` ends.
/// `next` is the part of `tail` that would be the second cell.
fn hint(head: &str, tail: &str, next: &str) -> Hint {
    let in_query = head.contains('?');
    let is_number = |text: &str| text.bytes().all(|byte| b"0123456789.-".contains(&byte));
    let continues_numbers = head.ends_with(|c: char| c.is_ascii_digit()) && is_number(next);

    if next.is_empty() || tail.contains(is_padding) || head.ends_with(is_padding) {
        Hint::SurelyColumn
    } else if Likeness::of(next) == Likeness::WithScheme {
        if in_query { Hint::Unclear } else { Hint::SurelyColumn }
    } else if tail.contains(['=', '&', '?']) || next.starts_with(['_', '+', '%']) {
        Hint::PartOfUrl
    } else if !in_query && ends_like_a_path(head) {
        Hint::SurelyColumn
    } else if tail.contains('/') || head.contains("/@") || names_a_page(tail) {
        Hint::PartOfUrl
    } else if in_query {
        // `?ids=1,2` and `?fields=id,name` go on as they began; `?id=1,Ann` does not.
        let continues_words = head.ends_with(char::is_alphabetic) && !is_number(next);
        if continues_numbers || continues_words { Hint::PartOfUrl } else { Hint::Unclear }
    } else if continues_numbers {
        Hint::Unclear
    } else {
        Hint::LikelyColumn
    }
}

/// As in `/news,101.html`, which is how some publishers spell every address.
fn names_a_page(tail: &str) -> bool {
    [".html", ".htm", ".php", ".aspx"].iter().any(|extension| tail.ends_with(extension))
}

/// Whether `url` ends in a slash or in a file's extension.
fn ends_like_a_path(url: &str) -> bool {
    let is_extension = |text: &str| {
        (2..=7).contains(&text.len())
            && text.bytes().all(|byte| byte.is_ascii_alphanumeric())
            && text.contains(char::is_alphabetic)
    };
    url.ends_with('/') || url.rsplit_once('.').is_some_and(|(_, ending)| is_extension(ending))
}
