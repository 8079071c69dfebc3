//! One selector with its filters, compiled.

use http::HeaderName;
use http::header::{LINK, SET_COOKIE};

use super::css::Css;
use super::filter::Filter;
use super::json::Path;
use super::pipeline;
use super::problem::{MAX_FILTERS, Problem};
use super::xpath::XPath;

#[derive(Debug)]
pub(crate) struct Query {
    pub(super) source: Source,
    pub(super) filters: Vec<Filter>,
}

#[derive(Debug)]
pub(super) enum Source {
    Css {
        /// `None` selects the `--each` element itself.
        elements: Option<Css>,
        /// `None` reads the text.
        attribute: Option<String>,
    },
    XPath(XPath),
    Json(Path),
    Header(HeaderName),
}

/// What the filters of a field make of its values.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FieldType {
    Text,
    Number,
    /// Text in the form of ISO 8601.
    Date,
}

impl Query {
    /// A query inside an item.
    pub fn parse(text: &str) -> Result<Query, Problem> {
        let parts = pipeline::split(text)?;
        if parts.len() > 1 + MAX_FILTERS {
            return Err(Problem::TooComplex);
        }
        let mut query = Query { source: Source::parse(parts[0])?, filters: Vec::new() };
        for part in &parts[1..] {
            let filter = Filter::parse(part)?;
            if matches!(filter, Filter::Own | Filter::Html) && !query.gives_elements() {
                return Err(Problem::NeedsElement(filter.name()));
            }
            query.filters.push(filter);
        }
        Ok(query)
    }

    /// A query of the whole page, where there is no `--each` element to refer to.
    pub fn for_page(text: &str) -> Result<Query, Problem> {
        match Query::parse(text)? {
            Query { source: Source::Css { elements: None, .. }, .. } => Err(Problem::NoElement),
            query => Ok(query),
        }
    }

    /// Refuses a query whose values cannot be links.
    pub fn of_links(self) -> Result<Query, Problem> {
        match self.filters.last() {
            Some(Filter::Number(_) | Filter::Date(_) | Filter::Html | Filter::Markdown) => {
                Err(Problem::NoLink)
            }
            _ => Ok(self),
        }
    }

    /// Refuses a query that could match nothing inside what `each` gives.
    pub fn inside(self, each: &Query) -> Result<Query, Problem> {
        let fits = matches!(self.source, Source::Header(_)) || self.is_json() == each.gives_json();
        if fits { Ok(self) } else { Err(Problem::MixedKinds) }
    }

    /// Whether it starts from JSON.
    pub fn is_json(&self) -> bool {
        matches!(self.source, Source::Json(_))
    }

    pub fn is_header(&self) -> bool {
        matches!(self.source, Source::Header(_))
    }

    /// Whether it is `header:Link` alone, which as a link stands for the header's `next`.
    pub fn is_link_header(&self) -> bool {
        matches!(&self.source, Source::Header(name) if name == LINK) && self.filters.is_empty()
    }

    pub fn gives_elements(&self) -> bool {
        let selects_elements = match &self.source {
            Source::Css { attribute, .. } => attribute.is_none(),
            Source::XPath(xpath) => xpath.selects_elements,
            Source::Json(_) | Source::Header(_) => false,
        };
        selects_elements && self.filters.is_empty()
    }

    pub fn gives_json(&self) -> bool {
        self.filters.last().map_or(self.is_json(), |last| matches!(last, Filter::Json(_)))
    }

    /// `None` if no filter decides it.
    pub fn field_type(&self) -> Option<FieldType> {
        match self.filters.last()? {
            Filter::Number(_) => Some(FieldType::Number),
            Filter::Date(_) => Some(FieldType::Date),
            Filter::Json(_) => None,
            _ => Some(FieldType::Text),
        }
    }

    /// How many descendant segments (`..`) its JSONPaths have.
    pub fn json_descents(&self) -> u32 {
        let own = if let Source::Json(path) = &self.source { path.descents } else { 0 };
        let of = |filter: &Filter| if let Filter::Json(path) = filter { path.descents } else { 0 };
        own + self.filters.iter().map(of).sum::<u32>()
    }
}

impl Source {
    fn parse(text: &str) -> Result<Source, Problem> {
        match text.split_once(':') {
            _ if text.is_empty() => Err(Problem::Empty),
            Some(("json", path)) => Path::parse(path).map(Source::Json),
            Some(("xpath", path)) => XPath::parse(path).map(Source::XPath),
            Some(("header", name)) if let Some(header) = header(text, name) => header,
            _ => Source::css(text),
        }
    }

    fn css(text: &str) -> Result<Source, Problem> {
        let (css, attribute) = split_attribute(text);
        let elements = if matches!(css, "" | ":scope") { None } else { Some(Css::parse(css)?) };
        Ok(Source::Css { elements, attribute: attribute.map(str::to_owned) })
    }
}

/// `None` if `text` is CSS for the `header` element, as `header:first-child` is.
fn header(text: &str, name: &str) -> Option<Result<Source, Problem>> {
    match name.trim().parse::<HeaderName>() {
        _ if Source::css(text).is_ok() => None,
        Ok(name) if name == SET_COOKIE => Some(Err(Problem::SecretHeader)),
        Ok(name) => Some(Ok(Source::Header(name))),
        Err(_) if name.contains('(') => None,
        Err(_) => Some(Err(Problem::HeaderName)),
    }
}

/// Splits `CSS@attribute`. The `@` in `a[href*="@"]` or `.\@wide` is part of the CSS.
fn split_attribute(text: &str) -> (&str, Option<&str>) {
    let in_name = |next: char| next.is_alphanumeric() || matches!(next, '-' | '_' | ':' | '.');
    match text.rsplit_once('@') {
        Some((css, name))
            if !css.ends_with('\\') && !name.is_empty() && name.chars().all(in_name) =>
        {
            (css.trim_end(), Some(name))
        }
        _ => (text, None),
    }
}
