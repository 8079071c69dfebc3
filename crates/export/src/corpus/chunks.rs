//! Pages cut at their headings, for a search index.

use std::collections::HashMap;
use std::ops::Range;

use futures::{StreamExt, TryStreamExt, stream};
use honeybee_core::Record;
use honeybee_core::request::identity;
use pulldown_cmark::{Event, HeadingLevel, Tag};
use serde::Serialize;
use sha2::{Digest, Sha256};
use url::Url;

use super::{Pages, name, pieces, source, text};
use crate::Report;
use crate::columns::Kind;

/// Every chunk repeats the headings above it, so a longer one is cut there.
const MAX_HEADING_CHARS: usize = 300;

const COLUMNS: &[(&str, Kind)] = &[
    ("id", Kind::Text),
    ("url", Kind::Text),
    ("headings", Kind::Json),
    ("text", Kind::Text),
    ("title", Kind::Text),
];

#[derive(Debug, Serialize)]
pub struct Chunk {
    id: String,
    url: String,
    /// The outermost first.
    headings: Vec<String>,
    text: String,
    /// The page's, which its headings need not include.
    #[serde(skip_serializing_if = "Option::is_none")]
    title: Option<String>,
}

/// The text from one heading to the next.
struct Section {
    range: Range<usize>,
    /// The headings that it is under, the outermost first, as places among the page's.
    path: Vec<usize>,
}

/// A heading that stands outside any list or quotation.
struct Heading {
    level: HeadingLevel,
    title: String,
    /// Its place among all of the page's headings, and so in the record's `anchors`.
    number: usize,
    start: usize,
    end: usize,
}

/// Chunks of at most `size` characters, in the order of the pages' URLs.
pub fn report(pages: Pages, size: usize) -> Report<Chunk> {
    let chunks = pages.into_stream().map_ok(move |page| stream::iter(of_page(page, size)).map(Ok));
    Report::new(COLUMNS, chunks.try_flatten())
}

/// They are made one at a time: each repeats its URL and headings, so all may far outweigh the page.
fn of_page(page: Record, size: usize) -> impl Iterator<Item = Chunk> {
    let headings = headings(text(&page));
    let request = identity(source(&page).into(), page.request.as_deref()).into_owned();
    let mut counts: HashMap<[u8; 32], usize> = HashMap::new();
    sections(text(&page), &headings).into_iter().flat_map(move |Section { range, path }| {
        let anchor = |&at: &usize| page.anchors.get(headings[at].number)?.as_deref();
        let url = with_anchor(source(&page), path.iter().rev().find_map(anchor));
        let titles: Vec<String> = path.iter().map(|&at| headings[at].title.clone()).collect();
        let section = path.last().and_then(anchor).map_or_else(|| titles.join("\n"), Into::into);
        let place = Sha256::new_with_prefix(format!("{request}\n{section}\n"));
        let pieces = pieces::split(text(&page)[range].trim_start_matches('\n'), size);
        let count = counts.entry(place.clone().finalize().into()).or_default();
        let first = *count + 1;
        *count += pieces.len();
        let title = name(&page).map(str::to_owned);
        pieces.into_iter().zip(first..).map(move |(text, number)| {
            let id = hex::encode(&place.clone().chain_update(number.to_string()).finalize()[..16]);
            Chunk { id, url: url.clone(), headings: titles.clone(), text, title: title.clone() }
        })
    })
}

fn sections(text: &str, headings: &[Heading]) -> Vec<Section> {
    let (mut sections, mut path, mut start) = (Vec::new(), Vec::<usize>::new(), 0);
    for (at, next) in headings.iter().map(Some).chain([None]).enumerate() {
        let end = next.map_or(text.len(), |heading| heading.start);
        // A heading with nothing under it goes with what follows.
        let body = &text[path.last().map_or(0, |&last| headings[last].end).min(end)..end];
        if !body.trim().is_empty() || (next.is_none() && start < end) {
            sections.push(Section { range: start..end, path: path.clone() });
            start = end;
        }
        if let Some(next) = next {
            path.retain(|&above| headings[above].level < next.level);
            path.push(at);
        }
    }
    sections
}

fn headings(markdown: &str) -> Vec<Heading> {
    let (mut headings, mut depth, mut number) = (Vec::<Heading>::new(), 0, 0);
    for (event, range) in super::parse(markdown).into_offset_iter() {
        let open = headings.last_mut().filter(|heading| range.start < heading.end);
        match (event, open) {
            (Event::Start(tag), _) => {
                if let Tag::Heading { level, .. } = tag {
                    let (title, start, end) = (String::new(), range.start, range.end);
                    headings.extend((depth == 0).then_some(Heading {
                        level,
                        title,
                        number,
                        start,
                        end,
                    }));
                    number += 1;
                }
                depth += 1;
            }
            (Event::End(_), _) => depth -= 1,
            (Event::Text(text) | Event::Code(text), Some(heading)) => heading.title += &text,
            (Event::SoftBreak, Some(heading)) => heading.title.push(' '),
            _ => {}
        }
    }
    for Heading { title, .. } in &mut headings {
        *title = title.trim().chars().take(MAX_HEADING_CHARS).collect();
    }
    headings
}

fn with_anchor(page: &str, anchor: Option<&str>) -> String {
    let Ok(mut url) = Url::parse(page) else { return page.to_owned() };
    url.set_fragment(anchor);
    url.into()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn chunks(markdown: &str, anchors: &[Option<&str>]) -> Vec<Chunk> {
        let mut page = Record::default();
        (page.url, page.markdown) = ("http://a.test/".to_owned(), Some(markdown.to_owned()));
        page.anchors = anchors.iter().map(|anchor| anchor.map(Into::into)).collect();
        of_page(page, 40).collect()
    }

    #[test]
    fn a_chunk_has_the_headings_above_it_and_the_nearest_anchor() {
        let text =
            "Top\n\n# A\n\n## `b` *c*\n\nb\n\n> # Quoted\n\n### D\n\n```\n# no\n```\n\n## E\n";
        let chunks = chunks(text, &[Some("a"), Some("b c"), Some("quoted"), None, Some("e")]);
        let found: Vec<_> =
            chunks.iter().map(|it| (&it.url[14..], it.headings.join("/"), &*it.text)).collect();
        let expected = [
            ("", "", "Top"),
            ("#b%20c", "A/b c", "# A\n\n## `b` *c*\n\nb\n\n> # Quoted"),
            ("#b%20c", "A/b c/D", "### D\n\n```\n# no\n```"),
            ("#e", "A/E", "## E"),
        ];
        assert_eq!(found, expected.map(|(anchor, path, text)| (anchor, path.to_owned(), text)));
    }

    #[test]
    fn what_stands_between_two_rules_is_no_front_matter() {
        let chunks = chunks("a\n\n---\n## B\n\nb\n\n---\n", &[]);
        assert_eq!(chunks[1].headings, ["B"]);
    }

    #[test]
    fn an_id_is_unique_and_outlasts_edits_to_the_page() {
        let ids = |text: &str| chunks(text, &[]).into_iter().map(|it| it.id).collect::<Vec<_>>();
        let old = ids("# A\n\na\n\n# B\n\nb\n\n# B\n\nb\n");
        let new =
            ids(&format!("# New\n\n{}\n\n# A\n\nedited\n\n# B\n\nb\n\n# B\n\nb", "x ".repeat(30)));
        assert_eq!(new[2..], old);
        assert_eq!(new.iter().collect::<std::collections::HashSet<_>>().len(), 5);
    }
}
