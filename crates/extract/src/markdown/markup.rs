//! Keeps text and URLs from reading as Markdown's markup.

use std::rc::Rc;

use url::Url;

/// Escapes what could be markup within a line, and no more, since people read Markdown as it is.
pub fn escaped(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for (at, character) in text.char_indices() {
        let (before, after) = (&text[..at], &text[at + character.len_utf8()..]);
        let is_markup = match character {
            '\\' | '`' | '*' | '[' | ']' | '~' => true,
            '_' => {
                !(before.ends_with(char::is_alphanumeric)
                    && after.starts_with(char::is_alphanumeric))
            }
            '<' => !after.trim_start_matches('=').starts_with(' '),
            '&' => matches!(after_entity_name(after).bytes().next(), None | Some(b';')),
            _ => false,
        };
        escaped.extend(is_markup.then_some('\\').into_iter().chain([character]));
    }
    escaped
}

fn after_entity_name(text: &str) -> &str {
    text.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || c == '#')
}

/// Where a backslash must go, if a line that starts so would start a block.
pub fn block_marker(line: &str) -> Option<usize> {
    let digits = line.bytes().take_while(u8::is_ascii_digit).count();
    let starts_block = match line.as_bytes()[digits..] {
        [b'#' | b'>' | b'+' | b'-' | b'=' | b'|' | b':', ..] => digits == 0,
        [b'.' | b')'] | [b'.' | b')', b' ', ..] => digits > 0,
        _ => false,
    };
    starts_block.then_some(digits)
}

/// A URL as it stands between the parentheses of a link.
pub fn destination(url: &Url) -> Rc<str> {
    let (url, mut written) = (url.as_str(), String::new());
    for (at, character) in url.char_indices() {
        match character {
            ' ' | '<' | '>' | '`' | '\\' => written += &format!("%{:02X}", u32::from(character)),
            '(' | ')' => written.extend(['\\', character]),
            '&' if after_entity_name(&url[at + 1..]).starts_with(';') => written += "\\&",
            _ => written.push(character),
        }
    }
    written.into()
}
