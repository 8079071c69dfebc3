//! What one body may cost. Each limit is far beyond what an honest page needs.

use std::time::Duration;

const KIB: usize = 1024;
const MIB: usize = 1024 * KIB;

/// Links kept from one page. The rest are counted in [`Page::links_dropped`](crate::Page).
pub const MAX_LINKS: usize = 100_000;
/// The lengths of one page's links, added up.
pub const MAX_LINK_BYTES: usize = 16 * MIB;
/// References resolved for one page, with those that prove to be repeats or not http(s).
pub const MAX_REFERENCES: usize = 2 * MAX_LINKS;
/// One link, or the base that links are resolved against.
pub const MAX_URL_BYTES: usize = 8 * KIB;
/// The host and port of a link, as written. DNS allows a name 253 bytes.
pub const MAX_HOST_BYTES: usize = 300;
/// The text of a link, in a link check. A longer one is cut.
pub const MAX_LINK_TEXT_CHARS: usize = 100;
/// The ids of one page. The fragments of a page with more are not judged.
pub const MAX_IDS: usize = 200_000;
/// A longer title is cut.
pub const MAX_TITLE_CHARS: usize = 1000;
/// One attribute value or run of text. A longer one is cut.
pub const MAX_VALUE_BYTES: usize = 5 * MIB;
/// A body once it is inflated or transcoded. It is the sitemap protocol's limit for one file.
pub const MAX_TEXT_BYTES: usize = 50 * MIB;
/// Nested elements in a sitemap or feed. Reading stops at a deeper one.
pub const MAX_XML_DEPTH: usize = 256;
/// Nested blocks in a style sheet. A deeper `url("…")` is counted as dropped.
pub const MAX_CSS_DEPTH: u8 = 64;

/// The fields and items of one page, roughly as JSON.
pub const MAX_SCRAPED_BYTES: usize = 4 * MIB;
/// The estimated memory of an HTML tree. Selectors see the page up to where it is reached.
pub const MAX_TREE_BYTES: usize = 96 * MIB;
/// Elements open at once in an HTML tree; browsers stop nesting at the same depth.
pub const MAX_TREE_DEPTH: usize = 512;
/// Attributes kept for one element of an HTML tree.
pub const MAX_ATTRIBUTES: usize = 256;
/// Distinct names of elements and attributes in an HTML tree.
pub const MAX_NAMES: usize = 20_000;
/// Visits to nodes while building one tree, and again while matching selectors against it.
pub const MAX_STEPS: usize = 50_000_000;
/// The estimated memory of a parsed JSON body and its matches. A larger one is not scraped.
pub const MAX_JSON_BYTES: usize = 128 * MIB;

/// The text of a user's script.
pub const MAX_SCRIPT_BYTES: usize = 256 * KIB;
/// The processor time that a script may take on one page.
pub const MAX_SCRIPT_TIME: Duration = Duration::from_secs(2);
/// A script's heap. The page's tree is outside it.
pub const MAX_SCRIPT_MEMORY: usize = 64 * MIB;
/// A script's stack, which the thread that runs it must have to spare.
pub const MAX_SCRIPT_STACK: usize = MIB;
/// Arrays and objects inside one another, in an item or a link's `meta`.
pub const MAX_SCRIPT_VALUE_DEPTH: usize = 32;
/// What is kept of one page's `console.log`.
pub const MAX_SCRIPT_LOG_BYTES: usize = 64 * KIB;
/// The `meta` of one link, roughly as JSON. It counts towards [`MAX_LINK_BYTES`] too.
pub const MAX_META_BYTES: usize = 16 * KIB;

/// The blocks of text that the model weighs. A page with more is judged by its markup alone.
pub const MAX_SCORED_BLOCKS: usize = 20_000;
/// The Markdown of one page. Any one block may take half of what is left.
pub const MAX_MARKDOWN_BYTES: usize = 4 * MIB;
/// The anchor of one heading, and those of one page. A heading beyond either limit has none.
pub const MAX_ANCHOR_BYTES: usize = 512;
pub const MAX_ANCHORS_BYTES: usize = 256 * KIB;
/// Lists and quotations inside one another. Deeper ones are indented no further.
pub const MAX_MARKDOWN_NESTING: usize = 16;
/// The columns of a Markdown table. Cells beyond the last are left out.
pub const MAX_TABLE_COLUMNS: usize = 256;

/// How much of a robots.txt is read, as in RFC 9309, section 2.5.
pub const MAX_ROBOTS_BYTES: usize = 500 * KIB;
/// A longer `Crawl-delay` is read as this.
pub const MAX_CRAWL_DELAY: Duration = Duration::from_secs(24 * 60 * 60);
