//! Parses JSON within a limit on memory, and the JSONPaths (RFC 9535) that are applied to it.

use encoding_rs::{Encoding, UTF_8};
use serde_json::Value;
use serde_json::value::RawValue;
use serde_json_path::JsonPath;

use super::budget::Budget;
use super::problem::Problem;
use crate::charset;
use crate::limits::MAX_JSON_BYTES;
use crate::page::Document;
use crate::resolve::Base;

/// A value with its key and hash, in a collection that has room to grow.
const VALUE_BYTES: usize = 2 * size_of::<Value>();
/// A collection starts with room for four values.
const COLLECTION_BYTES: usize = 3 * VALUE_BYTES;
/// A match in a list that has room to grow, and is copied once.
const MATCH_BYTES: usize = 3 * size_of::<&Value>();

#[derive(Debug)]
pub(super) struct Path {
    path: JsonPath,
    /// As it was written, after its `$`.
    pub segments: String,
    /// How many of them are descendant segments (`..`).
    pub descents: u32,
}

impl Path {
    pub fn parse(text: &str) -> Result<Path, Problem> {
        let text = text.trim();
        let path = JsonPath::parse(text).map_err(|error| Problem::JsonPath(error.to_string()))?;
        let descents = text.matches("..").map(|_| 1).sum();
        Ok(Path { path, segments: text.trim_start_matches('$').to_owned(), descents })
    }

    pub fn select<'a>(&self, root: &'a Value) -> Vec<&'a Value> {
        self.path.query(root).all()
    }
}

/// A JSON body.
pub(crate) struct Json {
    /// `None` if the body is too large or not valid JSON, and then nothing matches.
    pub(super) root: Option<Value>,
    pub(super) base: Base,
    pub is_too_large: bool,
}

impl Json {
    /// Parses a body for queries that have up to `descents` descendant segments.
    pub fn parse(document: &Document, charset: Option<&'static Encoding>, descents: u32) -> Json {
        // JSON is UTF-8 whatever the header says, unless it plainly is not.
        let is_utf8 = str::from_utf8(document.body).is_ok();
        let text = charset::decode(document.body, charset.filter(|_| !is_utf8).unwrap_or(UTF_8));
        let fits = fits_in_memory(&text, descents, &Budget::new(MAX_JSON_BYTES));
        let root = if fits { serde_json::from_str(&text).ok() } else { None };
        Json { root, base: Base::new(document.url, UTF_8), is_too_large: !fits }
    }
}

/// `text` if it is JSON, or else the objects and arrays that a script assigns or passes, as in
/// `window.state = {…};` and `push({…})`.
///
/// This takes linear time. An attempt ends at the next `=` or `(` unless it is in a string there,
/// and two attempts cannot both be.
pub(super) fn embedded(text: &str) -> impl Iterator<Item = &str> {
    let whole = serde_json::from_str::<&RawValue>(text).ok().map(RawValue::get);
    let mut rest = if whole.is_some() { "" } else { text };
    whole.into_iter().chain(std::iter::from_fn(move || {
        loop {
            rest = rest.split_once(['=', '('])?.1.trim_start();
            let mut values = serde_json::Deserializer::from_str(rest).into_iter::<&RawValue>();
            if rest.starts_with(['{', '['])
                && let Some(Ok(value)) = values.next()
            {
                rest = &rest[values.byte_offset()..];
                return Some(value.get());
            }
        }
    }))
}

/// Estimates, without parsing, whether `text` and the matches of its queries are within the limit.
///
/// Parsed JSON can be a hundred times larger than its text. And with several descendant segments,
/// as in `$..a..b`, a value is matched again through each of its ancestors.
pub(super) fn fits_in_memory(text: &str, descents: u32, memory: &Budget) -> bool {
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
