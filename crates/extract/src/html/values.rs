//! The small grammars inside attribute values: meta refresh and `srcset`.

/// The URL in a meta refresh or a `Refresh` header, by the standard's "declarative refresh steps".
pub fn refresh_url(content: &str) -> Option<&str> {
    let content = content.trim_ascii_start();
    let rest = content.trim_start_matches(|next: char| next.is_ascii_digit() || next == '.');
    let is_separator = |next: char| matches!(next, ';' | ',') || next.is_ascii_whitespace();
    if rest.len() == content.len() || !rest.starts_with(is_separator) {
        return None;
    }
    let rest = rest.trim_ascii_start();
    let rest = rest.strip_prefix([';', ',']).unwrap_or(rest).trim_ascii_start();
    let rest = after_url_label(rest).unwrap_or(rest);
    let url = match rest.chars().next()? {
        quote @ ('"' | '\'') => rest[1..].split(quote).next()?,
        _ => rest,
    };
    (!url.is_empty()).then_some(url)
}

fn after_url_label(text: &str) -> Option<&str> {
    let (_, rest) =
        text.split_at_checked(3).filter(|(label, _)| label.eq_ignore_ascii_case("url"))?;
    Some(rest.trim_ascii_start().strip_prefix('=')?.trim_ascii_start())
}

/// One image of a `srcset`.
pub(crate) struct Candidate<'a> {
    pub url: &'a str,
    /// Such as `2x`. May be empty.
    pub descriptors: &'a str,
}

/// The images of a `srcset`. A URL may hold commas: only whitespace ends it.
pub(crate) fn source_set(mut rest: &str) -> impl Iterator<Item = Candidate<'_>> {
    let is_space = |next: char| next.is_ascii_whitespace();
    std::iter::from_fn(move || {
        rest = rest.trim_start_matches(|next| next == ',' || is_space(next));
        if rest.is_empty() {
            return None;
        }
        let url;
        (url, rest) = rest.split_once(is_space).unwrap_or((rest, ""));
        if url.ends_with(',') {
            return Some(Candidate { url: url.trim_end_matches(','), descriptors: "" });
        }
        let mut in_parentheses = false;
        let ends_candidate = |next| {
            in_parentheses = next == '(' || (in_parentheses && next != ')');
            next == ',' && !in_parentheses
        };
        let descriptors;
        (descriptors, rest) = rest.split_once(ends_candidate).unwrap_or((rest, ""));
        Some(Candidate { url, descriptors: descriptors.trim_ascii() })
    })
}
