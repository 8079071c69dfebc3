//! A row is the values of a job's fields for one item, or for one page.

use serde_json::{Map, Value};

/// Under `--detail`: where an item's link leads, and why its row has nothing from there.
pub const DETAIL_URL: &str = "detail_url";
pub const DETAIL_ERROR: &str = "detail_error";

/// Whether it is the value of a field that matched nothing.
pub fn is_unmatched(value: &Value) -> bool {
    value.is_null() || value.as_array().is_some_and(Vec::is_empty)
}

pub fn is_blank(row: &Map<String, Value>) -> bool {
    row.values().all(is_unmatched)
}

/// The name of a field that is written `NAME=SELECTOR` or `NAME[]=SELECTOR`.
pub fn name_of(field: &str) -> &str {
    field.split('=').next().unwrap_or_default().trim().trim_end_matches("[]")
}
