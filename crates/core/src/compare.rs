//! `--compare`: what counts as a change. `--since` and `diff` both judge by these digests.

use std::borrow::Cow;

use serde_json::{Map, Value};
use sha2::{Digest, Sha256};

use crate::Record;
use crate::row::{self, DETAIL_URL};
pub use crate::spec::Compare;

/// Under [`Compare::Fields`], what stands for a page on which no field has a value.
pub const BLANK: &str = "blank";

impl Compare {
    /// Two records of a page are the same if they share one of these. One with no body has none.
    pub fn digests(self, record: &Record) -> impl Iterator<Item = Cow<'_, str>> {
        let body = record.sha256.as_deref().map(Cow::from);
        let digests = match self {
            Self::Body => [body, None],
            // The same body is never a change, whichever release or options read its text.
            Self::Text => [self.digest(record), body],
            Self::Fields => [body.map(|_| self.digest(record).unwrap_or(BLANK.into())), None],
        };
        digests.into_iter().flatten()
    }

    /// Whether a page that comes or goes is a change.
    pub fn watches(self, record: &Record) -> bool {
        match self {
            Self::Body | Self::Text => !record.not_kept,
            Self::Fields => self.digest(record).is_some(),
        }
    }

    /// The digest of the record's text or fields, if it has any. An alias has only the digest.
    pub fn digest(self, record: &Record) -> Option<Cow<'_, str>> {
        let is_own = |digest: &&str| {
            digest.split_once(':').is_some_and(|(mode, _)| mode == self.to_string())
        };
        if let Some(digest) = record.digest.as_deref().filter(is_own) {
            return Some(digest.into());
        }
        let sha256 = match self {
            Self::Body => return None,
            Self::Text => {
                Sha256::digest(record.text.as_ref().filter(|_| !record.scrape_truncated)?)
            }
            Self::Fields => {
                let rows = record.rows().chain(&record.detail).filter(|row| !row::is_blank(row));
                // A list that is only sorted anew has not changed.
                let mut digests: Vec<[u8; 32]> = rows.map(digest_of_row).collect();
                digests.sort_unstable();
                (!digests.is_empty()).then(|| Sha256::digest(digests.concat()))?
            }
        };
        Some(format!("{self}:{}", hex::encode(sha256)).into())
    }
}

/// Equal for rows with the same values, in any order of their names. The link to a detail page is
/// no value: many a shop puts a session, or the item's place in the list, in it.
pub fn digest_of_row(row: &Map<String, Value>) -> [u8; 32] {
    let values = row.iter().filter(|(name, _)| *name != DETAIL_URL);
    let mut values: Value = values.map(|(name, value)| (name, value.clone())).collect();
    values.sort_all_objects();
    Sha256::digest(values.to_string()).into()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn are_same(compare: Compare, records: [Value; 2]) -> bool {
        let [old, new]: [Record; 2] = records.map(|it| serde_json::from_value(it).unwrap());
        compare.digests(&old).any(|old| compare.digests(&new).any(|new| new == old))
    }

    #[test]
    fn fields_are_compared_by_their_values_alone() {
        let page = |body, items| json!({"sha256": body, "items": items});
        let old = page("1", json!([{"a": {"x": 1, "y": 2}, "detail_url": "/?at=1"}, {"a": 3}]));
        for (items, is_same) in [
            (json!([{"a": 3}, {"detail_url": "/?at=2", "a": {"y": 2, "x": 1}}]), true),
            (json!([{"a": 3}, {"a": {"x": 2, "y": 1}}]), false),
            (json!([{"a": 3}, {"a": 3}, {"a": {"x": 1, "y": 2}}]), false),
            (json!([]), false),
        ] {
            let new = page("2", items);
            assert_eq!(are_same(Compare::Fields, [old.clone(), new.clone()]), is_same, "{new}");
        }
    }

    #[test]
    fn the_body_decides_where_the_text_cannot() {
        for (old, is_same) in [
            (json!({"sha256": "1", "text": "new"}), true),
            (json!({"sha256": "1", "text": "old"}), false),
            (json!({"sha256": "2", "text": "read by another release"}), true),
            (json!({"sha256": "2"}), true),
            (json!({"sha256": "1"}), false),
            (json!({"sha256": "1", "text": "new", "scrape_truncated": true}), false),
        ] {
            let new = json!({"sha256": "2", "text": "new"});
            assert_eq!(are_same(Compare::Text, [old.clone(), new]), is_same, "{old}");
        }
    }
}
