//! CSS selectors: the structural ones of the standard, and `:contains()`.

use std::fmt;

use cssparser::{BasicParseErrorKind, CowRcStr, ParseError, ParseErrorKind, ToCss};
use html5ever::Namespace;
use scraper::selector::{CssLocalName, CssString, PseudoElement};
use selectors::parser::{
    Combinator, Component, NonTSPseudoClass, ParseRelative, Selector, SelectorParseErrorKind,
};
use selectors::{SelectorImpl, SelectorList};

use super::pipeline;
use super::problem::{MAX_SELECTOR_BYTES, Problem};

/// A list of selectors.
#[derive(Debug)]
pub(crate) struct Css {
    pub(super) selectors: SelectorList<Dialect>,
    /// Those of them that lead out of the scope, as `:scope + tr` does.
    pub(super) outward: Vec<Selector<Dialect>>,
    /// How many of the scope's next siblings those can reach.
    pub(super) reach: usize,
}

impl Css {
    pub fn parse(css: &str) -> Result<Css, Problem> {
        if css.len() > MAX_SELECTOR_BYTES {
            return Err(Problem::TooComplex);
        }
        pipeline::bars(css)?;
        let mut input = cssparser::Parser::new(css);
        let selectors = SelectorList::parse(&Dialect, &mut input, ParseRelative::No)
            .map_err(|error| Problem::Css(advice(css, &error.kind)))?;
        let outward: Vec<_> =
            selectors.slice().iter().filter(|it| reach(it) > 0).cloned().collect();
        Ok(Css { reach: outward.iter().map(reach).max().unwrap_or(0), selectors, outward })
    }
}

/// Whether a browser would take `text` as a selector. It knows none of our additions.
pub fn is_standard_css(text: &str) -> bool {
    Css::parse(text).is_ok() && scraper::Selector::parse(text).is_ok()
}

fn reach(selector: &Selector<Dialect>) -> usize {
    let mut siblings = 0_usize;
    // From right to left.
    for component in selector.iter_raw_match_order() {
        match component {
            Component::Scope => return siblings,
            Component::Combinator(Combinator::NextSibling) => siblings = siblings.saturating_add(1),
            Component::Combinator(Combinator::LaterSibling) => siblings = usize::MAX,
            Component::Combinator(_) => siblings = 0,
            _ => {}
        }
    }
    0
}

fn advice(css: &str, error: &ParseErrorKind<SelectorParseErrorKind>) -> &'static str {
    match error {
        _ if css.starts_with('$') => "for a JSONPath, put 'json:' in front",
        _ if css.starts_with(['/', '(']) || css.starts_with("./") => {
            "for XPath, put 'xpath:' in front"
        }
        _ if css.starts_with('>') => "for the children of the --each element, write ':scope >'",
        _ if css.starts_with(['+', '~']) => "for what follows the --each element, write ':scope +'",
        _ if css.contains("::") => {
            "pseudo-elements are not supported; write 'a' for the text, 'a | own' for its own text, \
             or 'a@href' for an attribute"
        }
        ParseErrorKind::Custom(SelectorParseErrorKind::UnsupportedPseudoClassOrElement) => {
            "it has an unknown pseudo-class; there are :contains() and the structural ones, such as \
             :has(), :not() or :nth-child()"
        }
        ParseErrorKind::Custom(SelectorParseErrorKind::DanglingCombinator)
        | ParseErrorKind::Basic(BasicParseErrorKind::EndOfInput) => {
            "it ends too early; complete it, and quote it so that the shell leaves it whole"
        }
        _ => "check its brackets and quotes; a valid one is 'div.item > a[rel=\"next\"]@href'",
    }
}

/// scraper's selectors, with one pseudo-class more.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Dialect;

/// `:contains("text")`, with one space for each run of white space.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Contains(pub String);

impl SelectorImpl for Dialect {
    type AttrValue = CssString;
    type Identifier = CssLocalName;
    type LocalName = CssLocalName;
    type NamespacePrefix = CssLocalName;
    type NamespaceUrl = Namespace;
    type BorrowedNamespaceUrl = Namespace;
    type BorrowedLocalName = CssLocalName;
    type NonTSPseudoClass = Contains;
    type PseudoElement = PseudoElement;
    type ExtraMatchingData<'a> = ();
}

impl<'i> selectors::Parser<'i> for Dialect {
    type Impl = Dialect;
    type Error = SelectorParseErrorKind;

    fn parse_is_and_where(&self) -> bool {
        true
    }

    fn parse_has(&self) -> bool {
        true
    }

    /// As in jQuery, the quotes may be left out.
    fn parse_non_ts_functional_pseudo_class(
        &self,
        name: CowRcStr<'i>,
        input: &mut cssparser::Parser<'i>,
        _after_part: bool,
    ) -> Result<Contains, ParseError<Self::Error>> {
        if !name.eq_ignore_ascii_case("contains") {
            return Err(ParseError::custom(
                SelectorParseErrorKind::UnsupportedPseudoClassOrElement,
            ));
        }
        let text = input.try_parse(cssparser::Parser::expect_string_cloned).unwrap_or_else(|_| {
            let start = input.position();
            while input.next().is_ok() {}
            input.slice_from(start).trim().into()
        });
        Ok(Contains(single_spaced(&text)))
    }
}

/// A space that does not break looks like any other, so it counts as one.
pub(super) fn single_spaced(text: &str) -> String {
    let mut spaced = String::with_capacity(text.len());
    for character in text.chars() {
        if !character.is_whitespace() {
            spaced.push(character);
        } else if !spaced.ends_with(' ') {
            spaced.push(' ');
        }
    }
    spaced
}

impl NonTSPseudoClass for Contains {
    fn is_active_or_hover(&self) -> bool {
        false
    }

    fn is_user_action_state(&self) -> bool {
        false
    }
}

impl ToCss for Contains {
    fn to_css<W: fmt::Write>(&self, out: &mut W) -> fmt::Result {
        out.write_str(":contains(")?;
        cssparser::serialize_string(&self.0, out)?;
        out.write_char(')')
    }
}
