//! The short messages by which a page tells what went wrong with a form.

use scraper::{ElementRef, Node};

use crate::html::text::Collapsed;

const MAX_CANDIDATES: usize = 200;
/// An element that holds more is a part of the page, and no message.
const MAX_NODES: usize = 50;
const MAX_TEXT_BYTES: usize = 1000;
const ERROR_WORDS: [&str; 4] = ["error", "invalid", "fail", "danger"];
const ALERT_WORDS: [&str; 4] = ["alert", "flash", "message", "warning"];

#[derive(Debug, PartialEq)]
pub struct Alert {
    pub text: String,
    /// Whether its class or id says so. Any other may as well tell of a success.
    pub is_error: bool,
}

pub(super) fn find<'a>(elements: impl Iterator<Item = ElementRef<'a>>) -> Vec<Alert> {
    let candidates = elements.filter_map(|element| {
        let marks = ["class", "id", "role"].map(|name| element.attr(name).unwrap_or_default());
        let marks = marks.join(" ").to_ascii_lowercase();
        let has_any = |words: [&str; 4]| words.iter().any(|word| marks.contains(word));
        let is_error = has_any(ERROR_WORDS);
        (is_error || has_any(ALERT_WORDS)).then_some((element, is_error))
    });
    let shown = candidates.take(MAX_CANDIDATES).filter(|&(element, _)| !is_hidden(element));
    let alert = |(element, is_error)| Some(Alert { text: message(element)?, is_error });
    shown.filter_map(alert).collect()
}

fn is_hidden(element: ElementRef) -> bool {
    element.ancestors().filter_map(ElementRef::wrap).chain([element]).any(|element| {
        let style = element.attr("style").unwrap_or_default();
        element.attr("hidden").is_some()
            || style.contains("display:none")
            || style.contains("display: none")
    })
}

fn message(element: ElementRef) -> Option<String> {
    let mut message = Collapsed::default();
    for (count, node) in element.descendants().enumerate() {
        let parent = node.parent().and_then(ElementRef::wrap).map(|parent| parent.value().name());
        match node.value() {
            _ if count == MAX_NODES => return None,
            Node::Text(_) if matches!(parent, Some("button" | "script" | "style")) => {}
            Node::Text(text) if message.as_str().len() + text.len() > MAX_TEXT_BYTES => {
                return None;
            }
            Node::Text(text) => message.push(text),
            Node::Element(inner) => match inner.name() {
                "form" | "input" | "label" => return None,
                "br" | "div" | "li" | "p" => message.push(" "),
                _ => {}
            },
            _ => {}
        }
    }
    Some(message.as_str().to_owned()).filter(|text| !text.is_empty())
}
