//! The numbers that highlighters put beside code.
//!
//! Code may itself be a column of numbers, so a number goes only if its markup says what it is.

use scraper::ElementRef;

use crate::content::markup::{classes, holds_only_numbers};

/// Whole classes, and parts of classes once their hyphens are gone.
const NAMES: [&str; 6] = ["ln", "lnt", "lnr", "lno", "gl", "nums"];
const STEMS: [&str; 7] =
    ["linenum", "lineno", "linenr", "lnnum", "gutter", "blobnum", "crayonnums"];

pub(super) fn is_line_number(element: ElementRef) -> bool {
    let is_named = |class: &str| {
        let bare = class.replace(['-', '_'], "").to_ascii_lowercase();
        NAMES.contains(&class) || STEMS.iter().any(|stem| bare.contains(stem))
    };
    let is_marked = || {
        let style = element.attr("style").unwrap_or_default();
        classes(element).any(is_named) || (style.contains("user-select") && style.contains("none"))
    };
    // `<code class="line-numbers">` and `<ol class="linenums">` only ask for them.
    !matches!(element.value().name(), "code" | "ol") && holds_only_numbers(element) && is_marked()
}

/// Whether it is a column of numbers for the code that follows it.
pub(super) fn is_gutter(element: ElementRef) -> bool {
    let next = element.next_siblings().take(2).find_map(ElementRef::wrap);
    next.is_some_and(|next| next.value().name() == "pre")
        && element.child_elements().all(|child| child.value().name() != "code")
        && is_line_number(element)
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
