//! The text that a search compares, in one spelling for both the records and the query.

use std::borrow::Cow;

use honeybee_core::Record;
use icu_normalizer::DecomposingNormalizerBorrowed;
use percent_encoding::percent_decode_str;
use serde_json::Value;

/// How much of a record's text can be searched.
const MAX_TEXT_BYTES: usize = 4096;
const QUOTES: [char; 6] = ['"', '“', '”', '„', '«', '»'];

/// The record's URLs, title, values and sent body, each on a line so that no phrase spans two.
pub fn searchable(record: &Record) -> String {
    let mut text = String::new();
    for url in [&record.url].into_iter().chain(&record.final_url) {
        add(&mut text, url);
        if let Cow::Owned(decoded) = percent_decode_str(url).decode_utf8_lossy() {
            add(&mut text, &decoded);
        }
    }
    add(&mut text, record.title.as_deref().unwrap_or_default());
    let rows = [&record.meta].into_iter().chain(record.rows()).chain(&record.detail);
    rows.flat_map(|row| row.values()).for_each(|value| add_value(&mut text, value));
    add(&mut text, record.request.as_ref().map_or("", |request| &request.body));
    text
}

fn add_value(text: &mut String, value: &Value) {
    match value {
        Value::Null => {}
        Value::String(more) => add(text, more),
        Value::Array(values) => values.iter().for_each(|value| add_value(text, value)),
        other => add(text, &other.to_string()),
    }
}

fn add(text: &mut String, more: &str) {
    let room = MAX_TEXT_BYTES.saturating_sub(text.len());
    if room > 0 {
        text.extend([&fold(&more[..more.floor_char_boundary(room)]), "\n"]);
    }
}

/// A query's words and quoted phrases.
pub fn terms(query: &str) -> Vec<String> {
    let parts = query.split(QUOTES).enumerate().flat_map(|(nth, part)| {
        if nth % 2 == 1 { vec![part] } else { part.split_whitespace().collect() }
    });
    parts.map(fold).filter(|term| !term.is_empty()).collect()
}

/// Without differences of case, accents, quotes and spacing. In upper case, `ß` is `SS`.
pub fn fold(text: &str) -> String {
    let mut folded = String::with_capacity(text.len());
    let decomposed = DecomposingNormalizerBorrowed::new_nfkd().normalize(text).to_uppercase();
    for character in decomposed.chars() {
        match character {
            '\u{300}'..='\u{36f}' | '\u{ad}' => {}
            quote if QUOTES.contains(&quote) => {}
            space if space.is_whitespace() => {
                if !folded.is_empty() && !folded.ends_with(' ') {
                    folded.push(' ');
                }
            }
            // Unicode has no decomposition for these.
            'Æ' => folded.push_str("AE"),
            'Œ' => folded.push_str("OE"),
            'Đ' => folded.push('D'),
            'Ł' => folded.push('L'),
            'Ø' => folded.push('O'),
            '‘' | '’' => folded.push('\''),
            other => folded.push(other),
        }
    }
    folded.truncate(folded.trim_end().len());
    folded
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_query_finds_text_however_either_is_spelt() {
        let mut record = Record::default();
        record.url = "http://a.test/caf%C3%A9".into();
        record.title = Some("Crème\u{a0} brûlée in Łódź’s “Straße”".into());
        record.meta.insert("tags".into(), serde_json::json!(["東京", "back\\slash"]));
        let text = searchable(&record);
        for (query, is_found) in [
            ("BRULEE creme", true),
            ("cre\u{300}me", true),
            ("\"creme brulee\" café", true),
            ("“lodz's strasse", true),
            ("caf%c3%a9 東京 back\\slash", true),
            ("\"brulee creme\"", false),
            ("\"cafe creme\"", false),
        ] {
            assert_eq!(terms(query).iter().all(|term| text.contains(term)), is_found, "{query}");
        }
    }
}
