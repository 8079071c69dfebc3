//! Who wrote a page: whom it declares, or else the byline that is nearest to its headline.

use indexmap::IndexSet;

use super::cues::Cue;
use super::declared::{Declared, Genre};
use super::names;
use super::outline::{Around, Mark};
use super::titles::SiteNames;
use crate::date;

/// Distances from the headline: that of its own byline, and the furthest for a weak sign.
const BESIDE: usize = 600;
const NEAR: usize = 1500;
const MAX_TRIES: usize = 50;

const METAS: [&str; 8] = [
    "citation_author",
    "author",
    "article:author",
    "parsely-author",
    "sailthru.author",
    "dc.creator",
    "dcterms.creator",
    "byl",
];

/// Why a text may be the author. The value is added to its distance from the headline.
#[derive(Clone, Copy, PartialEq)]
enum Sign {
    Credit = 0,
    /// `Written by`, or a class such as `author-name`.
    Label = 100,
    /// A bare `by`.
    By = 101,
    /// A class such as `author`, which may be on a whole box about them.
    Class = 300,
    User = 600,
}

struct Candidate<'a> {
    text: &'a str,
    at: usize,
    sign: Sign,
}

pub fn find(
    declared: &Declared,
    page: &Around,
    site: &SiteNames,
    language: Option<&str>,
) -> Option<String> {
    let in_json = declared.authors().find_map(|authors| list(authors.into_iter()));
    let in_meta = METAS.iter().find_map(|name| list(declared.metas(name)));
    let stated: Vec<String> = in_json.into_iter().chain(in_meta).collect();
    // Publishing software puts in the site or an account where it knows no better.
    let is_person = |name: &String| !site.has(name) && !name.eq_ignore_ascii_case("admin");
    let is_account = |name: &String| !name.contains(' ') && name.is_ascii();
    if let Some(name) = stated.iter().find(|name| is_person(name) && !is_account(name)) {
        return Some(name.clone());
    }
    let mut all = stated;
    match shown(page, declared.genre, language) {
        Some((name, distance)) if distance <= BESIDE && !is_account(&name) => all.insert(0, name),
        shown => all.extend(shown.map(|(name, _)| name)),
    }
    all.iter().find(|name| is_person(name)).or(all.first()).cloned()
}

fn list(texts: impl Iterator<Item = String>) -> Option<String> {
    let names: IndexSet<String> = texts.filter_map(|text| names::stated(&text)).collect();
    let separator = if names.iter().any(|name| name.contains(',')) { "; " } else { ", " };
    (!names.is_empty()).then(|| Vec::from_iter(names).join(separator))
}

/// The names of the best byline, and its distance from the headline.
fn shown(page: &Around, genre: Genre, language: Option<&str>) -> Option<(String, usize)> {
    if genre == Genre::Product {
        return None;
    }
    candidates(page).into_iter().take(MAX_TRIES).find_map(|candidate| {
        let (name, distance) = (candidate.names(language)?, page.distance(candidate.at));
        // `By Price` in a shop, a link to an account and a customer's praise have no date beside them.
        let is_weak = match candidate.sign {
            Sign::User => true,
            Sign::By => !name.contains(' '),
            Sign::Class => genre != Genre::Article && (distance > BESIDE || !name.contains(' ')),
            Sign::Credit | Sign::Label => false,
        };
        (!is_weak || candidate.has_date_beside(page, language)).then_some((name, distance))
    })
}

/// Best first.
fn candidates<'a>(page: &Around<'a>) -> Vec<Candidate<'a>> {
    let mut candidates: Vec<Candidate> = Vec::new();
    let mut credit_end = 0;
    for (mark, text) in page.marks() {
        let Some(sign) = sign_of(mark) else { continue };
        // The links to several authors are one byline.
        let follows = sign == Sign::Credit && mark.span.start > credit_end;
        let joiner = follows.then(|| page.slice(credit_end..mark.span.start.min(credit_end + 8)));
        let is_joined = matches!(joiner.map(str::trim), Some("," | "&" | "and" | "und" | ", and"));
        match candidates.iter_mut().rev().take(4).find(|it| is_joined && it.sign == Sign::Credit) {
            Some(first) => first.text = page.slice(first.at..mark.span.end),
            None => candidates.push(Candidate { text, at: mark.span.start, sign }),
        }
        if sign == Sign::Credit {
            credit_end = mark.span.end;
        }
    }
    let mut lines = page.lines().peekable();
    while let Some((at, line)) = lines.next() {
        let Some((rest, is_plain)) = names::after_label(line) else { continue };
        let text = if rest.is_empty() { lines.peek().map_or("", |&(_, next)| next) } else { rest };
        candidates.push(Candidate {
            text,
            at,
            sign: if is_plain { Sign::Label } else { Sign::By },
        });
    }
    candidates
        .retain(|it| !matches!(it.sign, Sign::By | Sign::User) || page.distance(it.at) <= NEAR);
    candidates.sort_by_key(|it| page.distance(it.at) + it.sign as usize);
    candidates
}

fn sign_of(Mark { cues, .. }: &Mark) -> Option<Sign> {
    if cues.has(Cue::Credit) {
        Some(Sign::Credit)
    } else if cues.has(Cue::Author) && !cues.has(Cue::Detail) {
        Some(if cues.has(Cue::Name) { Sign::Label } else { Sign::Class })
    } else {
        cues.has(Cue::User).then_some(Sign::User)
    }
}

impl Candidate<'_> {
    fn names(&self, language: Option<&str>) -> Option<String> {
        let is_label = |line: &&str| names::after_label(line).is_some_and(|it| it.0.is_empty());
        let mut lines = self.text.lines().map(str::trim).filter(|line| !line.is_empty());
        names::shown(lines.find(|line| !is_label(line))?, language)
    }

    fn has_date_beside(&self, page: &Around, language: Option<&str>) -> bool {
        let beside = self.at.saturating_sub(100)..self.at + 250;
        let is_time = |mark: &Mark| mark.element.attr("datetime").is_some();
        date::find(page.slice(beside.clone()), language).is_some()
            || page.marks().any(|(mark, _)| beside.contains(&mark.span.start) && is_time(mark))
    }
}
