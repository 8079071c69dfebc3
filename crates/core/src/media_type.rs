//! Reads a `Content-Type` value as browsers do.

use data_url::mime::Mime;

/// `type/subtype` in lower case, such as `text/html`; `None` if the value is no media type.
pub fn essence(content_type: &str) -> Option<String> {
    let Mime { type_, subtype, .. } = content_type.parse().ok()?;
    Some(format!("{type_}/{subtype}"))
}

pub fn is_html(content_type: &str) -> bool {
    matches!(essence(content_type).as_deref(), Some("text/html" | "application/xhtml+xml"))
}
