//! Why a document has no Markdown, or only some. Its download is good all the same.

use serde::{Deserialize, Serialize};

/// The words are part of the interface.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum MarkdownReason {
    /// Some or all of its pages are pictures.
    Scanned,
    Encrypted,
    /// It is broken, or is not what it is called.
    Damaged,
    /// The file is over the limit, or converting it takes too much memory.
    TooLarge,
    Timeout,
}
serde_plain::derive_display_from_serialize!(MarkdownReason);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Unconverted {
    pub reason: MarkdownReason,
    /// A sentence for the record's `markdown_error`.
    pub error: String,
}

impl MarkdownReason {
    pub fn because(self, error: impl Into<String>) -> Unconverted {
        Unconverted { reason: self, error: error.into() }
    }

    /// What is said of the documents that have it, in the past tense.
    pub fn predicate(self) -> &'static str {
        match self {
            Self::Scanned => "had pages that are pictures, whose text was not read",
            Self::Encrypted => "were encrypted, and got no Markdown",
            Self::Damaged => "were damaged, and got no Markdown or only some",
            Self::TooLarge => "were too large to convert to Markdown",
            Self::Timeout => "took too long to convert to Markdown",
        }
    }
}
