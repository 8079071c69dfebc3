//! `--var` as it is written on a command line, in a job file and in a request.

use std::str::FromStr;

use honeybee_lists::{Templates, Values, VarError};
use schemars::JsonSchema;
use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serializer};
use serde_json::Value;

use super::JobRequest;
use crate::Error;

const FORMS: &str = "write it as NAME=a,b,c, NAME=1..20, NAME=0..90:10 or NAME=@FILE";

#[derive(Clone)]
pub struct Var {
    name: String,
    given: Given,
}

#[derive(Clone)]
enum Given {
    Values(Values),
    /// Only the command line opens it. A request that arrives with one is refused.
    File(String),
}

impl Var {
    pub(super) fn name(&self) -> &str {
        &self.name
    }

    /// The path after `@`, until its lines have been set.
    pub fn file(&mut self) -> Option<&mut String> {
        match &mut self.given {
            Given::File(path) => Some(path),
            Given::Values(_) => None,
        }
    }

    pub fn set_lines(&mut self, text: &str) -> Result<(), VarError> {
        self.given = Given::Values(Values::lines(text)?);
        Ok(())
    }

    /// The line `NAME=a,b,c`, unless it would be read as other values than these.
    pub(super) fn spell(name: &str, values: &[&str]) -> Option<String> {
        let line = format!("{name}={}", values.join(","));
        let Given::Values(read) = line.parse::<Self>().ok()?.given else { return None };
        (read.to_json() == Value::from(values) && !line.contains('\n')).then_some(line)
    }

    /// Text is read as it would be after `NAME=`. The members of a list are taken as they are.
    fn new(name: &str, value: Value) -> Result<Self, String> {
        let is_plain = |value: &Value| value.is_string() || value.is_number() || value.is_boolean();
        let given = match value {
            Value::String(text) => match text.strip_prefix('@') {
                Some(path) => Ok(Given::File(path.to_owned())),
                None => Values::parse(&text).map(Given::Values),
            },
            Value::Array(list) if list.iter().all(is_plain) => {
                Values::list(list).map(Given::Values)
            }
            value if is_plain(&value) => Values::list([value]).map(Given::Values),
            _ => {
                return Err(format!(
                    "{name:?}: expected text, or a list of texts and numbers. Put a date in quotes"
                ));
            }
        };
        let given = given.map_err(|error| format!("{name:?}: {error}"))?;
        Ok(Self { name: name.trim().to_owned(), given })
    }
}

impl FromStr for Var {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (name, values) = text.split_once('=').ok_or(FORMS)?;
        Self::new(name, values.into())
    }
}

/// `"p=1..3"`, a list of such, or a table: `{ p = "1..3", q = ["a", "b"] }`.
#[derive(JsonSchema)]
#[schemars(inline, extend("type" = ["string", "array", "object"]))]
pub struct Vars;

impl Vars {
    pub fn serialize<S: Serializer>(vars: &[Var], to: S) -> Result<S::Ok, S::Error> {
        to.collect_map(vars.iter().map(|Var { name, given }| match given {
            Given::Values(values) => (name, values.to_json()),
            Given::File(path) => (name, format!("@{path}").into()),
        }))
    }

    pub fn deserialize<'a, D: Deserializer<'a>>(from: D) -> Result<Vec<Var>, D::Error> {
        let written = |value: Value| value.as_str().ok_or(FORMS)?.parse();
        let vars: Result<_, String> = match Value::deserialize(from)? {
            Value::Object(table) => {
                table.into_iter().map(|(name, value)| Var::new(&name, value)).collect()
            }
            Value::Array(list) => list.into_iter().map(written).collect(),
            one => written(one).map(|var| vec![var]),
        };
        vars.map_err(D::Error::custom)
    }
}

impl JobRequest {
    /// Leaves only the first combination. A file's lines must have been set.
    pub fn keep_first_values(&mut self) {
        for var in &mut self.var {
            if let Given::Values(values) = &mut var.given {
                *values = values.only_first();
            }
        }
    }

    pub(crate) fn templates(&self) -> Result<Templates, Error> {
        let refusal = |complaint: String| Error::Invalid(format!("--var: {complaint}"));
        let with_values = |Var { name, given }: &Var| match given {
            Given::Values(values) => Ok((name.clone(), values.clone())),
            Given::File(_) => Err(refusal(format!(
                "{name:?} names a file, and the API reads none. Send its values as a list"
            ))),
        };
        let vars = self.var.iter().map(with_values).collect::<Result<_, _>>()?;
        let body = self.body_template()?.unwrap_or_default();
        Templates::with_body(self.urls.clone(), vars, &body)
            .map_err(|error| refusal(error.to_string()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_are_spelt_only_if_they_would_be_read_back() {
        assert_eq!(Var::spell("q", &["oak", "a@b.test"]).as_deref(), Some("q=oak,a@b.test"));
        for values in [&["a,b"][..], &["@a", "b"], &["1..3"], &[" a"], &["a\nb"], &[]] {
            assert_eq!(Var::spell("q", values), None, "{values:?}");
        }
    }
}
