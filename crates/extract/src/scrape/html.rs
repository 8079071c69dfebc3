//! Selects elements of an HTML tree by CSS, and reads them.

use ego_tree::NodeRef;
use scraper::node::Element;
use scraper::{ElementRef, Node};
use selectors::matching::SelectorCaches;

use super::budget::Budget;
use super::css::Css;
use super::{matching, text};
use crate::html::images::{self, Lazy};
use crate::html::values::source_set;
use crate::limits::{MAX_SCRAPED_BYTES, MAX_VALUE_BYTES};
use crate::resolve::Base;

/// The attributes that hold one URL: the standard's, and some that scripts have made common.
const URL_ATTRIBUTES: [&str; 15] = [
    "action",
    "background",
    "cite",
    "data",
    "data-href",
    "data-lazy-src",
    "data-original",
    "data-src",
    "data-url",
    "formaction",
    "href",
    "longdesc",
    "poster",
    "src",
    "xlink:href",
];
const SOURCE_SET_ATTRIBUTES: [&str; 3] = ["data-srcset", "imagesrcset", "srcset"];

/// Reads the nodes of one page. Once `steps` is spent, its answers may be incomplete.
#[derive(Clone, Copy)]
pub(crate) struct Dom<'a> {
    pub base: &'a Base,
    pub steps: &'a Budget,
}

impl<'a> Dom<'a> {
    /// The elements that match, in document order: those inside `scope`, and then those that a
    /// selector reaches by `:scope +` or `:scope ~`.
    pub fn select(
        self,
        css: &'a Css,
        scope: NodeRef<'a, Node>,
    ) -> impl Iterator<Item = ElementRef<'a>> {
        let inside = self.elements_inside(scope).map(|element| (element, css.selectors.slice()));
        let siblings = scope.next_siblings().take_while(move |_| self.steps.spend(1));
        let beyond = (siblings.filter_map(ElementRef::wrap).take(css.reach))
            .flat_map(move |sibling| [sibling].into_iter().chain(self.elements_inside(*sibling)))
            .map(|element| (element, css.outward.as_slice()));
        let (scope, mut caches) = (ElementRef::wrap(scope), SelectorCaches::default());
        inside.chain(beyond).filter_map(move |(element, selectors)| {
            matching::matches(selectors, element, scope, &mut caches, self.steps).then_some(element)
        })
    }

    pub fn elements_inside(self, scope: NodeRef<'a, Node>) -> impl Iterator<Item = ElementRef<'a>> {
        text::descendants(scope, self.steps).filter_map(ElementRef::wrap)
    }

    /// The text as a reader sees it.
    pub fn text(self, node: NodeRef<'a, Node>) -> String {
        text::visible(node, self.steps)
    }

    /// The element's markup, with its own tags.
    pub fn html(self, element: ElementRef<'a>) -> String {
        if self.pay_for_all(element) { element.html() } else { String::new() }
    }

    /// Pays for writing an element out, and returns whether that is allowed.
    pub fn pay_for_all(self, element: ElementRef<'a>) -> bool {
        const STEPS_PER_NODE: usize = 8;
        let mut bytes = 0;
        for node in element.descendants().take_while(|_| self.steps.spend(STEPS_PER_NODE)) {
            bytes += match node.value() {
                Node::Text(text) => text.len(),
                Node::Element(it) => {
                    let attributes = it.attrs().map(|(name, value)| name.len() + value.len());
                    it.name().len() + attributes.sum::<usize>()
                }
                _ => 0,
            };
            if bytes > MAX_VALUE_BYTES {
                self.steps.exhaust();
            }
        }
        self.steps.spend(bytes / 2)
    }

    /// The references that an element stands for: its own, or else those of the links inside it.
    pub fn links(self, node: NodeRef<'a, Node>) -> impl Iterator<Item = &'a str> {
        let own = self.link(node);
        let inside = own.is_none().then(|| self.elements_inside(node)).into_iter().flatten();
        let anchors = inside.filter(|element| is_anchor(element.value()));
        own.into_iter().chain(anchors.filter_map(move |anchor| self.link(*anchor)))
    }

    /// The language of the nearest element that names one.
    pub fn language(self, node: NodeRef<'a, Node>) -> Option<&'a str> {
        let around = [node].into_iter().chain(node.ancestors());
        let of = |node| self.attribute(node, "lang").or_else(|| self.attribute(node, "xml:lang"));
        around.take_while(|_| self.steps.spend(1)).find_map(of)
    }

    /// An attribute as a field holds it: absolute, if it is a link.
    pub fn attribute_value(self, node: NodeRef<'a, Node>, name: &str) -> Option<String> {
        let value = self.loaded_attribute(node, name)?;
        let lazy = Lazy::of(name.as_bytes(), value.as_bytes());
        let is_among = |names: &[&str]| names.iter().any(|known| known.eq_ignore_ascii_case(name));
        if is_among(&URL_ATTRIBUTES) || lazy == Some(Lazy::Source) {
            return Some(self.absolute(value));
        }
        if !is_among(&SOURCE_SET_ATTRIBUTES) && lazy != Some(Lazy::SourceSet) {
            return Some(value.to_owned());
        }
        let mut set = String::new();
        for candidate in source_set(value) {
            if set.len() > MAX_SCRAPED_BYTES {
                break;
            }
            let separator = if set.is_empty() { "" } else { ", " };
            let url = self.absolute(candidate.url);
            set += format!("{separator}{url} {}", candidate.descriptors).trim_end();
        }
        Some(set)
    }

    /// A reference that is empty or cannot be resolved stays as it was written.
    fn absolute(self, reference: &str) -> String {
        let resolved = self.base.resolve(reference).ok().filter(|_| !reference.is_empty());
        resolved.map_or_else(|| reference.to_owned(), String::from)
    }

    fn link(self, node: NodeRef<'a, Node>) -> Option<&'a str> {
        let is_frame = matches!(node.value().as_element()?.name(), "frame" | "iframe");
        self.attribute(node, if is_frame { "src" } else { "href" })
    }

    /// An attribute as it is once a lazy image has loaded.
    pub fn loaded_attribute(self, node: NodeRef<'a, Node>, name: &str) -> Option<&'a str> {
        let image =
            ElementRef::wrap(node).filter(|it| matches!(it.value().name(), "img" | "source"));
        let is_paid = |&image: &ElementRef| {
            let mut attributes = images::parts(image).flat_map(|part| part.value().attrs());
            attributes.all(|(_, value)| self.steps.spend(1) && self.steps.spend_on_reading(value))
        };
        let loaded = if name.eq_ignore_ascii_case("src") {
            image.filter(is_paid).and_then(images::url)
        } else if name.eq_ignore_ascii_case("srcset") {
            image.filter(is_paid).and_then(|image| images::lazy(image, Lazy::SourceSet))
        } else {
            None
        };
        loaded.or_else(|| self.attribute(node, name))
    }

    pub fn attribute(self, node: NodeRef<'a, Node>, name: &str) -> Option<&'a str> {
        // In SVG the parser has moved the prefix into a namespace.
        let name = name.strip_prefix("xlink:").unwrap_or(name);
        let attributes = node.value().as_element()?.attrs();
        let (_, value) = attributes
            .take_while(|_| self.steps.spend(1))
            .find(|(found, _)| found.eq_ignore_ascii_case(name))?;
        self.steps.spend_on_reading(value).then_some(value)
    }
}

fn is_anchor(element: &Element) -> bool {
    matches!(element.name(), "a" | "area")
}
