//! What can be wrong with a selector, and how to mend it.

/// The parsers recurse into brackets, and a job may come from anyone who can reach the API.
pub(super) const MAX_SELECTOR_BYTES: usize = 2048;
pub(super) const MAX_SELECTOR_NESTING: usize = 8;
pub(super) const MAX_FILTERS: usize = 8;
/// Each is named in every record.
pub(super) const MAX_REMOVALS: usize = 32;

/// A selector that cannot be used.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{flag} '{selector}': {problem}")]
pub struct SelectorError {
    flag: &'static str,
    selector: String,
    problem: Problem,
}

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub(crate) enum Problem {
    #[error("the field has no name; write NAME=SELECTOR, as in 'title=h1'")]
    Unnamed,
    #[error("it needs a name of up to 200 bytes; write NAME=SELECTOR, as in 'after=json:$.next'")]
    UnnamedCursor,
    #[error("an earlier field has the same name; rename one, or join the selectors with a comma")]
    RepeatedName,
    #[error("the selector is empty; give CSS such as 'h1' or 'a@href', or 'json:' and a JSONPath")]
    Empty,
    #[error(
        "the selector is too complex; keep it within {MAX_SELECTOR_BYTES} bytes, \
         {MAX_SELECTOR_NESTING} levels of brackets and {MAX_FILTERS} filters"
    )]
    TooComplex,
    #[error("this is not valid CSS: {0}")]
    Css(&'static str),
    #[error("this is not valid JSONPath ({0}); write it as in 'json:$.items[*].name'")]
    JsonPath(String),
    #[error("this is not valid XPath 1.0: {0}")]
    XPath(String),
    #[error("this is not the name of a header; write it as in 'header:Last-Modified'")]
    HeaderName,
    #[error("cookies are secrets, and are kept out of records; choose another header")]
    SecretHeader,
    #[error(
        "'{0}' is not a filter; there are number, date, re:PATTERN, url, own, html, markdown \
         and json:PATH"
    )]
    UnknownFilter(String),
    #[error("'{0}' is not a filter; if it is an element in a union, write './{0}'")]
    UnionOrFilter(String),
    #[error(
        "a filter's name follows a '|' in the pattern; for the filter, put a space before that \
         '|', and for a choice, use a group as in 're:(?:pdf|html)'"
    )]
    ChoiceOrFilter,
    #[error("this is not a valid regular expression ({0}); write it as in 're:(\\d+) kg'")]
    Regex(String),
    #[error("'{0}' does not say how to read it; name a language as in 'number:de' or 'date:en-GB'")]
    Language(String),
    #[error("'{0}' reads an element; put it straight after CSS or XPath that selects one")]
    NeedsElement(&'static str),
    #[error("this names no element; put CSS before the '@', as in 'a@href'")]
    NoElement,
    #[error("this gives no link; end it with an element, an attribute, re:, url or json:")]
    NoLink,
    #[error(
        "it must select elements or JSON values; move the '@' part or the filter to a --field, \
         as in 'url=@href'"
    )]
    EachOfText,
    #[error("it must select elements; give CSS or XPath with no '@' part and no filter")]
    NotElements,
    #[error("it may be given {MAX_REMOVALS} times at most; join some selectors with commas")]
    TooManyRemovals,
    #[error("there is nothing to read from each match; add a --field, as in 'title=h2'")]
    EachWithoutFields,
    #[error(
        "--each and its fields must be of one kind; use CSS or XPath for all, or 'json:' for all. \
         For JSON inside an element, write 'script | json:$.name'"
    )]
    MixedKinds,
}

impl Problem {
    pub fn in_flag(self, flag: &'static str, selector: &str) -> SelectorError {
        SelectorError { flag, selector: selector.to_owned(), problem: self }
    }
}
