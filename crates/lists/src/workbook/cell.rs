//! Gives a workbook's cell the text it would have in a CSV file, and the URL it leads to.

use calamine::{DataRef, ExcelDateTime};

use crate::address::{Likeness, is_url};
use crate::table::Cell;

pub(super) fn convert(value: &DataRef<'_>, formula: Option<&str>, hyperlink: Option<&str>) -> Cell {
    let mut cell = Cell::new(&text(value));
    let target = formula.and_then(formula_target).or_else(|| hyperlink.map(str::to_owned));
    // Excel keeps the old link when a cell is typed over, so a URL in plain sight wins.
    cell.link = target.filter(|it| is_url(it) && Likeness::of(&cell.text) != Likeness::WithScheme);
    cell
}

fn text(value: &DataRef<'_>) -> String {
    match value {
        DataRef::Empty => String::new(),
        DataRef::SharedString(text) => (*text).to_owned(),
        DataRef::String(text) | DataRef::DateTimeIso(text) | DataRef::DurationIso(text) => {
            text.clone()
        }
        DataRef::Int(number) => number.to_string(),
        DataRef::Float(number) => number.to_string(),
        DataRef::Bool(truth) => truth.to_string().to_uppercase(),
        DataRef::DateTime(moment) => date_text(moment),
        DataRef::Error(error) => error.to_string(),
    }
}

fn date_text(moment: &ExcelDateTime) -> String {
    const SECONDS_IN_A_DAY: f64 = 86_400.0;
    if moment.is_duration() || moment.as_f64() < 1.0 {
        let seconds = (moment.as_f64().abs() * SECONDS_IN_A_DAY).round() as u64;
        let sign = if moment.as_f64() < 0.0 { "-" } else { "" };
        return format!("{sign}{:02}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60);
    }
    let (year, month, day, hour, minute, second, _) = moment.to_ymd_hms_milli();
    let date = format!("{year:04}-{month:02}-{day:02}");
    match (hour, minute, second) {
        (0, 0, 0) => date,
        _ => format!("{date} {hour:02}:{minute:02}:{second:02}"),
    }
}

/// The URL in `HYPERLINK("https://…", "label")`, unless it is computed.
fn formula_target(formula: &str) -> Option<String> {
    let (function, arguments) = formula.split_once('(')?;
    let (target, rest) = arguments.trim_start().strip_prefix('"')?.split_once('"')?;
    let is_link = function.trim_matches(['=', ' ']).eq_ignore_ascii_case("HYPERLINK");
    (is_link && rest.trim_start().starts_with([',', ';', ')'])).then(|| target.to_owned())
}
