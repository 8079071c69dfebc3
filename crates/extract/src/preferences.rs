//! Reads what owners say about reuse in headers and meta tags. `docs/corpus.md` names the
//! specifications, and `robots::usage` reads the files that speak for a whole site.
//!
//! `Content-Usage` is a structured field, but a strict parser would drop a whole statement for one
//! capital letter. A refusal that a person can read is worth more to us than that.

use honeybee_core::preferences::{Preferences, Signals, Source};
use http::HeaderMap;

use crate::directives::{addresses, has_directive, is_any_of};

/// Adds what a response's headers tell the [agent of this name](crate::agent_name).
pub fn read_usage_headers(headers: &HeaderMap, agent: impl Fn() -> String, signals: &mut Signals) {
    let lines = |name| {
        headers.get_all(name).into_iter().map(|line| String::from_utf8_lossy(line.as_bytes()))
    };
    // The lines of a structured field are one dictionary.
    let dictionary = lines("content-usage").collect::<Vec<_>>().join(",");
    signals.add(Source::ContentUsage, statement(&dictionary));
    for line in lines("content-signal") {
        signals.add(Source::ContentSignal, statement(&line));
    }
    for line in lines("x-robots-tag") {
        signals.add(Source::RobotsHeader, robots_directives(&line, &agent()));
    }
    for line in lines("tdm-reservation") {
        signals.add(Source::TdmHeader, reservation(&line));
    }
}

/// A meta tag that speaks of reuse.
#[derive(Clone, Debug, PartialEq)]
pub enum UsageTag {
    /// For the robots that `name` addresses.
    Robots {
        name: String,
        stated: Preferences,
    },
    Reservation(Preferences),
}

impl UsageTag {
    pub(crate) fn parse(name: &str, content: &str) -> Option<Self> {
        if name.trim().eq_ignore_ascii_case("tdm-reservation") {
            return Some(Self::Reservation(reservation(content)));
        }
        let stated = robots_directives(content, "");
        (stated != Preferences::default()).then(|| Self::Robots { name: name.to_owned(), stated })
    }

    /// Adds what it tells the agent of this name.
    pub fn add_to(&self, signals: &mut Signals, agent: &str) {
        match self {
            Self::Reservation(stated) => signals.add(Source::TdmMeta, *stated),
            Self::Robots { name, stated } if addresses(name, agent) => {
                signals.add(Source::RobotsMeta, *stated);
            }
            Self::Robots { .. } => {}
        }
    }
}

/// The value of `Content-Signal` or `Content-Usage`, in the words of either.
pub(crate) fn statement(text: &str) -> Preferences {
    // Of a label that is repeated, the last value counts.
    let answer = |labels: &[&str]| {
        let own = members(text).filter(|(label, _)| is_any_of(label, labels));
        match own.last()?.1 {
            value if is_any_of(value, &["y", "yes", "allow"]) => Some(true),
            value if is_any_of(value, &["n", "no", "disallow"]) => Some(false),
            _ => None,
        }
    };
    // These two wider categories are from version 04 of the IETF's vocabulary.
    let bots = answer(&["bots"]);
    let output = answer(&["ai-output"]).or(bots);
    Preferences {
        ai_train: answer(&["ai-train", "train-ai"]).or(bots),
        ai_input: answer(&["ai-input"]).or(output),
        search: answer(&["search"]).or(output),
        ai_images: None,
    }
}

/// The labels and values of `a=1, b=2;parameter, c`.
fn members(text: &str) -> impl Iterator<Item = (&str, &str)> {
    let mut is_quoted = false;
    let members = text.split(move |character| {
        is_quoted ^= character == '"';
        character == ',' && !is_quoted
    });
    members.map(|member| {
        let member = member.split(';').next().unwrap_or_default();
        let (label, value) = member.split_once('=').unwrap_or((member, ""));
        (label.trim(), value.trim())
    })
}

/// The value of `tdm-reservation`. A proxy may have repeated it, with commas between.
pub(crate) fn reservation(text: &str) -> Preferences {
    let stated = text.split(',').map(|value| match value.trim() {
        "0" => Preferences::for_ai(true),
        "1" => Preferences::for_ai(false),
        _ => Preferences::default(),
    });
    stated.fold(Preferences::default(), Preferences::and)
}

fn robots_directives(text: &str, agent: &str) -> Preferences {
    if has_directive(text, agent, &["noai"]) {
        Preferences::for_ai(false).and(Preferences::without_images())
    } else if has_directive(text, agent, &["noimageai"]) {
        Preferences::without_images()
    } else {
        Preferences::default()
    }
}
