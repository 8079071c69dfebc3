//! Lists in JSON: a value on each line, or a document that is an array or a run of objects.

use std::io::{self, BufRead, Read};

use serde::Deserialize;
use serde_json::Value;

use super::lines::is_fence;
use super::{Decoded, Line};
use crate::columns::Wanted;
use crate::excerpt::excerpt;
use crate::keyed::{self, Entry};
use crate::limits::MAX_ROW_BYTES;
use crate::padding::trim;
use crate::row::RowStream;
use crate::{Error, NotAUrl};

const NON_NUMBERS: [&str; 3] = ["NaN", "Infinity", "-Infinity"];

/// Whether text that starts with `head` is an array, or objects that each span several lines.
pub(super) fn is_document(head: &str) -> bool {
    let head = after_asides(head);
    match head.strip_prefix('[') {
        Some(rest) => after_asides(rest).starts_with(['{', '"', ']']),
        None => head.lines().next().is_some_and(|first| first.trim_ascii_end() == "{"),
    }
}

/// A line that is blank, a comment or a fence.
fn is_aside(line: &str) -> bool {
    let line = trim(line);
    line.is_empty() || line.starts_with('#') || line.starts_with("// ") || is_fence(line)
}

fn after_asides(text: &str) -> &str {
    let asides = text.split_inclusive('\n').take_while(|line| is_aside(line));
    text[asides.map(str::len).sum()..].trim_ascii_start()
}

/// Whether a sample has JSON objects on its lines. Lines of strings alone are a plain list.
pub(super) fn is_lines(sample: &[Line]) -> bool {
    let telling: Vec<_> =
        sample.iter().filter(|line| has_value(line)).map(|line| trim(&line.text)).collect();
    let is_object = |text: &str| {
        text.strip_prefix('{').is_some_and(|rest| rest.trim_start().starts_with(['"', '\'']))
    };
    let is_string = |text: &str| serde_json::from_str::<String>(text).is_ok();
    let values = telling.iter().filter(|text| is_object(text) || is_string(text)).count();
    telling.iter().any(|text| is_object(text)) && values * 2 >= telling.len()
}

pub(super) fn line_rows(
    lines: impl Iterator<Item = Result<Line, Error>> + Send + 'static,
    wanted: Option<&Wanted>,
) -> Result<RowStream, Error> {
    let lines = lines.filter(|line| line.as_ref().map_or(true, has_value));
    keyed::rows(lines.map(|line| line.map(|line| parse_line(&line))), wanted)
}

pub(super) fn document_rows(text: Decoded, wanted: Option<&Wanted>) -> Result<RowStream, Error> {
    let mut document = Document { text, line: 1, in_array: false };
    keyed::rows(std::iter::from_fn(move || document.next_entry().transpose()), wanted)
}

fn has_value(line: &Line) -> bool {
    !is_aside(&line.text)
}

fn parse_line(line: &Line) -> Entry {
    let text = trim(&line.text);
    let value = serde_json::from_str(text)
        .or_else(|_| serde_json::from_str(&repair(text)))
        .map_err(|error| NotAUrl::broken_json(detail(&error)));
    Entry { line: line.number, source_bytes: text.len(), value }
}

/// Makes JSON of a line with the `NaN` and `Infinity` that Python writes, or with trailing commas.
fn repair(line: &str) -> String {
    let mut repaired = String::with_capacity(line.len());
    let mut rest = line;
    while let Some(first) = rest.chars().next() {
        if let Some(after) = NON_NUMBERS.iter().find_map(|word| rest.strip_prefix(word)) {
            repaired.push_str("null");
            rest = after;
            continue;
        }
        let (token, after) =
            rest.split_at(if first == '"' { string_bytes(rest) } else { first.len_utf8() });
        let closes = |next: char| matches!(next, '}' | ']');
        if token != "," || !after.trim_start().chars().next().is_none_or(closes) {
            repaired.push_str(token);
        }
        rest = after;
    }
    repaired
}

/// The length of the JSON string that opens `text`, with its quotes.
fn string_bytes(text: &str) -> usize {
    let mut is_escaped = false;
    for (index, byte) in text.bytes().enumerate().skip(1) {
        if byte == b'"' && !is_escaped {
            return index + 1;
        }
        is_escaped = byte == b'\\' && !is_escaped;
    }
    text.len()
}

/// The parser's complaint without its position, which counts from the value and not the file.
fn detail(error: &serde_json::Error) -> String {
    let message = error.to_string();
    excerpt(message.rsplit_once(" at line ").map_or(&message, |(cause, _)| cause))
}

/// Reads the values of a document one at a time, keeping count of lines.
struct Document {
    text: Decoded,
    line: u64,
    in_array: bool,
}

impl Document {
    fn next_entry(&mut self) -> Result<Option<Entry>, Error> {
        loop {
            match self.text.fill_buf()?.first() {
                None if self.in_array => return Err(self.invalid("the array is not closed")),
                None => return Ok(None),
                Some(b'[') if !self.in_array => self.in_array = true,
                Some(b']') if self.in_array => self.in_array = false,
                Some(b'\n') => self.line += 1,
                Some(b' ' | b'\t' | b',') => {}
                Some(b'{' | b'"' | b'[' | b'n') => return self.entry().map(Some),
                Some(_) => {
                    self.skip_aside()?;
                    continue;
                }
            }
            self.text.consume(1);
        }
    }

    fn skip_aside(&mut self) -> Result<(), Error> {
        let mut rest = Vec::new();
        (&mut self.text).take(MAX_ROW_BYTES as u64).read_until(b'\n', &mut rest)?;
        if !is_aside(&String::from_utf8_lossy(&rest)) {
            return Err(self.invalid("expected a string or an object"));
        }
        self.line += 1;
        Ok(())
    }

    /// The parser reads no further than the end of a string, an object, an array or `null`.
    fn entry(&mut self) -> Result<Entry, Error> {
        let line = self.line;
        let mut bounded = self.by_ref().take(MAX_ROW_BYTES as u64);
        let parsed = Value::deserialize(&mut serde_json::Deserializer::from_reader(&mut bounded));
        let source_bytes = MAX_ROW_BYTES - bounded.limit() as usize;
        match parsed {
            Ok(value) => Ok(Entry { line, source_bytes, value: Ok(value) }),
            Err(error) if error.is_io() => Err(io::Error::from(error).into()),
            Err(_) if source_bytes == MAX_ROW_BYTES => Err(Error::RowTooLong { line }),
            Err(error) => Err(self.invalid(&detail(&error))),
        }
    }

    fn invalid(&self, detail: &str) -> Error {
        Error::Json { line: self.line, detail: detail.to_owned() }
    }
}

impl Read for Document {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.text.read(buffer)?;
        self.line += buffer[..count].iter().filter(|&&byte| byte == b'\n').count() as u64;
        Ok(count)
    }
}
