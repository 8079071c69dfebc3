//! Compiles a job's selectors, and checks that each suits its flag.

use honeybee_core::spec::ExtractOptions;

use super::problem::{Problem, SelectorError};
use super::query::{FieldType, Query};

/// A job's selectors, compiled.
#[derive(Debug)]
pub(crate) struct Scraper {
    pub(super) fields: Vec<Field>,
    pub(super) each: Option<Query>,
    pub(super) detail: Option<Query>,
    pub(super) detail_fields: Vec<Field>,
    pub(super) follow: Option<Query>,
    pub(super) next: Option<Query>,
    pub(super) cursor: Option<Query>,
}

#[derive(Debug)]
pub(super) struct Field {
    pub name: String,
    /// Written `NAME[]`.
    pub takes_all: bool,
    pub query: Query,
}

impl Scraper {
    /// `None` if there are no selectors.
    pub fn compile(options: &ExtractOptions) -> Result<Option<Scraper>, SelectorError> {
        let has_fields = !options.fields.is_empty() || options.detail.is_some();
        let each = compile_flag("--each", &options.each, |text| compile_each(text, has_fields))?;
        let fields = compile_fields("--field", &options.fields, each.as_ref())?;
        let detail = compile_flag("--detail", &options.detail, |text| {
            compile_inside(text, each.as_ref())?.of_links()
        })?;
        let detail_fields = compile_fields("--detail-field", &options.detail_fields, None)?;
        let follow = compile_flag("--follow", &options.follow, compile_links)?;
        let next = compile_flag("--next", &options.next, compile_links)?;
        let cursor = compile_flag("--cursor", &options.cursor, compile_cursor)?;
        let selects = has_fields || follow.is_some() || next.is_some() || cursor.is_some();
        Ok(selects.then_some(Scraper { fields, each, detail, detail_fields, follow, next, cursor }))
    }
}

/// The type of the values of `NAME=SELECTOR`, if its last filter decides that.
pub fn field_type(field: &str) -> Option<FieldType> {
    Query::parse(field.split_once('=')?.1).ok()?.field_type()
}

fn compile_flag(
    flag: &'static str,
    text: &Option<String>,
    compile: impl Fn(&str) -> Result<Query, Problem>,
) -> Result<Option<Query>, SelectorError> {
    let compile = |text| compile(text).map_err(|problem| problem.in_flag(flag, text));
    text.as_deref().map(compile).transpose()
}

fn compile_links(text: &str) -> Result<Query, Problem> {
    Query::for_page(text)?.of_links()
}

fn compile_cursor(text: &str) -> Result<Query, Problem> {
    /// Each step of a dotted path may become a level of JSON.
    const MAX_NAME_BYTES: usize = 200;
    // `page[after]` is a name, but in `a[rel=next]` and `json:$[?@.a==1]` the `=` is the selector's.
    let is_name = |name: &str| {
        (1..=MAX_NAME_BYTES).contains(&name.len())
            && name.matches('[').count() == name.matches(']').count()
    };
    let named = text.split_once('=').filter(|(name, _)| is_name(name.trim()));
    Query::for_page(named.ok_or(Problem::UnnamedCursor)?.1)
}

fn compile_each(text: &str, has_fields: bool) -> Result<Query, Problem> {
    match Query::for_page(text)? {
        query if !query.gives_elements() && !query.gives_json() => Err(Problem::EachOfText),
        _ if !has_fields => Err(Problem::EachWithoutFields),
        query => Ok(query),
    }
}

fn compile_fields(
    flag: &'static str,
    texts: &[String],
    each: Option<&Query>,
) -> Result<Vec<Field>, SelectorError> {
    let mut fields = Vec::new();
    for text in texts {
        let field = compile_field(text, each, &fields);
        fields.push(field.map_err(|problem| problem.in_flag(flag, text))?);
    }
    Ok(fields)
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
    Ok(Field { name: name.to_owned(), takes_all, query: compile_inside(selector, each)? })
}

/// A query of each item, or of the whole page if there are none.
fn compile_inside(text: &str, each: Option<&Query>) -> Result<Query, Problem> {
    match each {
        Some(each) => Query::parse(text)?.inside(each),
        None => Query::for_page(text),
    }
}
