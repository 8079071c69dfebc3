//! The headline: the heading that agrees with the page's titles, or else a title without the site's
//! name. A first `<h1>` alone would often be a logo, a slogan or the name of a section.

use std::ops::Range;

use url::Url;

use super::cues::Cue;
use super::declared::{Declared, Genre};
use super::outline::{Mark, Outline};
use super::tidy;
use super::titles::{self, Letters, SiteNames, Trigrams};

const MAX_HEADINGS: usize = 100;
const MAX_HEADING_BYTES: usize = 400;

/// Degrees of [likeness](Trigrams::likeness).
const SAME: f32 = 0.9;
const RELATED: f32 = 0.3;

/// The page's titles without the site's name, best first, and what headings are compared with.
struct Titles {
    own: Vec<(String, Letters, Trigrams)>,
    runs: Vec<Letters>,
}

struct Heading<'a> {
    mark: &'a Mark<'a>,
    text: String,
    likeness: f32,
    /// Whether it is exactly some parts of a title.
    is_run: bool,
}

/// The headline, and where the page shows it or something like it.
pub fn find(
    declared: &Declared,
    outline: &Outline,
    site: &SiteNames,
    title: Option<&str>,
    url: &Url,
) -> (Option<String>, Option<Range<usize>>) {
    let title = title.map(tidy).filter(|title| !title.is_empty());
    let titles = Titles::new(declared, site, title.as_deref());
    let marks = outline.marks.iter().filter(|mark| {
        let is_candidate = is_h1(mark) || (mark.cues.has(Cue::Title) && !mark.is_in_aside);
        is_candidate && (1..=MAX_HEADING_BYTES).contains(&mark.span.len())
    });
    let (h1s, others): (Vec<_>, Vec<_>) = marks.partition(|mark| is_h1(mark));
    let marks = h1s.into_iter().chain(others).take(MAX_HEADINGS);
    let headings = marks.filter_map(|mark| Heading::new(mark, outline.text_of(mark), &titles));
    let headings = headings.filter(|it| (is_h1(it.mark) || it.fit() >= 1.0) && !site.has(&it.text));
    let best = headings.reduce(|best, next| if next.score() > best.score() { next } else { best });

    let place = best.as_ref().map(|heading| heading.mark.span.clone());
    let first = titles.own.first().map(|(text, ..)| text.clone());
    // In `FAQ | The Harbour Post`, only the heading shows that the short part is the page's.
    let opens_title = |heading: &Heading| {
        let name = title.as_deref().and_then(|title| titles::name_after(title, &heading.text));
        name.is_some() && name == first.as_deref() && !heading.is_out_of_place()
    };
    let is_headline =
        |it: &Heading| it.is_headline(&titles, declared, site, url) || opens_title(it);
    let headline = match best.filter(is_headline) {
        Some(Heading { text, .. }) if Some(&text) == title.as_ref() => {
            Some(site.strip(&text, false).to_owned())
        }
        Some(heading) => Some(heading.text),
        None => first,
    };
    (headline, place)
}

impl Titles {
    fn new(declared: &Declared, site: &SiteNames, title: Option<&str>) -> Self {
        let stated = [
            declared.properties("headline").next(),
            declared.metas("citation_title og:title twitter:title").next(),
            title.map(str::to_owned),
        ];
        let stated = || stated.iter().flatten().map(String::as_str);
        let mut own: Vec<&str> = stated().map(|it| site.strip(it, Some(it) == title)).collect();
        if !own.iter().all(|text| site.has(text)) {
            own.retain(|text| !site.has(text));
        }
        let prepared = |text: &str| {
            let letters = Letters::of(text);
            let trigrams = Trigrams::of(&letters);
            (text.to_owned(), letters, trigrams)
        };
        Self {
            own: own.into_iter().map(prepared).collect(),
            runs: stated().flat_map(titles::runs).collect(),
        }
    }
}

impl<'a> Heading<'a> {
    fn new(mark: &'a Mark<'a>, text: &str, titles: &Titles) -> Option<Self> {
        // A permalink is a sign or, from a font of icons, a character for private use.
        let is_permalink = |last: char| matches!(last, '¶' | '§' | '🔗' | '\u{e000}'..='\u{f8ff}');
        let text = tidy(text.trim_end().trim_end_matches(is_permalink).trim_end_matches(" #"));
        let letters = Letters::of(&text);
        let trigrams = Trigrams::of(&letters);
        let likeness =
            titles.own.iter().map(|(.., own)| own.likeness(&trigrams)).fold(0.0, f32::max);
        let is_run = titles.runs.contains(&letters);
        text.contains(char::is_alphanumeric).then_some(Self { mark, text, likeness, is_run })
    }

    fn fit(&self) -> f32 {
        self.likeness + if self.is_run { 0.3 } else { 0.0 }
    }

    fn score(&self) -> f32 {
        self.fit() + 0.25 * f32::from(is_h1(self.mark)) - 0.2 * f32::from(self.is_out_of_place())
    }

    fn is_out_of_place(&self) -> bool {
        self.mark.is_in_aside || self.mark.cues.has(Cue::Logo)
    }

    /// Whether it is better than the first title.
    fn is_headline(
        &self,
        titles: &Titles,
        declared: &Declared,
        site: &SiteNames,
        url: &Url,
    ) -> bool {
        let Some((_, _, first)) = titles.own.first().filter(|(text, ..)| !site.has(text)) else {
            return true;
        };
        let (letters, words) = (Letters::of(&self.text), self.text.split(' ').count());
        let is_within_title =
            words >= 3 && titles.own.iter().any(|(_, it, _)| it.contains(&letters));
        // The titles of articles are often written apart, for search engines.
        let is_article = declared.genre == Genre::Article;
        let is_related = self.likeness >= RELATED && (self.is_run || is_article || words >= 6);
        let slug = url.path().rsplit('/').find(|segment| !segment.is_empty()).unwrap_or_default();
        let slug = Trigrams::of(&Letters::of(slug));
        let gave_the_url = Trigrams::of(&letters).likeness(&slug) > first.likeness(&slug) + 0.25;
        self.likeness >= SAME || is_within_title || is_related || gave_the_url
    }
}

fn is_h1(mark: &Mark) -> bool {
    mark.element.name() == "h1"
}
