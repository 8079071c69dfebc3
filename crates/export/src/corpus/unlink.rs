//! `--links none`: a link becomes its text, and an image its description.

use std::ops::Range;

use honeybee_extract::markup::block_marker;
use pulldown_cmark::{Event, LinkType, Tag, TagEnd};

/// Markup to take out, and whether its line's text starts with it.
struct Cut {
    range: Range<usize>,
    starts_line: bool,
}

pub fn without_links(markdown: &str) -> String {
    let (mut text, mut line_starts, mut copied) = (String::new(), Vec::new(), 0);
    let end = Cut { range: markdown.len()..markdown.len(), starts_line: false };
    for Cut { range, starts_line } in cuts(markdown).into_iter().chain([end]) {
        let kept = &markdown[copied..range.start.max(copied)];
        // Two spans of code would run together.
        text.extend((text.ends_with('`') && kept.starts_with('`')).then_some(' '));
        text += kept;
        line_starts.extend(starts_line.then_some(text.len()));
        copied = range.end.max(copied);
    }
    mend_lines(&text, &line_starts)
}

/// In the order of the text.
fn cuts(markdown: &str) -> Vec<Cut> {
    let events = super::parse(markdown).into_offset_iter();
    let definitions = events.reference_definitions().iter();
    let mut cuts: Vec<Cut> =
        definitions.map(|(_, to)| Cut { range: to.span.clone(), starts_line: true }).collect();
    // An autolink's text is its target, so it stays.
    let (mut label_end, mut starts_line, mut is_in_autolink) = (0, false, false);
    for (event, range) in events {
        let opening = match &event {
            Event::Start(Tag::Link { link_type: LinkType::Autolink | LinkType::Email, .. }) => {
                is_in_autolink = true;
                None
            }
            Event::Start(Tag::Link { .. }) => Some("["),
            Event::Start(Tag::Image { .. }) => Some("!["),
            Event::End(TagEnd::Link | TagEnd::Image) => {
                if !std::mem::take(&mut is_in_autolink) {
                    cuts.push(Cut { range: label_end..range.end, starts_line: false });
                }
                None
            }
            _ => None,
        };
        label_end = opening.map_or(range.end, |opening| range.start + opening.len());
        cuts.extend(opening.map(|_| Cut { range: range.start..label_end, starts_line }));
        starts_line = matches!(
            event,
            Event::Start(Tag::Paragraph | Tag::Item) | Event::SoftBreak | Event::HardBreak
        );
    }
    cuts.sort_by_key(|cut| cut.range.start);
    cuts
}

/// A line that started with a link may now be empty, or read as a heading or a list.
fn mend_lines(text: &str, starts: &[usize]) -> String {
    let (mut mended, mut copied) = (String::new(), 0);
    for &start in starts {
        if start < copied {
            continue;
        }
        mended += &text[copied..start];
        let line = text[start..].split_inclusive('\n').next().unwrap_or_default();
        copied = start + line.len();
        let line = line.trim_start();
        if line.is_empty() {
            mended.truncate(mended.rfind('\n').map_or(0, |at| at + 1));
            let follows_gap = mended.is_empty() || mended.ends_with("\n\n");
            copied += usize::from(follows_gap && text[copied..].starts_with('\n'));
        } else if let Some(at) = block_marker(line.trim_end()) {
            mended.extend([&line[..at], "\\", &line[at..]]);
        } else {
            mended += line;
        }
    }
    mended + &text[copied..]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn targets_go_and_text_stays_text() {
        for (markdown, expected) in [
            (r"See [a *b*\]](/x\(1\)) and [![c](/i.png)](/y).", r"See a *b*\] and c."),
            ("[# a](/x)\n\n- [1](/x). b\n\n![](/i) > c", "\\# a\n\n- 1\\. b\n\n\\> c"),
            ("a\n\n![](/i.png)\n\nb\n\n- c\n  - ![](/i.png)\n", "a\n\nb\n\n- c\n"),
            ("[`a`](/x)[`b`](/y)", "`a` `b`"),
            ("## [a](/x)\n\n| [b\\|](/y) |\n| --- |\n", "## a\n\n| b\\| |\n| --- |\n"),
            ("[a][x] <http://b.test/>\n\n[x]: /x\n\nc", "a <http://b.test/>\n\nc"),
            ("a[^1]\n\n[^1]: Lee2020\n", "a[^1]\n\n[^1]: Lee2020\n"),
            ("a\n\n---\n[b](/x)\n\n---\n", "a\n\n---\nb\n\n---\n"),
            ("`[a](/x)`\n\n```\n[b](/y)\n```", "`[a](/x)`\n\n```\n[b](/y)\n```"),
        ] {
            assert_eq!(without_links(markdown), expected, "{markdown}");
        }
    }
}
