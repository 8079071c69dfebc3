//! The numbers that highlighters put beside code.
//!
//! Code may itself be a column of numbers, so a number goes only if its markup says what it is.

use scraper::ElementRef;

use crate::content::markup::classes;

/// Whole classes, and parts of classes once their hyphens are gone.
const NAMES: [&str; 6] = ["ln", "lnt", "lnr", "lno", "gl", "nums"];
const STEMS: [&str; 7] =
    ["linenum", "lineno", "linenr", "lnnum", "gutter", "blobnum", "crayonnums"];

/// How many nodes, and characters of each, show that an element holds only numbers.
const SAMPLE: usize = 64;

pub(super) fn is_line_number(element: ElementRef) -> bool {
    let is_named = |class: &str| {
        let bare = class.replace(['-', '_'], "").to_ascii_lowercase();
        NAMES.contains(&class) || STEMS.iter().any(|stem| bare.contains(stem))
    };
    let is_marked = || {
        let style = element.attr("style").unwrap_or_default();
        classes(element).any(is_named) || (style.contains("user-select") && style.contains("none"))
    };
    // `<code class="line-numbers">` only asks for them.
    element.value().name() != "code" && holds_only_numbers(element) && is_marked()
}

fn holds_only_numbers(element: ElementRef) -> bool {
    let is_part = |c: char| c.is_ascii_digit() || c.is_whitespace() || matches!(c, '.' | ':' | '|');
    let mut texts = element.descendants().take(SAMPLE).filter_map(|node| node.value().as_text());
    texts.all(|text| text.chars().take(SAMPLE).all(is_part))
}

/// The cells with the code, if a table only sets code beside its line numbers.
pub(super) fn code_cells(table: ElementRef<'_>) -> Option<Vec<ElementRef<'_>>> {
    let rows = table.child_elements().filter(|it| it.value().name() == "tbody");
    let cells = rows.flat_map(|rows| rows.child_elements()).map(|row| {
        let mut cells = row.child_elements();
        let (numbers, code) = (cells.next()?, cells.next().filter(|_| cells.next().is_none())?);
        // Chroma marks the numbers themselves, inside `<div><pre><code>`.
        let mut leading =
            std::iter::successors(Some(numbers), |it| it.child_elements().next()).take(5);
        (holds_only_numbers(numbers) && leading.any(is_line_number)).then_some(code)
    });
    let has_head = table.child_elements().any(|it| it.value().name() == "thead");
    cells.collect::<Option<Vec<_>>>().filter(|cells| !cells.is_empty() && !has_head)
}
