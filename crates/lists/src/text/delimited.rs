//! Splits lines into cells, by the quoting rules of CSV.
//!
//! The `csv` crate does not fit: it takes a quote after padding literally, sets no bound on a
//! record, and lets a quote that is never closed swallow the following rows without a word.

use super::Line;
use crate::Error;
use crate::limits::{MAX_COLUMNS, MAX_ROW_BYTES};
use crate::padding::{is_padding, trim};
use crate::table::{Cell, Record};

pub(super) struct Records<I> {
    lines: I,
    /// Without one, each line is a single cell.
    separator: Option<char>,
}

impl<I: Iterator<Item = Result<Line, Error>>> Records<I> {
    pub(super) fn new(lines: I, separator: Option<char>) -> Self {
        Self { lines, separator }
    }

    fn record(&mut self, line: Line) -> Result<Record, Error> {
        let cells = match self.separator {
            _ if line.is_fence() => Vec::new(),
            None => vec![whole_line(&line.text)],
            // Quotes in a note are prose. It is split only in case it is the header.
            Some(separator) if trim(&line.text).starts_with("# ") => {
                line.text.splitn(MAX_COLUMNS, separator).map(Cell::new).collect()
            }
            Some(separator) => return self.split(line, separator),
        };
        Ok(Record { line: line.number, cells })
    }

    fn split(&mut self, mut row: Line, separator: char) -> Result<Record, Error> {
        let mut cells = Vec::new();
        let mut start = 0;
        loop {
            let (cell, end) = self.cell(&mut row, start, separator)?;
            if cells.len() < MAX_COLUMNS {
                cells.push(cell);
            } else if !cell.text.is_empty() {
                return Err(Error::TooManyColumns { line: row.number });
            }
            if end == row.text.len() {
                return Ok(Record { line: row.number, cells });
            }
            start = end + separator.len_utf8();
        }
    }

    /// The cell that starts at `start`, and where it ends.
    fn cell(
        &mut self,
        row: &mut Line,
        start: usize,
        separator: char,
    ) -> Result<(Cell, usize), Error> {
        let end_from = |text: &str, from: usize| {
            text[from..].find(separator).map_or(text.len(), |offset| from + offset)
        };
        let unpadded = row.text[start..].trim_start_matches(|c| c != separator && is_padding(c));
        if !unpadded.starts_with('"') {
            let end = end_from(&row.text, start);
            return Ok((Cell::new(&row.text[start..end]), end));
        }

        let inside = row.text.len() - unpadded.len() + 1;
        let close = self.closing_quote(row, inside)?;
        let end = end_from(&row.text, close + 1);
        let quoted = &row.text[inside..close];
        if trim(&row.text[close + 1..end]).is_empty() {
            Ok((Cell::new(&quoted.replace("\"\"", "\"")), end))
        } else if quoted.contains('\n') {
            // The quote that seemed to close this cell opens one in a later row.
            Err(Error::UnclosedQuote { line: row.number })
        } else {
            // `"Best" photos`: the quotes are part of the text.
            Ok((Cell::new(&row.text[start..end]), end))
        }
    }

    /// Finds the quote that closes a cell, adding lines to `row` until there is one.
    fn closing_quote(&mut self, row: &mut Line, mut from: usize) -> Result<usize, Error> {
        loop {
            match row.text[from..].find('"').map(|offset| from + offset) {
                Some(quote) if row.text[quote + 1..].starts_with('"') => from = quote + 2,
                Some(quote) => return Ok(quote),
                None => {
                    let next = (self.lines.next().transpose()?)
                        .filter(|next| row.text.len() + next.text.len() < MAX_ROW_BYTES)
                        .ok_or(Error::UnclosedQuote { line: row.number })?;
                    from = row.text.len();
                    row.text.push('\n');
                    row.text.push_str(&next.text);
                }
            }
        }
    }
}

impl<I: Iterator<Item = Result<Line, Error>>> Iterator for Records<I> {
    type Item = Result<Record, Error>;

    fn next(&mut self) -> Option<Self::Item> {
        Some(self.lines.next()?.and_then(|line| self.record(line)))
    }
}

/// A line in quotes is a JSON string or the only cell of a CSV row, and may have either's escapes.
fn whole_line(text: &str) -> Cell {
    let text = trim(text);
    let Some(inside) = text.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')) else {
        return Cell::new(text);
    };
    match serde_json::from_str::<String>(text) {
        Ok(unescaped) => Cell::new(&unescaped),
        Err(_) if inside.replace("\"\"", "").contains('"') => Cell::new(text),
        Err(_) => Cell::new(&inside.replace("\"\"", "\"")),
    }
}
