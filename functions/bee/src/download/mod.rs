//! One request, from its headers to its stored body.

mod body;
mod buffer;
mod documents;
mod exchange;
mod expect;
mod extractor;
mod gate;
mod link_budget;
mod login;
mod pace;
mod rendition;
mod request;
mod resume;
mod save;
mod script_threads;
mod split;
mod suspended;
mod tee;
mod tested;
mod turnstile;

use std::collections::BTreeMap;
use std::sync::Arc;

use honeybee_bodies::BodyStore;
use honeybee_core::compare::Compare;
use honeybee_core::crawl::Keep;
use honeybee_core::descriptors::Sockets;
use honeybee_core::preferences::Signals;
use honeybee_core::record::BodyInfo;
use honeybee_core::rendering::Lack;
use honeybee_core::settings::PrivateAddresses;
use honeybee_core::spec::{Kind, StoreMode};
use honeybee_core::{
    Batch, Entry, Error, Failure, Hive, Hop, JobId, Result, Role, Secrets, Settings, Spec, Step,
};
use honeybee_documents::{Converter, Limits};
use honeybee_extract::{Page, Parts};
use honeybee_net::render::TABS;
use honeybee_net::{Route, Transport};
use http::StatusCode;
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;

use self::buffer::Budget;
use self::documents::MarkdownBudget;
use self::extractor::Extractor;
use self::link_budget::LinkBudget;
use self::pace::Pace;
use self::rendition::PackedRequests;
use self::script_threads::ScriptThreads;
pub use self::suspended::SuspendedDownloads;
use self::turnstile::Turnstile;
use crate::memory::Memory;
use crate::policy::cookies::Jar;
use crate::policy::credentials::Credentials;
use crate::policy::login_page::LoginPage;
use crate::policy::rendering::Plan;
use crate::policy::throttle::{Share, Signal};

/// What the steps of one process share. Its connections outlive a step, and its budgets span all
/// steps at once.
#[derive(Clone)]
pub struct Resources {
    pub transport: Arc<dyn Transport>,
    pub private_addresses: PrivateAddresses,
    pub suspended: SuspendedDownloads,
    pub sockets: Arc<Semaphore>,
    pub tabs: Arc<Semaphore>,
    /// One permit for each processor, since a page's tree takes many times the page's memory.
    threads: Arc<Semaphore>,
    turnstile: Arc<Turnstile>,
    scripts: Arc<ScriptThreads>,
    buffers: Arc<Budget>,
    link_bytes: Arc<Semaphore>,
    /// The memory for ranges that have come before their turn, under `--split`.
    range_bytes: Arc<Semaphore>,
    converter: Arc<Converter>,
}

impl Resources {
    pub fn new(settings: &Settings, transport: Arc<dyn Transport>) -> Self {
        let permits = |count| Arc::new(Semaphore::new(count));
        let processors = std::thread::available_parallelism().map_or(1, usize::from);
        let threads = permits(processors);
        Self {
            transport,
            private_addresses: settings.private_addresses,
            suspended: SuspendedDownloads::default(),
            sockets: permits(Sockets::of(settings.sockets).busy),
            tabs: permits(TABS),
            scripts: Arc::new(ScriptThreads::new(threads.clone())),
            threads,
            turnstile: Arc::new(Turnstile::new(processors)),
            buffers: Budget::new(settings.buffer_bytes),
            link_bytes: permits(settings.buffer_bytes / 4),
            range_bytes: permits(settings.buffer_bytes),
            converter: Arc::new(Converter::new(Limits::of(settings))),
        }
    }

    /// These, with the requests made by a portable Bee.
    pub fn through(&self, remote: Arc<dyn Transport>) -> Self {
        // The hive's own network is out of that Bee's reach, and its operator decides about theirs.
        let private_addresses = match self.private_addresses {
            PrivateAddresses::Never => PrivateAddresses::WhenGiven,
            allowed => allowed,
        };
        let (suspended, tabs) = (SuspendedDownloads::default(), Arc::new(Semaphore::new(TABS)));
        Self { transport: remote, private_addresses, suspended, tabs, ..self.clone() }
    }
}

/// Makes the requests of one step.
pub struct Downloader {
    pub spec: Spec,
    pub keep: Keep,
    pub resources: Resources,
    pub store: BodyStore,
    pub credentials: Credentials,
    pub cookies: Jar,
    pub link_budget: LinkBudget,
    pub pace: Option<Pace>,
    /// Cancelled to stop the downloads that can be resumed, each at the end of its part.
    pub suspend: CancellationToken,
    /// Cancelled to stop every request at once.
    pub abort: CancellationToken,
    hive: Hive,
    job: JobId,
    packed: PackedRequests,
    route: Arc<Route>,
    login_page: Option<LoginPage>,
    extractor: Extractor,
    markdown_budget: MarkdownBudget,
}

impl Downloader {
    pub async fn new(
        resources: &Resources,
        step: &Step,
        spec: Spec,
        secrets: Secrets,
        batch: &Batch,
        memory: &Memory,
    ) -> Result<Self> {
        let mut logins = BTreeMap::new();
        for section in batch.entries.iter().filter_map(|entry| entry.home.login.as_ref()) {
            if !logins.contains_key(section) {
                logins.insert(section.clone(), section.read(&step.hive).await?);
            }
        }
        Ok(Self {
            resources: resources.clone(),
            keep: Keep::new(&spec).map_err(|cause| step.damaged(cause))?,
            store: BodyStore::open(step, &spec).await?,
            cookies: Jar::new(&secrets.cookies, &secrets.headers, memory.cookies()),
            link_budget: LinkBudget::new(resources.link_bytes.clone()),
            pace: spec.limit_rate.map(Pace::new),
            markdown_budget: MarkdownBudget::default(),
            suspend: CancellationToken::new(),
            abort: CancellationToken::new(),
            hive: step.hive.clone(),
            job: step.job.id.clone(),
            packed: PackedRequests::default(),
            login_page: memory.login_page().cloned(),
            route: Arc::new(Route {
                proxy: secrets.proxy,
                proxies: secrets.proxies,
                authorities: spec.authorities.clone(),
                insecure: spec.insecure,
                http1: spec.http1,
            }),
            credentials: Credentials { layout: step.layout()?, headers: secrets.headers, logins },
            extractor: Extractor::new(&spec, resources.threads.clone(), resources.scripts.clone())
                .map_err(|cause| step.damaged(cause))?,
            spec,
        })
    }

    /// What is to be read from the answer to `hop`.
    fn parts(&self, entry: &Entry, hop: &Hop) -> Parts {
        let (is_kept, is_detail) =
            (self.keep.covers(entry.url(), hop.url()), entry.role == Role::Detail);
        let Spec { kind, store, extract, render, is_trial, .. } = &self.spec;
        // Nothing in a plain `get` needs a page's links, and `links` can read them from its body.
        let is_plain_get = *kind == Kind::Get && !(*render || *is_trial || extract.uses_links());
        Parts {
            links: !(is_plain_get
                && is_kept
                && *store != StoreMode::None
                && self.spec.purpose.is_none()),
            rows: is_kept && !is_detail,
            detail: is_detail || entry.may_be_detail,
            content: is_kept,
            text: is_kept && self.spec.compare == Compare::Text,
            mentions: true,
            routes: self.spec.render,
        }
    }
}

/// What an earlier job knows of a body, to ask for it only if it has changed.
#[derive(Clone)]
pub struct Validators {
    pub etag: Option<String>,
    pub last_modified: Option<String>,
}

/// What the scheduler has settled about one request for a body.
pub struct Terms {
    pub validators: Option<Validators>,
    /// Those that are known before the response.
    pub signals: Signals,
    pub share: Option<Share>,
    pub plan: Plan,
}

/// How a request ended, and what it showed of its host.
pub struct Fetched<T> {
    pub end: End<T>,
    pub signal: Signal,
    pub status: Option<StatusCode>,
    /// Whether the response came from a private address.
    pub private: bool,
}

impl<T> Fetched<T> {
    /// Its failure, if it was never sent for want of a descriptor.
    pub fn shortage(&self) -> Option<&Failure> {
        match &self.end {
            End::Failed(failure) if failure.is_shortage && self.status.is_none() => Some(failure),
            _ => None,
        }
    }
}

pub enum End<T> {
    Done(T),
    Redirected(Hop),
    Failed(Failure),
    /// The step ended first.
    Stopped,
    /// The step has no memory left for its links, or no time or memory to convert it.
    Deferred,
    /// It came plainly, and is to be asked for again in a browser.
    Lacking(Lack),
}

/// A body that is stored whole, unless its `signals` refuse the job's purpose.
#[derive(Default)]
pub struct Downloaded {
    pub status: StatusCode,
    pub body: BodyInfo,
    pub page: Page,
    /// Whether a header or a meta tag asks us not to follow its links.
    pub nofollow: bool,
    /// Whether its `Vary` header leaves it the same for every request.
    pub is_invariant: bool,
    pub signals: Signals,
}

/// Why a download did not end with a body.
#[derive(derive_more::From)]
enum Halt {
    #[from]
    Failed(Failure),
    Stopped,
    Deferred,
    Lacking(Lack),
    #[from]
    Hive(Error),
}

impl Halt {
    fn into_end<T>(self) -> Result<End<T>> {
        match self {
            Self::Failed(failure) => Ok(End::Failed(failure)),
            Self::Stopped => Ok(End::Stopped),
            Self::Deferred => Ok(End::Deferred),
            Self::Lacking(lack) => Ok(End::Lacking(lack)),
            Self::Hive(error) => Err(error),
        }
    }
}
