//! The ways to write a day.

use jiff::civil::Date;

use super::cursor::Cursor;
use super::months::month;
use crate::locale::{Locale, Order};

const ORDINALS: &str = "st nd rd th er re e o º ª го";
const DASHES: &str = "-–—";

/// What has the form of a date.
pub(super) enum Day {
    Sure(Date),
    /// It could be either of two days, or is a range of them, or no calendar has it.
    Doubtful,
}

/// Reads the day that starts here.
pub(super) fn read(text: &mut Cursor, locale: Locale) -> Option<Day> {
    let spellings = [in_numbers, with_units, day_first, month_first, year_first, range];
    spellings.into_iter().find_map(|spelling| text.attempt(|text| spelling(text, locale)))
}

/// `2024-03-15`, `15. 3. 2024` or `03/15/24`.
fn in_numbers(text: &mut Cursor, locale: Locale) -> Option<Day> {
    let start = text.0.len();
    let leading_year = full_year(text);
    let first = leading_year.or_else(|| text.number(1..=2))?;
    let separator = text.one_of("-/.")?;
    let second = text.skip("").number(1..=2)?;
    text.one_of("-/.").filter(|&next| next == separator)?;
    let trailing_year = if leading_year.is_none() { full_year(text.skip("")) } else { None };
    let digits = if leading_year.is_some() { 1..=2 } else { 2..=2 };
    let third = trailing_year.or_else(|| text.skip("").number(digits))?;
    let goes_on = text.sees(|text| {
        text.one_of("./").filter(|&next| next == separator)?;
        text.number(1..=4).filter(|_| leading_year.is_none())
    });
    let is_version = separator == '.' && start - text.0.len() < "01.01.01".len();
    if goes_on || (is_version && trailing_year.is_none()) {
        return None;
    }

    let in_order = |order| match order {
        Order::Dmy if leading_year.is_none() => date(in_full(third), second, first),
        Order::Mdy if leading_year.is_none() => date(in_full(third), first, second),
        Order::Ymd if trailing_year.is_none() => date(in_full(first), second, third),
        _ => None,
    };
    let mut readings = [Order::Dmy, Order::Mdy, Order::Ymd].into_iter().filter_map(in_order);
    let only = readings.next().filter(|&first| readings.all(|other| other == first));
    // Earlier years are those of other calendars, such as Iran's.
    let day = only.or_else(|| in_order(locale.date_order()?)).filter(|day| day.year() >= 1600);
    Some(day.map_or(Day::Doubtful, Day::Sure))
}

/// `2024年3月15日`, `2024년 3월 15일` or `15 tháng 3 năm 2024`.
fn with_units(text: &mut Cursor, _: Locale) -> Option<Day> {
    if let Some(year) = full_year(text) {
        text.skip("").one_of("年년")?;
        let month = text.skip("").number(1..=2)?;
        text.skip("").one_of("月월")?;
        let day = text.skip("").number(1..=2)?;
        text.skip("").one_of("日号號일");
        return Some(checked(year, month, day));
    }
    let day = text.number(1..=2)?;
    text.skip("").word_among("tháng thg")?;
    let month = text.skip("").number(1..=2)?;
    text.skip(",").word_among("năm");
    Some(checked(full_year(text.skip(""))?, month, day))
}

/// `3rd of March 2024`, `3. März 2024` or `03-Mar-24`.
fn day_first(text: &mut Cursor, locale: Locale) -> Option<Day> {
    let (day, month) = day_and_month(text, locale)?;
    Some(checked(year_after(text)?, month, day))
}

/// `March 3rd, 2024`, and C's `Mar  3 10:15:00 2024`.
fn month_first(text: &mut Cursor, locale: Locale) -> Option<Day> {
    let (month, day) = month_and_day(text, locale)?;
    // The time is left for the caller to read, and the year after it is passed over as no date.
    let mut ahead = *text;
    let after_time = super::time::read(&mut ahead).and_then(|_| full_year(ahead.skip("")));
    Some(checked(after_time.or_else(|| year_after(text))?, month, day))
}

/// `2024. március 3.` or `2024 m. kovo 3 d.`
fn year_first(text: &mut Cursor, locale: Locale) -> Option<Day> {
    let year = full_year(text)?;
    text.skip("").word_among("m");
    let (month, day) = month_and_day(text.skip(".-/"), locale)?;
    // In `© 2023 March 3, 2024` the first number is not the date's.
    (!text.sees(year_after)).then(|| checked(year, month, day))
}

/// `3–5 March 2024` or `March 3 – April 5, 2024`, of which only the end looks like a date.
fn range(text: &mut Cursor, locale: Locale) -> Option<Day> {
    let has_month = text.attempt(|text| day_and_month(text, locale)).is_some()
        || text.attempt(|text| month_and_day(text, locale)).is_some();
    if !has_month {
        day_of_month(text)?;
    }
    text.skip(".").one_of(DASHES)?;
    text.skip("");
    let end = text.attempt(|text| day_first(text, locale));
    end.or_else(|| month_first(text, locale).filter(|_| has_month)).map(|_| Day::Doubtful)
}

fn day_and_month(text: &mut Cursor, locale: Locale) -> Option<(i16, i16)> {
    let day = day_of_month(text)?;
    text.skip(".-/°").word_among("of de d");
    Some((day, month(text.skip("'’").word(), locale)?))
}

fn month_and_day(text: &mut Cursor, locale: Locale) -> Option<(i16, i16)> {
    let month = month(text.word(), locale)?;
    text.skip(".-/").word_among("the");
    Some((month, day_of_month(text.skip(""))?))
}

fn day_of_month(text: &mut Cursor) -> Option<i16> {
    let day = text.number(1..=2)?;
    text.attempt(|text| {
        text.one_of("-.");
        text.word_among(ORDINALS)
    });
    Some(day)
}

/// Two digits are a year only if they are joined on: `3 March 12 comments` has none.
fn year_after(text: &mut Cursor) -> Option<i16> {
    let full = text.attempt(|text| {
        text.skip(".,،׳-/").word_among("de del of");
        full_year(text.skip(""))
    });
    full.or_else(|| {
        text.one_of("-/").or_else(|| text.skip(".,").one_of("'’"))?;
        let year = text.number(2..=2)?;
        // `March 3-15, 2024` is a range, and `3 March-10:15` has a time.
        let goes_on = text.sees(|text| text.one_of(":").or(full_year(text.skip(",")).map(|_| ',')));
        (!goes_on).then(|| in_full(year))
    })
}

fn full_year(text: &mut Cursor) -> Option<i16> {
    text.attempt(|text| text.number(4..=4).filter(|year| (1000..2400).contains(year)))
}

/// Two digits stand for 1969 to 2068, as in POSIX.
fn in_full(year: i16) -> i16 {
    match year {
        0..69 => 2000 + year,
        69..100 => 1900 + year,
        _ => year,
    }
}

fn checked(year: i16, month: i16, day: i16) -> Day {
    date(year, month, day).map_or(Day::Doubtful, Day::Sure)
}

fn date(year: i16, month: i16, day: i16) -> Option<Date> {
    Date::new(year, month.try_into().ok()?, day.try_into().ok()?).ok()
}
