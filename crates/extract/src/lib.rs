//! Reads what servers send: HTML, CSS, JSON, sitemaps, feeds and robots.txt.
//!
//! A [`Reader`], built once for a job, turns each [`Document`] into a [`Page`]: its title, links,
//! scraped fields and Markdown. [`Robots`] answers for a host's robots.txt.
//!
//! Everything here is synchronous, and pure but for the clock that times a user's script. No body
//! is an error: a broken one yields what could be read, and a hostile one costs time and memory
//! within [`limits`].
//!
//! Of Honeybee's crates it may depend on `honeybee-core` alone, for a job's options and the
//! rules for URLs.

mod charset;
mod content;
mod css;
mod date;
mod directives;
mod first_grammar;
mod form;
mod html;
mod known_urls;
pub mod limits;
mod links;
mod locale;
mod markdown;
mod media_type;
mod metadata;
mod page;
mod preferences;
mod reader;
mod relink;
mod resolve;
mod robots;
mod scrape;
mod script;
mod sitemap;
mod skeleton;
mod text;
#[doc(hidden)]
pub mod training;

pub use directives::{agent_name, header_forbids_following};
pub use first_grammar::has_newer_selectors;
pub use form::{Alert, Form, FormPage, Submission};
pub use html::mentions::Wanted;
pub use html::values::refresh_url;
pub use markdown::markup;
pub use metadata::stated_metadata;
pub use page::{Document, Link, LinkKind, Page, Parts};
pub use preferences::{UsageTag, read_usage_headers};
pub use reader::{Reader, VERSION, html_text, read_hypertext};
pub use relink::{Relinked, relink};
pub use robots::Robots;
pub use scrape::{FieldType, SelectorError, field_type, is_standard_css};
pub use script::{Call, ScriptError, check_script};
pub use skeleton::{Skeleton, skeleton};
pub use text::decode_text;
