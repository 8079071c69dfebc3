//! Follows a tab's events, answers its requests, and knows whether any is under way.

use std::collections::HashSet;

use futures::future::BoxFuture;
use futures::stream::FuturesUnordered;
use honeybee_core::{Failure, Reason};
use serde::Deserialize;
use serde_json::{Value, json};
use url::Url;

use super::cdp::Event;
use super::relay::{Paused, Relay};
use super::resource::Resource;
use super::tab::Session;

/// A page may load itself again, as one does that has just set a cookie.
const MAX_RELOADS: u32 = 3;
/// A login may pass through several pages.
const MAX_LOGIN_PAGES: u32 = 20;

/// A request as the page's own process tells of it.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Notice {
    request_id: String,
    /// Empty for a worker's script, whose end only the worker hears of.
    #[serde(default)]
    loader_id: String,
    #[serde(default, rename = "type")]
    kind: String,
}

/// What becomes of a page that sends its tab to another.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Leaving {
    /// It counts as a redirect.
    Ends,
    /// A click of ours has led there, and must not cost the page.
    Refused,
    /// The tab goes there, within the site, as for a login.
    Followed,
}

pub(super) struct Progress<'a> {
    session: &'a Session,
    relay: &'a Relay<'a>,
    page: &'a Resource,
    pub leaving: Leaving,
    /// The page's URL as the browser spells it, once it has asked for it.
    pub address: Option<String>,
    pub is_shown: bool,
    reloads: u32,
    pub relayed: FuturesUnordered<BoxFuture<'a, ()>>,
    /// The requests that scripts wait for. These are known before the browser has paused them and
    /// until their answers have arrived, however slow the machine is.
    awaited: HashSet<String>,
}

impl<'a> Progress<'a> {
    pub fn new(
        session: &'a Session,
        relay: &'a Relay<'a>,
        page: &'a Resource,
        leaving: Leaving,
    ) -> Self {
        let (relayed, awaited) = (FuturesUnordered::new(), HashSet::new());
        Self {
            session,
            relay,
            page,
            leaving,
            address: None,
            is_shown: false,
            reloads: 0,
            relayed,
            awaited,
        }
    }

    pub fn is_idle(&self) -> bool {
        self.relayed.is_empty() && self.awaited.is_empty()
    }

    /// Returns where the page is going, if it is leaving.
    pub fn handle(&mut self, event: &Event) -> Result<Option<Url>, Failure> {
        match event.method.as_str() {
            "Fetch.requestPaused" => {
                return Ok(event.params().and_then(|paused| self.answer(paused)));
            }
            "Network.requestWillBeSent" => {
                let is_awaited = |notice: &Notice| {
                    matches!(notice.kind.as_str(), "Script" | "XHR" | "Fetch")
                        && !notice.loader_id.is_empty()
                };
                self.awaited
                    .extend(event.params().filter(is_awaited).map(|notice| notice.request_id));
            }
            "Network.responseReceived" | "Network.loadingFinished" | "Network.loadingFailed" => {
                if let Some(Notice { request_id, .. }) = event.params() {
                    self.awaited.remove(&request_id);
                }
            }
            "Page.frameNavigated" => {
                let is_main = |params: Value| params["frame"]["id"] == self.session.frame;
                if self.address.is_some() && event.params().is_some_and(is_main) {
                    self.is_shown = true;
                    self.awaited.clear();
                }
            }
            "Page.javascriptDialogOpening" => {
                self.session.tell("Page.handleJavaScriptDialog", json!({"accept": false}));
            }
            "Inspector.targetCrashed" => return Err(failed("its tab crashed")),
            "Inspector.detached" => return Err(failed("its tab was closed")),
            _ => {}
        }
        Ok(None)
    }

    fn answer(&mut self, paused: Paused) -> Option<Url> {
        let is_navigation =
            paused.resource_type == "Document" && paused.frame_id == self.session.frame;
        let is_get = paused.request.method == "GET";
        let is_on_site = || paused.request.url.parse().is_ok_and(|url| self.relay.is_on_site(&url));
        match (&self.address, self.leaving) {
            (None, _) if is_navigation => {
                self.session.fulfil(&paused.request_id, self.page);
                self.address = Some(paused.request.url);
            }
            (Some(_), _) if !is_navigation && self.relay.wants(&paused) => {
                self.relay(paused, false)
            }
            (_, Leaving::Followed)
                if is_navigation && is_on_site() && self.reloads < MAX_LOGIN_PAGES =>
            {
                self.reloads += 1;
                self.relay(paused, true);
            }
            (Some(address), Leaving::Ends)
                if is_navigation && is_get && *address != paused.request.url =>
            {
                self.session.abort(&paused.request_id);
                return paused.request.url.parse().ok();
            }
            (_, Leaving::Ends) if is_navigation && is_get && self.reloads < MAX_RELOADS => {
                self.reloads += 1;
                self.relay(paused, true);
            }
            _ => self.session.abort(&paused.request_id),
        }
        None
    }

    fn relay(&mut self, paused: Paused, is_reload: bool) {
        let (session, relay) = (self.session, self.relay);
        self.relayed.push(Box::pin(async move {
            let id = paused.request_id.clone();
            // A query may hold a secret.
            let url = paused.request.url.split('?').next().unwrap_or_default().to_owned();
            match relay.fetch(paused).await {
                // An error page must not take the place of the page, under the page's status.
                Ok(resource) if is_reload && resource.status.as_u16() >= 400 => session.abort(&id),
                Ok(resource) => session.fulfil(&id, &resource),
                Err(failure) => {
                    tracing::info!(url, %failure, "a page's request failed");
                    session.abort(&id);
                }
            }
        }));
    }
}

pub(super) fn failed(error: impl Into<String>) -> Failure {
    Failure::new(Reason::Render, error)
}
