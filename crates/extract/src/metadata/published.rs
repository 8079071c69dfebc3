//! The day on which a page was published, or failing that, last updated.

use std::sync::LazyLock;

use jiff::civil::Date;
use regex::Regex;
use url::Url;

use super::cues::Cue;
use super::declared::{Declared, Genre};
use super::outline::{Around, Mark};
use crate::date;
use crate::locale::is_digit;

/// Distances from the headline: that of its own dateline, the furthest for a date that nothing marks
/// as one, and the furthest for one that is marked, unless the page is an article.
const BESIDE: usize = 600;
const NEAR: usize = 1500;
const FAR: usize = 15_000;
const MAX_DATELINE_BYTES: usize = 120;
/// What is added to the distance of a date that is an update, or that nothing marks as a date.
const DOUBT: usize = 300;
const MAX_TRIES: usize = 100;
/// Earlier dates on the web are placeholders, such as the start of Unix time.
const FIRST_YEAR: i16 = 1971;

const PUBLISHED_METAS: &str = "article:published_time og:article:published_time datePublished";
const OTHER_METAS: &str = "citation_publication_date citation_date parsely-pub-date sailthru.date \
    dc.date.issued dcterms.issued dcterms.created dc.date.created pubdate publishdate pub_date \
    publish_date publish-date dateCreated date dc.date dcterms.date";
const UPDATED_METAS: &str = "article:modified_time og:updated_time dateModified dcterms.modified";

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the pattern is valid")
}

static UPDATED: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        "(?i)updat|modifi|edited|reviewed|aktuali|geändert|mise? à jour|actuali[sz]ad|atualizad|\
         aggiorna|bijgewerkt|обновл|更新|수정",
    )
});
static PUBLISHED: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        "(?i)published|posted|veröffentlicht|erstellt|publié|publicad|pubblicat|gepubliceerd|\
         opublikowan|опубликован|发布|發佈|公開|投稿|입력",
    )
});
/// The date of something else, such as the day on which a member joined a forum.
static OTHER: LazyLock<Regex> = LazyLock::new(|| {
    pattern("(?i)joined|registered|member since|registriert|retrieved|accessed|©")
});
static IN_URL: LazyLock<Regex> =
    LazyLock::new(|| pattern("/((?:19|20)[0-9]{2})[/-]([0-9]{2})[/-]([0-9]{2})(?:[^0-9]|$)"));

/// A text on the page that may be its date.
struct Candidate<'a> {
    text: &'a str,
    distance: usize,
    is_update: bool,
    is_marked: bool,
}

pub fn find(declared: &Declared, page: &Around, url: &Url, language: Option<&str>) -> Option<Date> {
    let read = |text: &str| {
        let moment = date::parse(text, language).or_else(|| date::find(text, language));
        moment.map(|moment| moment.date).filter(|date| date.year() >= FIRST_YEAR)
    };
    let candidates = match declared.genre {
        Genre::Article => candidates(page, usize::MAX),
        Genre::Product => Vec::new(),
        Genre::Other => candidates(page, FAR),
    };
    let shown = |fits: fn(&Candidate) -> bool| {
        let fitting = candidates.iter().filter(|candidate| fits(candidate));
        fitting.take(MAX_TRIES).find_map(|candidate| read(candidate.text))
    };
    let stated = || {
        let in_json =
            declared.properties("datePublished").chain(declared.properties("dateCreated"));
        let stated = declared.metas(PUBLISHED_METAS).chain(in_json);
        stated.chain(declared.metas(OTHER_METAS)).find_map(|text| read(&text))
    };
    let in_url = || {
        let (_, parts) = IN_URL.captures(url.path())?.extract::<3>();
        read(&parts.join("-"))
    };
    let updated = || {
        let mut stated = declared.metas(UPDATED_METAS).chain(declared.properties("dateModified"));
        stated.find_map(|text| read(&text))
    };
    // What a page declares is often in UTC, or the day of a draft or of a move to new software.
    shown(|it| it.distance <= BESIDE && it.is_marked && !it.is_update)
        .or_else(stated)
        .or_else(in_url)
        .or_else(|| shown(|_| true))
        .or_else(updated)
}

/// Best first. Beyond `reach`, a date needs a label.
fn candidates<'a>(page: &Around<'a>, reach: usize) -> Vec<Candidate<'a>> {
    let mut candidates = Vec::new();
    let mut add = |at: usize, text: &'a str, is_update: bool, is_marked: bool| {
        // No date has fewer than four digits.
        if text.chars().filter(|&it| is_digit(it)).nth(3).is_none() {
            return;
        }
        let label = label_before(page, at);
        let is_update = is_update || UPDATED.is_match(label);
        let distance = page.distance(at);
        let is_labelled = || is_update || PUBLISHED.is_match(text) || PUBLISHED.is_match(label);
        if OTHER.is_match(label) || OTHER.is_match(text) {
            return;
        }
        // In `Published 3 May, updated 5 May` each half is a candidate.
        let (first, second) = text.split_at(UPDATED.find(text).map_or(text.len(), |it| it.start()));
        if distance <= if is_marked { reach } else { NEAR } || is_labelled() {
            candidates.push(Candidate { text: first, distance, is_update, is_marked });
        }
        if !second.is_empty() {
            candidates.push(Candidate { text: second, distance, is_update: true, is_marked });
        }
    };
    for (mark, text) in page.marks().filter(|(mark, _)| mark.cues.has(Cue::Date)) {
        let is_update = is_update(mark, text);
        let attributes = ["datetime", "content", "title"].map(|name| mark.element.attr(name));
        // The text comes first, since it has the day in the site's own time zone.
        for text in [text].into_iter().chain(attributes.into_iter().flatten()) {
            add(
                mark.span.start,
                &text[..text.floor_char_boundary(2 * MAX_DATELINE_BYTES)],
                is_update,
                true,
            );
        }
    }
    for (at, line) in page.lines().filter(|(_, line)| line.len() <= MAX_DATELINE_BYTES) {
        add(at, line, false, false);
    }
    candidates.sort_by_key(|it| {
        it.distance + DOUBT * (usize::from(it.is_update) + usize::from(!it.is_marked))
    });
    candidates
}

fn is_update(mark: &Mark, text: &str) -> bool {
    let starts_so = UPDATED.is_match(text.split(char::is_numeric).next().unwrap_or_default());
    starts_so || (mark.cues.has(Cue::Updated) && !mark.cues.has(Cue::Published))
}

/// The few words before a place, unless they belong to another date.
fn label_before<'a>(page: &Around<'a>, at: usize) -> &'a str {
    let before = page.slice(at.saturating_sub(24)..at);
    before.rsplit(char::is_numeric).next().unwrap_or_default()
}
