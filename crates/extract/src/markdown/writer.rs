//! Takes text as it comes, and cuts it into lines, paragraphs and cells, up to the limit on size.

use super::blocks::Blocks;
use super::inline::{self, Line, Style};

pub struct Markdown {
    pub text: String,
    /// A limit was reached, and some of the page is missing.
    pub truncated: bool,
}

#[derive(Default)]
pub struct Writer {
    pub blocks: Blocks,
    pub line: Line,
    /// Some of the page has been left out, and so is all that follows.
    pub truncated: bool,
    /// Whether `line` comes after a line break.
    is_in_paragraph: bool,
    /// The lines so far of a heading or a cell, which must come out as one, and their length.
    gathered: Option<(Vec<String>, usize)>,
}

impl Writer {
    pub fn has_stopped(&self) -> bool {
        self.truncated || self.blocks.is_full
    }

    /// How much more text may be taken in. Escapes can double it.
    pub fn room(&self) -> usize {
        let gathered = self.gathered.as_ref().map_or(0, |(_, bytes)| *bytes);
        (self.blocks.room() / 2).saturating_sub(gathered + self.line.bytes())
    }

    pub fn text(&mut self, text: &str, style: &Style) {
        let kept = &text[..text.floor_char_boundary(self.room())];
        self.truncated |= kept.len() < text.len();
        self.line.push_text(kept, style);
    }

    pub fn end_line(&mut self) {
        let mut line = std::mem::take(&mut self.line).into_markdown();
        if line.is_empty() {
            // Two line breaks in a row are how some pages end a paragraph.
            self.is_in_paragraph = false;
        } else if let Some((lines, bytes)) = &mut self.gathered {
            *bytes += line.len();
            lines.push(line);
        } else {
            inline::escape_start(&mut line);
            match std::mem::replace(&mut self.is_in_paragraph, true) {
                true => self.blocks.add_after_break(&line),
                false => self.blocks.start(&line),
            }
        }
    }

    pub fn end_block(&mut self) {
        self.end_line();
        self.is_in_paragraph = false;
    }

    /// Ends the innermost list item or quotation.
    pub fn close(&mut self) {
        self.end_block();
        self.blocks.close();
    }

    /// Holds lines back, to be joined into one that has `spent` bytes already.
    pub fn start_gathering(&mut self, spent: usize) {
        self.gathered = Some((Vec::new(), spent));
    }

    pub fn is_gathering(&self) -> bool {
        self.gathered.is_some()
    }

    pub fn end_gathering(&mut self) -> Vec<String> {
        self.end_block();
        self.gathered.take().unwrap_or_default().0
    }

    pub fn finish(mut self) -> Markdown {
        self.end_block();
        Markdown { truncated: self.has_stopped(), text: self.blocks.into_text() }
    }
}
