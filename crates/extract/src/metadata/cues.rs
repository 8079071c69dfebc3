//! What an element's name, classes and other attributes suggest that it holds.

use std::sync::LazyLock;

use aho_corasick::{AhoCorasick, AhoCorasickKind};
use scraper::node::Element;

/// Utility classes run to kilobytes, and say nothing.
const MAX_ATTRIBUTE_BYTES: usize = 256;

#[derive(Clone, Copy)]
pub enum Cue {
    Title,
    Logo,
    Date,
    Published,
    Updated,
    /// It is plainly the author, by `rel`, microdata or a link to their page.
    Credit,
    Author,
    /// A member of a forum.
    User,
    Name,
    /// A part of a byline other than the name, or a word that only starts like `author`.
    Detail,
    /// It has authors and dates of its own, which are not the page's.
    Aside,
}

/// Parts of classes, ids and properties.
const WORDS: [(Cue, &str); 10] = [
    (Cue::Title, "title headline"),
    (Cue::Logo, "logo site-title site-name"),
    (Cue::Date, "date datum fecha time publish posted meta byline"),
    (Cue::Published, "publish creat"),
    (Cue::Updated, "updat modif"),
    (Cue::Author, "author autor auteur byline by-line writer"),
    (Cue::User, "username user-name creator poster"),
    (Cue::Name, "name"),
    (Cue::Detail, "title role job label date bio desc avatar image position prefix authori"),
    (
        Cue::Aside,
        "comment kommentar related sidebar recommend caption credit cookie modal popup reviews \
         reviewer testimonial",
    ),
];

static SEARCH: LazyLock<(AhoCorasick, Vec<Cue>)> = LazyLock::new(|| {
    let pairs =
        WORDS.iter().flat_map(|(cue, words)| words.split(' ').map(move |word| (word, *cue)));
    let (words, cues): (Vec<_>, _) = pairs.unzip();
    let mut builder = AhoCorasick::builder();
    builder.ascii_case_insensitive(true).prefilter(false).kind(Some(AhoCorasickKind::DFA));
    (builder.build(words).expect("a few words fit any automaton"), cues)
});

#[derive(Clone, Copy, Default, PartialEq)]
pub struct Cues(u16);

impl Cues {
    pub fn of(element: &Element) -> Self {
        let mut cues = Self::default();
        match element.name() {
            // Their classes describe the whole page, as `has-sidebar` does.
            "html" | "body" => return cues,
            "h1" | "h2" | "h3" => cues.add(Cue::Title),
            "time" => cues.add(Cue::Date),
            "nav" | "dialog" | "figcaption" | "blockquote" => cues.add(Cue::Aside),
            _ => {}
        }
        for (name, value) in element.attrs() {
            let value = &value[..value.floor_char_boundary(MAX_ATTRIBUTE_BYTES)];
            match name {
                "rel" | "itemprop" if value.split(' ').any(|word| word == "author") => {
                    cues.add(Cue::Credit);
                }
                "itemprop" if value == "review" => cues.add(Cue::Aside),
                "class" | "id" | "itemprop" | "data-testid" => cues.add_words(value),
                "datetime" => cues.add(Cue::Date),
                "role" if matches!(value, "dialog" | "navigation") => cues.add(Cue::Aside),
                "href" => cues.add_folders(value),
                _ => {}
            }
        }
        cues
    }

    pub fn has(self, cue: Cue) -> bool {
        self.0 & 1 << cue as u16 != 0
    }

    fn add(&mut self, cue: Cue) {
        self.0 |= 1 << cue as u16;
    }

    fn add_words(&mut self, value: &str) {
        let (search, cues) = &*SEARCH;
        search.find_overlapping_iter(value).for_each(|found| self.add(cues[found.pattern()]));
    }

    /// For a link to an author's page, such as `/author/ann/`, or to a member's.
    fn add_folders(&mut self, href: &str) {
        let segments = href.as_bytes().rsplit(|&byte| byte == b'/').filter(|it| !it.is_empty());
        for folder in segments.skip(1).take(2) {
            match folder.strip_suffix(b"s").unwrap_or(folder) {
                b"author" | b"autor" | b"autoren" | b"autore" | b"auteur" | b"by"
                | b"contributor" | b"writer" => self.add(Cue::Credit),
                b"u" if folder == b"u" => self.add(Cue::User),
                b"user" | b"member" | b"profile" | b"people" | b"staff" | b"team" => {
                    self.add(Cue::User);
                }
                _ => {}
            }
        }
    }
}
