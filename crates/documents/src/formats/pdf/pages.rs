//! A PDF's Markdown, page by page.

use std::collections::{BTreeMap, HashMap};

/// A line at the top of so many pages is a running head.
const REPEATS: usize = 3;

/// The lines of each page by its number, from 1. A page with only a table is part of the one before.
pub struct Pages(BTreeMap<u32, Vec<String>>);

impl Pages {
    /// Splits at the comments with which `pdf-inspector` starts each page.
    pub fn split(markdown: &str) -> Self {
        let (mut pages, mut page) = (BTreeMap::<_, Vec<_>>::new(), 1);
        // The library may join a paragraph to the fence before it. That would leave the block
        // open, and turn all later code into text and all later text into code.
        for line in markdown.replace("\n``` ", "\n```\n").lines() {
            let number = line.strip_prefix("<!-- Page ").and_then(|it| it.strip_suffix(" -->"));
            match number.and_then(|number| number.parse().ok()) {
                Some(number) => page = number,
                None if line.is_empty() && !pages.contains_key(&page) => {}
                None => pages.entry(page).or_default().push(line.to_owned()),
            }
        }
        for lines in pages.values_mut() {
            while lines.pop_if(|line| line.is_empty()).is_some() {}
        }
        Self(pages)
    }

    pub fn letters(&self, page: u32) -> usize {
        self.0.get(&page).into_iter().flatten().map(|line| letters(line)).sum()
    }

    pub fn replace(&mut self, page: u32, text: &str) {
        self.0.insert(page, text.lines().map(str::to_owned).collect());
    }

    /// Running heads and feet often come out as headings of the lowest level, and would each start
    /// a section. They become plain lines, so that a wrong guess loses no text.
    pub fn demote_running_heads(&mut self) {
        let levels = || self.0.values().flatten().filter_map(|line| Some(heading(line)?.0));
        let Some(lowest) = levels().max().filter(|&lowest| Some(lowest) != levels().min()) else {
            return;
        };
        let without_numbers = |line: &str| line.replace(|it: char| it.is_ascii_digit(), "");
        let mut tops = HashMap::<_, usize>::new();
        for top in self.0.values().filter_map(|lines| lines.first()) {
            *tops.entry(without_numbers(top)).or_default() += 1;
        }
        let demote = |line: &mut String| {
            if let Some((_, text)) = heading(line).filter(|&(level, _)| level == lowest) {
                *line = format!("**{text}**");
            }
        };
        for lines in self.0.values_mut() {
            if let [top, .., bottom] = lines.as_mut_slice() {
                // No real heading is the last thing on a page.
                demote(bottom);
                if tops[&without_numbers(top)] >= REPEATS {
                    demote(top);
                }
            }
        }
    }

    pub fn join(self) -> String {
        Vec::from_iter(self.0.into_values().map(|lines| lines.join("\n"))).join("\n\n")
    }
}

pub fn letters(text: &str) -> usize {
    text.chars().filter(|it| it.is_alphanumeric()).count()
}

/// Its level and its text.
fn heading(line: &str) -> Option<(usize, &str)> {
    let (marks, text) = line.split_once(' ')?;
    (!marks.is_empty() && marks.bytes().all(|it| it == b'#')).then_some((marks.len(), text))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_paragraph_is_parted_from_the_fence_before_it() {
        assert_eq!(Pages::split("```\nls-\n``` as above").join(), "```\nls-\n```\nas above");
    }

    #[test]
    fn running_heads_and_feet_start_no_section() {
        let page =
            |n| format!("<!-- Page {n} -->\n\n### Guide {n}\n\n### Real\n\nA\n\n### Foot\n\n");
        let text = format!("<!-- Page 1 -->\n\n# Guide\n\n{}{}{}", page(2), page(3), page(10));
        let mut pages = Pages::split(&text);
        pages.demote_running_heads();
        assert_eq!([1, 4, 10].map(|page| pages.letters(page)), [5, 0, 16]);
        let page = |n| format!("**Guide {n}**\n\n### Real\n\nA\n\n**Foot**");
        assert_eq!(pages.join(), ["# Guide".into(), page(2), page(3), page(10)].join("\n\n"));
    }
}
