//! What a document gives.

use honeybee_core::record::{Metadata, Scraped};
use honeybee_core::unconverted::Unconverted;

/// It is empty for a container that proves to hold no document.
#[derive(Debug, Default)]
pub struct Converted {
    pub title: Option<String>,
    pub metadata: Metadata,
    pub markdown: Option<String>,
    /// The Markdown reached its limit.
    pub truncated: bool,
    /// Why there is no Markdown, or only some.
    pub unconverted: Option<Unconverted>,
}

impl Converted {
    /// What else was read from the same body stays, such as the fields of JSON that is called text.
    pub fn add_to(self, scraped: &mut Scraped) {
        let Self { title, metadata, markdown, truncated, unconverted } = self;
        (scraped.title, scraped.markdown, scraped.unconverted) = (title, markdown, unconverted);
        scraped.metadata = metadata;
        scraped.truncated |= truncated;
    }
}

impl From<Unconverted> for Converted {
    fn from(unconverted: Unconverted) -> Self {
        Self { unconverted: Some(unconverted), ..Self::default() }
    }
}
