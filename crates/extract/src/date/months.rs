//! The names of the months.

use std::collections::HashMap;
use std::sync::LazyLock;

use icu_normalizer::DecomposingNormalizerBorrowed;

use crate::locale::Locale;

const MAX_NAME_BYTES: usize = 40;

/// For each name, the languages that have it and the month that it is in each.
static MONTHS: LazyLock<HashMap<String, Vec<(&str, i16)>>> = LazyLock::new(|| {
    let mut months: HashMap<_, Vec<_>> = HashMap::new();
    let lines = include_str!("months.txt").lines().filter(|line| !line.starts_with('#'));
    for (language, year) in lines.filter_map(|line| line.split_once(' ')) {
        for (month, names) in (1..).zip(year.split(' ')) {
            for name in names.split('/') {
                months.entry(folded(name)).or_default().push((language, month));
            }
        }
    }
    months
});

/// The month that a word names in the page's language, or else in all that have the word.
/// `listopad` is November in Polish and October in Croatian.
pub(super) fn month(word: &str, locale: Locale) -> Option<i16> {
    if word.is_empty() || word.len() > MAX_NAME_BYTES {
        return None;
    }
    let meanings = MONTHS.get(&folded(word))?;
    let own = meanings.iter().find(|(language, _)| language.eq_ignore_ascii_case(locale.language));
    let first = meanings.first().filter(|first| meanings.iter().all(|other| other.1 == first.1));
    own.or(first).map(|&(_, month)| month)
}

/// In lower case and without accents, which capitals and addresses often lose.
fn folded(word: &str) -> String {
    if word.is_ascii() {
        return word.to_ascii_lowercase();
    }
    let letters = DecomposingNormalizerBorrowed::new_nfd().normalize_iter(word.chars());
    let bare = letters.filter(|letter| !matches!(letter, '\u{300}'..='\u{36F}'));
    bare.collect::<String>().to_lowercase().replace('ı', "i")
}
