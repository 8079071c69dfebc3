//! Passes a match through its filters.

use std::borrow::Cow;
use std::ops::ControlFlow;

use ego_tree::NodeRef;
use encoding_rs::UTF_8;
use regex::{Captures, Regex};
use scraper::{ElementRef, Node};
use serde_json::Value;
use url::Url;

use super::budget::Budget;
use super::filter::Filter;
use super::html::Dom;
use super::json::{self, Path};
use super::{number, text};
use crate::limits::MAX_JSON_BYTES;
use crate::locale::Locale;
use crate::media_type::Syntax;
use crate::page::Document;
use crate::{date, html, markdown};

/// What a selector or a filter gives.
#[derive(Clone, Copy)]
pub(super) enum Match<'a> {
    Node(NodeRef<'a, Node>),
    Text(&'a str),
    Json(&'a Value),
}

/// What a filter could not read.
pub(super) struct Unread<'a> {
    pub filter: &'static str,
    /// See [`Filter::searches`].
    pub searches: bool,
    pub input: Match<'a>,
}

/// Whether more matches are wanted.
pub(super) type Flow = ControlFlow<()>;
type Next<'n> = dyn FnMut(Match) -> Flow + 'n;

/// What filters need to know of the page around a match.
pub(super) struct Filtering<'a> {
    pub dom: Dom<'a>,
    pub url: &'a Url,
    pub json_descents: u32,
    pub language: &'a dyn Fn() -> Option<&'a str>,
}

impl Filtering<'_> {
    /// Calls `visit` with all that comes out of the last filter. JSON's null passes through any.
    pub fn run(
        &self,
        filters: &[Filter],
        input: Match,
        visit: &mut dyn FnMut(Result<Match, Unread>) -> Flow,
    ) -> Flow {
        let (Some((filter, rest)), false) =
            (filters.split_first(), matches!(input, Match::Json(Value::Null)))
        else {
            return visit(Ok(input));
        };
        let flow = self.apply(filter, input, &mut |output| self.run(rest, output, visit));
        let (filter, searches) = (filter.name(), filter.searches());
        flow.unwrap_or_else(|| visit(Err(Unread { filter, searches, input })))
    }

    /// `None` if the filter cannot read `input`.
    fn apply(&self, filter: &Filter, input: Match, next: &mut Next) -> Option<Flow> {
        let (dom, language) = (self.dom, || (self.language)());
        let text = match (filter, input) {
            (Filter::Number(_), Match::Json(Value::Number(_))) => return Some(next(input)),
            (Filter::Number(tag), _) => {
                let text = match input {
                    Match::Node(node) => {
                        self.paid(text::with_numbers_apart(node, dom.steps).into())
                    }
                    _ => self.text(input),
                };
                let number = number::parse(&text?, Locale::new(tag.as_deref().or_else(language)))?;
                return Some(next(Match::Json(&number.into())));
            }
            (Filter::Date(tag), _) => self.date(input, tag.as_deref().or_else(language))?,
            (Filter::Pattern(pattern), _) => return self.search(pattern, &self.text(input)?, next),
            (Filter::Url, _) => self.url(input)?,
            (Filter::Own, Match::Node(node)) => text::own(node, dom.steps),
            (Filter::Html, Match::Node(node)) => dom.html(element(node)?),
            (Filter::Own | Filter::Html, _) => return None,
            (Filter::Markdown, Match::Node(node)) => self.markdown(element(node)?)?,
            (Filter::Markdown, _) => self.markdown_of_markup(&self.text(input)?)?,
            (Filter::Json(path), Match::Json(root @ (Value::Array(_) | Value::Object(_)))) => {
                return Some(select(path, root, next));
            }
            (Filter::Json(path), _) => return self.json(path, &self.text(input)?, next),
        };
        Some(next(Match::Text(&text)))
    }

    /// `None` for a JSON array or object.
    fn text<'m>(&self, input: Match<'m>) -> Option<Cow<'m, str>> {
        self.paid(match input {
            Match::Node(node) => self.dom.text(node).into(),
            Match::Text(text) => text.into(),
            Match::Json(Value::String(text)) => text.into(),
            Match::Json(Value::Array(_) | Value::Object(_)) => return None,
            Match::Json(other) => other.to_string().into(),
        })
    }

    /// A filter takes about a step for each byte.
    fn paid<'m>(&self, text: Cow<'m, str>) -> Option<Cow<'m, str>> {
        self.dom.steps.spend(1 + text.len()).then_some(text)
    }

    /// A `time` element says its date for machines, while its text may be "2 days ago".
    fn date(&self, input: Match, language: Option<&str>) -> Option<String> {
        let read = |input| date::parse(&self.text(input)?, language);
        let declared = match input {
            Match::Node(node) => self.dom.attribute(node, "datetime"),
            _ => None,
        };
        Some(declared.map(Match::Text).and_then(read).or_else(|| read(input))?.to_string())
    }

    /// Each match gives the first of its groups that took part, or else all of itself.
    fn search(&self, pattern: &Regex, text: &str, next: &mut Next) -> Option<Flow> {
        // One search takes linear time, but each may read all the text that is left.
        const BYTES_PER_STEP: usize = 64;
        let pay = |groups: &Captures| {
            self.dom.steps.spend(1 + (text.len() - groups.get_match().end()) / BYTES_PER_STEP)
        };
        let matches = pattern.captures_iter(text).take_while(pay);
        let mut matches = matches.filter(|groups| !groups[0].is_empty()).peekable();
        matches.peek()?;
        Some(matches.try_for_each(|groups| {
            let group = groups.iter().skip(1).flatten().next().unwrap_or(groups.get_match());
            next(Match::Text(group.as_str()))
        }))
    }

    /// An element gives its `src` or `href`, or else the first link inside it, or else its text.
    fn url(&self, input: Match) -> Option<String> {
        let dom = self.dom;
        let linked = match input {
            Match::Node(it) => dom.loaded_attribute(it, "src").or_else(|| dom.links(it).next()),
            _ => None,
        };
        let reference = self.text(linked.map_or(input, Match::Text))?;
        // Nearly any text would pass for a relative URL.
        let is_prose = matches!(input, Match::Node(_))
            && linked.is_none()
            && (reference.contains(' ') || !reference.contains('/'));
        if is_prose || reference.trim().is_empty() {
            return None;
        }
        dom.base.resolve(&reference).ok().map(String::from)
    }

    fn markdown(&self, element: ElementRef) -> Option<String> {
        let base = self.dom.pay_for_all(element).then_some(self.dom.base)?;
        let markdown = markdown::convert_element(element, base);
        if markdown.truncated {
            self.dom.steps.exhaust();
        }
        self.paid(markdown.text.trim_end().into()).map(Cow::into_owned)
    }

    /// APIs and attributes often hold HTML in a string.
    fn markdown_of_markup(&self, markup: &str) -> Option<String> {
        let document = Document::new(self.url, None, markup.as_bytes());
        let (_, source) = html::read(&document, Some(UTF_8), Syntax::Html, html::Seek::NoLinks);
        let tree = html::tree::build(&source);
        self.dom.steps.spend(if tree.truncated { usize::MAX } else { tree.steps });
        self.markdown(element(tree.html.tree.root())?)
    }

    fn json(&self, path: &Path, text: &str, next: &mut Next) -> Option<Flow> {
        let memory = Budget::new(MAX_JSON_BYTES);
        let parse = |text: &str| {
            if !json::fits_in_memory(text, self.json_descents, &memory) {
                self.dom.steps.exhaust();
                return None;
            }
            serde_json::from_str::<Value>(text).ok()
        };
        let mut roots = json::embedded(text).filter_map(parse).peekable();
        roots.peek()?;
        Some(roots.try_for_each(|root| select(path, &root, next)))
    }
}

fn select(path: &Path, root: &Value, next: &mut Next) -> Flow {
    path.select(root).into_iter().try_for_each(|value| next(Match::Json(value)))
}

/// The node, or the `html` element if it is the document.
fn element(node: NodeRef<'_, Node>) -> Option<ElementRef<'_>> {
    ElementRef::wrap(node).or_else(|| node.children().find_map(ElementRef::wrap))
}
