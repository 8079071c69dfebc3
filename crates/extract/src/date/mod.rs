//! Reads dates as pages write them, in some forty languages.
//!
//! It does not guess. What could be two days, such as `03/04/2024`, is settled by the language or
//! is no date. Nor is anything that lacks its day or year, or counts from now, as `yesterday` does.

mod cursor;
mod day;
mod months;
mod time;

use std::fmt;

use jiff::Timestamp;
use jiff::civil::{Date, Time};
use jiff::tz::Offset;

use self::cursor::{Cursor, is_letter};
use self::day::Day;
use crate::locale::{Locale, is_digit};

/// A day, with as much of its time as was written. It displays as ISO 8601.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Moment {
    pub date: Date,
    pub time: Option<Time>,
    pub offset: Option<Offset>,
}

/// The date that `text` is or holds; `None` if it has several. `language` is a tag such as `en-GB`.
///
/// A text that is nothing else may also be `20240315`, or Unix time in seconds or milliseconds.
pub(crate) fn parse(text: &str, language: Option<&str>) -> Option<Moment> {
    if let Some(moment) = for_machines(text.trim()) {
        return Some(moment);
    }
    let mut moments = scan(text, Locale::new(language));
    let first = moments.next()??;
    moments.all(|other| other == Some(first)).then_some(first)
}

/// The first date in a text such as `Posted on March 3rd, 2024 by Ann`, if it can be read.
pub(crate) fn find(text: &str, language: Option<&str>) -> Option<Moment> {
    scan(text, Locale::new(language)).next()?
}

/// All that has the form of a date, in order, with `None` for what is doubtful.
fn scan(text: &str, locale: Locale) -> impl Iterator<Item = Option<Moment>> {
    let mut text = Cursor(text);
    std::iter::from_fn(move || {
        loop {
            text.take_while(|next| !is_letter(next) && !is_digit(next));
            if text.0.is_empty() {
                return None;
            }
            match day::read(&mut text, locale) {
                Some(Day::Sure(date)) => {
                    let (time, offset) = time::read(&mut text).unzip();
                    return Some(Some(Moment { date, time, offset: offset.flatten() }));
                }
                Some(Day::Doubtful) => return Some(None),
                None => pass_token(&mut text),
            }
        }
    })
}

/// No date starts inside a word, a number, a version or a time.
fn pass_token(text: &mut Cursor) {
    loop {
        let token = text.take_while(|next| is_letter(next) || is_digit(next));
        let goes_on = text.sees(|text| text.one_of(".:").filter(|_| text.0.starts_with(is_digit)));
        if !(goes_on && token.ends_with(is_digit)) {
            return;
        }
        text.one_of(".:");
    }
}

fn for_machines(text: &str) -> Option<Moment> {
    let instant = match text.bytes().take_while(u8::is_ascii_digit).count() {
        8 if !text.starts_with("19") && !text.starts_with("20") => return None,
        8 if text.len() == 8 => {
            return Some(Moment { date: text.parse().ok()?, time: None, offset: None });
        }
        8 => text.parse().ok()?,
        // From 2001 to 2033. Other numbers are likelier to be something else.
        _ if !text.starts_with('1') => return None,
        10 => Timestamp::from_second(text.parse::<f64>().ok()? as i64).ok()?,
        13 => Timestamp::from_millisecond(text.parse().ok()?).ok()?,
        _ => return None,
    };
    let utc = Offset::UTC.to_datetime(instant);
    Some(Moment { date: utc.date(), time: Some(utc.time()), offset: Some(Offset::UTC) })
}

impl fmt::Display for Moment {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}", self.date)?;
        let Some(time) = self.time else { return Ok(()) };
        write!(f, "T{time}")?;
        match self.offset.map(|offset| offset.seconds() / 60) {
            None => Ok(()),
            Some(0) => f.write_str("Z"),
            Some(minutes) => {
                let sign = if minutes < 0 { '-' } else { '+' };
                write!(f, "{sign}{:02}:{:02}", minutes.abs() / 60, minutes.abs() % 60)
            }
        }
    }
}
