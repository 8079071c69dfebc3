//! The rules of robots.txt and of tdmrep.json that say what paths may be used for.

use honeybee_core::preferences::{Preferences, Signals, Source};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use url::Url;

use super::pattern::{Pattern, Target};
use crate::preferences::{reservation, statement};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Kind {
    ContentSignal,
    ContentUsage,
    Reservation,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Rule {
    kind: Kind,
    /// `None` is every path, and the least specific.
    path: Option<Pattern>,
    stated: Preferences,
}

impl Rule {
    /// From the value of a line of robots.txt, such as `/blog/ train-ai=n`.
    pub fn parse(kind: Kind, value: &[u8]) -> Rule {
        let mut parts = value.splitn(2, u8::is_ascii_whitespace);
        let path = parts.next().and_then(Pattern::new);
        let text = if path.is_some() { parts.next().unwrap_or_default() } else { value };
        Rule { kind, path, stated: statement(&String::from_utf8_lossy(text)) }
    }

    /// The rules of a tdmrep.json. One that lacks its brackets is forgiven.
    pub fn reservations(json: &str) -> Vec<Rule> {
        let objects = match serde_json::from_str(json).unwrap_or_default() {
            Value::Array(objects) => objects,
            object => vec![object],
        };
        let rule = |object: Value| {
            let path = Pattern::new(object["location"].as_str()?.trim().as_bytes())?;
            let stated = match &object["tdm-reservation"] {
                Value::Bool(is_reserved) => Preferences::for_ai(!is_reserved),
                Value::String(text) => reservation(text),
                other => reservation(&other.to_string()),
            };
            Some(Rule { kind: Kind::Reservation, path: Some(path), stated })
        };
        objects.into_iter().filter_map(rule).collect()
    }

    pub fn path_len(&self) -> usize {
        self.path.as_ref().map_or(0, Pattern::len)
    }
}

/// Adds what the rules say of `url`. Those of robots.txt must be longest first.
pub(super) fn apply(rules: &[Rule], url: &Url, signals: &mut Signals) {
    if rules.is_empty() {
        return;
    }
    let target = Target::new(url);
    let matching = |kind| {
        let fits = |rule: &&Rule| rule.path.as_ref().is_none_or(|path| path.matches(&target));
        rules.iter().filter(|rule| rule.kind == kind).filter(fits).collect::<Vec<_>>()
    };
    // What the rules of each length say together.
    let levels = |kind| {
        let rules = matching(kind);
        let levels = rules.chunk_by(|one, other| one.path_len() == other.path_len());
        let together = |level: &[&Rule]| level.iter().map(|it| it.stated).reduce(Preferences::and);
        levels.filter_map(together).collect::<Vec<_>>().into_iter()
    };
    let statements = [
        (Source::RobotsTxt, levels(Kind::ContentUsage).next()),
        // Content Signals gives no order for its paths, so silence is not taken to lift a refusal.
        (Source::RobotsTxt, levels(Kind::ContentSignal).reduce(Preferences::or)),
        (Source::TdmFile, matching(Kind::Reservation).first().map(|rule| rule.stated)),
    ];
    for (source, stated) in statements {
        signals.add(source, stated.unwrap_or_default());
    }
}
