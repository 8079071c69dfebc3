//! A place in a text, and the small moves that dates are read with.

use std::ops::RangeInclusive;

use crate::locale::{digit, is_among};

/// The text that is left. A method that finds nothing does not move.
#[derive(Clone, Copy)]
pub(super) struct Cursor<'a>(pub &'a str);

impl<'a> Cursor<'a> {
    /// Runs `read`, and goes back if it fails.
    pub fn attempt<T>(&mut self, read: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        let mut ahead = *self;
        let found = read(&mut ahead)?;
        *self = ahead;
        Some(found)
    }

    /// Whether `read` would succeed.
    pub fn sees<T>(mut self, read: impl FnOnce(&mut Self) -> Option<T>) -> bool {
        read(&mut self).is_some()
    }

    pub fn take_while(&mut self, is_wanted: impl Fn(char) -> bool) -> &'a str {
        let taken;
        (taken, self.0) = self.0.split_at(self.0.find(|c| !is_wanted(c)).unwrap_or(self.0.len()));
        taken
    }

    pub fn one_of(&mut self, characters: &str) -> Option<char> {
        let next = self.0.chars().next().filter(|&next| characters.contains(next))?;
        self.0 = &self.0[next.len_utf8()..];
        Some(next)
    }

    /// Passes spaces, the marks of writing direction, and any of `others`.
    pub fn skip(&mut self, others: &str) -> &mut Self {
        let is_blank = |c: char| c.is_whitespace() || matches!(c, '\u{200E}' | '\u{200F}');
        self.take_while(|next| is_blank(next) || others.contains(next));
        self
    }

    /// A whole run of digits, if it has so many. There may be four at most.
    pub fn number(&mut self, digits: RangeInclusive<usize>) -> Option<i16> {
        self.attempt(|ahead| {
            let run = ahead.take_while(|next| digit(next).is_some());
            let value = || run.chars().filter_map(digit).fold(0, |sum, next| 10 * sum + next);
            digits.contains(&run.chars().count()).then(|| value() as i16)
        })
    }

    pub fn word(&mut self) -> &'a str {
        self.take_while(is_letter)
    }

    /// The next word, if it is one of those in `list`.
    pub fn word_among(&mut self, list: &str) -> Option<&'a str> {
        self.attempt(|ahead| Some(ahead.word()).filter(|word| is_among(word, list)))
    }
}

/// A letter or accent of a script that puts spaces between its words.
pub(super) fn is_letter(character: char) -> bool {
    (character.is_alphabetic() && character < '\u{2E80}')
        || matches!(character, '\u{300}'..='\u{36F}' | '\u{900}'..='\u{963}')
}
