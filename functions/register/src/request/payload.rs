//! `--method`, `--body` and `--form`: how they are written, and the payload that they make.

use std::sync::Arc;

use honeybee_core::request::{FORM, JSON, Syntax, parse_method};
use honeybee_core::spec::{DeliveryMode, Header};
use honeybee_core::{Payload, media_type};
use http::Method;
use schemars::JsonSchema;
use serde::de::{Error as _, IgnoredAny};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::{Map, Value};

use super::JobRequest;
use super::values::about;
use crate::Error;
use crate::body::{check_size, fill, form_encoded};

#[derive(Clone)]
pub enum Body {
    Text(String),
    /// Only the command line opens it. A request that arrives with one is refused.
    File(String),
}

impl Body {
    /// The path after `@`.
    pub fn file(&mut self) -> Option<&mut String> {
        match self {
            Self::File(path) => Some(path),
            Self::Text(_) => None,
        }
    }
}

impl From<&str> for Body {
    fn from(text: &str) -> Self {
        text.strip_prefix('@').map_or_else(|| Self::Text(text.into()), |it| Self::File(it.into()))
    }
}

impl Serialize for Body {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Text(text) => to.serialize_str(text),
            Self::File(path) => to.collect_str(&format_args!("@{path}")),
        }
    }
}

/// Text, or a table or list that is sent as JSON.
#[derive(JsonSchema)]
#[schemars(inline, extend("type" = ["string", "array", "object"]))]
pub struct BodyKey;

impl BodyKey {
    pub fn deserialize<'a, D: Deserializer<'a>>(from: D) -> Result<Option<Body>, D::Error> {
        match Value::deserialize(from)? {
            Value::String(text) => Ok(Some(text.as_str().into())),
            json @ (Value::Object(_) | Value::Array(_)) => Ok(Some(Body::Text(json.to_string()))),
            _ => Err(D::Error::custom("expected text, or a table or list to send as JSON")),
        }
    }
}

impl JobRequest {
    /// The body as it is before `--var` has filled it.
    pub(super) fn body_template(&self) -> Result<Option<String>, Error> {
        let body = match (&self.body, self.form.is_empty()) {
            (None, true) => Ok(None),
            (None, false) => return about("form", self.form_template().map(Some)),
            (Some(Body::Text(text)), true) => Ok(Some(text.clone())),
            (Some(Body::File(_)), true) => {
                Err("it names a file, and the API reads none. Send the text itself".to_owned())
            }
            (Some(_), false) => Err("--form makes the body too. Give one of them".to_owned()),
        };
        about("body", body)
    }

    fn form_template(&self) -> Result<String, String> {
        let pairs = self.form.iter().map(|field| {
            let (name, value) = field.split_once('=').ok_or("write it as NAME=VALUE")?;
            Ok(format!("{}={}", form_encoded(name), form_encoded(value)))
        });
        let form = pairs.collect::<Result<Vec<_>, String>>()?.join("&");
        let placeholders = self.var.iter().map(|var| format!("{{{}}}", var.name()));
        Ok(placeholders.fold(form, |form, braced| form.replace(&form_encoded(&braced), &braced)))
    }

    /// What the given URLs are asked with. If there is a body, it takes a `Content-Type` out of
    /// `headers`, since the type belongs to the body and not to every page of the origin.
    pub(super) fn payload(&self, headers: &mut Vec<Header>) -> Result<Option<Arc<Payload>>, Error> {
        let body = self.body_template()?;
        let method = about("method", self.checked_method(body.is_some()))?;
        let Some(body) = body else { return Ok(Payload::new(method, None, None).unless_plain()) };

        let is_type = |header: &mut Header| header.host.is_none() && header.name == "content-type";
        let stated = headers.extract_if(.., is_type).last().map(|header| header.value);
        let content_type = match stated {
            None if !self.form.is_empty() => Some(FORM.to_owned()),
            None => about("body", self.implied_type(&body))?,
            stated => stated,
        };
        let mut payload = Payload::new(method, Some(body), content_type);
        if payload.syntax() == Syntax::Form {
            // An editor ends a file with a line break, which is no part of the last value.
            payload.body.truncate(payload.body.trim_end_matches(['\r', '\n']).len());
        }
        let essence = payload.content_type.as_deref().and_then(media_type::essence);
        if essence.is_some_and(|it| it.starts_with("multipart/")) && !payload.body.contains("\r\n")
        {
            // Its lines must end in CRLF, and those of a file are read as LF however it was saved.
            payload.body = payload.body.replace('\n', "\r\n");
        }
        about("body", check_size(&payload))?;
        Ok(payload.unless_plain())
    }

    fn checked_method(&self, has_body: bool) -> Result<Method, String> {
        let implied = if has_body { Method::POST } else { Method::GET };
        let method = self.method.as_deref().map_or(Ok(implied), parse_method)?;
        let may_repeat = self.idempotent || method.is_idempotent();
        if method == Method::HEAD && has_body {
            Err("HEAD sends no body".to_owned())
        } else if method == Method::GET && !self.form.is_empty() {
            Err("a form that uses GET has its fields in the URL. Write them there".to_owned())
        } else if !may_repeat && self.delivery == Some(DeliveryMode::AtLeastOnce) {
            Err(format!("at-least-once could send a {method} twice. If it may, add --idempotent"))
        } else {
            Ok(method)
        }
    }

    /// The payload with a zero for each variable.
    fn sample(&self, template: &Payload) -> Payload {
        fill(template, &Map::from_iter(self.var.iter().map(|var| (var.name().into(), 0.into()))))
    }

    /// What starts as JSON does is meant as JSON, and a mistake in it is the user's to hear of.
    fn implied_type(&self, body: &str) -> Result<Option<String>, String> {
        let sample = self.sample(&Payload::new(Method::POST, Some(body.into()), None)).body;
        if !sample.trim_start().starts_with(['{', '[']) {
            return Ok(Payload::new(Method::POST, Some(sample), None).content_type);
        }
        match serde_json::from_str::<IgnoredAny>(&sample) {
            Ok(_) => Ok(Some(JSON.to_owned())),
            Err(error) => Err(format!(
                "it is not valid JSON: {error}. To send it as it is, give its Content-Type with \
                 --header"
            )),
        }
    }
}
