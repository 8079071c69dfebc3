//! Loads pages in Chromium, which has no network of its own.
//!
//! A [`Renderer`] fetches a page through the transport that it wraps, hands it to a `tab` of its
//! `browser`, and answers with the DOM. What the page asks for on the way comes back over `cdp` to
//! the `relay`, which asks the same transport, so that the guard, the proxy and the `gates` all apply.

mod browser;
mod cdp;
mod gates;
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
use self::gates::Gates;
use self::relay::Relay;
use self::resource::{Budget, Resource};
use self::tab::Tab;
use self::visit::{Ending, Visit};
use crate::{Render, Request, Response, Transport};

/// How many pages a process renders at once.
pub const TABS: usize = 4;
/// The most that a page may be, as it is sent and as it is rendered.
const MAX_PAGE_BYTES: u64 = 32 << 20;

/// A transport that runs the scripts of the pages that ask for it. It starts a browser for the first.
pub struct Renderer {
    inner: Arc<dyn Transport>,
    gates: Gates,
    tabs: Arc<Semaphore>,
    browser: Mutex<Option<Arc<Browser>>>,
}

impl Renderer {
    pub fn new(inner: Arc<dyn Transport>) -> Self {
        let tabs = Arc::new(Semaphore::new(TABS));
        Self { inner, gates: Gates::default(), tabs, browser: Mutex::default() }
    }

    /// Ends the browser for good, and removes its profile.
    pub async fn close(&self) {
        if let Some(browser) = self.retire() {
            // It fails only if the runtime is ending, and then dropping the browser does the same.
            let _ = tokio::task::spawn_blocking(move || browser.kill()).await;
        }
    }

    /// As [`Self::close`], for a destructor.
    pub fn close_blocking(&self) {
        if let Some(browser) = self.retire() {
            browser.kill();
        }
    }

    fn retire(&self) -> Option<Arc<Browser>> {
        self.tabs.close();
        self.browser.lock().take()
    }

    async fn open_tab(&self) -> Result<Tab, Failure> {
        let closed = || Failure::new(Reason::Render, "the browser has been closed");
        let place = self.tabs.clone().acquire_owned().await.map_err(|_| closed())?;
        let browser = match &mut *self.browser.lock() {
            _ if self.tabs.is_closed() => return Err(closed()),
            Some(browser) if browser.cdp.is_open() => browser.clone(),
            slot => slot.insert(Arc::new(Browser::launch()?)).clone(),
        };
        Tab::open(browser, place).await
    }

    async fn render(&self, request: Request, render: Render) -> Result<Response, Failure> {
        let started = Instant::now();
        let url = &request.url;
        let permit = self.gates.enter(url, render.limits).await;
        let response = self.inner.send(request.clone()).await?;
        if !resource::is_page(&response) {
            return Ok(response);
        }
        let max_bytes = render.max_size.unwrap_or(u64::MAX).min(MAX_PAGE_BYTES);
        let page = Resource::read(response, &Budget::new(max_bytes)).await?;
        drop(permit);

        let relay = Relay::new(&*self.inner, &self.gates, render.limits, &request, page.private);
        let mut tab = self.open_tab().await?;
        let visit = Visit { url, page: &page, relay: &relay, render: &render, started, max_bytes };
        Ok(match visit.run(&mut tab).await? {
            Ending::Dom { text, media_type } => page.rendered_as(text, media_type),
            Ending::Left(url) => page.redirected_to(&url),
        })
    }
}

#[async_trait]
impl Transport for Renderer {
    async fn send(&self, mut request: Request) -> Result<Response, Failure> {
        let Some(render) = request.render.take() else { return self.inner.send(request).await };
        match self.render(request, render).await {
            // That we closed the browser is not the URL's fault, and must not become its record.
            Err(_) if self.tabs.is_closed() => std::future::pending().await,
            result => result,
        }
    }
}
