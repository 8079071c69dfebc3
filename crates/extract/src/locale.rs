//! How a language writes numbers and dates, after Unicode CLDR 48.

/// The languages that write one and a half as `1,5`, and those that write `1.5`.
const DECIMAL_COMMA: &str = "af az be bg bs ca cs da de el es et eu fi fr gl hr hu hy id is it ka \
    kk ky lb lo lt lv mk nb nl nn no pl pt ro ru sk sl sq sr sv tr uk uz vi";
const DECIMAL_POINT: &str =
    "am ar bn cy en fa fil ga gu he hi ja km kn ko ml mn mr ms mt my ne pa si sw ta te th tl ur zh";
/// The languages that start a date with the day, and those that start it with the year.
const DAY_FIRST: &str = "am ar az be bg bn bs ca cs cy da de el es et fi fr ga gl gu he hi hr hy \
    id is it ka kk km kn lb lo lv mk ml mr ms my nb nl nn no pa pl pt ro ru sk sl sq sr sw ta te \
    th tr uk ur uz vi";
const YEAR_FIRST: &str = "af eu hu ja ko lt mn ne si sv zh";

/// A language tag such as `de-CH`. The default is an unknown language.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Locale<'a> {
    pub language: &'a str,
    region: &'a str,
}

/// The order of day, month and year in a date that is all numbers.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Order {
    Dmy,
    Mdy,
    Ymd,
}

impl<'a> Locale<'a> {
    /// A list of several languages, as `Content-Language` may be, names none.
    pub fn new(tag: Option<&'a str>) -> Self {
        const MAX_TAG_BYTES: usize = 64;
        let tag = tag.filter(|tag| tag.len() <= MAX_TAG_BYTES && !tag.contains(','));
        let mut parts = tag.unwrap_or_default().trim().split(['-', '_']);
        let language = parts.next().unwrap_or_default();
        Self { language, region: parts.find(|part| part.len() < 4).unwrap_or_default() }
    }

    pub fn decimal_mark(self) -> Option<char> {
        if self.is("de it", "CH LI") || self.is("es", "419 CU DO GT HN MX NI PA PE PR SV US") {
            Some('.')
        } else if self.is("ar", "DZ LB MA TN")
            || self.is("en", "AT BE CZ DE DK ES FI FR ID IT NL NO PL PT SE SI ZA")
        {
            // Sites in these places use both.
            None
        } else if is_among(self.language, DECIMAL_COMMA) {
            Some(',')
        } else {
            is_among(self.language, DECIMAL_POINT).then_some('.')
        }
    }

    /// Plain `en` has none: it is on British pages as much as on American ones.
    pub fn date_order(self) -> Option<Order> {
        if self.is("en", "PH US") || self.is("es", "PA PR") {
            Some(Order::Mdy)
        } else if self.is("en fr", "CA") || self.is("es", "US") {
            None
        } else if is_among(self.language, "en") {
            (!self.region.is_empty()).then_some(Order::Dmy)
        } else if is_among(self.language, DAY_FIRST) || self.is("sv zh", "FI HK") {
            Some(Order::Dmy)
        } else {
            is_among(self.language, YEAR_FIRST).then_some(Order::Ymd)
        }
    }

    fn is(self, languages: &str, regions: &str) -> bool {
        is_among(self.language, languages) && is_among(self.region, regions)
    }
}

/// Whether `word` is one of the words of `list`, in any ASCII case.
pub(crate) fn is_among(word: &str, list: &str) -> bool {
    list.split(' ').any(|known| known.eq_ignore_ascii_case(word))
}

/// The value of a digit: ASCII, Arabic, Persian, Devanagari, Bengali, Thai or full-width.
pub(crate) fn digit(character: char) -> Option<u32> {
    const ZEROS: [char; 7] = ['0', '\u{660}', '\u{6F0}', '\u{966}', '\u{9E6}', '\u{E50}', '０'];
    let distance = |zero: &char| u32::from(character).checked_sub(u32::from(*zero));
    ZEROS.iter().map_while(distance).find(|&value| value < 10)
}

pub(crate) fn is_digit(character: char) -> bool {
    digit(character).is_some()
}
