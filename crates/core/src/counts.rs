//! A job's tallies, which each commit adds to.

use std::collections::BTreeMap;
use std::ops::AddAssign;

use http::StatusCode;
use serde::{Deserialize, Serialize};
use url::{Position, Url};

use crate::commonest::Commonest;
use crate::crawl::LeftOut;
use crate::outcome::Change;
use crate::unconverted::MarkdownReason;
use crate::unreadable::Unreadable;
use crate::{Failure, Outcome, Reason, Record, is_default};

/// The counts are part of the job's item, which is billed by its size.
const MAX_URL_CHARS: usize = 300;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Counts {
    /// URLs in the user's lists, and those of them that lanes have taken in, repeats included.
    pub listed: u64,
    pub taken_in: u64,
    /// URLs that have a record or will get one, and those of them that the user gave.
    pub admitted: u64,
    pub given: u64,
    /// Failed and lost URLs that the user gave.
    pub given_failures: u64,
    /// Lines that `--skip-invalid` passed over.
    pub invalid: u64,
    /// URLs of a list, not typed one by one, that were fetched from a private address.
    pub private_listed: u64,
    pub fetched: u64,
    pub unchanged: u64,
    pub changes: BTreeMap<Change, u64>,
    pub bytes: u64,
    pub duplicates: u64,
    pub scrape_truncated: u64,
    /// Documents that have no Markdown, or only some.
    #[serde(skip_serializing_if = "is_default")]
    pub unconverted: BTreeMap<MarkdownReason, u64>,
    /// URLs that were fetched or unchanged, and matched no pattern of `--keep`.
    #[serde(skip_serializing_if = "is_default")]
    pub not_kept: u64,
    pub reasons: BTreeMap<Reason, u64>,
    /// Distinct links that were not admitted.
    pub left_out: BTreeMap<LeftOut, u64>,
    /// Failed and lost URLs that the last `retry` did not get to, by what stopped it.
    #[serde(skip_serializing_if = "is_default")]
    pub untried: BTreeMap<Reason, u64>,
    /// The statuses by which URLs failed, and how many of those URLs another try could mend.
    #[serde(skip_serializing_if = "is_default")]
    pub statuses: Commonest,
    #[serde(skip_serializing_if = "is_default")]
    pub transient_statuses: u64,
    /// Failed and lost requests, such as `POST`s, that only `--idempotent` would send again.
    #[serde(skip_serializing_if = "is_default")]
    pub unrepeatable: BTreeMap<Reason, u64>,
    /// Failed and lost URLs that were the next page of a list.
    #[serde(skip_serializing_if = "is_default")]
    pub failed_next_pages: u64,
    /// The errors with which the job's script failed.
    #[serde(skip_serializing_if = "is_default")]
    pub script_errors: Commonest,
    /// Where redirects ended, and the page at which those of the list's first URL did.
    #[serde(skip_serializing_if = "is_default")]
    pub redirects: Commonest,
    #[serde(skip_serializing_if = "is_default")]
    pub first_redirect: Option<String>,
    #[serde(skip_serializing_if = "Unreadable::is_empty")]
    pub unreadable: Unreadable,
    /// Pages in which `--content` matched nothing.
    #[serde(skip_serializing_if = "is_default")]
    pub without_content: u64,
    /// HTML pages that came under another kind's name, and the URL of one.
    #[serde(skip_serializing_if = "is_default")]
    pub mislabelled: u64,
    #[serde(skip_serializing_if = "is_default")]
    pub first_mislabelled: Option<String>,
    /// Pages that were rendered, that look like shells and were not, and that had more to load.
    #[serde(skip_serializing_if = "is_default")]
    pub rendered: u64,
    #[serde(skip_serializing_if = "is_default")]
    pub shells: u64,
    #[serde(skip_serializing_if = "is_default")]
    pub more_to_load: u64,
    /// Rendered pages that did not get all their scripts and data.
    #[serde(skip_serializing_if = "is_default")]
    pub requests_failed: u64,
}

impl Counts {
    pub fn count(&mut self, record: &Record) {
        match record.reason {
            Some(reason) => *self.reasons.entry(reason).or_default() += 1,
            None if record.outcome == Outcome::Unchanged => self.unchanged += 1,
            None => {
                self.fetched += 1;
                self.bytes += record.bytes.unwrap_or(0);
            }
        }
        if let Some(change) = record.change {
            *self.changes.entry(change).or_default() += 1;
        }
        if let Some(reason) = record.markdown_reason {
            *self.unconverted.entry(reason).or_default() += 1;
        }
        self.rendered += u64::from(record.rendered);
        self.shells += u64::from(record.shell);
        self.more_to_load += u64::from(record.more_to_load);
        self.requests_failed += u64::from(record.requests_failed);
        if record.mislabelled {
            self.mislabelled += 1;
            self.first_mislabelled
                .get_or_insert_with(|| record.url.chars().take(MAX_URL_CHARS).collect());
        }
        self.duplicates += u64::from(record.duplicate_of.is_some());
        self.scrape_truncated += u64::from(record.scrape_truncated);
        let content = record.matches.as_ref().and_then(|matches| matches.content);
        self.without_content += u64::from(content == Some(0));
        self.unreadable.add_page(&record.unreadable, &record.url);
        self.not_kept += u64::from(record.not_kept && record.outcome.is_success());
        self.given_failures += u64::from(record.seq.is_some() && record.outcome.is_failure());
        if let Some(reason) = record.reason.filter(|&reason| is_unrepeatable(record, reason)) {
            *self.unrepeatable.entry(reason).or_default() += 1;
        }
        if record.reason == Some(Reason::HttpStatus) {
            self.count_status(record);
        } else if let (Some(Reason::Script), Some(error)) = (record.reason, &record.error) {
            self.script_errors.count(error, Some(&record.url));
        } else if !record.outcome.is_failure() {
            self.count_redirect(record);
        }
    }

    fn count_status(&mut self, record: &Record) {
        let status = record.status.and_then(|status| StatusCode::from_u16(status).ok());
        if let Some(status) = status {
            self.statuses.count(status.as_str(), Some(&record.url));
        }
        // With no status, its host had asked for a wait.
        let is_transient = status.is_none_or(|status| Failure::from_status(status).is_transient);
        self.transient_statuses += u64::from(is_transient);
    }

    /// A redirect counts if it leads to another page. Files that differ only by their query are
    /// different files.
    fn count_redirect(&mut self, record: &Record) {
        let Some(Ok(to)) = record.final_url.as_deref().map(Url::parse) else { return };
        let is_page = record.content_type.as_ref().is_none_or(|kind| kind.contains("html"));
        let address = Url::parse(&record.url).ok().and_then(|from| other_page(&from, &to));
        let Some(address) = address.filter(|_| is_page || to.query().is_none()) else { return };
        let address = address.split_once(';').map_or(address, |(address, _session)| address);
        self.redirects.count(address, None);
        if is_page && record.seq == Some(0) {
            self.first_redirect = Some(address.chars().take(MAX_URL_CHARS).collect());
        }
    }

    /// The failed and lost URLs for which `retry` could go differently.
    pub fn transient(&self) -> u64 {
        let is_transient = |reason: Reason| {
            matches!(reason, Reason::RobotsUnavailable | Reason::WorkerDied)
                || Failure::new(reason, "").is_transient
        };
        let others = self.reasons.iter().filter(|(reason, _)| is_transient(**reason));
        // The first release tallied no statuses, so any of its jobs' may pass.
        let statuses = match self.reasons.get(&Reason::HttpStatus) {
            Some(&urls) if is_default(&self.statuses) => urls,
            _ => self.transient_statuses,
        };
        statuses + others.map(|(_, urls)| urls).sum::<u64>()
    }

    pub fn leave_out(&mut self, why: LeftOut, links: u64) {
        if links > 0 {
            *self.left_out.entry(why).or_default() += links;
        }
    }

    pub fn of(&self, outcome: Outcome) -> u64 {
        let reasons = self.reasons.iter().filter(|(why, _)| why.outcome() == outcome);
        match outcome {
            Outcome::Fetched => self.fetched,
            Outcome::Unchanged => self.unchanged,
            Outcome::Failed | Outcome::Skipped | Outcome::Lost => reasons.map(|(_, n)| n).sum(),
        }
    }

    pub fn succeeded(&self) -> u64 {
        self.fetched + self.unchanged
    }

    /// The URLs that `retry` would run again.
    pub fn failures(&self) -> u64 {
        self.of(Outcome::Failed) + self.of(Outcome::Lost)
    }

    pub fn has_limit_skips(&self) -> bool {
        self.reasons.keys().any(|reason| reason.is_limit())
    }

    pub fn recorded(&self) -> u64 {
        self.fetched + self.unchanged + self.reasons.values().sum::<u64>()
    }

    pub fn queued(&self) -> u64 {
        self.listed.saturating_sub(self.taken_in) + self.admitted - self.recorded()
    }

    /// Counts the failed and lost URLs as queued again.
    pub fn forget_failures(&mut self) {
        self.reasons.retain(|reason, _| !reason.outcome().is_failure());
        (self.given_failures, self.failed_next_pages) = (0, 0);
        self.unrepeatable.clear();
        self.untried.clear();
        (self.statuses, self.transient_statuses, self.script_errors) = Default::default();
        self.changes.remove(&Change::Gone);
    }
}

/// Whether a request that can change something may have arrived, and ended as a `GET` would not.
fn is_unrepeatable(record: &Record, reason: Reason) -> bool {
    let status = record.status.and_then(|status| StatusCode::from_u16(status).ok());
    let can_change = record.request.as_ref().is_some_and(|it| !it.method.is_idempotent());
    can_change
        && match reason {
            Reason::WorkerDied => true,
            _ if record.attempts == 0 => false,
            Reason::Login => true,
            // The `GET` that it was redirected to had its retries.
            _ if record.final_method.is_some() => false,
            Reason::Timeout | Reason::Network | Reason::Truncated => true,
            Reason::HttpStatus => status.is_some_and(|it| Failure::from_status(it).is_transient),
            _ => false,
        }
}

/// The page that a redirect led to, unless it is the same one.
///
/// The query is left out, since a login page has the way back in it. But where one script serves
/// every page, the first parameter tells them apart, as in `index.php?title=Special:UserLogin`.
fn other_page<'a>(from: &Url, to: &'a Url) -> Option<&'a str> {
    if from.path().trim_end_matches('/') != to.path().trim_end_matches('/') {
        return Some(&to[..Position::AfterPath]);
    }
    let lacks_first_of = |url: &Url, other: &Url| {
        other.query_pairs().next().is_some_and(|first| url.query_pairs().all(|pair| pair != first))
    };
    let page = to[..Position::AfterQuery].split('&').next();
    page.filter(|_| lacks_first_of(to, from) && lacks_first_of(from, to))
}

impl AddAssign<&Self> for Counts {
    fn add_assign(&mut self, other: &Self) {
        self.listed += other.listed;
        self.taken_in += other.taken_in;
        self.admitted += other.admitted;
        self.given += other.given;
        self.given_failures += other.given_failures;
        self.invalid += other.invalid;
        self.private_listed += other.private_listed;
        self.fetched += other.fetched;
        self.unchanged += other.unchanged;
        self.bytes += other.bytes;
        self.duplicates += other.duplicates;
        self.scrape_truncated += other.scrape_truncated;
        self.without_content += other.without_content;
        self.rendered += other.rendered;
        self.shells += other.shells;
        self.more_to_load += other.more_to_load;
        self.requests_failed += other.requests_failed;
        self.mislabelled += other.mislabelled;
        self.first_mislabelled =
            self.first_mislabelled.take().or_else(|| other.first_mislabelled.clone());
        self.unreadable += &other.unreadable;
        self.not_kept += other.not_kept;
        self.statuses += &other.statuses;
        self.transient_statuses += other.transient_statuses;
        self.failed_next_pages += other.failed_next_pages;
        self.script_errors += &other.script_errors;
        self.redirects += &other.redirects;
        self.first_redirect = self.first_redirect.take().or_else(|| other.first_redirect.clone());
        add_each(&mut self.reasons, &other.reasons);
        add_each(&mut self.unrepeatable, &other.unrepeatable);
        add_each(&mut self.untried, &other.untried);
        add_each(&mut self.changes, &other.changes);
        add_each(&mut self.unconverted, &other.unconverted);
        add_each(&mut self.left_out, &other.left_out);
    }
}

fn add_each<K: Copy + Ord>(sums: &mut BTreeMap<K, u64>, counts: &BTreeMap<K, u64>) {
    for (&key, count) in counts {
        *sums.entry(key).or_default() += count;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_script_that_serves_every_page_has_them_told_apart() {
        for (from, to, page) in [
            ("/i.php?title=A", "/i.php?title=Login&back=A", Some("/i.php?title=Login")),
            ("/?p=7", "/?login", Some("/?login")),
            ("/?p=7", "/?lang=en&p=7", None),
            ("/?utm_source=a&p=7", "/?p=7", None),
            ("/?p=7", "/", None),
            ("/a", "/a/?lang=en", None),
        ] {
            let url = |path| Url::parse(&format!("https://example.com{path}")).unwrap();
            assert_eq!(other_page(&url(from), &url(to)), page.map(url).as_ref().map(Url::as_str));
        }
    }

    #[test]
    fn statuses_that_the_first_release_did_not_tally_may_pass() {
        let counts: Counts = serde_json::from_str(r#"{"reasons": {"http_status": 4}}"#).unwrap();
        assert_eq!(counts.transient(), 4);
    }
}
