//! Cuts records and texts into replies that fit an agent's context.

use std::cmp::Reverse;

use anyhow::{Context, Result, ensure};
use honeybee_core::{Cursor, Hive, Job, Record};
use honeybee_export::corpus::without_links;
use honeybee_register::State;
use serde_json::{Map, Value, json};

use crate::search_text::fold;
use crate::short_jobs;

const MAX_REPLY_BYTES: usize = 20_000;
/// Of a title, a line or an error.
const MAX_PHRASE_BYTES: usize = 400;
/// A search that finds little still answers soon.
const MAX_READS: usize = 50;

pub fn cut(text: &str) -> &str {
    &text[..text.floor_char_boundary(MAX_PHRASE_BYTES)]
}

/// The part that starts at `offset`, and where the next does. A part ends with a line if it can.
pub fn excerpt(text: &str, offset: usize) -> Result<(&str, Option<usize>)> {
    ensure!(offset < text.len(), "the text ends before that offset, at {}", text.len());
    let start = text.floor_char_boundary(offset);
    let most = &text[start..text.floor_char_boundary(start + MAX_REPLY_BYTES)];
    if start + most.len() == text.len() {
        return Ok((most, None));
    }
    let line_end = most.rfind('\n').filter(|&at| at > MAX_REPLY_BYTES / 2);
    let part = line_end.map_or(most, |at| &most[..=at]);
    Ok((part, Some(start + part.len())))
}

fn entry(record: &Record, key: &str, text: Option<&str>) -> Value {
    let url = &record.url[..record.url.floor_char_boundary(MAX_REPLY_BYTES / 4)];
    let parts =
        [("url", Some(url)), ("title", record.title.as_deref().map(cut)), (key, text.map(cut))];
    Map::from_iter(parts.into_iter().filter_map(|(key, text)| Some((key.into(), text?.into()))))
        .into()
}

pub fn listed(record: &Record) -> Option<Value> {
    if short_jobs::is_on_the_map(record) {
        return Some(entry(record, "start", record.markdown.as_deref()));
    }
    let is_given = record.seq.is_some();
    (is_given || !short_jobs::is_sitemap(record))
        .then(|| entry(record, "error", Some(&short_jobs::failure(record))))
}

/// `None` unless the record has all the `terms`, and is the first with its body.
pub fn mention(record: &Record, terms: &[String]) -> Option<Value> {
    // A link's target would break a phrase, and fill the line that is shown.
    let markdown = without_links(record.markdown.as_deref().unwrap_or_default());
    let all = [&record.url, record.title.as_deref().unwrap_or_default(), &markdown].map(fold);
    let has = |term: &String| all.iter().any(|text| text.contains(term));
    if record.duplicate_of.is_some() || !terms.iter().all(has) {
        return None;
    }
    let matches = |line: &str| {
        let line = fold(line);
        terms.iter().filter(|term| line.contains(*term)).count()
    };
    // Of the sentences with the most terms, the first.
    let sentences = markdown.lines().flat_map(|line| line.split_inclusive(". "));
    Some(entry(record, "line", sentences.min_by_key(|it| Reverse(matches(it)))))
}

/// What `show` makes of the job's records from `cursor` on, until the reply is full.
pub async fn page_of(
    hive: &Hive,
    job: &Job,
    cursor: Option<&str>,
    show: impl Fn(&Record) -> Option<Value>,
) -> Result<Value> {
    let cursor = cursor.map_or(Ok(Cursor::default()), str::parse);
    let mut cursor = cursor.ok().context("cursor must be that of an earlier reply")?;
    let (mut pages, mut bytes) = (Vec::new(), 0);
    'reading: for _ in 0..MAX_READS {
        for (place, record) in hive.placed_records(job, &mut cursor).await? {
            let Some(shown) = show(&record) else { continue };
            bytes += shown.to_string().len() + 1;
            if bytes > MAX_REPLY_BYTES && !pages.is_empty() {
                cursor = place;
                break 'reading;
            }
            pages.push(shown);
        }
    }
    let is_all = job.has_ended() && cursor.is_at_end_of(job);
    let (cursor, state) = ((!is_all).then(|| cursor.to_string()), State::of(job));
    Ok(
        json!({"job": job.id, "state": state, "stopped_by": job.stopped_by, "pages": pages, "cursor": cursor}),
    )
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::search_text::terms;

    #[test]
    fn a_search_reads_a_links_text_and_not_its_target() {
        let mut record = Record::default();
        record.markdown = Some("Open daily. We shut [at six](http://a.test/hours).\n".into());
        let line = |query| Some(mention(&record, &terms(query))?["line"].clone());
        assert_eq!(line("\"shut at six\""), Some("We shut at six.".into()));
        assert_eq!(line("hours"), None);
    }
}
