//! Splits `SELECTOR | FILTER | FILTER` at its bars. Each language has a bar of its own too.

use super::filter::Filter;
use super::problem::{MAX_SELECTOR_BYTES, MAX_SELECTOR_NESTING, Problem};

/// The selector and then each filter, trimmed.
pub(super) fn split(text: &str) -> Result<Vec<&str>, Problem> {
    if text.len() > MAX_SELECTOR_BYTES {
        return Err(Problem::TooComplex);
    }
    let (mut parts, mut rest) = (Vec::new(), text.trim());
    loop {
        let bar = if rest.starts_with("re:") && !parts.is_empty() {
            end_of_pattern(rest)?
        } else if rest.starts_with("xpath:") {
            end_of_xpath(rest)?
        } else {
            bars(rest)?.into_iter().find(|&bar| !is_in_css_name(rest, bar))
        };
        parts.push(rest[..bar.unwrap_or(rest.len())].trim_end());
        let Some(bar) = bar else { return Ok(parts) };
        rest = rest[bar + 1..].trim_start();
    }
}

/// Where the bars are that stand outside quotes and brackets. Refuses brackets that nest too deeply.
pub(super) fn bars(text: &str) -> Result<Vec<usize>, Problem> {
    let has_escapes = !text.starts_with("xpath:");
    let (mut bars, mut depth, mut quote) = (Vec::new(), 0_usize, None);
    let mut characters = text.char_indices();
    while let Some((at, character)) = characters.next() {
        match character {
            '\\' if has_escapes => _ = characters.next(),
            _ if quote.is_some() => quote = quote.filter(|&quote| quote != character),
            '"' | '\'' => quote = Some(character),
            '(' | '[' if depth == MAX_SELECTOR_NESTING => return Err(Problem::TooComplex),
            '(' | '[' => depth += 1,
            ')' | ']' => depth = depth.saturating_sub(1),
            // What follows may be a pattern, whose quotes and brackets need not pair up.
            '|' if depth == 0 && starts_with_filter(&text[at + 1..]) => {
                bars.push(at);
                if !is_in_css_name(text, at) {
                    break;
                }
            }
            '|' if depth == 0 => bars.push(at),
            _ => {}
        }
    }
    Ok(bars)
}

/// `*|svg` is an element in any namespace, and `|svg` one in none.
fn is_in_css_name(text: &str, bar: usize) -> bool {
    let (before, after) = (&text[..bar], &text[bar + 1..]);
    let has_prefix = before.ends_with('*') || before.trim_end().ends_with([',', '>', '+', '~']);
    let is_css = !["json:", "xpath:", "header:"].iter().any(|kind| text.starts_with(kind));
    is_css && has_prefix && !after.starts_with(char::is_whitespace)
}

/// A bar makes a union, unless a filter follows it.
fn end_of_xpath(text: &str) -> Result<Option<usize>, Problem> {
    let Some(&last) = bars(text)?.last() else { return Ok(None) };
    let after = text[last + 1..].trim();
    if starts_with_filter(after) {
        return Ok(Some(last));
    }
    // As a union, `//p | nubmer` would give the text and no complaint.
    let is_word = !after.is_empty() && after.chars().all(char::is_alphabetic);
    if is_word && text[..last].contains("//") {
        return Err(Problem::UnionOrFilter(after.to_owned()));
    }
    Ok(None)
}

/// Outside groups and classes, a bar with a space before it ends the pattern. `a|b` is a choice.
fn end_of_pattern(text: &str) -> Result<Option<usize>, Problem> {
    let (mut groups, mut in_class, mut after_space) = (0_usize, false, false);
    let mut characters = text.char_indices();
    while let Some((at, character)) = characters.next() {
        match character {
            '\\' => _ = characters.next(),
            '[' => in_class = true,
            ']' => in_class = false,
            _ if in_class => {}
            '(' => groups += 1,
            ')' => groups = groups.saturating_sub(1),
            '|' if groups == 0 && after_space => return Ok(Some(at)),
            // As a choice, `re:(\d+)|number` would give text and no complaint.
            '|' if groups == 0 && starts_with_filter(&text[at + 1..]) => {
                return Err(Problem::ChoiceOrFilter);
            }
            _ => {}
        }
        after_space = character.is_whitespace();
    }
    Ok(None)
}

fn starts_with_filter(text: &str) -> bool {
    let text = text.trim_start();
    let (name, rest) = text.split_at(text.bytes().take_while(u8::is_ascii_alphabetic).count());
    let rest = rest.trim_start();
    Filter::NAMES.contains(&name) && (rest.is_empty() || rest.starts_with(['|', ':']))
}
