//! The message that chains the stages.
//!
//! A message is only a nudge: the truth is in the table, so it may be repeated, late or re-sent.

use serde::{Deserialize, Serialize};

use crate::{Error, FORMAT, JobId, LaneId, Result};

/// Which stage a message is for. Each has a queue of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Event {
    PrepareCrawl,
    Crawl,
    PostProcess,
}

impl Event {
    pub const ALL: [Self; 3] = [Self::PrepareCrawl, Self::Crawl, Self::PostProcess];

    pub fn as_str(self) -> &'static str {
        match self {
            Self::PrepareCrawl => "prepare_crawl",
            Self::Crawl => "crawl",
            Self::PostProcess => "post_process",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Message {
    pub event: Event,
    pub args: Args,
    /// For [`Event::Crawl`]: whose queue it is sent to. It is no part of what is sent.
    #[serde(skip)]
    pub bee: BeeKind,
}

/// A stack's Bee functions. Each runs the same code, and has a queue of its own.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum BeeKind {
    #[default]
    Standard,
    /// It has little memory, and so waits cheaply.
    Small,
    /// It has Chromium.
    Render,
}
serde_plain::derive_fromstr_from_deserialize!(BeeKind);

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Args {
    pub job: JobId,
    pub lane: LaneId,
    pub step: u64,
}

impl Message {
    pub fn encode(&self) -> String {
        serde_json::json!({ "format": FORMAT, "event": self.event, "args": self.args }).to_string()
    }

    pub fn decode(text: &str) -> Result<Self> {
        let damaged = |cause| Error::damaged("a queued message", cause);
        let value: serde_json::Value = serde_json::from_str(text).map_err(damaged)?;
        Error::check_format(value["format"].as_u64().unwrap_or(1), || "a queued message".into())?;
        serde_json::from_value(value).map_err(damaged)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_wire_form_is_fixed() {
        let text =
            r#"{"format":1,"event":"crawl","args":{"job":"01kd9x2b7qabcde","lane":3,"step":8}}"#;
        assert_eq!(Message::decode(text).unwrap().encode(), text);
    }

    #[test]
    fn a_newer_message_is_refused_as_such() {
        let error = Message::decode(r#"{"format":2,"event":"new"}"#).unwrap_err();
        assert!(matches!(error, Error::NewerFormat { found: 2, .. }), "{error}");
    }
}
