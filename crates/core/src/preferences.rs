//! What a page's owner allows it to be used for, and how several statements of that combine.
//!
//! Records call the result `usage`. The [`usage`](crate::usage) module is about something else:
//! what a job has used of AWS.

use std::collections::BTreeMap;

use derive_more::Display;
use serde::{Deserialize, Serialize};

use crate::{Failure, Reason, is_default, media_type};

/// What a job's content is for. The words are those of Content Signals.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Purpose {
    AiTrain,
    AiInput,
    Search,
}
serde_plain::derive_display_from_serialize!(Purpose);

/// Whether each use is allowed. `None` where nothing is said.
#[serde_with::skip_serializing_none]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
pub struct Preferences {
    pub ai_train: Option<bool>,
    pub ai_input: Option<bool>,
    pub search: Option<bool>,
    /// Both uses for AI, of a page's images.
    pub ai_images: Option<bool>,
}

impl Preferences {
    /// One answer for both training and input.
    pub fn for_ai(is_allowed: bool) -> Self {
        Self { ai_train: Some(is_allowed), ai_input: Some(is_allowed), ..Self::default() }
    }

    /// For `noimageai`.
    pub fn without_images() -> Self {
        Self { ai_images: Some(false), ..Self::default() }
    }

    /// What both say together. A refusal beats a permission, which beats silence.
    #[must_use]
    pub fn and(self, other: Self) -> Self {
        self.zip(other, |one, other| one.into_iter().chain(other).min())
    }

    /// What this says, and where it is silent, what `other` does.
    #[must_use]
    pub fn or(self, other: Self) -> Self {
        self.zip(other, Option::or)
    }

    fn zip(self, other: Self, choose: fn(Option<bool>, Option<bool>) -> Option<bool>) -> Self {
        Self {
            ai_train: choose(self.ai_train, other.ai_train),
            ai_input: choose(self.ai_input, other.ai_input),
            search: choose(self.search, other.search),
            ai_images: choose(self.ai_images, other.ai_images),
        }
    }

    fn refuses(self, purpose: Purpose) -> bool {
        let answer = match purpose {
            Purpose::AiTrain => self.ai_train,
            Purpose::AiInput => self.ai_input,
            Purpose::Search => self.search,
        };
        answer == Some(false)
    }
}

/// Where preferences were stated. TDMRep's three places are in rising order of priority.
#[derive(Clone, Copy, Debug, Display, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Source {
    #[display("robots.txt")]
    RobotsTxt,
    #[display("the page that links to it")]
    Parent,
    #[display("its Content-Signal header")]
    ContentSignal,
    #[display("its Content-Usage header")]
    ContentUsage,
    #[display("its X-Robots-Tag header")]
    RobotsHeader,
    #[display("its robots meta tag")]
    RobotsMeta,
    #[display("tdmrep.json")]
    TdmFile,
    #[display("its tdm-reservation header")]
    TdmHeader,
    #[display("its tdm-reservation meta tag")]
    TdmMeta,
}

impl Source {
    fn is_tdm(self) -> bool {
        matches!(self, Self::TdmFile | Self::TdmHeader | Self::TdmMeta)
    }

    fn is_in_response(self) -> bool {
        !matches!(self, Self::RobotsTxt | Self::Parent | Self::TdmFile)
    }
}

/// What each source says of one URL. They are kept apart so that a later job, which gets only a 304,
/// can replace those that it hears anew.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Signals(BTreeMap<Source, Preferences>);

impl Signals {
    pub fn add(&mut self, source: Source, stated: Preferences) {
        if !is_default(&stated) {
            let known = self.0.entry(source).or_default();
            *known = known.and(stated);
        }
    }

    /// Adds what an earlier response with the same body said, unless this one says it again.
    pub fn inherit(&mut self, earlier: &Self) {
        for (&source, &stated) in earlier.0.iter().filter(|(source, _)| source.is_in_response()) {
            self.0.entry(source).or_insert(stated);
        }
    }

    /// What they come to for a body of this type. `None` if they say nothing.
    pub fn combined(&self, content_type: Option<&str>) -> Option<Preferences> {
        let statements = self.in_force(content_type).map(|(_, stated)| stated);
        statements.reduce(Preferences::and).filter(|all| !is_default(all))
    }

    /// Why a job with this purpose must not keep a body of this type, if it must not.
    pub fn refusal(&self, purpose: Option<Purpose>, content_type: Option<&str>) -> Option<Failure> {
        let purpose = purpose?;
        let (source, _) =
            self.in_force(content_type).find(|(_, stated)| stated.refuses(purpose))?;
        Some(Failure::new(Reason::OptedOut, format!("{source} refuses {purpose}")))
    }

    /// The refusal that no response could lift, so that the URL need not be asked for.
    pub fn refusal_in_advance(&self, purpose: Option<Purpose>) -> Option<Failure> {
        let stated = *self.0.get(&Source::RobotsTxt)?;
        Self([(Source::RobotsTxt, stated)].into()).refusal(purpose, None)
    }

    fn in_force(&self, content_type: Option<&str>) -> impl Iterator<Item = (Source, Preferences)> {
        let last_tdm = self.0.keys().copied().rfind(|source| source.is_tdm());
        self.0.iter().filter_map(move |(&source, &stated)| match stated.ai_images {
            _ if source.is_tdm() && Some(source) != last_tdm => None,
            Some(is_allowed) if may_be_image(content_type) => {
                Some((source, stated.and(Preferences::for_ai(is_allowed))))
            }
            _ => (source != Source::Parent).then_some((source, stated)),
        })
    }
}

/// Object stores serve many images as plain bytes.
fn may_be_image(content_type: Option<&str>) -> bool {
    let essence = content_type.and_then(media_type::essence);
    essence.is_none_or(|it| it.starts_with("image/") || it.ends_with("/octet-stream"))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::Source::*;
    use super::*;

    const HTML: Option<&str> = Some("text/html");

    fn signals(statements: &[(Source, bool)]) -> Signals {
        let mut signals = Signals::default();
        for &(source, is_allowed) in statements {
            signals.add(source, Preferences::for_ai(is_allowed));
        }
        signals
    }

    fn refusal(signals: &Signals, content_type: Option<&str>) -> Option<String> {
        signals.refusal(Some(Purpose::AiTrain), content_type).map(|failure| failure.error)
    }

    #[test]
    fn a_refusal_stands_unless_tdmrep_itself_overrules_it() {
        for (statements, refuser) in [
            (&[][..], None),
            (&[(RobotsTxt, false), (ContentUsage, true)], Some(RobotsTxt)),
            (&[(RobotsTxt, true), (ContentUsage, false)], Some(ContentUsage)),
            (&[(TdmFile, false), (ContentSignal, true)], Some(TdmFile)),
            (&[(TdmFile, false), (TdmHeader, true)], None),
            (&[(TdmHeader, true), (TdmMeta, false)], Some(TdmMeta)),
            (&[(TdmMeta, true), (RobotsMeta, false)], Some(RobotsMeta)),
        ] {
            let expected = refuser.map(|source| format!("{source} refuses ai-train"));
            assert_eq!(refusal(&signals(statements), HTML), expected, "{statements:?}");
        }
    }

    #[test]
    fn what_is_said_of_images_refuses_only_images() {
        for (source, of_a_page) in
            [(RobotsHeader, json!({"ai-images": false})), (Parent, json!(null))]
        {
            let mut signals = Signals::default();
            signals.add(source, Preferences::without_images());
            assert_eq!((refusal(&signals, HTML), json!(signals.combined(HTML))), (None, of_a_page));
            for image in [Some("Image/PNG"), Some("binary/octet-stream"), None] {
                assert!(refusal(&signals, image).is_some());
                assert_eq!(signals.refusal(Some(Purpose::Search), image), None);
            }
        }
    }

    #[test]
    fn a_304_keeps_only_what_the_earlier_response_said_and_it_does_not() {
        let mut later = signals(&[(ContentSignal, true)]);
        later.inherit(&signals(&[(RobotsTxt, false), (ContentSignal, false), (TdmMeta, false)]));
        assert_eq!(later, signals(&[(ContentSignal, true), (TdmMeta, false)]));
    }
}
