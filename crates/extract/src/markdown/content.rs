//! Tells a page's content from what surrounds it, by what its markup says of itself.
//!
//! Nothing is judged by how much text or how many links it has: an index is content too.

use scraper::{ElementRef, Html};

/// A parent's classes are read again for each of its children, so only the first are read.
const CLASS_BYTES: usize = 512;

/// The classes of what is never content: permalinks, line numbers and the like.
#[rustfmt::skip]
const CLUTTER: [&str; 13] = [
    "backrefs", "breadcrumb", "breadcrumbs", "hash-link", "header-anchor", "headerlink", "lineno",
    "linenos", "mw-editsection", "navfooter", "navheader", "skip-link", "viewcode-link",
];
const FOR_SCREEN_READERS: [&str; 2] = ["sr-only", "visually-hidden"];
/// The classes and ids of menus, on pages that have no element for their content.
const MENUS: [&str; 8] =
    ["footer", "menu", "nav", "navbar", "navigation", "sidebar", "site-footer", "site-header"];

/// The element that the page names as its content, or else all of it.
pub fn main(html: &Html) -> ElementRef<'_> {
    let root = html.root_element();
    let has_text = |element: &ElementRef| element.text().any(|text| !text.trim().is_empty());
    let main = root.descendent_elements().find(|&e| is_main(e) && !is_hidden(e)).filter(has_text);
    let mut articles = root.descendent_elements().filter(|e| e.value().name() == "article");
    let sole_article = || {
        let article = articles.next().filter(|_| articles.next().is_none())?;
        article.descendent_elements().any(|e| e.value().name() == "h1").then_some(article)
    };
    main.or_else(sole_article).unwrap_or(root)
}

/// The only `h1` of a page, if it is in a header that would be left out as the site's.
pub fn title_in_header(main: ElementRef<'_>) -> Option<ElementRef<'_>> {
    let mut titles = main.descendent_elements().filter(|e| e.value().name() == "h1");
    let title = titles.next().filter(|_| titles.next().is_none())?;
    let around = || title.ancestors().filter_map(ElementRef::wrap);
    let is_in_header = around().any(|e| e.value().name() == "header");
    (is_in_header && !around().any(is_section)).then_some(title)
}

fn is_main(element: ElementRef) -> bool {
    element.value().name() == "main" || element.attr("role") == Some("main")
}

/// Whether headers, footers and asides inside this element belong to it rather than to the site.
pub fn is_section(element: ElementRef) -> bool {
    is_main(element) || matches!(element.value().name(), "article" | "section")
}

pub fn is_left_out(element: ElementRef, in_section: bool) -> bool {
    let is_menu = || classes(element).chain(element.attr("id")).any(|name| MENUS.contains(&name));
    let parent = element.parent().and_then(ElementRef::wrap);
    let by_name = match element.value().name() {
        "html" | "body" => return false,
        "annotation" | "audio" | "canvas" | "datalist" | "dialog" | "head" | "iframe" | "nav"
        | "noembed" | "noframes" | "script" | "select" | "style" | "svg" | "template"
        | "textarea" | "title" | "video" => true,
        "aside" | "footer" | "header" => !in_section,
        "div" | "table" | "td" | "ul" => !in_section && is_menu(),
        // The title of a part that folds away is a button, and a sentence may show one.
        "button" => !parent.is_some_and(|e| is_heading(e) || e.value().name() == "p"),
        "a" => is_permalink(element),
        _ => false,
    };
    let by_role = matches!(
        element.attr("role").unwrap_or_default(),
        "banner" | "contentinfo" | "dialog" | "menu" | "menubar" | "navigation" | "search"
    );
    // In a table, the text for screen readers stands for an icon.
    let is_in_cell = parent.is_some_and(|e| matches!(e.value().name(), "td" | "th"));
    by_name
        || by_role
        || is_hidden(element)
        || has_class(element, &CLUTTER)
        || (!is_in_cell && has_class(element, &FOR_SCREEN_READERS))
}

/// A tab that is not in front is hidden too, but a reader can get at it.
fn is_hidden(element: ElementRef) -> bool {
    let is_undisplayed = |rule: &str| {
        rule.split_once(':')
            .is_some_and(|(name, value)| (name.trim(), value.trim()) == ("display", "none"))
    };
    let is_hidden = element.attr("hidden").is_some_and(|value| value != "until-found")
        || element.attr("aria-hidden") == Some("true")
        || element.attr("style").is_some_and(|style| style.split(';').any(is_undisplayed));
    is_hidden && element.attr("role") != Some("tabpanel")
}

fn is_permalink(anchor: ElementRef) -> bool {
    anchor.attr("href").is_some_and(|href| href.contains('#'))
        && sole_text(anchor).is_some_and(|text| matches!(text.trim(), "#" | "¶" | "§" | "🔗"))
}

pub fn is_heading(element: ElementRef) -> bool {
    matches!(element.value().name(), "h1" | "h2" | "h3" | "h4" | "h5" | "h6")
}

#[rustfmt::skip]
pub fn is_block(name: &str) -> bool {
    matches!(
        name,
        "address" | "article" | "aside" | "blockquote" | "caption" | "center" | "dd" | "details"
            | "div" | "dl" | "dt" | "fieldset" | "figcaption" | "figure" | "footer" | "form" | "h1"
            | "h2" | "h3" | "h4" | "h5" | "h6" | "header" | "hgroup" | "hr" | "legend" | "li"
            | "main" | "menu" | "ol" | "p" | "pre" | "section" | "summary" | "table" | "td" | "th"
            | "tr" | "ul"
    )
}

/// The text of an element that holds nothing else.
pub fn sole_text(element: ElementRef<'_>) -> Option<&str> {
    let child = element.first_child().filter(|child| !child.has_siblings())?;
    child.value().as_text().map(|text| &**text)
}

pub fn classes(element: ElementRef<'_>) -> impl Iterator<Item = &str> {
    let classes = element.attr("class").unwrap_or_default();
    classes[..classes.floor_char_boundary(CLASS_BYTES)].split_ascii_whitespace()
}

pub fn has_class(element: ElementRef, names: &[&str]) -> bool {
    classes(element).any(|class| names.contains(&class))
}
