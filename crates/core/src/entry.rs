//! A URL on its way to a record.

use http::Method;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use url::Url;

use crate::login::SentBack;
use crate::outcome::Change;
use crate::ports::Draft;
use crate::rendering::Lack;
use crate::urls::Scope;
use crate::{Failure, Request, Section, Timestamp, is_default};

#[serde_with::skip_serializing_none]
#[serde_with::apply(bool => #[serde(default, skip_serializing_if = "is_default")])]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    #[serde(rename = "url")]
    pub request: Request,
    /// Its place in the user's list, if it was in it.
    pub seq: Option<u64>,
    /// The line or row of its list's file, from 1.
    pub row: Option<u64>,
    /// Whether it is a row of a list, which the user may not have read.
    pub in_list: bool,
    #[serde(default, skip_serializing_if = "Map::is_empty")]
    pub meta: Map<String, Value>,
    pub checksum: Option<Checksum>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub depth: u32,
    pub parent: Option<String>,
    /// Where the parent's redirects ended, if elsewhere.
    pub final_parent: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub echo: Echo,
    #[serde(default, skip_serializing_if = "is_default")]
    pub role: Role,
    /// `None` for a start URL, whose scope is known only once its redirects have ended.
    pub scope: Option<Scope>,
    pub home: Home,
    /// Whether the user gave it, or only private pages led to it.
    pub may_be_private: bool,
    /// Whether an earlier URL has the file name that this one would take.
    pub name_taken: bool,
    /// Under `--detail`: whether an ordinary link led here, so that an item may yet name it too.
    pub may_be_detail: bool,
    /// Whether the page that led here says `noai` or `noimageai`, which covers its images.
    pub no_image_ai: bool,
    /// Whether `--next` or `--cursor` led here, so that the rest of a list depends on it.
    pub is_next_page: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    pub progress: Progress,
}

impl Entry {
    /// A URL that the user gave.
    pub fn given(url: Url, seq: u64, home: Home) -> Self {
        Self {
            request: Request::get(url),
            seq: Some(seq),
            row: None,
            in_list: false,
            meta: Map::new(),
            checksum: None,
            depth: 0,
            parent: None,
            final_parent: None,
            echo: Echo::default(),
            role: Role::Page,
            scope: None,
            home,
            may_be_private: true,
            name_taken: false,
            may_be_detail: false,
            no_image_ai: false,
            is_next_page: false,
            progress: Progress::default(),
        }
    }

    pub fn url(&self) -> &Url {
        &self.request.url
    }

    /// What is to be sent next: its own request, or the redirect that an earlier step left.
    pub fn next_request(&self) -> &Request {
        self.progress.hop.as_ref().map_or(&self.request, |hop| &hop.request)
    }

    /// Roughly the memory that it takes, for the limits on what a step holds.
    pub fn weight(&self) -> usize {
        size_of::<Self>() + 3 * self.request.size() + meta_weight(&self.meta)
    }
}

pub fn meta_weight(meta: &Map<String, Value>) -> usize {
    meta.iter().map(|(name, value)| name.len() + weight(value)).sum()
}

/// Roughly the memory that a JSON value takes.
pub fn weight(value: &Value) -> usize {
    let inner = match value {
        Value::String(text) => text.len(),
        Value::Array(values) => values.iter().map(weight).sum(),
        Value::Object(map) => meta_weight(map),
        Value::Null | Value::Bool(_) | Value::Number(_) => 0,
    };
    2 * size_of::<Value>() + inner
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    #[default]
    Page,
    Asset,
    Sitemap,
    /// The page of one item, which is read for `--detail-field` and for no items of its own.
    Detail,
    /// A link that is only tested: its body is neither read nor kept.
    Check,
}

/// The start of the parent's digest, and how many pages in a row before it had that same body.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Echo(pub u32, pub u8);

/// The start URL that led here, as far as secrets care: they go to its origin and no other.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Home {
    /// From [`Layout::origin`](crate::urls::Layout::origin).
    pub origin: u64,
    /// Where the `Authorization` value is, if the start URL had a user name or password.
    #[serde(default, skip_serializing_if = "is_default")]
    pub login: Option<Section>,
    /// The origins on the way here that bear on where `--header-for` may still send its headers.
    #[serde(default, skip_serializing_if = "is_default")]
    pub passed: Vec<Url>,
}

/// A digest that the body must have.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Checksum {
    Md5(#[serde(with = "hex")] Vec<u8>),
    Sha1(#[serde(with = "hex")] Vec<u8>),
    Sha256(#[serde(with = "hex")] Vec<u8>),
}

/// What earlier steps have done about a URL.
#[serde_with::skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Progress {
    /// Whether it has been counted against `--max-pages`.
    pub charged: bool,
    /// Whether the output folder has been searched for a copy from an earlier job.
    #[serde(skip_serializing_if = "is_default")]
    pub searched: bool,
    /// Tries that have ended, well or badly.
    pub attempts: u32,
    /// Whether one of them was answered with 429, or with a request to wait.
    #[serde(skip_serializing_if = "is_default")]
    pub rate_limited: bool,
    /// Whether the last of them got no response in time.
    #[serde(skip_serializing_if = "is_default")]
    pub timed_out: bool,
    pub sent_back: Option<SentBack>,
    /// The earliest time for the next try.
    pub due: Option<Timestamp>,
    /// The redirect that a step had no turn or time to follow.
    pub hop: Option<Box<Hop>>,
    pub partial: Option<Box<Partial>>,
    /// It outlasts a slice and cannot be resumed, so it waits until it holds nothing else up.
    #[serde(skip_serializing_if = "is_default")]
    pub long: bool,
    /// A step had no room left for its links or its Markdown, so it is asked for while nothing
    /// else is.
    #[serde(skip_serializing_if = "is_default")]
    pub heavy: bool,
    /// The earlier job's copy of its body is gone, so it is to be asked for without conditions.
    #[serde(skip_serializing_if = "is_default")]
    pub unconditional: bool,
    /// Under `--render=auto`: what it lacked when it came plainly, for which it is to be rendered.
    pub lack: Option<Lack>,
    /// How it failed in an earlier round, which stands if `retry` is stopped before it gets here.
    pub last_failure: Option<Box<LastFailure>>,
}

/// All that a failed or lost record says beyond its entry.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LastFailure {
    pub failure: Failure,
    pub final_url: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub final_method: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub redirects: Vec<Redirect>,
    pub status: Option<u16>,
    pub fetched_at: Option<String>,
    pub response_ms: Option<u32>,
    pub attempts: u32,
    pub change: Option<Change>,
}

/// Where a chain of redirects has got to.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Hop {
    #[serde(rename = "url")]
    pub request: Request,
    pub redirects: u32,
    pub may_be_private: bool,
    /// The responses that led here. The first release kept none.
    #[serde(default, skip_serializing_if = "is_default")]
    pub passed: Vec<Redirect>,
}

/// A URL that answered with a redirect.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Redirect {
    pub url: Url,
    pub status: u16,
}

impl Redirect {
    /// Whether the next request is a plain `GET`, by the Fetch standard, if this one had `method`.
    pub fn makes_a_get_of(&self, method: &Method) -> bool {
        match self.status {
            301 | 302 => method == Method::POST,
            303 => method != Method::HEAD,
            _ => false,
        }
    }
}

impl Hop {
    /// The start of a chain.
    pub fn first(request: Request, may_be_private: bool) -> Self {
        Self { request, redirects: 0, may_be_private, passed: Vec::new() }
    }

    pub fn url(&self) -> &Url {
        &self.request.url
    }
}

/// A download that is to be carried on by `Range`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Partial {
    pub key: String,
    pub draft: Draft,
    /// The `ETag` or `Last-Modified` of the version that the draft holds the start of.
    pub validator: String,
    /// The size of the whole, if the server said it.
    pub total: Option<u64>,
    /// The state of each digest after the draft's bytes.
    #[serde(with = "hex")]
    pub digests: Vec<u8>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub first: FirstResponse,
}

/// What a download's first response told, which a later part's may not.
#[serde_with::skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct FirstResponse {
    /// The server's name for the file, if the job takes those.
    pub file_name: Option<String>,
    pub last_modified: Option<String>,
    pub dimensions: Option<Dimensions>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub mislabelled: bool,
}

/// An image's size in pixels, as it is stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Dimensions {
    pub width: u32,
    pub height: u32,
}
