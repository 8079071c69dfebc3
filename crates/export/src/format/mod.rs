//! The formats that a report is written in.

mod csv;
mod parquet;

use std::io::{self, BufWriter, Write};

use serde::Serialize;
use serde_json::Value;

pub use self::csv::Csv;
pub use self::parquet::Parquet;
use crate::columns::Column;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// One JSON object a line.
    Jsonl,
    /// As Excel reads it: UTF-8 with a byte order mark, and no cell that is a formula.
    Csv,
    Parquet,
}

pub trait Writer {
    fn push(&mut self, row: &impl Serialize) -> io::Result<()>;
    fn finish(self) -> io::Result<()>;
}

/// JSON Lines.
impl<W: Write> Writer for BufWriter<W> {
    fn push(&mut self, row: &impl Serialize) -> io::Result<()> {
        serde_json::to_writer(&mut *self, row)?;
        self.write_all(b"\n")
    }

    fn finish(mut self) -> io::Result<()> {
        self.flush()
    }
}

/// The row's value for each column, which is null where it has none.
fn cells(row: &impl Serialize, columns: &[Column]) -> impl Iterator<Item = Value> {
    let mut row = serde_json::to_value(row).expect("rows have only string keys");
    columns.iter().map(move |column| row.get_mut(&column.name).map(Value::take).unwrap_or_default())
}

/// A string as it is, and any other value as JSON.
fn text(value: Value) -> String {
    match value {
        Value::String(text) => text,
        other => other.to_string(),
    }
}
