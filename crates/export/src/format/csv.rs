//! CSV for spreadsheets.
//!
//! A spreadsheet splits at the separator of its user's language, whatever the file has. The `csv`
//! crate does not fit, since it quotes for one separator only.

use std::io::{self, BufWriter, Write};

use serde::Serialize;
use serde_json::Value;

use super::{Writer, cells, text};
use crate::columns::Column;

/// Without it, Excel reads the file in the system's own code page.
const BYTE_ORDER_MARK: &str = "\u{FEFF}";
/// East Asian editions of Excel take the full-width forms as well.
const FORMULA_STARTS: [char; 8] = ['=', '+', '-', '@', '＝', '＋', '－', '＠'];
/// Where a spreadsheet that does not split at commas starts a cell. Our quotes are then in the
/// middle of its cells, and protect nothing.
const OTHER_BREAKS: [char; 4] = [';', '\t', '\r', '\n'];

pub struct Csv<W: Write> {
    columns: Vec<Column>,
    out: BufWriter<W>,
}

impl<W: Write> Csv<W> {
    pub fn new(columns: Vec<Column>, out: W) -> io::Result<Self> {
        let mut out = BufWriter::new(out);
        out.write_all(BYTE_ORDER_MARK.as_bytes())?;
        write_row(columns.iter().map(|column| inert(&column.name)), &mut out)?;
        Ok(Self { columns, out })
    }
}

impl<W: Write> Writer for Csv<W> {
    fn push(&mut self, row: &impl Serialize) -> io::Result<()> {
        let cell = |value: Value| if value.is_null() { String::new() } else { inert(&text(value)) };
        write_row(cells(row, &self.columns).map(cell), &mut self.out)
    }

    fn finish(mut self) -> io::Result<()> {
        self.out.flush()
    }
}

fn write_row(cells: impl Iterator<Item = String>, out: &mut impl Write) -> io::Result<()> {
    for (index, cell) in cells.enumerate() {
        let comma = if index == 0 { "" } else { "," };
        if cell.contains([',', '"']) || cell.contains(OTHER_BREAKS) {
            write!(out, "{comma}\"{}\"", cell.replace('"', "\"\""))?;
        } else {
            write!(out, "{comma}{cell}")?;
        }
    }
    out.write_all(b"\r\n")
}

/// The text, with an apostrophe before each part that a spreadsheet could run.
fn inert(text: &str) -> String {
    if is_number(text.trim_start_matches(' ')) {
        return text.to_owned();
    }
    let mut inert = String::with_capacity(text.len());
    for (index, part) in text.split_inclusive(OTHER_BREAKS).enumerate() {
        // Some spreadsheets trim a cell before they look at it. After a break, they may also take
        // a quote for the cell's own.
        let is_dropped = |c: char| c.is_whitespace() || c.is_control() || (c == '"' && index > 0);
        if part.trim_start_matches(is_dropped).starts_with(FORMULA_STARTS) {
            inert.push('\'');
        }
        inert.push_str(part);
    }
    inert
}

/// Also as pages write them: `-1,234.50`, `-3,5` or `+5%`.
fn is_number(text: &str) -> bool {
    let bare = text.strip_suffix('%').unwrap_or(text).replace(',', "");
    bare.parse().is_ok_and(f64::is_finite)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_formula_becomes_text_and_a_number_stays_a_number() {
        for formula in ["=1+1", "+A1", "-1+1", "@SUM(A1)", " =1", "＝1", "-inf", "-"] {
            assert_eq!(inert(formula), format!("'{formula}"));
        }
        for harmless in ["-5", "+1.5", "-1e-3", "-1,234.50", "-20%", "a=b", "a;b", "é", ""] {
            assert_eq!(inert(harmless), harmless);
        }
    }

    #[test]
    fn no_separator_uncovers_a_formula() {
        for (text, written) in [
            ("a;=1+1;b", "\"a;'=1+1;b\""),
            ("a\t@A1", "\"a\t'@A1\""),
            ("\t=1", "\"\t'=1\""),
            ("-1\r\n +A1\r=1", "\"'-1\r\n' +A1\r'=1\""),
            ("a;\"=1\"", "\"a;'\"\"=1\"\"\""),
            ("a,=1", "\"a,=1\""),
        ] {
            let mut row = Vec::new();
            write_row(["x", text].into_iter().map(inert), &mut row).unwrap();
            assert_eq!(String::from_utf8(row).unwrap(), format!("x,{written}\r\n"));
        }
    }
}
