//! Checks the parameters that a user gives, by the template's own rules.

use std::collections::BTreeMap;

use regex::Regex;
use serde::Deserialize;
use serde_json::Value;

use crate::error::{Error, Result};

/// CloudFormation lets any number be a fraction, but the functions would not start with one in
/// another parameter.
const FRACTIONAL: [&str; 1] = ["MaxCost"];

pub type Declarations = BTreeMap<String, Declaration>;

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct Declaration {
    r#type: String,
    default: Value,
    allowed_values: Option<Vec<Value>>,
    allowed_pattern: Option<String>,
    constraint_description: Option<String>,
    min_value: Option<f64>,
    max_value: Option<f64>,
}

pub fn check(declarations: &Declarations, name: &str, value: &str) -> Result<()> {
    let Some(declaration) = declarations.get(name) else {
        let names: Vec<_> = declarations.keys().map(String::as_str).collect();
        return Err(Error::Refused(format!(
            "there is no parameter {name:?}. These are the names: {}",
            names.join(", ")
        )));
    };
    match declaration.broken_rule(value, FRACTIONAL.contains(&name)) {
        Some(rule) => Err(Error::Refused(format!("{name} cannot be {value:?}: it {rule}"))),
        None => Ok(()),
    }
}

impl Declaration {
    pub fn default_text(&self) -> String {
        text(&self.default)
    }

    fn broken_rule(&self, value: &str, may_be_fraction: bool) -> Option<String> {
        let allowed: Vec<_> = self.allowed_values.iter().flatten().map(text).collect();
        if !allowed.is_empty() && !allowed.iter().any(|allowed| allowed == value) {
            return Some(format!("must be one of {}", allowed.join(", ")));
        }
        // A pattern that only CloudFormation can read is left for it to apply.
        if let Some(pattern) = &self.allowed_pattern
            && Regex::new(&format!("^(?:{pattern})$")).is_ok_and(|regex| !regex.is_match(value))
        {
            let rule = self.constraint_description.clone();
            return Some(rule.unwrap_or_else(|| format!("must match {pattern}")));
        }
        if self.r#type != "Number" {
            return None;
        }
        let is_plain = value.chars().all(|c| c.is_ascii_digit() || (may_be_fraction && c == '.'));
        match (value.parse::<f64>().ok().filter(|_| is_plain), self.min_value, self.max_value) {
            (None, ..) if may_be_fraction => Some("must be a number such as 10 or 2.5".into()),
            (None, ..) => Some("must be a whole number, in digits alone".into()),
            (Some(number), Some(min), _) if number < min => Some(format!("must be at least {min}")),
            (Some(number), _, Some(max)) if number > max => Some(format!("must be at most {max}")),
            _ => None,
        }
    }
}

fn text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::template::tests::real;

    #[test]
    fn a_bad_value_is_refused_by_its_name_and_its_rule() {
        let declarations = real().declarations().unwrap();
        for (name, value, rule) in [
            ("concurrency", "8", "Concurrency"),
            ("Concurrency", "1", "at least 2"),
            ("Concurrency", "1001", "at most 1000"),
            ("Concurrency", "2.5", "whole number"),
            ("MaxPages", "1e6", "whole number"),
            ("MaxPages", "1,000", "whole number"),
            ("MaxPages", "", "whole number"),
            ("MaxCost", "NaN", "such as"),
            ("MaxCost", "$5", "such as"),
            ("LogRetentionDays", "2", "one of 1, 3,"),
            ("AllowPrivate", "True", "one of true,"),
            ("ReadBuckets", "s3://lists", "no s3://"),
        ] {
            let message = check(&declarations, name, value).unwrap_err().to_string();
            assert!(message.contains(name) && message.contains(rule), "{message}");
        }
    }

    #[test]
    fn good_values_and_every_default_pass() {
        let declarations = real().declarations().unwrap();
        for (name, value) in [("MaxCost", "2.5"), ("ReadBuckets", "a,b.c"), ("Concurrency", "2")] {
            check(&declarations, name, value).unwrap();
        }
        for (name, declaration) in &declarations {
            check(&declarations, name, &declaration.default_text()).unwrap();
        }
    }
}
