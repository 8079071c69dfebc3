//! What a job is to do: its options, validated once and stored with it.

use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::ids::JobId;
use crate::ports::Store;
use crate::section::Section;
use crate::{Hive, Result};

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

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Spec {
    pub kind: Kind,

    pub lists: Vec<ListSource>,
    pub url_column: Option<String>,
    pub checksum_column: Option<String>,
    pub skip_invalid: bool,

    pub host_limits: HostLimits,
    pub robots: RobotsMode,
    pub lanes: Option<u16>,
    pub delivery: DeliveryMode,

    pub user_agent: String,
    pub timeout: Duration,
    pub retries: u32,
    pub max_size: Option<u64>,
    /// Certificate authorities to trust beside the system's, as PEM.
    pub authorities: Option<String>,
    /// Where the job's [`Secrets`] are.
    pub secrets: Option<Section>,
    /// The name of a `--header` that holds credentials, and so may go to one origin only.
    pub credential_header: Option<String>,

    pub store: StoreMode,
    /// An absolute folder or an `s3://` prefix; `None` keeps files in the hive.
    pub output: Option<String>,
    pub filename: Option<String>,

    pub scope: ScopeMode,
    pub depth: Option<u32>,
    pub include: Vec<String>,
    pub exclude: Vec<String>,
    pub follow: Option<String>,
    pub next: Option<String>,
    pub assets: bool,
    pub sitemaps: bool,
    #[serde(default)]
    pub check_links: bool,

    pub fields: Vec<String>,
    pub each: Option<String>,
    #[serde(default)]
    pub markdown: bool,

    #[serde(default)]
    pub render: bool,
    pub wait_for: Option<String>,

    /// The job that this one is compared with.
    pub since: Option<JobId>,
}

impl Spec {
    /// The options that select parts of a page, as the user would name them.
    pub fn selectors(&self) -> Vec<String> {
        let given = [("--each", &self.each), ("--follow", &self.follow), ("--next", &self.next)];
        let flags = given.into_iter().filter(|(_, selector)| selector.is_some());
        let names = self.fields.iter().filter_map(|field| field.split('=').next());
        let fields = names.map(|name| format!("--field {}", name.trim().trim_end_matches("[]")));
        flags.map(|(flag, _)| flag.to_owned()).chain(fields).collect()
    }

    /// Whether a job with `other` would make the same record and links of the same body.
    pub fn reads_pages_as(&self, other: &Self) -> bool {
        let reading = |spec: &Self| {
            let Self { fields, each, follow, next, markdown, store, render, .. } = spec.clone();
            let links = (spec.kind, spec.robots, follow, next, spec.finds_assets());
            (links, fields, each, markdown, store, render)
        };
        reading(self) == reading(other)
    }

    pub async fn read_secrets(&self, hive: &Hive) -> Result<Secrets> {
        match &self.secrets {
            Some(section) => section.read(hive).await,
            None => Ok(Secrets::default()),
        }
    }

    pub fn finds_assets(&self) -> bool {
        self.assets || self.check_links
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
    pub webhook: Option<crate::webhook::Endpoint>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Header {
    /// `HOST` or `HOST:PORT`; `None` means the origin of the start URL.
    pub host: Option<String>,
    pub name: String,
    pub value: String,
}

/// A cookie, as the `Set-Cookie` header that `url` would have sent for it.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Cookie {
    pub url: url::Url,
    pub header: String,
}
