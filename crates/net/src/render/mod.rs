//! Loads pages in Chromium, which has no network of its own.
//!
//! A [`Renderer`] fetches a page through the transport that it wraps, hands it to a `tab` of its
//! `browser`, and answers with the DOM. What the page asks for on the way comes back over `cdp` to
//! the `relay`, which asks the same transport, so that the guard, the proxy and the `gates` all apply.

mod acts;
mod browser;
mod cache;
mod cdp;
mod frames;
mod gates;
mod idle;
mod packaged;
mod progress;
mod relay;
mod resource;
mod tab;
mod visit;

use std::sync::Arc;

use async_trait::async_trait;
use honeybee_core::{Failure, Reason};
use parking_lot::Mutex;
use tokio::sync::Semaphore;
use tokio::time::Instant;

use self::browser::Browser;
pub use self::browser::find_browser;
use self::cache::Cache;
use self::gates::Gates;
use self::idle::{IdleTabs, Owner};
pub use self::packaged::unpack_packaged;
use self::relay::{Network, Relay};
pub(crate) use self::resource::is_page;
use self::resource::{Budget, Resource};
use self::tab::Tab;
use self::visit::{Ending, Visit};
use crate::browsing::BrowserCookie;
use crate::{Render, Request, Response, Transport};

/// How many pages a process renders at once.
pub const TABS: usize = 4;
/// The most that a page may be, as it is sent and as it is rendered.
const MAX_PAGE_BYTES: u64 = 32 << 20;

/// A transport that runs the scripts of the pages that ask for it. It starts a browser for the first.
pub struct Renderer {
    network: Network,
    tabs: Arc<Semaphore>,
    idle: IdleTabs,
    /// One that loads no images, and one for screenshots.
    browsers: Mutex<[Option<Arc<Browser>>; 2]>,
}

impl Renderer {
    pub fn new(inner: Arc<dyn Transport>) -> Self {
        let tabs = Arc::new(Semaphore::new(TABS));
        let network =
            Network { transport: inner, gates: Gates::default(), cache: Cache::default() };
        Self { network, tabs, idle: IdleTabs::default(), browsers: Mutex::default() }
    }

    /// Ends the browser for good, and removes its profile.
    pub async fn close(&self) {
        for browser in self.retire() {
            // It fails only if the runtime is ending, and then dropping the browser does the same.
            let _ = tokio::task::spawn_blocking(move || browser.kill()).await;
        }
    }

    /// As [`Self::close`], for a destructor.
    pub fn close_blocking(&self) {
        for browser in self.retire() {
            browser.kill();
        }
    }

    fn retire(&self) -> Vec<Arc<Browser>> {
        self.tabs.close();
        self.browsers.lock().iter_mut().filter_map(Option::take).collect()
    }

    async fn open_tab(&self, owner: Option<&Owner>, shows_images: bool) -> Result<Tab, Failure> {
        let closed = || Failure::new(Reason::Render, "the browser has been closed");
        let place = self.tabs.clone().acquire_owned().await.map_err(|_| closed())?;
        if let Some(mut tab) = self.idle.take(owner) {
            tab.set_place(Some(place));
            return Ok(tab);
        }
        let browser = match &mut self.browsers.lock()[usize::from(shows_images)] {
            _ if self.tabs.is_closed() => return Err(closed()),
            Some(browser) if browser.cdp.is_open() => browser.clone(),
            slot => slot.insert(Arc::new(Browser::launch(shows_images)?)).clone(),
        };
        Tab::open(browser, place).await
    }

    async fn render(&self, request: Request, render: Render) -> Result<Response, Failure> {
        let started = Instant::now();
        let url = &request.url;
        let permit = self.network.gates.enter(url, render.limits).await;
        let response = self.network.transport.send(request.clone()).await?;
        if !is_page(&response) {
            return Ok(response);
        }
        let max_bytes = render.max_size.unwrap_or(u64::MAX).min(MAX_PAGE_BYTES);
        let page = Resource::read(response, &Budget::new(max_bytes)).await?;
        drop(permit);

        let browsing = &render.browsing;
        let relay = Relay::new(&self.network, &render, &request, page.private);
        // A login's tab has been given a password, and goes with it.
        let job = browsing.job.clone().filter(|_| browsing.login.is_empty());
        let owner = job.map(|job| (job, url.origin().ascii_serialization()));
        let mut tab = self.open_tab(owner.as_ref(), browsing.actions.screenshot).await?;
        let browser = tab.session.browser.clone();
        let failed = |error| tab::failure(&browser, error);
        tab.set_cookies(&browsing.cookies).await.map_err(failed)?;
        let before = if browsing.cookies.is_empty() {
            Vec::new()
        } else {
            tab.cookies().await.map_err(failed)?
        };
        let visit = Visit { url, page: &page, relay: &relay, render: &render, started, max_bytes };
        let (ending, mut rendered) = visit.run(&mut tab).await?;
        rendered.cookies = BrowserCookie::changes(&before, &tab.cookies().await.map_err(failed)?);
        rendered.requests = relay.take_exchanges();
        let response = match ending {
            Ending::Dom { text, media_type } => {
                owner.into_iter().zip([tab]).for_each(|(owner, tab)| self.idle.keep(owner, tab));
                page.rendered_as(text, media_type)
            }
            Ending::Left(url) => page.redirected_to(&url),
        };
        Ok(Response { rendered: Some(Box::new(rendered)), ..response })
    }
}

#[async_trait]
impl Transport for Renderer {
    async fn send(&self, mut request: Request) -> Result<Response, Failure> {
        let Some(render) = request.render.take() else {
            return self.network.transport.send(request).await;
        };
        match self.render(request, render).await {
            // That we closed the browser is not the URL's fault, and must not become its record.
            Err(_) if self.tabs.is_closed() => std::future::pending().await,
            result => result,
        }
    }
}
