//! Dates as servers write them, read by the forgiving algorithm of RFC 6265, 5.1.1. It takes all
//! three of HTTP's own formats too.

use std::ops::RangeInclusive;
use std::time::Duration;

use honeybee_core::Timestamp;
use jiff::civil::DateTime;

const MONTHS: [&str; 12] =
    ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"];

/// Every date is in UTC, whatever it says. One before 1970 is read as the start of that year.
pub fn parse(text: &str) -> Option<Timestamp> {
    let is_delimiter = |c: char| c != ':' && (c.is_ascii_punctuation() || matches!(c, ' ' | '\t'));
    let (mut time, mut day, mut month, mut year) = (None, None, None, None);
    for token in text.split(is_delimiter) {
        if let (None, Some(found)) = (time, time_of_day(token)) {
            time = Some(found);
        } else if let (None, Some((found, _))) = (day, number(token, 1..=2)) {
            day = Some(found as i8);
        } else if let (None, Some(found)) = (month, month_number(token)) {
            month = Some(found);
        } else if let (None, Some((found, _))) = (year, number(token, 2..=4)) {
            year = Some(found);
        }
    }
    let year = match year? {
        year @ 0..70 => 2000 + year,
        year @ 70..100 => 1900 + year,
        100..=1600 => return None,
        year => year,
    };
    let [hour, minute, second] = time?;
    let date = DateTime::new(year, month?, day?, hour, minute, second, 0).ok()?;
    let since_epoch = date.duration_since(DateTime::constant(1970, 1, 1, 0, 0, 0, 0));
    Some(Timestamp::EPOCH + Duration::try_from(since_epoch).unwrap_or_default())
}

/// The number that a token starts with, if it has so many `digits`, and the rest of the token.
fn number(token: &str, digits: RangeInclusive<usize>) -> Option<(i16, &str)> {
    let length = token.bytes().take_while(u8::is_ascii_digit).count();
    let (number, rest) = token.split_at(length);
    Some((number.parse().ok().filter(|_| digits.contains(&length))?, rest))
}

fn time_of_day(token: &str) -> Option<[i8; 3]> {
    let (hour, rest) = number(token, 1..=2)?;
    let (minute, rest) = number(rest.strip_prefix(':')?, 1..=2)?;
    let (second, _) = number(rest.strip_prefix(':')?, 1..=2)?;
    Some([hour, minute, second].map(|part| part as i8))
}

fn month_number(token: &str) -> Option<i8> {
    let start = token.get(..3)?;
    (1..).zip(MONTHS).find(|(_, name)| start.eq_ignore_ascii_case(name)).map(|(number, _)| number)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_date_is_read_in_any_order_and_with_any_delimiters() {
        let seconds = |text| parse(text).map(|date| date.since(Timestamp::EPOCH).as_secs());
        for text in [
            "Sun, 06 Nov 1994 08:49:37 GMT",
            "Sunday, 06-Nov-94 08:49:37 GMT",
            "Sun Nov  6 08:49:37 1994",
            "Fri, 6 NOVEMBER 1994 8:49:37 UTC",
            "Sun Nov 06 1994 08:49:37 GMT+0100 (CET)",
            "\"1994/Nov/6th 08:49:37\"",
        ] {
            assert_eq!(seconds(text), Some(784_111_777), "{text}");
        }
        assert_eq!(seconds("1 Jan 00 00:00:00"), Some(946_684_800));
        assert_eq!(seconds("Mon, 01 Jan 1601 00:00:00 GMT"), Some(0));
        assert_eq!(seconds("Fri, 31 Dec 9999 23:59:59 GMT"), Some(253_402_300_799));
        for text in ["0", "1 Jan 2020", "31 Feb 2020 00:00:00", "1 Jan 1600 00:00:00", "é:é"] {
            assert_eq!(seconds(text), None, "{text}");
        }
    }
}
