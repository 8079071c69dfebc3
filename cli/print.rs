//! Text for people. Whatever came from a page or a list passes [`plain`] on its way to a terminal.

use std::borrow::Cow;
use std::io::{self, Write};

use honeybee_hive::record::Record;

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

/// `12,345`.
pub fn count(number: u64) -> String {
    indicatif::HumanCount(number).to_string()
}

/// What `get` and `work` say of each file, and of each URL that the user gave and did not get.
/// A closed standard output does not stop a job.
pub fn file_lines(records: &[Record]) {
    let mut text = String::new();
    for record in records {
        let url = &record.url;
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
pub fn row(out: &mut dyn Write, widths: &[usize], cells: &[&str]) -> io::Result<()> {
    let mut line = String::new();
    for (position, cell) in cells.iter().enumerate() {
        let width = widths.get(position).copied().unwrap_or(0);
        line += &format!("{:width$}  ", plain(cell));
    }
    writeln!(out, "{}", line.trim_end())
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
