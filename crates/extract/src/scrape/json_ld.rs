//! A page's JSON-LD, as one list of things however the page has wrapped them.

use scraper::Html;
use serde_json::Value;

use super::budget::Budget;
use super::html::Dom;
use super::json::{Path, fits_in_memory};
use crate::limits::{MAX_JSON_BYTES, MAX_STEPS};
use crate::resolve::Base;

const GRAPH: &str = "@graph";

pub(super) struct JsonLd {
    /// `{"@graph": […]}`, with the things of all blocks, arrays and graphs in the page's order.
    root: Value,
    /// The first block that is not JSON.
    pub broken: Option<String>,
}

impl JsonLd {
    pub fn of(html: &Html, dom: Dom, descents: u32) -> JsonLd {
        let (mut things, mut broken, memory) = (Vec::new(), None, Budget::new(MAX_JSON_BYTES));
        for element in dom.elements_inside(html.tree.root()) {
            let is_json_ld =
                |kind: &str| kind.trim().to_ascii_lowercase().starts_with("application/ld+json");
            if element.value().name() != "script"
                || !dom.attribute(*element, "type").is_some_and(is_json_ld)
            {
                continue;
            }
            let text = dom.text(*element);
            if !fits_in_memory(&text, descents, &memory) {
                dom.steps.exhaust();
            } else if let Some(block) = parse(&text) {
                flatten(block, &mut things);
            } else if !text.is_empty() {
                broken.get_or_insert(text);
            }
        }
        JsonLd { root: Value::from_iter([(GRAPH, things)]), broken }
    }

    /// A path that starts with a name, as `$.offers.price` does, is tried on each thing. Any other,
    /// such as `$[?@['@type']=='Product']`, is applied to the list of them.
    pub fn select(&self, path: &Path) -> Vec<&Value> {
        let (segments, list) = (path.segments.as_str(), &self.root[GRAPH]);
        let quoted = segments.strip_prefix('[').map(str::trim_start);
        let quoted = quoted.and_then(|rest| rest.strip_prefix(['"', '\'']));
        let dotted = segments.strip_prefix('.').filter(|rest| !rest.starts_with(['.', '*']));
        match quoted.or(dotted) {
            Some(name) if name.starts_with(GRAPH) => path.select(&self.root),
            None if !segments.is_empty() => path.select(list),
            _ => list.as_array().into_iter().flatten().flat_map(|it| path.select(it)).collect(),
        }
    }
}

/// The things that a page describes, as far as the limits allow.
pub(crate) fn json_ld_things(html: &Html, base: &Base) -> Vec<Value> {
    match JsonLd::of(html, Dom { base, steps: &Budget::new(MAX_STEPS) }, 0).root[GRAPH].take() {
        Value::Array(things) => things,
        _ => Vec::new(),
    }
}

/// Forgives what templates often do: a comment or CDATA around the block, a semicolon after it, and
/// line breaks inside its strings.
fn parse(text: &str) -> Option<Value> {
    let text = text
        .split_once("<![CDATA[")
        .filter(|(before, _)| !before.contains('{'))
        .map_or(text, |(_, inside)| inside.rsplit_once("]]>").map_or(inside, |(inside, _)| inside));
    let block = text.get(text.find(['{', '['])?..=text.rfind(['}', ']'])?)?;
    let mended = || serde_json::from_str(&block.replace(|c: char| c.is_ascii_control(), " "));
    serde_json::from_str(block).or_else(|_| mended()).ok()
}

/// The JSON parser has limited the depth.
fn flatten(value: Value, things: &mut Vec<Value>) {
    match value {
        Value::Array(values) => values.into_iter().for_each(|value| flatten(value, things)),
        Value::Object(mut thing) => {
            let graph = thing.shift_remove(GRAPH);
            if thing.keys().any(|key| key != "@context") {
                things.push(thing.into());
            }
            graph.into_iter().for_each(|graph| flatten(graph, things));
        }
        _ => {}
    }
}
