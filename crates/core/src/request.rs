//! What a job asks of a server, apart from the headers that every hop works out anew.

use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;

use http::Method;
use serde::de::value::MapAccessDeserializer;
use serde::de::{self, IgnoredAny, MapAccess};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use url::Url;

use crate::media_type;

/// A body travels in its URL's entry, and stays in its record.
pub const MAX_BODY_BYTES: usize = 256 << 10;

pub const JSON: &str = "application/json";
pub const FORM: &str = "application/x-www-form-urlencoded";

/// A method, a URL and a body, which together are its identity. A plain `GET` is stored as its
/// bare URL, and any other request as an object, which a program that knows only URLs cannot read.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Request {
    pub url: Url,
    /// `None` for a `GET` without a body.
    pub payload: Option<Arc<Payload>>,
}

/// What a request has beside its URL.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Payload {
    #[serde(with = "serde_with::As::<serde_with::DisplayFromStr>")]
    pub method: Method,
    /// `None` if there is no body.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub content_type: Option<String>,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub body: String,
}

/// How values are written in a body.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Syntax {
    Json,
    Form,
    Xml,
    Other,
}

impl Request {
    pub fn get(url: Url) -> Self {
        Self { url, payload: None }
    }

    pub fn new(url: Url, payload: Payload) -> Self {
        Self { url, payload: payload.unless_plain() }
    }

    pub fn is_plain_get(&self) -> bool {
        self.payload.is_none()
    }

    pub fn method(&self) -> &Method {
        self.payload.as_ref().map_or(&Method::GET, |payload| &payload.method)
    }

    pub fn body(&self) -> &str {
        self.payload.as_ref().map_or("", |payload| &payload.body)
    }

    /// Equal for two requests that are the same to the letter.
    pub fn exact(&self) -> Cow<'_, str> {
        identity(self.url.as_str().into(), self.payload.as_deref())
    }

    /// The bytes of its URL and body.
    pub fn size(&self) -> usize {
        self.url.as_str().len() + self.body().len()
    }
}

/// The text that stands for a request to `url`. Stored fingerprints and file names come from it.
pub fn identity<'a>(url: Cow<'a, str>, payload: Option<&Payload>) -> Cow<'a, str> {
    match payload {
        None => url,
        Some(Payload { method, body, .. }) => format!("{url} {method} {body}").into(),
    }
}

impl Payload {
    /// Without a `content_type`, a body gets the one that it looks to have.
    pub fn new(method: Method, body: Option<String>, content_type: Option<String>) -> Self {
        let content_type =
            body.as_deref().map(|body| content_type.unwrap_or_else(|| guess_type(body).to_owned()));
        Self { method, content_type, body: body.unwrap_or_default() }
    }

    /// As a [`Request`] holds it.
    pub fn unless_plain(self) -> Option<Arc<Self>> {
        (self.method != Method::GET || !self.body.is_empty()).then(|| Arc::new(self))
    }

    pub fn syntax(&self) -> Syntax {
        let essence = self.content_type.as_deref().and_then(media_type::essence);
        match essence.as_deref().unwrap_or_default() {
            FORM => Syntax::Form,
            other if other.ends_with("/json") || other.ends_with("+json") => Syntax::Json,
            other if other.ends_with("/xml") || other.ends_with("+xml") => Syntax::Xml,
            _ => Syntax::Other,
        }
    }
}

fn guess_type(body: &str) -> &'static str {
    let start = body.trim_start();
    let is_name = |name: &str| !name.contains(|c: char| c.is_whitespace() || c == '"');
    if start.starts_with(['{', '[']) && serde_json::from_str::<IgnoredAny>(body).is_ok() {
        JSON
    } else if start.starts_with('<') {
        "application/xml"
    } else if body.is_empty() || body.split_once('=').is_some_and(|(name, _)| is_name(name)) {
        FORM
    } else {
        "text/plain; charset=utf-8"
    }
}

/// A method in any letter case. `TRACE` would echo a job's secret headers into its bodies.
pub fn parse_method(text: &str) -> Result<Method, String> {
    match text.trim().to_ascii_uppercase().parse() {
        Ok(Method::CONNECT | Method::TRACE) => Err("CONNECT and TRACE fetch nothing".to_owned()),
        Ok(method) if text.len() <= 32 => Ok(method),
        _ => Err("a method is one word, such as POST or PUT".to_owned()),
    }
}

#[derive(Serialize, Deserialize)]
struct Stored<U, P> {
    url: U,
    #[serde(flatten)]
    payload: P,
}

impl Serialize for Request {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        match &self.payload {
            None => self.url.serialize(to),
            Some(payload) => Stored { url: &self.url, payload }.serialize(to),
        }
    }
}

// An untagged enum would copy every URL of every manifest once more.
impl<'de> Deserialize<'de> for Request {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        struct Visitor;

        impl<'de> de::Visitor<'de> for Visitor {
            type Value = Request;

            fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
                f.write_str("a URL or a request")
            }

            fn visit_str<E: de::Error>(self, url: &str) -> Result<Request, E> {
                url.parse().map(Request::get).map_err(E::custom)
            }

            fn visit_map<M: MapAccess<'de>>(self, map: M) -> Result<Request, M::Error> {
                let Stored { url, payload } = Stored::deserialize(MapAccessDeserializer::new(map))?;
                Ok(Request::new(url, payload))
            }
        }

        from.deserialize_any(Visitor)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn request(method: Method, url: &str, body: Option<&str>) -> Request {
        Request::new(url.parse().unwrap(), Payload::new(method, body.map(Into::into), None))
    }

    #[test]
    fn a_get_is_stored_and_known_by_its_url_alone() {
        let get = request(Method::GET, "http://a.test/?b=1&a=2", None);
        assert_eq!(json!(get), "http://a.test/?b=1&a=2");
        assert_eq!(get.exact(), "http://a.test/?b=1&a=2");
        assert_eq!(get.canonical(), "http://a.test/?a=2&b=1");
    }

    #[test]
    fn any_other_request_reads_back_and_is_no_url() {
        let post = request(Method::POST, "http://a.test/", Some("q=1"));
        let stored =
            json!({"url": "http://a.test/", "method": "POST", "content_type": FORM, "body": "q=1"});
        assert_eq!(json!(post), stored);
        assert_eq!(serde_json::from_value::<Request>(stored.clone()).unwrap(), post);
        assert!(serde_json::from_value::<Url>(stored).is_err());
    }

    #[test]
    fn the_method_and_the_body_tell_requests_apart() {
        let key = |method, body| request(method, "http://a.test/", body).canonical();
        let keys = [
            key(Method::GET, None),
            key(Method::GET, Some("q=1")),
            key(Method::POST, None),
            key(Method::POST, Some("q=1")),
            key(Method::POST, Some("q=2")),
            key(Method::PUT, Some("q=1")),
        ];
        assert_eq!(std::collections::HashSet::from(keys).len(), 6);
    }

    #[test]
    fn a_body_gets_the_type_that_it_looks_to_have() {
        for (body, syntax) in [
            (" {\"a\": \"b=c\"}\n", Syntax::Json),
            ("[]", Syntax::Json),
            ("q=oak tree&page=2", Syntax::Form),
            ("<a b=\"c\"/>", Syntax::Xml),
            ("{ products { id } }", Syntax::Other),
            ("SELECT 1 WHERE a=b", Syntax::Other),
        ] {
            assert_eq!(Payload::new(Method::POST, Some(body.into()), None).syntax(), syntax);
        }
    }
}
