//! What users get for each URL, and the one place where it is put together.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use url::Url;

pub use crate::entry::Dimensions;
use crate::entry::{LastFailure, Redirect, weight};
use crate::outcome::Change;
use crate::preferences::{Preferences, Purpose, Signals};
use crate::rendering::{Rendition, Requested};
use crate::request::identity;
use crate::unconverted::{MarkdownReason, Unconverted};
use crate::unreadable::Unreadable;
pub use crate::warc_place::WarcPlace;
use crate::{Entry, Failure, Outcome, Payload, Reason, Request, Role, Timestamp, is_default};

/// `docs/reference.md` describes each field.
#[serde_with::skip_serializing_none]
#[serde_with::apply(bool => #[serde(skip_serializing_if = "is_default")])]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Record {
    pub url: String,
    pub final_url: Option<String>,
    pub seq: Option<u64>,
    #[serde(skip_serializing_if = "Map::is_empty")]
    pub meta: Map<String, Value>,
    pub outcome: Outcome,
    pub reason: Option<Reason>,
    pub error: Option<String>,
    pub status: Option<u16>,
    pub content_type: Option<String>,
    pub bytes: Option<u64>,
    pub sha256: Option<String>,
    pub etag: Option<String>,
    pub last_modified: Option<String>,
    pub fetched_at: Option<String>,
    pub response_ms: Option<u32>,
    #[serde(skip_serializing_if = "is_default")]
    pub attempts: u32,
    pub depth: u32,
    pub parent: Option<String>,
    pub path: Option<String>,
    pub warc: Option<WarcPlace>,
    pub checked: bool,
    pub duplicate_of: Option<String>,
    pub title: Option<String>,
    pub fields: Option<Map<String, Value>>,
    pub items: Option<Vec<Map<String, Value>>>,
    pub markdown: Option<String>,
    pub markdown_reason: Option<MarkdownReason>,
    pub markdown_error: Option<String>,
    pub scrape_truncated: bool,
    pub change: Option<Change>,
    pub rate_limited: bool,
    pub usage: Option<Preferences>,
    pub headline: Option<String>,
    pub author: Option<String>,
    pub date: Option<String>,
    pub language: Option<String>,
    pub description: Option<String>,
    pub canonical: Option<String>,
    pub request: Option<Arc<Payload>>,
    pub final_method: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub anchors: Vec<Option<String>>,
    #[serde(skip_serializing_if = "Unreadable::is_empty")]
    pub unreadable: Unreadable,
    pub detail: Option<Map<String, Value>>,
    pub not_kept: bool,
    pub text: Option<String>,
    pub digest: Option<String>,
    pub matches: Option<Matches>,
    pub row: Option<u64>,
    pub width: Option<u32>,
    pub height: Option<u32>,
    pub mislabelled: bool,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub redirects: Vec<Redirect>,
    pub rendered: bool,
    pub shell: bool,
    pub screenshot: Option<String>,
    pub more_to_load: bool,
    pub requests_failed: bool,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub requested: Vec<Requested>,
}

/// How many elements of a page `--content` matched, and each selector of `--remove`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Matches {
    #[serde(skip_serializing_if = "is_default")]
    pub content: Option<u32>,
    #[serde(skip_serializing_if = "is_default")]
    pub remove: BTreeMap<String, u32>,
}

/// The last request that was made for a URL.
#[derive(Default)]
pub struct Exchange {
    /// Where its redirects ended, if elsewhere.
    pub final_url: Option<Url>,
    /// The method that they ended with, if it is not the one that they began with.
    pub final_method: Option<String>,
    pub redirects: Vec<Redirect>,
    pub status: Option<u16>,
    /// How long the response took to start.
    pub latency: Option<Duration>,
    pub ended_at: Option<Timestamp>,
}

/// What a body is, and where it is kept.
#[derive(Clone, Debug, Default)]
pub struct BodyInfo {
    pub content_type: Option<String>,
    pub etag: Option<String>,
    pub last_modified: Option<String>,
    pub bytes: Option<u64>,
    pub sha256: Option<String>,
    pub path: Option<String>,
    pub warc: Option<WarcPlace>,
    pub dimensions: Option<Dimensions>,
    /// Whether it is an HTML page under another kind's name.
    pub mislabelled: bool,
    pub rendition: Rendition,
}

/// What was read from a body.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Scraped {
    /// The title of an HTML page, with whitespace collapsed.
    pub title: Option<String>,
    /// The `--field` values, when there is no `--each`.
    pub fields: Option<Map<String, Value>>,
    /// The `--field` values for every match of `--each`.
    pub items: Option<Vec<Map<String, Value>>>,
    /// The `--detail-field` values, if it is or may be some item's detail page.
    pub detail: Option<Map<String, Value>>,
    /// The words of an HTML page, for `--compare text`.
    pub text: Option<String>,
    /// The main content, if Markdown was asked for.
    pub markdown: Option<String>,
    /// For each heading of the Markdown, the fragment that leads to it.
    pub anchors: Vec<Option<String>>,
    /// What a page says of itself, if Markdown was asked for.
    pub metadata: Metadata,
    /// A limit on scraping was reached, so matches or Markdown may be missing.
    pub truncated: bool,
    /// The values that are null because a filter could not read them.
    pub unreadable: Unreadable,
    /// Why a document has no Markdown, or only some.
    pub unconverted: Option<Unconverted>,
    pub matches: Option<Matches>,
}

/// `docs/corpus.md` says where each comes from.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Metadata {
    pub headline: Option<String>,
    pub author: Option<String>,
    pub date: Option<String>,
    pub language: Option<String>,
    pub description: Option<String>,
    pub canonical: Option<String>,
}

impl Record {
    pub fn fetched(entry: &Entry, exchange: Exchange, body: BodyInfo, scraped: Scraped) -> Self {
        let Exchange { final_url, final_method, redirects, status, latency, ended_at } = exchange;
        let BodyInfo {
            content_type,
            etag,
            last_modified,
            bytes,
            sha256,
            path,
            warc,
            dimensions,
            mislabelled,
            rendition:
                Rendition { rendered, shell, screenshot, more_to_load, requests_failed, requested },
        } = body;
        let Scraped {
            title,
            fields,
            items,
            detail,
            text,
            markdown,
            anchors,
            metadata,
            truncated,
            unreadable,
            unconverted,
            matches,
        } = scraped;
        let Metadata { headline, author, date, language, description, canonical } = metadata;
        Self {
            url: entry.url().to_string(),
            final_url: final_url.map(String::from),
            seq: entry.seq,
            meta: entry.meta.clone(),
            outcome: Outcome::Fetched,
            reason: None,
            error: None,
            status,
            content_type,
            bytes,
            sha256,
            etag,
            last_modified,
            fetched_at: ended_at.map(|time| time.to_string()),
            response_ms: latency.map(|latency| latency.as_millis() as u32),
            attempts: entry.progress.attempts,
            depth: entry.depth,
            parent: entry.parent.clone(),
            path,
            warc,
            checked: entry.role == Role::Check,
            duplicate_of: None,
            title,
            fields,
            items,
            markdown,
            markdown_reason: unconverted.as_ref().map(|it| it.reason),
            markdown_error: unconverted.map(|it| it.error),
            scrape_truncated: truncated,
            change: None,
            rate_limited: entry.progress.rate_limited,
            usage: None,
            headline,
            author,
            date,
            language,
            description,
            canonical,
            request: entry.request.payload.clone(),
            final_method,
            anchors,
            unreadable,
            detail,
            not_kept: false,
            text,
            digest: None,
            matches,
            row: entry.row,
            width: dimensions.map(|it| it.width),
            height: dimensions.map(|it| it.height),
            mislabelled,
            redirects,
            rendered,
            shell,
            screenshot,
            more_to_load,
            requests_failed,
            requested,
        }
    }

    /// The request that it is the record of.
    pub fn to_request(&self) -> Result<Request, url::ParseError> {
        Ok(Request { url: self.url.parse()?, payload: self.request.clone() })
    }

    /// The request at which its redirects ended.
    pub fn to_last_request(&self) -> Result<Request, url::ParseError> {
        let url = self.final_url.as_ref().unwrap_or(&self.url).parse()?;
        Ok(Request { url, payload: self.request.clone().filter(|_| self.final_method.is_none()) })
    }

    /// As [`Request::exact`].
    pub fn identity(&self) -> Cow<'_, str> {
        identity(self.url.as_str().into(), self.request.as_deref())
    }

    pub fn failed(entry: &Entry, exchange: Exchange, failure: Failure) -> Self {
        Self::fetched(entry, exchange, BodyInfo::default(), Scraped::default()).because_of(failure)
    }

    /// For a URL that gets its record without a request in this step.
    pub fn unrequested(entry: &Entry, failure: Failure) -> Self {
        Self::failed(entry, Exchange::default(), failure)
    }

    /// What an entry must keep in order to get this record again; `None` if it has no reason.
    pub fn last_failure(&self) -> Option<LastFailure> {
        let failure = Failure::new(self.reason?, self.error.clone().unwrap_or_default());
        Some(LastFailure {
            failure: Failure { rate_limited: self.rate_limited, ..failure },
            final_url: self.final_url.clone(),
            final_method: self.final_method.clone(),
            redirects: self.redirects.clone(),
            status: self.status,
            fetched_at: self.fetched_at.clone(),
            response_ms: self.response_ms,
            attempts: self.attempts,
            change: self.change,
        })
    }

    /// The record that an entry had before `retry`, if it had one.
    pub fn still_failed(entry: &Entry) -> Option<Self> {
        let LastFailure {
            failure,
            final_url,
            final_method,
            redirects,
            status,
            fetched_at,
            response_ms,
            attempts,
            change,
        } = *entry.progress.last_failure.clone()?;
        let record = Self::unrequested(entry, failure);
        Some(Self {
            final_url,
            final_method,
            redirects,
            status,
            fetched_at,
            response_ms,
            attempts,
            change,
            ..record
        })
    }

    /// For a URL whose file is there already.
    pub fn existing(entry: &Entry, file: BodyInfo) -> Self {
        Self::fetched(entry, Exchange::default(), file, Scraped::default())
            .because_of(Failure::new(Reason::Exists, "an earlier job downloaded it"))
    }

    /// With the `usage` that the signals come to, and as `opted_out` if they refuse the purpose.
    #[must_use]
    pub fn heeding(mut self, signals: &Signals, purpose: Option<Purpose>) -> Self {
        self.usage = signals.combined(self.content_type.as_deref());
        match signals.refusal(purpose, self.content_type.as_deref()) {
            Some(refusal) => self.because_of(refusal),
            None => self,
        }
    }

    fn because_of(self, Failure { reason, error, rate_limited, .. }: Failure) -> Self {
        let (outcome, reason, error) = (reason.outcome(), Some(reason), Some(error));
        Self { outcome, reason, error, rate_limited, ..self }
    }

    /// The record of a 304, with all that an earlier job's record says of the same body.
    pub fn with_body_of(self, earlier: Self) -> Self {
        Self {
            url: self.url,
            final_url: self.final_url,
            redirects: self.redirects,
            seq: self.seq,
            row: self.row,
            meta: self.meta,
            outcome: self.outcome,
            status: self.status,
            fetched_at: self.fetched_at,
            response_ms: self.response_ms,
            attempts: self.attempts,
            depth: self.depth,
            parent: self.parent,
            checked: self.checked,
            rate_limited: self.rate_limited,
            duplicate_of: None,
            change: None,
            ..earlier
        }
    }

    /// The record of a URL that led to a page which another URL has fetched. That one's record has
    /// what was scraped, so no row is there twice, and the validators, so `--since` inherits from it.
    pub fn into_alias_of(self, original: &Self) -> Self {
        let shared = Self {
            outcome: original.reason.map_or(Outcome::Fetched, Reason::outcome),
            reason: original.reason,
            error: original.error.clone(),
            status: original.status,
            content_type: original.content_type.clone(),
            fetched_at: original.fetched_at.clone(),
            ..self
        };
        if shared.checked {
            return shared;
        }
        Self {
            bytes: original.bytes,
            sha256: original.sha256.clone(),
            path: original.path.clone(),
            warc: original.warc.clone(),
            rendered: original.rendered,
            screenshot: original.screenshot.clone(),
            width: original.width,
            height: original.height,
            title: original.title.clone(),
            usage: original.usage,
            not_kept: original.not_kept,
            digest: original.digest.clone(),
            ..shared
        }
    }

    /// A record whose body is this one's screenshot, and that has none if there is no screenshot.
    pub fn of_screenshot(&self) -> Self {
        Self { url: self.url.clone(), path: self.screenshot.clone(), ..Self::default() }
    }

    /// Its fields, or each of its items.
    pub fn rows(&self) -> impl Iterator<Item = &Map<String, Value>> {
        self.items.iter().flatten().chain(&self.fields)
    }

    pub fn set_metadata(&mut self, metadata: Metadata) {
        Metadata {
            headline: self.headline,
            author: self.author,
            date: self.date,
            language: self.language,
            description: self.description,
            canonical: self.canonical,
        } = metadata;
    }

    /// The names and values of the [`Metadata`] that it has.
    pub fn metadata(&self) -> impl Iterator<Item = (&'static str, &str)> {
        let fields = [
            ("headline", &self.headline),
            ("author", &self.author),
            ("date", &self.date),
            ("language", &self.language),
            ("description", &self.description),
            ("canonical", &self.canonical),
        ];
        fields.into_iter().filter_map(|(name, value)| Some((name, value.as_deref()?)))
    }

    /// Roughly the memory that what was scraped takes.
    pub fn scraped_weight(&self) -> usize {
        let rows = self.rows().chain(&self.detail);
        let values: usize = rows.flat_map(Map::values).map(weight).sum();
        let anchors: usize = self.anchors.iter().flatten().map(String::len).sum();
        let metadata: usize = self.metadata().map(|(_, value)| value.len()).sum();
        let texts: usize = self.markdown.iter().chain(&self.text).map(String::len).sum();
        let requested: usize =
            self.requested.iter().map(|it| size_of::<Requested>() + it.url.as_str().len()).sum();
        values + anchors + metadata + texts + requested
    }
}
