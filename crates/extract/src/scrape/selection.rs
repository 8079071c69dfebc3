//! Applies `--content` and `--remove`, which say what a page's Markdown is made of.

use std::ops::ControlFlow;

use ego_tree::NodeId;
use foldhash::HashSet;
use honeybee_core::record::{Matches, Scraped};
use honeybee_core::spec::ExtractOptions;
use scraper::Html;

use super::apply::Match;
use super::body::{Body, Content};
use super::problem::{MAX_REMOVALS, Problem, SelectorError};
use super::query::Query;
use crate::page::Document;
use crate::resolve::Base;

#[derive(Debug)]
pub(crate) struct ContentSelectors {
    content: Option<Query>,
    /// Each with its text.
    remove: Vec<(String, Query)>,
}

/// The elements that they match in one page.
#[derive(Default)]
pub(crate) struct Selection {
    pub content: HashSet<NodeId>,
    pub removed: HashSet<NodeId>,
}

impl ContentSelectors {
    /// `None` if there are none.
    pub fn compile(options: &ExtractOptions) -> Result<Option<Self>, SelectorError> {
        if let Some(text) = options.remove.get(MAX_REMOVALS) {
            return Err(Problem::TooManyRemovals.in_flag("--remove", text));
        }
        let content =
            options.content.as_ref().map(|text| compile("--content", text)).transpose()?;
        let remove = options.remove.iter().map(|it| Ok((it.clone(), compile("--remove", it)?)));
        let remove: Vec<_> = remove.collect::<Result<_, _>>()?;
        Ok((content.is_some() || !remove.is_empty()).then_some(Self { content, remove }))
    }

    /// Notes in `scraped` how many elements each matched.
    pub fn select(
        &self,
        document: &Document,
        html: &Html,
        base: &Base,
        scraped: &mut Scraped,
    ) -> Selection {
        let body = Body::new(document, Content::Html(html, base), 0);
        let add = |query: &Query, nodes: &mut HashSet<NodeId>| {
            let mut count = 0;
            body.for_each(query, None, |found| {
                if let Ok(Match::Node(node)) = found {
                    nodes.insert(node.id());
                    count += 1;
                }
                ControlFlow::Continue(())
            });
            count
        };
        let mut selection = Selection::default();
        let content = self.content.as_ref().map(|query| add(query, &mut selection.content));
        let remove = self.remove.iter();
        let remove = remove.map(|(text, query)| (text.clone(), add(query, &mut selection.removed)));
        scraped.matches = Some(Matches { content, remove: remove.collect() });
        scraped.truncated |= body.has_given_up();
        selection
    }
}

fn compile(flag: &'static str, text: &str) -> Result<Query, SelectorError> {
    let of_elements = |query: Query| match query.gives_elements() {
        true => Ok(query),
        false => Err(Problem::NotElements),
    };
    Query::for_page(text).and_then(of_elements).map_err(|problem| problem.in_flag(flag, text))
}
