//! Takes the site's name off a title, and tells how alike two titles are.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;
use url::Url;

use super::declared::Declared;

const MAX_NAMES: usize = 8;
const MAX_PARTS: usize = 8;
/// How many letters a site's name may gain or lose in a title, as in `The Acme Blog`.
const NAME_SLACK: usize = 12;
/// What follows the last dash of a title is taken for the site's name, unless it is longer than this.
const MAX_NAME_BYTES: usize = 40;

static SEPARATOR: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r" *[|｜] *| (?:[-–—·•»›/~«>]|::|--|//) ").expect("the pattern is valid")
});

/// A text without its case, spacing and punctuation.
#[derive(PartialEq)]
pub struct Letters(String);

impl Letters {
    pub fn of(text: &str) -> Self {
        Self(text.chars().filter(|it| it.is_alphanumeric()).flat_map(char::to_lowercase).collect())
    }

    pub fn contains(&self, other: &Self) -> bool {
        self.0.contains(&other.0)
    }
}

/// The runs of three letters in a text. They need no notion of a word, and so suit any language.
pub struct Trigrams(Vec<[char; 3]>);

impl Trigrams {
    pub fn of(Letters(letters): &Letters) -> Self {
        let letters: Vec<char> = letters.chars().collect();
        let mut trigrams: Vec<_> = letters.windows(3).map(|it| [it[0], it[1], it[2]]).collect();
        trigrams.sort_unstable();
        trigrams.dedup();
        Self(trigrams)
    }

    /// Dice's coefficient, from 0 to 1.
    pub fn likeness(&self, other: &Self) -> f32 {
        let shared = self.0.iter().filter(|it| other.0.binary_search(it).is_ok()).count();
        2.0 * shared as f32 / (self.0.len() + other.0.len()).max(1) as f32
    }
}

/// What the site calls itself, and its host.
pub struct SiteNames(Vec<Letters>);

impl SiteNames {
    pub fn new(declared: &Declared, url: &Url) -> Self {
        let host = url.domain().unwrap_or_default().trim_start_matches("www.");
        let labels = host.rsplit('.').skip(1).filter(|label| label.len() > 3).take(MAX_NAMES);
        let stated = declared.site_names().take(MAX_NAMES).map(|name| Letters::of(&name));
        let names = stated.chain(labels.chain([host]).map(Letters::of));
        Self(names.filter(|name| !name.0.is_empty()).collect())
    }

    pub fn has(&self, text: &str) -> bool {
        self.0.contains(&Letters::of(text))
    }

    fn resembles(&self, text: &str) -> bool {
        let text = Letters::of(text);
        self.0.iter().any(|name| {
            let (one, other) = (name.0.len(), text.0.len());
            let is_close = one.min(other) > 2 && one.abs_diff(other) < NAME_SLACK;
            *name == text || (is_close && (name.contains(&text) || text.contains(name)))
        })
    }

    /// The part of a title that is about the page. A title that `names_the_site`, as `<title>`
    /// mostly does, loses its last part even if that is no name that we know.
    pub fn strip<'a>(&self, title: &'a str, names_the_site: bool) -> &'a str {
        let all = parts(title);
        let is_site = |part: &Range<usize>| self.resembles(&title[part.clone()]);
        let own = match &all[..] {
            [] | [_] => return title,
            [own @ .., last] if is_site(last) => own,
            [first, own @ ..] if is_site(first) => own,
            all => all,
        };
        // A dash may be part of a headline, and the other separators hardly are.
        let is_dash = |one: &Range<usize>, next: &Range<usize>| {
            matches!(title[one.end..next.start].trim(), "-" | "–" | "—")
        };
        let span = |parts: &[Range<usize>]| &title[parts[0].start..parts[parts.len() - 1].end];
        let groups: Vec<&str> = own.chunk_by(is_dash).map(span).collect();
        match (&groups[..], own) {
            ([_], [rest @ .., last])
                if names_the_site && own.len() == all.len() && last.len() <= MAX_NAME_BYTES =>
            {
                span(rest)
            }
            // The first is the page's, unless it is as short as the name of a section.
            ([first, ..], _) => {
                groups.iter().find(|group| group.len() > 3 * first.len()).unwrap_or(first)
            }
            ([], _) => title,
        }
    }
}

/// Each run of a title's parts, any of which may be its headline.
pub fn runs(title: &str) -> Vec<Letters> {
    let mut parts = parts(title);
    parts.truncate(MAX_PARTS);
    let from = |(index, first): (usize, &Range<usize>)| {
        let start = first.start;
        parts[index..].iter().map(move |last| Letters::of(&title[start..last.end]))
    };
    parts.iter().enumerate().flat_map(from).collect()
}

/// The second of a title's two parts, if the first is `start` and it could be a site's name.
pub fn name_after<'a>(title: &'a str, start: &str) -> Option<&'a str> {
    let [first, last] = <[Range<usize>; 2]>::try_from(parts(title)).ok()?;
    (&title[first] == start && last.len() <= MAX_NAME_BYTES).then(|| &title[last])
}

fn parts(title: &str) -> Vec<Range<usize>> {
    let separators = SEPARATOR.find_iter(title).map(|found| found.range());
    let parts = separators
        .chain(std::iter::once(title.len()..title.len()))
        .scan(0, |start, separator| Some(std::mem::replace(start, separator.end)..separator.start));
    parts.filter(|part| !part.is_empty()).collect()
}
