//! The filters that may follow a selector, as they are written.

use regex::Regex;

use super::json::Path;
use super::problem::Problem;
use crate::locale::Locale;

#[derive(Debug)]
pub(super) enum Filter {
    /// These two hold the language to read by, if it is not the page's.
    Number(Option<String>),
    Date(Option<String>),
    Pattern(Regex),
    Url,
    Own,
    Html,
    Markdown,
    Json(Path),
}

impl Filter {
    pub const NAMES: [&str; 8] = ["number", "date", "re", "url", "own", "html", "markdown", "json"];

    pub fn parse(text: &str) -> Result<Filter, Problem> {
        let (name, argument) = text.split_once(':').map_or((text, None), |(a, b)| (a, Some(b)));
        let language = |is_known: fn(Locale) -> bool| match argument.map(str::trim) {
            Some(tag) if !is_known(Locale::new(Some(tag))) => Err(Problem::Language(tag.into())),
            tag => Ok(tag.map(str::to_owned)),
        };
        Ok(match (name, argument) {
            ("number", _) => Filter::Number(language(|it| it.decimal_mark().is_some())?),
            ("date", _) => Filter::Date(language(|it| it.date_order().is_some())?),
            ("re", Some(pattern)) if !pattern.is_empty() => Filter::Pattern(regex(pattern)?),
            ("url", None) => Filter::Url,
            ("own", None) => Filter::Own,
            ("html", None) => Filter::Html,
            ("markdown", None) => Filter::Markdown,
            ("json", Some(path)) => Filter::Json(Path::parse(path)?),
            _ => return Err(Problem::UnknownFilter(text.to_owned())),
        })
    }

    pub fn name(&self) -> &'static str {
        match self {
            Filter::Number(_) => "number",
            Filter::Date(_) => "date",
            Filter::Pattern(_) => "re",
            Filter::Url => "url",
            Filter::Own => "own",
            Filter::Html => "html",
            Filter::Markdown => "markdown",
            Filter::Json(_) => "json",
        }
    }

    /// Whether it looks for something, so that a field goes on to the next match if it finds nothing.
    /// The others must not: the price after "Sold out" is that of another product.
    pub fn searches(&self) -> bool {
        matches!(self, Filter::Pattern(_) | Filter::Json(_))
    }
}

pub(super) fn regex(pattern: &str) -> Result<Regex, Problem> {
    Regex::new(pattern).map_err(|error| {
        // The lines before the last repeat the pattern.
        let message = error.to_string();
        let cause = message.lines().last().unwrap_or_default();
        Problem::Regex(cause.trim_start_matches("error: ").to_owned())
    })
}
