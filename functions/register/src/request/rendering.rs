//! `--render`, and what is done on a rendered page.

use honeybee_core::rendering::Actions;
use schemars::JsonSchema;
use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;

use super::JobRequest;
use super::values::{self, about, within};
use crate::Error;

pub const SCROLLS: &str = "100";
const MAX_SCROLLS: u32 = 1000;

#[derive(Clone, Copy, PartialEq, Serialize, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
pub enum RenderMode {
    Always,
    Auto,
}

/// A word, or `true` for the flag alone.
#[derive(JsonSchema)]
#[schemars(inline, extend("type" = ["boolean", "string"], "enum" = [true, false, "always", "auto"]))]
pub struct RenderKey;

impl RenderKey {
    pub fn deserialize<'a, D: Deserializer<'a>>(from: D) -> Result<Option<RenderMode>, D::Error> {
        match Value::deserialize(from)? {
            Value::Bool(renders) => Ok(renders.then_some(RenderMode::Always)),
            word => clap::ValueEnum::from_str(word.as_str().unwrap_or_default(), true)
                .map(Some)
                .map_err(|_| D::Error::custom("expected true, false or \"auto\"")),
        }
    }

    /// An older stack knows only the boolean.
    pub fn serialize<S: serde::Serializer>(
        mode: &Option<RenderMode>,
        to: S,
    ) -> Result<S::Ok, S::Error> {
        match mode {
            Some(RenderMode::Auto) => mode.serialize(to),
            _ => to.serialize_bool(mode.is_some()),
        }
    }
}

/// A number, or `true` for the flag alone.
#[derive(JsonSchema)]
#[schemars(inline, extend("type" = ["boolean", "integer", "string"]))]
pub struct ScrollKey;

impl ScrollKey {
    pub fn deserialize<'a, D: Deserializer<'a>>(from: D) -> Result<Option<String>, D::Error> {
        Ok(match Value::deserialize(from)? {
            Value::Bool(scrolls) => scrolls.then(|| SCROLLS.to_owned()),
            Value::String(text) => Some(text),
            other => Some(other.to_string()),
        })
    }
}

impl JobRequest {
    /// Whether pages may be loaded in a browser.
    pub fn renders(&self) -> bool {
        self.render.is_some() || self.wait_for.is_some() || self.acts().is_some()
    }

    /// The first option that is given of those that act on every page.
    fn acts(&self) -> Option<&'static str> {
        let given = [
            ("scroll", self.scroll.is_some()),
            ("click", self.click.is_some()),
            ("screenshot", self.screenshot),
        ];
        given.into_iter().find_map(|(key, is_given)| is_given.then_some(key))
    }

    /// Mends `--scroll URL` and `--render auto`, which a shell's user may well type.
    pub fn sort_optional_values(&mut self) {
        if let Some(url) =
            self.scroll.take_if(|value| value.contains(['.', ':']) && value.parse::<f64>().is_err())
        {
            self.urls.insert(0, url);
            self.scroll = Some(SCROLLS.to_owned());
        }
        if self.render.is_some() && self.urls.extract_if(.., |word| word == "auto").count() > 0 {
            self.render = Some(RenderMode::Auto);
        }
    }

    pub(super) fn actions(&self) -> Result<Actions, Error> {
        if let Some(key) = self.acts().filter(|_| self.render == Some(RenderMode::Auto)) {
            return about(key, Err("it acts on every page, so leave --render=auto out".into()));
        }
        let rounds = |text: &String| {
            within(
                text.trim().parse().map_err(|_| format!("{text:?} is not a whole number"))?,
                1,
                MAX_SCROLLS,
            )
        };
        Ok(Actions {
            scroll: about("scroll", self.scroll.as_ref().map(rounds).transpose())?,
            click: about("click", self.click.clone().map(values::wait_for).transpose())?,
            screenshot: self.screenshot,
        })
    }
}
