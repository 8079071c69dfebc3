//! What a job is to do: its options, validated once and stored with it.

use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::ports::Store;
use crate::preferences::Purpose;
use crate::rendering::Actions;
use crate::results::Destination;
use crate::webhook::WebhookOn;
use crate::{Hive, JobId, Payload, Request, Result, Section, is_default, row};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    /// Fetch the URLs given.
    #[default]
    Get,
    /// Follow their links as well.
    Crawl,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RobotsMode {
    Obey,
    Ignore,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum StoreMode {
    Files,
    Warc,
    None,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ScopeMode {
    Path,
    Host,
    Domain,
    Any,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum DeliveryMode {
    AtLeastOnce,
    AtMostOnce,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Compare {
    #[default]
    Body,
    Text,
    Fields,
}
serde_plain::derive_display_from_serialize!(Compare);

/// A job of `check`. Someone is waiting for its verdict, so it does not sit out a rate limit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Check {
    /// Its URLs are crawled.
    Sites,
    /// Its URLs are the links of local files, and are only tested.
    Links,
}

/// What one host is allowed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct HostLimits {
    pub connections: u32,
    /// The least time between the starts of two requests.
    pub interval: Duration,
}

impl HostLimits {
    pub fn strictest(self, other: Self) -> Self {
        Self {
            connections: self.connections.min(other.connections),
            interval: self.interval.max(other.interval),
        }
    }

    /// What each of `parts` lanes may use of these limits.
    pub fn share(self, parts: u16) -> Self {
        Self {
            connections: (self.connections / u32::from(parts)).max(1),
            interval: self.interval * u32::from(parts),
        }
    }
}

/// Where a job's list is.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ListSource {
    /// URLs that were given one by one.
    Urls(Section),
    /// URLs with `{NAME}` in them, and the values that fill those.
    Templates(Section),
    /// An object of the hive's store, and what to call it in a message.
    Stored { key: String, name: String },
    /// An `s3://` object or prefix.
    Outside(String),
}

/// What a job takes from each page. Equal options make the same record and links of the same body.
///
/// Selectors are kept as they were typed: CSS, `CSS@attribute`, or `json:` and a JSONPath.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct ExtractOptions {
    /// The links to follow. An element that is not a link stands for the links inside it.
    pub follow: Option<String>,
    /// The links to further pages of the same list, selected as for `follow`.
    pub next: Option<String>,
    /// `NAME=SELECTOR`: where the next request takes a value, and where a page has it.
    #[serde(skip_serializing_if = "is_default")]
    pub cursor: Option<String>,
    pub assets: bool,
    pub check_links: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub fragments: bool,
    /// `NAME=SELECTOR` for the first match, or `NAME[]=SELECTOR` for all.
    pub fields: Vec<String>,
    /// The fields are read once inside each match, into items.
    pub each: Option<String>,
    /// The link in each item to its detail page, and the fields that are read there.
    #[serde(skip_serializing_if = "is_default")]
    pub detail: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub detail_fields: Vec<String>,
    pub markdown: bool,
    /// The text of a JavaScript module, which makes each page's items and chooses its links.
    #[serde(skip_serializing_if = "is_default")]
    pub script: Option<Arc<str>>,
    /// The elements that the Markdown is made of, and those that are left out of it.
    #[serde(skip_serializing_if = "is_default")]
    pub content: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub remove: Vec<String>,
}

impl ExtractOptions {
    /// Whether a page's links include what a browser loads for it.
    pub fn finds_assets(&self) -> bool {
        self.assets || self.check_links
    }

    /// Whether any option chooses, follows or tests links.
    pub fn uses_links(&self) -> bool {
        let selectors = [&self.follow, &self.next, &self.cursor, &self.detail];
        self.finds_assets() || self.script.is_some() || selectors.iter().any(|it| it.is_some())
    }

    /// The name and the selector of `--cursor`.
    pub fn cursor(&self) -> Option<(&str, &str)> {
        let (name, selector) = self.cursor.as_ref()?.split_once('=')?;
        Some((name.trim(), selector))
    }

    /// Whether a selector or the script may read a header, which can change while the body stays.
    pub fn reads_headers(&self) -> bool {
        let named = self.fields.iter().chain(&self.detail_fields).chain(&self.cursor);
        let named = named.filter_map(|option| Some(option.split_once('=')?.1));
        let others =
            [&self.each, &self.follow, &self.next].into_iter().filter_map(Option::as_deref);
        named.chain(others).any(|selector| selector.trim().starts_with("header:"))
            || self.script.as_ref().is_some_and(|script| script.contains("headers"))
    }

    /// Whether its pages can give rows.
    pub fn makes_rows(&self) -> bool {
        !self.fields.is_empty() || self.each.is_some() || self.script.is_some()
    }

    /// The names of the fields, and then of the detail fields.
    pub fn field_names(&self) -> impl Iterator<Item = &str> {
        self.fields.iter().chain(&self.detail_fields).map(|field| row::name_of(field))
    }

    /// The options that select parts of a page, as the user would name them.
    pub fn selectors(&self) -> Vec<String> {
        let given = [
            ("--each", &self.each),
            ("--detail", &self.detail),
            ("--follow", &self.follow),
            ("--next", &self.next),
            ("--cursor", &self.cursor),
            ("--content", &self.content),
        ];
        let flags = given.into_iter().filter(|(_, selector)| selector.is_some());
        let fields = [("--field", &self.fields), ("--detail-field", &self.detail_fields)];
        let fields = fields.into_iter().flat_map(|(flag, fields)| {
            fields.iter().map(move |field| format!("{flag} {}", row::name_of(field)))
        });
        let removed = self.remove.iter().map(|selector| format!("--remove {selector}"));
        let script = self.script.as_ref().map(|_| "--script".to_owned());
        flags.map(|(flag, _)| flag.to_owned()).chain(removed).chain(fields).chain(script).collect()
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Spec {
    pub kind: Kind,

    pub lists: Vec<ListSource>,
    pub url_column: Option<String>,
    pub checksum_column: Option<String>,
    pub skip_invalid: bool,

    pub host_limits: HostLimits,
    pub robots: RobotsMode,
    #[serde(default, skip_serializing_if = "is_default")]
    pub purpose: Option<Purpose>,
    pub lanes: Option<u16>,
    pub delivery: DeliveryMode,

    pub user_agent: String,
    pub timeout: Duration,
    pub retries: u32,
    pub max_size: Option<u64>,
    /// The media type, or `TYPE/*`, that a kept body must have, and its least size.
    #[serde(default, skip_serializing_if = "is_default")]
    pub expect: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub min_size: Option<u64>,
    /// The most connections for one file.
    #[serde(default, skip_serializing_if = "is_default")]
    pub split: Option<u32>,
    /// In bytes a second.
    #[serde(default, skip_serializing_if = "is_default")]
    pub limit_rate: Option<u64>,
    /// Whether its [`Secrets`] have `proxies`. The key alone raises [`Self::format`].
    #[serde(default, skip_serializing_if = "is_default")]
    pub has_proxies: bool,
    /// Certificate authorities to trust beside the system's, as PEM.
    pub authorities: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub insecure: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    pub http1: bool,
    /// What the URLs that were given are asked with. Its body may hold variables.
    #[serde(default, skip_serializing_if = "is_default")]
    pub payload: Option<Arc<Payload>>,
    /// Whether the user has said that any request is harmless to repeat.
    #[serde(default, skip_serializing_if = "is_default")]
    pub idempotent: bool,
    /// The page with the login form. Its values are among the job's [`Secrets`].
    #[serde(default, skip_serializing_if = "is_default")]
    pub login: Option<url::Url>,
    /// Where the job's [`Secrets`] are.
    pub secrets: Option<Section>,
    /// The name of a `--header` that holds credentials, and so may go to one origin only.
    pub credential_header: Option<String>,

    pub store: StoreMode,
    /// An absolute folder or an `s3://` prefix; `None` keeps files in the hive.
    pub output: Option<String>,
    pub filename: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub content_disposition: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    pub remote_time: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    pub results: Option<Destination>,

    pub scope: ScopeMode,
    pub depth: Option<u32>,
    pub include: Vec<String>,
    pub exclude: Vec<String>,
    pub sitemaps: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    pub keep: Vec<String>,
    /// Whether it is a job of `try`, which takes no link but those to detail pages.
    #[serde(default, skip_serializing_if = "is_default")]
    pub is_trial: bool,
    /// Whether a stranger's text may have chosen its URLs, which then count as links of a public page.
    #[serde(default, skip_serializing_if = "is_default")]
    pub is_untrusted: bool,
    /// Whether it is the [job of `doctor`](crate::probe).
    #[serde(default, skip_serializing_if = "is_default")]
    pub is_probe: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    pub check: Option<Check>,

    #[serde(flatten)]
    pub extract: ExtractOptions,
    /// Whether a selector has syntax that format 1 lacked. The key alone raises [`Self::format`].
    #[serde(default, skip_serializing_if = "is_default")]
    pub newer_selectors: bool,

    #[serde(default)]
    pub render: bool,
    /// Under `render`: whether only the pages that need it are rendered.
    #[serde(default, skip_serializing_if = "is_default")]
    pub render_auto: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    pub actions: Actions,
    pub wait_for: Option<String>,

    /// The job that this one is compared with.
    pub since: Option<JobId>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub compare: Compare,
    /// The field that tells rows apart.
    #[serde(default, skip_serializing_if = "is_default")]
    pub key: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub webhook_on: WebhookOn,
}

impl Spec {
    /// Whether a request that may have arrived can be sent again (RFC 9110, 9.2.2).
    pub fn may_repeat(&self, request: &Request) -> bool {
        self.idempotent || request.method().is_idempotent()
    }

    /// What becomes of this request if its worker stops or dies.
    pub fn delivery_of(&self, request: &Request) -> DeliveryMode {
        if self.may_repeat(request) { self.delivery } else { DeliveryMode::AtMostOnce }
    }

    /// As [`Self::delivery_of`], for the URLs that were given.
    pub fn delivery_of_given(&self) -> DeliveryMode {
        let is_once = |payload: &Payload| !self.idempotent && !payload.method.is_idempotent();
        if self.payload.as_deref().is_some_and(is_once) {
            DeliveryMode::AtMostOnce
        } else {
            self.delivery
        }
    }

    /// The field by which `diff` matches rows, unless it compares pages.
    pub fn diff_key(&self) -> Option<&str> {
        self.key.as_deref().filter(|_| self.compare == Compare::Fields)
    }

    /// Whether `--since` may keep what the `earlier` job made of a page that has not been modified.
    pub fn can_reuse(&self, earlier: &Self) -> bool {
        // A rendered page can change while its own markup does not.
        !self.render && !self.extract.reads_headers() && self.reuse_key() == earlier.reuse_key()
    }

    /// The options that shape a page's result. The pattern has no `..`, so that a new option does
    /// not compile until it is put on one side or the other.
    #[rustfmt::skip]
    fn reuse_key(&self) -> impl PartialEq {
        let Self {
            kind, robots, store, extract, render,
            purpose, keep, compare, expect, min_size,
            // Which URLs are fetched.
            lists: _, url_column: _, checksum_column: _, skip_invalid: _, scope: _, depth: _,
            include: _, exclude: _, sitemaps: _, since: _, newer_selectors: _,
            // How they are fetched. The Bee compares the headers that the two jobs send.
            host_limits: _, lanes: _, delivery: _, user_agent: _, timeout: _, retries: _,
            max_size: _, authorities: _, secrets: _, credential_header: _, wait_for: _,
            login: _, check: _, render_auto: _, actions: _, split: _, limit_rate: _, has_proxies: _,
            insecure: _, http1: _, payload: _, idempotent: _,
            // What is made of their records.
            key: _, results: _, webhook_on: _, is_trial: _, is_untrusted: _, is_probe: _,
            // Where their bodies go.
            output, filename: _, content_disposition, remote_time: _,
        } = self;
        // `--assets` and `--check-links` find the same links.
        let assets = extract.finds_assets();
        let extract = ExtractOptions { assets, check_links: false, ..extract.clone() };
        // A 304 does not say what a copy in another place is to be called.
        let named_in = content_disposition.then_some(output);
        let judged = (expect, min_size, *compare == Compare::Text);
        (kind, robots, purpose, store, extract, render, keep, judged, named_in)
    }

    pub async fn read_secrets(&self, hive: &Hive) -> Result<Secrets> {
        match &self.secrets {
            Some(section) => section.read(hive).await,
            None => Ok(Secrets::default()),
        }
    }

    /// The store that takes this job's files, and the prefix of their keys in it.
    pub async fn open_files(&self, hive: &Hive, job: &JobId) -> Result<(Arc<dyn Store>, String)> {
        Ok(match &self.output {
            Some(place) => (hive.outside.open(place).await?, String::new()),
            None => (hive.store.clone(), crate::keys::files(job)),
        })
    }
}

/// The options that must stay out of records, packs, logs and replies. It has no `Debug`.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Secrets {
    pub headers: Vec<Header>,
    pub cookies: Vec<Cookie>,
    pub proxy: Option<url::Url>,
    #[serde(skip_serializing_if = "is_default")]
    pub proxies: Option<Proxies>,
    pub webhook: Option<crate::webhook::Endpoint>,
    /// The names and values of `--login-field`.
    #[serde(skip_serializing_if = "is_default")]
    pub login: Vec<(String, String)>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Header {
    /// `HOST` or `HOST:PORT`; `None` means the origin of the start URL.
    pub host: Option<String>,
    /// The scheme that was written before the host, if one was.
    #[serde(default, skip_serializing_if = "is_default")]
    pub scheme: Option<String>,
    pub name: String,
    pub value: String,
    /// Whether it gives way to a header of its name, or a password in the URL, as `--netrc` does.
    #[serde(default, skip_serializing_if = "is_default")]
    pub is_fallback: bool,
}

/// What `--proxy env` found. It has no `Debug`, since a proxy's URL may hold a password.
#[derive(Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct Proxies {
    /// For URLs of each scheme.
    pub http: Option<url::Url>,
    pub https: Option<url::Url>,
    /// The value of `NO_PROXY`.
    pub except: String,
}

/// A cookie, as the `Set-Cookie` header that `url` would have sent for it.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Cookie {
    pub url: url::Url,
    pub header: String,
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    /// A spec as format 1 stores it, with `changes`.
    fn stored(changes: &Value) -> Value {
        let mut stored = json!({
            "kind": "crawl", "lists": [], "url_column": null, "checksum_column": null,
            "skip_invalid": false, "robots": "obey", "lanes": null, "delivery": "at-least-once",
            "host_limits": {"connections": 4, "interval": {"secs": 1, "nanos": 0}},
            "user_agent": "Honeybee", "timeout": {"secs": 30, "nanos": 0}, "retries": 3,
            "max_size": null, "authorities": null, "secrets": null, "credential_header": null,
            "store": "warc", "output": null, "filename": null, "scope": "path", "depth": null,
            "include": [], "exclude": [], "follow": null, "next": "a.next", "assets": true,
            "sitemaps": false, "check_links": false, "fields": ["name=h2"], "each": "li",
            "markdown": true, "render": false, "wait_for": null, "since": null,
        });
        stored.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
        stored
    }

    fn spec(changes: &Value) -> Spec {
        serde_json::from_value(stored(changes)).unwrap()
    }

    #[test]
    fn a_spec_is_stored_as_in_format_1() {
        assert_eq!(json!(spec(&json!({}))), stored(&json!({})));
    }

    #[test]
    fn any_option_that_format_1_lacked_raises_the_format() {
        assert_eq!(spec(&json!({"insecure": false})).format(), 1);
        for newer in [json!({"insecure": true}), json!({"payload": {"method": "POST"}})] {
            assert_eq!(spec(&newer).format(), 2, "{newer}");
        }
    }

    #[test]
    fn a_result_is_reused_only_under_options_that_would_give_it_again() {
        let plain = spec(&json!({}));
        for (changes, reusable) in [
            (json!({"retries": 0, "depth": 2, "sitemaps": true}), true),
            (json!({"assets": false, "check_links": true}), true),
            (json!({"assets": false}), false),
            (json!({"fields": ["name=h3"]}), false),
            (json!({"markdown": false}), false),
            (json!({"script": "export function page() {}"}), false),
            (json!({"kind": "get"}), false),
            (json!({"robots": "ignore"}), false),
            (json!({"purpose": "search"}), false),
            (json!({"store": "none"}), false),
            (json!({"render": true}), false),
        ] {
            assert_eq!(spec(&changes).can_reuse(&plain), reusable, "{changes}");
            assert_eq!(plain.can_reuse(&spec(&changes)), reusable, "{changes}");
        }
        let rendered = spec(&json!({"render": true}));
        assert!(!rendered.can_reuse(&rendered));
        let by_header = spec(&json!({"script": "page.follow(page.headers.next)"}));
        assert!(!by_header.can_reuse(&by_header));
    }
}
