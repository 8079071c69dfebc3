//! Splits lines into cells, by the quoting rules of CSV.
//!
//! The `csv` crate does not fit: it takes a quote after padding literally, sets no bound on a
//! record, and lets a quote that is never closed swallow the following rows without a word.

use std::collections::VecDeque;

use super::Line;
use crate::Error;
use crate::address::Likeness;
use crate::limits::{MAX_COLUMNS, MAX_ROW_BYTES};
use crate::padding::{is_padding, trim};
use crate::table::{Cell, Record};

pub(super) struct Records<I> {
    lines: I,
    /// Lines that were read in search of a closing quote, and turned out to be rows.
    put_back: VecDeque<Line>,
    /// Without one, each line is a single cell.
    separator: Option<char>,
}

impl<I: Iterator<Item = Result<Line, Error>>> Records<I> {
    pub(super) fn new(lines: I, separator: Option<char>) -> Self {
        Self { lines, put_back: VecDeque::new(), separator }
    }

    fn next_line(&mut self) -> Option<Result<Line, Error>> {
        self.put_back.pop_front().map(Ok).or_else(|| self.lines.next())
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
        Ok(Record::new(line.number, cells))
    }

    fn split(&mut self, mut row: Line, separator: char) -> Result<Record, Error> {
        let mut record = Record::new(row.number, Vec::new());
        let mut start = 0;
        loop {
            let (cell, end) = self.cell(&mut row.text, start, separator, &mut record)?;
            if record.cells.len() < MAX_COLUMNS {
                record.cells.push(cell);
            } else if !cell.text.is_empty() {
                return Err(Error::TooManyColumns { line: row.number });
            }
            if end == row.text.len() {
                return Ok(record);
            }
            start = end + separator.len_utf8();
        }
    }

    /// The next cell of `record`, which starts at `start` in `row`, and where it ends.
    fn cell(
        &mut self,
        row: &mut String,
        start: usize,
        separator: char,
        record: &mut Record,
    ) -> Result<(Cell, usize), Error> {
        let end_from = |text: &str, from: usize| {
            text[from..].find(separator).map_or(text.len(), |offset| from + offset)
        };
        let as_written = |text: &str, end: usize| (Cell::new(&text[start..end]), end);
        let unpadded = row[start..].trim_start_matches(|c| c != separator && is_padding(c));
        if !unpadded.starts_with('"') {
            return Ok(as_written(row, end_from(row, start)));
        }

        let (line_end, inside) = (row.len(), row.len() - unpadded.len() + 1);
        let mut below = Vec::new();
        if let Some(close) = self.closing_quote(row, inside, &mut below)? {
            let end = end_from(row, close + 1);
            if !trim(&row[close + 1..end]).is_empty() {
                // `"Best" photos`: the quotes are part of the text. On a later line, such a quote
                // opens a cell of that line.
                if below.is_empty() {
                    return Ok(as_written(row, end));
                }
            } else if !has_rows(&below, &record.cells, &row[start..line_end], separator) {
                return Ok((Cell::new(&row[inside..close].replace("\"\"", "\"")), end));
            }
        }
        row.truncate(line_end);
        below.into_iter().rev().for_each(|line| self.put_back.push_front(line));
        record.has_open_quote = true;
        Ok(as_written(row, end_from(row, start)))
    }

    /// Finds the quote that closes a cell. The lines that this takes go to `row` and to `below`.
    fn closing_quote(
        &mut self,
        row: &mut String,
        mut from: usize,
        below: &mut Vec<Line>,
    ) -> Result<Option<usize>, Error> {
        loop {
            match row[from..].find('"').map(|offset| from + offset) {
                Some(quote) if row[quote + 1..].starts_with('"') => from = quote + 2,
                Some(quote) => return Ok(Some(quote)),
                None => {
                    let Some(next) = self.next_line().transpose()? else { return Ok(None) };
                    from = row.len();
                    row.extend(["\n", &next.text]);
                    below.push(next);
                    if row.len() > MAX_ROW_BYTES {
                        return Ok(None);
                    }
                }
            }
        }
    }
}

/// Whether the lines that a quoted cell would take in are rows of the table, as they are when
/// `"Dawn over` is followed two rows down by `size 12"`. Such a line reaches the cell's column, and
/// has a URL where the cell's own line has one. That line is the cells `before`, and then `rest`.
fn has_rows(below: &[Line], before: &[Cell], rest: &str, separator: char) -> bool {
    if below.is_empty() {
        return false;
    }
    // A URL that ends the quoted text is part of it.
    let likeness = |text: &str| match trim(text) {
        text if text.ends_with('"') && !text.starts_with('"') => Likeness::None,
        text => Likeness::of(text),
    };
    let own = before.iter().map(Cell::address).chain(rest.split(separator)).take(MAX_COLUMNS);
    let mut wide = (below.iter())
        .filter(|line| line.text.split(separator).count() > before.len().max(1))
        .peekable();
    let own: Vec<_> = if wide.peek().is_some() { own.map(likeness).collect() } else { Vec::new() };
    wide.any(|line| {
        let mut pairs = own.iter().zip(line.text.split(separator));
        pairs.any(|(&own, cell)| own != Likeness::None && likeness(cell) == own)
    })
}

impl<I: Iterator<Item = Result<Line, Error>>> Iterator for Records<I> {
    type Item = Result<Record, Error>;

    fn next(&mut self) -> Option<Self::Item> {
        Some(self.next_line()?.and_then(|line| self.record(line)))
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
