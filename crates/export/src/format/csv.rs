//! CSV for spreadsheets.

use std::io::{self, Write};

use csv::{ErrorKind, Terminator, WriterBuilder};
use serde::Serialize;
use serde_json::Value;

use super::{Writer, cells, text};
use crate::columns::Column;

/// Without it, Excel reads the file in the system's own code page.
const BYTE_ORDER_MARK: &str = "\u{FEFF}";
/// East Asian editions of Excel take the full-width forms as well.
const FORMULA_STARTS: [char; 8] = ['=', '+', '-', '@', '＝', '＋', '－', '＠'];

pub struct Csv<W: Write> {
    columns: Vec<Column>,
    out: csv::Writer<W>,
}

impl<W: Write> Csv<W> {
    pub fn new(columns: Vec<Column>, mut out: W) -> io::Result<Self> {
        out.write_all(BYTE_ORDER_MARK.as_bytes())?;
        let mut out = WriterBuilder::new().terminator(Terminator::CRLF).from_writer(out);
        let names = columns.iter().map(|column| inert(column.name.clone()));
        out.write_record(names).map_err(io_error)?;
        Ok(Self { columns, out })
    }
}

impl<W: Write> Writer for Csv<W> {
    fn push(&mut self, row: &impl Serialize) -> io::Result<()> {
        let cell = |value: Value| if value.is_null() { String::new() } else { inert(text(value)) };
        self.out.write_record(cells(row, &self.columns).map(cell)).map_err(io_error)
    }

    fn finish(mut self) -> io::Result<()> {
        self.out.flush()
    }
}

/// The text, after an apostrophe if a spreadsheet would run it.
fn inert(mut text: String) -> String {
    // Some spreadsheets trim a cell before they look at it.
    let shown = text.trim_start_matches(|c: char| c.is_whitespace() || c.is_control());
    if shown.starts_with(FORMULA_STARTS) && !is_number(shown) {
        text.insert(0, '\'');
    }
    text
}

/// Also as pages write them: `-1,234.50`, `-3,5` or `+5%`.
fn is_number(text: &str) -> bool {
    let bare = text.strip_suffix('%').unwrap_or(text).replace(',', "");
    bare.parse().is_ok_and(f64::is_finite)
}

/// The writer's own error, whose kind tells a closed pipe from a full disk.
fn io_error(error: csv::Error) -> io::Error {
    match error.into_kind() {
        ErrorKind::Io(error) => error,
        other => io::Error::other(format!("{other:?}")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_formula_becomes_text_and_a_number_stays_a_number() {
        for formula in ["=1+1", "+A1", "-1+1", "@SUM(A1)", "\t=1", " \r\n=1", "＝1", "-inf", "-"] {
            assert_eq!(inert(formula.into()), format!("'{formula}"));
        }
        for harmless in ["-5", "+1.5", "-1e-3", "-1,234.50", "-20%", "a=b", "é", ""] {
            assert_eq!(inert(harmless.into()), harmless);
        }
    }
}
