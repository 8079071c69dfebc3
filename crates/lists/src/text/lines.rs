//! Cuts decoded text into numbered lines of bounded length.

use std::io::{BufRead, Read};

use super::Decoded;
use crate::Error;
use crate::limits::MAX_ROW_BYTES;
use crate::padding::trim;
use crate::sample::Sampled;

#[derive(Clone, Debug)]
pub(super) struct Line {
    /// From 1.
    pub(super) number: u64,
    /// Without the line end.
    pub(super) text: String,
}

impl Line {
    pub(super) fn is_fence(&self) -> bool {
        is_fence(&self.text)
    }
}

/// The edge of a Markdown code block, which comes along when a list is copied from a chat.
pub(super) fn is_fence(line: &str) -> bool {
    let line = trim(line);
    let language = line.trim_start_matches(['`', '~']);
    line.len() - language.len() >= 3 && language.trim_start().chars().all(char::is_alphanumeric)
}

impl Sampled for Line {
    fn weight_bytes(&self) -> usize {
        self.text.len()
    }

    fn is_telling(&self) -> bool {
        trim(&self.text).chars().next().is_some_and(|first| first != '#') && !self.is_fence()
    }
}

pub(super) fn lines(mut text: Decoded) -> impl Iterator<Item = Result<Line, Error>> {
    (1..).map_while(move |number| read_line(&mut text, number).transpose())
}

fn read_line(text: &mut Decoded, number: u64) -> Result<Option<Line>, Error> {
    let mut bytes = Vec::new();
    if text.take(MAX_ROW_BYTES as u64 + 1).read_until(b'\n', &mut bytes)? == 0 {
        return Ok(None);
    }
    bytes.pop_if(|last| *last == b'\n');
    if bytes.len() > MAX_ROW_BYTES {
        return Err(Error::RowTooLong { line: number });
    }
    let text = String::from_utf8(bytes).map_err(|_| Error::NotUtf8 { line: number })?;
    Ok(Some(Line { number, text }))
}
