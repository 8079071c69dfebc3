//! Makes text from a user's file safe to show on a terminal, in a log or in an API reply.

use std::borrow::Cow;

const MAX_CHARS: usize = 80;

/// The start of `text`, without passwords or a query, and with invisible characters escaped.
pub(crate) fn excerpt(text: &str) -> String {
    let text = hide_password(text);
    let mut shown = String::new();
    for (count, character) in text.chars().enumerate() {
        // Signed links carry their secret in the query.
        if count == MAX_CHARS || shown.ends_with('?') {
            shown.push('…');
            break;
        }
        match character {
            '"' | '\'' | '\\' => shown.push(character),
            _ => shown.extend(character.escape_debug()),
        }
    }
    shown
}

/// An [`excerpt`] in quotes.
pub(crate) fn quoted(text: &str) -> String {
    format!("\"{}\"", excerpt(text))
}

/// The text is usually not a valid URL, so this errs towards hiding too much.
fn hide_password(text: &str) -> Cow<'_, str> {
    let scheme_end = text.find(':').filter(|&colon| text[colon..].starts_with("://"));
    let (scheme, rest) = text.split_at(scheme_end.map_or(0, |colon| colon + "://".len()));
    let authority = rest.split('/').next().unwrap_or(rest);
    let hide = |start: usize, end: usize| format!("{scheme}{}***{}", &rest[..start], &rest[end..]);

    match (rest.find(':'), rest.rfind('@')) {
        (Some(colon), Some(at)) if colon < at => hide(colon + 1, at).into(),
        _ if scheme.is_empty() => text.into(),
        // A user name that stands alone is often a token.
        (_, Some(at)) if at < authority.len() => hide(0, at).into(),
        // What is no port may be a password that a separator cut off from its host.
        (Some(colon), _) if colon < authority.len() && !ends_with_port(authority) => {
            hide(colon + 1, authority.len()).into()
        }
        _ => text.into(),
    }
}

fn ends_with_port(authority: &str) -> bool {
    authority.trim_end_matches(|c: char| c.is_ascii_digit()).ends_with(':')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn secrets_are_hidden_wherever_a_broken_url_holds_them() {
        for (text, shown) in [
            ("ftp://ann:secret@example.com/a", "ftp://ann:***@example.com/a"),
            ("htp://ann:se/c@r#et@example.com", "htp://ann:***@example.com"),
            ("ann:secret@example", "ann:***@example"),
            ("ftp://secret@example.com", "ftp://***@example.com"),
            ("https://ann:secret", "https://ann:***"),
            ("htp://example.com/a?token=secret", "htp://example.com/a?…"),
            ("http://example.com:99999/a", "http://example.com:99999/a"),
            ("ann@example.com", "ann@example.com"),
        ] {
            assert_eq!(excerpt(text), shown);
        }
    }

    #[test]
    fn a_password_is_hidden_even_if_its_end_is_cut_off() {
        let text = format!("ftp://ann:{}@example.com", "secret".repeat(50));
        assert_eq!(excerpt(&text), "ftp://ann:***@example.com");
    }

    #[test]
    fn text_is_shortened_and_cannot_steer_a_terminal() {
        assert_eq!(excerpt("a\u{1b}[2J\n\u{202e}é"), r"a\u{1b}[2J\n\u{202e}é");
        assert_eq!(excerpt(&"é".repeat(500)), "é".repeat(80) + "…");
    }
}
