//! What a link check knows of a document: where each link stands, and what a fragment can lead to.

use percent_encoding::percent_decode_str;
use serde::{Deserialize, Serialize};

use crate::is_default;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Hypertext {
    /// In document order, repeats included.
    pub mentions: Vec<Mention>,
    /// Mentions that were left out because they were too long or too many.
    #[serde(skip_serializing_if = "is_default")]
    pub dropped: u64,
    /// `None` if they were not asked for, or if a visitor would not stay on this page.
    #[serde(skip_serializing_if = "is_default")]
    pub ids: Option<Vec<String>>,
}

impl Hypertext {
    /// Roughly the memory that it takes.
    pub fn weight(&self) -> usize {
        let ids = self.ids.iter().flatten().map(|id| size_of::<String>() + id.len());
        self.mentions.iter().map(Mention::weight).chain(ids).sum()
    }
}

/// One link, as it stands in a document.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Mention {
    /// Absolute and with its fragment, or else as it was written.
    pub url: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub is_invalid: bool,
    /// From 1.
    pub line: u32,
    /// What a reader sees of it, which may be nothing.
    #[serde(default, skip_serializing_if = "is_default")]
    pub text: String,
}

impl Mention {
    pub fn weight(&self) -> usize {
        size_of::<Self>() + self.url.len() + self.text.len()
    }

    /// The URL that is asked for.
    pub fn page(&self) -> &str {
        self.url.split_once('#').map_or(&self.url, |(page, _)| page)
    }

    /// `None` if it leads to the top of its page, or to words in it (`#:~:text=`).
    pub fn fragment(&self) -> Option<Fragment<'_>> {
        let (page, fragment) = self.url.split_once('#')?;
        let name = fragment.split_once(":~:").map_or(fragment, |(name, _)| name);
        (!name.is_empty() && !name.eq_ignore_ascii_case("top")).then_some(Fragment { page, name })
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Fragment<'a> {
    page: &'a str,
    name: &'a str,
}

impl Fragment<'_> {
    /// The ids that it leads to. GitHub and GitLab put a prefix before those of users' documents.
    pub fn ids(self) -> [String; 3] {
        let decoded = percent_decode_str(self.name).decode_utf8_lossy().into_owned();
        let prefixed = format!("user-content-{decoded}");
        [self.name.to_owned(), decoded, prefixed]
    }

    /// Whether it may work though no element has its name: a route such as `#/users`, a setting
    /// such as `#page=2`, a line such as `#L10`, or a part of a page that GitHub's scripts make.
    pub fn may_be_for_a_script(self) -> bool {
        matches!(self.name.as_bytes(), [b'/' | b'!', ..] | [b'L', b'0'..=b'9', ..])
            || self.name.contains('=')
            || self.page.starts_with("https://github.com/")
    }
}

/// Why a link is broken, where no record says so. The words are part of the interface.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Flaw {
    Invalid,
    Missing,
    Fragment,
}
serde_plain::derive_display_from_serialize!(Flaw);

impl Flaw {
    pub fn error(self) -> &'static str {
        match self {
            Self::Invalid => "it is not a URL",
            Self::Missing => "there is no such file or folder",
            Self::Fragment => "its page has no such fragment",
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn mention(url: &str) -> Mention {
        Mention { url: url.into(), is_invalid: false, line: 1, text: String::new() }
    }

    #[test]
    fn a_fragment_names_an_element_unless_it_leads_to_the_top_or_to_words() {
        for (end, id) in [
            ("", None),
            ("#", None),
            ("#TOP", None),
            ("#:~:text=a", None),
            ("#use:~:text=a", Some("use")),
            ("#caf%C3%A9", Some("café")),
        ] {
            let link = mention(&format!("http://a.test/{end}"));
            assert_eq!(link.page(), "http://a.test/");
            assert_eq!(link.fragment().map(|it| it.ids()[1].clone()).as_deref(), id, "{end}");
        }
    }

    #[test]
    fn routes_settings_and_lines_are_left_to_scripts() {
        for (url, is_left) in [
            ("http://a.test/#/users", true),
            ("http://a.test/#!users", true),
            ("http://a.test/#page=2", true),
            ("http://a.test/#L10-L12", true),
            ("https://github.com/a/b#readme", true),
            ("http://a.test/#Licence", false),
        ] {
            assert_eq!(mention(url).fragment().unwrap().may_be_for_a_script(), is_left, "{url}");
        }
    }
}
