//! Answers queries from one response.

use std::cell::OnceCell;
use std::ops::ControlFlow;

use ego_tree::NodeRef;
use encoding_rs::UTF_8;
use scraper::{Html, Node};
use serde_json::Value;
use url::Url;

use super::apply::{Filtering, Flow, Match, Unread};
use super::budget::Budget;
use super::html::Dom;
use super::json::{Json, Path};
use super::json_ld::JsonLd;
use super::link_header;
use super::query::{Query, Source};
use super::text;
use super::xpath::{Answer, DocumentOrder, XPath};
use crate::html::text::Collapsed;
use crate::limits::MAX_STEPS;
use crate::links::{Links, resolve_link};
use crate::page::{Document, LinkKind};
use crate::resolve::Base;

/// Resolving a reference takes about as long as this many moves to another node.
const STEPS_PER_LINK: usize = 50;

#[derive(Clone, Copy)]
pub(crate) enum Content<'a> {
    Html(&'a Html, &'a Base),
    Json(&'a Json),
    /// Only the headers can be read.
    Other,
}

/// A response, with the steps that its queries may take together. A query that is meant for
/// another kind of content matches nothing.
pub(super) struct Body<'a> {
    document: &'a Document<'a>,
    content: Content<'a>,
    base: Base,
    steps: Budget,
    json_descents: u32,
    json_ld: OnceCell<JsonLd>,
    order: DocumentOrder,
    language: OnceCell<Option<String>>,
}

/// Takes a match, and the element that it came from.
type Found<'f> = dyn FnMut(Match, Option<NodeRef<Node>>) -> Flow + 'f;

impl<'a> Body<'a> {
    pub fn new(document: &'a Document<'a>, content: Content<'a>, json_descents: u32) -> Self {
        let base = match content {
            Content::Html(_, base) => base.clone(),
            Content::Json(json) => json.base.clone(),
            Content::Other => Base::new(document.url, UTF_8),
        };
        Body {
            document,
            content,
            base,
            steps: Budget::new(MAX_STEPS),
            json_descents,
            json_ld: OnceCell::new(),
            order: DocumentOrder::default(),
            language: OnceCell::new(),
        }
    }

    pub fn dom(&self) -> Dom<'_> {
        Dom { base: &self.base, steps: &self.steps }
    }

    /// Whether the steps have run out, after which nothing matches.
    pub fn has_given_up(&self) -> bool {
        self.steps.is_exceeded()
    }

    /// Calls `visit` with each value of `query`, in order, until it breaks. `scope` is an item, or
    /// `None` for the whole page.
    pub fn for_each(
        &self,
        query: &Query,
        scope: Option<Match>,
        mut visit: impl FnMut(Result<Match, Unread>) -> Flow,
    ) {
        // An answer that was reached while the steps ran out may be wrong.
        let mut visit = |value: Result<Match, Unread>| {
            if self.has_given_up() { ControlFlow::Break(()) } else { visit(value) }
        };
        let mut has_matched = false;
        let _ = self.select(&query.source, scope, &mut |found, element| {
            has_matched = true;
            let language = || self.language(element);
            let (dom, url, json_descents) = (self.dom(), self.document.url, self.json_descents);
            let filtering = Filtering { dom, url, json_descents, language: &language };
            filtering.run(&query.filters, found, &mut visit)
        });
        let reads_json_ld = query.is_json() && scope.is_none();
        if let Some(JsonLd { broken: Some(text), .. }) = self.json_ld.get()
            && reads_json_ld
            && !has_matched
        {
            let _ = visit(Err(Unread { filter: "json", searches: true, input: Match::Text(text) }));
        }
    }

    /// Adds the links that the values of `query` stand for.
    pub fn add_links(&self, query: &Query, scope: Option<Match>, kind: LinkKind, to: &mut Links) {
        self.for_each_link(query, scope, |reference| {
            to.add(&self.base, reference, kind);
            ControlFlow::Continue(())
        });
    }

    /// The first of them that is an http(s) URL.
    pub fn first_link(&self, query: &Query, scope: Option<Match>) -> Option<Url> {
        let mut first = None;
        self.for_each_link(query, scope, |reference| {
            first = resolve_link(&self.base, reference).ok();
            // Items may nest, and each hold all the links of the page.
            let may_go_on = first.is_none() && self.steps.spend(STEPS_PER_LINK);
            if may_go_on { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        });
        first
    }

    fn for_each_link(
        &self,
        query: &Query,
        scope: Option<Match>,
        mut visit: impl FnMut(&str) -> Flow,
    ) {
        self.for_each(query, scope, |value| match value {
            Ok(Match::Node(node)) => self.dom().links(node).try_for_each(&mut visit),
            Ok(Match::Text(line)) if query.is_link_header() => {
                link_header::targets(line, "next").into_iter().try_for_each(&mut visit)
            }
            Ok(Match::Text(reference)) => visit(reference),
            // Each string in an array is a link too. APIs end a list with `null` or `""`.
            Ok(Match::Json(value)) => {
                let all = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
                all.iter()
                    .filter_map(Value::as_str)
                    .filter(|it| !it.is_empty())
                    .try_for_each(&mut visit)
            }
            Err(_) => ControlFlow::Continue(()),
        });
    }

    fn select(&self, source: &Source, scope: Option<Match>, found: &mut Found) -> Flow {
        let node = match (scope, self.content) {
            (Some(Match::Node(node)), _) => Some(node),
            (None, Content::Html(html, _)) => Some(html.tree.root()),
            _ => None,
        };
        match (source, node) {
            (Source::Css { elements, attribute }, Some(scope)) => {
                let mut read = |node| match attribute {
                    Some(name) => self.attribute(node, name, found),
                    None => found(Match::Node(node), Some(node)),
                };
                match elements {
                    Some(css) => self.dom().select(css, scope).try_for_each(|it| read(*it)),
                    None => read(scope),
                }
            }
            (Source::XPath(xpath), Some(scope)) => self.xpath(xpath, scope, found),
            (Source::Json(path), _) => {
                let values = self.json(path, scope);
                values.into_iter().try_for_each(|value| found(Match::Json(value), None))
            }
            (Source::Header(name), _) => {
                let mut lines = self.document.header(name.as_str()).filter(|it| !it.is_empty());
                lines.try_for_each(|line| found(Match::Text(&line), None))
            }
            (Source::Css { .. } | Source::XPath(_), None) => ControlFlow::Continue(()),
        }
    }

    fn attribute(&self, element: NodeRef<Node>, name: &str, found: &mut Found) -> Flow {
        let value = self.dom().attribute_value(element, name);
        value.iter().try_for_each(|value| found(Match::Text(value), Some(element)))
    }

    /// Elements, attributes and text read as they do by CSS. Blank text is no match.
    fn xpath(&self, xpath: &XPath, scope: NodeRef<Node>, found: &mut Found) -> Flow {
        let nodes = match xpath.evaluate(scope, &self.order, &self.steps) {
            Answer::Nodes(nodes) => nodes,
            Answer::Value(Value::Null) => Vec::new(),
            Answer::Value(value) => return found(Match::Json(&value), Some(scope)),
        };
        nodes.into_iter().try_for_each(|(node, attribute)| match (node.value(), attribute) {
            (_, Some(name)) => self.attribute(node, name, found),
            (Node::Text(run), None) if !self.steps.spend_on_reading(run) => ControlFlow::Break(()),
            (Node::Text(run), None) if run.trim().is_empty() => ControlFlow::Continue(()),
            (Node::Text(code), None) if node.parent().is_some_and(text::is_script) => {
                found(Match::Text(code.trim_ascii()), Some(node))
            }
            (Node::Text(run), None) => {
                let mut text = Collapsed::default();
                text.push(run);
                found(Match::Text(text.as_str()), Some(node))
            }
            (_, None) => found(Match::Node(node), Some(node)),
        })
    }

    fn json<'s>(&'s self, path: &Path, scope: Option<Match<'s>>) -> Vec<&'s Value> {
        match (scope, self.content) {
            (Some(Match::Json(root)), _) | (None, Content::Json(Json { root: Some(root), .. })) => {
                path.select(root)
            }
            (None, Content::Html(html, _)) => {
                let read = || JsonLd::of(html, self.dom(), self.json_descents);
                self.json_ld.get_or_init(read).select(path)
            }
            _ => Vec::new(),
        }
    }

    /// The language of an element, or else of the page.
    fn language<'s>(&'s self, element: Option<NodeRef<'s, Node>>) -> Option<&'s str> {
        let dom = self.dom();
        let of_page = || {
            let root = match self.content {
                Content::Html(html, _) => html.tree.root().children().find(|it| it.has_children()),
                Content::Json(_) | Content::Other => None,
            };
            let in_meta = |head| {
                let is_language = |name: &str| name.eq_ignore_ascii_case("content-language");
                let mut tags = dom.elements_inside(head).map(|tag| *tag);
                let meta =
                    tags.find(|&it| dom.attribute(it, "http-equiv").is_some_and(is_language));
                dom.attribute(meta?, "content")
            };
            let in_page =
                root.and_then(|it| dom.language(it).or_else(|| in_meta(it.first_child()?)));
            let lines: Vec<_> = self.document.header("content-language").collect();
            in_page.map(str::to_owned).or((!lines.is_empty()).then(|| lines.join(",")))
        };
        let own = element.and_then(|element| dom.language(element));
        own.or_else(|| self.language.get_or_init(of_page).as_deref())
    }
}
