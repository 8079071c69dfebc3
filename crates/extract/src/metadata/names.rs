//! Reads the names out of a byline such as `By Ann Lee and Bo Park on 3 May 2024`.

use std::sync::LazyLock;

use regex::Regex;

use super::tidy;
use crate::date;
use crate::locale::is_among;

const MAX_BYTES: usize = 100;
const MAX_WORDS: usize = 5;

/// Labels that plainly introduce an author, and words for `by`, which have other uses too. A Unicode
/// `\b` would send every line that is not ASCII to a slower engine.
const LABELS: &str = "(?:(?:written|posted|published|created|authored|words|story|article|text|\
    geschrieben|veröffentlicht|verfasst|eingestellt|artikel|écrit|publié|escrito|publicado|scritto|geschreven) \
    (?:by|von|par|por|da|door)(?-u:\\b):?|\
    (?:authors?|autor(?:in|en|a|e)?|auteure?|text|tekst|автор|作者|著者|记者|文) ?[:：])";
const BY: &str = "(?:by|von|par|por|door|av|af|di)(?-u:\\b):?";

/// The words that a name or a list of names may have in lower case.
const PARTICLES: &str = "de da del della van von der den la le di bin al dos du the";
const ANDS: &str = "and und et y e en & i";
/// What stands where a name would, and is none: labels, buttons and the first words of dates.
const NOT_NAMES: &str = "anonymous author authors autor auteur by no none unknown posted published updated \
    written reviewed topic share follow profile login log sign in up my account \
    mon tue wed thu fri sat sun monday tuesday wednesday thursday friday saturday sunday";

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the pattern is valid")
}

static LEADING_LABEL: LazyLock<Regex> =
    LazyLock::new(|| pattern(&format!("(?i)^(?:{LABELS}|{BY}|(?:about the )?author(?-u:\\b)) *")));
static BYLINE: LazyLock<Regex> =
    LazyLock::new(|| pattern(&format!("(?i)(?:^|[|•·,–—0-9-] *|ago )(?:({LABELS})|{BY}) *")));
/// Where the names end, and a date, a role or a section begins.
static END: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        "[|•·(/<»›]| [-–—] | (?:on|am|in|le|el|at|for|für)(?: |$)|\
         (?i: (?:updated|published|posted|last|reviewed|edited)(?-u:\\b))",
    )
});

/// What follows the label, if a line has one, and whether that label is a plain one.
pub fn after_label(line: &str) -> Option<(&str, bool)> {
    let found = BYLINE.captures(line)?;
    Some((&line[found.get(0)?.end()..], found.get(1).is_some()))
}

/// A name that the page has declared to be its author's.
pub fn stated(text: &str) -> Option<String> {
    let text = tidy(text);
    let is_address = text.contains("://") || text.starts_with("www.") || text.contains('@');
    let text = LEADING_LABEL.replace(&text, "");
    let name = END.split(&text).next()?.trim_matches([' ', ',', ':', ';', '-', '–', '—']);
    let is_name = name.len() <= MAX_BYTES && name.contains(char::is_alphabetic);
    let is_label = name.split(' ').all(|word| is_among(word, NOT_NAMES));
    (is_name && !is_address && !is_label).then(|| name.to_owned())
}

/// The names that a text on the page starts with, if it has the form of names.
pub fn shown(text: &str, language: Option<&str>) -> Option<String> {
    let text = stated(before_date(text, language)).filter(|it| !it.contains(['=', '?', ':']))?;
    let is_name = |part: &&str| {
        let words: Vec<&str> = part.split_whitespace().collect();
        let fits = |word: &&str| {
            word.starts_with(|first: char| first.is_alphabetic() && !first.is_lowercase())
                || is_among(word, PARTICLES)
        };
        let mut names = words.split(|word| is_among(word, ANDS));
        names.all(|name| name.len() <= MAX_WORDS && name.iter().all(fits))
    };
    if !text.contains(' ') {
        // A user's name may have any form.
        return (text.chars().count() > 1).then_some(text);
    }
    let names: Vec<&str> = text.split(',').take_while(is_name).collect();
    stated(&names.join(",").replace(" ,", ","))
}

/// The words before a date, or before any other number.
fn before_date<'a>(text: &'a str, language: Option<&str>) -> &'a str {
    let starts = || text.match_indices(' ').map(|(at, _)| at + 1).chain([0]);
    let number = starts().filter(|&at| text[at..].starts_with(char::is_numeric)).min();
    let Some(number) = number else { return text };
    // In `Ann May 3, 2024` the date starts a word earlier.
    let word = starts().filter(|&at| at < number).max().unwrap_or(0);
    let has_date = |at: usize| date::find(&text[at..], language).is_some();
    &text[..if has_date(word) && !has_date(number) { word } else { number }]
}
