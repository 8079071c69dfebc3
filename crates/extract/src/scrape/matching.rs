//! Matches CSS selectors at a bounded cost.
//!
//! An innocent selector can take quadratic time on the wrong page: `h1 ~ p` looks at every earlier
//! sibling of every paragraph. So the engine sees the tree through [`Metered`], which charges for
//! each step and leads nowhere once the budget is spent.

use html5ever::Namespace;
use scraper::ElementRef;
use scraper::selector::{CssLocalName, CssString, PseudoElement};
use selectors::attr::{AttrSelectorOperation, CaseSensitivity, NamespaceConstraint};
use selectors::bloom::BloomFilter;
use selectors::matching::{
    ElementSelectorFlags, MatchingContext, MatchingForInvalidation, MatchingMode,
    NeedsSelectorFlags, QuirksMode, SelectorCaches, matches_selector,
};
use selectors::parser::Selector;
use selectors::{Element, OpaqueElement};

use super::budget::{BYTES_PER_STEP, Budget};
use super::css::{Contains, Dialect, single_spaced};
use super::text;

/// Whether `element` matches, with `scope` as `:scope`. Always false once `steps` is spent.
pub(super) fn matches(
    selectors: &[Selector<Dialect>],
    element: ElementRef,
    scope: Option<ElementRef>,
    caches: &mut SelectorCaches,
    steps: &Budget,
) -> bool {
    let mut context = MatchingContext::new(
        MatchingMode::Normal,
        None,
        caches,
        QuirksMode::NoQuirks,
        NeedsSelectorFlags::No,
        MatchingForInvalidation::No,
    );
    context.scope_element = scope.map(|scope| scope.opaque());
    let element = Metered { element, steps };
    // An answer that was reached while the tree seemed to end may be wrong.
    selectors.iter().any(|selector| matches_selector(selector, 0, None, &element, &mut context))
        && !steps.is_exceeded()
}

#[derive(Clone, Debug)]
struct Metered<'a> {
    element: ElementRef<'a>,
    steps: &'a Budget,
}

impl<'a> Metered<'a> {
    fn step_to(&self, element: Option<ElementRef<'a>>) -> Option<Self> {
        Some(Metered { element: element.filter(|_| self.steps.spend(1))?, steps: self.steps })
    }

    fn pay_for_reading(&self, attribute: &str) -> bool {
        let attributes = self.element.value().attrs();
        let lengths =
            attributes.map(|(name, value)| if name == attribute { value.len() } else { 0 });
        self.steps.spend(lengths.map(|length| 1 + length / BYTES_PER_STEP).sum())
    }
}

impl Element for Metered<'_> {
    type Impl = Dialect;

    fn parent_element(&self) -> Option<Self> {
        self.step_to(self.element.parent_element())
    }

    fn prev_sibling_element(&self) -> Option<Self> {
        self.step_to(self.element.prev_sibling_element())
    }

    fn next_sibling_element(&self) -> Option<Self> {
        self.step_to(self.element.next_sibling_element())
    }

    fn first_element_child(&self) -> Option<Self> {
        self.step_to(self.element.first_element_child())
    }

    fn attr_matches(
        &self,
        namespace: &NamespaceConstraint<&Namespace>,
        name: &CssLocalName,
        operation: &AttrSelectorOperation<&CssString>,
    ) -> bool {
        self.pay_for_reading(&name.0) && self.element.attr_matches(namespace, name, operation)
    }

    fn has_class(&self, name: &CssLocalName, case: CaseSensitivity) -> bool {
        // scraper's own method interns every class, which takes quadratic time if there are many.
        let classes = self.element.value().attrs().find(|(name, _)| *name == "class");
        let mut classes = classes.into_iter().flat_map(|(_, value)| value.split_ascii_whitespace());
        self.pay_for_reading("class")
            && classes.any(|class| case.eq(class.as_bytes(), name.0.as_bytes()))
    }

    fn match_non_ts_pseudo_class(
        &self,
        wanted: &Contains,
        _: &mut MatchingContext<Dialect>,
    ) -> bool {
        single_spaced(&text::visible(*self.element, self.steps)).contains(&wanted.0)
    }

    // The rest take constant time.

    fn opaque(&self) -> OpaqueElement {
        self.element.opaque()
    }

    fn has_id(&self, id: &CssLocalName, case: CaseSensitivity) -> bool {
        self.element.has_id(id, case)
    }

    fn has_local_name(&self, name: &CssLocalName) -> bool {
        self.element.has_local_name(name)
    }

    fn has_namespace(&self, namespace: &Namespace) -> bool {
        self.element.has_namespace(namespace)
    }

    fn is_same_type(&self, other: &Self) -> bool {
        self.element.is_same_type(&other.element)
    }

    fn is_html_element_in_html_document(&self) -> bool {
        self.element.is_html_element_in_html_document()
    }

    fn is_empty(&self) -> bool {
        self.element.is_empty()
    }

    fn is_root(&self) -> bool {
        self.element.is_root()
    }

    // A parsed page has no state, pseudo-elements or shadow trees.

    fn match_pseudo_element(&self, _: &PseudoElement, _: &mut MatchingContext<Dialect>) -> bool {
        false
    }

    fn is_pseudo_element(&self) -> bool {
        false
    }

    fn is_link(&self) -> bool {
        false
    }

    fn has_custom_state(&self, _: &CssLocalName) -> bool {
        false
    }

    fn parent_node_is_shadow_root(&self) -> bool {
        false
    }

    fn containing_shadow_host(&self) -> Option<Self> {
        None
    }

    fn is_html_slot_element(&self) -> bool {
        false
    }

    fn is_part(&self, _: &CssLocalName) -> bool {
        false
    }

    fn imported_part(&self, _: &CssLocalName) -> Option<CssLocalName> {
        None
    }

    fn apply_selector_flags(&self, _: ElementSelectorFlags) {}

    fn add_element_unique_hashes(&self, _: &mut BloomFilter) -> bool {
        false
    }
}
