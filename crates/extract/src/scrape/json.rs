//! Answers JSONPath queries (RFC 9535) from a JSON body.

use encoding_rs::{Encoding, UTF_8};
use serde_json::Value;

use super::body::Body;
use super::budget::Budget;
use super::compile::Query;
use crate::charset;
use crate::limits::MAX_JSON_BYTES;
use crate::links::Links;
use crate::page::{Document, LinkKind};
use crate::resolve::Base;

/// A value with its key and hash, in a collection that has room to grow.
const VALUE_BYTES: usize = 2 * size_of::<Value>();
/// A collection starts with room for four values.
const COLLECTION_BYTES: usize = 3 * VALUE_BYTES;
/// A match in a list that has room to grow, and is copied once.
const MATCH_BYTES: usize = 3 * size_of::<&Value>();

pub(crate) struct Json {
    /// `None` if the body is too large or not valid JSON, and then nothing matches.
    root: Option<Value>,
    base: Base,
    pub is_too_large: bool,
}

impl Json {
    /// Parses a body for queries that have up to `descents` descendant segments.
    pub fn parse(document: &Document, charset: Option<&'static Encoding>, descents: u32) -> Json {
        // JSON is UTF-8 whatever the header says, unless it plainly is not.
        let is_utf8 = str::from_utf8(document.body).is_ok();
        let text = charset::decode(document.body, charset.filter(|_| !is_utf8).unwrap_or(UTF_8));
        let fits = fits_in_memory(&text, descents);
        let root = if fits { serde_json::from_str(&text).ok() } else { None };
        Json { root, base: Base::new(document.url, UTF_8), is_too_large: !fits }
    }
}

impl<'a> Body for &'a Json {
    type Node = &'a Value;

    fn root(&self) -> &'a Value {
        self.root.as_ref().unwrap_or(&Value::Null)
    }

    fn select(&self, query: &Query, scope: &'a Value) -> impl Iterator<Item = &'a Value> {
        let matches = match query {
            Query::Json { path, .. } if self.root.is_some() => path.query(scope).all(),
            _ => Vec::new(),
        };
        matches.into_iter()
    }

    fn value(&self, _: &Query, node: &'a Value, output: &Budget) -> Option<Value> {
        output.spend_on(node).then(|| node.clone())
    }

    /// A string is a link, and so is each string in an array. APIs end a list with `null` or `""`.
    fn add_links(&self, _: &Query, node: &'a Value, kind: LinkKind, links: &mut Links) {
        let values = node.as_array().map_or(std::slice::from_ref(node), Vec::as_slice);
        for url in values.iter().filter_map(Value::as_str).filter(|url| !url.is_empty()) {
            links.add(&self.base, url, kind);
        }
    }
}

/// Estimates, without parsing, whether `text` and the matches of its queries are within the limit.
///
/// Parsed JSON can be a hundred times larger than its text. And with several descendant segments,
/// as in `$..a..b`, a value is matched again through each of its ancestors.
fn fits_in_memory(text: &str, descents: u32) -> bool {
    let memory = Budget::new(MAX_JSON_BYTES);
    let mut depth = 0_usize;
    let mut in_string = false;
    let mut bytes = text.bytes();
    while let Some(byte) = bytes.next() {
        let cost = match byte {
            b'"' => {
                in_string = !in_string;
                continue;
            }
            b'\\' => {
                bytes.next();
                continue;
            }
            _ if in_string => continue,
            b'[' | b'{' => {
                depth += 1;
                COLLECTION_BYTES
            }
            b']' | b'}' => {
                depth = depth.saturating_sub(1);
                continue;
            }
            b',' => VALUE_BYTES,
            _ => continue,
        };
        let matches = depth.saturating_pow(descents.saturating_sub(1));
        if !memory.spend(matches.saturating_mul(MATCH_BYTES).saturating_add(cost)) {
            return false;
        }
    }
    memory.spend(text.len())
}
