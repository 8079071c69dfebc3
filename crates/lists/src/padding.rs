//! The invisible characters that gather around values in copied and pasted text.

/// White space, zero-width and direction marks, stray byte-order marks, and DOS's end-of-file mark.
pub(crate) fn is_padding(character: char) -> bool {
    character.is_whitespace()
        || matches!(
            character,
            '\u{1a}'
                | '\u{ad}'
                | '\u{200b}'..='\u{200f}'
                | '\u{202a}'..='\u{202e}'
                | '\u{2060}'
                | '\u{2066}'..='\u{2069}'
                | '\u{feff}'
        )
}

pub(crate) fn trim(text: &str) -> &str {
    text.trim_matches(is_padding)
}
