//! Reads a `Content-Type` value as browsers do.

use data_url::mime::Mime;

/// `type/subtype` in lower case, such as `text/html`; `None` if the value is no media type.
pub fn essence(content_type: &str) -> Option<String> {
    let Mime { type_, subtype, .. } = content_type.parse().ok()?;
    Some(format!("{type_}/{subtype}"))
}

pub fn is_html(content_type: &str) -> bool {
    content_type == "text/html"
        || content_type.starts_with("text/html;")
        || matches!(essence(content_type).as_deref(), Some("text/html" | "application/xhtml+xml"))
}

/// The value that counts in a response's list of them, by the Fetch standard: the last valid one,
/// with the charset of an equal one before it if it has none.
pub fn choose(list: &str) -> Option<String> {
    let mut is_quoted = false;
    let values = list.split(|character| {
        is_quoted ^= character == '"';
        character == ',' && !is_quoted
    });
    let valid = values.filter_map(|value| Some((value.trim(), value.parse::<Mime>().ok()?)));
    let valid: Vec<_> = valid.filter(|(_, mime)| !mime.matches("*", "*")).collect();
    let (value, last) = valid.last()?;
    let equals =
        valid.iter().rev().take_while(|(_, mime)| mime.matches(&last.type_, &last.subtype));
    Some(match equals.filter_map(|(_, mime)| mime.get_parameter("charset")).next() {
        Some(charset) if last.get_parameter("charset").is_none() => {
            format!("{value}; charset={charset}")
        }
        _ => (*value).to_owned(),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_last_valid_type_of_a_list_counts() {
        for (list, chosen) in [
            ("Text/HTML; a=\"x,y\"", Some("Text/HTML; a=\"x,y\"")),
            ("text/plain;charset=gbk, text/html", Some("text/html")),
            ("text/html;charset=gbk, text/html", Some("text/html; charset=gbk")),
            ("text/html, */*, nonsense,", Some("text/html")),
            ("html", None),
        ] {
            assert_eq!(choose(list).as_deref(), chosen, "{list}");
        }
    }
}
