//! The time of day that may follow a date.

use jiff::civil::Time;
use jiff::tz::Offset;

use super::cursor::Cursor;

/// What languages put between a date and its time.
const LINKS: &str = "T at um à às a la las les alle ore om kl klo o godz v ve saat d \
    г р года року в о";
const MAX_LINKS: usize = 3;

/// Zones by their hours from UTC. Those that mean several, such as CST and IST, are left out.
const ZONES: [(&str, i8); 12] = [
    ("PST", -8),
    ("PDT MST", -7),
    ("MDT", -6),
    ("EST CDT", -5),
    ("EDT", -4),
    ("Z UT UTC GMT", 0),
    ("CET MEZ", 1),
    ("CEST MESZ EET", 2),
    ("EEST MSK", 3),
    ("JST KST", 9),
    ("AEST", 10),
    ("AEDT", 11),
];

/// Reads the time that follows the date which ends here, and its zone if that is known.
pub(super) fn read(text: &mut Cursor) -> Option<(Time, Option<Offset>)> {
    text.attempt(|text| {
        let is_iso = text.0.starts_with('T');
        for _ in 0..MAX_LINKS {
            text.skip(",.-–—|·•@").word_among(LINKS);
        }
        let hour = text.skip(".").number(1..=2)?;
        let minute = part(text, ":h");
        let second = minute.and_then(|_| part(text, ":"));
        let nanosecond = second.and_then(|_| text.attempt(fraction)).unwrap_or(0);
        let hour = match text.attempt(half_day) {
            Some(start) if (1..=12).contains(&hour) => start + hour % 12,
            _ => minute.map(|_| hour)?,
        };
        let second_of_minute = second.unwrap_or(0).min(59) as i8;
        let time = Time::new(hour as i8, minute.unwrap_or(0) as i8, second_of_minute, nanosecond);
        Some((time.ok()?, zone(text, is_iso || second.is_some())))
    })
}

fn part(text: &mut Cursor, separators: &str) -> Option<i16> {
    text.attempt(|text| text.one_of(separators).and_then(|_| text.number(2..=2)))
}

fn fraction(text: &mut Cursor) -> Option<i32> {
    text.one_of(".,")?;
    let digits = Some(text.take_while(|next| next.is_ascii_digit())).filter(|it| !it.is_empty())?;
    format!("{digits:0<9.9}").parse().ok()
}

/// The hour at which `am` or `p. m.` starts.
fn half_day(text: &mut Cursor) -> Option<i16> {
    let start = if matches!(text.skip("").one_of("aApP")?, 'a' | 'A') { 0 } else { 12 };
    text.skip(".").word_among("m")?;
    text.one_of(".");
    Some(start)
}

/// Unless the time `is_exact`, a dash is no sign: `10:00-12:00` is two hours.
fn zone(text: &mut Cursor, is_exact: bool) -> Option<Offset> {
    let named = text.attempt(|text| {
        text.skip("").word_among("Uhr");
        let name = text.skip("(").word();
        ZONES.iter().find(|(names, _)| names.split(' ').any(|known| known == name))
    });
    let numbered = text.attempt(|text| {
        let is_ahead = text.skip("").one_of("+-−")? == '+';
        let (hours, minutes) = match text.number(4..=4) {
            Some(both) => (both / 100, both % 100),
            None => (text.number(1..=2)?, part(text, ":").unwrap_or(0)),
        };
        let is_offset = (is_ahead || is_exact || named.is_some()) && !text.0.starts_with(':');
        let seconds = 60 * i32::from(60 * hours + minutes) * if is_ahead { 1 } else { -1 };
        Offset::from_seconds(seconds).ok().filter(|_| is_offset && hours <= 14 && minutes < 60)
    });
    numbered.or(named.map(|&(_, hours)| Offset::constant(hours)))
}
