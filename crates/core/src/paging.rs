//! `--cursor`: the request for the next page is the last one, with one value replaced.
//!
//! All else stays as it was written, to the byte. So a cursor that repeats makes a request that the
//! lane has seen, and the paging ends there.

use std::collections::HashMap;
use std::ops::Range;

use serde_json::Value;
use serde_json::value::RawValue;
use url::form_urlencoded;

use crate::request::Syntax;
use crate::urls::is_noise;
use crate::{Payload, Request};

/// Whether an API says with this cursor that there is no more. Zero is a place like any other.
pub fn is_last(cursor: &Value) -> bool {
    match cursor {
        Value::Null | Value::Bool(false) => true,
        Value::String(text) => text.trim().is_empty(),
        Value::Array(values) => values.is_empty(),
        Value::Object(members) => members.is_empty(),
        Value::Bool(true) | Value::Number(_) => false,
    }
}

/// Puts the cursor in a JSON or form body, unless the URL's query has its name already, and
/// otherwise in the query. `None` if `name` is a path that the JSON body has no place for.
pub fn with_cursor(request: &Request, name: &str, cursor: &Value) -> Option<Request> {
    let query = request.url.query().unwrap_or_default();
    let is_in_query = query.split('&').any(|pair| has_name(pair, name));
    if let Some(payload) = request.payload.as_deref().filter(|_| !is_in_query) {
        let body = match payload.syntax() {
            Syntax::Json => Some(with_member(&payload.body, name, cursor)?),
            Syntax::Form => Some(with_pair(&payload.body, name, &pair(name, cursor))),
            Syntax::Xml | Syntax::Other => None,
        };
        if let Some(body) = body {
            let (method, content_type) = (payload.method.clone(), payload.content_type.clone());
            return Some(Request::new(request.url.clone(), Payload { method, content_type, body }));
        }
    }
    let mut pair = pair(name, cursor);
    // A crawl overlooks a parameter that is named like a session id, but not with an escape in it.
    if is_noise(&pair) {
        pair = format!("%{:02X}{}", pair.as_bytes()[0], &pair[1..]);
    }
    let mut next = request.clone();
    next.url.set_query(Some(&with_pair(query, name, &pair)));
    Some(next)
}

fn pair(name: &str, cursor: &Value) -> String {
    let text = cursor.as_str().map_or_else(|| cursor.to_string(), str::to_owned);
    // Only a form is sure to read `+` as a space.
    let pair = form_urlencoded::Serializer::new(String::new()).append_pair(name, &text).finish();
    pair.replace('+', "%20")
}

fn has_name(pair: &str, name: &str) -> bool {
    form_urlencoded::parse(pair.as_bytes()).next().is_some_and(|(own, _)| own == name)
}

/// `new` takes the place of the first pair of that name, or else goes last.
fn with_pair(pairs: &str, name: &str, new: &str) -> String {
    let mut pairs: Vec<&str> = pairs.split('&').filter(|pair| !pair.is_empty()).collect();
    match pairs.iter_mut().find(|pair| has_name(pair, name)) {
        Some(old) => *old = new,
        None => pairs.push(new),
    }
    pairs.join("&")
}

/// Sets the value at a dotted path, in which a number can be a place in an array. Objects that are
/// missing or null on the way are made.
fn with_member(json: &str, path: &str, cursor: &Value) -> Option<String> {
    let steps: Vec<&str> = path.split('.').collect();
    let nested = |steps: &[&str]| {
        let wrap = |inner, step: &&str| Value::from_iter([(*step, inner)]);
        steps.iter().rev().fold(cursor.clone(), wrap).to_string()
    };
    let splice =
        |old: Range<usize>, new: &str| [&json[..old.start], new, &json[old.end..]].concat();
    let place = |part: &str| {
        let start = part.as_ptr().addr() - json.as_ptr().addr();
        start..start + part.len()
    };

    let mut value = serde_json::from_str::<&RawValue>(json).ok()?.get();
    for (depth, step) in steps.iter().enumerate() {
        if value == "null" {
            return Some(splice(place(value), &nested(&steps[depth..])));
        }
        if let Ok(elements) = serde_json::from_str::<Vec<&RawValue>>(value) {
            value = elements.get(step.parse::<usize>().ok()?)?.get();
            continue;
        }
        let members: HashMap<String, &RawValue> = serde_json::from_str(value).ok()?;
        let Some(member) = members.get(*step) else {
            let comma = if members.is_empty() { "" } else { "," };
            let member = format!("{comma}{}:{}", Value::from(*step), nested(&steps[depth + 1..]));
            let brace = place(value).end - 1;
            return Some(splice(brace..brace, &member));
        };
        value = member.get();
    }
    Some(splice(place(value), &cursor.to_string()))
}

#[cfg(test)]
mod tests {
    use http::Method;
    use serde_json::json;

    use super::*;

    fn post(url: &str, body: &str) -> Request {
        Request::new(url.parse().unwrap(), Payload::new(Method::POST, Some(body.into()), None))
    }

    #[test]
    fn a_json_body_keeps_its_spelling_and_the_cursor_its_type() {
        for (body, path, cursor, expected) in [
            (r#" { "n" : 1e400, "a": 1 }"#, "a", json!(2), Some(r#" { "n" : 1e400, "a": 2 }"#)),
            (r#"{"v": {"a": "x"}}"#, "v.a", json!("\"y"), Some(r#"{"v": {"a": "\"y"}}"#)),
            (r#"{"v": null}"#, "v.a", json!([1, "b"]), Some(r#"{"v": {"a":[1,"b"]}}"#)),
            (r#"{"q": 1}"#, "v.a", json!("7"), Some(r#"{"q": 1,"v":{"a":"7"}}"#)),
            ("{ }", "a", json!(0), Some(r#"{ "a":0}"#)),
            (r#"[{}, {"a": 1}]"#, "1.a", json!(2), Some(r#"[{}, {"a": 2}]"#)),
            (r#"{"v": "text"}"#, "v.a", json!(1), None),
            ("[]", "0", json!(1), None),
        ] {
            let next = with_cursor(&post("http://a.test/", body), path, &cursor);
            assert_eq!(next.as_ref().map(Request::body), expected, "{body}");
        }
    }

    #[test]
    fn a_cursor_goes_to_the_query_if_that_has_its_name_or_there_is_no_body() {
        let next = |request: Request| {
            let next = with_cursor(&request, "c", &json!("a&b +/=")).unwrap();
            format!("{} {}", next.url.query().unwrap_or_default(), next.body())
        };
        let get = |url: &str| Request::get(url.parse().unwrap());
        assert_eq!(next(get("http://a.test/")), "c=a%26b%20%2B%2F%3D ");
        assert_eq!(next(get("http://a.test/?z=%7e&c=1&a")), "z=%7e&c=a%26b%20%2B%2F%3D&a ");
        assert_eq!(next(post("http://a.test/?z", "q=a+b")), "z q=a+b&c=a%26b%20%2B%2F%3D");
        assert_eq!(next(post("http://a.test/?c=", "{}")), "c=a%26b%20%2B%2F%3D {}");
    }

    #[test]
    fn a_cursor_that_looks_like_a_session_id_still_makes_a_new_request() {
        let first = Request::get("http://a.test/".parse().unwrap());
        let second = with_cursor(&first, "sessionid", &json!("0123456789abcdef")).unwrap();
        let third = with_cursor(&second, "sessionid", &json!("123456789abcdef0")).unwrap();
        assert_eq!(third.canonical(), "http://a.test/?sessionid=123456789abcdef0");
        assert_eq!(third.url.query_pairs().count(), 1);
    }
}
