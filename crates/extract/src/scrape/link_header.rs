//! The `Link` header (RFC 8288).

/// The targets in one line of the header that have `relation`. A link with an `anchor` is said of
/// another resource, and is left out.
pub(crate) fn targets<'a>(mut line: &'a str, relation: &str) -> Vec<&'a str> {
    let mut targets = Vec::new();
    while let Some((target, rest)) = line.split_once('<').and_then(|(_, it)| it.split_once('>')) {
        let parameters;
        (parameters, line) = split_outside_quotes(rest, ',');
        let is_ours = parameter(parameters, "anchor").is_none_or(str::is_empty);
        let mut relations = parameter(parameters, "rel").unwrap_or_default().split_whitespace();
        if is_ours && relations.any(|own| own.eq_ignore_ascii_case(relation)) {
            targets.push(target);
        }
    }
    targets
}

/// The first value of that name, without its quotes.
fn parameter<'a>(mut parameters: &'a str, wanted: &str) -> Option<&'a str> {
    while !parameters.is_empty() {
        let first;
        (first, parameters) = split_outside_quotes(parameters, ';');
        if let Some((name, value)) = first.split_once('=')
            && name.trim().eq_ignore_ascii_case(wanted)
        {
            return Some(value.trim().trim_matches(['"', '\'']));
        }
    }
    None
}

fn split_outside_quotes(text: &str, separator: char) -> (&str, &str) {
    let (mut characters, mut is_quoted) = (text.char_indices(), false);
    while let Some((at, character)) = characters.next() {
        match character {
            '\\' if is_quoted => _ = characters.next(),
            '"' => is_quoted = !is_quoted,
            _ if character == separator && !is_quoted => return (&text[..at], &text[at + 1..]),
            _ => {}
        }
    }
    (text, "")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_next_link_is_found_however_the_header_is_spelt() {
        for (line, expected) in [
            (r#"</1>; rel="prev", </3?a=1,2;b>; rel="next", </9>; rel=last"#, &["/3?a=1,2;b"][..]),
            ("</a>;REL = NEXT,</b>;rel='next'", &["/a", "/b"]),
            (r#"</a>; rel="last  next""#, &["/a"]),
            (r#"</a>; title="\"; rel=next, </b>; rel=next"; rel=up"#, &[]),
            ("</a>; rel=prev; rel=next", &[]),
            ("</a>; rel=next-archive, </b>; rev=next", &[]),
            (r#"</a>; rel=next; anchor="/other""#, &[]),
            ("/a; rel=next", &[]),
        ] {
            assert_eq!(targets(line, "next"), expected, "{line}");
        }
    }
}
