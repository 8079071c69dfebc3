//! What each tool takes. The comments are what an agent reads.

use rmcp::schemars::{self, JsonSchema};
use serde::Deserialize;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Read {
    /// An http or https URL.
    pub url: String,
    /// The `next_offset` of the part before.
    #[serde(default)]
    pub offset: usize,
    /// A crawl that has this page. The page is then not fetched again.
    pub job: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Map {
    /// The site's home page, or a folder such as `https://example.com/docs/`.
    pub url: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Crawl {
    /// Where to start. The crawl stays in this URL's folder.
    pub url: String,
    /// 100 by default, and at most 10,000.
    pub max_pages: Option<u64>,
    /// The most links to follow from the start.
    pub depth: Option<u32>,
    /// Crawl the whole host, and not only the folder.
    #[serde(default)]
    pub whole_host: bool,
    /// Take only the URLs that match one of these regular expressions.
    #[serde(default)]
    pub include: Vec<String>,
    /// Leave out the URLs that match one of these.
    #[serde(default)]
    pub exclude: Vec<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Status {
    pub job: String,
    /// Wait this long for the job to end, up to 50.
    #[serde(default)]
    pub wait_seconds: u64,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Results {
    pub job: String,
    /// From the reply before.
    pub cursor: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Search {
    pub job: String,
    /// Words, and phrases in double quotes. Case and accents do not matter.
    pub query: String,
    /// From the reply before.
    pub cursor: Option<String>,
}
