//! What all the requests of one step share.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use honeybee_core::batch::{Batch, Manifest};
use honeybee_core::entry::{Entry, Hop};
use honeybee_core::section::Section;
use honeybee_core::settings::PrivateAddresses;
use honeybee_core::spec::{Header, HostLimits, Spec};
use honeybee_core::step::Step;
use honeybee_core::urls::{Layout, Rules};
use honeybee_core::{Hive, Result, keys};
use honeybee_extract::{Reader, Selectors};
use http::HeaderMap;
use tokio::sync::{Semaphore, SemaphorePermit};
use tokio_util::sync::CancellationToken;

use super::Halt;
use super::cookies::Jar;
use super::files::Files;
use super::pack::Pack;
use super::parking::Parking;
use super::reading::Reading;
use crate::Bee;
use crate::memory::Memory;
use crate::since::{Condition, Since};
use crate::web::{Render, Request, Route, Web};

/// A page that is being rendered should get to make a request at least this often.
const TAB_INTERVAL: Duration = Duration::from_millis(400);

pub struct Kit {
    pub hive: Hive,
    pub spec: Spec,
    pub layout: Layout,
    pub files: Files,
    pub rules: Rules,
    pub parking: Parking,
    pub pack: Pack,
    pub since: Option<Since>,
    pub requests: Arc<Semaphore>,
    /// Cancelled to stop the downloads that can be resumed, each at the end of its part.
    pub suspend: CancellationToken,
    /// Cancelled to stop every request at once.
    pub abort: CancellationToken,
    pub(super) web: Arc<dyn Web>,
    private_addresses: PrivateAddresses,
    route: Arc<Route>,
    pub(super) reading: Reading,
    pub(super) cookies: Jar,
    pub(super) headers: Vec<Header>,
    pub(super) logins: BTreeMap<Section, String>,
    buffer_bytes: Arc<Semaphore>,
}

impl Kit {
    pub async fn new(
        bee: &Bee,
        step: &Step,
        spec: Spec,
        batch: &Batch,
        memory: &mut Memory,
    ) -> Result<Self> {
        let (hive, job) = (&step.hive, &step.job.id);
        let secrets = spec.read_secrets(hive).await?;
        let mut logins = BTreeMap::new();
        for section in batch.entries.iter().filter_map(|entry| entry.home.login.as_ref()) {
            if !logins.contains_key(section) {
                logins.insert(section.clone(), section.read(hive).await?);
            }
        }
        let selectors = Selectors {
            fields: spec.fields.clone(),
            each: spec.each.clone(),
            follow: spec.follow.clone(),
            next: spec.next.clone(),
        };
        let reader = Reader::new(&selectors, spec.finds_assets())
            .map_err(|cause| step.damaged(cause))?
            .with_markdown(spec.markdown);
        let (store, prefix) = spec.open_files(hive, job).await?;
        Ok(Self {
            hive: hive.clone(),
            layout: step.layout()?,
            files: Files::new(store, prefix, job.clone()),
            requests: if spec.render { bee.tabs.clone() } else { bee.requests.clone() },
            since: Since::load(step, &spec, &secrets.headers, batch).await?,
            private_addresses: bee.private_addresses,
            rules: Rules::new(&spec).map_err(|cause| step.damaged(cause))?,
            parking: bee.parking.clone(),
            suspend: CancellationToken::new(),
            abort: CancellationToken::new(),
            web: bee.web.clone(),
            route: Arc::new(Route { proxy: secrets.proxy, authorities: spec.authorities.clone() }),
            reading: Reading { reader: Arc::new(reader), threads: bee.threads.clone() },
            pack: Pack::new(hive, job, format!("{}{}.warc.gz", keys::packs(job), step.name())),
            cookies: Jar::new(secrets.cookies, memory.cookies()),
            headers: secrets.headers,
            logins,
            buffer_bytes: bee.buffer_bytes.clone(),
            spec,
        })
    }

    /// Makes every body durable, which must come before the manifest that names them.
    pub async fn finish(&self, manifest: &mut Manifest, memory: &mut Memory) -> Result<()> {
        if let Some(since) = &self.since {
            since.complete(self, manifest).await?;
        }
        if let Some(cookies) = self.cookies.changed() {
            memory.set_cookies(cookies);
        }
        self.pack.finish().await?;
        self.files.sync().await
    }

    pub(super) fn request(&self, hop: &Hop, headers: HeaderMap) -> Request {
        let allow_private = match self.private_addresses {
            PrivateAddresses::Never => false,
            PrivateAddresses::WhenGiven => hop.may_be_private,
            PrivateAddresses::Always => true,
        };
        Request::get(hop.url.clone(), headers, allow_private, self.route.clone())
    }

    pub(super) fn render(&self) -> Option<Render> {
        let Spec { wait_for, timeout, max_size, .. } = &self.spec;
        let limits = self.spec.host_limits.share(self.layout.split);
        self.spec.render.then(|| Render {
            wait_for: wait_for.clone(),
            timeout: *timeout,
            limits,
            max_size: *max_size,
        })
    }

    /// Tabs share a host's rate. Where it is low, more of them would only run each other out of time.
    pub fn limits_for_pages(&self, limits: HostLimits) -> HostLimits {
        if !self.spec.render {
            return limits;
        }
        let tabs = TAB_INTERVAL.div_duration_f64(limits.interval) as u32;
        HostLimits { connections: tabs.clamp(1, limits.connections.max(1)), ..limits }
    }

    /// What an earlier job knows of an entry's body, if that came from `hop`.
    pub fn condition(&self, entry: &Entry, hop: &Hop) -> Option<&Condition> {
        self.since.as_ref()?.condition(entry).filter(|condition| condition.url == hop.url.as_str())
    }

    /// The name by which robots.txt knows us: the start of the user agent, or of the `compatible`
    /// remark in one that starts like a browser's.
    pub(super) fn product_token(&self) -> &str {
        let agent = self.spec.user_agent.as_str();
        let product = agent.split_once("compatible;").map_or(agent, |(_, rest)| rest.trim_start());
        let is_token = |c: char| c.is_ascii_alphabetic() || c == '-' || c == '_';
        product.split(|c| !is_token(c)).next().unwrap_or_default()
    }

    /// Waits until the process has memory to spare for a large buffer.
    pub(super) async fn reserve(&self, bytes: usize) -> Result<SemaphorePermit<'_>, Halt> {
        let bytes = bytes.min(self.hive.settings.buffer_bytes) as u32;
        let permit = self.abort.run_until_cancelled(self.buffer_bytes.acquire_many(bytes)).await;
        permit.and_then(Result::ok).ok_or(Halt::Stopped)
    }
}
