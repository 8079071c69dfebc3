//! Answers CSS queries from an HTML tree.

use ego_tree::NodeRef;
use ego_tree::iter::Edge;
use scraper::node::Element;
use scraper::{ElementRef, Html, Node};
use selectors::matching::SelectorCaches;
use serde_json::Value;

use super::body::Body;
use super::budget::{BYTES_PER_STEP, Budget};
use super::compile::Query;
use super::matching;
use crate::html::images::{self, Lazy};
use crate::html::text::Collapsed;
use crate::html::values::source_set;
use crate::limits::MAX_SCRAPED_BYTES;
use crate::links::Links;
use crate::page::LinkKind;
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

pub(super) struct HtmlBody<'a> {
    pub html: &'a Html,
    pub base: &'a Base,
    pub steps: &'a Budget,
}

impl<'a> Body for HtmlBody<'a> {
    type Node = NodeRef<'a, Node>;

    fn root(&self) -> Self::Node {
        self.html.tree.root()
    }

    fn select(&self, query: &Query, scope: Self::Node) -> impl Iterator<Item = Self::Node> {
        let (itself, selectors) = match query {
            Query::Css { elements: None, .. } => (Some(scope), None),
            Query::Css { elements: Some(selectors), .. } => (None, Some(selectors)),
            Query::Json { .. } => (None, None),
        };
        let inside = selectors.into_iter().flat_map(move |selectors| {
            let mut caches = SelectorCaches::default();
            self.elements_inside(scope).filter(move |&element| {
                matching::matches(
                    selectors,
                    element,
                    ElementRef::wrap(scope),
                    &mut caches,
                    self.steps,
                )
            })
        });
        itself.into_iter().chain(inside.map(|element| *element))
    }

    fn value(&self, query: &Query, node: Self::Node, output: &Budget) -> Option<Value> {
        let text = match query {
            Query::Css { attribute: Some(name), .. } => self.attribute_value(node, name)?,
            _ => self.text(node),
        };
        let is_whole = !self.steps.is_exceeded();
        (is_whole && output.spend_on_text(&text)).then_some(Value::String(text))
    }

    fn add_links(&self, query: &Query, node: Self::Node, kind: LinkKind, links: &mut Links) {
        let mut add = |url| links.add(self.base, url, kind);
        if let Query::Css { attribute: Some(name), .. } = query {
            self.loaded_attribute(node, name).into_iter().for_each(add);
        } else if let Some(url) = self.link(node) {
            add(url);
        } else {
            let anchors = self.elements_inside(node).filter(|element| is_anchor(element.value()));
            anchors.filter_map(|anchor| self.link(*anchor)).for_each(add);
        }
    }
}

impl<'a> HtmlBody<'a> {
    /// Walks what is inside `scope`, but for the nodes that `hides` and their content.
    fn walk(
        &self,
        scope: NodeRef<'a, Node>,
        hides: fn(&Node) -> bool,
    ) -> impl Iterator<Item = Edge<'a, Node>> {
        let mut hidden_depth = 0_usize;
        let edges = scope.children().flat_map(|child| child.traverse());
        edges.take_while(|_| self.steps.spend(1)).filter(move |edge| match edge {
            Edge::Open(node) if hidden_depth > 0 || hides(node.value()) => {
                hidden_depth += 1;
                false
            }
            Edge::Close(_) if hidden_depth > 0 => {
                hidden_depth -= 1;
                false
            }
            _ => true,
        })
    }

    /// The content of a `template` is a fragment of its own, and no part of the page.
    fn elements_inside(&self, scope: NodeRef<'a, Node>) -> impl Iterator<Item = ElementRef<'a>> {
        self.walk(scope, Node::is_fragment).filter_map(|edge| match edge {
            Edge::Open(node) => ElementRef::wrap(node),
            Edge::Close(_) => None,
        })
    }

    /// The text as a reader sees it: without scripts and styles, and with a space between lines.
    fn text(&self, node: NodeRef<'a, Node>) -> String {
        let is_code = |node: &Node| {
            node.as_element().is_some_and(|e| matches!(e.name(), "script" | "style" | "template"))
        };
        // The spaces in a script that is asked for, such as JSON-LD, are part of its data.
        if node.value().as_element().is_some_and(|element| element.name() == "script")
            && let Some(only) = node.first_child().filter(|child| !child.has_siblings())
            && let Node::Text(code) = only.value()
            && self.pay_for(code)
        {
            return code.trim_ascii().to_owned();
        }
        let mut text = Collapsed::default();
        for edge in self.walk(node, is_code) {
            let (Edge::Open(node) | Edge::Close(node)) = edge;
            match (node.value(), edge) {
                (Node::Text(run), Edge::Open(_)) if self.pay_for(run) => text.push(run),
                (Node::Element(element), _) if breaks_line(element) => text.push(" "),
                _ => {}
            }
            // The caller will refuse it, so there is no point in letting it grow.
            if text.as_str().len() > MAX_SCRAPED_BYTES {
                break;
            }
        }
        text.as_str().to_owned()
    }

    /// An attribute as a field holds it: absolute, if it is a link.
    fn attribute_value(&self, node: NodeRef<'a, Node>, name: &str) -> Option<String> {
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
    fn absolute(&self, reference: &str) -> String {
        let resolved = self.base.resolve(reference).ok().filter(|_| !reference.is_empty());
        resolved.map_or_else(|| reference.to_owned(), String::from)
    }

    fn link(&self, node: NodeRef<'a, Node>) -> Option<&'a str> {
        let is_frame = matches!(node.value().as_element()?.name(), "frame" | "iframe");
        self.attribute(node, if is_frame { "src" } else { "href" })
    }

    /// An attribute as it is once a lazy image has loaded.
    fn loaded_attribute(&self, node: NodeRef<'a, Node>, name: &str) -> Option<&'a str> {
        let image =
            ElementRef::wrap(node).filter(|it| matches!(it.value().name(), "img" | "source"));
        let is_paid = |&image: &ElementRef| {
            let mut attributes = images::parts(image).flat_map(|part| part.value().attrs());
            attributes.all(|(_, value)| self.steps.spend(1) && self.pay_for(value))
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

    fn attribute(&self, node: NodeRef<'a, Node>, name: &str) -> Option<&'a str> {
        // In SVG the parser has moved the prefix into a namespace.
        let name = name.strip_prefix("xlink:").unwrap_or(name);
        let attributes = node.value().as_element()?.attrs();
        let (_, value) = attributes
            .take_while(|_| self.steps.spend(1))
            .find(|(found, _)| found.eq_ignore_ascii_case(name))?;
        self.pay_for(value).then_some(value)
    }

    /// Matches may nest, so the same text can be read many times over.
    fn pay_for(&self, text: &str) -> bool {
        self.steps.spend(text.len() / BYTES_PER_STEP)
    }
}

fn is_anchor(element: &Element) -> bool {
    matches!(element.name(), "a" | "area")
}

#[rustfmt::skip]
fn breaks_line(element: &Element) -> bool {
    matches!(
        element.name(),
        "address" | "article" | "aside" | "blockquote" | "br" | "caption" | "dd" | "details" | "div"
            | "dl" | "dt" | "figcaption" | "figure" | "footer" | "form" | "h1" | "h2" | "h3" | "h4"
            | "h5" | "h6" | "header" | "hr" | "li" | "main" | "nav" | "ol" | "option" | "p" | "pre"
            | "section" | "summary" | "table" | "td" | "th" | "tr" | "ul"
    )
}
