//! The shapes that a key may have in a job file or a request, beside that of its flag. Errors here
//! never quote the value, which may be a secret.
//!
//! `#[serde(with = "Shape")]` gives a field both the shape's reader and its schema.

use schemars::JsonSchema;
use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::Value;

use super::login::LoginField;

/// A field is written as it is held, unless its shape has a `serialize` of its own.
pub trait Shape {
    fn serialize<S: Serializer>(field: &impl Serialize, to: S) -> Result<S::Ok, S::Error> {
        field.serialize(to)
    }
}

impl<T: JsonSchema> Shape for T {}

/// Text, or a number that stands for it: `timeout = 30`.
#[derive(JsonSchema)]
#[schemars(inline, extend("type" = ["string", "number"]))]
pub struct Text;

impl Text {
    pub fn deserialize<'a, D: Deserializer<'a>>(from: D) -> Result<Option<String>, D::Error> {
        match Value::deserialize(from)? {
            Value::String(text) => Ok(Some(text)),
            Value::Number(number) => Ok(Some(number.to_string())),
            _ => Err(D::Error::custom("expected text or a number")),
        }
    }
}

#[derive(JsonSchema)]
#[schemars(inline, extend("type" = ["string", "array"], "items" = {"type": "string"}))]
pub struct Texts;

impl Texts {
    pub fn deserialize<'a, D: Deserializer<'a>>(from: D) -> Result<Vec<String>, D::Error> {
        list(Value::deserialize(from)?)
            .ok_or_else(|| D::Error::custom("expected text or a list of it"))
    }
}

/// Also `{ price = ".price" }`.
#[derive(JsonSchema)]
#[schemars(inline, extend("type" = ["string", "array", "object"], "items" = {"type": "string"}))]
pub struct Fields;

impl Fields {
    pub fn deserialize<'a, D: Deserializer<'a>>(from: D) -> Result<Vec<String>, D::Error> {
        let fields = pairs(Value::deserialize(from)?, "=");
        fields.ok_or_else(|| D::Error::custom("expected a list of \"NAME=SEL\""))
    }
}

/// Also `{ q = "oak", page = 2 }`.
#[derive(JsonSchema)]
#[schemars(inline, extend("type" = ["string", "array", "object"], "items" = {"type": "string"}))]
pub struct Form;

impl Form {
    pub fn deserialize<'a, D: Deserializer<'a>>(from: D) -> Result<Vec<String>, D::Error> {
        let mut form = Value::deserialize(from)?;
        let values = form.as_object_mut().into_iter().flat_map(|fields| fields.values_mut());
        for value in values.filter(|value| value.is_number() || value.is_boolean()) {
            *value = value.to_string().into();
        }
        pairs(form, "=").ok_or_else(|| D::Error::custom("expected a list of \"NAME=VALUE\""))
    }
}

/// Also `{ user = "me" }`.
#[derive(JsonSchema)]
#[schemars(inline, extend("type" = ["string", "array", "object"], "items" = {"type": "string"}))]
pub struct LoginFields;

impl LoginFields {
    pub fn deserialize<'a, D: Deserializer<'a>>(from: D) -> Result<Vec<LoginField>, D::Error> {
        let expected = "expected a list of \"NAME=VALUE\", or a table whose values are in quotes";
        let fields =
            pairs(Value::deserialize(from)?, "=").ok_or_else(|| D::Error::custom(expected));
        Ok(fields?.into_iter().map(LoginField::from).collect())
    }
}

/// Also `{ Accept = "text/html" }`.
#[derive(JsonSchema)]
#[schemars(inline, extend("type" = ["string", "array", "object"], "items" = {"type": "string"}))]
pub struct Headers;

impl Headers {
    pub fn deserialize<'a, D: Deserializer<'a>>(from: D) -> Result<Vec<String>, D::Error> {
        let headers = pairs(Value::deserialize(from)?, ": ");
        headers.ok_or_else(|| D::Error::custom("expected a list of \"Name: value\""))
    }
}

/// `[["host", "Name: value"], …]`, one such pair, or a table from hosts to their headers. The
/// result alternates hosts and headers, as the flag's values do.
#[derive(JsonSchema)]
#[schemars(inline, extend("type" = ["array", "object"]))]
pub struct HeadersByHost;

impl HeadersByHost {
    pub fn deserialize<'a, D: Deserializer<'a>>(from: D) -> Result<Vec<String>, D::Error> {
        let of_host = |(host, headers): (String, Value)| {
            let headers = pairs(headers, ": ")?.into_iter();
            Some(headers.flat_map(|header| [host.clone(), header]).collect())
        };
        let groups: Option<Vec<Vec<String>>> = match Value::deserialize(from)? {
            Value::Object(hosts) => hosts.into_iter().map(of_host).collect(),
            Value::Array(values) => values.into_iter().map(list).collect(),
            _ => None,
        };
        let flat = groups.map(|groups| groups.concat()).filter(|flat| flat.len() % 2 == 0);
        flat.ok_or_else(|| D::Error::custom("expected a list of [\"HOST\", \"Name: value\"]"))
    }
}

fn list(value: Value) -> Option<Vec<String>> {
    let text = |value| if let Value::String(text) = value { Some(text) } else { None };
    match value {
        Value::Array(values) => values.into_iter().map(text).collect(),
        value => Some(vec![text(value)?]),
    }
}

fn pairs(value: Value, separator: &str) -> Option<Vec<String>> {
    let Value::Object(map) = value else { return list(value) };
    map.into_iter()
        .map(|(name, value)| Some(format!("{name}{separator}{}", value.as_str()?)))
        .collect()
}
