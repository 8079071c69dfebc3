//! Reads `template.yaml`, and fills in what `sam build` and `sam package` would.

use serde::Deserialize;
use serde_json::{Map, Value, json};
use serde_yaml_ng::Value as Yaml;

use crate::parameters::Declarations;

/// The parameter that names the functions' processor.
pub const ARCHITECTURE: &str = "Architecture";
/// The parameter that gives a stack a Bee that renders, and that function.
pub const RENDER: &str = "Render";
pub const RENDER_BEE: &str = "RenderBee";

/// A template in CloudFormation's JSON form.
#[derive(Clone)]
pub struct Template(Value);

impl Template {
    pub fn parse(text: &str) -> Result<Self, String> {
        let yaml = serde_yaml_ng::from_str(text).map_err(|error| error.to_string())?;
        let template = Self(to_json(yaml).map_err(|error| error.to_string())?);
        let has_processor = template.0.pointer("/Globals/Function/Architectures").is_some()
            && template.declarations()?.contains_key(ARCHITECTURE);
        if !has_processor || template.functions().is_empty() {
            return Err("it is not Honeybee's template".into());
        }
        Ok(template)
    }

    pub fn declarations(&self) -> Result<Declarations, String> {
        Declarations::deserialize(&self.0["Parameters"])
            .map_err(|error| format!("its parameters are wrong ({error})"))
    }

    /// The name of each function's resource, with that of its binary.
    pub fn functions(&self) -> Vec<(String, String)> {
        let resources = self.0["Resources"].as_object().into_iter().flatten();
        let functions = resources.filter_map(|(name, resource)| {
            let binary = resource["Metadata"]["BuildProperties"]["Binary"].as_str()?;
            Some((name.clone(), binary.to_owned()))
        });
        functions.collect()
    }

    pub fn processor(&self) -> &str {
        self.0["Parameters"][ARCHITECTURE]["Default"].as_str().unwrap_or_default()
    }

    /// Makes the change that a user of `sam` makes by hand.
    pub fn set_processor(&mut self, processor: &str) {
        let parameter = &mut self.0["Parameters"][ARCHITECTURE];
        parameter["Default"] = json!(processor);
        parameter["AllowedValues"] = json!([processor]);
        self.0["Globals"]["Function"]["Architectures"] = json!([processor]);
    }

    pub fn set_code(&mut self, function: &str, uri: &str) {
        self.0["Resources"][function]["Properties"]["CodeUri"] = json!(uri);
    }

    pub fn to_json(&self) -> String {
        format!("{:#}", self.0)
    }
}

/// Spells out the short forms: `!Sub x` is `{"Fn::Sub": x}`. Written as YAML again, a string such
/// as "2012-10-17" would lose its quotes, and CloudFormation would take it for a date.
fn to_json(yaml: Yaml) -> serde_json::Result<Value> {
    Ok(match yaml {
        Yaml::Sequence(items) => items.into_iter().map(to_json).collect::<Result<_, _>>()?,
        Yaml::Mapping(entries) => {
            let mut object = Map::new();
            for (key, value) in entries {
                object.insert(String::deserialize(to_json(key)?)?, to_json(value)?);
            }
            Value::Object(object)
        }
        Yaml::Tagged(tagged) => {
            let tag = tagged.tag.to_string();
            match (tag.trim_start_matches('!'), to_json(tagged.value)?) {
                (name @ ("Ref" | "Condition"), value) => json!({ name: value }),
                ("GetAtt", Value::String(path)) => {
                    json!({ "Fn::GetAtt": path.splitn(2, '.').collect::<Vec<_>>() })
                }
                (name, value) => json!({ format!("Fn::{name}"): value }),
            }
        }
        scalar => serde_json::to_value(scalar)?,
    })
}

#[cfg(test)]
pub mod tests {
    use super::*;

    const TEXT: &str = include_str!("../../../template.yaml");

    pub fn real() -> Template {
        Template::parse(TEXT).unwrap()
    }

    #[test]
    fn another_processor_is_the_edit_that_the_manual_gives() {
        let mut template = real();
        template.set_processor("arm64");
        assert_eq!(template.0, Template::parse(&TEXT.replace("x86_64", "arm64")).unwrap().0);
    }

    #[test]
    fn the_template_names_this_release() {
        assert_eq!(real().0["Outputs"]["Version"]["Value"], crate::VERSION);
    }

    #[test]
    fn another_file_is_refused() {
        for text in ["", "a: [", "- 1", "Parameters: {}", "Parameters: {Architecture: 1}"] {
            assert!(Template::parse(text).is_err(), "{text}");
        }
    }
}
