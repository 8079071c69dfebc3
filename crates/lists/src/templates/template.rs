//! One URL with `{NAME}` in it, and how a value is kept from changing its shape.

use std::borrow::Cow;
use std::collections::HashSet;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Map, Value};
use url::Url;

use crate::address::{Flaw, bare_text};
use crate::excerpt::quoted;
use crate::limits::MAX_URL_BYTES;
use crate::{NotAUrl, parse_address};

/// All but what RFC 3986 leaves unreserved, so one escape is right in a path and in a query.
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

/// The text is cut where a URL parser will cut it, before any value is put in.
pub(super) struct Template<'a> {
    pub(super) text: &'a str,
    /// The scheme and the login, which are never filled.
    pub(super) head: &'a str,
    /// With its port.
    host: &'a str,
    path: &'a str,
    /// With its `?`.
    query: &'a str,
}

impl<'a> Template<'a> {
    pub(super) fn new(text: &'a str) -> Self {
        let text = bare_text(text);
        let query = text.find('?').unwrap_or(text.len());
        let slash_from = |at: usize| text[at..query].find(is_slash).map_or(query, |more| at + more);
        let (first, rest) = text.split_at(slash_from(0));
        let authority = if first.is_empty() || first.ends_with(':') {
            text.len() - rest.trim_start_matches(is_slash).len()
        } else {
            0
        };
        let path = slash_from(authority);
        let host = text[..path].rfind('@').map_or(authority, |at| at + 1);
        Self {
            text,
            head: &text[..host],
            host: &text[host..path],
            path: &text[path..query],
            query: &text[query..],
        }
    }

    /// The names that it uses, each once, from left to right.
    pub(super) fn names(&self) -> Vec<&'a str> {
        let mut seen = HashSet::new();
        let names = placeholders(&self.text[self.head.len()..]).map(|(_, name)| name);
        names.filter(|name| seen.insert(*name)).collect()
    }

    /// `values` has each of its names.
    pub(super) fn fill(&self, values: &Map<String, Value>) -> Result<Url, NotAUrl> {
        let filled = self.filled_text(values).map_err(|flaw| NotAUrl::new(self.text, flaw))?;
        parse_address(&filled)
    }

    fn filled_text(&self, values: &Map<String, Value>) -> Result<String, Flaw> {
        let escape = |value: &str| Ok(utf8_percent_encode(value, ESCAPED).to_string());
        let host = replace(self.host, values, |value| self.host_part(value))?;
        let path = replace(self.path, values, escape)?;
        if dot_segments(&path) > dot_segments(self.path) {
            return Err(Flaw::DotSegment);
        }
        Ok([self.head, &host, &path, &replace(self.query, values, escape)?].concat())
    }

    /// A host has no escapes, so a value that would end it early is refused. Letters beyond ASCII
    /// are encoded only after the parser has found the host's end.
    fn host_part(&self, value: &str) -> Result<String, Flaw> {
        let inside = self.host.strip_prefix('{').and_then(|rest| rest.strip_suffix('}'));
        let is_whole_host = inside.is_some_and(is_name);
        let marks = if is_whole_host { "-._:[]" } else { "-._" };
        let fits = |c: char| !c.is_ascii() || c.is_ascii_alphanumeric() || marks.contains(c);
        if value.is_empty() || value.ends_with(':') || !value.chars().all(fits) {
            return Err(Flaw::HostValue(quoted(value)));
        }
        Ok(value.to_owned())
    }
}

fn is_slash(character: char) -> bool {
    matches!(character, '/' | '\\')
}

fn is_in_name(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

pub(super) fn is_name(text: &str) -> bool {
    text.starts_with(|first: char| !first.is_numeric()) && text.chars().all(is_in_name)
}

/// Where each `{NAME}` starts, and its name. Other braces, as in JSON or a GUID, are plain text.
pub fn placeholders(text: &str) -> impl Iterator<Item = (usize, &str)> {
    text.match_indices('{').filter_map(|(start, _)| {
        let rest = &text[start + 1..];
        let (name, rest) = rest.split_at(rest.find(|character| !is_in_name(character))?);
        (is_name(name) && rest.starts_with('}')).then_some((start, name))
    })
}

fn replace(
    text: &str,
    values: &Map<String, Value>,
    escape: impl Fn(&str) -> Result<String, Flaw>,
) -> Result<String, Flaw> {
    let (mut filled, mut done) = (String::new(), 0);
    for (start, name) in placeholders(text) {
        let value = match &values[name] {
            Value::String(text) => Cow::from(text),
            other => other.to_string().into(),
        };
        if filled.len() + value.len() > MAX_URL_BYTES {
            return Err(Flaw::TooLong);
        }
        filled += &text[done..start];
        filled += &escape(&value)?;
        done = start + name.len() + "{}".len();
    }
    Ok(filled + &text[done..])
}

/// URL parsers resolve `.` and `..` even when they are escaped.
fn dot_segments(path: &str) -> usize {
    const SPELLINGS: [&str; 6] = [".", "%2e", "..", ".%2e", "%2e.", "%2e%2e"];
    let is_dots = |segment: &&str| SPELLINGS.iter().any(|dots| dots.eq_ignore_ascii_case(segment));
    path.split(is_slash).filter(is_dots).count()
}
