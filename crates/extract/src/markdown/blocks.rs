//! Lays lines out as blocks, inside list items and quotations, up to the limit on size.

use crate::limits::{MAX_MARKDOWN_BYTES, MAX_MARKDOWN_NESTING};

const QUOTE: &str = "> ";

/// A list item or a quotation. Nothing is written for one that stays empty.
struct Container {
    marker: String,
    /// Whether it may start on the line after a paragraph, with no blank line between.
    may_follow_text: bool,
    has_begun: bool,
    has_blank_line: bool,
}

#[derive(Default)]
pub struct Blocks {
    text: String,
    containers: Vec<Container>,
    /// Whether the last block was the first of a list item.
    began_item: bool,
    /// A limit was reached, and nothing more is written.
    pub is_full: bool,
}

impl Blocks {
    /// How many more bytes may be written.
    pub fn room(&self) -> usize {
        MAX_MARKDOWN_BYTES - self.text.len()
    }

    pub fn open_quote(&mut self) {
        self.open_item(QUOTE.to_owned(), false);
    }

    pub fn open_bullet(&mut self) {
        self.open_item("- ".to_owned(), true);
    }

    pub fn open_item(&mut self, marker: String, may_follow_text: bool) {
        self.containers.push(Container {
            marker,
            may_follow_text,
            has_begun: false,
            has_blank_line: false,
        });
    }

    /// An item of several blocks is set off from the next, even if it ends in a tight list.
    pub fn close(&mut self) {
        self.began_item &= !self.containers.pop().is_some_and(|closed| closed.has_blank_line);
    }

    /// Starts a block with this line. A list stays tight as long as its items are single blocks.
    pub fn start(&mut self, line: &str) {
        let mut containers = self.containers.iter().take(MAX_MARKDOWN_NESTING);
        let begins = containers.find(|container| !container.has_begun);
        let is_tight = self.began_item && begins.is_some_and(|item| item.may_follow_text);
        self.began_item = begins.is_some_and(|container| container.marker != QUOTE);
        if !self.text.is_empty() && !is_tight {
            self.add("");
        }
        self.add(line);
    }

    /// Adds a line to a paragraph, after a line break.
    pub fn add_after_break(&mut self, line: &str) {
        if !self.is_full && self.room() >= 2 {
            self.text.insert_str(self.text.len() - 1, "  ");
        }
        self.add(line);
    }

    /// Adds a line to the block. A blank one begins no container.
    pub fn add(&mut self, line: &str) {
        let mut prefix = String::new();
        for container in self.containers.iter_mut().take(MAX_MARKDOWN_NESTING) {
            match (container.has_begun, container.marker.as_str()) {
                (false, _) if line.is_empty() => break,
                (false, marker) | (true, marker @ QUOTE) => prefix += marker,
                (true, marker) => prefix.extend(marker.chars().map(|_| ' ')),
            }
            container.has_begun = true;
            container.has_blank_line |= line.is_empty();
        }
        let prefix = if line.is_empty() { prefix.trim_end() } else { &prefix };
        self.is_full |= prefix.len() + line.len() >= self.room();
        if !self.is_full {
            self.text.extend([prefix, line, "\n"]);
        }
    }

    pub fn into_text(self) -> String {
        self.text
    }
}
