//! Text for people. Whatever came from a page or a list passes [`plain`] on its way to a terminal.

use std::borrow::Cow;
use std::collections::HashSet;
use std::io::{self, IsTerminal, Write};

use honeybee_core::{Payload, Record};
use serde_json::Value;

/// A table is laid out to fit this many of its first lines.
const MEASURED_LINES: usize = 1000;
/// A longer cell is never cut, but it does not widen its column.
const MAX_COLUMN_WIDTH: usize = 80;

/// The text, with the characters that could steer a terminal spelt out.
pub fn plain(text: &str) -> Cow<'_, str> {
    let steers =
        |c: char| c.is_control() || matches!(c, '\u{202A}'..='\u{202E}' | '\u{2066}'..='\u{2069}');
    if !text.contains(steers) {
        return text.into();
    }
    let spelt = |c: char| if steers(c) { c.escape_default().to_string() } else { c.to_string() };
    text.chars().map(spelt).collect::<String>().into()
}

/// Writes to standard error. If that is closed, there is no one to tell.
pub fn note(text: impl AsRef<str>) {
    let mut stderr = io::stderr().lock();
    for line in text.as_ref().lines() {
        let _ = writeln!(stderr, "{}", plain(line));
    }
}

/// The text as one word of a command that the user may paste into a shell.
pub fn shell_word(text: &str) -> String {
    let is_safe = |c: char| c.is_ascii_alphanumeric() || "-_./:@+=,".contains(c);
    if !text.is_empty() && text.chars().all(is_safe) {
        return text.to_owned();
    }
    format!("'{}'", text.replace('\'', r"'\''"))
}

/// A URL, and the method and body that it was asked with. Of a long body it shows the end, where a
/// GraphQL request has its variables.
pub fn request(url: &str, payload: Option<&Payload>) -> String {
    payload.map_or_else(|| url.to_owned(), |sent| format!("{url} {}", self::payload(sent)))
}

/// The method, and the end of the body on one line.
pub fn payload(Payload { method, body, .. }: &Payload) -> String {
    const BODY_BYTES: usize = 60;
    let body = body.split_whitespace().collect::<Vec<_>>().join(" ");
    let start = body.ceil_char_boundary(body.len().saturating_sub(BODY_BYTES));
    let cut = if start > 0 { "…" } else { "" };
    format!("{method} {cut}{}", &body[start..]).trim_end().to_owned()
}

/// `12,345`.
pub fn count(number: u64) -> String {
    indicatif::HumanCount(number).to_string()
}

/// `1 page`, or `12,345 pages`.
pub fn counted(number: u64, noun: &str) -> String {
    format!("{} {noun}{}", count(number), if number == 1 { "" } else { "s" })
}

/// What `get` and `work` say of each file, and of each URL that the user gave and did not get.
/// A closed standard output does not stop a job.
pub fn file_lines(records: &[Record]) {
    let mut text = String::new();
    for record in records {
        let url = request(&record.url, record.request.as_deref());
        let line = match (record.reason, &record.path) {
            (None, Some(path)) => format!("downloaded : {url} => {path}"),
            (Some(reason), path) if record.seq.is_some() => {
                let word = if record.outcome.is_failure() { "failed" } else { "skipped" };
                let detail = path.as_ref().or(record.error.as_ref()).map_or("", String::as_str);
                format!("{word}: {url}, {reason} ({detail})")
            }
            _ => continue,
        };
        text.extend([&plain(&line), "\n"]);
    }
    let _ = io::stdout().lock().write_all(text.as_bytes());
}

/// One row of a table. The last cell has no width, and so is never cut.
pub fn row(out: &mut dyn Write, widths: &[usize], cells: &[impl AsRef<str>]) -> io::Result<()> {
    let mut line = String::new();
    for (position, cell) in cells.iter().enumerate() {
        let width = widths.get(position).copied().unwrap_or(0);
        line += &format!("{:width$}  ", plain(cell.as_ref()));
    }
    writeln!(out, "{}", line.trim_end())
}

/// A table of any length, whose lines are JSON objects with the headings as their keys.
pub struct Table<W> {
    out: W,
    /// The first lines, until they have been measured.
    held: Vec<Value>,
    headings: Vec<String>,
    widths: Vec<usize>,
}

impl<W: Write> Table<W> {
    pub fn new(out: W) -> Self {
        Self { out, held: Vec::new(), headings: Vec::new(), widths: Vec::new() }
    }

    pub fn push(&mut self, line: Value) -> io::Result<()> {
        if !self.headings.is_empty() {
            return self.write(&line);
        }
        self.held.push(line);
        if self.held.len() < MEASURED_LINES { Ok(()) } else { self.lay_out() }
    }

    pub fn finish(mut self) -> io::Result<()> {
        if !self.held.is_empty() {
            self.lay_out()?;
        }
        self.out.flush()
    }

    fn lay_out(&mut self) -> io::Result<()> {
        let lines = std::mem::take(&mut self.held);
        let mut seen = HashSet::new();
        let keys = lines.iter().filter_map(Value::as_object).flat_map(|line| line.keys());
        for heading in keys.filter(|&key| seen.insert(key)) {
            let cells = lines.iter().map(|line| cell(&line[heading])).chain([heading.into()]);
            let widths = cells.map(|cell| plain(&cell).chars().count());
            self.widths.push(widths.filter(|&width| width <= MAX_COLUMN_WIDTH).max().unwrap_or(0));
            self.headings.push(heading.clone());
        }
        row(&mut self.out, &self.widths, &self.headings)?;
        lines.iter().try_for_each(|line| self.write(line))
    }

    fn write(&mut self, line: &Value) -> io::Result<()> {
        let cells: Vec<_> = self.headings.iter().map(|heading| cell(&line[heading])).collect();
        row(&mut self.out, &self.widths, &cells)
    }
}

fn cell(value: &Value) -> Cow<'_, str> {
    match value {
        Value::Null => "".into(),
        Value::String(text) => text.into(),
        other => other.to_string().into(),
    }
}

/// `out` as it is, unless it is a terminal.
pub fn guarded(out: impl Write + IsTerminal + Send + 'static) -> Box<dyn Write + Send> {
    if out.is_terminal() { Box::new(Terminal::new(out)) } else { Box::new(out) }
}

/// Passes whole lines through [`plain`], for formats that would carry a page's text as it is.
pub struct Terminal<W> {
    out: W,
    line: Vec<u8>,
}

impl<W: Write> Terminal<W> {
    pub fn new(out: W) -> Self {
        Self { out, line: Vec::new() }
    }
}

impl<W: Write> Write for Terminal<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        for piece in bytes.split_inclusive(|&byte| byte == b'\n') {
            self.line.extend(piece);
            if piece.ends_with(b"\n") {
                let line = String::from_utf8_lossy(&self.line);
                writeln!(self.out, "{}", plain(line.trim_end_matches(['\r', '\n'])))?;
                self.line.clear();
            }
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_page_cannot_steer_the_terminal() {
        assert_eq!(plain("é\x1b]0;x\x07\u{9b}\u{202e}\n"), r"é\u{1b}]0;x\u{7}\u{9b}\u{202e}\n");
    }

    #[test]
    fn a_suggested_command_is_safe_to_paste() {
        assert_eq!(shell_word("my hive's $(x)"), r"'my hive'\''s $(x)'");
        assert_eq!(shell_word("../hive-1"), "../hive-1");
    }
}
