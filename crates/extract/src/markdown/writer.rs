//! Takes text as it comes, and cuts it into lines, paragraphs and cells, up to the limit on size.

use super::blocks::Blocks;
use super::inline::{Line, Style};
use super::markup;
use crate::limits::{MAX_ANCHOR_BYTES, MAX_ANCHORS_BYTES};

pub struct Markdown {
    pub text: String,
    /// For each heading up to the last that has one, the fragment that leads to it.
    pub anchors: Vec<Option<String>>,
    /// A limit was reached, and some of the page is missing.
    pub truncated: bool,
}

#[derive(Default)]
pub struct Writer {
    pub blocks: Blocks,
    pub line: Line,
    /// Some of the page has been left out, and so is all that follows.
    pub truncated: bool,
    anchors: Vec<Option<String>>,
    anchor_bytes: usize,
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
            if let Some(at) = markup::block_marker(&line) {
                line.insert(at, '\\');
            }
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

    /// `text` is Markdown already.
    pub fn heading(&mut self, level: usize, mut text: String, anchor: Option<&str>) {
        if text.ends_with('#') {
            text.insert(text.len() - 1, '\\');
        }
        self.blocks.start(&format!("{} {text}", "#".repeat(level)));
        let anchor = anchor.filter(|anchor| anchor.len() <= MAX_ANCHOR_BYTES);
        self.anchor_bytes += anchor.map_or(0, str::len) + size_of::<Option<String>>();
        if self.anchor_bytes <= MAX_ANCHORS_BYTES {
            self.anchors.push(anchor.map(str::to_owned));
        }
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

    pub fn has_gathered_nothing(&self) -> bool {
        self.line.bytes() == 0 && self.gathered.as_ref().is_none_or(|(lines, _)| lines.is_empty())
    }

    pub fn end_gathering(&mut self) -> Vec<String> {
        self.end_block();
        self.gathered.take().unwrap_or_default().0
    }

    pub fn finish(mut self) -> Markdown {
        self.end_block();
        let (truncated, mut anchors) = (self.has_stopped(), self.anchors);
        anchors.truncate(anchors.iter().rposition(Option::is_some).map_or(0, |last| last + 1));
        Markdown { text: self.blocks.into_text(), anchors, truncated }
    }
}
