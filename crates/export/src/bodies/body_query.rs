//! A request's method and body as a query, which is how pywb looks up a request that is no `GET`.

use std::collections::HashMap;

use base64::prelude::{BASE64_STANDARD, Engine};
use honeybee_core::Payload;
use honeybee_core::request::{FORM, JSON};
use http::Method;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use serde_json::Value;
use url::Url;

/// pywb looks at no more of a query than this.
const MAX_CHARS: usize = 4096;

pub fn of(Payload { method, content_type, body }: &Payload) -> String {
    if body.is_empty() || !matches!(*method, Method::POST | Method::PUT) {
        return String::new();
    }
    let is = |start: &str| content_type.as_deref().is_some_and(|it| it.starts_with(start));
    let query = if is(FORM) {
        percent_decode_str(&body.replace('+', " ")).decode_utf8_lossy().into_owned()
    } else if is(JSON) {
        of_json(body).unwrap_or_default()
    } else {
        let json = is("text/plain").then(|| of_json(body)).flatten();
        json.unwrap_or_else(|| format!("__wb_post_data={}", BASE64_STANDARD.encode(body)))
    };
    query.chars().take(MAX_CHARS).collect()
}

/// The query is not escaped first, so a `#` in a form's value ends it, as it does for pywb.
pub fn appended(url: &Url, method: &Method, query: &str) -> Url {
    if matches!(*method, Method::GET | Method::HEAD) {
        return url.clone();
    }
    let mark = if url.query().is_some() { '&' } else { '?' };
    let and = if query.is_empty() { "" } else { "&" };
    format!("{url}{mark}__wb_method={method}{and}{query}").parse().unwrap_or_else(|_| url.clone())
}

/// Each value that is no collection, under the nearest name. A name's second use is `NAME.2_`.
fn of_json(body: &str) -> Option<String> {
    let (root, mut leaves) = (serde_json::from_str(body).ok()?, Vec::new());
    collect_leaves("", &root, &mut leaves);
    let mut uses: HashMap<&str, u32> = HashMap::new();
    let pairs = leaves.into_iter().map(|(name, value)| {
        let count = *uses.entry(name).and_modify(|count| *count += 1).or_insert(1);
        let suffix = if count > 1 { format!(".{count}_") } else { String::new() };
        format!("{}{suffix}={}", escaped(name), escaped(&value))
    });
    Some(pairs.collect::<Vec<_>>().join("&"))
}

fn collect_leaves<'a>(name: &'a str, value: &'a Value, leaves: &mut Vec<(&'a str, String)>) {
    match value {
        Value::Object(members) => {
            members.iter().for_each(|(name, value)| collect_leaves(name, value, leaves));
        }
        Value::Array(values) => values.iter().for_each(|value| collect_leaves(name, value, leaves)),
        _ if name.is_empty() => {}
        Value::String(text) => leaves.push((name, text.clone())),
        other => leaves.push((name, other.to_string().trim_end_matches(".0").to_owned())),
    }
}

/// As Python's `quote_plus`.
fn escaped(text: &str) -> String {
    const ESCAPED: &AsciiSet =
        &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');
    utf8_percent_encode(text, ESCAPED).to_string().replace("%20", "+")
}
