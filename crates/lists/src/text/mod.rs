//! Lists that are text: tells JSON from plain and separated lines, and hands each to its reader.

mod decode;
mod delimited;
mod json;
mod lines;
mod separator;

use std::io::BufRead;

use self::decode::Decoded;
pub use self::decode::decode_text;
use self::delimited::Records;
use self::lines::{Line, lines};
use crate::columns::Wanted;
use crate::row::RowStream;
use crate::source::Stream;
use crate::{Error, sample, table};

pub(crate) fn rows(stream: Stream, wanted: Option<&Wanted>) -> Result<RowStream, Error> {
    let mut text = Decoded::new(stream);
    // A JSON document may be one endless line, so it is recognised before lines are read.
    if json::is_document(&String::from_utf8_lossy(text.fill_buf()?)) {
        return json::document_rows(text, wanted);
    }

    let mut lines = lines(text);
    let mut sample = sample::take(&mut lines)?;
    if json::is_lines(&sample) {
        return json::line_rows(sample.into_iter().map(Ok).chain(lines), wanted);
    }
    let separator = match separator::take_declared(&mut sample) {
        Some(declared) => Some(declared),
        None => separator::infer(&sample, wanted)?,
    };
    table::rows(Records::new(sample.into_iter().map(Ok).chain(lines), separator), wanted)
}
