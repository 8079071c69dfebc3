//! Turns selectors as they were typed into queries, or says what is wrong and how to mend it.

use cssparser::{BasicParseErrorKind, ParseErrorKind};
use honeybee_core::spec::ExtractOptions;
use scraper::selector::{Parser, Simple};
use selectors::SelectorList;
use selectors::parser::{ParseRelative, SelectorParseErrorKind};
use serde_json_path::JsonPath;

/// The parsers recurse into brackets, and a job may come from anyone who can reach the API.
const MAX_SELECTOR_BYTES: usize = 2048;
const MAX_SELECTOR_NESTING: usize = 8;

/// A selector that cannot be used.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{flag} '{selector}': {problem}")]
pub struct SelectorError {
    flag: &'static str,
    selector: String,
    problem: Problem,
}

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
enum Problem {
    #[error("the field has no name; write NAME=SELECTOR, as in 'title=h1'")]
    Unnamed,
    #[error("an earlier field has the same name; rename one, or join the selectors with a comma")]
    RepeatedName,
    #[error("the selector is empty; give CSS such as 'h1' or 'a@href', or 'json:' and a JSONPath")]
    Empty,
    #[error(
        "the selector is too complex; keep it within {MAX_SELECTOR_BYTES} bytes and \
         {MAX_SELECTOR_NESTING} levels of brackets"
    )]
    TooComplex,
    #[error("this is not valid CSS: {0}")]
    Css(&'static str),
    #[error("this is not valid JSONPath ({0}); write it as in 'json:$.items[*].name'")]
    JsonPath(String),
    #[error("this names no element; put CSS before the '@', as in 'a@href'")]
    NoElement,
    #[error("it must select elements; move the '@' part to a --field, as in 'url=@href'")]
    EachAttribute,
    #[error("there is nothing to read from each match; add a --field, as in 'title=h2'")]
    EachWithoutFields,
    #[error("--each and its fields must be of one kind; use CSS for all, or 'json:' for all")]
    MixedKinds,
}

/// A job's selectors, compiled.
#[derive(Debug)]
pub(crate) struct Scraper {
    pub(super) fields: Vec<Field>,
    pub(super) each: Option<Query>,
    pub(super) follow: Option<Query>,
    pub(super) next: Option<Query>,
}

#[derive(Debug)]
pub(super) struct Field {
    pub name: String,
    /// Written `NAME[]`.
    pub takes_all: bool,
    pub query: Query,
}

#[derive(Debug)]
pub(super) enum Query {
    Css {
        /// `None` selects the `--each` element itself.
        elements: Option<SelectorList<Simple>>,
        /// `None` reads the text.
        attribute: Option<String>,
    },
    Json {
        path: JsonPath,
        descents: u32,
    },
}

impl Scraper {
    /// `None` if there are no selectors.
    pub fn compile(options: &ExtractOptions) -> Result<Option<Scraper>, SelectorError> {
        let has_fields = !options.fields.is_empty();
        let each = compile_flag("--each", &options.each, |text| compile_each(text, has_fields))?;
        let mut fields = Vec::new();
        for text in &options.fields {
            let field = compile_field(text, each.as_ref(), &fields);
            fields.push(field.map_err(|problem| problem.in_flag("--field", text))?);
        }
        let follow = compile_flag("--follow", &options.follow, Query::for_page)?;
        let next = compile_flag("--next", &options.next, Query::for_page)?;
        let selects = has_fields || follow.is_some() || next.is_some();
        Ok(selects.then_some(Scraper { fields, each, follow, next }))
    }
}

impl Problem {
    fn in_flag(self, flag: &'static str, selector: &str) -> SelectorError {
        SelectorError { flag, selector: selector.to_owned(), problem: self }
    }
}

fn compile_flag(
    flag: &'static str,
    text: &Option<String>,
    compile: impl Fn(&str) -> Result<Query, Problem>,
) -> Result<Option<Query>, SelectorError> {
    let compile = |text| compile(text).map_err(|problem| problem.in_flag(flag, text));
    text.as_deref().map(compile).transpose()
}

fn compile_each(text: &str, has_fields: bool) -> Result<Query, Problem> {
    match Query::for_page(text)? {
        Query::Css { attribute: Some(_), .. } => Err(Problem::EachAttribute),
        _ if !has_fields => Err(Problem::EachWithoutFields),
        query => Ok(query),
    }
}

fn compile_field(text: &str, each: Option<&Query>, earlier: &[Field]) -> Result<Field, Problem> {
    let (name, selector) = text.split_once('=').ok_or(Problem::Unnamed)?;
    let name = name.trim();
    let (name, takes_all) = name.strip_suffix("[]").map_or((name, false), |name| (name, true));
    // In `a[rel=next]` the `=` belongs to the selector.
    if name.is_empty() || name.contains('[') {
        return Err(Problem::Unnamed);
    }
    if earlier.iter().any(|field| field.name == name) {
        return Err(Problem::RepeatedName);
    }
    let query = if each.is_some() { Query::parse(selector)? } else { Query::for_page(selector)? };
    if each.is_some_and(|each| each.is_json() != query.is_json()) {
        return Err(Problem::MixedKinds);
    }
    Ok(Field { name: name.to_owned(), takes_all, query })
}

impl Query {
    pub fn is_json(&self) -> bool {
        matches!(self, Query::Json { .. })
    }

    pub fn json_descents(&self) -> u32 {
        match self {
            Query::Json { descents, .. } => *descents,
            Query::Css { .. } => 0,
        }
    }

    /// A query of the whole page, where there is no `--each` element to refer to.
    fn for_page(text: &str) -> Result<Query, Problem> {
        match Query::parse(text)? {
            Query::Css { elements: None, .. } => Err(Problem::NoElement),
            query => Ok(query),
        }
    }

    fn parse(text: &str) -> Result<Query, Problem> {
        let text = text.trim();
        if text.is_empty() {
            return Err(Problem::Empty);
        }
        if text.len() > MAX_SELECTOR_BYTES || nesting(text) > MAX_SELECTOR_NESTING {
            return Err(Problem::TooComplex);
        }
        if let Some(path) = text.strip_prefix("json:") {
            let descents = path.matches("..").map(|_| 1).sum();
            let path =
                JsonPath::parse(path.trim()).map_err(|e| Problem::JsonPath(e.to_string()))?;
            return Ok(Query::Json { path, descents });
        }
        let (css, attribute) = split_attribute(text);
        let elements = if matches!(css, "" | ":scope") { None } else { Some(parse_css(css)?) };
        Ok(Query::Css { elements, attribute: attribute.map(str::to_owned) })
    }
}

/// How deeply brackets nest, outside quotes.
fn nesting(text: &str) -> usize {
    let (mut depth, mut deepest, mut quote) = (0_usize, 0, None);
    let mut characters = text.chars();
    while let Some(character) = characters.next() {
        match character {
            '\\' => _ = characters.next(),
            _ if quote.is_some() => quote = quote.filter(|&quote| quote != character),
            '"' | '\'' => quote = Some(character),
            '(' | '[' => depth += 1,
            ')' | ']' => depth = depth.saturating_sub(1),
            _ => {}
        }
        deepest = deepest.max(depth);
    }
    deepest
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

fn parse_css(css: &str) -> Result<SelectorList<Simple>, Problem> {
    let parsed = SelectorList::parse(&Parser, &mut cssparser::Parser::new(css), ParseRelative::No);
    parsed.map_err(|error| {
        Problem::Css(match error.kind {
            _ if css.starts_with('$') => "for a JSONPath, put 'json:' in front",
            _ if css.starts_with(['/', '(']) || css.starts_with("./") => {
                "XPath is not supported; write '//div/a/@href' as 'div > a@href'"
            }
            _ if css.starts_with('>') => "for the children of the --each element, write ':scope >'",
            _ if css.contains("::") => {
                "pseudo-elements are not supported; write 'a' for the text, or 'a@href' for an attribute"
            }
            ParseErrorKind::Custom(SelectorParseErrorKind::UnsupportedPseudoClassOrElement) => {
                "it has an unknown pseudo-class; use structural ones, such as :has(), :not() or :nth-child()"
            }
            ParseErrorKind::Custom(SelectorParseErrorKind::DanglingCombinator)
            | ParseErrorKind::Basic(BasicParseErrorKind::EndOfInput) => {
                "it ends too early; complete it, and quote it so that the shell leaves it whole"
            }
            _ => "check its brackets and quotes; a valid one is 'div.item > a[rel=\"next\"]@href'",
        })
    })
}
