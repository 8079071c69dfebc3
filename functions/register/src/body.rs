//! Fills a request's body with the values of `--var`, so that none can change the body's shape.

use honeybee_core::Payload;
use honeybee_core::request::{MAX_BODY_BYTES, Syntax};
use honeybee_lists::placeholders;
use serde_json::{Map, Value};

/// Braces around anything but a name of `values` are part of the body, as they are in GraphQL.
/// The filling stops once the body is too large for [`check_size`].
pub fn fill(template: &Payload, values: &Map<String, Value>) -> Payload {
    let (text, syntax) = (&template.body, template.syntax());
    let (mut body, mut done, mut is_in_string) = (String::new(), 0, false);
    for (start, name) in placeholders(text) {
        let Some(value) = values.get(name).filter(|_| body.len() <= MAX_BODY_BYTES) else {
            continue;
        };
        let before = &text[done..start];
        is_in_string ^= has_odd_quotes(before);
        body += before;
        body += &escaped(value, syntax, is_in_string);
        done = start + name.len() + "{}".len();
    }
    body += &text[done..];
    Payload { method: template.method.clone(), content_type: template.content_type.clone(), body }
}

pub fn check_size(payload: &Payload) -> Result<(), String> {
    if payload.body.len() > MAX_BODY_BYTES {
        return Err(format!(
            "the body is over {} KiB, the most for a request",
            MAX_BODY_BYTES >> 10
        ));
    }
    Ok(())
}

/// Whether a piece of JSON opens a string that it does not close, or the reverse.
fn has_odd_quotes(json: &str) -> bool {
    let (mut bytes, mut is_odd) = (json.bytes(), false);
    while let Some(byte) = bytes.next() {
        match byte {
            b'\\' => _ = bytes.next(),
            b'"' => is_odd = !is_odd,
            _ => {}
        }
    }
    is_odd
}

fn escaped(value: &Value, syntax: Syntax, is_in_string: bool) -> String {
    let text = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    match syntax {
        Syntax::Json => {
            let quoted = Value::from(text.as_str()).to_string();
            // The values of `--var page=1,2` are text, but where a number can stand they are meant as one.
            let is_literal = |value: Value| value.is_number() || value.is_boolean();
            if is_in_string {
                quoted[1..quoted.len() - 1].to_owned()
            } else if serde_json::from_str(&text).is_ok_and(is_literal) {
                text
            } else {
                quoted
            }
        }
        Syntax::Form => form_encoded(&text),
        Syntax::Xml => {
            let entities =
                [("&", "&amp;"), ("<", "&lt;"), (">", "&gt;"), ("\"", "&quot;"), ("'", "&apos;")];
            entities.iter().fold(text, |text, (mark, entity)| text.replace(mark, entity))
        }
        Syntax::Other => text,
    }
}

pub fn form_encoded(text: &str) -> String {
    url::form_urlencoded::byte_serialize(text.as_bytes()).collect()
}

#[cfg(test)]
mod tests {
    use honeybee_core::request::{FORM, JSON};
    use serde_json::json;

    use super::*;

    #[test]
    fn a_value_is_escaped_for_the_place_where_it_stands() {
        let values = json!({"q": "a\"&\\ {n}", "n": 7, "t": "8", "z": "007"});
        for (content_type, template, expected) in [
            (JSON, r#"{"a": "\"{q}{n}", "b": {n}}"#, r#"{"a": "\"a\"&\\ {n}7", "b": 7}"#),
            (JSON, r#"[{q}, {t}, "{t}", {z}]"#, r#"["a\"&\\ {n}", 8, "8", "007"]"#),
            (JSON, r#"{"query": "{a{id}}"}"#, r#"{"query": "{a{id}}"}"#),
            (FORM, "q={q}&n={n}", "q=a%22%26%5C+%7Bn%7D&n=7"),
            ("text/xml", "<q>{q}</q>", "<q>a&quot;&amp;\\ {n}</q>"),
        ] {
            let payload =
                Payload::new(http::Method::POST, Some(template.into()), Some(content_type.into()));
            assert_eq!(fill(&payload, values.as_object().unwrap()).body, expected);
        }
    }
}
