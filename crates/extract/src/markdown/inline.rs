//! One line of Markdown: text, code and images, under links and emphasis.
//!
//! HTML may nest and space these in ways that Markdown cannot say. So a line is first collected
//! flat, as runs of one style, and its markup is chosen once it is whole.

use std::rc::Rc;

use super::markup::escaped;

#[derive(Clone, Debug, PartialEq)]
pub enum Mark {
    /// To a [`destination`](super::markup::destination).
    Link(Rc<str>),
    /// `*`, `**` or `~~`.
    Emphasis(&'static str),
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Style {
    /// Outermost first, and at most one of each kind.
    pub marks: Vec<Mark>,
    pub is_code: bool,
}

struct Run {
    style: Style,
    text: String,
    /// The [`destination`](super::markup::destination) of an image, which `text` describes.
    image: Option<Rc<str>>,
    follows_space: bool,
}

#[derive(Default)]
pub struct Line {
    runs: Vec<Run>,
    space_is_due: bool,
    bytes: usize,
}

impl Line {
    /// About how long it is, before escapes.
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    /// The character that more text would touch.
    pub fn last_char(&self) -> Option<char> {
        self.runs.last().filter(|_| !self.space_is_due)?.text.chars().next_back()
    }

    pub fn push_text(&mut self, text: &str, style: &Style) {
        for (index, word) in text.split(char::is_whitespace).enumerate() {
            self.space_is_due |= index > 0;
            let mut characters = word.chars().filter(|&c| is_printable(c)).peekable();
            if characters.peek().is_none() {
                continue;
            }
            match self.runs.last_mut().filter(|run| run.style == *style && run.image.is_none()) {
                Some(run) => {
                    let space = std::mem::take(&mut self.space_is_due).then_some(' ');
                    run.text.extend(space.into_iter().chain(characters));
                }
                None => self.start_run(style, characters.collect(), None),
            }
            self.bytes += word.len() + 1;
        }
    }

    pub fn push_image(&mut self, description: &str, source: Rc<str>, style: &Style) {
        let words: Vec<&str> = description.split_whitespace().collect();
        self.bytes += description.len() + source.len();
        self.start_run(style, words.join(" ").replace(|c| !is_printable(c), ""), Some(source));
    }

    fn start_run(&mut self, style: &Style, text: String, image: Option<Rc<str>>) {
        for mark in &style.marks {
            self.bytes += match mark {
                Mark::Link(destination) => destination.len(),
                Mark::Emphasis(delimiter) => delimiter.len(),
            };
        }
        let follows_space = std::mem::take(&mut self.space_is_due);
        self.runs.push(Run { style: style.clone(), text, image, follows_space });
    }

    pub fn into_markdown(self) -> String {
        render(&self.runs, 0)
    }
}

/// Control characters could steer the terminal of whoever reads the Markdown.
pub fn is_printable(character: char) -> bool {
    !character.is_control() && !matches!(character, '\u{200B}' | '\u{FEFF}')
}

/// Writes runs whose first `depth` marks the caller has taken care of.
fn render(runs: &[Run], depth: usize) -> String {
    let same_mark = |a: &Run, b: &Run| {
        a.style.marks.get(depth).is_some_and(|mark| b.style.marks.get(depth) == Some(mark))
    };
    let mut groups = runs.chunk_by(same_mark).peekable();
    let mut line = String::new();
    while let Some(group) = groups.next() {
        let run = &group[0];
        if run.follows_space && !line.is_empty() {
            line.push(' ');
        }
        let piece = match (run.style.marks.get(depth), &run.image) {
            (Some(Mark::Link(to)), _) => format!("[{}]({to})", render(group, depth + 1)),
            (Some(Mark::Emphasis(delimiter)), _) => {
                let next = groups.peek().map(|group| &group[0]).filter(|run| !run.follows_space);
                let after = next.and_then(|run| run.text.chars().next());
                emphasised(render(group, depth + 1), delimiter, line.chars().next_back(), after)
            }
            (None, Some(source)) => format!("![{}]({source})", escaped(&run.text)),
            (None, None) if run.style.is_code => code_span(&run.text),
            (None, None) => escaped(&run.text),
        };
        // Pieces that are sound alone could make other markup where they meet.
        match (line.as_bytes().last(), piece.as_bytes().first()) {
            (Some(b'!'), Some(b'[')) => line.insert(line.len() - 1, '\\'),
            (Some(b'`'), Some(b'`')) => line.push(' '),
            _ => {}
        }
        line += &piece;
    }
    line
}

/// Where Markdown would not take the delimiters for emphasis, the text goes without.
fn emphasised(text: String, delimiter: &str, before: Option<char>, after: Option<char>) -> String {
    let flanks = |inside: Option<char>, outside: Option<char>| {
        inside.is_some_and(char::is_alphanumeric) || !outside.is_some_and(char::is_alphanumeric)
    };
    let is_sound = flanks(text.chars().next(), before)
        && flanks(text.chars().next_back(), after)
        && !matches!(before, Some('*' | '~'));
    if is_sound { format!("{delimiter}{text}{delimiter}") } else { text }
}

fn code_span(code: &str) -> String {
    let ticks = backticks_around(code, 1);
    let padding = if code.starts_with('`') || code.ends_with('`') { " " } else { "" };
    format!("{ticks}{padding}{code}{padding}{ticks}")
}

/// More backticks than `code` has in a row.
pub fn backticks_around(code: &str, least: usize) -> String {
    let longest = code.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    "`".repeat(least.max(longest + 1))
}
