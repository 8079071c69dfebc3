//! The values that filters could not read, counted for each field.

use std::collections::BTreeMap;
use std::ops::AddAssign;

use serde::{Deserialize, Serialize};

/// A job's counts are part of its item, which is billed by its size.
const MAX_FIELDS: usize = 20;
const MAX_EXAMPLE_CHARS: usize = 80;
const MAX_URL_BYTES: usize = 300;

/// In place of a filter's name, for a number of a script that JSON cannot hold.
pub const SCRIPT: &str = "script";

/// By the field's name. A job counts the fields beyond the first few together, under no name.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Unreadable(pub BTreeMap<String, Values>);

/// A field's values that became null, and one of them.
#[serde_with::skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Values {
    pub count: u64,
    /// The filter that could not read the example.
    pub filter: String,
    pub example: String,
    /// The example's page. A record has its own `url` instead.
    pub url: Option<String>,
}

impl Unreadable {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Counts one value of a page.
    pub fn count(&mut self, field: &str, filter: &str, text: &str) {
        let first = || {
            let mut example: String = text.chars().take(MAX_EXAMPLE_CHARS).collect();
            example.extend((example.len() < text.len()).then_some('…'));
            Values { filter: filter.to_owned(), example, ..Values::default() }
        };
        self.0.entry(field.to_owned()).or_insert_with(first).count += 1;
    }

    /// Adds a page's values to a job's.
    pub fn add_page(&mut self, page: &Self, url: &str) {
        for (field, values) in &page.0 {
            let url = (url.len() <= MAX_URL_BYTES).then(|| url.to_owned());
            self.add(field, &Values { url, ..values.clone() });
        }
    }

    fn add(&mut self, field: &str, values: &Values) {
        let has_room = self.0.len() < MAX_FIELDS || self.0.contains_key(field);
        let field = if has_room { field } else { "" };
        let first = || Values { count: 0, ..values.clone() };
        self.0.entry(field.to_owned()).or_insert_with(first).count += values.count;
    }
}

impl AddAssign<&Self> for Unreadable {
    fn add_assign(&mut self, other: &Self) {
        other.0.iter().for_each(|(field, values)| self.add(field, values));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_job_keeps_few_names_and_short_examples_but_counts_all() {
        let mut page = Unreadable::default();
        (0..100).for_each(|field| page.count(&field.to_string(), "number", &"é".repeat(1000)));
        let mut job = Unreadable::default();
        job.add_page(&page, "https://example.com/");
        job += &job.clone();
        assert_eq!(job.0.len(), MAX_FIELDS + 1);
        assert_eq!(job.0.values().map(|values| values.count).sum::<u64>(), 200);
        assert_eq!(job.0["0"].example.chars().count(), MAX_EXAMPLE_CHARS + 1);
    }
}
