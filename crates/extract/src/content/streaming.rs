//! Puts what React streams where its scripts would put it.
//!
//! React sends a page's frame first, with a stand-in for each part that is not ready:
//! `<!--$?--><template id="B:0"></template>Loading…<!--/$-->`, or only `<template id="P:0">`. The
//! part follows at the end of the page, as the segment `<div hidden id="S:0">`.

use std::borrow::Cow;

use ego_tree::NodeRef;
use foldhash::HashMap;
use scraper::{ElementRef, Html, Node};

use super::text;

/// How many nodes after a template are searched for the end of its stand-in.
const STAND_IN_NODES: usize = 64;
/// A `<main>` with less text than this only says that the page is loading.
const STAND_IN_LENGTH: u32 = 40;

/// Where a segment belongs. It is always earlier in the page, so no move can make a cycle.
#[derive(Clone, Copy)]
enum Place<'a> {
    Before(ElementRef<'a>),
    /// For a segment that has no template.
    AtEndOf(ElementRef<'a>),
}

/// The page as it is once it has loaded. One that streams nothing is not copied.
pub fn settle(html: &Html) -> Cow<'_, Html> {
    let mut settled = Cow::Borrowed(html);
    let mut emptied = None;
    for (segment, place) in segments(html) {
        let stand_in = match place {
            Place::Before(template) => stand_in(template),
            Place::AtEndOf(main) if emptied.replace(main) != Some(main) && is_loading(main) => {
                main.children().collect()
            }
            Place::AtEndOf(_) => Vec::new(),
        };
        let tree = &mut settled.to_mut().tree;
        for node in stand_in.into_iter().chain(segment.children()) {
            tree.get_mut(node.id()).expect("a copy has the same nodes").detach();
        }
        let (Place::Before(element) | Place::AtEndOf(element)) = place;
        let mut target = tree.get_mut(element.id()).expect("a copy has the same nodes");
        for child in segment.children() {
            match place {
                Place::AtEndOf(_) => _ = target.append_id(child.id()),
                Place::Before(_) if target.parent().is_some() => {
                    target.insert_id_before(child.id());
                }
                // The template was itself part of a stand-in.
                Place::Before(_) => {}
            }
        }
    }
    settled
}

fn segments(html: &Html) -> Vec<(ElementRef<'_>, Place<'_>)> {
    let root = html.root_element();
    let (mut segments, mut templates, mut main) = (Vec::new(), HashMap::default(), None);
    let bodies = root.child_elements().filter(|child| child.value().name() == "body");
    for element in bodies.flat_map(|body| body.descendent_elements()) {
        let name = element.value().name();
        if name == "main" {
            main.get_or_insert(element);
        }
        if !matches!(name, "div" | "tbody" | "template" | "tr") {
            continue;
        }
        let id = element.value().attrs().find(|(name, _)| *name == "id");
        match id.and_then(|(_, id)| id.split_once(':')) {
            Some(("B" | "P", number)) if name == "template" => {
                _ = templates.insert(number, element)
            }
            Some(("S", number)) => {
                let at_end =
                    || element.attr("hidden").map(|_| Place::AtEndOf(main.unwrap_or(root)));
                let place = templates.remove(number).map(Place::Before).or_else(at_end);
                segments.extend(place.map(|place| (element, place)));
            }
            _ => {}
        }
    }
    segments
}

/// What is shown in a template's place until its segment comes.
fn stand_in(template: ElementRef<'_>) -> Vec<NodeRef<'_, Node>> {
    fn mark<'a>(node: NodeRef<'a, Node>) -> Option<&'a str> {
        node.value().as_comment().map(|comment| &**comment)
    }
    if template.prev_sibling().and_then(mark) != Some("$?") {
        return Vec::new();
    }
    let mut depth = 1;
    let end = template.next_siblings().take(STAND_IN_NODES).position(|node| {
        depth += mark(node).map_or(0, |mark| if mark == "/$" { -1 } else { 1 });
        depth == 0
    });
    template.next_siblings().take(end.unwrap_or(0)).collect()
}

fn is_loading(main: ElementRef) -> bool {
    main.value().name() == "main" && main.text().map(text::length).sum::<u32>() < STAND_IN_LENGTH
}
