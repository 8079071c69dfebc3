//! Cuts Markdown that is too long for one chunk, and cuts no block that would fit.

use std::ops::Range;

use pulldown_cmark::{CodeBlockKind, Event, Tag};

/// A block inside more lists and quotations than this is cut as if it were prose.
const MAX_NESTING: usize = 32;

/// Where text may be cut, the best first.
const BREAKS: [&[&str]; 3] = [&["\n"], &[". ", "? ", "! ", "。", "？", "！"], &[" "]];

/// A code block or a table that must be cut. Each part gets its `head` and `tail`, to read as one.
struct Frame<'a> {
    start: usize,
    head: &'a str,
    body: Range<usize>,
    tail: &'a str,
}

struct Cutter<'a> {
    text: &'a str,
    /// The outermost blocks that fit, in order.
    whole: Vec<Range<usize>>,
    frames: Vec<Frame<'a>>,
}

/// Pieces of at most `size` characters.
pub fn split(text: &str, size: usize) -> Vec<String> {
    if fits(text.trim_end(), size) {
        return vec![text.trim_end().to_owned()];
    }
    let cutter = Cutter::new(text.trim_end(), size);
    let (mut pieces, mut start) = (Vec::new(), 0);
    while start < cutter.text.len() {
        let head = cutter.frame_around(start).map_or("", |frame| frame.head);
        let room = size - head.chars().count();
        let tail_at = |end| cutter.frame_around(end).map_or("", |frame| frame.tail);
        let mut end = cutter.end(start, room);
        if !tail_at(end).is_empty() {
            end = cutter.end(start, room - tail_at(end).chars().count() - 1);
        }
        let piece = format!("{head}{}\n{}", text[start..end].trim_end(), tail_at(end));
        pieces.extend(Some(piece.trim_end().to_owned()).filter(|piece| !piece.is_empty()));
        start = text.len() - text[end..].trim_start_matches('\n').len();
    }
    pieces
}

fn fits(text: &str, size: usize) -> bool {
    text.len() <= size || text.chars().nth(size).is_none()
}

impl<'a> Cutter<'a> {
    fn new(text: &'a str, size: usize) -> Self {
        let (mut whole, mut frames) = (Vec::new(), Vec::new());
        let (mut open, mut done) = (Vec::new(), 0);
        for (event, range) in super::parse(text).into_offset_iter() {
            let Event::Start(tag) = event else { continue };
            let is_container = matches!(tag, Tag::List(_) | Tag::Item | Tag::BlockQuote(_));
            let is_leaf = matches!(
                tag,
                Tag::Paragraph | Tag::Heading { .. } | Tag::CodeBlock(_) | Tag::Table(_)
            );
            if range.start < done || !(is_container || is_leaf) {
                continue;
            }
            let start = text[..range.start].rfind('\n').map_or(0, |at| at + 1);
            let block = text[start..range.end].trim_end();
            open.retain(|&end| end > range.start);
            if fits(block, size) {
                whole.push(start..start + block.len());
            } else if is_container && open.len() < MAX_NESTING {
                open.push(range.end);
                continue;
            } else {
                let leaves_room =
                    |frame: &Frame| fits(&[frame.head, frame.tail].concat(), size / 2);
                frames.extend(Frame::new(&tag, start, block).filter(leaves_room));
            }
            done = range.end;
        }
        Self { text, whole, frames }
    }

    fn frame_around(&self, at: usize) -> Option<&Frame<'a>> {
        let frame = self.frames.get(self.frames.partition_point(|frame| frame.body.end <= at))?;
        (frame.body.start < at).then_some(frame)
    }

    /// Where the piece ends that begins at `start`.
    fn end(&self, start: usize, room: usize) -> usize {
        let Some((length, _)) = self.text[start..].char_indices().nth(room) else {
            return self.text.len();
        };
        let limit = start + length;
        let passed = self.whole.partition_point(|block| block.end <= limit);
        if let Some(block) =
            self.whole.get(passed).filter(|it| (start + 1..=limit).contains(&it.start))
        {
            return block.start;
        }
        let ends = |frame: &Frame| frame.body.end + frame.tail.len();
        let frame = self.frames.get(self.frames.partition_point(|frame| ends(frame) <= limit));
        let (boundary, within) = match frame.filter(|frame| frame.start <= limit) {
            // The last line stays for the next piece, which would else be a frame around nothing.
            Some(frame) => (frame.start, frame.body.start..limit.min(frame.body.end - 1)),
            None => {
                let whole = self.whole[..passed].last().map_or(0, |block| block.end);
                let framed =
                    self.frames[..self.frames.partition_point(|it| it.start <= limit)].last();
                let boundary = whole.max(framed.map_or(0, ends));
                (boundary, boundary..limit)
            }
        };
        let from = within.start.max(start);
        let text =
            self.text.get(from..self.text.floor_char_boundary(within.end)).unwrap_or_default();
        let after = |mark: &&str| Some(from + text.rfind(mark)? + mark.len());
        let breaks = BREAKS.map(|marks| marks.iter().filter_map(after).max());
        let mut breaks = breaks.into_iter().flatten();
        // Prose is not cut at a break so early that it wastes the piece. Code and rows go by lines.
        let best = match frame.filter(|frame| frame.start <= limit) {
            Some(_) if !text.contains('\n') && boundary > start => None,
            Some(_) => breaks.next(),
            None => breaks.clone().find(|&at| at > start + length / 2).or(breaks.max()),
        };
        let last_resort = if text.is_empty() { limit } else { from + text.len() };
        best.unwrap_or(if boundary > start { boundary } else { last_resort })
    }
}

impl<'a> Frame<'a> {
    fn new(tag: &Tag, start: usize, block: &'a str) -> Option<Self> {
        let after_lines = |count: usize| Some(block.match_indices('\n').nth(count - 1)?.0 + 1);
        let (head, tail) = match tag {
            Tag::Table(_) => (after_lines(2)?, block.len()),
            Tag::CodeBlock(CodeBlockKind::Fenced(_)) if block.ends_with(['`', '~']) => {
                (after_lines(1)?, block.rfind('\n')? + 1)
            }
            _ => return None,
        };
        let body = start + head..start + tail;
        (head < tail).then(|| Self { start, head: &block[..head], body, tail: &block[tail..] })
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    #[test]
    fn a_block_that_fits_moves_whole_to_the_next_piece() {
        let (code, table) = ("```\nlet a;\n\nlet b;\n```", "| a |\n| - |\n| 1 |\n| 2 |");
        let text =
            format!("Before this.\n\n{code}\n\n{table}\n\n- One item\n- Item two\n- Item three\n");
        let expected = ["Before this.", code, table, "- One item\n- Item two", "- Item three"];
        assert_eq!(split(&text, 24), expected);
    }

    #[test]
    fn each_part_of_a_long_block_has_its_fence_or_its_header() {
        let parts = ["```c\naaaa\nbbbb\n```", "```c\ncccc\ndddd\n```"];
        assert_eq!(split("```c\naaaa\nbbbb\ncccc\ndddd\n```\n", 20), parts);
        let parts = ["|a|\n|-|\n|11|\n|22|", "|a|\n|-|\n|33|"];
        assert_eq!(split("|a|\n|-|\n|11|\n|22|\n|33|\n", 20), parts);
    }

    #[test]
    fn prose_is_cut_after_a_sentence_or_else_a_word_or_else_a_character() {
        assert_eq!(
            split("# T\n\nOne two. Three four five", 20),
            ["# T\n\nOne two.", "Three four five"]
        );
        assert_eq!(split("一二三。四五六七八", 5), ["一二三。", "四五六七八"]);
        assert_eq!(split("ééééé", 3), ["ééé", "éé"]);
    }

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, cases: 2000, ..Config::default() })]

        #[test]
        fn no_piece_is_too_long_and_no_text_is_lost(
            text in r"(\n|\n\n|```\n|> |- |  |\|h\|\n\|-\|\n|\|é\|\n|é{1,30}|é\. |# ){0,60}",
            size in 20_usize..80,
        ) {
            let pieces = split(&text, size);
            prop_assert!(pieces.iter().all(|piece| fits(piece, size)), "{pieces:?}");
            let kept: usize = pieces.iter().map(|piece| piece.matches('é').count()).sum();
            prop_assert!(kept >= text.matches('é').count(), "{pieces:?}");
        }
    }
}
