//! One page in its tab: answers what it asks, decides when it is done, and takes its DOM.

use std::collections::HashSet;
use std::time::Duration;

use futures::future::{BoxFuture, OptionFuture};
use futures::stream::FuturesUnordered;
use futures::{FutureExt, StreamExt};
use honeybee_core::{Failure, Reason};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::time::{Instant, sleep, sleep_until};
use url::Url;

use super::cdp::{Error, Event};
use super::relay::{Paused, Relay};
use super::resource::{self, Resource};
use super::tab::{self, Session, Tab};
use crate::transport::Render;

/// With no request under way, a page has settled once its DOM has not changed for this long,
const QUIET: Duration = Duration::from_millis(500);
/// or has not stopped changing for this long, as a clock does not.
const RESTLESS: Duration = Duration::from_secs(3);
/// The shares of the caller's time after which a page is taken as it is, and then given up.
const SHARE_TO_WAIT: f64 = 0.8;
const SHARE_TO_ANSWER: f64 = 0.95;
/// A page may load itself again, as one does that has just set a cookie.
const MAX_RELOADS: u32 = 3;
/// How soon to ask again after a document was replaced under one of our scripts.
const RETRY: Duration = Duration::from_millis(50);

pub(super) struct Visit<'a> {
    pub url: &'a Url,
    pub page: &'a Resource,
    pub relay: &'a Relay<'a>,
    pub render: &'a Render,
    /// When the caller began to wait.
    pub started: Instant,
    pub max_bytes: u64,
}

pub(super) enum Ending {
    Dom {
        text: String,
        media_type: &'static str,
    },
    /// The page sent the browser elsewhere.
    Left(Url),
}

/// What `wait.js` and `snapshot.js` return.
#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Report {
    Ready,
    BadSelector,
    Html(String),
    Xhtml(String),
    Unparsed,
    Unmatched,
    TooLarge,
    Gone,
}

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

/// A visit that is under way.
struct Progress<'a> {
    visit: &'a Visit<'a>,
    session: &'a Session,
    /// The page's URL as the browser spells it, once it has asked for it.
    address: Option<String>,
    is_shown: bool,
    reloads: u32,
    relayed: FuturesUnordered<BoxFuture<'a, ()>>,
    /// The requests that scripts wait for. These are known before the browser has paused them and
    /// until their answers have arrived, however slow the machine is.
    awaited: HashSet<String>,
    /// `wait.js`, while it runs.
    waiting: Option<BoxFuture<'a, Result<Report, Failure>>>,
}

impl Visit<'_> {
    pub async fn run(&self, Tab { session, events, .. }: &mut Tab) -> Result<Ending, Failure> {
        let session = &*session;
        if let Some(agent) = self.relay.user_agent() {
            session.tell("Emulation.setUserAgentOverride", json!({"userAgent": agent}));
        }
        let mut progress = Progress::new(self, session);
        let mut navigation = self.navigate(session).boxed().fuse();
        let mut snapshot = None;
        let [wait_until, answer_by] = [SHARE_TO_WAIT, SHARE_TO_ANSWER]
            .map(|share| self.started + self.render.timeout.mul_f64(share));
        loop {
            if snapshot.is_none() {
                progress.wait_if_idle();
            }
            let report = tokio::select! {
                // The clocks come first, so that no flood of events can stop them; and events
                // before reports, because one that was sent earlier may overrule a report.
                biased;
                () = sleep_until(answer_by) => return Err(progress.unanswered()),
                () = sleep_until(wait_until), if progress.is_shown && snapshot.is_none() => {
                    Report::Ready
                }
                event = events.recv() => {
                    match progress.handle(&event.ok_or_else(|| session.browser.failure())?)? {
                        Some(url) => return Ok(Ending::Left(url)),
                        None => continue,
                    }
                }
                Some(()) = progress.relayed.next() => continue,
                Err(failure) = &mut navigation => return Err(failure),
                Some(report) = OptionFuture::from(progress.waiting.as_mut()) => report?,
                Some(report) = OptionFuture::from(snapshot.as_mut()) => report?,
            };
            // The page may have changed since it was ready.
            if matches!(report, Report::Unparsed | Report::Unmatched) && Instant::now() < wait_until
            {
                snapshot = None;
                continue;
            }
            if let Some(ending) = self.conclude(report)? {
                return Ok(ending);
            }
            let options = json!({
                "selector": self.render.wait_for,
                "url": progress.address,
                "maxBytes": self.max_bytes,
            });
            progress.waiting = None;
            snapshot = Some(ask(session, include_str!("snapshot.js"), options).boxed());
        }
    }

    async fn navigate(&self, session: &Session) -> Result<(), Failure> {
        let navigated = session.call::<Value>("Page.navigate", json!({"url": self.url})).await;
        match navigated.map_err(|error| tab::failure(&session.browser, error))?["errorText"]
            .as_str()
        {
            Some(why) => Err(failed(format!("the browser would not show it: {why}"))),
            None => Ok(()),
        }
    }

    /// `None` if the DOM is now to be taken.
    fn conclude(&self, report: Report) -> Result<Option<Ending>, Failure> {
        let selector = self.render.wait_for.as_deref().unwrap_or_default();
        let dom = |text, media_type| Ok(Some(Ending::Dom { text, media_type }));
        let timeout = self.render.timeout;
        match report {
            Report::Ready => Ok(None),
            Report::Html(text) => dom(text, resource::HTML),
            Report::Xhtml(text) => dom(text, resource::XHTML),
            Report::BadSelector => Err(failed(format!(
                "Chromium does not take --wait-for {selector:?} as a CSS selector"
            ))),
            Report::Unmatched => Err(failed(format!(
                "nothing matched --wait-for {selector:?} within --timeout {timeout:?}"
            ))),
            Report::Unparsed => Err(Failure::new(
                Reason::Timeout,
                format!("its scripts did not load within --timeout {timeout:?}; see also --rate"),
            )),
            Report::TooLarge => Err(resource::too_large(self.max_bytes)),
            Report::Gone => Err(failed("a script left the page for one that has no http URL")),
        }
    }
}

impl<'a> Progress<'a> {
    fn new(visit: &'a Visit<'a>, session: &'a Session) -> Self {
        Self {
            visit,
            session,
            address: None,
            is_shown: false,
            reloads: 0,
            relayed: FuturesUnordered::new(),
            awaited: HashSet::new(),
            waiting: None,
        }
    }

    /// Keeps `wait.js` running while it should be. A request sends the quiet time back to zero.
    fn wait_if_idle(&mut self) {
        let selector = &self.visit.render.wait_for;
        let is_idle = self.relayed.is_empty() && self.awaited.is_empty();
        if !self.is_shown || !(is_idle || selector.is_some()) {
            self.waiting = None;
        } else if self.waiting.is_none() {
            let options = json!({
                "selector": selector,
                "quietMs": QUIET.as_millis(),
                "restlessMs": RESTLESS.as_millis(),
            });
            self.waiting = Some(ask(self.session, include_str!("wait.js"), options).boxed());
        }
    }

    /// Returns where the page is going, if it is leaving.
    fn handle(&mut self, event: &Event) -> Result<Option<Url>, Failure> {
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
        match &self.address {
            None if is_navigation => {
                self.session.fulfil(&paused.request_id, self.visit.page);
                self.address = Some(paused.request.url);
            }
            Some(address) if is_navigation && is_get && *address != paused.request.url => {
                self.session.abort(&paused.request_id);
                return paused.request.url.parse().ok();
            }
            _ if is_navigation && is_get && self.reloads < MAX_RELOADS => {
                self.reloads += 1;
                self.relay(paused, true);
            }
            _ if paused.is_wanted() => self.relay(paused, false),
            _ => self.session.abort(&paused.request_id),
        }
        None
    }

    fn relay(&mut self, paused: Paused, is_reload: bool) {
        let (session, relay) = (self.session, self.visit.relay);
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

    fn unanswered(&self) -> Failure {
        let timeout = self.visit.render.timeout;
        if self.is_shown {
            return failed(format!("its scripts still kept the tab busy at --timeout {timeout:?}"));
        }
        // The fault is this machine's, and a `Timeout` would count against the host.
        let failure = failed(format!("the browser did not show it within --timeout {timeout:?}"));
        Failure { is_transient: true, ..failure }
    }
}

/// Runs one of our scripts, on whichever document stays long enough for it to end.
async fn ask(session: &Session, script: &str, options: Value) -> Result<Report, Failure> {
    loop {
        match session.run(script, options.clone()).await {
            Ok(report) => return Ok(report),
            Err(Error::Closed) => return Err(session.browser.failure()),
            Err(Error::Refused(why)) => tracing::debug!(why, "a script of ours did not end"),
        }
        sleep(RETRY).await;
    }
}

fn failed(error: impl Into<String>) -> Failure {
    Failure::new(Reason::Render, error)
}
