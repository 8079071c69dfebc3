//! Markdown and plain text.

use std::sync::LazyLock;

use honeybee_extract::limits::MAX_MARKDOWN_BYTES;
use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};
use regex::Regex;

use crate::protocol::Reply;

/// A terminal's, as in a saved log.
static COLOUR_CODE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new("\x1b\\[[0-9;]*m").expect("the pattern is well formed"));

/// It stays as it is, less its front matter, which gives the title, the author and the date.
pub fn markdown(text: &str) -> Reply {
    let text = normalised(text);
    let parser = Parser::new_ext(&text, Options::ENABLE_YAML_STYLE_METADATA_BLOCKS);
    let (front_matter, rest) = match parser.into_offset_iter().next() {
        Some((Event::Start(Tag::MetadataBlock(_)), range)) => text.split_at(range.end),
        _ => ("", text.as_str()),
    };
    let value = |key: &str| {
        let value = front_matter.lines().find_map(|line| line.strip_prefix(key))?.trim();
        // YAML's lists, maps and texts of several lines are not read.
        (!value.starts_with(['[', '{', '>', '|'])).then(|| unquoted(value))
    };
    let [title, author, date] = ["title:", "author:", "date:"].map(value);
    Reply { title, author, date, markdown: normalised(rest), ..Reply::default() }
}

/// Prose stays as it is. Text in which Markdown would see more than paragraphs goes in a code
/// block, which keeps its every character and its layout.
pub fn plain(text: &str) -> Reply {
    let mut text = normalised(text);
    // No fence is much longer than its text, so a quarter always fits.
    let room = MAX_MARKDOWN_BYTES.saturating_sub(2 * (fence_length(&text) + 1));
    let truncated = cut(&mut text, room.max(MAX_MARKDOWN_BYTES / 4));
    if !is_prose(&text) {
        let fence = "`".repeat(fence_length(&text));
        text = format!("{fence}\n{text}{fence}\n");
    }
    Reply { markdown: text, truncated, ..Reply::default() }
}

/// With Unix line ends, no other control character but tabs, and no blank line at either end.
pub fn normalised(text: &str) -> String {
    let mut text =
        COLOUR_CODE.replace_all(text, "").replace("\r\n", "\n").replace(['\r', '\x0c'], "\n");
    text.retain(|it| !it.is_control() || matches!(it, '\n' | '\t'));
    let text = text.trim_start_matches('\n').trim_end();
    if text.is_empty() { String::new() } else { format!("{text}\n") }
}

/// Shortens lines of text to at most so many bytes. Returns whether it had to.
pub fn cut(text: &mut String, most: usize) -> bool {
    let is_long = text.len() > most;
    if is_long {
        text.truncate(text.floor_char_boundary(most - 1));
        text.push('\n');
    }
    is_long
}

fn unquoted(value: &str) -> String {
    let value = value.trim();
    let single = value.strip_prefix('\'').and_then(|rest| rest.strip_suffix('\''));
    let double = || serde_json::from_str(value).ok();
    single.map(|it| it.replace("''", "'")).or_else(double).unwrap_or_else(|| value.to_owned())
}

fn fence_length(text: &str) -> usize {
    text.split(|it| it != '`').map(str::len).fold(2, usize::max) + 1
}

/// Whether Markdown would show all of it, and as nothing but paragraphs.
fn is_prose(text: &str) -> bool {
    let mut shown = String::new();
    for event in Parser::new_ext(text, Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH) {
        match event {
            Event::Text(piece) => shown.push_str(&piece),
            Event::Start(Tag::Paragraph) => {}
            Event::End(TagEnd::Paragraph) | Event::SoftBreak | Event::HardBreak => shown.push(' '),
            _ => return false,
        }
    }
    shown.split_whitespace().eq(text.split_whitespace())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn plain_text_is_fenced_only_if_markdown_would_change_it() {
        for (text, expected) in [
            ("One line,\r\nand 2 < 3.\r\n\r\nMore\x1a", "One line,\nand 2 < 3.\n\nMore\n"),
            ("# a comment", "```\n# a comment\n```\n"),
            ("a <b> &amp; ```", "````\na <b> &amp; ```\n````\n"),
            (r"C:\*", "```\nC:\\*\n```\n"),
            (" \n", ""),
            ("\x1b[1;32mPassed\x1b[0m\0", "Passed\n"),
        ] {
            assert_eq!(plain(text).markdown, expected);
        }
    }

    #[test]
    fn a_long_text_is_cut_inside_its_fence() {
        let Reply { markdown, truncated, .. } = plain(&format!("# {}", "é".repeat(3 << 20)));
        assert!(
            truncated && markdown.len() <= MAX_MARKDOWN_BYTES && markdown.ends_with("é\n```\n")
        );
    }

    #[test]
    fn front_matter_gives_only_plain_values() {
        let reply = markdown("---\ntitle: >\n  A\nauthor: Ann Lee\ndate: '2024-03-15'\n---\n");
        let found = [&reply.title, &reply.author, &reply.date].map(Option::as_deref);
        assert_eq!(found, [None, Some("Ann Lee"), Some("2024-03-15")]);
    }

    #[test]
    fn front_matter_gives_the_title() {
        for title in ["It's here", "'It''s here'", "\"It's here\""] {
            let reply = markdown(&format!("---\r\nid: 1\r\ntitle: {title}\r\n---\r\n\r\n# A\r\n"));
            assert_eq!((reply.title.as_deref(), &*reply.markdown), (Some("It's here"), "# A\n"));
        }
    }
}
